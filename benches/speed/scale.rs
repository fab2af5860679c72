//! Whole `calc` processes on a store of 100 tasks and on one of 100,000, side by side.

use crate::common::Sandbox;
use crate::history;
use crate::measure::{Call, Gauge, heading, mean, median, most, verdict};

const SIZES: [usize; 2] = [100, 100_000];
const TIMED_ROUNDS: usize = 200;
const OTHER_ROUNDS: usize = 25;
const MOST_RATIO: f64 = 1.5;
const MOST_MIB: f64 = 20.0;
const MOST_HOOK_RATIO: f64 = 2.0;

const VERSION: &str = "`--version`";
const NEXT: &str = "`task next`";

fn calls(place: &Sandbox) -> Vec<(&'static str, Call)> {
    let (calc, hooked) = (Call::new(place, &["calc"]), place.by("claude"));
    Call::hook(&hooked, "SessionStart").ok();
    Call::hook(&hooked, "PostToolUse").ok();
    vec![
        ("`task add`", calc.with(&["task", "add", "One more"])),
        (NEXT, calc.with(&["task", "next"])),
        ("`task show`", calc.with(&["task", "show", "T-050"])),
        ("`send`", calc.with(&["send", "gemini", "Hello"])),
        ("`lock`", calc.with(&["lock", "src/main.rs"])),
        ("`digest`", calc.with(&["digest"])),
        ("Hook, before a tool", Call::hook(&hooked, "PreToolUse")),
        ("Hook, after a tool", Call::hook(&hooked, "PostToolUse")),
        ("Hook, at a prompt", Call::hook(&hooked, "UserPromptSubmit")),
        (VERSION, calc.with(&["--version"])),
    ]
}

/// Each call's figures at each size.
fn rounds(stores: &[Sandbox; 2], count: usize, gauge: Gauge) -> Vec<(&'static str, [Vec<f64>; 2])> {
    let calls = stores.each_ref().map(calls);
    let mut figures: Vec<(_, [Vec<f64>; 2])> =
        calls[0].iter().map(|(name, _)| (*name, Default::default())).collect();
    for _ in 0..count {
        // Taking turns spreads any drift of the machine over both sizes.
        for (size, store) in stores.iter().enumerate() {
            let mut claimed = String::new();
            for ((name, call), (_, figures)) in calls[size].iter().zip(&mut figures) {
                let (figure, run) = gauge(call);
                figures[size].push(figure);
                assert!(!name.starts_with("Hook") || run.stdout.is_empty(), "{run:?}");
                if *name == NEXT {
                    claimed = run.stdout.split(' ').next().unwrap().to_owned();
                }
            }
            // This keeps the amount of open work the same from round to round.
            store.ok(&["task", "drop", &claimed]);
            store.ok(&["unlock", "src/main.rs"]);
            store.by("gemini").ok(&["inbox"]);
        }
    }
    figures
}

pub fn run() {
    let stores = SIZES.map(history::indexed);
    let times = rounds(&stores, TIMED_ROUNDS, Call::timed);
    let [memory, flushes] =
        [Call::peak_mib, Call::flushes].map(|gauge| rounds(&stores, OTHER_ROUNDS, gauge));
    heading(
        "100 tasks, and 100,000 tasks with 1,000,000 events: median times, then at the larger size",
        &["Command", "Small, ms", "Large, ms", "Ratio", "Peak MiB", "Flushes", "Target"],
    );
    for (place, (name, times)) in times.iter().enumerate() {
        let [small, large] = times.each_ref().map(|times| median(times));
        let (mib, flushes) = (most(&memory[place].1[1]), mean(&flushes[place].1[1]));
        let verdict = verdict(large / small <= MOST_RATIO && mib < MOST_MIB);
        let verdict = if *name == VERSION { "" } else { verdict };
        println!(
            "| {name} | {small:.1} | {large:.1} | {:.2} | {mib:.1} | {flushes:.1} | {verdict} |",
            large / small
        );
    }
    heading(
        "A hook with nothing to say, against `--version`",
        &["Hook", "Small", "Large", "Target"],
    );
    let (_, version) = times.iter().find(|(name, _)| *name == VERSION).unwrap();
    for (name, times) in &times {
        let Some(name) = name.strip_prefix("Hook, ") else { continue };
        let [small, large] = [0, 1].map(|size| median(&times[size]) / median(&version[size]));
        println!(
            "| {name} | {small:.2}× | {large:.2}× | {} |",
            verdict(small.max(large) <= MOST_HOOK_RATIO)
        );
    }
}
