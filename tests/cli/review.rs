use crate::common::{Sandbox, assert_has, assert_lacks, column};
use crate::{LOG, SETTINGS, STATE};

fn claimed(tags: &[&str]) -> Sandbox {
    let claude = Sandbox::new().by("claude");
    claude.ok(&[&["task", "add", "Add login", "--body", "With a password"], tags].concat());
    claude.ok(&["task", "claim", "1"]);
    claude.write("login.rs", "fn login() {}\n");
    claude
}

fn find(reviewer: &Sandbox, id: &str) {
    let finding = [
        "--severity",
        "major",
        "--location",
        "login.rs:1",
        "--evidence",
        "No check",
        "--fix",
        "Check it",
    ];
    reviewer.ok(&[&["review", "finding", id], &finding[..]].concat());
}

#[test]
fn a_task_goes_through_reject_resubmit_and_approve_as_one_story() {
    let claude = claimed(&[]);
    let (codex, gemini) = (claude.by("codex"), claude.by("gemini"));
    let submitted = claude.json(&["task", "submit", "1", "--summary", "First try"]);
    assert_eq!((&submitted["status"], &submitted["review"]), (&"review".into(), &"T-001-R".into()));
    let short = &submitted["commit"].as_str().unwrap()[..7];
    assert_has(&claude.read(STATE), &format!("- [ ] T-001-R Review @ {short} · #review"));

    for own in [&["task", "claim", "1r"], &["review", "approve", "1r"]] {
        claude.fails(own, 3, "own_work");
        claude.by("claude-2").fails(own, 3, "own_work");
    }
    claude.fails(&["task", "next"], 4, "nothing_available");
    claude.fails(&["task", "done", "1", "--wrote", "login.rs"], 3, "wrong_state");
    assert_eq!(codex.json(&["task", "next"])["id"], "T-001-R");
    gemini.fails(&["review", "approve", "1r"], 3, "taken");
    find(&codex, "T-001-R");
    codex.ok(&["review", "reject", "T-001-R"]);

    claude.fails(&["task", "done", "1", "--wrote", "login.rs"], 3, "wrong_state");
    let returned = claude.json(&["task", "next"]);
    assert_eq!(
        (&returned["owner"], &returned["findings"][0]["fix"]),
        (&"claude".into(), &"Check it".into())
    );
    claude.commit("login.rs", "fn login() { check() }\n");
    assert_eq!(claude.json(&["task", "submit", "1", "--summary", "Checked"])["review"], "T-001-R2");
    gemini.ok(&["review", "approve", "T-001-R2"]);
    assert_eq!(claude.all_tasks("status"), ["done"; 3]);

    let log = claude.read(LOG);
    let story: Vec<&str> =
        log.lines().filter_map(|line| line.split_once(" · ")).map(|(_, told)| told).collect();
    let expected = [
        "claude claimed T-001: Add login",
        "claude submitted T-001 for T-001-R",
        "codex rejected T-001 in T-001-R",
        "claude submitted T-001 for T-001-R2",
        "gemini approved T-001 in T-001-R2",
    ];
    assert_eq!(story, expected);
}

#[test]
fn the_diff_is_all_of_the_pinned_work_and_never_the_working_tree() {
    let claude = claimed(&[]);
    claude.commit("committed.rs", "// committed\n");
    claude.write("staged.rs", "// staged\n");
    claude.git(&["add", "staged.rs"]);
    std::fs::remove_file(claude.path("README.md")).unwrap();
    let checkout = || (claude.git(&["status", "--porcelain"]), claude.git(&["rev-parse", "HEAD"]));
    let before = checkout();
    claude.ok(&["task", "submit", "1"]);
    assert_eq!(checkout(), before);

    claude.write("login.rs", "// changed after the submit\n");
    claude.git(&["reset", "-q", "--hard", "HEAD~"]);
    claude.git(&["reflog", "expire", "--expire=now", "--all"]);
    claude.git(&["gc", "-q", "--prune=now"]);
    let shown = claude.by("codex").ok(&["review", "show", "T-001-R"]);
    ["With a password", "+fn login", "+// committed", "+// staged", "-A project"]
        .iter()
        .for_each(|part| assert_has(&shown, part));
    assert_lacks(&shown, "after the submit");
}

