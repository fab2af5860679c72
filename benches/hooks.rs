//! What a hook with nothing to say costs, beside a process that does nothing. One runs after every tool.
//!
//!     cargo bench --bench hooks

use std::time::Instant;

use serde_json::json;

#[path = "../tests/common/mod.rs"]
mod common;

use common::Sandbox;

const ROUNDS: usize = 200;

fn with_tasks(count: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    let issue = |number| json!({"id": format!("b-{number}"), "title": format!("Task {number}"), "status": "open"});
    sandbox.write(
        "issues.jsonl",
        (0..count).map(|number| format!("{}\n", issue(number))).collect::<String>(),
    );
    sandbox.ok(&["import", "issues.jsonl"]);
    sandbox
}

fn main() {
    let hook: &[&str] = &["hook", "claude"];
    let cases = [
        ("calc --version", Sandbox::empty(), &["--version"][..]),
        ("hook, no store", Sandbox::empty(), hook),
        ("hook, 100 tasks", with_tasks(100), hook),
        ("hook, 20,000 tasks", with_tasks(20_000), hook),
    ];
    let mut times = cases.each_ref().map(|_| Vec::new());
    for round in 0..ROUNDS {
        // Taking turns spreads any drift of the machine over every case.
        for ((_, place, arguments), times) in cases.iter().zip(&mut times) {
            let input =
                json!({"hook_event_name": "PostToolUse", "session_id": "one", "cwd": place.dir});
            let started = Instant::now();
            let printed = place.run_with_input(arguments, input.to_string()).ok().stdout;
            times.push(started.elapsed().as_secs_f64() * 1000.0);
            assert!(round == 0 || *arguments != hook || printed.is_empty());
        }
    }
    let medians = times.map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[ROUNDS / 2]
    });
    println!("Median of {ROUNDS} runs\n{:<20}{:>8}{:>8}", "", "ms", "ratio");
    for ((name, ..), median) in cases.iter().zip(medians) {
        println!("{name:<20}{median:>8.2}{:>8.2}", median / medians[0]);
    }
}
