//! Threads, cancellation and progress, owned by the caller.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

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
    watcher: Option<Mutex<Watcher>>,
}

struct Watcher {
    call: Box<dyn FnMut(usize, usize) -> bool + Send>,
    due: Instant,
}

const WATCH_INTERVAL: Duration = Duration::from_millis(50);
/// More than any machine has cores, and few enough to start.
const MOST_THREADS: usize = 1024;

impl Control {
    /// Runs fits on this many threads. Zero, like the default, uses every core.
    pub fn with_threads(threads: usize) -> Self {
        Self {
            threads: threads.min(MOST_THREADS),
            ..Self::default()
        }
    }

    /// A new handle whose fits call `watch` twenty times a second, on the thread that started them,
    /// with the steps done and planned. They are cancelled once it returns false.
    pub fn watched(
        threads: usize,
        watch: impl FnMut(usize, usize) -> bool + Send + 'static,
    ) -> Self {
        let watcher = Watcher {
            call: Box::new(watch),
            due: Instant::now() + WATCH_INTERVAL,
        };
        let shared = Arc::new(Shared {
            watcher: Some(Mutex::new(watcher)),
            ..Shared::default()
        });
        Self {
            shared,
            ..Self::with_threads(threads)
        }
    }

    /// Makes every fit under this handle end soon with [`Error::Cancelled`].
    pub fn cancel(&self) {
        self.shared.cancelled.store(true, Relaxed);
    }

    /// The steps done and the steps planned so far.
    pub fn progress(&self) -> (usize, usize) {
        (
            self.shared.done.load(Relaxed),
            self.shared.planned.load(Relaxed),
        )
    }

    fn is_in_pool(&self) -> bool {
        matches!(self.shared.pool.get(), Some(Some(pool)) if pool.current_thread_index().is_some())
    }

    fn call_watcher(&self) {
        let watcher = self
            .shared
            .watcher
            .as_ref()
            .filter(|_| !self.shared.cancelled.load(Relaxed) && !self.is_in_pool());
        let Some(Ok(mut watcher)) = watcher.map(Mutex::try_lock) else {
            return;
        };
        if Instant::now() >= watcher.due {
            let (done, planned) = self.progress();
            if !(watcher.call)(done, planned) {
                self.cancel();
            }
            watcher.due = Instant::now() + WATCH_INTERVAL;
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.call_watcher();
        if self.shared.cancelled.load(Relaxed) {
            Err(Error::Cancelled)
        } else {
            Ok(())
        }
    }

    pub(crate) fn plan(&self, steps: usize) {
        self.shared.planned.fetch_add(steps, Relaxed);
    }

    pub(crate) fn advance(&self, steps: usize) {
        self.shared.done.fetch_add(steps, Relaxed);
    }

    /// This handle, held to the calling thread unless `worthwhile`.
    pub(crate) fn parallel_if(&self, worthwhile: bool) -> Self {
        Self {
            threads: if worthwhile { self.threads } else { 1 },
            shared: self.shared.clone(),
        }
    }

    /// Applies `work` to each item, in parallel, and keeps the order.
    pub(crate) fn map<T: Send, R: Send>(
        &self,
        items: Vec<T>,
        work: impl Fn(T) -> R + Send + Sync,
    ) -> Vec<R> {
        // A pool of our own, since rayon's global one does not survive a fork.
        let build = || {
            ThreadPoolBuilder::new()
                .num_threads(self.threads)
                .build()
                .ok()
        };
        let parallel = self.threads != 1 && items.len() > 1;
        let Some(Some(pool)) = parallel.then(|| self.shared.pool.get_or_init(build)) else {
            return items.into_iter().map(work).collect();
        };
        let all = || items.into_par_iter().with_max_len(1).map(work).collect();
        if self.shared.watcher.is_none() || self.is_in_pool() {
            return pool.install(all);
        }
        pool.in_place_scope(|scope| {
            let (sender, receiver) = channel();
            scope.spawn(move |_| drop(sender.send(all())));
            loop {
                match receiver.recv_timeout(WATCH_INTERVAL) {
                    Err(RecvTimeoutError::Timeout) => self.call_watcher(),
                    // Without a result the work has panicked, which the scope passes on.
                    result => return result.unwrap_or_default(),
                }
            }
        })
    }

    pub(crate) fn try_map<T: Send, R: Send>(
        &self,
        items: Vec<T>,
        work: impl Fn(T) -> Result<R> + Send + Sync,
    ) -> Result<Vec<R>> {
        self.map(items, |item| self.check().and_then(|()| work(item)))
            .into_iter()
            .collect()
    }
}
