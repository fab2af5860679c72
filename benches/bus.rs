//! `calc serve` on loopback: durable throughput, latency to many subscribers, and memory.
//!
//!     cargo bench --bench bus

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tungstenite::Message;

#[path = "../tests/common/mod.rs"]
mod common;

use common::Sandbox;
use common::served::Served;

const SENDERS: usize = 32;
const SENDING: Duration = Duration::from_secs(10);
const SUBSCRIBERS: usize = 100;
const TICKS: u32 = 2000;
const TICK: Duration = Duration::from_millis(10);

/// One connection, with one post at a time, each waiting until its event is durable.
struct Sender<'a>(&'a Served, BufReader<TcpStream>);

impl<'a> Sender<'a> {
    fn new(bus: &'a Served) -> Self {
        let stream = TcpStream::connect(bus.address()).unwrap();
        stream.set_nodelay(true).unwrap();
        Self(bus, BufReader::new(stream))
    }

    fn post(&mut self, body: &str) {
        let (token, length) = (&self.0.token, body.len());
        let request = format!(
            "POST /events HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\nContent-Length: {length}\r\n\r\n{body}"
        );
        self.1.get_mut().write_all(request.as_bytes()).unwrap();
        let head: Vec<String> = self
            .1
            .by_ref()
            .lines()
            .map(Result::unwrap)
            .take_while(|line| !line.is_empty())
            .collect();
        assert_eq!(head[0], "HTTP/1.1 200 OK");
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
        self.1.read_exact(&mut vec![0; length.parse().unwrap()]).unwrap();
    }
}

fn envelope(payload: Value) -> String {
    let event = json!({
        "type": "agent.context_share", "source": "gemini", "machine": "laptop", "timestamp": "2026-04-02T08:30:00Z",
        "session_id": "gemini-ttys004", "pane_id": "/dev/ttys004", "payload": payload,
    });
    event.to_string()
}

/// How many events were stored, and how many that is a second.
fn throughput(bus: &Served, senders: usize) -> (usize, f64) {
    let (started, body) = (Instant::now(), envelope(json!({"task": "reading the billing module"})));
    let send = || {
        let mut sender = Sender::new(bus);
        std::iter::from_fn(|| (started.elapsed() < SENDING).then(|| sender.post(&body))).count()
    };
    let stored = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..senders).map(|_| scope.spawn(send)).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).sum()
    });
    (stored, stored as f64 / started.elapsed().as_secs_f64())
}

/// From the time that each post was due, to its arrival at each subscriber. Sorted.
fn latencies(bus: &Served) -> Vec<Duration> {
    let subscribe = |_| {
        let (mut socket, _) =
            tungstenite::connect(format!("{}/?token={}", bus.ws, bus.token)).unwrap();
        socket.send(Message::text(r#"{"op": "subscribe", "topic": "agent.*"}"#)).unwrap();
        socket.read().unwrap();
        socket
    };
    let sockets: Vec<_> = (0..SUBSCRIBERS).map(subscribe).collect();
    let first = Instant::now() + Duration::from_millis(500);
    let subscribers = sockets.into_iter().map(|mut socket| {
        std::thread::spawn(move || {
            let arrival = |tick| {
                // A ping may come between two events.
                let frame = std::iter::repeat_with(|| socket.read().unwrap())
                    .find(Message::is_text)
                    .unwrap();
                let late = (first + TICK * tick).elapsed();
                assert!(frame.to_text().unwrap().contains(&format!(r#""tick":{tick}}}"#)));
                late
            };
            (0..TICKS).map(arrival).collect::<Vec<_>>()
        })
    });
    let (subscribers, mut sender) = (subscribers.collect::<Vec<_>>(), Sender::new(bus));
    for tick in 0..TICKS {
        std::thread::sleep((first + TICK * tick).saturating_duration_since(Instant::now()));
        sender.post(&envelope(json!({ "tick": tick })));
    }
    let mut all: Vec<_> =
        subscribers.into_iter().flat_map(|thread| thread.join().unwrap()).collect();
    all.sort();
    all
}

fn peak_mib(bus: &Served) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{}/status", bus.child.id())).ok()?;
    let kib = status.split_once("VmHWM:")?.1.split_whitespace().next()?;
    Some(kib.parse::<f64>().ok()? / 1024.0)
}

fn main() {
    let project = Sandbox::new();
    let bus = Served::start(&project);
    let [(few, alone), (many, together)] = [1, SENDERS].map(|senders| throughput(&bus, senders));
    let latencies = latencies(&bus);
    let milliseconds =
        |percent: usize| latencies[(latencies.len() - 1) * percent / 100].as_secs_f64() * 1000.0;
    let memory =
        peak_mib(&bus).map_or("not known here".to_owned(), |peak| format!("{peak:.0} MiB"));
    drop(bus);
    let stored = &project.json(&["events", "-n", "0"])["omitted"];
    assert_eq!(stored, few + many + TICKS as usize, "a kill loses no event that was accepted");

    println!("Durable events a second, 1 sender:   {alone:.0}");
    println!(
        "The same, {SENDERS} senders:                {together:.0}, {:.1} times as many (target: 5000)",
        together / alone
    );
    println!(
        "Publish to {SUBSCRIBERS} subscribers, ms:      p50 {:.1}, p99 {:.1}, most {:.1} (target: p99 under 20)",
        milliseconds(50),
        milliseconds(99),
        milliseconds(100)
    );
    println!(
        "The server's peak memory:            {memory}, with {stored} events (target: under 100)"
    );
}
