//! The real binary under strace, which fails or kills it at each call that changes a file.

use std::collections::HashMap;
use std::fs;

use calc_core::AddTask;

use crate::common::{CALC, Run, Sandbox, assert_has, skip};
use crate::{
    Dice, JOURNAL, assert_goes_on, contents, copy, fill, open, project, quick_or_long, report,
};

const CALLS: &str = "write,pwrite64,copy_file_range,ftruncate,fsync,fdatasync,?rename,?renameat,\
                     renameat2,linkat,?mkdir,mkdirat,?unlink,unlinkat,openat";
pub const FAULTS: [&str; 3] = ["signal=KILL", "error=EIO", "error=ENOSPC"];
const SECRET: &str = "sk-live-4f9a8b7c6d5e";

/// Says that the test is skipped, if not.
pub fn can_trace(sandbox: &Sandbox) -> bool {
    let probe = sandbox.program("strace").args(["-o", "/dev/null", "true"]).status();
    let works = probe.is_ok_and(|status| status.success());
    if !works {
        skip("strace, or the right to use it");
    }
    works
}

/// One call of a run in which nothing fails.
struct Call {
    name: String,
    /// Which of the calls of that name it is, from 1.
    turn: usize,
    line: String,
}

/// A command, and the store that each try of it starts from.
struct Trial<'a> {
    sandbox: Sandbox,
    command: &'a [&'a str],
    /// What is put back before each try.
    folders: &'a [&'a str],
    /// A fault that every try has.
    standing: Option<&'a str>,
    /// It replaces the journal, so it can fail after it has taken effect, and is safe to repeat.
    rewrites: bool,
}

impl<'a> Trial<'a> {
    fn new(sandbox: Sandbox, command: &'a [&'a str]) -> Self {
        let sandbox = sandbox.by("codex");
        Self { sandbox, command, folders: &[".context"], standing: None, rewrites: false }
    }

    fn reset(&self) {
        for (number, folder) in self.folders.iter().enumerate() {
            let kept = format!("../kept-{number}");
            match self.sandbox.path(&kept).exists() {
                true => copy(&self.sandbox, &kept, folder),
                false => copy(&self.sandbox, folder, &kept),
            }
        }
    }

    fn trace(&self, fault: Option<&str>) -> (Run, String) {
        self.reset();
        // A copied view looks edited, so it is read now. That leaves the usual work to the command.
        if self.sandbox.path(".context/cache").exists() {
            contents(&self.sandbox);
        }
        let mut strace = self.sandbox.program("strace");
        strace.args(["-y", "-o", "../trace", "-e", &format!("trace={CALLS}")]);
        strace
            .args(self.standing.into_iter().chain(fault).map(|fault| format!("--inject={fault}")));
        let run = Run::of(strace.arg(CALC).args(self.command).spawn().unwrap());
        (run, self.sandbox.read("../trace"))
    }

    /// Fails each call in turn: in one way, or in a long run in every way. Returns the sound trace.
    fn fail_each_call(&self, label: &str, mut check: impl FnMut(&Sandbox)) -> Option<String> {
        if !can_trace(&self.sandbox) {
            return None;
        }
        self.reset();
        // The first command in a project also notes it in the home folder, which is not put back.
        self.sandbox.ok(&["task", "list"]);
        self.reset();
        let before = contents(&self.sandbox);
        let (run, sound) = self.trace(None);
        run.ok();
        let after = contents(&self.sandbox);
        assert_ne!(before, after);
        let (mut dice, mut tries, calls) = (Dice::new(), 0, self.calls_in(&sound));
        for Call { name, turn, line } in &calls {
            let chosen = dice.below(FAULTS.len());
            let is_swap = name.starts_with("rename") && line.contains("/journal");
            for fault in
                &FAULTS[if is_swap { 0..3 } else { quick_or_long(chosen..chosen + 1, 0..3) }]
            {
                let _told_on_failure = Case(format!("{fault} at {line}"));
                let (run, trace) = self.trace(Some(&format!("{name}:{fault}:when={turn}")));
                let was_killed = trace.contains("killed by SIGKILL");
                assert!(was_killed || trace.contains("(INJECTED)"), "nothing failed:\n{trace}");
                // The first to find what it left is a whole process too.
                self.sandbox.ok(&["task", "list"]);
                let found = contents(&self.sandbox);
                if run.status == 0 {
                    assert_eq!(found, after, "acknowledged, and lost");
                } else if was_killed || self.rewrites || line.starts_with("write(1") {
                    assert!(found == before || found == after, "half applied: {found:#?}");
                } else {
                    assert_eq!(found, before, "reported as failed, and applied");
                }
                assert!(was_killed || matches!(run.status, 0 | 1), "{run:?}");
                if self.rewrites {
                    self.sandbox.ok(self.command);
                    assert_eq!(contents(&self.sandbox), after);
                }
                check(&self.sandbox);
                assert_goes_on(&self.sandbox);
                tries += 1;
            }
        }
        report(format!("{label}: {tries} faults at {} calls", calls.len()));
        Some(sound)
    }

    fn calls_in(&self, trace: &str) -> Vec<Call> {
        let (mut turns, mut calls) = (HashMap::new(), Vec::new());
        for line in trace.lines() {
            let Some((name, _)) = line.split_once('(') else { continue };
            let turn = turns.entry(name).and_modify(|turn| *turn += 1).or_insert(1);
            let is_change = name != "openat" || line.contains("O_CREAT");
            let is_meant = match self.rewrites {
                // With git, a try is slow.
                true => {
                    line.contains(quick_or_long(".context/journal", ".context"))
                        && !line.contains("local/sync")
                }
                false => line.contains(".context") || line.starts_with("write(1"),
            };
            if is_change && is_meant && !line.contains("(INJECTED)") {
                calls.push(Call { name: name.to_owned(), turn: *turn, line: line.to_owned() });
            }
        }
        // SQLite writes page after page, and a few of those stand for all.
        calls.retain(|call| call.name != "pwrite64" || call.turn % quick_or_long(6, 1) == 0);
        calls
    }
}

