use std::process::Child;

use crate::common::{Run, Sandbox, assert_has};
use crate::team::{DILIGENT, eventually, is_held, runs, team};

/// Starts on its first task and never ends, in a child that holds the lock `alive`.
fn stalled() -> (Sandbox, Child) {
    let script = format!(
        r#"if mkdir "$HOME/first"; then echo half > part.txt
          perl -e 'flock STDOUT, 2; sleep 600' > "$HOME/alive"; fi
        {DILIGENT}"#
    );
    let project = team(&[("ann", &script), ("bob", DILIGENT)], "");
    project.add("Slow");
    let orchestrator = project.spawn(&["--json", "orchestrate", "--watch"]);
    eventually("the agent starts", || is_held(&project, "alive"));
    (project, orchestrator)
}

#[track_caller]
fn assert_put_back(project: &Sandbox) {
    assert!(!is_held(project, "alive"));
    assert_eq!(runs(project), ["T-001 ann stopped"]);
    assert_eq!(project.task("T-001")["status"], "todo");
    assert_eq!(project.git(&["show", "calc/T-001:part.txt"]), "half");
}

#[test]
fn a_second_orchestrator_names_the_first_and_stop_ends_that_with_its_runs() {
    let (project, first) = stalled();
    assert_has(&project.fails(&["orchestrate"], 3, "taken"), &format!("process {}", first.id()));
    assert_eq!(project.json(&["orchestrate", "--dry-run"])["actions"], serde_json::json!([]));
    assert_has(&project.ok(&["stop"]), "Stopped.");
    assert_eq!(Run::of(first).ok().json()["ending"], "stopped");
    assert_put_back(&project);
    assert_has(&project.ok(&["stop"]), "No orchestrator");
}

#[test]
fn ctrl_c_ends_the_runs_and_leaves_the_board_true() {
    let (project, orchestrator) = stalled();
    project
        .program("sh")
        .args(["-c", &format!("kill -INT {}", orchestrator.id())])
        .status()
        .unwrap();
    Run::of(orchestrator).ok();
    assert_put_back(&project);
}

#[test]
fn stop_ends_the_runs_of_an_orchestrator_that_was_killed() {
    let (project, mut orchestrator) = stalled();
    orchestrator.kill().unwrap();
    orchestrator.wait().unwrap();
    assert!(is_held(&project, "alive"));
    project.ok(&["stop"]);
    assert_put_back(&project);
}

#[test]
fn a_person_takes_over_in_mid_run_and_hands_back() {
    let (project, orchestrator) = stalled();
    let person = project.by("human");
    person.ok(&["task", "handover", "T-001", "--to", "human"]);
    eventually("the run ends", || runs(&project) == ["T-001 ann stopped"]);
    assert!(!is_held(&project, "alive"));
    assert_eq!(project.task("T-001")["owner"], "human");
    project.write("../project.worktrees/T-001/mine.txt", "by hand\n");
    person.ok(&["task", "release", "T-001"]);
    eventually("it is done", || project.task("T-001")["status"] == "done");
    project.ok(&["stop"]);
    Run::of(orchestrator).ok();
    project.ok(&["task", "land", "T-001"]);
    assert_eq!(project.git(&["ls-files"]), "README.md\nT-001.txt\nmine.txt\npart.txt");
}
