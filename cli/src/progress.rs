//! Progress on standard error: a bar with the time left on a terminal, and plain lines elsewhere.

use indicatif::{ProgressBar, ProgressStyle};
use std::io::IsTerminal;
use std::sync::Mutex;
use std::time::{Duration, Instant};

pub struct Display {
    bar: ProgressBar,
    /// When the last plain line was printed, and its step; `None` on a terminal, or if nothing is to be shown.
    lines: Option<Mutex<(Instant, String)>>,
}

impl Display {
    /// Without a terminal, a long task prints a line this often.
    const INTERVAL: Duration = Duration::from_secs(10);

    pub fn new(visible: bool) -> Self {
        if !(visible && std::io::stderr().is_terminal()) {
            return Self {
                bar: ProgressBar::hidden(),
                lines: visible.then(|| Mutex::new((Instant::now(), String::new()))),
            };
        }
        let style = ProgressStyle::with_template("{prefix} {msg} {wide_bar} {percent:>3}%  {eta} left");
        Self {
            bar: ProgressBar::new(0).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar())),
            lines: None,
        }
    }

    fn line(&self, step: Option<&str>) {
        let Some(Ok(mut last)) = self.lines.as_ref().map(Mutex::lock) else { return };
        let task = self.bar.prefix();
        match step {
            Some("") => eprintln!("{task}"),
            Some(step) if step != last.1 => eprintln!("{task}: {step}"),
            None if last.0.elapsed() >= Self::INTERVAL => {
                let percent = 100 * self.bar.position() / self.bar.length().unwrap_or(0).max(1);
                // The bar's own estimate goes by the last seconds, in which a long step may have reported nothing.
                let left = self.bar.elapsed().as_secs() * 100u64.saturating_sub(percent) / percent.max(1);
                eprintln!("{task}: {}%, about {left} s left", percent.min(100));
            }
            _ => return,
        }
        *last = (Instant::now(), step.unwrap_or(&last.1).into());
    }
}

impl acoustic::Progress for Display {
    fn begin(&self, task: &str, total: u64) {
        self.bar.reset();
        self.bar.set_length(total);
        self.bar.set_prefix(task.to_string());
        self.step("");
    }

    fn step(&self, name: &str) {
        self.bar.set_message(name.to_string());
        self.line(Some(name));
    }

    fn advance(&self, units: u64) {
        self.bar.inc(units);
        self.line(None);
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
