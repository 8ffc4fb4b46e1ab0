//! Signals, links, file modes, two writers and too little memory lose nothing.

#![cfg(target_os = "linux")]

use std::{
    fs,
    io::{BufRead, BufReader},
    os::unix::{
        fs::{PermissionsExt, symlink},
        process::ExitStatusExt,
    },
    process::{Child, Command, Stdio},
    thread::sleep,
    time::Duration,
};

use crate::sandbox::{Sandbox, parts};

const ENDLESS: &str =
    "train rbm t.csv --hidden 3000 --epochs 1000000 --device flex --quiet --out m";

/// The program, started by a shell after `setup`.
fn after(sandbox: &Sandbox, setup: &str, line: &str) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("{setup}; exec \"$0\" {line}"), env!("CARGO_BIN_EXE_harmonium")]);
    shell.current_dir(sandbox.path("")).env("RAYON_NUM_THREADS", "1").stdin(Stdio::null());
    shell
}

/// A process that is ended when its test is, even by a failure.
struct Running(Child);

impl Running {
    fn until(mut command: Command, is_ready: impl Fn() -> bool) -> Self {
        let mut running =
            Self(command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap());
        running.wait_for(is_ready);
        running
    }

    fn wait_for(&mut self, is_ready: impl Fn() -> bool) {
        while !is_ready() {
            assert_eq!(self.0.try_wait().unwrap(), None);
            sleep(Duration::from_millis(5));
        }
    }

    fn signal(&self, name: &str) {
        Command::new("sh").args(["-c", &format!("kill -{name} {}", self.0.id())]).status().unwrap();
    }

    fn next_line(&mut self) -> String {
        BufReader::with_capacity(1, self.0.stderr.as_mut().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

fn hidden_files(sandbox: &Sandbox) -> Vec<fs::DirEntry> {
    let entries = fs::read_dir(sandbox.path("")).unwrap().flatten();
    entries.filter(|entry| entry.file_name().to_string_lossy().starts_with('.')).collect()
}

#[test]
fn an_ignored_hang_up_stays_ignored_and_a_second_writer_is_refused() {
    let sandbox = Sandbox::new();
    let saved = || fs::metadata(sandbox.path("m")).and_then(|file| file.modified()).ok();
    let mut run = Running::until(after(&sandbox, "trap '' HUP", ENDLESS), || saved().is_some());
    run.signal("HUP");
    for _ in 0..3 {
        let last = saved();
        run.wait_for(|| saved() != last);
    }
    for line in ["train grbm t.csv --force --out m", "classify m t.csv --out m"] {
        sandbox.fails(line, 1, &["another job is writing it"]);
    }
}

#[test]
fn two_signals_at_once_are_one_request_to_save() {
    let sandbox = Sandbox::new();
    let line = "train rbm digits --hidden 2000 --epochs 1000 --device flex --quiet --out m";
    let mut run = Running::until(sandbox.command(line), || sandbox.path("m").exists());
    run.signal("TERM");
    assert!(run.next_line().contains("saving"));
    run.signal("TERM");
    assert!(run.next_line().contains("--resume goes on"));
    assert!(run.0.wait().unwrap().code() == Some(1) && hidden_files(&sandbox).is_empty());
}

#[test]
fn a_signal_leaves_no_half_written_file() {
    let sandbox = Sandbox::new();
    sandbox.run("train rbm digits --limit 10 --hidden 5000 --epochs 1 --out m");
    let is_writing = || {
        hidden_files(&sandbox).iter().any(|file| file.metadata().is_ok_and(|file| file.len() > 0))
    };
    for (name, number) in [("INT", 2), ("TERM", 15)] {
        let mut run = Running::until(sandbox.command("encode m digits --out f.csv"), is_writing);
        run.signal(name);
        assert_eq!(run.0.wait().unwrap().signal(), Some(number));
        assert!(hidden_files(&sandbox).is_empty() && !sandbox.path("f.csv").exists());
    }
}

#[test]
fn a_files_mode_is_kept_a_link_is_followed_and_standard_input_is_an_input() {
    let sandbox = Sandbox::new();
    symlink("real", sandbox.path("link")).unwrap();
    sandbox.run("train rbm t.csv --epochs 1 --out link");
    fs::set_permissions(sandbox.path("real"), PermissionsExt::from_mode(0o600)).unwrap();
    sandbox.run("train rbm t.csv --epochs 2 --resume --out link");
    assert!(sandbox.path("link").is_symlink());
    assert_eq!(fs::metadata(sandbox.path("real")).unwrap().permissions().mode() & 0o777, 0o600);

    let table = sandbox.text("t.csv");
    let (status, _, error) =
        parts(after(&sandbox, ":", "encode real - --out t.csv < t.csv").output().unwrap());
    assert!(
        status == Some(1) && error.contains("input of this job") && sandbox.text("t.csv") == table
    );
}

#[test]
fn a_job_is_refused_by_the_memory_that_all_of_it_needs() {
    let sandbox = Sandbox::new();
    // Each matrix is within the limit, and so are three copies of the second.
    for hidden in [680_000, 300_000] {
        let line = format!("train rbm digits --limit 100 --hidden {hidden} --device flex --out m");
        let (status, _, error) =
            parts(after(&sandbox, "ulimit -v 4194304", &line).output().unwrap());
        assert!(status == Some(1) && error.contains("the limit is 4.0 GiB"), "{error}");
    }
}

#[test]
fn a_long_job_says_that_it_is_alive() {
    let sandbox = Sandbox::new();
    sandbox.run("train rbm t.csv --epochs 1 --out m");
    let mut run =
        Running::until(sandbox.command("sample m --steps 2000000000 --out s.csv"), || true);
    assert_eq!(run.next_line(), "still sampling after 5 s");
}

#[test]
fn one_thread_is_one_thread_on_ndarray_too() {
    let sandbox = Sandbox::new();
    let threads = |count: usize| {
        let line = format!(
            "train rbm digits --limit 500 --epochs 100000 --device ndarray --threads {count} --quiet --out {count}"
        );
        let run =
            Running::until(sandbox.command(&line), || sandbox.path(&count.to_string()).exists());
        fs::read_dir(format!("/proc/{}/task", run.0.id())).unwrap().count()
    };
    // The main thread and the one that watches for signals are idle.
    assert_eq!(threads(1), 3);
}

#[test]
fn the_job_array_script_covers_every_shard_and_can_rerun_one() {
    let sandbox = Sandbox::new();
    sandbox.write("harmonium", "#!/bin/sh\necho \"$6\"");
    fs::set_permissions(sandbox.path("harmonium"), PermissionsExt::from_mode(0o755)).unwrap();
    let shard = |[task, least, most]: [u32; 3], shards: &[&str]| {
        let mut script = Command::new("bash");
        script
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/sweeps/sweep.slurm"))
            .args(["grid", "out"])
            .args(shards);
        script.env(
            "PATH",
            format!("{}:{}", sandbox.path("").display(), std::env::var("PATH").unwrap()),
        );
        for (name, value) in
            [("ID", task), ("MIN", least), ("MAX", most), ("COUNT", most - least + 1)]
        {
            script.env(format!("SLURM_ARRAY_TASK_{name}"), value.to_string());
        }
        parts(script.output().unwrap()).1.trim().to_owned()
    };
    assert_eq!([0, 1, 2].map(|task| shard([task, 0, 2], &[])), ["3/3", "1/3", "2/3"]);
    assert_eq!(
        [shard([3, 1, 3], &[]), shard([7; 3], &["30"]), shard([7; 3], &[])],
        ["3/3", "7/30", ""]
    );
}
