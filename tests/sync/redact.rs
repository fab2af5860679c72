//! A pasted secret, and every place that it could be left in.

use std::path::{Path, PathBuf};

use crate::common::{Sandbox, assert_has, assert_lacks};
use crate::{LOG, STATE, before_each_push, meet, pair, remote};

const SECRET: &str = "sk_live_4f9a2b7c";

fn files_with(folder: &Path, part: &str) -> Vec<PathBuf> {
    let look = |path: PathBuf| match std::fs::read(&path) {
        Ok(bytes) => Vec::from_iter(String::from_utf8_lossy(&bytes).contains(part).then_some(path)),
        Err(_) => files_with(&path, part),
    };
    folder.read_dir().unwrap().flat_map(|file| look(file.unwrap().path())).collect()
}

/// Every object of a repository, whether or not anything refers to it.
fn objects(clone: &Sandbox, repository: &str) -> String {
    clone.git(&["--git-dir", repository, "cat-file", "--batch-all-objects", "--batch"])
}

#[track_caller]
fn assert_gone(clone: &Sandbox) {
    let start = &SECRET[..11];
    assert_eq!(files_with(&clone.dir, start), [] as [PathBuf; 0]);
    assert_lacks(&objects(clone, ".git/calc"), start);
    assert_lacks(&objects(clone, ".git"), start);
    clone.ok(&["doctor"]);
}

#[test]
fn a_task_is_redacted_with_all_that_was_copied_from_it() {
    let project = Sandbox::new();
    project.add("Before");
    project.ok(&["checkout", "--summary", "A clean snapshot"]);
    // The log keeps the first hundred bytes of a title, which end inside the secret.
    let title = format!("{}\n  {SECRET}", "x".repeat(84));
    project.ok(&[
        "--idempotency-key",
        "k",
        "task",
        "add",
        &title,
        "--body",
        &format!("Use *{SECRET}*"),
    ]);
    let claude = project.by("claude");
    claude.ok(&["task", "claim", "2"]);
    claude.ok(&["task", "checkpoint", "2", &format!("Tried {SECRET}")]);
    claude.ok(&["task", "handover", "2", "--to", "codex"]);
    project.ok(&["task", "edit", "2", "--title", "Retitled"]);
    // Enough follows for the index to be saved with the secret in it.
    (0..20).for_each(|n| drop(project.add(&format!("After {n}"))));
    project.ok(&["checkout", "--summary", "A snapshot with it"]);
    assert!(files_with(&project.path(".context/cache"), SECRET).len() == 1);
    project
        .write(".context/.calc-killed.tmp", format!("A board that a dead writer left: {SECRET}"));

    let done = project.json(&["redact", "T-002"]);
    assert_eq!((done["pushed"].as_bool(), done["snapshots"].as_u64()), (Some(false), Some(1)));
    assert_gone(&project);
    assert_eq!(project.task("2")["title"], "[redacted]");
    assert_eq!(project.task("2")["owner"], "codex");
    assert_eq!(project.all_tasks("id").len(), 22);
    assert_eq!(project.git(&["-C", ".context", "log", "--format=%s"]).lines().count(), 3);

    std::fs::remove_dir_all(project.path(".context")).unwrap();
    assert_has(&project.ok(&["init"]), "with all that was written");
    assert_gone(&project);
}

#[test]
fn each_kind_of_record_can_be_redacted_by_its_id() {
    let project = Sandbox::new();
    let text = format!("The key is {SECRET}");
    project.ok(&["send", "codex", "The key is elsewhere"]);
    for (id, paste) in [
        ("M-002", vec!["ask", "codex", &text, "--payload", &format!("{{\"key\": \"{SECRET}\"}}")]),
        ("d1", vec!["checkout", "--summary", "Done", "--decision", &format!("Pay because {text}")]),
        ("L-002", vec!["checkout", "--summary", &text, "--next", &text]),
        ("K-001", vec!["remember", "rule", &text]),
    ] {
        project.ok(&paste);
        if id == "K-001" {
            project.ok(&["promote", id]);
        }
        assert_has(&project.ok(&["redact", id]), "It was never pushed");
        assert_gone(&project);
    }
    assert_eq!(project.json(&["message", "show", "1"])["text"], "The key is elsewhere");
    assert_has(&project.ok(&["redact", "M-002"]), "It is not in the store");
}

#[test]
fn a_given_text_goes_from_everywhere_and_nothing_else_does() {
    let project = Sandbox::new();
    project.ok(&["task", "add", &format!("Rotate {SECRET} today"), "--tag", SECRET]);
    project.ok(&["publish", "deploy", &format!("{{\"{SECRET}\": [\"{SECRET}\"]}}")]);
    project.append(LOG, &format!("\n## By hand\n\nIt is `{SECRET}`.\n"));
    project.append(".context/CHARTER.md", &format!("Log in with {SECRET}.\n"));
    project.append(".context/journal/000001.jsonl", &format!("{{\"torn\": \"{SECRET}"));
    project.ok(&["checkout", "--summary", "Done"]);

    let done = project.run_with_input(&["redact", "--text", "-"], format!("{SECRET}\n")).ok();
    assert_has(&done.stdout, "CHARTER.md, set-aside/");
    assert_gone(&project);
    assert_eq!(project.task("1")["title"], "Rotate [redacted] today");
    assert_has(&project.read(LOG), "It is `[redacted]`.");
}

