//! What it costs to start the program at all.

use crate::common::{CALC, Sandbox};
use crate::measure::{Call, heading, median, verdict};

const ROUNDS: usize = 1000;
const MOST_RATIO: f64 = 2.0;

pub fn run() {
    let place = Sandbox::empty();
    let calls = [Call::new(&place, &["calc", "--version"]), Call::new(&place, &["/bin/true"])];
    let mut times: [Vec<f64>; 2] = Default::default();
    for _ in 0..ROUNDS {
        calls.iter().zip(&mut times).for_each(|(call, times)| times.push(call.timed().0));
    }
    let [calc, floor] = times.each_ref().map(|times| median(times));
    let (megabytes, ratio) = (std::fs::metadata(CALC).unwrap().len() as f64 / 1e6, calc / floor);
    heading("Starting: medians", &["`--version`, ms", "`/bin/true`, ms", "Ratio", "MB", "Target"]);
    println!(
        "| {calc:.2} | {floor:.2} | {ratio:.2} | {megabytes:.1} | {} |",
        verdict(ratio <= MOST_RATIO)
    );
}
