//! Closing every dependency of one task, at two sizes.

use std::time::Instant;

use calc_core::{AddTask, FinishTask, ShowTask, Store};

use crate::measure::{heading, milliseconds_since, verdict};

const SIZES: [usize; 2] = [500, 5_000];
const MOST_RATIO: f64 = 1.5;

/// Microseconds for each close. The store is in memory, so that no flush hides the growth.
fn time_per_close(count: usize, as_sub_tasks: bool) -> f64 {
    let store = Store::in_memory("human");
    let add = |add: AddTask| store.run(add).unwrap().id;
    let parent = as_sub_tasks.then(|| add(AddTask::new("Release")));
    let part = parent.iter().fold(AddTask::new("Part"), AddTask::parent);
    let parts: Vec<String> = (0..count).map(|_| add(part.clone())).collect();
    let last = parent.unwrap_or_else(|| add(AddTask::new("Release").after(&parts)));
    let started = Instant::now();
    for id in &parts {
        store.run(FinishTask::new(id).no_evidence("Agreed")).unwrap();
    }
    let elapsed = milliseconds_since(started);
    let last = store.run(ShowTask::new(last)).unwrap();
    assert!(last.ready || last.status.is_closed());
    elapsed * 1000.0 / count as f64
}

pub fn run() {
    heading(
        "Closing all that one task waits for: time for each close",
        &["It waits for", "Of 500, µs", "Of 5,000, µs", "Ratio", "Target"],
    );
    for (name, as_sub_tasks) in [("Dependencies", false), ("Sub-tasks", true)] {
        let [small, large] = SIZES.map(|count| time_per_close(count, as_sub_tasks));
        let (ratio, verdict) = (large / small, verdict(large / small <= MOST_RATIO));
        println!("| {name} | {small:.0} | {large:.0} | {ratio:.2} | {verdict} |");
    }
}
