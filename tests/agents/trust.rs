use crate::common::{Sandbox, assert_has, column};

fn roster(project: &Sandbox, command: &str) {
    project.write(".context/agents.yaml", format!("agents:\n  local:\n    command: {command}\n"));
}

fn approved_now(project: &Sandbox) -> Vec<String> {
    column(&project.json(&["trust", "--yes"])["approved"], "setting")
}

#[test]
fn an_approval_is_for_one_exact_value_in_one_project() {
    let project = Sandbox::new();
    roster(&project, "[echo, a b]");
    assert_has(&project.run(&["trust"]).stderr, r#"["echo", "a b"]"#);
    project.fails(&["trust"], 3, "refused");
    assert_eq!(approved_now(&project), ["agents.local.command"]);
    assert!(approved_now(&project).is_empty());

    roster(&project, "[echo, a, b]");
    assert_eq!(approved_now(&project).len(), 1);
    let other = project.cd("../other");
    other.ok(&["init"]);
    roster(&other, "[echo, a, b]");
    assert_eq!(approved_now(&other).len(), 1);

    project.ok(&["trust", "--revoke"]);
    assert_eq!(approved_now(&project).len(), 1);
}

#[test]
fn an_agent_cannot_approve() {
    let project = Sandbox::new();
    roster(&project, "[echo]");
    for marker in ["CLAUDECODE", "CODEX_THREAD_ID", "GEMINI_CLI", "CALC_SESSION"] {
        project.with_variable(marker, "1").fails(
            &["--as", "human", "trust", "--yes"],
            3,
            "refused",
        );
    }
    project.by("local").fails(&["trust", "--yes"], 3, "refused");
    assert_eq!(approved_now(&project).len(), 1);
}
