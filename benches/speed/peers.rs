//! CALC beside Taskwarrior, Backlog.md and hcom. The tools take turns, which spreads any drift of
//! the machine over both.

use std::io::{BufRead, BufReader};
use std::time::{Duration, Instant};

use crate::board::{self, Tracker, tasks};
use crate::common::{Sandbox, assert_has};
use crate::measure::{Call, Gauge, heading, mean, median, milliseconds_since, verdict};

const SENDS: usize = 200;
const WAITS: usize = 50;
/// Long enough for either tool's listener to have gone to sleep.
const SETTLING: Duration = Duration::from_millis(250);

/// CALC's figures, then the peer's.
type Pair = [Vec<f64>; 2];

fn row(what: &str, peer: &str, [ours, theirs]: &Pair, target: Option<f64>) {
    let ratio = median(theirs) / median(ours);
    let target = target.map(|least| format!("{least}×, {}", verdict(ratio >= least)));
    println!(
        "| {what} | {peer} | {:.1} | {:.1} | {ratio:.1}× | {:.1}× | {} |",
        median(ours),
        median(theirs),
        mean(theirs) / mean(ours),
        target.unwrap_or_default()
    );
}

/// Adds, claims and lists. Adding grows a board, so each starts half of its rounds short of `size`.
fn trackers(
    peer: fn(usize) -> Tracker,
    size: usize,
    boards: usize,
    rounds: usize,
    gauge: Gauge,
) -> [Pair; 3] {
    let (count, mut figures) = (size - rounds / 2, <[Pair; 3]>::default());
    let ready: Vec<_> = tasks(count).filter(|task| task.is_ready()).collect();
    for _ in 0..boards {
        let tools = [board::calc(count), peer(count)];
        for tool in &tools {
            let listed = tool.ready.ok().matches("Task number").count();
            assert_eq!(listed, ready.len(), "every tool lists the same tasks");
        }
        for task in &ready[..rounds] {
            for (side, tool) in tools.iter().enumerate() {
                let calls = [&tool.add, &(tool.claim)(*task), &tool.ready];
                for (call, figures) in calls.into_iter().zip(&mut figures) {
                    figures[side].push(gauge(call).0);
                }
            }
        }
    }
    figures
}

struct Messenger {
    send: Call,
    wait: Call,
}

fn messengers() -> [Messenger; 2] {
    let (ours, theirs) = (Sandbox::new(), Sandbox::repository());
    theirs.write("../home/.hcom/.tmp/flags/update_check", "");
    let theirs = theirs.with_variable("HCOM_DIR", theirs.home().join(".hcom").to_str().unwrap());
    let hcom = Call::new(&theirs, &["hcom"]);
    for name in ["alfa", "bravo"] {
        hcom.with(&["start", "--as", name]).ok();
    }
    [
        Messenger {
            send: Call::new(&ours.by("codex"), &["calc", "--json", "send", "claude", "Hello"]),
            wait: Call::new(&ours.by("claude"), &["calc", "--json", "inbox", "--wait", "10s"]),
        },
        Messenger {
            send: hcom.with(&["send", "@bravo", "--name", "alfa", "--json", "--", "Hello"]),
            wait: hcom.with(&["listen", "10", "--name", "bravo", "--json"]),
        },
    ]
}

fn sends(rounds: usize, gauge: Gauge) -> Pair {
    let (tools, mut figures) = (messengers(), Pair::default());
    for _ in 0..rounds {
        tools
            .iter()
            .zip(&mut figures)
            .for_each(|(tool, figures)| figures.push(gauge(&tool.send).0));
    }
    figures
}

/// From the start of `send` until a waiting process has printed the message, and until it has exited.
fn deliveries() -> [Pair; 2] {
    let (tools, [mut printed, mut exited]) = (messengers(), <[Pair; 2]>::default());
    for _ in 0..WAITS {
        for (side, tool) in tools.iter().enumerate() {
            let mut waiter = tool.wait.command().spawn().unwrap();
            let (mut output, mut line) =
                (BufReader::new(waiter.stdout.take().unwrap()), String::new());
            std::thread::sleep(SETTLING);
            let (mut send, started) = (tool.send.command(), Instant::now());
            let mut sender = send.spawn().unwrap();
            output.read_line(&mut line).unwrap();
            printed[side].push(milliseconds_since(started));
            assert!(waiter.wait().unwrap().success());
            exited[side].push(milliseconds_since(started));
            assert!(sender.wait().unwrap().success());
            assert_has(&line, "Hello");
        }
    }
    [printed, exited]
}

pub fn run() {
    let version = Call::new(&Sandbox::empty(), &["task", "--version"]).ok();
    heading(
        &format!("Beside Taskwarrior {}, Backlog.md and hcom: medians", version.trim()),
        &["Command", "Peer", "CALC, ms", "Peer, ms", "Faster by", "By the means", "Target"],
    );
    let rows = |peer, size, figures: [Pair; 3], targets: [Option<f64>; 3]| {
        let names = ["`task add`", "`task claim`", "Every ready task"];
        for ((name, figures), target) in names.iter().zip(figures).zip(targets) {
            row(&format!("{name}, {size} tasks"), peer, &figures, target);
        }
    };
    let small = trackers(board::taskwarrior, 100, 10, 20, Call::timed);
    rows("Taskwarrior", "100", small, [Some(2.0), Some(2.0), None]);
    let large = trackers(board::taskwarrior, 10_000, 1, 20, Call::timed);
    rows("Taskwarrior", "10,000", large, [Some(100.0), Some(100.0), Some(100.0)]);
    rows("Backlog.md", "100", trackers(board::backlog, 100, 1, 5, Call::timed), [None; 3]);
    row("`send`", "hcom", &sends(SENDS, Call::timed), Some(2.0));
    let [printed, exited] = deliveries();
    row("`send`, until a waiting `inbox` prints it", "hcom", &printed, Some(2.0));
    row("The same, until that `inbox` exits", "hcom", &exited, None);

    heading("Flushes to disk: means", &["Command", "Peer", "CALC", "The peer"]);
    let [add, claim, _] = trackers(board::taskwarrior, 100, 1, 40, Call::flushes);
    let send = sends(40, Call::flushes);
    for (what, peer, [ours, theirs]) in [
        ("task add", "Taskwarrior", add),
        ("task claim", "Taskwarrior", claim),
        ("send", "hcom", send),
    ] {
        println!("| `{what}` | {peer} | {:.2} | {:.2} |", mean(&ours), mean(&theirs));
    }
}
