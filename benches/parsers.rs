//! What ten times the input costs each reader, in time and in peak memory.
//!
//! Each reading runs in a process of its own, as a dry run against a store in memory. On Linux the
//! time is the processor's, which other programs disturb less. Elsewhere memory is not measured.

use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Instant;
use std::{env, fs};

use calc_core::{CheckNotepad, Import, PasteIntoNotepad, Store};

const SMALL: usize = 1000;
const RUNS: usize = 2;
/// Ten, and room for noise. A quadratic reader would come near a hundred.
const WORST_RATIO: f64 = 20.0;

/// A name, the file, what it opens and closes with, and its item, in which `%` is a number.
const SHAPES: [[&str; 5]; 22] = [
    ["board", "TODO.md", "", "", "- [ ] **S-%** Task % @codex #tag\n  wrapped\n  - [x] Part\n"],
    [
        "board, table",
        "TODO.md",
        "| ID | Task | Status |\n|-|-|-|\n",
        "",
        "| R-% | Row % | todo |\n",
    ],
    ["board, headings", "TODO.md", "", "", "## A-%: Task\n\n**Status:** Done\n\nText\n\n"],
    ["board, one id", "TODO.md", "", "", "- [ ] S-1 The same, after S-1\n"],
    [
        "board, one line",
        "TODO.md",
        "- [ ] ",
        "",
        "word *a* [b% `c` #tag% @name% and then more words ",
    ],
    ["log", "LOG.md", "", "", "## [2026-07-25-190410] Entry %\n\nText\n\n"],
    ["decisions", "DECISIONS.md", "", "", "### 2026-05-30 — D%: Title\n\nWhy\n\n"],
    ["beads", "issues.jsonl", "", "", "{\"id\": \"bd-%\", \"title\": \"Task\"}\n"],
    [
        "bridge",
        "bridge.json",
        "{\"messages\": [",
        "\"last\"]}",
        "{\"to\": \"codex\", \"timestamp\": \"2026-04-02T08:31:00Z\", \"content\": \"Text %\"},\n",
    ],
    [
        "backlog",
        "backlog/tasks/task-%.md",
        "",
        "",
        "---\nid: task-%\ntitle: >-\n  Task\nstatus: Done\n---\nText\n",
    ],
    [
        "spec-kit",
        "tasks.md",
        "## Phase 1\n",
        "",
        "- [ ] T%1 [P] [US1] Task %\n- [ ] T%2 Next\n- Remark\n",
    ],
    [
        "Kiro",
        "tasks.md",
        "# Implementation Plan\n",
        "",
        "- [ ] %. Task\n- [ ]* %.1 Part\n  - _Requirements: 1.1_\n",
    ],
    [
        "plan",
        "plan.md",
        "# Plan: X\n",
        "",
        "- [ ] % Task\n  - After: 0\n  - Files: f%\n  - Criterion: It works\n",
    ],
    [
        "Task Master",
        "tasks.json",
        "{\"tasks\": [",
        "\"Last\"]}",
        "{\"id\": %, \"title\": \"Task\", \"dependencies\": [0], \"subtasks\": [{\"title\": \"Part\"}]},\n",
    ],
    [
        "GitHub",
        "issues.json",
        "[",
        "{\"state\": \"OPEN\", \"title\": \"Last\"}]",
        "{\"number\": %, \"title\": \"Task\", \"state\": \"OPEN\", \"labels\": [{\"name\": \"bug\"}]},\n",
    ],
    [
        "CSV",
        "Jira.csv",
        "Summary,Issue key,Status,Description,Parent\n",
        "",
        "Task %,S-%,To Do,\"Two\nlines\",S-0\n",
    ],
    [
        "ADRs",
        "adr/%-title.md",
        "",
        "",
        "# %. Title\n\n## Status\n\nAccepted\n\n## Decision\n\nText\n",
    ],
    ["memory bank", "progress.md", "", "", "## What Works\n- Old %\n## What's Left\n- New %\n"],
    ["handoff", "HANDOFF.md", "", "", "- Remark %\n- [ ] Task %\n"],
    [
        "notepad",
        "topic.md",
        "",
        "",
        "---\n\n## [Claude, 09:10]\n\nText %\n\n**→ Handoff:** Go on.\n\n",
    ],
    ["notepad, open fences", "topic.md", "", "", "---\n\n## [Agent%, 09:10]\n\n```rust\n<!--\n"],
    [
        "paste",
        "block.txt",
        "## [Grok, 09:10]\n",
        "→ Handoff: Go on.",
        "A line of the answer, number %\n```\ncode\n```\n",
    ],
];

