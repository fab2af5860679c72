use serde_json::json;

use crate::common::mcp::Client;
use crate::common::{Sandbox, assert_has, column};
use crate::session::Session;

#[test]
fn the_tools_are_few_and_their_schemas_small() {
    let tools =
        Client::connect(&Sandbox::empty(), "any").request("tools/list", json!({}))["tools"].take();
    assert!((1..=12).contains(&column(&tools, "name").len()));
    assert!(tools.to_string().len() < 8000, "{}", tools.to_string().len());
    let schema = |name: &str| {
        tools.as_array().unwrap().iter().find(|tool| tool["name"] == name).unwrap()["inputSchema"]
            .clone()
    };
    assert_eq!(
        schema("review")["properties"]["severity"]["enum"],
        json!(["blocker", "major", "minor", "nit"])
    );
    assert_eq!(schema("task")["properties"]["priority"], json!({"type": "integer"}));
    assert_has(&schema("task")["properties"]["status"].to_string(), "needs_human");
    assert_eq!(schema("checkout")["required"], json!(["summary"]));
}

#[test]
fn a_task_goes_through_review_over_mcp() {
    let project = Sandbox::new();
    let mut claude = Client::connect(&project, "claude-code");
    let mut gemini = Client::connect(&project, "gemini-cli-mcp-client");
    claude
        .call("task", json!({"action": "add", "title": "Parse dates", "id": null, "wrote": []}))
        .unwrap();
    claude.call("task", json!({"action": "next"})).unwrap();
    assert_has(
        &gemini.call("task", json!({"action": "claim", "id": "1"})).unwrap_err(),
        "taken by claude",
    );
    project.write("dates.rs", "fn parse() {}\n");
    claude.call("task", json!({"action": "submit", "id": "1"})).unwrap();
    gemini.call("review", json!({"action": "approve", "id": "T-001-R"})).unwrap();
    assert_eq!(project.task("1")["status"], "done");
    gemini.call("message", json!({"action": "send", "to": "claude", "text": "Nice"})).unwrap();
    assert_has(
        &claude.call("message", json!({"action": "inbox"})).unwrap(),
        "from gemini:\n> Nice",
    );
    claude.call("checkout", json!({"summary": "Dates parse"})).unwrap();
    assert_has(&project.git(&["-C", ".context", "show", "HEAD:LOG.md"]), "Dates parse");
}

#[test]
fn work_without_a_task_is_put_up_for_review_over_mcp() {
    let project = Sandbox::new();
    project.write("dates.rs", "fn parse() {}\n");
    let request = json!({"action": "request", "title": "Parse dates", "to": "codex"});
    let requested = Client::connect(&project, "claude-code").call("review", request).unwrap();
    assert_has(&requested, "T-001-R");
    assert_has(&project.by("codex").ok(&["review", "show", "T-001-R"]), "+fn parse() {}");
}

#[test]
fn each_call_acts_as_the_session_that_made_it() {
    let project = Sandbox::new();
    Session::started(&project, "codex", "first");
    Session::started(&project, "codex", "second");
    let mut codex = Client::connect(&project, "codex-mcp-client");
    for (thread, path) in [("second", "a"), ("first", "b")] {
        codex.thread = Some(thread);
        codex.call("lock", json!({"action": "take", "paths": [path]})).unwrap();
    }
    // Claude Code does not restart a server after /clear, so the id in its environment is stale.
    let before = Session::started(&project, "claude", "before");
    let mut claude = Client::connect(&before.shell(), "claude-code");
    before.end("clear");
    Session::new(&project, "claude", "after").start("clear");
    claude.call("lock", json!({"action": "take", "paths": ["c"]})).unwrap();
    assert_eq!(
        column(&project.json(&["locks"])["locks"], "holder"),
        ["codex-2", "codex", "claude"]
    );
}

#[test]
fn a_bad_call_is_told_the_next_step() {
    let project = Sandbox::repository();
    let mut client = Client::connect(&project, "any");
    assert_has(&client.call("status", json!({})).unwrap_err(), "calc install");
    project.ok(&["init"]);
    client.call("status", json!({})).unwrap();
    for (tool, arguments, hint) in [
        ("trust", json!({}), "Use one of: checkin"),
        ("task", json!({"action": "land"}), "list, show"),
        ("task", json!({"action": "add"}), "missing field `title`"),
        ("lock", json!({"action": "release", "force": true}), "not an argument"),
    ] {
        assert_has(&client.call(tool, arguments).unwrap_err(), hint);
    }
}