/// Names the case in which a test fails.
struct Case(String);

impl Drop for Case {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("in the case of {}", self.0);
        }
    }
}

/// A power cut cannot be staged, so the order of the calls stands for it.
#[track_caller]
fn assert_in_order(trace: &str, calls: &[(&str, &str)]) {
    let mut lines = trace.lines();
    for (name, file) in calls {
        let is_found = lines.any(|line| line.starts_with(name) && line.contains(file));
        assert!(is_found, "no {name} of {file} in its place:\n{trace}");
    }
}

fn filled() -> Sandbox {
    let sandbox = project();
    fill(&sandbox, 4);
    sandbox
}

#[test]
fn a_write_of_several_records() {
    let trial = Trial::new(filled(), &["task", "done", "2", "--no-evidence", "Agreed"]);
    let Some(trace) = trial.fail_each_call("a write", |_| ()) else { return };
    assert_in_order(
        &trace,
        &[("write", JOURNAL), ("fdatasync", JOURNAL), ("write", "LOG.md"), ("write(1", "")],
    );
}

#[test]
fn a_write_that_saves_the_index() {
    let body = "Details. ".repeat(1000);
    let command = ["task", "add", "Long", "--body", &body];
    let trace = Trial::new(filled(), &command).fail_each_call("saving the index", |_| ());
    trace.inspect(|trace| assert_has(trace, "sqlite-journal"));
}

#[test]
fn a_write_that_rebuilds_the_index() {
    let sandbox = filled();
    fs::remove_dir_all(sandbox.path(".context/cache")).unwrap();
    let trial = Trial::new(sandbox, &["decide", "Use files", "--why", "Simple"]);
    let Some(trace) = trial.fail_each_call("rebuilding the index", |_| ()) else { return };
    assert_in_order(&trace, &[("fsync", ".building"), ("rename", ".building")]);
}

#[test]
fn a_write_that_starts_a_segment() {
    let sandbox = filled();
    while fs::metadata(sandbox.path(JOURNAL)).unwrap().len() < 4 << 20 {
        open(&sandbox)
            .run(calc_core::Publish::new("bulk", serde_json::json!("x".repeat(1 << 19))))
            .unwrap();
    }
    let trial = Trial::new(sandbox, &["task", "add", "First of its segment"]);
    let Some(trace) = trial.fail_each_call("a new segment", |_| ()) else { return };
    let segment = "000002.jsonl";
    assert_in_order(
        &trace,
        &[("fsync", "/journal>"), ("write", segment), ("fdatasync", segment), ("write(1", "")],
    );
}

#[test]
fn a_write_that_finds_a_torn_tail_and_a_hand_edit() {
    let sandbox = project();
    sandbox.add("Whole");
    sandbox.append(JOURNAL, "{\"txn\":{\"v\":1,\"id\":\"torn");
    sandbox.append(crate::STATE, "- [ ] Typed by hand\n");
    let trial = Trial::new(sandbox, &["task", "add", "After"]);
    trial.fail_each_call("a torn tail and a hand edit", |sandbox| {
        assert_eq!(sandbox.all_tasks("title")[..2], ["Whole", "Typed by hand"]);
    });
}

