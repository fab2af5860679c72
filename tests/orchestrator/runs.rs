//! What runs used, and reading them back.

use std::io::{BufRead, BufReader};

use serde_json::{Value, json};

use crate::common::{Run, Sandbox, assert_has, assert_lacks};
use crate::team::{DILIGENT, eventually, runs, team};

/// A line of Claude Code's stream.
fn answer(id: &str, tokens: u64, block: Value) -> Value {
    let message = json!({"id": id, "usage": {"input_tokens": tokens}, "content": [block]});
    json!({"type": "assistant", "message": message})
}

fn said(id: &str, tokens: u64, text: &str) -> Value {
    answer(id, tokens, json!({"type": "text", "text": text}))
}

fn stream(project: &Sandbox, name: &str, lines: &[Value]) {
    let text: String = lines.iter().map(|line| format!("{line}\n")).collect();
    project.write(&format!("../home/{name}"), text);
}

#[test]
fn subagents_and_runs_that_were_cut_off_count_towards_the_cap() {
    let mut subagents = said("b", 50_005, "Looked.");
    subagents["parent_tool_use_id"] = json!("call");
    let cut_off = vec![said("a", 30, "One"), said("a", 30, "Two"), subagents];
    let whole = vec![json!({"type": "result", "result": "Done", "usage": {"input_tokens": 30},
        "modelUsage": {"large": {"inputTokens": 30}, "small": {"inputTokens": 50_005}}, "total_cost_usd": 0.2})];
    for (lines, end, amount) in
        [(cut_off, "kill -9 $$", "50,035 tokens"), (whole, "touch work", "50,035 tokens, $0.20")]
    {
        let script = format!("cat ~/stream; {end}");
        let project = team(&[("ann", &script)], "parallel: 1, max_tokens: 1000");
        stream(&project, "stream", &lines);
        project.add("One");
        project.add("Two");
        assert_eq!(project.json(&["orchestrate"])["ending"], "token_cap");
        assert_eq!(runs(&project).len(), 1);
        assert_has(&project.ok(&["runs"]), amount);
        assert_has(&project.ok(&["usage", "--task", "T-001"]), amount);
    }
}

#[test]
fn a_run_is_followed_as_it_goes_and_reads_the_same_afterwards() {
    let script = "cat ~/first; until [ -e ~/go ]; do sleep 0.05; done; cat ~/second; touch work";
    let project = team(&[("ann", script)], "timeout: 2m");
    let key = concat!("sk-ant-", "api03-", "Qw7Er9Ty2Ui4Op6As8Df1Gh3Jk5Lz0Xc");
    let call = json!({"type": "tool_use", "name": "Bash", "input": {"command": "make test"}});
    let result =
        json!({"type": "tool_result", "is_error": true, "content": format!("bad key {key}")});
    stream(&project, "first", &[said("a", 5, "Testing \x1b[2Jfirst."), answer("a", 5, call)]);
    let failure = json!({"type": "user", "message": {"content": [result]}});
    stream(&project, "second", &[failure, said("b", 7, "Mended.\nAll pass.")]);
    project.add("Mend it");
    project.fails(&["runs", "R-001"], 4, "not_found");
    let orchestrator = project.spawn(&["orchestrate", "--once"]);
    eventually("the run starts", || runs(&project).len() == 1);

    let mut follower = project.spawn(&["runs", "r1", "--follow"]);
    let mut followed = String::new();
    for line in BufReader::new(follower.stdout.take().unwrap()).lines().map(Result::unwrap) {
        if line == "* Bash make test" {
            assert_has(&project.ok(&["runs", "r1"]), "--follow shows the rest");
            project.write("../home/go", "");
        }
        followed += &(line + "\n");
    }
    for process in [follower, orchestrator] {
        Run::of(process).ok();
    }
    assert_has(
        &followed,
        "* Bash make test\n  ! bad key [masked]\n> Mended.\n> All pass.\nfinished after",
    );
    assert_has(&followed, "12 tokens");
    assert_lacks(&followed, "\x1b");
    let project = project.by("ann");
    assert_eq!(project.ok(&["runs", "r1"]), followed);
    assert_eq!(
        project.json(&["runs", "r1"])["steps"][1],
        json!({"kind": "tool", "text": "Bash make test"})
    );
}

#[test]
fn a_blind_reviewer_cannot_read_the_authors_run() {
    let project = team(&[("ann", DILIGENT), ("bob", DILIGENT)], "");
    project.add("Write it");
    project.ok(&["orchestrate", "--once"]);
    assert_has(&project.by("bob").fails(&["runs", "r1"], 3, "refused"), "calc review show");
    assert_has(&project.by("ann").ok(&["runs", "r1"]), "| Wrote it.");
    project.ok(&["orchestrate"]);
    assert_has(&project.by("bob").ok(&["runs", "r1"]), "| Wrote it.");
}
