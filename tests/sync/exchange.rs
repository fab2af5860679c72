//! What crosses between clones, what does not, and what happens when git fails.

use crate::common::{Run, Sandbox, assert_has, assert_lacks, column};
use crate::{SETTINGS, STATE, before_each_push, clone_of, first_clone, meet, pair, remote};

#[test]
fn a_fresh_clone_picks_up_the_board_and_its_settings() {
    let first = first_clone();
    first.add("Draft the PRD");
    first.append(".context/CHARTER.md", "\nNever on Fridays.\n");
    assert_has(&first.ok(&["sync"]), "1 sent");
    first.git(&["clone", "-q", "--single-branch", "../remote.git", "../second"]);
    let second = first.cd("../second");
    assert_eq!(second.json(&["init"])["synced_from"], "origin");
    assert_has(&second.read(STATE), "T-001 Draft the PRD");
    assert_has(&second.read(".context/CHARTER.md"), "Never on Fridays.");
    assert_eq!(second.git(&["status", "--porcelain"]), "");
    assert_has(&second.ok(&["sync"]), "Nothing new on origin");
    second.ok(&["doctor"]);
}

#[test]
fn a_clone_that_cannot_reach_its_remote_starts_from_what_it_fetched() {
    let (first, _) = pair(&["Draft the PRD"]);
    first.git(&["clone", "-q", "../remote.git", "../third"]);
    let third = first.cd("../third");
    third.git(&["remote", "set-url", "origin", "../nowhere.git"]);
    assert_has(&third.ok(&["init", "--check"]), "would be taken from origin");
    third.ok(&["init"]);
    assert_eq!(third.all_tasks("title"), ["Draft the PRD"]);
    assert_has(&third.fails(&["sync"], 1, "system"), "could not fetch from origin");
}

#[test]
fn nothing_is_pushed_unless_asked() {
    let (first, second) = pair(&[]);
    let before = remote(&first).git(&["for-each-ref"]);
    first.add("Mine");
    first.ok(&["checkout", "--summary", "Added one"]);
    first.ok(&["init"]);
    assert_eq!(first.json(&["sync", "--no-push"])["pushed"], false);
    assert_eq!(second.json(&["sync"])["pushed"], false);
    assert_eq!(remote(&first).git(&["for-each-ref"]), before);
}

#[test]
fn stores_that_were_made_apart_merge() {
    let first = Sandbox::new();
    first.git(&["clone", "-q", "--bare", ".", "../remote.git"]);
    let second = clone_of(&first, "second");
    assert_has(&first.fails(&["sync"], 4, "not_found"), "git remote add");
    first.git(&["remote", "add", "upstream", "../remote.git"]);
    assert_has(&first.fails(&["sync", "--remote", "nope"], 4, "not_found"), "upstream");
    first.add("First's");
    second.add("Second's");
    meet(&first, &second);
    assert_eq!(first.all_tasks("title"), ["First's", "Second's"]);
}

#[test]
fn locks_and_presence_stay_in_their_clone() {
    let (first, second) = pair(&["Shared"]);
    first.by("claude").ok(&["checkin"]);
    first.by("claude").ok(&["task", "claim", "1"]);
    first.by("claude").ok(&["lock", "src/only-here.rs"]);
    second.by("codex").ok(&["lock", "src/only-there.rs"]);
    second.add("Second's");
    meet(&first, &second);
    let locks = |clone: &Sandbox| column(&clone.json(&["locks"])["locks"], "path");
    assert_eq!(locks(&first), ["src/only-here.rs"]);
    assert_eq!(locks(&second), ["src/only-there.rs"]);
    first.by("codex").fails(&["lock", "src/only-here.rs"], 3, "locked");
    let pushed = remote(&first).git(&["log", "-p", "calc-context"]);
    ["only-here", "only-there", "\"seat\""].iter().for_each(|local| assert_lacks(&pushed, local));

    first.by("claude").ok(&["unlock", "src/only-here.rs"]);
    assert_has(&first.ok(&["sync"]), "nothing sent");
}

