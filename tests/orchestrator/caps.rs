use crate::common::assert_has;
use crate::team::{DILIGENT, ids, runs, team};

#[test]
fn an_agent_that_always_exits_at_once_backs_off_and_stops_across_restarts() {
    let project = team(&[("ann", "echo no login >&2; exit 1")], "max_attempts: 3, backoff: 10m");
    project.at("09:00").add("Doomed");
    for (time, count) in
        [("09:00", 1), ("09:09", 1), ("09:10", 2), ("09:29", 2), ("09:30", 3), ("12:00", 3)]
    {
        project.at(time).ok(&["orchestrate", "--once"]);
        assert_eq!(runs(&project).len(), count, "at {time}");
    }
    let report = project.ok(&["orchestrate"]);
    assert_has(&report, "Needs you");
    assert_has(&report, "3 runs failed in a row. The last: it failed (exit status: 1): no login");
    project.ok(&["task", "answer", "T-001", "Logged in"]);
    project.ok(&["orchestrate", "--once"]);
    assert_eq!(runs(&project).len(), 4);
}

#[test]
fn endless_rejection_goes_to_a_person_who_can_grant_more_rounds() {
    let project =
        team(&[("ann", DILIGENT), ("bob", "calc review reject $CALC_TASK")], "max_rounds: 2");
    project.add("Never good enough");
    for total in [4, 8] {
        assert_eq!(ids(&project.json(&["orchestrate"]), "needs_human"), ["T-001"]);
        assert_eq!(runs(&project).len(), total);
        project.ok(&["task", "answer", "T-001", "Try again"]);
    }
}

#[test]
fn the_caps_on_runs_and_tokens_survive_a_restart_until_they_are_reset() {
    let reports = [
        r#"{"result":"ok","usage":{"input_tokens":10,"cache_read_input_tokens":30,"output_tokens":20}}"#,
        r#"{"type":"turn.completed","usage":{"input_tokens":40,"cached_input_tokens":5,"output_tokens":20}}"#,
        "Loaded.\n{\n \"response\": \"ok\",\n \"stats\": {\"models\": {\"m\": {\"tokens\": {\"total\": 60}}}}\n}",
    ];
    let caps = [
        ("max_runs: 2", "run_cap"),
        ("max_tokens: 100", "token_cap"),
        ("max_tokens: 120", "token_cap"),
    ];
    for (report, (cap, ending)) in reports.into_iter().zip(caps) {
        let project = team(
            &[("ann", &format!("touch $CALC_TASK; echo '{report}'"))],
            &format!("parallel: 1, {cap}"),
        );
        for title in ["One", "Two", "Three"] {
            project.add(title);
        }
        for _ in 0..2 {
            let report = project.json(&["orchestrate"]);
            assert_eq!(
                (&report["ending"], &report["budget"]["tokens"]),
                (&ending.into(), &120.into())
            );
        }
        assert_eq!(project.json(&["orchestrate", "--reset"])["ending"], "finished");
        assert_eq!(runs(&project).len(), 3);
    }
}

#[test]
fn the_deadline_ends_runs_and_holds_after_a_restart() {
    let project = team(&[("ann", "sleep 600")], "");
    project.add("Slow");
    assert_eq!(project.json(&["orchestrate", "--until", "5s"])["ending"], "time_up");
    assert_eq!(project.json(&["orchestrate"])["ending"], "time_up");
    assert_eq!(runs(&project), ["T-001 ann stopped"]);
    assert_eq!(project.task("T-001")["status"], "todo");
    assert_has(&project.ok(&["orchestrate", "--dry-run", "--until", "1h"]), "start ann");

    let copy = team(&[("ann", "sleep 600")], "");
    copy.write("board.jsonl", project.ok(&["export"]));
    copy.ok(&["import", "board.jsonl"]);
    assert_has(&copy.ok(&["orchestrate", "--dry-run"]), "start ann");
}

#[test]
fn the_output_of_a_run_is_kept_for_thirty_days() {
    let project = team(&[("ann", DILIGENT)], "");
    let folder = |name: &str| project.path(&format!(".context/local/runs/{name}"));
    for (name, days) in [("old", 31), ("recent", 29)] {
        project.write(&format!(".context/local/runs/{name}/stdout.log"), "Done");
        let then = std::time::SystemTime::now() - std::time::Duration::from_secs(days * 24 * 3600);
        for path in [folder(name).join("stdout.log"), folder(name)] {
            std::fs::File::open(path).unwrap().set_modified(then).unwrap();
        }
    }
    project.ok(&["orchestrate"]);
    assert_eq!((folder("old").exists(), folder("recent").exists()), (false, true));
}
