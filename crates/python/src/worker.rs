//! Running a job on threads of its own, while the caller's thread waits without the GIL.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Mutex, PoisonError,
        mpsc::{self, RecvTimeoutError, Sender},
    },
    time::Duration,
};

use harmonium_kernels::Stop;
use pyo3::{exceptions::PyRuntimeError, prelude::*};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::errors::exception;

/// How often the waiting thread looks for Ctrl-C.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Pools that have no job. It is locked only under the GIL, and so never during a fork.
static IDLE: Mutex<Vec<Pool>> = Mutex::new(Vec::new());

/// A pool serves one job at a time, so that stopping it stops no other.
struct Pool {
    threads: ThreadPool,
    stop: Stop,
    process: u32,
}

impl Pool {
    fn take() -> PyResult<Self> {
        let (mut idle, process) =
            (IDLE.lock().unwrap_or_else(PoisonError::into_inner), std::process::id());
        // A forked child has its parent's pools but not their threads, so even dropping one could
        // hang.
        idle.extract_if(.., |pool| pool.process != process).for_each(std::mem::forget);
        if let Some(pool) = idle.pop() {
            return Ok(pool);
        }
        // joblib and Dask share the cores among their workers by the second variable.
        let limit = |name: &str| std::env::var(name).ok()?.parse().ok();
        let count = limit("RAYON_NUM_THREADS").or_else(|| limit("OMP_NUM_THREADS")).unwrap_or(0);
        let stop = Stop::default();
        let obeyed = stop.clone();
        let builder = ThreadPoolBuilder::new().num_threads(count).stack_size(8 << 20);
        let threads = builder.start_handler(move |_| obeyed.obey()).build();
        let threads = threads.map_err(|error| PyRuntimeError::new_err(error.to_string()))?;
        Ok(Self { threads, stop, process })
    }
}

enum Message<T> {
    Said(&'static str, String),
    Ended(std::thread::Result<harmonium::Result<T>>),
}

/// How a job reaches its listener.
pub struct Voice<T>(Sender<Message<T>>);

impl<T> Voice<T> {
    /// Sends a `notice`, a `warning` or an `epoch`.
    pub fn say(&self, kind: &'static str, text: impl Into<String>) {
        // No one listens to a job that has been stopped.
        let _ = self.0.send(Message::Said(kind, text.into()));
    }
}

/// The result of `work`.
pub fn run<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce() -> harmonium::Result<T> + Send + 'static,
) -> PyResult<T> {
    run_aloud(py, None, |_| work())
}

/// The same, with what it says passed to `listener`. Ctrl-C, or an exception there, stops the work.
pub fn run_aloud<T: Send + 'static>(
    py: Python<'_>,
    listener: Option<&Bound<'_, PyAny>>,
    work: impl FnOnce(&Voice<T>) -> harmonium::Result<T> + Send + 'static,
) -> PyResult<T> {
    let (pool, (sender, mut receiver)) = (Pool::take()?, mpsc::channel());
    pool.threads.spawn(move || {
        let voice = Voice(sender);
        let _ = voice.0.send(Message::Ended(catch_unwind(AssertUnwindSafe(|| work(&voice)))));
    });
    let outcome = loop {
        let waiting = &mut receiver;
        let heard = match py.detach(move || waiting.recv_timeout(POLL_INTERVAL)) {
            Ok(Message::Ended(outcome)) => break outcome,
            Ok(Message::Said(kind, text)) => {
                listener.map(|listener| listener.call1((kind, text))).transpose()
            }
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => unreachable!("a job always says how it ended"),
        };
        heard.and_then(|_| py.check_signals()).inspect_err(|_| pool.stop.request())?;
    };
    IDLE.lock().unwrap_or_else(PoisonError::into_inner).push(pool);
    outcome
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        .map_err(|error| exception(py, error))
}
