//! `calc run --failover` away from a terminal.

use serde_json::json;

use crate::common::agents::{Agents, Step, reset_in};
use crate::common::{Sandbox, assert_has, assert_lacks};

const NOTICE: &str = "echo \"You've hit your usage limit. Try again in 2 hours.\"";
const START: &str = "calc task next; calc lock a.rs; calc task checkpoint 1 'Tables are done'";

/// Ann runs this script, Bob is at his limit too, and Cy prints her briefing and the locks.
fn team(ann: &str) -> Sandbox {
    let project = Sandbox::new().at("09:00");
    let agent = |script: &str| json!({"command": ["sh", "-c", script]});
    let agents = json!({
        "ann": agent(&format!("{START}; {ann}")),
        "bob": agent(&format!("calc locks; {NOTICE} >&2; exit 1")),
        "cy": agent(r#"cat; calc locks; echo '{"result":"ok","usage":{"input_tokens":9}}'; exit 5"#),
        "absent": {"command": ["no-such-program"]},
    });
    project.write(".context/agents.yaml", json!({"agents": agents, "routing": []}).to_string());
    project.ok(&["trust", "--yes"]);
    project.add("Migrate");
    project
}

#[test]
fn the_work_passes_down_the_roster_with_its_checkpoint_and_its_locks() {
    let project = team(&format!("{NOTICE}; exit 1"));
    let run = project.run(&["run", "ann", "--failover"]);
    assert_eq!(run.status, 5, "{run:?}");
    for said in ["ann is at its usage limit until", "bob takes over", "cy takes over"] {
        assert_has(&run.stderr, said);
    }
    for told in ["Take over T-001", "Tables are done"] {
        assert_has(&run.stdout, told);
    }
    assert_has(run.stdout.lines().rfind(|line| line.contains("a.rs")).unwrap(), "cy");
    assert_eq!(project.task("T-001")["owner"], "cy");
    assert_eq!(project.json(&["usage", "--task", "T-001"])["total"]["tokens"], 9);
    assert_eq!(["ann", "bob"].map(|name| project.out_until(name)), ["2026-04-02T11:00"; 2]);
}

#[test]
fn a_success_that_quotes_a_notice_and_an_ordinary_failure_start_nobody() {
    for (script, status) in [(NOTICE, 0), ("echo 'No login' >&2; exit 3", 3)] {
        let project = team(script);
        let run = project.run(&["run", "ann", "--failover"]);
        assert_eq!(run.status, status, "{run:?}");
        assert_lacks(&run.stderr, "takes over");
        assert_eq!(project.out_until("ann"), "");
    }
}

#[test]
fn with_nobody_available_the_task_stays_and_the_exit_code_is_the_agents() {
    let project = team(&format!("{NOTICE}; exit 7"));
    for name in ["bob", "cy"] {
        project.by(name).ok(&["agent", "set", "--unavailable-until", "1h"]);
    }
    let run = project.run(&["run", "ann", "--failover"]);
    assert_eq!(run.status, 7, "{run:?}");
    assert_has(&run.stderr, "no other agent is available");
    assert_eq!(project.task("T-001")["owner"], "ann");
}

#[test]
fn the_real_codex_carries_on_a_session_of_claudes_that_had_no_task() {
    let Some(agents) = Agents::subscribed(&Sandbox::repository()) else { return };
    let (project, (resets_at, minute)) = (&agents.sandbox, reset_in(3));
    project.ok(&["install", "claude"]);
    let half = Step::Write(project.path("dates.py"), "half\n".into());
    agents
        .model("claude")
        .queue([half.after_saying("Weeks start on Monday."), Step::Limit { resets_at }]);
    agents
        .model("codex")
        .queue([Step::shell("echo rest >> dates.py"), Step::say("Dates parse now.")]);
    let arguments = Agents::headless("claude", "Parse the dates");
    let mut command = vec!["run", "claude", "--failover", "--"];
    command.extend(arguments.iter().map(String::as_str));

    assert!(project.ok(&command).trim_end().ends_with("Dates parse now."));
    assert_eq!(project.read("dates.py"), "half\nrest\n");
    assert_eq!(project.out_until("claude"), minute);
    for told in ["Parse the dates", "Weeks start on Monday", "stopped at a usage limit"] {
        assert_has(&agents.model("codex").requests()[0], told);
    }
    assert_eq!(project.json(&["usage", "--agent", "codex"])["total"]["tokens"], 30);
}