fn redaction(label: &str, standing: Option<&str>) -> Option<String> {
    let sandbox = filled();
    open(&sandbox).run(AddTask::new(format!("Rotate {SECRET}"))).unwrap();
    sandbox.add("Later");
    let trial =
        Trial { standing, rewrites: true, ..Trial::new(sandbox, &["redact", "--text", SECRET]) };
    trial.fail_each_call(label, |sandbox| {
        let search = sandbox.program("grep").args(["-rl", SECRET, ".context"]).spawn().unwrap();
        assert_eq!(Run::of(search).stdout, "");
    })
}

#[test]
fn a_redaction() {
    let Some(trace) = redaction("a redaction", None) else { return };
    assert_in_order(
        &trace,
        &[
            ("fsync", "journal.new/0"),
            ("fsync", "journal.new>"),
            ("renameat2", "RENAME_EXCHANGE"),
            ("fsync", ".context>"),
        ],
    );
}

#[test]
fn a_redaction_where_folders_cannot_be_exchanged() {
    let trace = redaction("a redaction by two renames", Some("renameat2:error=EINVAL"));
    trace.inspect(|trace| assert_has(trace, "journal.old"));
}

#[test]
fn a_sync_that_renumbers() {
    let ours = Sandbox::repository();
    ours.git(&["clone", "-q", "--bare", ".", "../remote.git"]);
    ours.git(&["remote", "add", "origin", "../remote.git"]);
    ours.git(&["clone", "-q", "../remote.git", "../theirs"]);
    for (clone, title) in [(&ours, "Ours"), (&ours.cd("../theirs"), "Theirs")] {
        clone.ok(&["init"]);
        clone.add(title);
    }
    ours.cd("../theirs").ok(&["sync"]);
    let folders = &[".context", ".git", "../remote.git"];
    let trial = Trial { folders, rewrites: true, ..Trial::new(ours, &["sync"]) };
    trial.fail_each_call("a sync", |sandbox| {
        assert_has(
            &sandbox.cd("../remote.git").git(&["show", "calc-context:STATE.md"]),
            "T-002 Ours",
        );
    });
}

/// The flushes of one command. Linux's `fdatasync` stands in for the full flush of macOS.
fn flushes(sandbox: &Sandbox, faults: &[&str], command: &str) -> Option<(Run, String)> {
    can_trace(sandbox).then(|| {
        let mut strace = sandbox.program("strace");
        strace.args(["-y", "-o", "../trace", "-e", "trace=fsync,fdatasync"]);
        strace.args(faults.iter().map(|fault| format!("--inject={fault}")));
        let run = Run::of(strace.args(["sh", "-c", &format!("exec {command}")]).spawn().unwrap());
        (run, sandbox.read("../trace"))
    })
}

#[test]
fn a_volume_that_refuses_the_full_flush_gets_a_plain_one() {
    // Each first `fsync` of a pair is a full flush, of a folder or a new file.
    let refusals = ["fdatasync:error=EOPNOTSUPP", "fsync:error=ENOTTY:when=1+2"];
    let sandbox = Sandbox::empty();
    let Some((run, trace)) = flushes(&sandbox, &refusals[1..], "calc init") else { return };
    assert_has(&trace, "(INJECTED)");
    run.ok();
    sandbox.add("First");
    let (run, trace) = flushes(&sandbox, &refusals[..1], "calc task add Second").unwrap();
    run.ok();
    assert_in_order(&trace, &[("fdatasync", "(INJECTED)"), ("fsync", "000001.jsonl>) = 0")]);
    let failure = [refusals[0], "fsync:error=EIO"];
    assert_eq!(flushes(&sandbox, &failure, "calc task add Third").unwrap().0.status, 1);
    assert_eq!(sandbox.all_tasks("title"), ["First", "Second"]);
}

#[test]
fn a_hooks_lease_does_without_the_full_flush() {
    let sandbox = Sandbox::new();
    let hook = |event: &str, file: &str| {
        let payload = serde_json::json!({"hook_event_name": event, "session_id": "one",
            "tool_name": "Edit", "tool_input": {"file_path": sandbox.path(file)}});
        sandbox.write("../payload", payload.to_string());
        flushes(&sandbox, &[], "calc hook claude < ../payload").map(|(_, trace)| trace)
    };
    let Some(_) = hook("SessionStart", "") else { return };
    for (event, leases) in [("PreToolUse", 1), ("UserPromptSubmit", 0)] {
        let trace = hook(event, "a.rs").unwrap();
        let calls: Vec<_> = trace.lines().filter(|line| line.contains(".jsonl>")).collect();
        assert!(matches!(calls[..], [call] if call.starts_with("fsync(")), "{trace}");
        assert_eq!(sandbox.json(&["locks"])["locks"].as_array().unwrap().len(), leases);
    }
    assert_has(&flushes(&sandbox, &[], "calc lock b.rs").unwrap().1, "fdatasync(");
}