#[test]
fn a_client_may_leave_before_it_says_hello() {
    assert_eq!(Sandbox::empty().ok(&["mcp"]), "");
}

#[test]
fn each_tool_says_what_it_does_to_the_store() {
    let tools =
        Client::connect(&Sandbox::empty(), "any").request("tools/list", json!({}))["tools"].take();
    let with = |hint: &str, value: bool| {
        let tools = tools.as_array().unwrap().iter();
        let tools = tools.filter(|tool| tool["annotations"][hint] == value);
        tools.map(|tool| tool["name"].as_str().unwrap()).collect::<Vec<_>>()
    };
    assert_eq!(with("readOnlyHint", true), ["status", "digest", "search", "session"]);
    assert_eq!(
        with("idempotentHint", true),
        ["checkin", "status", "digest", "search", "session", "lock"]
    );
    assert_eq!(with("destructiveHint", false), column(&tools, "name"));
    assert_eq!(with("openWorldHint", true), ["consult"]);
}

#[test]
fn a_model_may_fill_every_unused_argument_with_an_empty_value() {
    let project = Sandbox::new();
    let mut client = Client::connect(&project, "claude-code");
    let tools = client.request("tools/list", json!({}))["tools"].take();
    for (tool, meant) in [
        ("checkin", json!({"budget": 5000})),
        ("task", json!({"action": "add", "title": "Parse dates"})),
        ("task", json!({"action": "claim", "id": "1"})),
        ("message", json!({"action": "send", "to": "codex", "text": "Hello"})),
        ("message", json!({"action": "ask", "to": "codex", "text": "Ready?"})),
        ("lock", json!({"action": "take", "paths": ["a.rs"]})),
        ("record", json!({"action": "decide", "title": "Use UTC", "why": "Logs merge"})),
        ("digest", json!({"budget": 5000})),
        ("checkout", json!({"summary": "Began"})),
    ] {
        let listed = tools.as_array().unwrap().iter().find(|listed| listed["name"] == tool);
        let mut arguments = meant;
        for (name, field) in listed.unwrap()["inputSchema"]["properties"].as_object().unwrap() {
            let filler = match field["type"].as_str().unwrap() {
                "array" => json!([""]),
                "boolean" => json!(false),
                "integer" => json!(0),
                _ => json!(""),
            };
            arguments.as_object_mut().unwrap().entry(name).or_insert(filler);
        }
        client.call(tool, arguments.clone()).unwrap_or_else(|error| panic!("{arguments}: {error}"));
    }
    assert_eq!(project.task("1")["priority"], 0, "zero counts where the action takes a number");
    let blank = client.call("task", json!({"action": "add", "title": ""})).unwrap_err();
    assert_has(&blank, "title");
}

#[test]
fn a_snapshot_that_fails_at_a_check_out_is_reported() {
    let project = Sandbox::new();
    project.write(".git/calc/HEAD", "garbage");
    let result =
        Client::connect(&project, "claude-code").call("checkout", json!({"summary": "Done"}));
    assert_has(&result.unwrap(), "warning: the handoff is stored, but no snapshot was taken");
}

#[test]
fn a_hint_suggests_only_what_the_tools_can_do() {
    let project = Sandbox::new();
    project.ok(&["task", "add", "For Gemini", "--to", "gemini"]);
    let mut claude = Client::connect(&project, "claude-code");
    let refused = claude.call("task", json!({"action": "claim", "id": "1"})).unwrap_err();
    assert!(
        refused.ends_with("meant for gemini. Take another with the task tool's `next`."),
        "{refused}"
    );
    let id = project.add("For anyone");
    let refused = claude.call("task", json!({"action": "done", "id": id})).unwrap_err();
    assert_has(&refused, "Add `commit` or `wrote`, or say why not with `no_evidence`.");
    assert_has(&project.by("claude").run(&["task", "claim", "1"]).stderr, "--force");
}
