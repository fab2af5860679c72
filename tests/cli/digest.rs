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
        "## Decisions in force",
        "Money is never",
        "Floats lost",
        "build.finished",
    ];
    let places = parts
        .map(|part| digest.find(part).unwrap_or_else(|| panic!("{part} is missing from {digest}")));
    assert!(places.is_sorted(), "{digest}");
}

#[test]
fn all_agents_get_the_same_digest_apart_from_their_own_part() {
    let sandbox = busy();
    for budget in ["9000", "1500"] {
        let shared = |name| {
            sandbox
                .by(name)
                .ok(&["digest", "--budget", budget])
                .split_once("## Objective")
                .unwrap()
                .1
                .to_owned()
        };
        assert_eq!([shared("claude"), shared("codex")], [shared("gemini"), shared("gemini")]);
    }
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
    assert_lacks(&later.ok(&["digest"]), "VAT table");
    assert_has(&later.ok(&["digest", "--since", "3d"]), "VAT table");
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
