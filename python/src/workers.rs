//! Running the libraries' work: without the GIL, open to Ctrl-C, and on threads that exist in this process.
//!
//! The work owns its input and runs on a pool, while the calling thread waits and looks for signals. Rayon's global
//! pool is never used, since a forked child would inherit it without its threads. Only work that is over in
//! less time than threads take to wake stays on the calling thread.

use crate::errors::{Result, raise};
use acoustic::{Job, Progress};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

/// How often a waiting caller looks for Ctrl-C, and reports progress.
const POLL: Duration = Duration::from_millis(100);
/// How long interrupted work is waited for. What takes longer to notice ends in the background.
const GRACE: Duration = Duration::from_millis(400);
/// Frames times parameters times passes that take well under a millisecond.
const BRIEF_WORK: usize = 1 << 18;
/// A pass costs as much before it has seen a frame as it does for this many.
const OVERHEAD_FRAMES: usize = 64;

struct Workers {
    /// 0 leaves it to rayon: `RAYON_NUM_THREADS`, or all cores.
    threads: usize,
    /// With the id of the process that started it.
    pool: Option<(u32, Arc<ThreadPool>)>,
}

impl Workers {
    /// The GIL keeps Python from forking while the lock is held.
    fn lock(_holding_the_gil: Python<'_>) -> MutexGuard<'static, Self> {
        static WORKERS: Mutex<Workers> = Mutex::new(Workers { threads: 0, pool: None });
        let mut workers = WORKERS.lock().unwrap_or_else(PoisonError::into_inner);
        // Dropping a parent's pool would take locks that its threads may have held at the fork.
        std::mem::forget(workers.pool.take_if(|(process, _)| *process != std::process::id()));
        workers
    }

    fn pool(&mut self) -> PyResult<Arc<ThreadPool>> {
        if let Some((_, pool)) = &self.pool {
            return Ok(Arc::clone(pool));
        }
        let builder = ThreadPoolBuilder::new().num_threads(self.threads).thread_name(|index| format!("senone-{index}"));
        let pool = Arc::new(builder.build().map_err(|error| PyRuntimeError::new_err(error.to_string()))?);
        self.pool = Some((std::process::id(), Arc::clone(&pool)));
        Ok(pool)
    }
}

#[pyfunction]
pub fn set_num_threads(py: Python<'_>, threads: usize) {
    *Workers::lock(py) = Workers { threads, pool: None };
}

/// What the work and its waiting caller tell each other.
#[derive(Default)]
pub struct Watch {
    is_cancelled: AtomicBool,
    /// Its name, and its units of work.
    task: Mutex<Option<(String, u64)>>,
    done: AtomicU64,
}

impl Watch {
    pub fn job(&self) -> Job<'_> {
        Job { progress: self, ..Job::default() }
    }

    pub fn proceed(&self) -> ControlFlow<()> {
        if self.is_cancelled() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn report_to(&self, progress: &Bound<'_, PyAny>) -> PyResult<()> {
        let Some((task, total)) = self.task.lock().unwrap_or_else(PoisonError::into_inner).clone() else {
            return Ok(());
        };
        let share = self.done.load(Relaxed) as f64 / total.max(1) as f64;
        progress.call1((task, share.min(1.0))).map(drop)
    }
}

impl Progress for Watch {
    fn begin(&self, task: &str, total: u64) {
        self.done.store(0, Relaxed);
        *self.task.lock().unwrap_or_else(PoisonError::into_inner) = Some((task.into(), total));
    }

    fn advance(&self, units: u64) {
        self.done.fetch_add(units, Relaxed);
    }

    fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Relaxed)
    }
}

/// Runs `work` on this process's pool. Whatever may use rayon, or take long, goes through here.
pub fn run<T: Send + 'static>(py: Python<'_>, work: impl FnOnce(&Watch) -> Result<T> + Send + 'static) -> PyResult<T> {
    run_with_progress(py, None, work)
}

/// The same for `passes` of a model over some `frames`.
pub fn run_passes<T: Send + 'static>(
    py: Python<'_>,
    passes: usize,
    parameters: usize,
    frames: usize,
    work: impl FnOnce(&Watch) -> Result<T> + Send + 'static,
) -> PyResult<T> {
    let is_brief =
        passes.saturating_mul(parameters).saturating_mul(frames.saturating_add(OVERHEAD_FRAMES)) <= BRIEF_WORK;
    if !(is_brief && works_alone(py)) {
        return run(py, work);
    }
    py.detach(|| catch_unwind(AssertUnwindSafe(|| work(&Watch::default())))).map_err(|_| bug())?.map_err(raise)
}

/// Whether this thread is a pool by itself, in which parallel work runs in turn. Rayon never frees such a pool, so only
/// the first thread that asks gets one.
fn works_alone(_holding_the_gil: Python<'_>) -> bool {
    static ALONE: OnceLock<Option<ThreadPool>> = OnceLock::new();
    let pool = ALONE.get_or_init(|| ThreadPoolBuilder::new().num_threads(1).use_current_thread().build().ok());
    pool.as_ref().is_some_and(|pool| pool.current_thread_index().is_some())
}

fn bug() -> PyErr {
    PyRuntimeError::new_err("a bug in Senone stopped this call; standard error has the place")
}

/// As [`run`], and calls `progress` now and then with the present task and the share of it that is done.
pub fn run_with_progress<T: Send + 'static>(
    py: Python<'_>,
    progress: Option<Bound<'_, PyAny>>,
    work: impl FnOnce(&Watch) -> Result<T> + Send + 'static,
) -> PyResult<T> {
    let watch = Arc::new(Watch::default());
    let (sender, mut receiver) = mpsc::channel();
    let pool = Workers::lock(py).pool()?;
    let seen_by_work = Arc::clone(&watch);
    pool.spawn(move || {
        if let Ok(result) = catch_unwind(AssertUnwindSafe(|| work(&seen_by_work))) {
            // An interrupted caller has stopped listening.
            let _ = sender.send(result);
        }
    });
    let mut wait = |time| {
        let receiver = &mut receiver;
        py.detach(move || receiver.recv_timeout(time))
    };
    let report = || progress.as_ref().map_or(Ok(()), |progress| watch.report_to(progress));
    let interruption = loop {
        match wait(POLL) {
            Ok(result) => return report().and_then(|()| result.map_err(raise)),
            Err(RecvTimeoutError::Disconnected) => return Err(bug()),
            Err(RecvTimeoutError::Timeout) => {}
        }
        if let Err(interruption) = py.check_signals().and_then(|()| report()) {
            break interruption;
        }
    };
    watch.is_cancelled.store(true, Relaxed);
    if let Err(RecvTimeoutError::Timeout) = wait(GRACE) {
        // The next call is not to queue behind it.
        Workers::lock(py).pool = None;
    }
    Err(interruption)
}
