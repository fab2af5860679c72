//! Timing one process, and counting its flushes and its memory.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use serde_json::json;

use crate::common::{Run, Sandbox};

/// A command line, and where it is run.
#[derive(Clone)]
pub struct Call {
    place: Sandbox,
    words: Vec<String>,
    input: Option<PathBuf>,
}

/// Searching `PATH` would cost each program a different time.
fn located(place: &Sandbox, program: &str) -> String {
    let found = place.program("sh").args(["-c", r#"which "$0""#, program]).spawn().unwrap();
    Run::of(found).ok().stdout.trim().to_owned()
}

impl Call {
    pub fn new(place: &Sandbox, words: &[&str]) -> Self {
        let call =
            Self { place: place.clone(), words: vec![located(place, words[0])], input: None };
        call.with(&words[1..])
    }

    /// A hook of Claude Code, around a tool that reads a file.
    pub fn hook(place: &Sandbox, event: &str) -> Self {
        let payload = json!({
            "hook_event_name": event, "session_id": "one", "cwd": place.dir,
            "tool_name": "Read", "tool_input": {"file_path": place.path("README.md")},
        });
        let input = place.home().join(event);
        fs::write(&input, payload.to_string()).unwrap();
        Self { input: Some(input), ..Self::new(place, &["calc", "hook", "claude"]) }
    }

    pub fn with(&self, more: &[&str]) -> Self {
        let mut call = self.clone();
        call.words.extend(more.iter().map(|word| (*word).to_owned()));
        call
    }

    /// The same, run by another program.
    fn under(&self, words: &[&str]) -> Self {
        let words = words.iter().map(|word| (*word).to_owned()).chain(self.words.clone());
        Self { words: words.collect(), ..self.clone() }
    }

    pub fn command(&self) -> Command {
        let mut command = self.place.program(&self.words[0]);
        command.args(&self.words[1..]);
        if let Some(input) = &self.input {
            command.stdin(File::open(input).unwrap());
        }
        command
    }

    /// Milliseconds from its start to its exit, which must be a success, and what it printed.
    pub fn timed(&self) -> (f64, Run) {
        let (mut command, started) = (self.command(), Instant::now());
        let run = Run::of(command.spawn().unwrap());
        (milliseconds_since(started), run.ok())
    }

    pub fn ok(&self) -> String {
        self.timed().1.stdout
    }

    pub fn peak_mib(&self) -> (f64, Run) {
        let (_, run) = self.under(&["time", "-f", "%M"]).timed();
        (run.stderr.lines().last().unwrap().parse::<f64>().unwrap() / 1024.0, run)
    }

    pub fn flushes(&self) -> (f64, Run) {
        let calls = "trace=fsync,fdatasync,msync,sync_file_range";
        let (_, run) =
            self.under(&["strace", "-f", "-qq", "-e", calls, "-e", "signal=none"]).timed();
        let is_flush = |line: &&str| line.contains("sync(") || line.contains("sync_file_range(");
        (run.stderr.lines().filter(is_flush).count() as f64, run)
    }
}

/// One of the ways to measure a call.
pub type Gauge = fn(&Call) -> (f64, Run);

pub fn milliseconds_since(started: Instant) -> f64 {
    started.elapsed().as_secs_f64() * 1000.0
}

pub fn median(figures: &[f64]) -> f64 {
    *figures.to_vec().select_nth_unstable_by(figures.len() / 2, f64::total_cmp).1
}

pub fn mean(figures: &[f64]) -> f64 {
    figures.iter().sum::<f64>() / figures.len() as f64
}

pub fn most(figures: &[f64]) -> f64 {
    figures.iter().copied().fold(0.0, f64::max)
}

pub fn verdict(is_met: bool) -> &'static str {
    if is_met { "met" } else { "**missed**" }
}

/// Starts a markdown table.
pub fn heading(title: &str, columns: &[&str]) {
    println!("\n{title}\n\n| {} |\n|{}", columns.join(" | "), " --- |".repeat(columns.len()));
}
