//! Whole `calc` processes on a store of 100 tasks and on one of 100,000, side by side.
//!
//!     cargo bench --bench scale

use std::time::Instant;

use serde_json::json;

#[path = "../tests/common/mod.rs"]
mod common;

use common::Sandbox;

const SIZES: [usize; 2] = [100, 100_000];
const ROUNDS: usize = 200;
const TARGET: f64 = 1.5;

/// Each task has a 200-byte body, three in ten are closed, and every fourth waits on the one before.
fn seeded(tasks: usize) -> Sandbox {
    let issue = |number: usize| {
        let status = if number % 10 < 3 { "closed" } else { "open" };
        let waits = number
            .is_multiple_of(4)
            .then(|| json!([{"depends_on_id": format!("b-{}", number - 1), "type": "blocks"}]));
        let (id, title) = (format!("b-{number}"), format!("Task number {number}"));
        format!(
            "{}\n",
            json!({"id": id, "title": title, "description": "word ".repeat(40), "status": status, "dependencies": waits})
        )
    };
    let sandbox = Sandbox::new().by("codex");
    sandbox.write("issues.jsonl", (1..=tasks).map(issue).collect::<String>());
    sandbox.ok(&["import", "issues.jsonl"]);
    sandbox
}

fn main() {
    let stores = SIZES.map(seeded);
    let commands: [&[&str]; 6] = [
        &["task", "add", "One more"],
        &["task", "next"],
        &["task", "show", "T-050"],
        &["digest"],
        &["send", "claude", "Hello"],
        &["lock", "src/main.rs"],
    ];
    let mut times = commands.map(|_| SIZES.map(|_| Vec::new()));
    for _ in 0..ROUNDS {
        // Taking turns spreads any drift of the machine over both sizes.
        for (size, store) in stores.iter().enumerate() {
            let mut claimed = String::new();
            for (command, times) in commands.iter().zip(&mut times) {
                let started = Instant::now();
                let printed = store.ok(command);
                times[size].push(started.elapsed().as_secs_f64() * 1000.0);
                if command == &["task", "next"] {
                    claimed = printed.split(' ').next().unwrap().to_owned();
                }
            }
            // This keeps the amount of open work the same from round to round.
            store.ok(&["task", "drop", &claimed]);
            store.by("claude").ok(&["inbox"]);
        }
    }
    println!(
        "Median of {ROUNDS} runs, in ms\n{:<12}{:>8}{:>10}{:>8}",
        "", SIZES[0], SIZES[1], "ratio"
    );
    for (command, times) in commands.iter().zip(times) {
        let [small, large] =
            times.map(|mut times| *times.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1);
        let name = command[..if command[0] == "task" { 2 } else { 1 }].join(" ");
        let verdict = if large / small <= TARGET { "" } else { "  over the target" };
        println!("{name:<12}{small:>8.2}{large:>10.2}{:>8.2}{verdict}", large / small);
    }
}