#[test]
fn only_the_clone_that_holds_a_task_can_find_its_owner_silent() {
    let (first, second) = pair(&["Shared"]);
    first.at("08:00").by("claude").ok(&["task", "claim", "1"]);
    second.add("Second's");
    meet(&first, &second);
    second.at("23:00").by("codex").ok(&["checkin"]);
    assert_eq!(second.task("1")["status"], "doing");
    first.at("23:00").by("codex").ok(&["checkin"]);
    assert_eq!(first.task("1")["status"], "needs_human");
}

#[test]
fn edits_to_settings_merge_and_a_clash_is_set_aside() {
    let (first, second) = pair(&[]);
    first.write(SETTINGS, format!("# First's line\n{}", first.read(SETTINGS)));
    second.write(
        SETTINGS,
        format!("{}# Second's line\n", second.read(SETTINGS)).replace('\n', "\r\n"),
    );
    assert_eq!(meet(&first, &second)["updated"][0], "agents.yaml");
    for line in ["# First's line", "# Second's line"] {
        assert_has(&first.read(SETTINGS), line);
    }

    first.replace(SETTINGS, "First's line", "Theirs");
    second.replace(SETTINGS, "First's line", "Ours");
    let report = meet(&first, &second);
    assert_has(report["concerns"][0]["reason"].as_str().unwrap(), "set-aside/1-agents.yaml");
    assert_eq!(second.read(SETTINGS), first.read(SETTINGS));
    assert_has(&second.read(SETTINGS), "# Theirs");
    assert_lacks(&second.read(SETTINGS), "<<<<");
    assert_has(&second.read(".context/set-aside/1-agents.yaml"), "# Ours");
}

#[test]
fn a_refused_push_loses_nothing_and_still_reports_new_ids() {
    let (first, second) = pair(&[]);
    first.add("First's");
    first.ok(&["sync"]);
    second.add("Second's");
    before_each_push(&first, "echo closed for the night >&2; exit 1");
    let error = second.fails(&["sync"], 1, "system");
    assert_has(&error, "closed for the night");
    assert_has(&error, "T-001 is now T-002");

    before_each_push(&first, "exit 0");
    first.add("First's second");
    meet(&first, &second);
    assert_eq!(second.all_tasks("title"), ["First's", "First's second", "Second's"]);
    second.git(&["fsck", "--strict"]);
}

#[test]
fn a_sync_that_is_killed_at_any_git_call_is_safe_to_repeat() {
    use std::os::unix::fs::PermissionsExt;
    let (first, second) = pair(&[]);
    let git = first.program("sh").args(["-c", "command -v git"]).output().unwrap().stdout;
    let stand_in = format!(
        "#!/bin/sh\n{} \"$@\"; status=$?\necho >> ~/calls\n\
         [ $(wc -l < ~/calls) != \"$KILL_AFTER\" ] || kill -9 $PPID\nexit $status\n",
        String::from_utf8(git).unwrap().trim(),
    );
    second.write("../bin/git", stand_in);
    std::fs::set_permissions(second.path("../bin/git"), std::fs::Permissions::from_mode(0o755))
        .unwrap();
    let path = format!("{}:{}", second.path("../bin").display(), crate::common::outer_path());
    let mut expected = Vec::new();
    for call in (1..).step_by(3) {
        expected.extend([format!("First's {call}"), format!("Second's {call}")]);
        first.add(&expected[expected.len() - 2]);
        first.ok(&["sync"]);
        second.add(&expected[expected.len() - 1]);
        second.write("../home/calls", "");
        let doomed =
            second.with_variable("PATH", &path).with_variable("KILL_AFTER", &call.to_string());
        let status = doomed.run(&["sync"]).status;
        second.ok(&["sync"]);
        first.ok(&["sync"]);
        assert_eq!(first.all_tasks("title"), expected, "killed after {call} calls");
        if status == 0 {
            assert!(call > 10, "the stand-in for git killed too few");
            break;
        }
    }
    assert_eq!(first.ok(&["export"]), second.ok(&["export"]));
}

