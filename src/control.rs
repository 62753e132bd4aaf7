//! Threads, cancellation and progress, owned by the caller.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::{Error, Result};

/// A handle on a running fit. Clones share their state, so another thread can watch or cancel.
///
/// The number of threads never changes a result.
#[derive(Clone, Default)]
pub struct Control {
    /// Zero asks for one thread a core.
    threads: usize,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    pool: OnceLock<Option<ThreadPool>>,
    cancelled: AtomicBool,
    done: AtomicUsize,
    planned: AtomicUsize,
}

impl Control {
    /// Runs fits on this many threads. Zero, like the default, uses every core.
    pub fn with_threads(threads: usize) -> Self {
        Self { threads: threads.min(1024), ..Self::default() }
    }

    /// Makes every fit under this handle end soon with [`Error::Cancelled`].
    pub fn cancel(&self) {
        self.shared.cancelled.store(true, Relaxed);
    }

    /// The steps done and the steps planned so far.
    pub fn progress(&self) -> (usize, usize) {
        (self.shared.done.load(Relaxed), self.shared.planned.load(Relaxed))
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.shared.cancelled.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    pub(crate) fn plan(&self, steps: usize) {
        self.shared.planned.fetch_add(steps, Relaxed);
    }

    pub(crate) fn advance(&self, steps: usize) {
        self.shared.done.fetch_add(steps, Relaxed);
    }

    /// This handle, held to the calling thread unless `worthwhile`.
    pub(crate) fn parallel_if(&self, worthwhile: bool) -> Self {
        Self { threads: if worthwhile { self.threads } else { 1 }, shared: self.shared.clone() }
    }

    /// Applies `work` to each item, in parallel, and keeps the order.
    pub(crate) fn map<T: Send, R: Send>(&self, items: Vec<T>, work: impl Fn(T) -> R + Send + Sync) -> Vec<R> {
        // A pool of our own, since rayon's global one does not survive a fork.
        let build = || ThreadPoolBuilder::new().num_threads(self.threads).build().ok();
        let parallel = self.threads != 1 && items.len() > 1;
        match parallel.then(|| self.shared.pool.get_or_init(build)) {
            Some(Some(pool)) => pool.install(|| items.into_par_iter().with_max_len(1).map(work).collect()),
            _ => items.into_iter().map(work).collect(),
        }
    }

    pub(crate) fn try_map<T: Send, R: Send>(
        &self,
        items: Vec<T>,
        work: impl Fn(T) -> Result<R> + Send + Sync,
    ) -> Result<Vec<R>> {
        self.map(items, |item| self.check().and_then(|()| work(item))).into_iter().collect()
    }
}
