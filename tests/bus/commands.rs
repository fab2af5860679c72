use std::io::{BufRead, BufReader};

use serde_json::{Value, json};

use crate::common::served::Served;
use crate::common::{Run, Sandbox, assert_has, assert_lacks};
use crate::support::{Client, eventually, post};

#[test]
fn status_and_the_digest_say_whether_it_is_running() {
    let project = Sandbox::new();
    let bus = Served::start(&project);
    let _client = Client::named(&bus, "script");
    let serving = format!("serving at {} and {}, to 1 client", bus.http, bus.ws);
    eventually("the client was counted", || project.ok(&["status"]).contains(&serving));
    assert_has(&project.ok(&["digest"]), &format!("## Bus\n- {serving}"));

    let start = r#"{"hook_event_name": "SessionStart", "session_id": "a", "source": "startup"}"#;
    assert_has(&project.run_with_input(&["hook", "claude"], start).ok().stdout, &serving);

    let second = Served::start(&project);
    drop(bus);
    eventually("the second took over", || project.json(&["status"])["bus"]["http"] == second.http);
    drop(second);
    assert_eq!(project.json(&["status"])["bus"]["running"], false);
    assert_lacks(&project.ok(&["digest"]), "## Bus");
    assert_has(&project.fails(&["bus", "subscribe"], 4, "nothing_available"), "calc serve");
}

#[test]
fn an_agent_with_no_store_uses_another_machines_bus() {
    let project = Sandbox::new();
    let bus = Served::start(&project);
    let stranger = Sandbox::empty().with_variable("CALC_BUS_URL", &bus.http).by("gemini");
    assert_has(&stranger.fails(&["bus", "publish", "a", "1"], 3, "refused"), "CALC_BUS_TOKEN");
    let remote = stranger.with_variable("CALC_BUS_TOKEN", &bus.token);
    remote.fails(&["bus", "publish", "no spaces", "1"], 2, "invalid_input");
    remote.fails(
        &["bus", "publish", "a", "1", "--url", &bus.http.replace("http", "https")],
        1,
        "system",
    );
    remote.ok(&["bus", "publish", "build.done", r#"{"ok": true}"#]);
    let event = project.json(&["bus", "subscribe", "build.*", "--after", "start", "-n", "1"]);
    assert_eq!([&event["source"], &event["payload"]], [&json!("gemini"), &json!({"ok": true})]);

    let request =
        project.by("claude").spawn(&["bus", "request", "gemini", "How many?", "--wait", "1m"]);
    let asked = remote.json(&["bus", "listen", "-n", "1"]);
    remote.ok(&["bus", "respond", asked["id"].as_str().unwrap(), "Three", "--payload", "3"]);
    assert_has(&Run::of(request).ok().stdout, "> Three");
    remote.fails(&["bus", "request", "codex", "Anyone?", "--wait", "1s"], 5, "timed_out");
}

#[test]
fn subscribe_rides_out_a_restart() {
    let project = Sandbox::new();
    let bus = Served::start(&project);
    post(&bus, "tick", 1);
    let mut follower =
        project.spawn(&["--json", "bus", "subscribe", "--after", "start", "-n", "3"]);
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines();
    let mut next = || {
        serde_json::from_str::<Value>(&lines.next().unwrap().unwrap()).unwrap()["payload"].take()
    };
    assert_eq!(next(), 1);
    drop(bus);
    project.ok(&["publish", "tick", "2"]);
    let bus = Served::start(&project);
    assert_eq!(next(), 2);
    post(&bus, "tick", 3);
    assert_eq!(next(), 3);
    Run::of(follower).ok();
}
