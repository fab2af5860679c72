//! Carrying on in another real CLI, with mock models that never call `calc`.

use std::time::{Duration, SystemTime};

use calc_core::Timestamp;

use crate::common::agents::{Agents, REAL_CLIS, Step};
use crate::common::{Run, Sandbox, assert_has, assert_lacks, column};
use crate::conversations::{KEY, assert_nowhere};
use crate::session::Session;

const THREE_DAYS: Duration = Duration::from_secs(3 * 24 * 3600);

const TALK: [&str; 2] =
    ["Never add a dependency without asking me", "the uploader should retry three times"];
const WORK: [&str; 7] = [
    "Make the uploader resume broken transfers",
    "Range headers are no good here",
    "uploader.py (uncommitted)",
    "chunks.txt (uncommitted",
    "sh check.sh",
    "AssertionError: offset 4096 is not 8192",
    "the offset is still one chunk short",
];

fn installed() -> Option<(Sandbox, Agents)> {
    let project = Sandbox::repository();
    let agents = Agents::in_project(&project)?;
    agents.sandbox.ok(&["install"]);
    let check = "echo collecting\necho \"using $(cat ../key)\"\necho 'AssertionError: offset 4096 is not 8192' >&2\nexit 1\n";
    project.write("check.sh", check);
    project.write("../key", KEY);
    project.git(&["add", "."]);
    project.git(&["commit", "-qm", "Install CALC"]);
    Some((project, agents))
}

/// Plays one headless session that may run any command. Returns its first request.
fn converse(agents: &Agents, place: &Sandbox, cli: &str, prompt: &str, steps: Vec<Step>) -> String {
    let (model, arguments) = (agents.model(cli), Agents::headless_with_shell(cli, prompt));
    let earlier = model.requests().len();
    model.queue(steps);
    Run::of(place.program(cli).args(arguments).spawn().unwrap());
    model.requests().swap_remove(earlier)
}

fn talk(agents: &Agents, cli: &str) {
    let prompt = format!("How often should uploads be tried? {}. My key is {KEY}", TALK[0]);
    let reply = format!("Storage errors are brief, so {}. I saw {KEY}.", TALK[1]);
    converse(agents, &agents.sandbox, cli, &prompt, vec![Step::Say(reply)]);
}

fn work(agents: &Agents, cli: &str, is_limited: bool) {
    let write = Step::Write(agents.sandbox.path("uploader.py"), "OFFSET = 4096\n".to_owned());
    let last_words = "I added resuming, but the offset is still one chunk short.";
    let mut steps = vec![
        write.after_saying("Range headers are no good here, since the proxy strips them."),
        Step::shell("echo 4096 > chunks.txt"),
    ];
    steps.extend(match is_limited {
        true => [
            Step::shell("sh check.sh").after_saying(last_words),
            Step::Limit { resets_at: 4_000_000_000 },
        ],
        // The reminder that follows is answered with "Done."
        false => [Step::shell("sh check.sh"), Step::say(last_words)],
    });
    converse(agents, &agents.sandbox, cli, WORK[0], steps);
}

/// The first request of each of these CLIs, started three days later.
fn carry_on(agents: &Agents, project: &Sandbox, next: &[&str]) -> Vec<String> {
    let later = Timestamp::from(SystemTime::now() + THREE_DAYS).to_string();
    let place = agents.sandbox.with_variable("CALC_NOW", &later);
    let first_request = |cli: &str| {
        let request = converse(agents, &place, cli, "carry on", Vec::new());
        let arrivals = project.json(&["events", "--topic", "agent.checkin"]);
        assert_eq!(column(&arrivals["events"], "time").pop().unwrap(), later);
        let own = project.json(&["session", "list", "--agent", cli]);
        project.ok(&["session", "forget", own["sessions"][0]["id"].as_str().unwrap()]);
        request
    };
    next.iter().copied().map(first_request).collect()
}

#[track_caller]
fn assert_told(request: &str, facts: &[&str]) {
    let briefing = &request[request.find("[CALC] Background").unwrap()..];
    for fact in facts {
        assert!(briefing.contains(fact), "{fact:?} did not reach the model: {briefing:.5000}");
    }
}

