use crate::common::assert_has;
use crate::team::{DILIGENT, at_home, ids, runs, team};

const HALF_DONE: &str =
    r#"echo half > part.txt; calc task checkpoint "$CALC_TASK" "Tables are done""#;

#[test]
fn a_crash_a_time_out_or_a_limit_hands_the_work_so_far_to_another_agent() {
    for (end, outcome, settings) in [
        ("kill -9 $$", "failed", ""),
        ("sleep 600", "timed_out", "timeout: 8s"),
        ("echo \"You've hit your usage limit. Try again in 2 hours.\"; exit 1", "limited", ""),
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
        assert_has(&project.ok(&["--as", "bob", "log"]), "ann handed T-001 over to bob");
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
fn a_failed_check_is_told_by_its_error_and_the_back_off_by_its_end() {
    let check = r#"check: [sh, -c, 'echo "E    assert 1 == 2"; echo "  in a.py"; yes "........ [ 50%]" | head -99; false']"#;
    let project = team(&[("ann", DILIGENT)], &format!("backoff: 90s, {check}")).at("09:00");
    project.add("Write it");
    project.ok(&["orchestrate", "--once"]);
    let plan = project.ok(&["orchestrate", "--dry-run"]);
    assert_has(&plan, "backing off until 2026-04-02 09:01:30Z after: the check failed");
    assert_has(&project.ok(&["task", "show", "T-001"]), "> E    assert 1 == 2\n>   in a.py\n\n");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "a detached process is found through /proc")]
fn a_flood_of_output_is_cut_and_a_process_that_outlives_its_run_is_reported() {
    let script = format!(
        r#"setsid sh -c 'touch "$HOME/up"; for _ in $(seq 600); do [ -e "$HOME/up" ] || exit; sleep 0.1; done' >/dev/null 2>&1 &
        yes "$(seq -s ' ' 300)" | head -c 40000000; echo; until [ -e "$HOME/up" ]; do sleep 0.05; done; {DILIGENT}"#
    );
    let project = team(&[("ann", &script)], "");
    project.add("Write it");
    let report = project.json(&["orchestrate", "--once"]);
    std::fs::remove_file(project.home().join("up")).unwrap();
    assert_has(report["warnings"][0].as_str().unwrap(), "outlived the run");
    let folder = project.ok(&["runs", "--task", "T-001"]).lines().nth(1).unwrap().trim().to_owned();
    let log = project.read(&format!("{folder}/stdout.log"));
    assert!(log.starts_with("[earlier output was cut]") && log.ends_with("Wrote it.\n"));
    assert!(log.len() <= 16 << 20, "{}", log.len());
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
    assert_has(
        &project.ok(&["orchestrate"]),
        "T-002: every agent that may take it is at a usage limit",
    );
    assert_eq!(project.task("T-002")["status"], "todo");
}

#[test]
fn a_key_that_an_agent_or_the_check_prints_is_nowhere_in_the_store() {
    let (start, rest) = ("sk-ant-api03", "Qw7Er9Ty2Ui4Op6As8Df1Gh3Jk5Lz0Xc");
    // In two parts, since the settings are in the store.
    let print = format!("x=Qw7Er9Ty2Ui4; echo error with {start}-\"$x\"{}", &rest[12..]);
    let ann = format!("{print}; ({print}) >&2; exit 1");
    let bob = format!("echo work >> work.txt; {print}");
    let check = format!("check: [sh, -c, '{print}; test $(wc -l < work.txt) = 2'], backoff: 0s");
    let project = team(&[("ann", &ann), ("bob", &bob)], &format!("{check}, max_attempts: 5"));
    project.add("Call the service");
    project.ok(&["orchestrate"]);
    assert!(runs(&project).contains(&"T-001 bob finished".to_owned()));
    assert_has(&project.ok(&["--as", "bob", "task", "show", "T-001"]), "error with [masked]");
    let mut grep = std::process::Command::new("grep");
    let found = grep.args(["-rl", rest]).arg(project.path(".context")).output().unwrap();
    assert_eq!((found.status.code(), String::from_utf8_lossy(&found.stdout)), (Some(1), "".into()));
}
