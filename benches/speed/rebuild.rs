//! Rebuilding the index, by a command and behind hooks.

use std::time::{Duration, Instant};

use crate::history::{EVENTS_PER_TASK, unindexed};
use crate::measure::{Call, heading, median, milliseconds_since, most, verdict};

const SIZES: [usize; 2] = [10_000, 100_000];
/// Of the cost of an event at the larger size to that at the smaller. Quadratic would be ten.
const MOST_RATIO: f64 = 1.5;
const BETWEEN_HOOKS: Duration = Duration::from_millis(100);
const PATIENCE: Duration = Duration::from_secs(600);

pub fn run() {
    heading(
        "Rebuilding the index",
        &["Events", "Seconds", "µs an event", "Peak MiB", "Lines of progress"],
    );
    let places = SIZES.map(unindexed);
    let [small, large] = [0, 1].map(|size| {
        let (show, started) =
            (Call::new(&places[size], &["calc", "task", "show", "1"]), Instant::now());
        let (mib, run) = show.peak_mib();
        let (seconds, events) = (milliseconds_since(started) / 1e3, SIZES[size] * EVENTS_PER_TASK);
        let (each, lines) =
            (seconds * 1e6 / events as f64, run.stderr.matches("rebuilding").count());
        println!("| {events} | {seconds:.1} | {each:.1} | {mib:.1} | {lines} |");
        each
    });
    println!(
        "\nAn event costs {:.2} times as much: {}",
        large / small,
        verdict(large / small <= MOST_RATIO)
    );

    let place = places[1].by("claude");
    std::fs::remove_dir_all(place.path(".context/cache")).unwrap();
    let (hook, started, mut times) =
        (Call::hook(&place, "PostToolUse"), Instant::now(), Vec::new());
    // A session is briefed by the first of its hooks that finds the index.
    while let (time, run) = hook.timed()
        && run.stdout.is_empty()
    {
        assert!(started.elapsed() < PATIENCE, "nothing rebuilt the index");
        times.push(time);
        std::thread::sleep(BETWEEN_HOOKS);
    }
    println!(
        "With only hooks running it was back in {:.1} s. Meanwhile {} hooks took a median of {:.1} ms, and at most {:.1}.",
        started.elapsed().as_secs_f64(),
        times.len(),
        median(&times),
        most(&times)
    );

    let started = Instant::now();
    let (mib, _) = Call::new(&places[0], &["calc", "doctor"]).peak_mib();
    let (seconds, events) = (started.elapsed().as_secs_f64(), SIZES[0] * EVENTS_PER_TASK);
    println!("`calc doctor` checks {events} events in {seconds:.1} s and {mib:.1} MiB.");
}
