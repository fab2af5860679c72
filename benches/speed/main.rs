//! Whole `calc` processes beside their peers, and beside themselves on a store 1,000 times as large.
//!
//!     cargo bench --bench speed [-- start peers scale lists rebuild dependencies]

use std::env;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

mod board;
#[path = "../../tests/common/mod.rs"]
mod common;
mod dependencies;
mod history;
mod lists;
mod measure;
mod peers;
mod rebuild;
mod scale;
mod start;

const PARTS: [(&str, fn()); 6] = [
    ("start", start::run),
    ("peers", peers::run),
    ("scale", scale::run),
    ("lists", lists::run),
    ("rebuild", rebuild::run),
    ("dependencies", dependencies::run),
];
/// Is set once the network is gone.
const SEALED: &str = "CALC_BENCH_SEALED";

/// Holds the peers, and the journals that take long to make.
fn kept() -> PathBuf {
    common::tools().join("speed")
}

fn main() -> ExitCode {
    let named: Vec<String> = env::args().skip(1).filter(|word| word != "--bench").collect();
    if let Some(unknown) = named.iter().find(|name| PARTS.iter().all(|(part, _)| part != name)) {
        eprintln!(
            "There is no part `{unknown}`. Name any of start, peers, scale, lists, rebuild and dependencies."
        );
        return ExitCode::FAILURE;
    }
    if env::var_os(SEALED).is_some() {
        let is_wanted = |name: &str| named.is_empty() || named.iter().any(|word| word == name);
        PARTS.iter().filter(|(name, _)| is_wanted(name)).for_each(|(_, run)| run());
        return ExitCode::SUCCESS;
    }
    let install = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/speed/install.sh");
    assert!(Command::new(install).arg(kept()).status().unwrap().success(), "{install} failed");
    // The peers look for updates, so they get no network but loopback, which hcom wakes by.
    let mut sealed = Command::new("unshare");
    sealed.args(["-rn", "sh", "-c", r#"ip link set lo up && exec "$@""#, "sh"]);
    let path = format!("{}/bin:{}:/usr/sbin", kept().display(), env::var("PATH").unwrap());
    sealed.arg(env::current_exe().unwrap()).args(named).env(SEALED, "1").env("PATH", path);
    if sealed.status().unwrap().success() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
