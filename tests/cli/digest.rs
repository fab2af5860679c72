use calc_core::{
    AddTask, BuildDigest, CheckOut, Decide, MemoryKind, NextTask, PinInDigest, Remember,
    SendMessage, Store,
};

use crate::SETTINGS;
use crate::common::{Sandbox, assert_has, assert_lacks};

fn busy() -> Sandbox {
    let sandbox = Sandbox::new().at("09:00");
    let (claude, codex) = (sandbox.by("claude"), sandbox.by("codex"));
    sandbox.ok(&["objective", "Ship billing"]);
    sandbox.ok(&["task", "add", "Invoices", "--file", "src/billing/invoice.rs"]);
    ["Taxes", "Stuck", "Refunds"].iter().for_each(|title| drop(sandbox.add(title)));
    claude.ok(&["task", "claim", "1"]);
    claude.ok(&["task", "checkpoint", "1", "Totals are right"]);
    codex.ok(&["task", "claim", "2"]);
    codex.ok(&["checkout", "--summary", "VAT table drafted"]);
    codex.ok(&["lock", "src/tax"]);
    codex.ok(&["ask", "claude", "Which rounding?"]);
    codex.ok(&["discover", "Prices are in cents"]);
    codex.ok(&["publish", "build.finished", r#"{"ok":true}"#]);
    sandbox.ok(&["task", "escalate", "3", "Need the bank's key"]);
    sandbox.ok(&["decide", "Round half up", "--why", "The law says so", "--file", "src/billing"]);
    sandbox.ok(&["decide", "Invoices are numbered", "--why", "Auditors ask"]);
    sandbox.ok(&["remember", "rule", "Money is never a float"]);
    sandbox.ok(&["remember", "failure", "Floats lost a cent"]);
    sandbox
}

#[test]
fn it_covers_everything_in_order_of_importance() {
    let digest = busy().by("claude").ok(&["digest"]);
    let parts = [
        "T-001",
        "Totals are right",
        "Which rounding?",
        "Round half up",
        "Ship billing",
        "Need the bank's key",
        "codex on T-002",
        "src/tax is held by codex",
        "Refunds",
        "VAT table drafted",
        "## Recent discoveries",
        "Invoices are numbered",
        "Money is never",
        "Floats lost",
        "build.finished",
    ];
    let places = parts
        .map(|part| digest.find(part).unwrap_or_else(|| panic!("{part} is missing from {digest}")));
    assert!(places.is_sorted(), "{digest}");
}

#[test]
fn all_agents_get_the_same_team_part_apart_from_what_their_own_part_shows() {
    let sandbox = busy();
    let digest = |name| sandbox.by(name).ok(&["digest"]);
    let shared = |name| digest(name).split_once("## Objective").unwrap().1.to_owned();
    assert_eq!(shared("codex"), shared("gemini"));
    let claudes = digest("claude");
    for item in shared("gemini").lines().filter(|line| line.starts_with("- ")) {
        assert_has(&claudes, item);
    }
    assert_eq!(claudes.matches("Round half up").count(), 1, "{claudes}");
}

#[test]
fn any_budget_is_kept_and_what_is_left_out_is_counted() {
    let claude = busy().by("claude");
    for budget in [1, 40, 200, 500, 1000, 2000] {
        let digest = claude.json(&["digest", "--budget", &budget.to_string()]);
        let text = digest["text"].as_str().unwrap();
        assert!(text.len() <= budget && (budget < 200 || text.contains("T-001")), "{text}");
        assert!(budget > 1000 || digest["omitted"].as_u64() > Some(0));
        assert!(claude.ok(&["digest", "--budget", &budget.to_string()]).len() <= budget);
    }
}

#[test]
fn old_news_drops_out_and_a_day_can_be_summarised() {
    let sandbox = busy();
    sandbox.by("codex").at("10:00").ok(&["task", "done", "2", "--wrote", "README.md"]);
    let later = sandbox.with_variable("CALC_NOW", "2026-04-04T09:00:00Z");
    assert_lacks(&later.ok(&["digest"]), "build.finished");
    assert_has(&later.ok(&["digest", "--since", "3d"]), "build.finished");
    let day = later.ok(&["digest", "--day", "2026-04-02"]);
    ["1 finished task", "Taxes", "VAT table", "Round half up", "in cents"]
        .iter()
        .for_each(|part| assert_has(&day, part));
    assert_has(&later.ok(&["digest", "--day", "yesterday"]), "0 finished tasks");
}

#[test]
fn extra_sources_are_included_or_listed_and_stay_inside_the_project() {
    let sandbox = Sandbox::new();
    sandbox.write("MEMORY.md", "# Staging\r\nIt resets nightly\r\n");
    sandbox.write("docs/api.md", "Unlisted content");
    sandbox.write("../secret.md", "Secret");
    std::os::unix::fs::symlink("../secret.md", sandbox.path("link.md")).unwrap();
    let sources = "digest:\n  sources:\n  - include: '*.md'\n  - list: docs/*.md\n  - include: ../secret.md\n";
    sandbox.append(SETTINGS, sources);
    let run = sandbox.cd("docs").run(&["digest", "--section", "Deploys\nprod is frozen"]).ok();
    ["“It resets nightly”", "- docs/api.md", "## Deploys\nprod is frozen"]
        .iter()
        .for_each(|part| assert_has(&run.stdout, part));
    ["Unlisted", "Secret"].iter().for_each(|part| assert_lacks(&run.stdout, part));
    assert_has(&run.stderr, "../secret.md names no file inside the project");
}

#[test]
fn the_latest_handoffs_are_shown_however_old_unless_the_caller_sets_a_limit() {
    let later = busy().with_variable("CALC_NOW", "2026-07-01T09:00:00Z");
    assert_has(&later.ok(&["digest"]), "VAT table");
    assert_lacks(&later.ok(&["digest", "--since", "3d"]), "VAT table");
}

fn with_decisions(count: usize) -> Store {
    let store = Store::in_memory("claude");
    for number in 1..=count {
        let title = format!("Keep table {number} in the main database, next to the accounts");
        store
            .run(Decide::new(title, "Reports join it with the ledger at the end of every month"))
            .unwrap();
    }
    store
}

#[test]
fn nothing_is_left_out_while_there_is_room_for_it() {
    let digest = with_decisions(43).run(BuildDigest::new()).unwrap();
    assert_eq!((digest.omitted, digest.text.matches("- D-0").count()), (0, 43), "{}", digest.text);

    let store = with_decisions(200);
    for budget in [1000, 3000, 9000, 20_000] {
        let digest = store.run(BuildDigest::new().budget(budget)).unwrap();
        let unused = budget as usize - digest.text.len();
        assert!(unused < 170, "{unused} of {budget} bytes would hold another decision");
        assert_eq!(digest.text.matches("- D-").count() as u64 + digest.omitted, 200);
    }
}

#[test]
fn a_long_log_does_not_crowd_out_the_decisions() {
    let store = with_decisions(30);
    for number in 0..100 {
        store.run(CheckOut::new(format!("Shift {number}: moved the reports along"))).unwrap();
    }
    let text = store.run(BuildDigest::new()).unwrap().text;
    ["D-001", "Shift 99"].iter().for_each(|part| assert_has(&text, part));
}

#[test]
fn a_pinned_decision_or_rule_stays_when_others_are_left_out() {
    let store = with_decisions(100);
    store.run(Remember::new(MemoryKind::Rule, "Never push to main").pin(true)).unwrap();
    for number in 0..100 {
        store.run(Remember::new(MemoryKind::Rule, format!("Lint folder {number}"))).unwrap();
    }
    let digest = |budget| store.run(BuildDigest::new().budget(budget)).unwrap().text;
    assert_lacks(&digest(9000), "D-001");
    store.run(PinInDigest::new("D-001")).unwrap();
    for (budget, part) in [(600, "D-001"), (600, "Never push"), (9000, "D-001"), (90_000, "D-001")]
    {
        assert_eq!(digest(budget).matches(part).count(), 1, "{}", digest(budget));
    }
    store.run(PinInDigest::new("D-001").unpin(true)).unwrap();
    assert_lacks(&digest(9000), "D-001");
}

#[test]
fn a_pin_passes_to_the_superseding_decision_and_ends_with_a_memory() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["decide", "Use SQLite", "--why", "It is small", "--pin"]);
    sandbox.ok(&["decide", "Use PostgreSQL", "--why", "It grew", "--supersedes", "D-001"]);
    sandbox.ok(&["remember", "rule", "No floats"]);
    assert_has(&sandbox.ok(&["digest", "--pin", "k1"]), "K-001 is pinned");
    assert_has(&sandbox.ok(&["memory", "list"]), "(pinned)");
    sandbox.ok(&["memory", "retire", "K-001"]);
    let digest = sandbox.ok(&["digest"]);
    assert_has(&digest, "## Pinned\n- D-002");
    ["SQLite", "No floats"].iter().for_each(|part| assert_lacks(&digest, part));

    sandbox.fails(&["digest", "--pin", "D-001"], 3, "wrong_state");
    sandbox.fails(&["digest", "--pin", "K-001"], 3, "wrong_state");
    sandbox.fails(&["digest", "--pin", "D-009"], 4, "not_found");
    assert_has(&sandbox.fails(&["digest", "--pin", "2"], 2, "invalid_input"), "D-001 or K-001");
    sandbox.ok(&["digest", "--unpin", "D-002"]);
    assert_lacks(&sandbox.ok(&["digest"]), "## Pinned");
}

