//! Ctrl-C, SIGTERM and a hang-up. They end the program, and leave no half-written file.

use std::{
    ffi::c_int,
    io,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    thread,
    time::{Duration, Instant},
};

use signal_hook::{consts, flag, low_level::emulate_default_handler};

use crate::cli::console::Console;

/// Signals this close together are one request. GNU `timeout` signals a process and then its group.
const ECHO: Duration = Duration::from_millis(500);

static IS_TRAINING: AtomicBool = AtomicBool::new(false);
static IS_ASKED_TO_STOP: AtomicBool = AtomicBool::new(false);

/// From now on, the first signal only asks the job to stop.
pub fn defer() {
    IS_TRAINING.store(true, SeqCst);
}

pub fn is_asked_to_stop() -> bool {
    IS_ASKED_TO_STOP.load(SeqCst)
}

/// Starts the thread that acts on signals.
pub fn watch() -> io::Result<()> {
    let received = Arc::new(AtomicUsize::new(0));
    for signal in [consts::SIGINT, consts::SIGTERM].into_iter().chain(hang_up()) {
        flag::register_usize(signal, Arc::clone(&received), signal as usize)?;
    }
    let mut first: Option<Instant> = None;
    let watch = move || loop {
        thread::sleep(Duration::from_millis(20));
        match (received.swap(0, SeqCst) as c_int, first) {
            (0, _) => {}
            (_, Some(first)) if first.elapsed() < ECHO => {}
            (_, Some(_)) => harmonium::abandon_outputs(|| std::process::exit(1)),
            (_, None) if IS_TRAINING.load(SeqCst) => {
                first = Some(Instant::now());
                IS_ASKED_TO_STOP.store(true, SeqCst);
                Console::new(false, false)
                    .progress("saving at the end of this epoch; signal again to stop now");
            }
            // Dying of the signal tells a shell to stop its script too.
            (signal, None) => harmonium::abandon_outputs(|| drop(emulate_default_handler(signal))),
        }
    };
    thread::Builder::new().stack_size(1 << 18).spawn::<_, ()>(watch).map(drop)
}

/// The hang-up, if it is known not to be ignored. Catching it would undo `nohup`.
#[cfg(target_os = "linux")]
fn hang_up() -> Option<c_int> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?;
    let is_ignored =
        u128::from_str_radix(ignored.trim(), 16).ok()? >> (consts::SIGHUP - 1) & 1 == 1;
    (!is_ignored).then_some(consts::SIGHUP)
}

#[cfg(not(target_os = "linux"))]
fn hang_up() -> Option<c_int> {
    None
}
