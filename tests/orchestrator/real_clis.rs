//! The real CLIs, headless, with the built-in command lines. Only their model is a mock.

use calc_core::Timestamp;
use serde_json::json;

use crate::common::agents::{Agents, Step};
use crate::common::{CALC, Sandbox, assert_has, assert_lacks};
use crate::team::{ids, runs};

#[test]
fn a_prd_goes_through_draft_review_stress_test_and_rework_with_no_human_step() {
    let Some(agents) = Agents::in_project(&Sandbox::new()) else { return };
    let project = &agents.sandbox;
    // Committed, so that every worktree has the hooks too.
    project.ok(&["install", "claude", "codex", "gemini"]);
    project.git(&["add", "--all"]);
    project.git(&["commit", "-qm", "Install CALC"]);
    project.ok(&["objective", "Ship refunds"]);
    project.ok(&["task", "add", "Draft the refunds PRD", "--tag", "prd", "--to", "claude"]);
    let prd = project.dir.with_extension("worktrees").join("T-001/PRD.md");
    agents.model("claude").queue([
        Step::Write(prd.clone(), "# Refunds\n".into()),
        Step::shell("calc task checkpoint T-001 'Outline written'"),
        Step::say("Drafted."),
        Step::Read(prd.clone()),
        Step::Write(prd, "# Refunds\nCapped at the amount paid, once.\n".into()),
        Step::say("Reworked."),
    ]);
    for (cli, stage, fault) in
        [("codex", "T-001-R", "No cap"), ("gemini", "T-001-S", "Refunds twice")]
    {
        let finding =
            format!("--severity major --location PRD.md:1 --evidence '{fault}' --fix 'Say so'");
        // Codex's login shell resets PATH, for which the prompt gives the full path.
        let calc = if cli == "codex" { CALC } else { "calc" };
        agents.model(cli).queue([
            Step::shell(&format!("{calc} review finding {stage} {finding}")),
            Step::shell(&format!("{calc} review reject {stage}")),
            Step::say("Rejected."),
            Step::shell(&format!("{calc} review approve {stage}2")),
            Step::say("Approved."),
        ]);
    }

    let run = project.run(&["--json", "orchestrate"]).ok();
    assert_eq!(ids(&run.json(), "done"), ["T-001"], "{}", run.stderr);
    let mut runs = runs(project);
    runs.sort();
    let expected = [
        "T-001 claude",
        "T-001 claude",
        "T-001-R codex",
        "T-001-R2 codex",
        "T-001-S gemini",
        "T-001-S2 gemini",
    ];
    assert_eq!(runs, expected.map(|run| format!("{run} finished")), "{}", run.stderr);
    assert!(
        run.json()["runs"].as_array().unwrap().iter().all(|run| run["tokens"].as_u64() > Some(0))
    );
    for cli in ["claude", "codex", "gemini"] {
        assert_has(&agents.model(cli).requests()[0], "Ship refunds");
    }
    for told in ["No cap", "Refunds twice", "Outline written"] {
        assert_has(&agents.model("claude").requests()[3], told);
    }
    project.ok(&["task", "land", "T-001"]);
    assert_has(&project.read("PRD.md"), "Capped");
}

#[test]
fn a_prd_is_drafted_reviewed_planned_accepted_built_as_sub_tasks_and_landed() {
    let Some(agents) = Agents::in_project(&Sandbox::new()) else { return };
    let project = &agents.sandbox.by("human");
    // With two agents, each one's work is reviewed by the other.
    project.write(".context/agents.yaml", "agents: {claude: {}, codex: {}}\n");
    let write = |task: &str, file: &str, text: &str| {
        Step::Write(project.dir.with_extension("worktrees").join(task).join(file), text.into())
    };
    let approve = |review: &str| {
        [Step::shell(&format!("{CALC} review approve {review}")), Step::say("Approved.")]
    };
    let plan = "# Plan: Refunds\n\nNever more than was paid.\n\n\
                - [ ] 1 Store refunds\n  - For: claude\n  - Files: store.txt\n  - Criterion: One row each\n\
                - [ ] 2 Pay refunds\n  - For: codex\n  - After: 1\n  - Files: pay.txt\n";
    let (claude, codex) = (agents.model("claude"), agents.model("codex"));

    project.ok(&["task", "add", "Draft the refunds PRD", "--to", "claude"]);
    project.ok(&["plan", "PRD.md", "--after", "T-001", "--to", "claude"]);
    claude.queue([
        write("T-001", "PRD.md", "# Refunds\nCapped at the amount paid.\n"),
        Step::say("Drafted."),
        Step::shell("cat PRD.md"),
        write("T-002", "PRD.plan.md", plan),
        Step::shell("calc plan show T-002"),
        Step::say("Planned."),
    ]);
    codex.queue(approve("T-001-R"));
    codex.queue(approve("T-002-R"));
    let run = project.run(&["--json", "orchestrate"]).ok();
    assert_eq!(ids(&run.json(), "done"), ["T-001", "T-002"], "{}", run.stderr);
    for told in ["Capped at the amount paid.", "It has not been approved"] {
        assert_has(claude.requests().last().unwrap(), told);
    }
    assert_has(codex.requests().last().unwrap(), "Every requirement in the document is in a task");
    assert_eq!(ids(&project.json(&["task", "list", "--open"]), "tasks"), [""; 0]);

    assert_eq!(project.json(&["plan", "accept", "T-002"])["accepted_as"], "T-005");
    claude.queue([write("T-003", "store.txt", "rows\n"), Step::say("Rows are keyed by order.")]);
    codex.queue(approve("T-003-R"));
    codex.queue([Step::shell("cat PRD.md store.txt > pay.txt"), Step::say("Paid.")]);
    claude.queue([Step::shell("calc review approve T-004-R"), Step::say("Approved.")]);
    let run = project.run(&["--json", "orchestrate", "--task", "T-005"]).ok();
    assert_eq!(project.task("T-005")["status"], "done", "{}", run.stderr);
    for told in ["Never more than was paid.", "Rows are keyed by order."] {
        assert_has(codex.requests().last().unwrap(), told);
    }
    assert!(codex.requests().iter().any(|request| request.contains("1. One row each")));

    project.ok(&["task", "land", "--all"]);
    assert_eq!(project.read("pay.txt"), "# Refunds\nCapped at the amount paid.\nrows\n");
    assert_eq!(project.read("PRD.plan.md"), plan);
}

