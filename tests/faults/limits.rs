//! Input past each stated limit. The caps are on memory and on processor time, which a busy
//! machine does not use up.

use std::fs::File;
use std::io::Write;
use std::net::TcpStream;

use serde_json::json;

use crate::common::served::Served;
use crate::common::{CALC, Run, Sandbox, assert_has};
use crate::{JOURNAL, STATE, assert_goes_on, project};

const CAPS: [&str; 2] = ["--data=67108864", "--cpu=3"];

/// Runs a command whose stdin never ends.
fn capped(sandbox: &Sandbox, arguments: &[&str]) -> Run {
    let mut calc = sandbox.program("prlimit");
    calc.args(CAPS).args([CALC, "--json"]).args(arguments).stdin(File::open("/dev/zero").unwrap());
    Run::of(calc.spawn().unwrap())
}

/// A file of this many bytes, which takes no room on disk.
fn grow(sandbox: &Sandbox, path: &str, bytes: u64) {
    File::options()
        .append(true)
        .create(true)
        .open(sandbox.path(path))
        .unwrap()
        .set_len(bytes)
        .unwrap();
}

fn nested(depth: usize) -> String {
    "[".repeat(depth) + &"]".repeat(depth)
}

#[test]
fn an_argument_past_its_limit_is_refused_and_one_at_it_is_taken() {
    let sandbox = project();
    grow(&sandbox, "past.jsonl", (256 << 20) + 1);
    grow(&sandbox, "far-past.md", 1 << 40);
    let (word, paths) =
        (|bytes| "x".repeat(bytes), (0..1001).map(|number| number.to_string()).collect::<Vec<_>>());
    let lock = |count| {
        ["lock"].into_iter().chain(paths[..count].iter().map(String::as_str)).collect::<Vec<_>>()
    };
    let refused: [(&[&str], &str); 11] = [
        (&["task", "add", "-"], "too_large"),
        (&["send", "codex", "-"], "too_large"),
        (&["publish", "topic", "-"], "too_large"),
        (&["import", "past.jsonl"], "too_large"),
        (&["import", "far-past.md"], "too_large"),
        (&["--as", &word(129), "task", "add", "A"], "invalid_input"),
        (&["task", "add", "A", "--tag", &word(65)], "invalid_input"),
        (&["publish", &word(201), "{}"], "invalid_input"),
        (&["publish", "topic", &nested(65)], "invalid_input"),
        (&["publish", "topic", &nested(60_000)], "invalid_input"),
        (&lock(1001), "too_large"),
    ];
    for (number, (command, code)) in refused.into_iter().enumerate() {
        let run = capped(&sandbox, command);
        assert_eq!(
            (run.status, &run.json()["error"]["code"]),
            (2, &json!(code)),
            "case {number}: {run:?}"
        );
        assert!(run.stdout.len() < 1000, "case {number} repeats its input");
    }
    assert!(!sandbox.path(JOURNAL).exists());

    sandbox.ok(&["--as", &word(128), "task", "add", "A", "--tag", &word(64)]);
    sandbox.ok(&["publish", &word(200), &nested(64)]);
    sandbox.ok(&lock(1000));
    assert_goes_on(&sandbox);
}

#[test]
fn a_file_of_the_store_past_its_limit_stops_no_command() {
    let sandbox = project();
    sandbox.add("Kept");
    let sizes = [
        (STATE, (4 << 20) + 1),
        (STATE, 1 << 40),
        (".context/LOG.md", 1 << 40),
        (".context/DECISIONS.md", 1 << 40),
    ];
    for (view, bytes) in sizes {
        grow(&sandbox, view, bytes);
        let run = capped(&sandbox, &["task", "list"]).ok();
        assert_has(&format!("{run:?}"), "larger than the limit");
        assert!(sandbox.read(view).len() < 1000);
    }
    for file in ["local/views.json", "agents.yaml", "CHARTER.md"] {
        grow(&sandbox, &format!(".context/{file}"), 1 << 40);
        assert_has(&capped(&sandbox, &["checkin"]).ok().stdout, "Kept");
    }

    let level = |n: usize| format!("l{n}: &l{n} [{}]\n", format!("*l{}, ", n - 1).repeat(9));
    sandbox.write(
        ".context/agents.yaml",
        format!("l0: &l0 [x]\n{}", (1..12).map(level).collect::<String>()),
    );
    assert_has(&format!("{:?}", capped(&sandbox, &["task", "list"]).ok()), "agents.yaml");
}

#[test]
fn the_bus_refuses_what_is_past_its_limits_and_goes_on() {
    let sandbox = project();
    let bus = Served::start(&sandbox);
    let event = json!({"type": "a", "source": "test"});
    assert_eq!(bus.post("/events", &event).status, 200);
    // Each of its threads has a stack, and how many it has depends on the machine.
    let status = std::fs::read_to_string(format!("/proc/{}/status", bus.child.id())).unwrap();
    let used = status.split("VmData:").nth(1).unwrap().split_whitespace().next().unwrap();
    let cap = format!("--data={}", (used.parse::<u64>().unwrap() << 10) + (64 << 20));
    Run::of(
        sandbox
            .program("prlimit")
            .args([&cap, "--cpu=10", "--pid", &bus.child.id().to_string()])
            .spawn()
            .unwrap(),
    )
    .ok();

    let post = |body: &str| bus.send("POST /events", &[], body.as_bytes()).status;
    let with_payload =
        |payload: &str| format!(r#"{{"type": "a", "source": "test", "payload": {payload}}}"#);
    assert_eq!(post(&with_payload(&format!("\"{}\"", "x".repeat(1 << 20)))), 413);
    assert_eq!([65, 500_000].map(|depth| post(&with_payload(&nested(depth)))), [400; 2]);
    assert!(matches!(post(&json!(vec![&event; 1001]).to_string()), 400 | 413));

    let (address, token) = (bus.address(), &bus.token);
    let head = |request: &str, more: &str| {
        format!("{request} HTTP/1.1\r\nHost: {address}\r\nAuthorization: Bearer {token}\r\n{more}")
    };
    let upgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n\
                   Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n";
    let terabyte_frame = [&[0x81, 0xFF][..], &(1_u64 << 40).to_be_bytes()].concat();
    let endless = [
        head(
            "POST /events",
            "Content-Type: application/json\r\nContent-Length: 1099511627776\r\n\r\n",
        )
        .into_bytes(),
        head(
            "POST /events",
            "Content-Type: application/json\r\nTransfer-Encoding: chunked\r\n\r\n10000000000\r\n",
        )
        .into_bytes(),
        head("GET /events", "Endless: ").into_bytes(),
        [head("GET /ws", upgrade).into_bytes(), terabyte_frame].concat(),
    ];
    for (number, start) in endless.iter().enumerate() {
        let (mut stream, mebibyte) = (TcpStream::connect(address).unwrap(), vec![b'x'; 1 << 20]);
        stream.set_write_timeout(Some(std::time::Duration::from_secs(20))).unwrap();
        stream.write_all(start).unwrap();
        assert!(
            (0..256).any(|_| stream.write_all(&mebibyte).is_err()),
            "case {number} was read on and on"
        );
    }
    assert_eq!(bus.post("/events", &event).status, 200);
    assert_eq!(bus.get("/events?after=start").json()["events"].as_array().unwrap().len(), 2);
}
