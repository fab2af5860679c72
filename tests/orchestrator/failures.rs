use crate::common::{assert_has, column};
use crate::team::{DILIGENT, at_home, ids, runs, team};

const HALF_DONE: &str =
    r#"echo half > part.txt; calc task checkpoint "$CALC_TASK" "Tables are done""#;

#[test]
fn a_crash_a_time_out_or_a_limit_hands_the_work_so_far_to_another_agent() {
    for (end, outcome, settings) in [
        ("kill -9 $$", "failed", ""),
        ("sleep 600", "timed_out", "timeout: 8s"),
        ("echo \"You've hit your usage limit. Try again in 2 hours.\"", "limited", ""),
        (
            r#"echo '{"type":"turn.failed","error":{"message":"429 Too Many Requests"}}'; exit 1"#,
            "limited",
            "",
        ),
    ] {
        let project = team(&[("ann", &format!("{HALF_DONE}\n{end}")), ("bob", DILIGENT)], settings);
        project.add("Migrate");
        project.ok(&["orchestrate", "--once"]);
        project.ok(&["orchestrate", "--once"]);
        assert_eq!(runs(&project), [format!("T-001 ann {outcome}"), "T-001 bob finished".into()]);
        assert_has(&at_home(&project, "T-001.bob.prompt"), "> Tables are done");
        assert_has(&project.ok(&["review", "show", "T-001"]), "+half");
        assert!(
            column(&project.json(&["--as", "bob", "log"])["entries"], "kind")
                .contains(&"handover".into())
        );
        assert_eq!(project.ok(&["status"]).contains("unavailable until"), outcome == "limited");
    }
}

#[test]
fn the_store_and_git_are_believed_over_an_exit_code() {
    let submitter = r#"echo work > work.txt; calc task submit "$CALC_TASK"; exit 7"#;
    let project =
        team(&[("ann", "echo All done!"), ("bob", submitter)], "max_attempts: 2, backoff: 0s");
    project.add("Write it");
    assert_eq!(ids(&project.json(&["orchestrate"]), "needs_human"), ["T-001-R"]);
    assert_eq!(
        runs(&project),
        ["T-001 ann failed", "T-001 bob finished", "T-001-R ann failed", "T-001-R ann failed"]
    );
    assert_has(project.task("T-001-R")["reason"].as_str().unwrap(), "no verdict");
}

#[test]
fn work_that_fails_the_check_reaches_no_reviewer_even_if_its_agent_submits_it() {
    for end in
        ["", r#"calc task submit "$CALC_TASK""#, r#"calc task done "$CALC_TASK" --wrote work.txt"#]
    {
        let check = "check: [sh, -c, 'echo 2 tests failed; test -e T-001.txt']";
        let project =
            team(&[("ann", &format!("echo bad > work.txt\n{end}")), ("bob", DILIGENT)], check);
        project.add("Write it");
        project.ok(&["orchestrate", "--once"]);
        assert_eq!(project.task("T-001")["status"], "todo", "{end}");
        project.ok(&["orchestrate", "--once"]);
        assert_eq!(runs(&project), ["T-001 ann failed", "T-001 bob finished"]);
        assert_has(&at_home(&project, "T-001.bob.prompt"), "2 tests failed");
    }
}

#[test]
fn a_usage_limit_is_waited_out_only_on_request() {
    let limited = format!(
        "if mkdir \"$HOME/$CALC_TASK\"; then echo 'Usage limit reached. Try again in 5s' >&2; exit 1; fi\n{DILIGENT}"
    );
    let project = team(&[("ann", &limited)], "max_attempts: 1");
    project.add("One");
    project.ok(&["orchestrate", "--wait-for-limits"]);
    assert_eq!(runs(&project), ["T-001 ann limited", "T-001 ann finished"]);
    let runs = &project.json(&["runs"])["runs"];
    let time = |run: usize, field: &str| {
        runs[run][field].as_str().unwrap().parse::<calc_core::Timestamp>().unwrap()
    };
    assert!(time(0, "started_at").since(time(1, "started_at")) >= calc_core::Span::seconds(5));
    project.add("Two");
    assert_eq!(ids(&project.json(&["orchestrate"]), "needs_human"), ["T-002"]);
}
