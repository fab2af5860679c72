//! `calc consult`, with shell scripts in place of the agents.

use std::process::Child;

use rustix::process::{Pid, Signal, kill_process, test_kill_process};
use serde_json::json;

use crate::common::mcp::Client;
use crate::common::{Run, Sandbox, assert_has, assert_lacks, column, eventually};
use crate::session::Session;

/// Waits for the file `go` in the home folder.
const AWAIT_GO: &str = "until [ -e ~/go ]; do sleep 0.05; done";

/// A roster whose agents save their prompt in the home folder, and then run a script.
fn team(scripts: &[(&str, &str)]) -> Sandbox {
    let project = Sandbox::new();
    let agent = |(name, script): &(&str, &str)| {
        let command = json!(["sh", "-c", format!("cat > ~/{name}.prompt; {script}")]);
        format!("  {name}: {{consult: {command}}}\n")
    };
    let agents: String = scripts.iter().map(agent).collect();
    project.write(".context/agents.yaml", format!("agents:\n{agents}"));
    project.ok(&["trust", "--yes"]);
    project
}

fn plain_team() -> Sandbox {
    team(&[("claude", "echo Aardvark"), ("codex", "echo Badger"), ("gemini", "echo Civet")])
}

fn prompt(project: &Sandbox, agent: &str) -> String {
    project.read(&format!("../home/{agent}.prompt"))
}

fn allow_agents(project: &Sandbox, section: &str) {
    project.append(".context/agents.yaml", &format!("consult: {section}\n"));
    project.ok(&["trust", "--yes"]);
}

fn thread(project: &Sandbox, field: &str) -> Vec<String> {
    column(&project.json(&["message", "thread", "1"])["messages"], field)
}

fn signal(child: &Child, signal: Signal) {
    kill_process(Pid::from_child(child), signal).unwrap();
}

