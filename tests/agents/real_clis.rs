//! The real agent CLIs, against a mock model.

use serde_json::json;

use crate::common::agents::{Agents, REAL_CLIS, Step};
use crate::common::{Run, Sandbox, assert_has, assert_lacks, column};

fn installed() -> Option<(Sandbox, Agents)> {
    let project = Sandbox::repository();
    let agents = Agents::in_project(&project)?;
    assert_eq!(agents.sandbox.json(&["install"])["clis"], json!(REAL_CLIS));
    project.git(&["add", "."]);
    project.git(&["commit", "-qm", "Install CALC"]);
    Some((project, agents))
}

/// Like `assert_has`, without printing a whole request.
#[track_caller]
fn assert_sent(request: &str, part: &str) {
    let tail = &request[request.ceil_char_boundary(request.rfind("[CALC]").unwrap_or(0))..];
    assert!(request.contains(part), "{part:?} did not reach the model: {tail:.3000}");
}

fn follows_the_protocol(cli: &'static str) {
    let Some((project, agents)) = installed() else { return };
    project.ok(&["objective", "Ship the zebra importer"]);
    project.by("maria").ok(&["lock", "README.md"]);
    // The plain handle is taken, so a call that knew only its CLI would act as the wrong session.
    crate::session::Session::started(&project, cli, "another");
    let (by_shell, by_mcp) = (project.add("By shell"), project.add("By MCP"));
    let sender = project.by("maria");
    let requests = agents.play(
        cli,
        &project.dir,
        [
            Step::lazy(move |_| {
                sender.ok(&["send", &format!("{cli}-2"), "The walrus schema changed"]);
                Step::shell("calc task claim 1")
            }),
            Step::Mcp("task", json!({"action": "claim", "id": "2"})),
            Step::Read(project.path("README.md")),
            Step::Write(project.path("README.md"), "Overwritten\n".to_owned()),
            Step::Write(project.path("new.txt"), "New\n".to_owned()),
            Step::say("Finished."),
            Step::say("Nothing to add."),
        ],
    );

    assert_sent(&requests[0], "Ship the zebra importer");
    assert_eq!(requests[0].matches("[CALC] Background").count(), 1);
    assert_lacks(&requests[0], "walrus");
    assert_sent(&requests[1], "The walrus schema changed");
    for task in [&by_shell, &by_mcp] {
        assert_eq!(project.task(task)["owner"], format!("{cli}-2"), "{task}");
    }
    assert_sent(&requests[4], "README.md is locked by maria");
    assert_eq!((&*project.read("README.md"), &*project.read("new.txt")), ("A project\n", "New\n"));
    assert_eq!(requests.len(), 7);
    assert_lacks(&requests[5], "One reminder");
    assert_sent(&requests[6], "One reminder before you stop");
    assert_eq!(requests[6].matches("walrus").count(), 1);

    assert_has(&project.task(&by_mcp)["notes"].to_string(), "Edited new.txt");
    assert_has(&project.ok(&["log"]), "ended without a check-out");
    assert_eq!(column(&project.json(&["locks"])["locks"], "holder"), ["maria"]);
    let arrivals = project.json(&["events", "--topic", "agent.checkin"]);
    assert_eq!(column(&arrivals["events"], "id").len(), 2, "{arrivals}");
    assert_eq!(project.git(&["status", "--porcelain"]), "?? new.txt");
}

#[test]
fn claude_follows_the_protocol() {
    follows_the_protocol("claude");
}

#[test]
fn codex_follows_the_protocol() {
    follows_the_protocol("codex");
}

#[test]
fn gemini_follows_the_protocol() {
    follows_the_protocol("gemini");
}

/// It runs Claude Code's hooks as well as its own.
#[test]
fn copilot_follows_the_protocol() {
    follows_the_protocol("copilot");
}

#[test]
fn opencode_follows_the_protocol() {
    follows_the_protocol("opencode");
}

#[test]
fn copilot_with_only_claudes_hooks_is_still_copilot() {
    let project = Sandbox::repository();
    let Some(agents) = Agents::in_project(&project) else { return };
    project.ok(&["install", "claude"]);
    project.by("maria").ok(&["lock", "README.md"]);
    let write = Step::Write(project.path("README.md"), "Overwritten\n".to_owned());
    let requests = agents.play("copilot", &project.dir, [write]);
    assert_sent(&requests[0], "checked in as copilot");
    assert_sent(&requests[1], "README.md is locked by maria");
    assert_eq!(project.read("README.md"), "A project\n");
    assert_eq!(column(&project.json(&["session", "list"])["sessions"], "agent"), ["copilot"]);
}

#[test]
fn what_claude_logs_reaches_codex_and_gemini_unprompted() {
    let Some((project, agents)) = installed() else { return };
    agents.play(
        "claude",
        &project.dir,
        [Step::shell("calc checkout --summary 'The okapi parser works'")],
    );
    for cli in ["codex", "gemini"] {
        let requests = agents.play(cli, &project.dir, []);
        assert_sent(&requests[0], "The okapi parser works");
        assert_eq!(requests.len(), 1);
    }
    assert_eq!(column(&project.json(&["log"])["entries"], "by"), ["claude"]);
}

