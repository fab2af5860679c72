use std::fs::File;
use std::net::TcpListener;

use serde_json::json;

use crate::common::served::Served;
use crate::common::{Sandbox, assert_has, column};
use crate::support::{configured, eventually, sink_status};

fn with_token(project: &Sandbox) -> Sandbox {
    project.with_variable("CALC_BUS_TOKEN", "shared")
}

#[test]
fn another_machines_events_arrive_in_the_background_once_each_across_an_outage() {
    let desk = with_token(&Sandbox::new());
    let bus = Served::start(&desk);
    let laptop = with_token(
        &configured(json!({"forward": {"url_env": "DESK"}})).with_variable("DESK", &bus.http),
    )
    .by("gemini");
    laptop.add("First");
    let arrived = || desk.json(&["events"])["events"].take();
    eventually("it arrived", || {
        // The forwarder that `calc trust` started, without the variables, may not have left yet.
        laptop.ok(&["objective"]);
        arrived()[0]["payload"]["title"] == "First"
    });
    assert_eq!([&arrived()[0]["source"], &arrived()[0]["topic"]], ["gemini", "task.added"]);
    assert!(arrived()[0]["fields"]["machine"].is_string());
    assert_has(&desk.ok(&["digest"]), "task.added from “gemini” via bus");

    let address = bus.address().to_owned();
    drop(bus);
    // It accepts connections and never answers, so a command that waited for it would time out.
    let silent = TcpListener::bind(&address).unwrap();
    for tick in ["1", "2"] {
        assert_eq!(laptop.run(&["publish", "tick", tick]).ok().stderr, "");
    }
    assert_eq!(sink_status(&laptop)["lag"], 2);
    drop(silent);
    let _bus = Served::with(&desk, &["--http", &address, "--ws", "0"]);
    laptop.ok(&["bus", "forward"]);
    eventually("it caught up", || sink_status(&laptop)["lag"] == 0);
    assert_eq!(column(&arrived(), "topic"), ["task.added", "tick", "tick"]);
}

#[test]
fn a_bus_that_is_told_to_forward_to_itself_or_in_a_ring_does_not_echo() {
    let projects = [(); 2].map(|()| with_token(&Sandbox::new()));
    let buses = projects.each_ref().map(Served::start);
    let forward_to = |project: &Sandbox, bus: &Served| {
        let yaml = format!("bus:\n  forward:\n    url: {}\n    history: true\n", bus.http);
        project.write(".context/agents.yaml", yaml);
        project.fails(&["bus", "forward"], 3, "refused");
        project.ok(&["trust", "--yes"]);
        project.ok(&["bus", "forward"]);
    };
    projects[0].ok(&["publish", "tick", "1"]);
    forward_to(&projects[0], &buses[1]);
    forward_to(&projects[1], &buses[0]);
    projects[1].ok(&["publish", "tock", "1"]);
    projects[1].ok(&["bus", "forward"]);
    for bus in &buses {
        assert_eq!(column(&bus.get("/events").json()["events"], "type"), ["tick", "tock"]);
    }

    let alone = with_token(&Sandbox::new());
    let bus = Served::start(&alone);
    alone.ok(&["publish", "tick", "1"]);
    forward_to(&alone, &bus);
    assert_eq!(column(&bus.get("/events").json()["events"], "type"), ["tick"]);
}

#[test]
fn what_a_hook_writes_is_forwarded_too() {
    let desk = with_token(&Sandbox::new());
    let bus = Served::start(&desk);
    let laptop = with_token(&Sandbox::new());
    laptop.write(".context/agents.yaml", format!("bus:\n  forward:\n    url: {}\n", bus.http));
    laptop.ok(&["trust", "--yes"]);
    let lock = laptop.path(".context/local/bus/forward.lock");
    eventually("the first forwarder has gone", || {
        File::open(&lock).is_ok_and(|lock| lock.try_lock_shared().is_ok())
    });
    let start = json!({"hook_event_name": "SessionStart", "session_id": "one", "source": "startup", "cwd": laptop.dir});
    laptop.run_with_input(&["hook", "claude"], start.to_string()).ok();
    eventually("it arrived", || {
        bus.get("/events?type=agent.checkin").json()["events"][0]["source"] == "claude"
    });
}
