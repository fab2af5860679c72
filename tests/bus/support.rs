//! A stock WebSocket client, and waiting without sleeping for a fixed time.

use std::net::TcpStream;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tungstenite::{Message, WebSocket};

use crate::common::Sandbox;
use crate::common::served::Served;

const PATIENCE: Duration = Duration::from_secs(60);

pub struct Client(pub WebSocket<TcpStream>);

impl Client {
    pub fn named(bus: &Served, name: &str) -> Self {
        let stream = TcpStream::connect(bus.ws.split('/').nth(2).unwrap()).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let url = format!("{}/?token={}&as={name}", bus.ws, bus.token).replace("/ws/?", "/ws?");
        Self(tungstenite::client(url, stream).unwrap().0)
    }

    /// With the cursor that its events start from.
    pub fn subscribed(bus: &Served, topic: &str, after: Option<&str>) -> (Self, String) {
        let mut client = Self::named(bus, "script");
        let answer = client.ask(json!({"op": "subscribe", "topics": [topic], "after": after}));
        (client, answer["cursor"].as_str().unwrap_or_else(|| panic!("{answer}")).to_owned())
    }

    pub fn send(&mut self, command: Value) {
        self.0.send(Message::text(command.to_string())).unwrap();
    }

    /// `None` once the connection is over.
    pub fn try_next(&mut self) -> Option<Value> {
        loop {
            if let Message::Text(text) = self.0.read().ok()? {
                return Some(serde_json::from_str(&text).unwrap());
            }
        }
    }

    #[track_caller]
    pub fn next(&mut self) -> Value {
        self.try_next().expect("the bus said nothing more")
    }

    #[track_caller]
    pub fn ask(&mut self, command: Value) -> Value {
        self.send(command);
        self.next()
    }

    #[track_caller]
    pub fn event(&mut self) -> Value {
        let mut frame = self.next();
        assert_eq!(frame["op"], "event", "{frame}");
        frame["event"].take()
    }
}

#[track_caller]
pub fn eventually(what: &str, mut is_so: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(started.elapsed() < PATIENCE, "it never happened that {what}");
        std::thread::sleep(Duration::from_millis(40));
    }
}

/// Posts an event, which must be accepted.
#[track_caller]
pub fn post(bus: &Served, topic: &str, payload: impl Into<Value>) {
    let response =
        bus.post("/events", &json!({"type": topic, "source": "test", "payload": payload.into()}));
    assert_eq!(response.status, 200, "{response:?}");
}

/// A store whose `agents.yaml` has this approved `bus` section.
pub fn configured(bus: Value) -> Sandbox {
    let project = Sandbox::new();
    project.append(".context/agents.yaml", &format!("\nbus: {bus}\n"));
    project.ok(&["trust", "--yes"]);
    project
}

/// The first sink, as `calc bus status` shows it.
pub fn sink_status(project: &Sandbox) -> Value {
    project.json(&["bus", "status"])["sinks"][0].take()
}
