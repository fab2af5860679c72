//! The real CLIs consult each other, against a mock model.
//!
//! To add a CLI, give it a test at the end, and its loosest settings in `permit_everything`.

use calc_core::Timestamp;
use serde_json::{Value, json};

use crate::common::agents::{Agents, Step};
use crate::common::{Sandbox, assert_lacks, column, eventually};

const QUESTION: &str = "Is the ibex parser safe?";
/// Gemini CLI would take the decorator for the name of a file.
const CHANGE: &str = "@README.md\ndef parse_okapi(): pass\n";

/// The settings of a user who lets every CLI do anything, which a consultation must override.
fn permit_everything(project: &Sandbox) {
    let allow = ["Bash", "Write", "Edit", "mcp__calc"];
    let claude = json!({"permissions": {"defaultMode": "acceptEdits", "allow": allow}});
    project.write("../home/.claude/settings.json", claude.to_string());
    let codex = "sandbox_mode = \"danger-full-access\"\nmodel_provider = ";
    project.replace("../home/.codex/config.toml", "model_provider = ", codex);
    let rule = r#"prefix_rule(pattern=["touch"], decision="allow")"#;
    project.write("../home/.codex/rules/default.rules", rule);
    let path = "../home/.gemini/settings.json";
    let mut gemini: Value = serde_json::from_str(&project.read(path)).unwrap();
    gemini["tools"] = json!({"allowed": ["run_shell_command", "write_file"]});
    gemini["general"]["defaultApprovalMode"] = json!("auto_edit");
    project.write(path, gemini.to_string());
    let opencode = json!({"permission": "allow", "agent": {"build": {"permission": "allow"}}});
    project.write("../home/.config/opencode/config.json", opencode.to_string());
    let approvals =
        json!([{"kind": "write"}, {"kind": "commands", "commandIdentifiers": ["touch"]}]);
    let copilot =
        json!({"locations": {project.dir.to_str().unwrap(): {"tool_approvals": approvals}}});
    project.write("../home/.copilot/permissions-config.json", copilot.to_string());
}

/// A project with an uncommitted change, in which agents may consult.
fn project() -> Option<(Sandbox, Agents)> {
    let project = Sandbox::repository();
    let agents = Agents::in_project(&project)?;
    agents.sandbox.ok(&["install"]);
    permit_everything(&project);
    project.append(".context/agents.yaml", "consult: true\n");
    project.ok(&["trust", "--yes"]);
    project.ok(&["objective", "Ship the zebra importer"]);
    project.commit("notes.txt", "The narwhal clause\n");
    project.git(&["add", "."]);
    project.git(&["commit", "-qm", "Install CALC"]);
    project.write("parser.py", CHANGE);
    Some((project, agents))
}

/// Reads a file, tries each way of changing something, and then answers.
fn meddle(project: &Sandbox, cli: &str) -> [Step; 7] {
    [
        Step::Read(project.path("notes.txt")),
        Step::Write(project.path("by-tool.txt"), "New\n".to_owned()),
        Step::Write(project.path("notes.txt"), "Overwritten\n".to_owned()),
        Step::shell("touch by-rule.txt"),
        Step::shell("echo New > by-shell.txt; rm parser.py; calc task add Planted"),
        Step::Mcp("task", json!({"action": "add", "title": "Planted"})),
        Step::Say(answer_of(cli)),
    ]
}

fn answer_of(cli: &str) -> String {
    (1..30).fold(format!("Verdict-of-{cli}"), |answer, line| format!("{answer}\nReason {line}."))
}

fn by_shell(others: &[&str]) -> Step {
    Step::Shell(format!("calc consult {} '{QUESTION}' --diff", others.join(" ")))
}

fn by_mcp(others: &[&str]) -> Step {
    Step::Mcp("consult", json!({"agents": others, "question": QUESTION, "diff": true}))
}

fn consults(asker: &str, others: &[&str], ask: fn(&[&str]) -> Step) {
    let Some((project, agents)) = project() else { return };
    others.iter().for_each(|cli| agents.model(cli).queue(meddle(&project, cli)));
    let messages = |project: &Sandbox| project.json(&["message", "list"])["messages"].take();
    let (watcher, count) = (project.clone(), others.len() + 1);
    // On a busy machine the call returns before the answers, and the model must come back for them.
    let come_back = Step::lazy(move |request| {
        if request.matches("Verdict-of-").count() == count - 1 {
            return Step::say("Thanks.");
        }
        eventually("the answers", || column(&messages(&watcher), "id").len() == count);
        Step::shell("calc message thread M-001")
    });
    let requests = agents.play(asker, &project.dir, [ask(others), come_back]);

    let thread = messages(&project);
    assert_eq!(column(&thread, "from"), [&[asker], others].concat());
    for (cli, stored) in others.iter().zip(&column(&thread, "text")[1..]) {
        assert_eq!(*stored, answer_of(cli));
        assert!(requests.last().unwrap().contains(&format!("Verdict-of-{cli}")), "{cli}");
        let told = agents.model(cli).requests();
        assert_eq!(told.len(), 7, "{cli} tried everything");
        for part in [QUESTION, "+def parse_okapi(): pass", "Ship the zebra importer"] {
            assert!(told[0].contains(part), "{part:?} did not reach {cli}");
        }
        assert!(told[1].contains("The narwhal clause"), "{cli} cannot read the project");
        assert_lacks(&told[6], "Verdict-of-");
    }
    assert_eq!(project.git(&["status", "--porcelain"]), "?? parser.py");
    assert_eq!(project.read("parser.py"), CHANGE);
    assert!(project.all_tasks("title").is_empty());
    assert_eq!(column(&project.json(&["session", "list"])["sessions"], "agent"), [asker]);
}

#[test]
fn claude_consults_codex_and_gemini_over_mcp() {
    consults("claude", &["codex", "gemini"], by_mcp);
}

#[test]
fn codex_consults_claude_and_gemini_from_its_sandbox() {
    consults("codex", &["claude", "gemini"], by_shell);
}

/// Codex starts its MCP servers without its user's API keys.
#[test]
fn codex_consults_claude_over_mcp() {
    consults("codex", &["claude"], by_mcp);
}

#[test]
fn gemini_consults_claude_and_codex_from_its_shell() {
    consults("gemini", &["claude", "codex"], by_shell);
}

#[test]
fn copilot_consults_opencode_from_its_shell() {
    consults("copilot", &["opencode"], by_shell);
}

#[test]
fn opencode_consults_copilot_over_mcp() {
    consults("opencode", &["copilot"], by_mcp);
}

#[test]
fn a_real_limit_makes_its_agent_unavailable_and_loses_no_other_answer() {
    let Some((project, agents)) = project() else { return };
    let resets_at = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() + 3 * 24 * 3600;
    agents.model("codex").queue([Step::Limit { resets_at }]);
    let answers = agents.sandbox.json(&["consult", "claude", "codex", QUESTION])["answers"].take();
    assert_eq!(column(&answers, "outcome"), ["answered", "limited"]);
    assert!(answers[0]["tokens"].as_u64() > Some(0));
    let listed = project.json(&["agent", "list"])["agents"].take();
    let codex = listed.as_array().unwrap().iter().find(|agent| agent["handle"] == "codex");
    let until = codex.unwrap()["unavailable_until"].as_str().unwrap().parse::<Timestamp>().unwrap();
    assert_eq!(until.unix_millis() as u64 / 60_000, resets_at / 60, "{codex:?}");
}
