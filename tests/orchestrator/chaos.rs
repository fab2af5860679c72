//! Agents and the orchestrator are killed at random, and the board must still come out right.
//!
//! A failure prints its seed, and `CALC_CHAOS_SEED` replays it: the same dependencies, the same
//! choices in each task's nth run, and the same delays before each kill. Scheduling still varies.

use std::hash::{BuildHasher, RandomState};
use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::common::{CALC, column};
use crate::team::{at_home, runs, team};

const TASKS: u64 = 50;

/// Holds a lock for its task for as long as it lives, and may be killed before, in or after its
/// work. Now and then it hangs until its orchestrator is dead, to be there when the next one starts.
const AGENT: &str = r#"
exec 9> "$HOME/$CALC_TASK.lock"
perl -e 'open LOCK, ">&=9"; exit !flock LOCK, 6' || echo "$CALC_TASK twice at once" >> "$HOME/faults"
echo >> "$HOME/$CALC_TASK.runs"
RANDOM=$(echo "$SEED $CALC_TASK $(wc -l < "$HOME/$CALC_TASK.runs")" | cksum | cut -d' ' -f1)
maybe_die() { if (( RANDOM % 16 == 0 )); then echo >> "$HOME/deaths"; kill -9 $$; fi; }
if (( RANDOM % 12 == 0 )); then sleep 60; fi
maybe_die
case $CALC_TASK in
  *-R*) calc review approve "$CALC_TASK" ;;
  *) for needed in $(grep -o "$CALC_TASK-needs:T-[0-9]*" <<< "$prompt" | head -2 | cut -d: -f2); do
       grep -q whole "$needed.txt" || echo "$CALC_TASK lacks $needed" >> "$HOME/faults"
     done
     echo half > "$CALC_TASK.txt"; sleep 0.1; maybe_die
     echo "whole $RANDOM" > "$CALC_TASK.txt"
     if (( RANDOM % 3 == 0 )); then calc task submit "$CALC_TASK"; fi ;;
esac
maybe_die
"#;

fn seed() -> u64 {
    match std::env::var("CALC_CHAOS_SEED") {
        Ok(seed) => seed.parse().expect("CALC_CHAOS_SEED must be a whole number"),
        Err(_) => RandomState::new().hash_one(0),
    }
}

#[test]
fn fifty_dependent_tasks_finish_on_four_workers_while_everything_is_killed_at_random() {
    let settings = "parallel: 4, max_attempts: 50, max_runs: 5000, backoff: 0s";
    let mut seed = seed();
    println!("Replay with CALC_CHAOS_SEED={seed}");
    let agent = format!("SEED={seed}{AGENT}");
    let project = team(&[("ann", &agent), ("bob", &agent), ("cat", &agent)], settings);
    let mut below = |bound: u64| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (seed >> 33) % bound
    };
    for number in 1..=TASKS {
        let mut add = ["task", "add", "Part"].map(str::to_owned).to_vec();
        if number > 5 {
            let after = [number - 5, 1 + below(number - 5)].map(|id| format!("T-{id:03}"));
            // A prompt's digest may quote other tasks, so each need says whose it is.
            let needs = after.each_ref().map(|id| format!("T-{number:03}-needs:{id}"));
            add.push(format!("--body={}", needs.join(" ")));
            add.extend(after.map(|id| format!("--after={id}")));
        }
        project.ok(&add.iter().map(String::as_str).collect::<Vec<_>>());
    }

    let (started, mut kills) = (Instant::now(), 0);
    loop {
        assert!(started.elapsed() < Duration::from_secs(900), "{:#?}", runs(&project));
        let mut command = project.program(CALC);
        let mut orchestrator =
            command.arg("orchestrate").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        // Lives grow, so that a slow machine gets there too.
        std::thread::sleep(Duration::from_millis(200 + below(1500 + 100 * kills)));
        if let Some(status) = orchestrator.try_wait().unwrap() {
            assert!(status.success());
            break;
        }
        orchestrator.kill().unwrap();
        orchestrator.wait().unwrap();
        kills += 1;
    }

    assert_eq!(at_home(&project, "faults"), "");
    let tasks = project.json(&["task", "list", "--all"]);
    assert!(
        column(&tasks["tasks"], "status").iter().all(|status| status == "done"),
        "{}",
        project.ok(&["status"])
    );
    project.ok(&["task", "land", "--all"]);
    for number in 1..=TASKS {
        assert!(project.read(&format!("T-{number:03}.txt")).starts_with("whole"));
    }
    let runs = project.json(&["runs", "--all"])["runs"].clone();
    let times = |field| {
        column(&runs, field).into_iter().map(|time| time.parse::<calc_core::Timestamp>().unwrap())
    };
    let spans: Vec<_> = times("started_at").zip(times("ended_at")).collect();
    let at_once = |time| spans.iter().filter(|(start, end)| *start <= time && time < *end).count();
    assert_eq!(spans.iter().map(|(start, _)| at_once(*start)).max(), Some(4));
    let deaths = at_home(&project, "deaths").len();
    println!("{} runs, {deaths} agents and {kills} orchestrators killed", spans.len());
    assert!(deaths > 0 && kills > 2);
}
