//! The one line on stderr that shows how long work is going. Other output erases it first.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use calc_core::internal::one_line;
use indicatif::{ProgressBar, ProgressStyle};

use crate::{output, terminal};

/// Work that is shorter than this shows nothing.
const DELAY: Duration = Duration::from_millis(500);
const REDRAW_EVERY: Duration = Duration::from_millis(100);

static LINE: Mutex<Line> = Mutex::new(Line { text: String::new(), done: 0, total: 0, bar: None });

#[derive(Debug)]
pub struct Line {
    text: String,
    done: u64,
    /// 0 if the work cannot be counted.
    total: u64,
    /// While it is on the screen.
    bar: Option<ProgressBar>,
}

fn line() -> MutexGuard<'static, Line> {
    LINE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Takes the line off the screen, and keeps it off until the guard is dropped.
pub fn erase() -> MutexGuard<'static, Line> {
    let mut line = line();
    line.bar.take().inspect(ProgressBar::finish_and_clear);
    line
}

/// Says what is being done now, and how much of it, if `total` is not 0.
pub fn step(text: &str, done: u64, total: u64) {
    let count = if total > 0 { format!(", {done} of {total}") } else { String::new() };
    let mut line = line();
    (line.text, line.done, line.total) = (one_line(text, 300) + &count, done, total);
}

/// Shows a step of work that reports no end. It stays until something else is printed.
pub fn show(text: &str) {
    line().draw(text.to_owned());
}

/// Shows the latest [`step`] on a terminal while `work` runs.
pub fn during<T>(text: &str, work: impl FnOnce() -> T) -> T {
    logged(text, Duration::MAX, work)
}

/// Like [`during`], and away from a terminal prints the latest step this often.
pub fn logged<T>(text: &str, every: Duration, work: impl FnOnce() -> T) -> T {
    step(text, 0, 0);
    let is_terminal = terminal::stderr().is_terminal();
    let (pause, started) = (if is_terminal { REDRAW_EVERY } else { every }, Instant::now());
    let (running, ended) = channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            while ended.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                let text = line().text.clone();
                if !is_terminal {
                    output::tell("calc", &text);
                } else if started.elapsed() >= DELAY {
                    line().draw(format!("{text} ({}s)", started.elapsed().as_secs()));
                }
            }
            drop(erase());
        });
        let _running = running;
        work()
    })
}

impl Line {
    fn draw(&mut self, text: String) {
        let template = if self.total > 0 { "{bar:20} {wide_msg}" } else { "{spinner} {wide_msg}" };
        let bar = self.bar.get_or_insert_with(|| ProgressBar::new(0));
        bar.set_style(ProgressStyle::with_template(template).expect("a valid template"));
        bar.set_message(text);
        bar.update(|state| {
            state.set_len(self.total);
            state.set_pos(self.done);
        });
    }
}