fn peak_kilobytes() -> f64 {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    peak.and_then(|peak| peak.trim_end_matches("kB").trim().parse().ok()).unwrap_or(f64::NAN)
}

fn processor_seconds() -> Option<f64> {
    let counters = fs::read_to_string("/proc/self/schedstat").ok()?;
    let nanoseconds: f64 = counters.split_whitespace().next()?.parse().ok()?;
    (nanoseconds > 0.0).then_some(nanoseconds / 1e9)
}

/// Reads the file in the current folder, and prints the seconds and kilobytes that it took.
fn read(file: &str) -> calc_core::Result<()> {
    let store = Store::open_notepad(".", "human")?;
    let started = Instant::now();
    let seconds = || {
        // The counter moves only when the scheduler runs.
        std::thread::yield_now();
        processor_seconds().unwrap_or_else(|| started.elapsed().as_secs_f64())
    };
    let before = (seconds(), peak_kilobytes());
    match file {
        "topic.md" => drop(store.run(CheckNotepad::new().topic(file))?),
        "block.txt" => {
            fs::write("topic.md", "# Session: Bench\n").unwrap();
            let block = fs::read_to_string(file).unwrap();
            store.run(PasteIntoNotepad::new(block).topic("topic.md"))?;
        }
        _ => drop(store.run(Import::new(file.split('/').next().unwrap()).dry_run(true))?),
    }
    println!("{} {}", seconds() - before.0, peak_kilobytes() - before.1);
    Ok(())
}

/// The best seconds and kilobytes of a few runs.
fn measure([_, file, opening, closing, item]: [&str; 5], count: usize) -> [f64; 2] {
    let scratch = tempfile::tempdir().unwrap();
    let write = |file: &str, text: String| {
        let path = scratch.path().join(file);
        fs::create_dir_all(path.parent().unwrap_or(Path::new("."))).unwrap();
        fs::write(path, text).unwrap();
    };
    let numbered = |text: &str, number: usize| text.replace('%', &number.to_string());
    if file.contains('%') {
        (0..count).for_each(|number| write(&numbered(file, number), numbered(item, number)));
    } else {
        let items: String = (0..count).map(|number| numbered(item, number)).collect();
        write(file, format!("{opening}{items}{closing}"));
    }
    (0..RUNS).fold([f64::NAN; 2], |best, _| {
        let mut child = Command::new(env::current_exe().unwrap());
        let output = child.args(["--read", file]).current_dir(scratch.path()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let figures = String::from_utf8(output.stdout).unwrap();
        let mut figures = figures.split_whitespace().map(|figure| figure.parse().unwrap());
        best.map(|best| best.min(figures.next().unwrap()))
    })
}

fn main() -> ExitCode {
    if let [_, flag, file] = &env::args().collect::<Vec<_>>()[..]
        && flag == "--read"
    {
        read(file).unwrap();
        return ExitCode::SUCCESS;
    }
    println!("{:22} {:>12} {:>8} {:>8}", "reader", "10,000 items", "time", "memory");
    let mut is_linear = true;
    for shape in SHAPES {
        let (small, large) = (measure(shape, SMALL), measure(shape, 10 * SMALL));
        let (time, memory) = (large[0] / small[0], large[1] / small[1]);
        println!("{:22} {:9.0} ms {time:7.1}x {memory:7.1}x", shape[0], large[0] * 1000.0);
        is_linear &= time.max(memory) < WORST_RATIO;
    }
    if is_linear { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
