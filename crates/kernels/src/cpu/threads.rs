//! Sharing a matrix among threads.
//!
//! Every kernel splits a wide matrix by columns, so a core keeps the same hidden units, and their
//! weights, in its cache from one kernel to the next.

#![allow(unsafe_code)]

use std::{
    mem::MaybeUninit,
    sync::atomic::{AtomicUsize, Ordering},
    time::{Duration, Instant},
};

use ndarray::{Array2, ArrayViewMut2, Axis};

/// Part of a matrix, and the row and column of its first element.
pub type Piece<'a, T> = ([usize; 2], ArrayViewMut2<'a, T>);

/// Cuts a matrix into pieces of at most `[height, width]`, column by column, for so many threads.
pub fn pieces<T>(
    mut rest: ArrayViewMut2<'_, T>,
    [height, width]: [usize; 2],
    threads: usize,
) -> Vec<Piece<'_, T>> {
    let (rows, columns) = rest.dim();
    let mut pieces = Vec::with_capacity(rows.div_ceil(height) * columns.div_ceil(width));
    for left in (0..columns).step_by(width) {
        let mut strip;
        (strip, rest) = rest.split_at(Axis(1), width.min(columns - left));
        for top in (0..rows).step_by(height) {
            let piece;
            (piece, strip) = strip.split_at(Axis(0), height.min(rows - top));
            pieces.push(([top, left], piece));
        }
    }
    if threads > 1 {
        keep_awake();
    }
    pieces
}

/// A new matrix that `fill` writes. Zeroing it first would pull it all into one core's cache.
///
/// # Safety
/// `fill` must write every element.
pub unsafe fn written(
    shape: [usize; 2],
    fill: impl FnOnce(ArrayViewMut2<'_, MaybeUninit<f32>>),
) -> Vec<f32> {
    let mut values = Array2::uninit(shape);
    fill(values.view_mut());
    // SAFETY: the caller promises that every element has been written.
    unsafe { values.assume_init() }.into_raw_vec_and_offset().0
}

/// Has the pool's other threads look for work until there has been none for a moment.
///
/// Left alone, they sleep in the short gaps between kernels, and take longer to wake than a kernel
/// takes to run. A thread may be called in while it waits within a job of its own, so it also
/// leaves after a short shift, and the next kernel calls it again.
fn keep_awake() {
    const MOMENT: Duration = Duration::from_micros(300);
    const SHIFT: Duration = Duration::from_millis(50);
    static AWAKE: AtomicUsize = AtomicUsize::new(0);

    let caller = rayon::current_thread_index();
    let threads = rayon::current_num_threads();
    if caller.is_none()
        || AWAKE.compare_exchange(0, threads, Ordering::Relaxed, Ordering::Relaxed).is_err()
    {
        return;
    }
    rayon::spawn_broadcast(move |thread| {
        let start = Instant::now();
        let mut last_work = start;
        while Some(thread.index()) != caller
            && last_work.elapsed() < MOMENT
            && last_work - start < SHIFT
        {
            match rayon::yield_now() {
                Some(rayon::Yield::Executed) => last_work = Instant::now(),
                _ => std::hint::spin_loop(),
            }
        }
        AWAKE.fetch_sub(1, Ordering::Relaxed);
    });
    // The caller's own share of the broadcast would otherwise wait until it next has to.
    rayon::yield_local();
}