#[test]
fn a_repeated_rule_shows_once_and_is_not_counted_as_left_out() {
    let store = Store::in_memory("claude");
    for text in ["Write it in C++", "write it  in c++.", "Write it in C", "Write it in C++"] {
        store.run(Remember::new(MemoryKind::Rule, text)).unwrap();
    }
    let digest = store.run(BuildDigest::new()).unwrap();
    let rules: Vec<&str> =
        digest.text.lines().filter_map(|line| line.strip_prefix("- K-")?.get(..3)).collect();
    assert_eq!((rules, digest.omitted), (vec!["004", "003"], 0), "{}", digest.text);
}

#[test]
fn a_finding_comes_with_its_evidence_and_its_fix() {
    let sandbox = Sandbox::new();
    let (claude, codex) = (sandbox.by("claude"), sandbox.by("codex"));
    sandbox.write("tax.rs", "fn tax() {}\n");
    claude.ok(&["review", "request", "Taxes"]);
    let finding = ["review", "finding", "1", "--severity", "major", "--location", "tax.rs:1"];
    codex
        .ok(&[&finding[..], &["--evidence", "Refunds are taxed twice", "--fix", "Skip them"]]
            .concat());
    codex.ok(&["review", "reject", "1"]);
    assert_has(&claude.ok(&["digest"]), "“Refunds are taxed twice”; fix: “Skip them”");
}

