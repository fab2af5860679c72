use serde_json::json;

use crate::common::{Sandbox, assert_has, assert_lacks, column};
use crate::{JOURNAL, STATE};

fn board() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.ok(&["objective", "Ship it"]);
    ["Alpha", "Beta", "Gamma"].iter().for_each(|title| drop(sandbox.add(title)));
    sandbox
}

/// Cuts a line out of the board and pastes `typed` under a heading.
fn move_line(sandbox: &Sandbox, line: &str, heading: &str, typed: &str) {
    sandbox.replace(STATE, &format!("{line}\n"), "");
    sandbox.replace(STATE, &format!("## {heading}\n"), &format!("## {heading}\n{typed}\n"));
}

fn concerns(sandbox: &Sandbox) -> Vec<String> {
    column(&sandbox.json(&["status"])["concerns"], "text")
}

#[test]
fn every_kind_of_edit_is_taken_in_however_the_file_was_saved() {
    let utf16 = |text: &str| {
        [0xFF, 0xFE].into_iter().chain(text.encode_utf16().flat_map(u16::to_le_bytes)).collect()
    };
    let savings: [fn(&str) -> Vec<u8>; 8] = [
        |text| text.into(),
        |text| format!("\u{FEFF}{}", text.replace('\n', "\r\n")).into(),
        |text| text.replace("- [", "* [").replace("[x]", "[X]").into(),
        |text| text.replace("- [ ]", "1. []").replace("## Doing", "##  DOING ").into(),
        |text| text.replace("- [", "\t+\t[").replace('\n', "  \n").replace("] ", "]   ").into(),
        |text| text.replace(' ', "\u{A0}").trim_end().into(),
        |text| text.split("<!--").next().unwrap().into(),
        utf16,
    ];
    for (saving, save) in savings.iter().enumerate() {
        let sandbox = board();
        sandbox.replace(STATE, "Ship it", "Ship it by June");
        sandbox.replace(STATE, "[ ] T-001", "[x] T-001");
        sandbox.replace(STATE, "T-002 Beta", "T-002 Beta, revised\n- [ ] Delta #docs @gemini");
        move_line(&sandbox, "- [ ] T-003 Gamma", "Doing", "- [ ] T-003 Gamma @codex");
        sandbox.write(STATE, save(&sandbox.read(STATE)));

        assert_eq!(
            sandbox.all_tasks("title"),
            ["Gamma", "Beta, revised", "Delta", "Alpha"],
            "{saving}"
        );
        assert_eq!(sandbox.all_tasks("status"), ["doing", "todo", "todo", "done"], "{saving}");
        assert_eq!(sandbox.task("3")["owner"], "codex");
        let added = sandbox.task("4");
        assert_eq!(
            [&added["tags"][0], &added["assignee"], &added["created_by"]],
            ["docs", "gemini", "hand-edit"]
        );
        assert_eq!(sandbox.ok(&["objective"]).replace('\u{A0}', " "), "Ship it by June\n");
        assert_has(&sandbox.read(STATE), "unverified: ticked by hand");
        assert_lacks(&sandbox.read(STATE), "## Notes");
        assert_eq!(concerns(&sandbox), [""; 0]);
    }
}

#[test]
fn labels_moves_and_unticking_are_taken_in() {
    let sandbox = board();
    sandbox.ok(&["task", "edit", "1", "--tag", "old", "--tag", "kept"]);
    sandbox.ok(&["task", "done", "2", "--wrote", "README.md"]);
    sandbox.replace(STATE, "#old #kept", "#kept #new P0 ask Dana first");
    sandbox.replace(STATE, "[x] T-002", "[ ] T-002");
    move_line(&sandbox, "- [ ] T-003 Gamma", "Blocked", "- [ ] T-003 Gamma");
    sandbox.append(STATE, "- [ ] Appended at the very end, see #12\n");
    let task = sandbox.task("1");
    assert_eq!((&task["tags"], &task["priority"]), (&json!(["kept", "new"]), &json!(0)));
    assert_eq!(task["notes"][0]["text"], "ask Dana first");
    assert_eq!(sandbox.all_tasks("status"), ["blocked", "todo", "todo", "todo"]);
    assert_eq!(sandbox.task("4")["title"], "Appended at the very end, see #12");
}

#[test]
fn an_old_copy_changes_only_what_its_user_changed_however_often_it_is_saved() {
    let sandbox = board();
    let buffer = sandbox
        .read(STATE)
        .replace("T-002 Beta", "T-002 Better\n- [ ] New")
        .replace("[ ] T-003", "[x] T-003");
    sandbox.by("codex").ok(&["task", "claim", "1"]);
    sandbox.ok(&["task", "edit", "1", "--title", "Alpha, renamed"]);
    sandbox.ok(&["objective", "Ship it well"]);
    sandbox.add("Added meanwhile");
    sandbox.write(STATE, &buffer);
    sandbox.ok(&["task", "reopen", "3"]);
    sandbox.write(STATE, &buffer);
    assert_eq!(
        sandbox.all_tasks("title"),
        ["Alpha, renamed", "Better", "Gamma", "Added meanwhile", "New"]
    );
    assert_eq!(sandbox.all_tasks("status"), ["doing", "todo", "todo", "todo", "todo"]);
    assert_eq!(sandbox.ok(&["objective"]), "Ship it well\n");

    sandbox.write(STATE, buffer.replace("Better", "Best"));
    assert_eq!(sandbox.task("2")["title"], "Best");
    assert_eq!(concerns(&sandbox), [""; 0]);
}

