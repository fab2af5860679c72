//! Three agents relay a task through one store, with `calc_core` alone.
//!
//!     cargo run --example relay
//!
//! No model runs here: each agent is a few lines of script.

use std::error::Error;
use std::fs;
use std::process::Command;

use calc_core::{
    AddFinding, AddTask, ApproveReview, BuildDigest, NextTask, RejectReview, SetObjective,
    Severity, ShowReview, ShowTask, Store, SubmitTask, TaskStatus,
};

fn main() -> Result<(), Box<dyn Error>> {
    print!("{}", relay()?);
    Ok(())
}

/// Plays the relay in a scratch repository, and returns its log.
fn relay() -> Result<String, Box<dyn Error>> {
    let project = tempfile::tempdir()?;
    Command::new("git").args(["init", "--quiet"]).current_dir(&project).status()?;
    let person = Store::init(&project, "human")?;
    let [claude, codex, gemini] = ["claude", "codex", "gemini"].map(|name| person.acting_as(name));

    person.run(SetObjective::new("Ship CSV export"))?;
    person.run(AddTask::new("Draft the PRD").tags(["prd"]))?;

    let task = claude.run(NextTask::new())?;
    fs::write(project.path().join("PRD.md"), "The report is built in memory.\n")?;
    claude.run(SubmitTask::new(&task.id).summary("A first draft."))?;

    // Routing gives codex the review, and gemini the stress test that the tag brought.
    let review = codex.run(NextTask::new())?;
    println!("{}", codex.run(ShowReview::new(&review.id))?.diff);
    codex.run(ApproveReview::new(&review.id))?;
    let stress_test = gemini.run(NextTask::new())?;
    let (evidence, fix) = ("Two million rows do not fit in memory", "Stream the rows");
    gemini.run(AddFinding::new(&stress_test.id, Severity::Blocker, "PRD.md:1", evidence, fix))?;
    gemini.run(RejectReview::new(&stress_test.id))?;

    println!("{}", claude.run(BuildDigest::new())?.text);
    fs::write(project.path().join("PRD.md"), "The report is streamed.\n")?;
    claude.run(SubmitTask::new(&task.id).summary("Rows are streamed now."))?;
    for reviewer in [&codex, &gemini] {
        reviewer.run(ApproveReview::new(reviewer.run(NextTask::new())?.id))?;
    }

    assert_eq!(person.run(ShowTask::new(&task.id))?.status, TaskStatus::Done);
    Ok(fs::read_to_string(project.path().join(".context/LOG.md"))?)
}

#[test]
fn the_relay_ends_with_both_approvals() {
    let log = relay().unwrap();
    assert!(log.contains("codex approved T-001 in T-001-R2"), "{log}");
    assert!(log.contains("gemini approved T-001 in T-001-S2"), "{log}");
}