#[test]
fn a_redaction_by_id_says_when_the_words_are_elsewhere_too() {
    let project = Sandbox::new();
    project.ok(&["send", "codex", SECRET]);
    project.ok(&["send", "gemini", SECRET]);
    assert_has(&project.ok(&["redact", "M-001"]), "calc redact --text -");
    assert_eq!(project.json(&["message", "show", "2"])["text"], SECRET);
}

#[test]
fn what_would_break_the_store_is_refused_untouched() {
    let project = Sandbox::new();
    project.add("Ask claude why it is blocked");
    project.by("claude").ok(&["task", "block", "1", "No key"]);
    let before = project.read(".context/journal/000001.jsonl");
    for text in ["claude", "blocked", "events", "key"] {
        project.fails(&["redact", "--text", text], 2, "invalid_input");
    }
    assert_lacks(&project.fails(&["redact", SECRET], 2, "invalid_input"), SECRET);
    assert_lacks(&project.fails(&["redact", "tok_4f9a2b7c"], 2, "invalid_input"), "4f9a");
    project.fails(&["redact", "M-009"], 4, "not_found");
    assert_eq!(project.read(".context/journal/000001.jsonl"), before);
    assert_has(&project.read(".context/agents.yaml"), "claude");
}

#[test]
fn a_secret_that_was_redacted_in_time_is_never_pushed() {
    let (first, second) = pair(&[]);
    first.ok(&["send", "codex", SECRET]);
    before_each_push(&first, "exit 1");
    first.fails(&["sync"], 1, "system");
    assert_eq!(first.json(&["redact", "M-001"])["pushed"], false);
    before_each_push(&first, "exit 0");
    meet(&first, &second);
    assert_gone(&first);
    assert_lacks(&objects(&remote(&first), "."), SECRET);
}

#[test]
fn a_pushed_secret_is_owned_up_to_and_leaves_every_board() {
    for how in [vec!["redact", "T-001"], vec!["redact", "--text", SECRET]] {
        let (first, second) = pair(&[&format!("Rotate {SECRET}")]);
        // The log of the other clone copies the title before it hears of the redaction.
        second.by("codex").ok(&["task", "claim", "1"]);
        second.ok(&["sync"]);
        second.by("codex").ok(&["task", "done", "1", "--wrote", "README.md"]);
        let words = first.ok(&how);
        assert_has(&words, "It was already pushed");
        assert_has(&words, "Revoke it now");

        meet(&first, &second);
        for clone in [&first, &second] {
            assert_eq!(files_with(&clone.path(".context"), SECRET), [] as [PathBuf; 0]);
            assert_has(&clone.read(STATE), "redacted");
            assert_eq!(clone.task("1")["status"], "done");
        }
        assert_lacks(&remote(&first).git(&["archive", "calc-context"]), SECRET);
    }
}

#[test]
fn a_redaction_by_id_takes_tags_and_a_requests_kind() {
    let project = Sandbox::new();
    let typed = format!("#Key {}", SECRET.to_uppercase());
    project.ok(&["--idempotency-key", "a", "task", "add", "Pay", "--tag", &typed]);
    project.ok(&["task", "edit", "1", "--tag", SECRET]);
    let kind = format!("{SECRET} {} {SECRET}", "x".repeat(60));
    project.ok(&["--idempotency-key", "b", "ask", "codex", "Look", "--kind", &kind]);
    project.ok(&["checkout", "--summary", "A snapshot with them"]);

    project.ok(&["redact", "T-001"]);
    project.ok(&["redact", "M-001"]);
    assert_gone(&project);
    assert_eq!(files_with(&project.dir, &SECRET.to_uppercase()), [] as [PathBuf; 0]);
    let request = project.json(&["message", "show", "1"]);
    assert_eq!([&request["kind"], &request["request_kind"]], ["request", "[redacted]"]);
}

#[test]
fn other_tasks_keep_a_tag_that_a_redacted_one_had_in_every_clone() {
    let (first, second) = pair(&[]);
    first.write("TODO.md", "- [ ] Leaked #backend\n- [ ] Tidy the backend #backend\n");
    first.ok(&["import", "TODO.md"]);
    meet(&first, &second);
    first.ok(&["redact", "T-001"]);
    meet(&second, &first);
    for clone in [&first, &second] {
        assert_eq!(clone.task("1")["tags"][0], "[redacted]");
        let other = clone.task("2");
        assert_eq!([&other["title"], &other["tags"][0]], ["Tidy the backend", "backend"]);
    }
}

#[test]
fn redacting_a_task_also_clears_the_message_that_carried_its_comment() {
    let (project, _) = pair(&["Set up billing"]);
    project.by("codex").ok(&["task", "claim", "1"]);
    project.ok(&["task", "comment", "1", &format!("The key is {SECRET}")]);
    assert_has(&project.by("codex").ok(&["inbox"]), SECRET);
    project.ok(&["redact", "T-001"]);
    assert_gone(&project);
}