#[test]
fn a_field_changed_on_both_sides_goes_to_needs_human_until_it_is_ticked() {
    let sandbox = board();
    let buffer = sandbox.read(STATE).replace("Alpha", "Mine");
    sandbox.ok(&["task", "edit", "1", "--title", "Theirs"]);
    sandbox.write(STATE, buffer);
    assert_eq!(sandbox.task("1")["title"], "Theirs");
    assert_eq!(concerns(&sandbox), ["- [ ] T-001 Mine"]);
    assert_has(&sandbox.read(STATE), "the title was also changed by somebody else");
    sandbox.replace(STATE, "[ ] H-001", "[x] H-001");
    assert_eq!(concerns(&sandbox), [""; 0]);
}

#[test]
fn an_edit_that_breaks_a_rule_is_not_applied_and_says_why() {
    let sandbox = board();
    move_line(&sandbox, "- [ ] T-001 Alpha", "Ready for Review", "- [ ] T-001 Alpha");
    sandbox.replace(STATE, "T-002 Beta", "T-002 Beta @codx");
    assert_has(&sandbox.run(&["status"]).ok().stderr, "under Needs Human");
    assert_eq!(sandbox.all_tasks("status"), ["todo"; 3]);
    assert_has(&sandbox.read(STATE), "needs a pinned commit");
    assert_has(&sandbox.read(STATE), "Did you mean codex?");
    sandbox.ok(&["dismiss", "h1"]);
    assert_eq!(concerns(&sandbox).len(), 1);
}

#[test]
fn notes_stay_when_a_task_moves_and_go_when_their_writer_removes_them() {
    let sandbox = board();
    sandbox.replace(
        STATE,
        "## Queue\n",
        "## Queue\nCall the **bank** first.\n```\n- [ ] an example\n```\n",
    );
    sandbox.append(STATE, "\n## Ideas\n- [ ] not a task yet\n");
    sandbox.by("codex").ok(&["task", "claim", "1"]);
    sandbox.by("codex").ok(&["task", "claim", "2"]);
    for note in ["Call the **bank** first.", "- [ ] an example", "## Ideas\n- [ ] not a task yet"] {
        assert_has(&sandbox.read(STATE), note);
    }
    assert_eq!(sandbox.all_tasks("id").len(), 3);
    sandbox.replace(STATE, "Call the **bank** first.\n", "");
    sandbox.ok(&["status"]);
    assert_lacks(&sandbox.read(STATE), "bank");
}

#[test]
fn a_missing_line_an_emptied_file_or_a_deleted_file_deletes_nothing() {
    let sandbox = board();
    let (drawn, journal) = (sandbox.read(STATE), sandbox.read(JOURNAL));
    let harms: [(&str, &dyn Fn()); 5] = [
        ("without T-002", &|| sandbox.replace(STATE, "- [ ] T-002 Beta\n", "")),
        ("without T-002, T-003", &|| {
            sandbox.write(STATE, &drawn[..drawn.find("Beta").unwrap() + 2])
        }),
        ("was emptied", &|| sandbox.write(STATE, "")),
        ("was deleted", &|| std::fs::remove_file(sandbox.path(STATE)).unwrap()),
        ("neither UTF-8", &|| sandbox.write(STATE, b"- [ ] caf\xE9\n")),
    ];
    for (warning, harm) in harms {
        harm();
        assert_has(&sandbox.run(&["status"]).ok().stderr, warning);
        assert_eq!((sandbox.read(STATE), sandbox.read(JOURNAL)), (drawn.clone(), journal.clone()));
    }
}

#[test]
fn an_owner_may_be_written_in_brackets_or_after_a_dash() {
    let sandbox = board();
    sandbox.add("Stays a title (@codex)");
    sandbox.replace(STATE, "Alpha", "Alpha (@codex)");
    sandbox.replace(STATE, "Beta", "Beta — @gemini");
    assert_eq!(sandbox.all_tasks("title"), ["Alpha", "Beta", "Gamma", "Stays a title (@codex)"]);
    assert_eq!(sandbox.all_tasks("assignee"), ["codex", "gemini", "", ""]);
}

#[test]
fn a_copied_line_or_a_guessed_id_is_a_new_task() {
    let sandbox = board();
    sandbox.replace(
        STATE,
        "T-003 Gamma\n",
        "T-003 Gamma\n- [ ] T-003 Copied\n- [ ] T-004 Guessed\n",
    );
    assert_eq!(sandbox.all_tasks("title"), ["Alpha", "Beta", "Gamma", "Copied", "Guessed"]);
}

#[test]
fn retitling_a_task_that_was_drawn_cut_short_keeps_its_end() {
    let sandbox = Sandbox::new();
    sandbox.add(&format!("Start {} end", "word ".repeat(80)));
    sandbox.replace(STATE, "Start", "Begin");
    assert_eq!(sandbox.task("1")["title"], format!("Begin {}end", "word ".repeat(80)));
}
