//! Sixteen writers at once, of which one after another gets `kill -9`.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::ExitStatusExt;
use std::process::Child;
use std::time::{Duration, Instant};

use calc_core::{ListDecisions, ListTasks, LogKind, ShowLog, ShowStatus};

use crate::common::{Run, Sandbox};
use crate::{Dice, assert_goes_on, open, project, quick_or_long, report};

const WRITERS: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Job {
    Add,
    /// Three tasks in one transaction.
    Import,
    Decide,
    /// A claim and its entry in the log.
    Claim,
}

struct Writer {
    child: Child,
    job: Job,
    /// Unique: its title, and the name that it acts under.
    name: String,
}

fn start(sandbox: &Sandbox, number: usize, dice: &mut Dice) -> Writer {
    let job = [Job::Add, Job::Import, Job::Decide, Job::Claim][dice.below(4)];
    let (name, file) = (format!("writer{number}"), format!("{number}.md"));
    let words = "Words. ".repeat(dice.below(900) + 1);
    let arguments = match job {
        Job::Add => vec!["task", "add", &name, "--body", &words],
        Job::Decide => vec!["decide", &name, "--why", &words],
        Job::Claim => vec!["task", "next"],
        Job::Import => {
            sandbox.write(
                &file,
                ["a", "b", "c"].map(|part| format!("- [ ] {name} {part}\n")).concat(),
            );
            vec!["import", &file]
        }
    };
    let child = sandbox.by(&name).spawn(&arguments);
    Writer { child, job, name }
}

/// The writer that has the store's lock, where a kill can do the most harm.
fn lock_holder(sandbox: &Sandbox, writers: &[Writer]) -> Option<usize> {
    let file = format!(":{} ", fs::metadata(sandbox.path(".context/lock")).ok()?.ino());
    let locks = fs::read_to_string("/proc/locks").ok()?;
    let id: u32 =
        locks.lines().find(|line| line.contains(&file))?.split_whitespace().nth(4)?.parse().ok()?;
    writers.iter().position(|writer| writer.child.id() == id)
}

#[test]
fn killed_writers_lose_nothing_that_was_acknowledged_and_leave_nothing_half_done() {
    let (sandbox, mut dice, wanted) = (project(), Dice::new(), quick_or_long(60, 1000));
    let mut writers: Vec<Writer> =
        (0..WRITERS).map(|number| start(&sandbox, number, &mut dice)).collect();
    let (mut started, mut acknowledged, mut killed) = (WRITERS, Vec::new(), Vec::new());
    let (began, mut next_kill, mut aimed) = (Instant::now(), None, 0);
    while !writers.is_empty() {
        if next_kill.take_if(|at| *at <= Instant::now()).is_some() {
            let holder = lock_holder(&sandbox, &writers).filter(|_| dice.below(5) > 0);
            aimed += usize::from(holder.is_some());
            let victim = holder.unwrap_or_else(|| dice.below(writers.len()));
            writers[victim].child.kill().unwrap();
        }
        let ended = writers
            .iter_mut()
            .enumerate()
            .find_map(|(at, writer)| Some((at, writer.child.try_wait().unwrap()?)));
        let Some((at, status)) = ended else {
            std::thread::sleep(Duration::from_micros(500));
            continue;
        };
        let Writer { child, job, name } = writers.swap_remove(at);
        let run = Run::of(child);
        if status.signal() == Some(9) {
            killed.push((job, name));
        } else if status.success() {
            acknowledged.push((job, name));
            // At any moment of the next write, however fast this machine is.
            let usual = began.elapsed() / (acknowledged.len() + killed.len()) as u32;
            next_kill.get_or_insert(Instant::now() + usual * dice.below(100) as u32 / 100);
        } else {
            assert!(
                run.stderr.contains("no task is ready") || run.stderr.contains("is holding"),
                "{run:?}"
            );
        }
        if killed.len() < wanted {
            writers.push(start(&sandbox, started, &mut dice));
            started += 1;
        } else {
            next_kill = None;
        }
    }

    let store = open(&sandbox);
    let tasks = store.run(ListTasks::new().all(true)).unwrap().tasks;
    let decisions = store.run(ListDecisions::new().all(true)).unwrap().decisions;
    let log = store.run(ShowLog::new().all(true)).unwrap().entries;
    assert!(log.iter().all(|entry| entry.kind == LogKind::Claim));
    let titles = tasks.iter().map(|task| task.title.split(' ').next().unwrap());
    let traces: Vec<&str> = titles
        .chain(tasks.iter().filter_map(|task| task.owner.as_deref()))
        .chain(decisions.iter().map(|decision| decision.title.as_str()))
        .chain(log.iter().map(|entry| entry.by.as_str()))
        .collect();
    let whole = |job| match job {
        Job::Add | Job::Decide => 1,
        Job::Claim => 2,
        Job::Import => 3,
    };
    let found = |name: &str| traces.iter().filter(|trace| **trace == name).count();
    for (job, name) in &acknowledged {
        assert_eq!(found(name), whole(*job), "{job:?} by {name} was acknowledged");
    }
    let applied: Vec<_> = killed.iter().filter(|(_, name)| found(name) > 0).collect();
    for (job, name) in &applied {
        assert_eq!(found(name), whole(*job), "{job:?} by {name} is half applied");
    }
    let explained: usize =
        acknowledged.iter().chain(applied.iter().copied()).map(|(job, _)| whole(*job)).sum();
    assert_eq!(traces.len(), explained, "the store holds what nobody wrote");
    assert_eq!(tasks.iter().map(|task| &task.id).collect::<BTreeSet<_>>().len(), tasks.len());
    assert_eq!(store.run(ShowStatus::new()).unwrap().concerns, []);
    assert_goes_on(&sandbox);
    report(format!(
        "kill -9: {} killed, {aimed} aimed at the lock's holder, {} of the killed had committed, {} acknowledged",
        killed.len(),
        applied.len(),
        acknowledged.len()
    ));
}
