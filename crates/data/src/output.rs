//! Writing a file so that nothing is lost: whole or not at all, and by one job at a time.

use std::{
    fs::{self, File, TryLockError},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
};

use same_file::Handle;

use crate::{DataError, Problem};

/// The files of every [`Scratch`] in this process.
static SCRATCH: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn scratch_files() -> MutexGuard<'static, Vec<PathBuf>> {
    SCRATCH.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes every half-written file and lock, and then calls `exit`, which should end the process.
/// No other thread starts a file meanwhile.
pub fn abandon_outputs(exit: impl FnOnce()) {
    let files = scratch_files();
    files.iter().for_each(|path| drop(fs::remove_file(path)));
    exit();
}

/// A hidden file beside an output. It is removed when this is dropped, unless it has been renamed.
struct Scratch {
    file: File,
    path: PathBuf,
}

impl Scratch {
    fn new(open: impl FnOnce() -> io::Result<(File, PathBuf)>) -> io::Result<Self> {
        let mut files = scratch_files();
        let (file, path) = open()?;
        files.push(path.clone());
        Ok(Self { file, path })
    }

    /// A new file that can take the place of `target`.
    fn partial(target: &Path) -> io::Result<Self> {
        let existing = fs::metadata(target).ok();
        if existing.as_ref().is_some_and(|metadata| metadata.permissions().readonly()) {
            return Err(io::Error::other("it is read-only"));
        }
        let folder = target.parent().unwrap_or(target);
        // `File::create_new` gives the usual permissions, where tempfile's own are private.
        let create = || {
            tempfile::Builder::new()
                .prefix(".partial-")
                .make_in(folder, |path| File::create_new(path))
        };
        let partial = Self::new(|| Ok(create()?.keep()?))?;
        if let Some(existing) = existing {
            // A file system that has no permissions refuses this, and loses nothing by it.
            let _ = partial.file.set_permissions(existing.permissions());
        }
        Ok(partial)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let mut files = scratch_files();
        let _ = fs::remove_file(&self.path);
        files.retain(|path| *path != self.path);
    }
}

/// Writes a file beside `path` and then renames it, so that `path` is never left half written.
pub fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), DataError> {
    let attempt = || {
        let target = target(path)?;
        let partial = Scratch::partial(&target)?;
        let mut buffered = BufWriter::with_capacity(1 << 16, &partial.file);
        write(&mut buffered)?;
        buffered.into_inner().map_err(io::IntoInnerError::into_error)?.sync_all()?;
        fs::rename(&partial.path, target)
    };
    attempt().map_err(unwritable(path))
}

/// Fails now, before any work is done, if `path` cannot be written or is one of the `inputs`, in
/// which `-` is standard input.
pub fn check_writable(path: &Path, inputs: &[&Path]) -> Result<(), DataError> {
    target(path).and_then(|target| Scratch::partial(&target)).map_err(unwritable(path))?;
    let Ok(output) = Handle::from_path(path) else { return Ok(()) };
    // Opening a named pipe would use it up.
    let open = |input: &Path| match input {
        _ if input.is_file() => Handle::from_path(input).ok(),
        _ => Handle::stdin().ok().filter(|_| input == Path::new("-")),
    };
    if inputs.iter().filter_map(|input| open(input)).any(|input| input == output) {
        return Err(Problem::OutputIsInput.of(path.display()));
    }
    Ok(())
}

/// The sole right to write a path, among the jobs that ask for it. It ends when this is dropped, or
/// with the process.
pub struct Claim {
    _lock: Scratch,
}

impl Claim {
    /// Fails if another job has claimed the path.
    pub fn new(path: &Path) -> Result<Self, DataError> {
        // Each save replaces the output itself, so the lock is on a file beside it.
        let lock = || {
            let target = target(path)?;
            let name = target.file_name().unwrap_or_default().to_string_lossy();
            let path = target.with_file_name(format!(".{name}.lock"));
            loop {
                let file = File::options().create(true).append(true).open(&path)?;
                // A file system that cannot lock is still written to.
                if let Err(TryLockError::WouldBlock) = file.try_lock() {
                    return Err(io::ErrorKind::WouldBlock.into());
                }
                // The last holder may have removed the file just before it let go.
                if Handle::from_path(&path).ok() == Some(Handle::from_file(file.try_clone()?)?) {
                    return Ok((file, path));
                }
            }
        };
        match Scratch::new(lock) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                Err(Problem::InUse.of(path.display()))
            }
            lock => Ok(Self { _lock: lock.map_err(unwritable(path))? }),
        }
    }
}

/// The file that `path` leads to, through any links, whether or not it exists yet.
fn target(path: &Path) -> io::Result<PathBuf> {
    let is_other = fs::metadata(path).is_ok_and(|metadata| !metadata.is_file());
    if is_other || path.to_string_lossy().ends_with('/') {
        return Err(io::Error::other("it is a folder or a device, not a file"));
    }
    let mut target = std::path::absolute(path)?;
    for _ in 0..40 {
        let folder = target.parent().filter(|folder| folder.is_dir());
        let folder = folder.ok_or_else(|| io::Error::other("its folder does not exist"))?;
        let Ok(link) = fs::read_link(&target) else { return Ok(target) };
        target = folder.join(link);
    }
    Err(io::Error::other("its links form a loop"))
}

fn unwritable(path: &Path) -> impl FnOnce(io::Error) -> DataError {
    move |error| Problem::Unwritable(error).of(path.display())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_leaves_the_previous_file_whole() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("model");
        fs::write(&path, "old").unwrap();
        let full_disk = |file: &mut dyn Write| {
            file.write_all(&[0; 100_000]).and(Err(std::io::ErrorKind::StorageFull.into()))
        };
        assert!(
            write_atomically(&path, full_disk)
                .unwrap_err()
                .to_string()
                .contains("cannot be written")
        );
        assert_eq!(
            (fs::read(&path).unwrap(), fs::read_dir(&folder).unwrap().count()),
            (b"old".into(), 1)
        );
        assert!(
            check_writable(Path::new("."), &[]).is_err()
                && check_writable(&path, &[&folder.path().join("./model")]).is_err()
        );
    }
}
