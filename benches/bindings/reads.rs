//! Times reads in Rust for `run.py`: takes a read's name a line, and answers in seconds a call.

use std::hint::black_box;
use std::time::Instant;

use calc_core::{BuildDigest, ListTasks, Result, ShowStatus, ShowTask, Store};

fn main() -> Result<()> {
    let store = Store::open(".", "codex")?;
    for line in std::io::stdin().lines().map_while(std::io::Result::ok) {
        let (read, calls) = line.split_once(' ').expect("a read and a count");
        let calls: u32 = calls.parse().expect("a count");
        let started = Instant::now();
        for _ in 0..calls {
            match read {
                "show_task" => drop(black_box(store.run(ShowTask::new("T-500"))?)),
                "list_tasks" => drop(black_box(store.run(ListTasks::new())?)),
                "status" => drop(black_box(store.run(ShowStatus::new())?)),
                "digest" => drop(black_box(store.run(BuildDigest::new())?)),
                _ => panic!("there is no read {read:?}"),
            }
        }
        println!("{}", started.elapsed().as_secs_f64() / f64::from(calls));
    }
    Ok(())
}
