//! Tells the user how far a long job has come, and says nothing of a short one.

use std::io::IsTerminal;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

/// How long a job runs before it is worth a word.
const PATIENCE: Duration = Duration::from_secs(2);
/// The time between two lines in a log.
const LOG_INTERVAL: Duration = Duration::from_secs(10);

/// A bar on a terminal, or a line now and then where standard error is a file or a pipe.
#[derive(Debug)]
pub struct Progress(Option<Mutex<Shown>>);

#[derive(Debug)]
struct Shown {
    job: String,
    due: Instant,
    bar: Option<ProgressBar>,
}

impl Progress {
    /// Reports on `job`, once it has run for two seconds.
    pub fn new(job: impl Into<String>) -> Self {
        Self(Some(Mutex::new(Shown { job: job.into(), due: Instant::now() + PATIENCE, bar: None })))
    }

    /// Reports nothing.
    pub fn silent() -> Self {
        Self(None)
    }

    /// Says that `done` of `total` units are done. It reads the clock, so call it between batches.
    pub fn set(&self, done: usize, total: usize) {
        let Some(Ok(mut shown)) = self.0.as_ref().map(Mutex::lock) else { return };
        if Instant::now() < shown.due {
            return;
        }
        let Shown { job, due, bar } = &mut *shown;
        let percent = (100 * done / total.max(1)).min(100);
        if std::io::stderr().is_terminal() {
            let style = || ProgressStyle::with_template("{msg} {wide_bar} {pos}% {elapsed}");
            let new = || ProgressBar::new(100).with_style(style().expect("a valid template"));
            bar.get_or_insert_with(|| new().with_message(job.clone())).set_position(percent as u64);
        } else {
            eprintln!("{job}: {percent}%");
            *due = Instant::now() + LOG_INTERVAL;
        }
    }
}

impl Drop for Shown {
    fn drop(&mut self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}
