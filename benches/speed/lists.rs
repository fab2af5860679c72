//! Searches and filtered lists that find the same tasks among 1,000 and among 100,000.

use crate::history;
use crate::measure::{Call, heading, median, verdict};

const SIZES: [usize; 2] = [1_000, 100_000];
const FOUND: usize = 20;
const ROUNDS: usize = 100;
const MOST_RATIO: f64 = 2.0;
const COMMANDS: [&[&str]; 3] = [
    &["search", "walrus"],
    &["task", "list", "--tag", "zoo"],
    &["task", "list", "--owner", "gemini"],
];

pub fn run() {
    let stores = SIZES.map(history::indexed);
    for store in &stores {
        for _ in 0..FOUND {
            store.ok(&["task", "add", "Feed the walrus", "--tag", "zoo", "--to", "gemini"]);
        }
        // The first search builds its index.
        store.ok(COMMANDS[0]);
    }
    heading(
        &format!("Finding {FOUND} tasks among 1,000 and among 100,000: medians"),
        &["Command", "Small, ms", "Large, ms", "Ratio", "Target"],
    );
    for command in COMMANDS {
        let calls = stores.each_ref().map(|store| Call::new(store, &["calc"]).with(command));
        let mut times: [Vec<f64>; 2] = Default::default();
        for _ in 0..ROUNDS {
            for (call, times) in calls.iter().zip(&mut times) {
                let (time, run) = call.timed();
                assert!(run.stdout.matches("walrus").count() >= FOUND, "{run:?}");
                times.push(time);
            }
        }
        let [small, large] = times.each_ref().map(|times| median(times));
        let (name, ratio) = (command.join(" "), large / small);
        println!(
            "| `{name}` | {small:.1} | {large:.1} | {ratio:.2} | {} |",
            verdict(ratio <= MOST_RATIO)
        );
    }
}
