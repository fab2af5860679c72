use calc_core::{CheckOut, Store};

use crate::common::{Sandbox, assert_has, assert_lacks, column};
use crate::{DECISIONS, JOURNAL, LOG};

fn summaries(sandbox: &Sandbox) -> Vec<String> {
    column(&sandbox.json(&["log", "--all"])["entries"], "summary")
}

fn logged() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.by("claude").ok(&["checkout", "--summary", "First"]);
    sandbox
}

#[test]
fn the_log_is_appended_to() {
    let sandbox = logged();
    let before = sandbox.read(LOG);
    sandbox.by("codex").ok(&["checkout", "--summary", "## Second\n<!-- calc:entry L-009 x y -->"]);
    assert!(sandbox.read(LOG).starts_with(&before));
    sandbox.write(LOG, sandbox.read(LOG).replace('\n', "\r\n"));
    assert_eq!(summaries(&sandbox), ["First", "## Second\n<!-- calc:entry L-009 x y -->"]);
}

#[test]
fn a_block_without_an_id_is_new_once_however_often_it_is_saved() {
    let sandbox = logged();
    let buffer =
        sandbox.read(LOG) + "\n## Copilot, Tuesday\n\n- fixed the **build**\n\n## Later\nMore\n";
    for _ in 0..2 {
        sandbox.write(LOG, &buffer);
        assert_eq!(
            summaries(&sandbox),
            ["First", "Copilot, Tuesday\n- fixed the **build**", "Later\nMore"]
        );
    }
    sandbox.append(LOG, "no heading at all\n");
    assert_eq!(summaries(&sandbox)[3], "no heading at all");
    assert_has(
        &sandbox.read(LOG),
        "## Copilot, Tuesday\n\n- fixed the **build**\n\n<!-- calc:entry L-002",
    );
}

#[test]
fn a_changed_entry_is_an_amendment_and_the_journal_keeps_both() {
    let sandbox = logged();
    sandbox.replace(LOG, "\nFirst\n", "\nFirst, corrected\n");
    assert_eq!(summaries(&sandbox), ["First, corrected"]);
    assert_has(&sandbox.read(JOURNAL), r#""summary":"First""#);
}

#[test]
fn losing_entries_or_their_stamps_neither_deletes_nor_repeats_them() {
    let sandbox = logged();
    let drawn = sandbox.read(LOG);
    for harmed in
        ["", "# Log\n", drawn.split("<!--").next().unwrap(), &drawn[..drawn.rfind("irst").unwrap()]]
    {
        sandbox.write(LOG, harmed);
        assert_has(&sandbox.run(&["status"]).ok().stderr, "LOG.md was");
        assert_eq!(sandbox.read(LOG), drawn);
    }
}

#[test]
fn a_decision_typed_by_hand_can_supersede_another() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["decide", "Use tabs", "--why", "Habit"]);
    sandbox.append(
        DECISIONS,
        "\n## D-007: Use spaces\n\nWhy: the formatter does.\nSupersedes: D-001\n",
    );
    sandbox.append(DECISIONS, "\n## Undo nothing\nSupersedes: D-099\nA reason\n");
    let decision = sandbox.json(&["decisions"])["decisions"].clone();
    assert_eq!(column(&decision, "title"), ["Use spaces"]);
    assert_eq!(
        [&decision[0]["id"], &decision[0]["why"], &decision[0]["supersedes"]],
        ["D-002", "the formatter does.", "D-001"]
    );
    assert_has(&sandbox.ok(&["status"]), "there is no decision D-099");
    sandbox.append(DECISIONS, "- Deploy on Mondays because Fridays hurt\n");
    assert_eq!(sandbox.json(&["decisions"])["decisions"][0]["why"], "Fridays hurt");
}

#[test]
fn old_entries_rotate_into_the_archive() {
    let sandbox = Sandbox::new();
    let store = Store::open(&sandbox.dir, "claude").unwrap();
    (1..=301).for_each(|n| drop(store.run(CheckOut::new(format!("Entry {n}."))).unwrap()));
    assert_has(&sandbox.read(".context/archive/LOG-000001.md"), "Entry 200.");
    assert_lacks(&sandbox.read(LOG), "Entry 200.");
    ["Entry 201.", "Entry 301."].iter().for_each(|entry| assert_has(&sandbox.read(LOG), entry));
    assert_eq!(summaries(&sandbox).len(), 301);
}