fn the_others_carry_on_after(cli: &str, is_limited: bool, next: &[&str]) {
    let Some((project, agents)) = installed() else { return };
    talk(&agents, cli);
    work(&agents, cli, is_limited);
    for request in carry_on(&agents, &project, next) {
        assert_told(&request, &[&TALK[..], &WORK].concat());
        assert_told(
            &request,
            &[if is_limited { "It stopped at a usage limit" } else { "It was closed" }],
        );
        assert_lacks(&request, "“Done.”");
    }
    let turns = project.ok(&["session", "show", "2", "--turn", "1"]);
    for once in [WORK[0], WORK[1], "Changed uploader.py", WORK[4], WORK[6]] {
        assert_eq!(turns.matches(once).count(), 1, "{once} in {turns}");
    }
    assert_nowhere(&project, KEY);
    let sessions = project.json(&["session", "list"])["sessions"].take();
    assert_eq!([&sessions[1]["turns"], &sessions[1]["tokens"]], [1, 15]);
    assert_lacks(&project.ok(&["doctor"]), "could not be read");
}

#[test]
fn the_others_carry_on_after_claude() {
    the_others_carry_on_after("claude", false, &["codex", "gemini"]);
}

#[test]
fn the_others_carry_on_after_codex() {
    the_others_carry_on_after("codex", false, &["claude", "gemini"]);
}

#[test]
fn the_others_carry_on_after_gemini() {
    the_others_carry_on_after("gemini", false, &["claude", "codex"]);
}

#[test]
fn the_others_carry_on_after_copilot() {
    the_others_carry_on_after("copilot", false, &["claude", "codex"]);
}

#[test]
fn the_others_carry_on_after_opencode() {
    the_others_carry_on_after("opencode", false, &["claude", "copilot"]);
}

#[test]
fn the_others_carry_on_after_claudes_usage_limit() {
    the_others_carry_on_after("claude", true, &["codex", "gemini", "copilot", "opencode"]);
}

#[test]
fn the_others_carry_on_after_codexs_usage_limit() {
    the_others_carry_on_after("codex", true, &["claude", "gemini"]);
}

/// The 200 turns are played through the hooks, since a real CLI takes seconds for each.
#[test]
fn a_long_sessions_first_instruction_and_last_turn_reach_the_other_clis() {
    let Some((project, agents)) = installed() else { return };
    let session = Session::started(&project, "claude", "long");
    session.ask("Port the billing module. Never round money with floats.");
    for step in 2..200 {
        session.stop(&format!(
            "Step {step} is done, and I kept the old name only in the tests. {}",
            "It works. ".repeat(40)
        ));
        session.ask(&format!("Now do step {step}, and don't rename file {step}."));
    }
    session.ask("Last, convert the ledger export.");
    session.stop("The ledger export needs a currency column first.");
    let facts = [
        "Never round money with floats",
        "convert the ledger export",
        "needs a currency column first",
        "did not fit",
    ];
    assert!(Session::new(&project, "claude", "next").start("startup").len() <= 9000);
    for request in carry_on(&agents, &project, &["codex", "gemini"]) {
        assert_told(&request, &facts);
    }
}

#[test]
fn sessions_from_before_the_install_are_found_and_imported_once() {
    let project = Sandbox::repository();
    let Some(agents) = Agents::in_project(&project) else { return };
    project.write("check.sh", "echo 'AssertionError: offset 4096 is not 8192'; exit 1");
    REAL_CLIS.iter().for_each(|cli| work(&agents, cli, false));
    std::fs::create_dir(project.path("../project-two")).unwrap();
    talk_elsewhere(&agents);

    let installed = agents.sandbox.ok(&["install"]);
    assert_has(&installed, "recorded on this machine");
    assert_has(&installed, "Found 5 earlier sessions");
    assert_eq!(project.json(&["session", "import"])["imported"], 5);
    assert_eq!(
        column(&project.json(&["session", "list"])["sessions"], "agent"),
        ["opencode", "copilot", "gemini", "codex", "claude"]
    );
    for id in ["1", "2", "3", "4", "5"] {
        let recap = project.ok(&["session", "show", id]);
        for fact in [WORK[0], WORK[1], "uploader.py", WORK[4], WORK[5], WORK[6]] {
            assert_has(&recap, fact);
        }
    }
    project.ok(&["session", "forget", "2"]);
    let again = project.json(&["session", "import"]);
    assert_eq!([&again["imported"], &again["skipped"]], [0, 5]);
}

/// A session in a folder whose name starts like the project's.
fn talk_elsewhere(agents: &Agents) {
    converse(
        agents,
        &agents.sandbox.cd("../project-two"),
        "claude",
        "Not this project's",
        Vec::new(),
    );
}