#[test]
fn clones_that_sync_at_once_all_get_through_without_force() {
    let first = first_clone();
    remote(&first).git(&["config", "receive.denyNonFastForwards", "true"]);
    let clones = ["a", "b", "c", "d"].map(|name| clone_of(&first, name));
    clones.iter().for_each(|clone| drop(clone.add(&clone.dir.display().to_string())));
    for sync in clones.each_ref().map(|clone| clone.spawn(&["sync"])) {
        Run::of(sync).ok();
    }
    first.ok(&["sync"]);
    assert_eq!(first.all_tasks("id"), ["T-001", "T-002", "T-003", "T-004"]);
}

#[test]
fn writes_during_a_sync_are_kept() {
    let (first, second) = pair(&[]);
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| (0..30).for_each(|n| drop(second.add(&format!("Task {n}")))));
        while !writer.is_finished() {
            first.add("Other");
            first.ok(&["sync"]);
            second.ok(&["sync"]);
        }
    });
    meet(&first, &second);
    assert_eq!(
        first.all_tasks("title").iter().filter(|title| title.starts_with("Task")).count(),
        30
    );
}

#[test]
fn a_branch_that_is_foreign_damaged_or_newer_changes_nothing_here() {
    let (first, second) = pair(&["Shared"]);
    second.add("Second's");
    let before = second.ok(&["export"]);
    first.git(&["worktree", "add", "-q", "../branch", "calc-context"]);
    let branch = first.cd("../branch");
    let spoil = |file: &str, content: &str| {
        branch.commit(file, content);
        branch.git(&["push", "-q", remote(&first).dir.to_str().unwrap(), "calc-context"]);
    };
    let journal = branch.read("journal/000001.jsonl");
    spoil("journal/000001.jsonl", &format!("{}{journal}", journal.replace("Shared", "Sh4red")));
    assert_has(&second.fails(&["sync"], 1, "damaged"), "origin/calc-context");
    spoil("journal/000001.jsonl", &journal[..journal.len() - 5]);
    assert_has(&second.fails(&["sync"], 1, "damaged"), "origin/calc-context");
    spoil("store.json", r#"{"format": 99, "backend": "files"}"#);
    second.fails(&["sync"], 1, "newer_format");
    branch.git(&["rm", "-q", "store.json"]);
    spoil("other.txt", "Something else");
    assert_has(&second.fails(&["sync"], 3, "refused"), "does not hold a CALC store");
    assert_eq!(second.ok(&["export"]), before);
}

#[test]
fn a_store_that_is_deleted_after_a_sync_comes_back_merged() {
    let (first, second) = pair(&[]);
    first.add("First's");
    second.add("Second's");
    meet(&first, &second);
    second.add("Later");
    std::fs::remove_dir_all(second.path(".context")).unwrap();
    second.ok(&["init"]);
    meet(&first, &second);
    assert_eq!(first.all_tasks("id"), ["T-001", "T-002", "T-003"]);
}

#[test]
fn a_remote_that_fails_is_reported_as_that_whatever_it_says() {
    let (first, _) = pair(&[]);
    for words in ["Permission denied (password).", "fatal: couldn't find remote ref in the mirror"]
    {
        first.git(&["config", "remote.origin.uploadpack", &format!("echo \"{words}\" >&2; false")]);
        let error = first.fails(&["sync", "--no-push"], 1, "system");
        assert_has(&error, &format!("could not fetch from origin: {words}"));
    }
}

#[test]
fn a_push_that_the_remote_denies_is_not_taken_for_a_sandbox() {
    let (first, _) = pair(&[]);
    first.add("New");
    crate::before_each_push(&first, "echo You lack permission to push; exit 1");
    let error = first.fails(&["sync"], 1, "system");
    assert_has(&error, "could not push to origin");
    assert_lacks(&error, "sandbox");
}

#[test]
fn damage_here_is_not_blamed_on_the_remote() {
    let (first, _) = pair(&["Shared", "Later"]);
    first.replace(".context/journal/000001.jsonl", "Shared", "Sh4red");
    let error = first.fails(&["sync"], 1, "damaged");
    assert_has(&error, "calc doctor");
    assert_lacks(&error, "origin/calc-context");
}

#[test]
fn a_pin_follows_its_decision_to_a_new_id_and_to_the_other_clone() {
    let (first, second) = pair(&[]);
    first.ok(&["decide", "Use tabs", "--why", "Habit"]);
    second.ok(&["decide", "Use UTC", "--why", "Two offices"]);
    second.ok(&["digest", "--pin", "D-001"]);
    second.ok(&["remember", "rule", "No floats", "--pin"]);
    meet(&first, &second);
    let digest = first.ok(&["digest"]);
    let pinned = digest.split("## ").find(|section| section.starts_with("Pinned")).unwrap();
    ["D-002", "Use UTC", "No floats"].iter().for_each(|part| assert_has(pinned, part));
    assert_lacks(pinned, "Use tabs");
}

#[test]
fn replacing_the_former_default_charter_in_one_clone_spares_an_edit_in_another() {
    const CHARTER: &str = ".context/CHARTER.md";
    let former = crate::common::samples::FORMER_CHARTER;
    let first = first_clone();
    let current = first.read(CHARTER);
    first.write(CHARTER, former);
    first.ok(&["sync"]);
    let second = clone_of(&first, "second");
    let edited = former.replace("Ask when stuck", "Ask early");
    second.write(CHARTER, &edited);

    first.ok(&["checkin"]);
    first.ok(&["sync"]);
    assert_eq!(first.read(CHARTER), current);
    assert_eq!(meet(&first, &second)["concerns"], serde_json::json!([]));
    assert_eq!([first.read(CHARTER), second.read(CHARTER)], [edited.as_str(); 2]);
}

#[test]
fn a_sync_that_only_sends_rewrites_nothing_here_and_still_keeps_locks_at_home() {
    let (first, second) = pair(&["One"]);
    const JOURNAL: &str = ".context/journal/000001.jsonl";
    for round in 0..3 {
        first.by("claude").ok(&["lock", "private.rs"]);
        first.ok(&["task", "add", &format!("Round {round}"), "--body", &"long ".repeat(9000)]);
        let journal = first.read(JOURNAL);
        assert_eq!(first.json(&["sync"])["sent"], 1);
        assert_eq!(first.read(JOURNAL), journal);
    }
    assert_eq!(first.json(&["sync"])["pushed"], false);
    let segments = remote(&first).git(&["ls-tree", "--name-only", "calc-context", "journal/"]);
    assert!(segments.lines().count() > 1, "{segments}");
    second.add("From the second");
    assert_eq!(meet(&first, &second)["received"], 3);
    assert_eq!(second.json(&["locks"])["locks"], serde_json::json!([]));
    assert_eq!(first.json(&["locks"])["locks"][0]["holder"], "claude");
}

#[test]
fn a_redaction_elsewhere_reaches_what_a_sync_only_sent() {
    const SECRET: &str = "sk-live-4f9a8b7c6d5e";
    let (first, second) = pair(&[]);
    // A session's first write also has events that stay in its clone.
    let session = first.by("claude").with_variable("CALC_SESSION", "one");
    session.add(&format!("Rotate {SECRET}"));
    first.ok(&["sync"]);
    second.ok(&["sync"]);
    second.ok(&["redact", "T-001"]);
    meet(&second, &first);
    assert!(!first.read(".context/journal/000001.jsonl").contains(SECRET));
}