#[test]
fn agents_run_side_by_side_and_their_answers_are_kept_whole() {
    // Each ends only once the other has begun.
    let project = team(&[
        ("codex", "touch ~/go; until [ -e ~/back ]; do sleep 0.05; done; seq 100"),
        ("gemini", &format!("{AWAIT_GO}; touch ~/back; echo '{{\"verdict\": \"walrus\"}}'")),
    ]);
    project.ok(&["objective", "Ship the zebra importer"]);
    let answers = &project.json(&["consult", "gemini", "codex", "Is this safe?"])["answers"];
    assert_eq!(column(answers, "agent"), ["gemini", "codex"]);
    assert_eq!(column(answers, "outcome"), ["answered", "answered"]);
    assert_eq!(answers[0]["text"], r#"{"verdict": "walrus"}"#);
    assert_eq!(answers[1]["text"].as_str().unwrap().lines().count(), 100);
    for part in ["Ship the zebra importer", "> Is this safe?"] {
        assert_has(&prompt(&project, "codex"), part);
    }
    assert_eq!(thread(&project, "from"), ["script", "gemini", "codex"]);
    assert_has(&project.ok(&["search", "walrus"]), "M-002");
    assert_has(&project.by("codex").ok(&["digest"]), "walrus");
    for agent in ["script", "codex"] {
        assert_eq!(project.by(agent).ok(&["inbox"]), "No new messages.\n");
    }
}

#[test]
fn an_answer_is_printed_as_it_comes_and_stored_only_when_nobody_can_copy_it() {
    let late = format!("{AWAIT_GO}; calc message list; grep -r 'B[a]dger' . || echo Nothing found");
    let project = team(&[("codex", "echo Bad''ger"), ("gemini", &late)]);
    let mut consult = project.program("sh");
    let consult = consult.args(["-c", "calc consult Well? > ~/out"]).spawn().unwrap();
    let out = project.home().join("out");
    eventually("the first answer", || {
        std::fs::read_to_string(&out).is_ok_and(|text| text.contains("> Badger"))
    });
    project.write("../home/go", "");
    assert_has(&Run::of(consult).ok().stderr, "M-001: asking codex, gemini");
    let late = &thread(&project, "text")[2];
    assert_has(late, "Nothing found");
    assert_lacks(late, "Badger");
}

#[test]
fn a_follow_up_shows_each_agent_its_own_answer_and_the_work_as_it_now_is() {
    let project = plain_team();
    project.write("README.md", "First try\n");
    project.ok(&["consult", "codex", "gemini", "Is this safe?", "--diff"]);
    project.commit("README.md", "Second try\n");
    let second = project.json(&["consult", "--follow-up", "M-002", "And now?"]);
    assert_eq!(second["agents"], json!(["codex", "gemini"]));
    let told = prompt(&project, "codex");
    for part in ["> Is this safe?", "> Badger", "-A project\n+Second try", "> And now?"] {
        assert_has(&told, part);
    }
    assert_lacks(&told, "Civet");
    assert_eq!(thread(&project, "id").len(), 6);
    project.ok(&["send", "codex", "Hello"]);
    project.fails(&["consult", "--follow-up", "M-007", "Well?"], 4, "not_found");
}

#[test]
fn a_failure_a_time_out_or_a_limit_loses_no_other_answer() {
    let project = team(&[
        ("claude", "echo \"You've hit your session limit · resets 3pm (UTC)\"; exit 1"),
        ("codex", "echo Badger"),
        ("crash", "echo No key >&2; exit 7"),
        ("mute", "true"),
        ("slow", "sleep 600"),
    ]);
    project.append(".context/agents.yaml", "  missing:\n");
    let all = ["claude", "codex", "crash", "mute", "slow", "missing"];
    let answers = project.json(&[&["consult", "--timeout", "5s"], &all[..], &["Well?"]].concat());
    let outcomes = ["limited", "answered", "failed", "failed", "timed_out", "failed"];
    assert_eq!(column(&answers["answers"], "outcome"), outcomes);
    assert_has(&thread(&project, "text")[3], "No key");
    assert_has(&project.fails(&["consult", "crash", "Well?"], 1, "system"), "nobody answered");
    let next = project.json(&["consult", "--timeout", "1s", "--follow-up", "1", "all", "Well?"]);
    assert_eq!(next["agents"], json!(["codex", "crash", "mute", "slow"]));
}

#[test]
fn ctrl_c_ends_them_all_and_keeps_what_came() {
    let stubborn = "sleep 600 & echo $! > ~/pid; mv ~/pid ~/sleeper; wait";
    let project = team(&[("codex", "echo Badger"), ("gemini", stubborn)]);
    let mut consult = project.spawn(&["consult", "Well?"]);
    let mut first = String::new();
    let mut printed = std::io::BufReader::new(consult.stdout.take().unwrap());
    std::io::BufRead::read_line(&mut printed, &mut first).unwrap();
    assert_has(&first, "codex answered");
    eventually("the start", || project.home().join("sleeper").exists());
    signal(&consult, Signal::INT);
    let ended = Run::of(consult);
    assert_eq!(ended.status, 1);
    assert_has(&ended.stderr, "calc message thread M-001");
    let sleeper = Pid::from_raw(project.read("../home/sleeper").trim().parse().unwrap()).unwrap();
    eventually("its end", || test_kill_process(sleeper).is_err());
    assert_eq!(thread(&project, "text")[1..], ["Badger", "It was stopped before it answered."]);
}

#[test]
fn the_diff_is_the_work_in_progress_without_secrets() {
    let project = plain_team();
    project.git(&["add", "."]);
    project.git(&["commit", "-q", "--allow-empty", "-m", "Start"]);
    let shown = |place: &Sandbox, arguments: &[&str]| {
        let run = place.run(&[&["consult", "codex", "Well?"], arguments].concat()).ok();
        (prompt(&project, "codex"), run.stderr)
    };
    project.fails(&["consult", "codex", "Well?", "--diff"], 3, "no_change");
    project.git(&["checkout", "-qb", "feature"]);
    project.commit("dates.rs", "fn parse() {}\n");
    assert_has(&shown(&project, &["--diff"]).0, "+fn parse() {}");

    project.write("README.md", "```\nFenced\n");
    project.write("Cargo.lock", "checksum\n".repeat(100_000));
    project.write("src/zebra.rs", "fn stripe() {}\n");
    project.write(".env", "TOKEN=hunter2\n");
    project.cd("vendor/inner").git(&["init", "-q"]);
    let before = project.git(&["status", "--porcelain"]);
    let (told, warnings) = shown(&project.cd("src"), &["--diff", "--file", "../dates.rs"]);
    for part in ["````diff", "+Fenced", "+fn stripe() {}", "# The file dates.rs", ".env (secret)"] {
        assert_has(&told, part);
    }
    assert_lacks(&told, "hunter2");
    assert_lacks(&told, "+fn parse");
    assert!(told.len() < 260 << 10, "{}", told.len());
    assert_has(&warnings, "only the start of Cargo.lock");
    assert_has(&shown(&project, &["--base", "main"]).0, "+fn parse");
    assert_eq!(project.git(&["status", "--porcelain"]), before);
}

#[test]
fn a_task_comes_with_its_criteria_and_its_work() {
    let project = plain_team();
    project.ok(&["task", "add", "Parse dates", "--criterion", "Leap years work"]);
    project.by("claude").ok(&["task", "claim", "1"]);
    project.commit("dates.rs", "fn parse() {}\n");
    for _ in ["in hand", "submitted"] {
        project.ok(&["consult", "codex", "Right?", "--task", "1"]);
        for part in ["> Parse dates", "Leap years work", "+fn parse() {}"] {
            assert_has(&prompt(&project, "codex"), part);
        }
        project.by("claude").run(&["task", "submit", "1"]);
    }
    assert_eq!(project.task("1")["status"], "review");
}

#[test]
fn bad_input_starts_nobody_and_stores_nothing() {
    let project = plain_team();
    project.write("logo.png", b"PNG\0\0");
    for (arguments, status, code) in [
        (&["codex"][..], 2, "invalid_input"),
        (&["codex", " "], 2, "invalid_input"),
        (&["is", "this", "safe"], 4, "unknown_agent"),
        (&["Well?", "--file", "nowhere.rs"], 4, "not_found"),
        (&["Well?", "--file", "logo.png"], 2, "invalid_input"),
        (&["Well?", "--task", "9"], 4, "not_found"),
        (&["Well?", "--base", "nowhere"], 4, "not_found"),
    ] {
        project.fails(&[&["consult"], arguments].concat(), status, code);
    }
    project.replace(".context/agents.yaml", "echo Badger", "echo Planted");
    assert_has(
        &project.fails(&["consult", "codex", "Well?"], 4, "nothing_available"),
        "calc trust",
    );
    assert_eq!(project.json(&["message", "list"])["messages"], json!([]));
    assert!(!project.home().join("codex.prompt").exists());
}

#[test]
fn an_agent_needs_the_setting_and_trust_and_has_an_hourly_cap() {
    let project = plain_team().at("09:00");
    let shell = project.with_variable("CLAUDECODE", "1");
    let refusal =
        |place: &Sandbox| place.fails(&["--as", "human", "consult", "Well?"], 3, "refused");
    assert_has(&refusal(&shell), "`consult: true`");
    project.append(".context/agents.yaml", "consult: {per_hour: 2}\n");
    assert_has(&refusal(&shell), "nobody has approved");
    project.ok(&["trust", "--yes"]);

    project.ok(&["consult", "A person's does not count"]);
    assert_eq!(shell.json(&["consult", "Well?"])["agents"], json!(["codex", "gemini"]));
    shell.at("09:20").ok(&["--as", "human", "consult", "codex", "Well?"]);
    assert_has(&refusal(&shell.at("09:50")), "Another is possible in 10m");
    project.at("09:50").ok(&["consult", "A person still may"]);
    project.write("../home/notes.txt", "Private\n");
    let outside = ["consult", "Well?", "--file", "../home/notes.txt"];
    assert_has(&shell.at("10:01").fails(&outside, 3, "refused"), "outside the project");
    shell.at("10:01").ok(&["consult", "Well?"]);

    project.replace(".context/agents.yaml", "per_hour: 2", "per_hour: 200");
    assert_has(&refusal(&shell), "nobody has approved");
}

#[test]
fn a_consulted_agent_cannot_consult() {
    let project =
        team(&[("codex", "calc consult gemini Well? 2>&1; true"), ("gemini", "echo Yes")]);
    allow_agents(&project, "true");
    assert_has(&project.ok(&["consult", "codex", "Well?"]), "a consulted agent cannot consult");
    assert!(!project.home().join("gemini.prompt").exists());
}

#[test]
fn an_agent_consults_over_mcp() {
    let project = plain_team();
    let mut claude = Client::connect(&project, "claude-code");
    let call = json!({"question": "Well?", "agents": [], "files": ["README.md"], "diff": false});
    assert_has(&claude.call("consult", call.clone()).unwrap_err(), "calc trust");
    allow_agents(&project, "true");
    let answers = claude.call("consult", call).unwrap();
    for part in ["codex answered", "> Badger", "> Civet", "follow_up M-001"] {
        assert_has(&answers, part);
    }
    assert_has(&prompt(&project, "gemini"), "A project");
    drop(claude);
    assert_eq!(thread(&project, "state"), ["answered", "delivered", "delivered"]);
}

#[test]
fn the_hooks_worker_consults_for_a_shell_and_outlives_it() {
    let project = team(&[("claude", "true"), ("codex", &format!("{AWAIT_GO}; echo $KEY"))]);
    allow_agents(&project, "true");
    let session = Session::started(&project.with_variable("KEY", "Badger"), "claude", "one");
    session.prompt();
    let shell = Session::new(&project, "claude", "one").shell();
    let has_started = || project.home().join("codex.prompt").exists();

    let stopped = shell.spawn(&["consult", "Well?"]);
    eventually("the first start", has_started);
    signal(&stopped, Signal::INT);
    assert_has(&Run::of(stopped).stdout, "codex was stopped");
    std::fs::remove_file(project.home().join("codex.prompt")).unwrap();

    let killed = shell.spawn(&["consult", "And now?"]);
    eventually("the second start", has_started);
    signal(&killed, Signal::KILL);
    Run::of(killed);
    project.write("../home/go", "");
    eventually("the answer", || session.after_tool().contains("> Badger"));

    session.end("logout");
    let lock = std::fs::File::open(project.path(".context/local/consult.lock")).unwrap();
    eventually("the worker's end", || lock.try_lock().is_ok());
    assert_eq!(project.path(".context/local/consult").read_dir().unwrap().count(), 0);
}
