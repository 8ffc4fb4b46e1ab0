//! Ending a job from another thread, wherever it is.
//!
//! Every long loop passes through a product or a sweep, so those look for the request. A thread
//! that finds one unwinds, without a message, and rayon hands that on to whoever started the job.

use std::{
    cell::OnceCell,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

thread_local! {
    static OBEYED: OnceCell<Stop> = const { OnceCell::new() };
}

/// A switch that ends the work of the threads which obey it.
#[derive(Clone, Debug, Default)]
pub struct Stop(Arc<AtomicBool>);

impl Stop {
    /// Binds the calling thread to this switch for good. Call it as each thread of a pool starts.
    pub fn obey(&self) {
        OBEYED.with(|own| drop(own.set(self.clone())));
    }

    /// Throws the switch. Those threads can do no more work.
    pub fn request(&self) {
        self.0.store(true, Relaxed);
    }

    /// Unwinds, if the calling thread has been asked to stop.
    pub(crate) fn check() {
        if OBEYED.with(|own| own.get().is_some_and(|stop| stop.0.load(Relaxed))) {
            std::panic::resume_unwind(Box::new(()));
        }
    }
}

#[cfg(test)]
mod tests {
    use burn::tensor::Tensor;

    use super::*;
    use crate::{Backend, product};

    #[test]
    fn only_a_thread_that_obeys_is_stopped() {
        let (stop, one) = (Stop::default(), Tensor::ones([1, 1], &Backend::Auto.device().unwrap()));
        let work = || drop(product(one.clone(), one.clone()));
        std::thread::scope(|scope| {
            let bound = scope.spawn(|| {
                stop.obey();
                loop {
                    work();
                }
            });
            stop.request();
            assert!(bound.join().is_err() && scope.spawn(work).join().is_ok());
        });
    }
}