#[test]
fn sandboxed_codex_in_a_worktree_claims_and_submits() {
    let Some((project, agents)) = installed() else { return };
    let (id, side) = (project.add("Parse dates"), project.worktree("side"));
    let requests = agents.play(
        "codex",
        &side.dir,
        [
            Step::shell("calc task next"),
            Step::Mcp("task", json!({"action": "next"})),
            Step::Write(side.path("dates.rs"), "fn parse() {}\n".to_owned()),
            Step::Mcp("task", json!({"action": "submit", "id": id, "summary": "It parses"})),
        ],
    );
    assert_sent(&requests[1], "In a sandbox, use the calc MCP tools");
    let task = project.task(&id);
    assert_eq!([&task["status"], &task["owner"]], ["review", "codex"]);
    assert_eq!(
        project.git(&["show", &format!("{}:dates.rs", task["commit"].as_str().unwrap())]),
        "fn parse() {}"
    );
    assert_eq!(requests.len(), 5, "no reminder is owed");
}

#[test]
fn gemini_reads_the_board() {
    let Some((project, agents)) = installed() else { return };
    project.add("Parse dates");
    let requests =
        agents.play("gemini", &project.dir, [Step::Read(project.path(".context/STATE.md"))]);
    assert_lacks(&requests[0], "- [ ] T-001 Parse dates");
    assert_sent(&requests[1], "- [ ] T-001 Parse dates");
}

#[test]
fn codex_skips_hooks_that_nobody_approved_and_doctor_says_so() {
    let Some((project, agents)) = installed() else { return };
    Run::of(agents.sandbox.program("codex").args(["exec", "Go ahead."]).spawn().unwrap()).ok();
    assert_sent(&agents.model("codex").requests()[0], "Start with `calc checkin`");
    assert_has(&project.ok(&["doctor"]), "codex hooks: installed, but never seen firing");
}

#[test]
fn doctor_names_the_versions_that_the_tests_run() {
    let Some((_project, agents)) = installed() else { return };
    let checks = agents.sandbox.json(&["doctor"])["checks"].as_array().unwrap().clone();
    for cli in REAL_CLIS {
        let check = checks.iter().find(|check| check["name"] == format!("{cli} version")).unwrap();
        let (found, tested) =
            check["detail"].as_str().unwrap().split_once("; tested with ").unwrap();
        assert_eq!(found, tested);
    }
}

#[test]
fn calc_run_briefs_a_cli_without_hooks_and_opens_the_store_to_a_worktree() {
    for cli in REAL_CLIS {
        let project = Sandbox::new();
        let Some(agents) = Agents::in_project(&project) else { return };
        let id = project.add("Parse the \"ibex\" dates");
        project.by("maria").ok(&["task", "claim", &id]);
        project.write(".context/agents.yaml", format!("agents: {{{cli}: {{}}}}\n"));
        agents.model(cli).queue([Step::shell("calc task checkpoint 1 Mine")]);
        let mut run = agents.sandbox.worktree("side").program("calc");
        run.args(["run", cli, "--"]).args(Agents::headless(cli, "Go ahead."));
        project.ok(&["task", "handover", &id, "--to", cli]);
        Run::of(run.spawn().unwrap()).ok();
        assert_sent(&agents.model(cli).requests()[0], "ibex");
        assert_eq!(column(&project.task(&id)["notes"], "by"), [cli]);
    }
}

#[test]
fn claude_accepts_the_plugin() {
    let project = Sandbox::new();
    let Some(agents) = Agents::in_project(&project) else { return };
    let repository = env!("CARGO_MANIFEST_DIR");
    let claude = |arguments: &[&str]| {
        Run::of(agents.sandbox.program("claude").args(arguments).spawn().unwrap()).ok()
    };
    claude(&["plugin", "marketplace", "add", repository]);
    claude(&["plugin", "install", "calc@calc"]);
    claude(&["-p", "/calc:install"]);
    let request = &agents.model("claude").requests()[0];
    for part in ["calc:setup", "calc:shift", "calc install --check"] {
        assert_sent(request, part);
    }
}

#[test]
fn sandboxed_codex_is_told_why_git_cannot_pin_its_work() {
    let Some((project, agents)) = installed() else { return };
    project.add("Parse dates");
    let steps = [
        Step::shell("calc task next"),
        Step::Write(project.path("dates.rs"), "fn parse() {}\n".to_owned()),
        Step::shell("calc task submit T-001"),
    ];
    let requests = agents.play("codex", &project.dir, steps);
    assert_sent(&requests[3], "git cannot write to the repository from here");
    assert_eq!(project.task("T-001")["status"], "doing");
}
