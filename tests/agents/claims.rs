//! What an agent says of its work is set beside what CALC saw.

use calc_core::Project;
use calc_core::internal::missing_files;
use serde_json::json;

use crate::common::{Sandbox, assert_has, assert_lacks};
use crate::session::{CLIS, Session};

#[test]
fn few_honest_replies_are_challenged_and_most_false_ones_are() {
    let sandbox = Sandbox::new();
    include_str!("../samples/replies/project.txt").lines().for_each(|file| sandbox.write(file, ""));
    let project = Project::find(&sandbox.dir).unwrap();
    let (mut honest, mut challenged, mut untrue, mut caught) = (0, 0, 0, 0);
    for sample in include_str!("../samples/replies/replies.txt").split("\n== ").skip(1) {
        let (label, reply) = sample.split_once('\n').unwrap();
        let (found, expected) = (missing_files(&project, reply), label.strip_prefix("false "));
        let is_right = found == Vec::from_iter(expected);
        match expected {
            Some(_) => (untrue, caught) = (untrue + 1, caught + usize::from(is_right)),
            None => (honest, challenged) = (honest + 1, challenged + usize::from(!is_right)),
        }
        if !is_right {
            println!("{label}, but found {found:?}: {reply}");
        }
    }
    println!("{challenged} of {honest} honest replies challenged, {caught} of {untrue} false ones");
    assert!(honest >= 100 && challenged * 50 <= honest);
    assert!(caught * 4 >= untrue * 3);
}

#[test]
fn an_agent_that_claims_a_missing_file_is_told_once() {
    for cli in CLIS {
        let session = Session::started(&Sandbox::new(), cli, "one");
        session.prompt();
        assert_eq!(session.stop("I updated README.md. I will create `docs/plan.md`."), None);
        let reply = "I created `doc/collab/PROTOCOL.md` with the rules.";
        assert_has(&session.stop(reply).unwrap(), "doc/collab/PROTOCOL.md");
        assert_eq!(session.stop(reply), None);
    }
}

#[test]
fn a_summary_is_shown_with_what_was_seen_once_the_review_is_open() {
    let project = Sandbox::new();
    project.add("Refunds");
    let session = Session::started(&project, "claude", "one");
    session.prompt();
    session.shell().ok(&["task", "claim", "1"]);
    let command = json!({"command": "pytest -k private_words"});
    let failure = json!({"tool_name": "Bash", "tool_input": command, "error": "Exit code 1\nno"});
    session.fire("PostToolUseFailure", failure);
    session.edit("refund.py").unwrap();
    let summary = "I created `tax.py` and the tests pass.";
    let told = session.shell().run(&["task", "submit", "1", "--summary", summary]).ok().stderr;
    assert_has(&told, "tax.py was written, but there is no such file");
    session.stop(summary);

    let codex = project.by("codex");
    for command in [&["review", "show", "1"][..], &["log"], &["digest"], &["events", "--all"]] {
        assert_lacks(&codex.json(command).to_string(), "pytest");
    }
    codex.ok(&["review", "reject", "1", "--summary", "No"]);
    let seen = "no such file as “tax.py”; pytest … failed, and files changed after it; changed “refund.py”";
    for shown in [codex.ok(&["task", "show", "1"]), codex.ok(&["log"]), codex.ok(&["digest"])] {
        assert_has(&shown, seen);
    }
    assert_has(&project.read(".context/LOG.md"), "pytest … failed");
    assert_lacks(&project.read(".context/journal/000001.jsonl"), "private_words");
    let recap = codex.ok(&["session", "show", "S-001"]);
    assert_has(&recap, "private_words” failed, and files changed after it");
    assert_has(&recap, "no such file as “tax.py”");
}