#[test]
fn no_command_shows_the_authors_account_before_a_finding() {
    let claude = claimed(&[]);
    claude.ok(&["task", "checkpoint", "1", "Trust me: checkpoint"]);
    claude.ok(&["task", "submit", "1", "--summary", "Trust me: summary"]);
    claude.ok(&[
        "checkout",
        "--summary",
        "Trust me: checkout",
        "--next",
        "Trust me: next",
        "--to",
        "codex",
    ]);
    let codex = claude.by("codex");
    codex.ok(&["task", "claim", "1r"]);
    let commands = [
        "review show 1r",
        "task show 1",
        "task show 1r",
        "task list",
        "log",
        "log --task 1",
        "digest",
        "digest --day today",
        "checkin",
        "status",
        "search trust",
        "events --all",
        "export",
        "inbox",
    ];
    for command in commands {
        for form in [&[][..], &["--json"]] {
            let run = codex.run(&[form, &command.split(' ').collect::<Vec<_>>()].concat());
            assert_eq!(run.status, if command == "export" { 3 } else { 0 }, "{run:?}");
            assert_lacks(&(run.stdout + &run.stderr), "Trust me");
        }
    }
    assert_lacks(&(claude.read(LOG) + &claude.read(STATE)), "Trust me");
    assert_has(&claude.ok(&["log"]), "Trust me: summary");

    find(&codex, "1r");
    for part in ["checkpoint", "summary", "checkout"] {
        assert_has(&codex.ok(&["review", "show", "1r"]), &format!("Trust me: {part}"));
    }
    assert_has(&claude.read(LOG), "Trust me: summary");
}

#[test]
fn a_submit_with_no_change_is_refused() {
    let claude = claimed(&[]);
    std::fs::remove_file(claude.path("login.rs")).unwrap();
    claude.git(&["commit", "-q", "--allow-empty", "-m", "Nothing"]);
    claude.fails(&["task", "submit", "1"], 3, "no_change");
    claude.fails(&["review", "request", "Look"], 3, "no_change");
    assert_eq!(claude.all_tasks("status"), ["doing"]);
}

#[test]
fn in_a_shared_working_tree_a_submit_takes_only_the_authors_files() {
    let claude = claimed(&["--file", "login.rs"]);
    let codex = claude.by("codex");
    codex.add("Billing");
    codex.ok(&["task", "claim", "2"]);
    codex.write("billing.rs", "fn bill() {}\n");
    assert_has(&claude.run(&["task", "submit", "1"]).ok().stderr, "left out: billing.rs");
    codex.ok(&["task", "submit", "2"]);
    for (review, own, other) in [("1r", "login.rs", "billing.rs"), ("2r", "billing.rs", "login.rs")]
    {
        let diff = claude.by("gemini").json(&["review", "show", review])["diff"].to_string();
        assert_has(&diff, own);
        assert_lacks(&diff, other);
    }
}

#[test]
fn review_request_needs_no_task_and_no_commit_at_all() {
    let claude = Sandbox::empty().by("claude");
    claude.git(&["init", "-q"]);
    claude.ok(&["init"]);
    claude.write("draft.md", "An idea\n");
    claude.fails(&["review", "request", "My draft", "--to", "claude"], 3, "own_work");
    assert_eq!(
        claude.json(&["review", "request", "My draft", "--to", "gemini"])["review"],
        "T-001-R"
    );
    claude.by("codex").fails(&["review", "approve", "1"], 3, "not_yours");
    assert_has(&claude.by("gemini").ok(&["review", "show", "1"]), "+An idea");
}

#[test]
fn a_tag_brings_a_further_stage_that_must_also_approve() {
    let claude = claimed(&["--tag", "prd"]);
    let (codex, gemini) = (claude.by("codex"), claude.by("gemini"));
    claude.ok(&["task", "submit", "1", "--summary", "Trust me"]);
    assert_eq!(gemini.json(&["task", "next"])["id"], "T-001-S", "routing prefers it to the review");
    codex.ok(&["review", "approve", "1"]);
    assert_eq!(claude.task("1")["status"], "review");
    assert_lacks(&gemini.ok(&["review", "show", "1"]), "Trust me");
    find(&gemini, "1");
    gemini.ok(&["review", "reject", "1"]);
    assert_eq!(column(&claude.task("1")["findings"], "review"), ["T-001-S"]);
    assert_has(
        &claude.run(&["task", "submit", "1"]).ok().stderr,
        "nothing has changed since T-001-R",
    );

    claude.ok(&["task", "drop", "T-001-S2"]);
    assert_eq!(claude.task("1")["status"], "doing", "dropping a check withdraws the work");
    assert_eq!(claude.task("1r2")["status"], "dropped");
}

#[test]
fn a_one_vendor_team_can_review_across_sessions() {
    let claude = claimed(&[]);
    claude.replace(SETTINGS, "reviewer: another_agent", "reviewer: another_session");
    claude.ok(&["task", "submit", "1"]);
    claude.fails(&["review", "approve", "1"], 3, "own_work");
    claude.by("claude-2").ok(&["review", "approve", "1"]);
}
