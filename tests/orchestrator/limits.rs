//! Runs that meet a usage limit.

use crate::common::agents::{Agents, Step, reset_in};
use crate::common::{Sandbox, assert_has};
use crate::team::{DILIGENT, runs, team};

#[test]
fn a_limit_of_any_kind_benches_the_agent_and_costs_the_task_no_attempt() {
    let structured = r#"{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":1775134800}}
{"type":"result","is_error":true,"api_error":"usage_limit_reached","result":"New words, in 5 minutes"}"#;
    for (notice, until) in [
        ("Credit balance is too low", "2026-04-02T10:00"),
        ("Your workspace is out of credits.", "2026-04-02T10:00"),
        ("You've hit your org's monthly usage limit", "2026-04-02T10:00"),
        ("Error: Your project has exceeded its monthly spending cap.", "2026-04-02T10:00"),
        ("You've hit your weekly limit · resets Apr 6 at 2am (Asia/Tokyo)", "2026-04-05T17:00"),
        (structured, "2026-04-02T13:00"),
    ] {
        let project = team(&[("ann", "cat ~/notice; exit 1")], "max_attempts: 1").at("09:00");
        project.write("../home/notice", notice);
        project.add("Migrate");
        project.ok(&["orchestrate"]);
        assert_eq!(runs(&project), ["T-001 ann limited"], "{notice}");
        assert_eq!(project.out_until("ann"), until, "{notice}");
        assert_eq!(project.task("T-001")["status"], "todo");
    }
}

#[test]
fn a_notice_that_a_model_quotes_is_no_limit() {
    let notice = "Usage limit reached. Try again in 5 hours.";
    let reply = format!(
        r#"{{"type":"item.completed","item":{{"type":"agent_message","text":"{notice}"}}}}"#
    );
    for (script, outcome) in [
        (format!("{DILIGENT}; echo '{notice}'"), "finished"),
        (format!("echo '{reply}'; exit 1"), "failed"),
    ] {
        let project = team(&[("ann", &script)], "");
        project.add("Word the quota banner");
        project.ok(&["orchestrate", "--once"]);
        assert_eq!(runs(&project), [format!("T-001 ann {outcome}")]);
        assert_eq!(project.out_until("ann"), "");
    }
}

/// Each real CLI adds its name to a file. All but the last then get a 429, and reset in so many hours.
fn the_last_finishes(limited: &[(&str, u64)], last: &str) {
    let Some(agents) = Agents::subscribed(&Sandbox::new()) else { return };
    let project = &agents.sandbox;
    let names: Vec<_> = limited.iter().map(|(cli, _)| *cli).chain([last]).collect();
    let roster: Vec<_> = names.iter().map(|name| format!("{name}: {{}}")).collect();
    let first = format!("{{to: {}, tags: [dates]}}", names[0]);
    let settings = format!("agents: {{{}}}\nrouting: [{first}]\n", roster.join(", "));
    project.write(".context/agents.yaml", settings + "orchestrator: {max_attempts: 1}\n");
    project.ok(&["task", "add", "Parse the dates", "--tag", "dates"]);
    let worktree = project.dir.with_extension("worktrees").join("T-001");
    for cli in &names {
        agents.model(cli).queue([Step::Write(worktree.join(cli), "part\n".into())]);
    }
    let resets: Vec<_> = limited.iter().map(|(cli, hours)| (*cli, reset_in(*hours))).collect();
    for (cli, (resets_at, _)) in &resets {
        agents.model(cli).queue([Step::Limit { resets_at: *resets_at }]);
    }

    let report = project.ok(&["orchestrate"]);
    let outcome = |cli| format!("T-001 {cli} {}", if cli == last { "finished" } else { "limited" });
    assert_eq!(runs(project), names.iter().copied().map(outcome).collect::<Vec<_>>(), "{report}");
    for cli in &names {
        assert_eq!(project.git(&["show", &format!("calc/T-001:{cli}")]), "part");
    }
    for (number, (cli, (_, minute))) in (1..).zip(resets) {
        assert_eq!(project.out_until(cli), minute, "{}", project.agent(cli));
        assert_eq!(project.json(&["usage", "--agent", cli])["total"]["tokens"], 15, "{cli}");
        assert_has(&project.by(last).ok(&["runs", &number.to_string()]), &format!("T-001/{cli}"));
    }
}

#[test]
fn the_real_gemini_finishes_after_claudes_and_codexs_limits() {
    the_last_finishes(&[("claude", 3), ("codex", 76)], "gemini");
}

#[test]
fn the_real_claude_finishes_after_geminis_limit() {
    the_last_finishes(&[("gemini", 5)], "claude");
}

#[test]
fn the_quotas_that_the_real_claude_and_codex_report_are_kept() {
    let Some(agents) = Agents::subscribed(&Sandbox::new()) else { return };
    let project = &agents.sandbox;
    project.write(".context/agents.yaml", "agents: {claude: {}, codex: {}}\n");
    for cli in ["claude", "codex"] {
        project.ok(&["task", "add", "Think", "--to", cli]);
        agents.model(cli).report_quota(93, reset_in(2).0);
    }
    project.ok(&["orchestrate", "--once"]);
    for cli in ["codex", "claude"] {
        assert_eq!(project.agent(cli)["quota"]["used_percent"], 93, "{cli}");
    }
}