#[test]
fn a_handoff_names_the_branch_and_the_worktree_of_the_work() {
    let sandbox = Sandbox::new();
    let claude = sandbox.worktree("uploads").by("claude");
    claude.git(&["switch", "-q", "-c", "feature/retry"]);
    sandbox.add("Retry uploads");
    claude.ok(&["task", "claim", "1"]);
    claude.ok(&["checkout", "--summary", "Half way"]);
    sandbox.ok(&["task", "handover", "1", "--to", "codex"]);
    sandbox.by("gemini").ok(&["checkout", "--summary", "Only read"]);

    let digest = sandbox.ok(&["digest"]);
    let place = "(branch “feature/retry”, worktree “uploads”)";
    assert_has(&digest, &format!("{place}: “Half way”"));
    assert_has(&digest, &format!("over to codex {place}"));
    assert_has(&digest, "(branch “main”): “Only read”");
    assert_has(&sandbox.ok(&["log"]), "feature/retry");
    assert_has(&sandbox.read(crate::LOG), "feature/retry");
}

#[test]
fn the_callers_mail_and_task_details_use_room_that_is_free() {
    let store = Store::in_memory("claude");
    let body = format!("{} Keep the old route.", "Move each handler. ".repeat(50));
    store.run(AddTask::new("Split the router").body(body)).unwrap();
    store.run(NextTask::new()).unwrap();
    for number in 0..60 {
        let message = SendMessage::new("claude", format!("Handler {number} needs a login check"));
        store.acting_as("codex").run(message).unwrap();
    }
    let digest = store.run(BuildDigest::new()).unwrap();
    assert_eq!(digest.omitted, 0, "{}", digest.text);
    ["Keep the old route", "Handler 59"].iter().for_each(|part| assert_has(&digest.text, part));
}
