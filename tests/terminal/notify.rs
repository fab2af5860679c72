//! `notify`: each thing is told once, with no server running.

use calc_core::internal::FileLock;
use serde_json::json;

use crate::common::{Sandbox, assert_has};
use crate::stage::eventually;
use crate::{SETTINGS, hook, with_program};

const RECORD: &str = r#"notify: [sh, -c, 'test ! -e ../broken && cat > ../json && echo "$1" >> ../told', sh, "{message}"]"#;

fn notifying(more: &str) -> Sandbox {
    let project = Sandbox::new().by("human");
    project.write(SETTINGS, format!("{RECORD}\n{more}"));
    project.write("../told", "");
    project.ok(&["trust", "--yes"]);
    project
}

/// Waits for a notice, and returns all that have come.
#[track_caller]
fn told(project: &Sandbox, last: &str) -> Vec<String> {
    eventually(|| {
        project.read("../told").contains(last).then_some(()).ok_or(project.read("../told"))
    });
    project.read("../told").lines().map(str::to_owned).collect()
}

#[test]
fn each_thing_is_told_once() {
    let project = notifying("");
    let codex = project.by("codex");
    project.add("Billing");
    codex.ok(&["ask", "human", "Is $(touch ../ran) safe?"]);
    told(&project, "safe?");
    codex.ok(&["task", "escalate", "1", "Which currency?"]);
    told(&project, "currency?");
    let racers: Vec<_> = (0..4).map(|_| codex.spawn(&["task", "comment", "1", "Well?"])).collect();
    racers.into_iter().for_each(|racer| _ = crate::common::Run::of(racer).ok());
    hook(&project.by("claude"), "PermissionRequest", json!({}));
    let all = told(&project, "approval");
    assert_eq!(all.len(), 3, "{all:?}");
    assert_eq!(all[0], "codex asks in M-001: Is $(touch ../ran) safe?");
    assert_eq!(all[2], "claude waits for an approval in its terminal");
    assert!(!project.path("../ran").exists());
    assert_has(&project.read("../json"), r#""kind":"approval""#);
}

#[test]
fn a_command_needs_trust() {
    let project = notifying("");
    project.ok(&["trust", "--revoke"]);
    project.by("codex").ok(&["ask", "human", "Ship it?"]);
    assert_has(&project.fails(&["notify"], 3, "refused"), "`calc trust`");
    assert_eq!(project.read("../told"), "");
    assert_has(&Sandbox::new().fails(&["notify"], 3, "refused"), "notify: desktop");
}

#[test]
fn what_could_not_be_sent_goes_at_the_end_of_a_turn_in_one_notice() {
    let project = notifying("");
    project.write("../broken", "");
    for number in 1..=4 {
        project.by("codex").ok(&["ask", "human", &format!("Question {number}")]);
    }
    assert_has(&project.fails(&["notify"], 1, "system"), "no notice was sent: sh: exit status: 1");
    assert_has(&project.fails(&["doctor"], 1, "system"), "no notice was sent");
    std::fs::remove_file(project.path("../broken")).unwrap();
    hook(&project.by("claude"), "Stop", json!({}));
    assert_eq!(
        told(&project, "need you"),
        ["4 new things need you. codex asks in M-001: Question 1"]
    );
}

#[test]
fn a_silent_owner_is_told_of_although_nothing_else_runs() {
    let project = notifying("settings: {stale_after: 4s}\n");
    project.by("codex").ok(&["task", "claim", &project.add("Billing")]);
    assert_eq!(told(&project, "No sign"), ["No sign of codex, who has T-001 (Billing)"]);
    let watching = project.path(".context/local/notify.watching");
    eventually(
        || if FileLock::is_held(&watching) { Err("it has not left".into()) } else { Ok(()) },
    );
}

#[test]
fn the_end_of_the_orchestrator_is_told() {
    let asks =
        r#"agents: {one: {command: [sh, -c, "cat >/dev/null; calc task escalate 1 Stuck"]}}"#;
    let project = notifying(asks);
    project.add("Billing");
    project.ok(&["orchestrate"]);
    let all = told(&project, "orchestrator");
    assert_eq!(all.len(), 2, "{all:?}");
    assert_has(&all[0], "T-001 (Billing): Stuck");
    assert_eq!(all[1], "The orchestrator has finished: 0 done, 0 ready to land, 1 for you.");
}

/// There is no desktop here, so a script stands in for its program.
#[test]
fn a_desktop_notice_is_text_and_needs_no_trust() {
    let program = if cfg!(target_os = "macos") { "osascript" } else { "notify-send" };
    let project = with_program(&Sandbox::new(), program, r#"printf '%s|' "$@" >> ../told"#);
    project.write(SETTINGS, "notify: desktop\n");
    project.write("../told", "");
    project.by("codex").ok(&["ask", "human", r"<b>A & B</b> in C:\new?"]);
    let expected = match cfg!(target_os = "macos") {
        true => r"-|CALC: project|codex asks in M-001: <b>A & B</b> in C:\new?|",
        false => {
            r"--app-name=CALC|--|CALC: project|codex asks in M-001: &lt;b&gt;A &amp; B&lt;/b&gt; in C:\\new?|"
        }
    };
    assert_eq!(told(&project, "new?"), [expected]);
}