#[test]
fn claude_and_gemini_may_run_the_approved_check_and_no_other_program() {
    let Some(agents) = Agents::in_project(&Sandbox::new()) else { return };
    let project = &agents.sandbox;
    project.commit("check.sh", "echo \"$1\" >> ran.txt\n");
    project.write(
        ".context/agents.yaml",
        "agents: {claude: {}, gemini: {}}\norchestrator: {check: [sh, check.sh, 'a b']}\n",
    );
    project.ok(&["trust", "--yes"]);
    for cli in ["claude", "gemini"] {
        project.ok(&["task", "add", "Run the check", "--to", cli]);
        let steps = [
            Step::shell("sh check.sh other"),
            Step::shell("sh check.sh 'a b'"),
            Step::say("Done."),
        ];
        agents.model(cli).queue(steps);
    }
    project.ok(&["orchestrate", "--once"]);
    for (cli, task) in [("claude", "T-001"), ("gemini", "T-002")] {
        assert_has(&agents.model(cli).requests()[0], "sh check.sh 'a b'");
        assert_eq!(project.git(&["show", &format!("calc/{task}:ran.txt")]), "a b", "{cli}");
    }
}

#[test]
fn copilot_drafts_and_opencode_reviews_and_each_may_run_only_the_check() {
    let Some(agents) = Agents::in_project(&Sandbox::new()) else { return };
    let project = &agents.sandbox;
    let ran = project.path("../ran.txt");
    project.write("check.sh", format!("echo \"$CALC_AGENT $1\" >> '{}'\n", ran.display()));
    project.ok(&["install", "claude", "copilot", "opencode"]);
    project.git(&["add", "--all"]);
    project.git(&["commit", "-qm", "Install CALC"]);
    project.write(
        ".context/agents.yaml",
        "agents: {copilot: {}, opencode: {}}\norchestrator: {check: [sh, check.sh, all]}\n",
    );
    project.ok(&["trust", "--yes"]);
    project.ok(&["objective", "Ship refunds"]);
    project.ok(&["task", "add", "Cap refunds", "--to", "copilot"]);
    let file = project.dir.with_extension("worktrees").join("T-001/refunds.py");
    let checks = || ["sh check.sh other", "sh check.sh all"].map(Step::shell);
    agents.model("copilot").queue(checks());
    agents.model("copilot").queue([
        Step::Write(file, "CAP = 1\n".into()),
        Step::Mcp("task", json!({"action": "checkpoint", "id": "T-001", "text": "Cap written"})),
        Step::say("Drafted."),
    ]);
    agents.model("opencode").queue(checks());
    agents.model("opencode").queue([Step::shell("calc review approve T-001-R")]);

    let run = project.run(&["--json", "orchestrate"]).ok();
    assert_eq!(ids(&run.json(), "done"), ["T-001"], "{}", run.stderr);
    let mut runs = runs(project);
    runs.sort();
    assert_eq!(runs, ["T-001 copilot finished", "T-001-R opencode finished"]);
    assert!(
        run.json()["runs"].as_array().unwrap().iter().all(|run| run["tokens"].as_u64() > Some(0))
    );
    for cli in ["copilot", "opencode"] {
        assert_has(&agents.model(cli).requests()[0], "Ship refunds");
        assert_has(&project.read("../ran.txt"), &format!("{cli} all"));
    }
    assert_lacks(&project.read("../ran.txt"), "other");
    assert_has(&project.task("T-001")["notes"].to_string(), "Cap written");
    project.ok(&["task", "land", "T-001"]);
    assert_eq!(project.read("refunds.py"), "CAP = 1\n");
}

#[test]
fn copilot_and_opencode_are_unavailable_after_a_429() {
    let Some(agents) = Agents::in_project(&Sandbox::new()) else { return };
    let project = &agents.sandbox;
    project.ok(&["install", "copilot", "opencode"]);
    project.git(&["add", "--all"]);
    project.git(&["commit", "-qm", "Install CALC"]);
    project.write(".context/agents.yaml", "agents: {copilot: {}, opencode: {}}\n");
    let resets_at = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() + 7200;
    for cli in ["copilot", "opencode"] {
        project.ok(&["task", "add", "Cap refunds", "--to", cli]);
        agents.model(cli).queue([Step::Limit { resets_at }]);
    }
    project.run(&["orchestrate", "--once"]);
    let mut runs = runs(project);
    runs.sort();
    assert_eq!(runs, ["T-001 copilot limited", "T-002 opencode limited"]);
    let listed = project.json(&["agent", "list"])["agents"].take();
    let until = |cli: &str| {
        let agent = listed.as_array().unwrap().iter().find(|agent| agent["handle"] == cli).unwrap();
        agent["unavailable_until"].as_str().unwrap().parse::<Timestamp>().unwrap()
    };
    // Copilot CLI does not pass the reset on.
    assert!(until("copilot") > Timestamp::from(std::time::SystemTime::now()));
    assert!((until("opencode").unix_millis() as u64 / 1000).abs_diff(resets_at) < 60, "{listed}");
}
