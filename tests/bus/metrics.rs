use std::fs::File;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::common::served::Served;
use crate::common::{Run, Sandbox, assert_has, skip, tools};
use crate::mocks::Mock;
use crate::support::{configured, eventually, post, sink_status};

/// Each series of a busy store, with its value.
const EXPECTED: [(&str, u64); 9] = [
    (r#"calc_events_total{topic="task.added"}"#, 2),
    (r#"calc_tasks{status="todo"}"#, 1),
    (r#"calc_tasks{status="doing"}"#, 1),
    (r#"calc_tasks{status="needs_human"}"#, 0),
    (r#"calc_agents{state="working"}"#, 1),
    (r#"calc_agents{state="offline"}"#, 2),
    ("calc_locks", 1),
    (r#"calc_sink_lag_events{sink="a \"b\""}"#, 3),
    (r#"calc_sink_up{sink="a \"b\""}"#, 0),
];

fn busy_store() -> (Sandbox, Served) {
    let webhook = Mock::webhook();
    webhook.log().is_down = true;
    let project = configured(
        json!({"sinks": {"a \"b\"": {"kind": "webhook", "url": webhook.url, "topics": ["tick"]}}}),
    );
    let bus = Served::start(&project);
    ["One", "Two"].into_iter().for_each(|title| drop(project.add(title)));
    project.by("codex").ok(&["task", "next"]);
    project.by("codex").ok(&["lock", "README.md"]);
    (0..3).for_each(|number| post(&bus, "tick", number));
    eventually("the sink failed", || sink_status(&project)["error"].is_string());
    (project, bus)
}

#[test]
fn metrics_show_the_store_and_each_sinks_lag() {
    let (_project, bus) = busy_store();
    let text = bus.get("/metrics").body;
    EXPECTED.iter().for_each(|(series, value)| assert_has(&text, &format!("\n{series} {value}\n")));
}

struct Killed(Child);

impl Drop for Killed {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn query(address: &str, series: &str) -> Option<Value> {
    let series: String = series.bytes().map(|byte| format!("%{byte:02X}")).collect();
    let (mut stream, mut response) = (TcpStream::connect(address).ok()?, String::new());
    stream
        .write_all(format!("GET /api/v1/query?query={series} HTTP/1.0\r\n\r\n").as_bytes())
        .ok()?;
    stream.read_to_string(&mut response).ok()?;
    let mut answer: Value = serde_json::from_str(response.split_once("\r\n\r\n")?.1).ok()?;
    Some(answer.pointer_mut("/data/result/0/value/1")?.take())
}

#[test]
fn the_real_prometheus_scrapes_it() {
    let programs = tools().join("prometheus/usr/bin");
    if !programs.join("prometheus").exists() {
        return skip("Prometheus");
    }
    let (project, bus) = busy_store();
    project.write("metrics.txt", bus.get("/metrics").body);
    let mut lint = project.program(programs.join("promtool"));
    lint.args(["check", "metrics"]).stdin(File::open(project.path("metrics.txt")).unwrap());
    Run::of(lint.spawn().unwrap()).ok();

    let job = json!({
        "job_name": "calc", "scrape_interval": "1s", "authorization": {"credentials": bus.token},
        "static_configs": [{"targets": [bus.address()]}],
    });
    project.write("prometheus.yml", json!({"scrape_configs": [job]}).to_string());
    let mut prometheus = project.program(programs.join("prometheus"));
    prometheus.args([
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=data",
        "--web.listen-address=127.0.0.1:0",
    ]);
    prometheus.stdout(Stdio::null()).stderr(File::create(project.path("log")).unwrap());
    let _prometheus = Killed(prometheus.spawn().unwrap());
    let address = || {
        Some(
            project
                .read("log")
                .split_once("\"Listening on\" address=")?
                .1
                .split_once('\n')?
                .0
                .to_owned(),
        )
    };
    eventually("it scraped", || {
        address().is_some_and(|address| query(&address, "up") == Some(json!("1")))
    });
    for (series, value) in EXPECTED {
        assert_eq!(query(&address().unwrap(), series), Some(json!(value.to_string())), "{series}");
    }
}
