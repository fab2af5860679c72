//! What a headless agent is told.

use calc_core::internal::{one_line, quote};
use calc_core::{BuildDigest, Result, Run, ShowTask, Task};

use crate::app::App;

/// The most of a task's latest notes, and of its latest findings, that a prompt holds.
const LATEST: usize = 12;

/// `app` acts as the run's agent, so a blind review stays blind.
pub(super) fn build(app: &App, run: &Run, check: &[String]) -> Result<String> {
    let task = app.run(ShowTask::new(&run.task))?;
    let (id, handle) = (&task.id, &run.handle);
    let duty = match &task.review_of {
        Some(subject) => reviewing(&task, &app.run(ShowTask::new(subject))?),
        None => working(&task, check),
    };
    let program = std::env::current_exe().ok().filter(|program| program.ends_with("calc"));
    let program = program
        .map(|program| format!("If your shell cannot find `calc`, it is {}.\n", program.display()));
    Ok(format!(
        "You are {handle}, started by `calc orchestrate` for {id}, which is already yours. Nobody is \
         watching, so ask nothing here. If only a person can decide something, run \
         `calc task escalate {id} \"your question\"` and stop. Take no other task.\n{}\n{duty}\n\
         # Background\n\n{}",
        program.unwrap_or_default(),
        app.run(BuildDigest::new())?.text,
    ))
}

fn definition(task: &Task) -> String {
    quote(&format!("{}\n\n{}", task.title, task.body))
}

fn latest<T>(heading: &str, items: &[T], words: impl Fn(&T) -> String) -> String {
    let items: Vec<_> = items[items.len().saturating_sub(LATEST)..].iter().map(words).collect();
    if items.is_empty() {
        String::new()
    } else {
        format!("\n# {heading}\n\n{}\n", items.join("\n\n"))
    }
}

fn working(task: &Task, check: &[String]) -> String {
    let id = &task.id;
    let check = match check {
        [] => String::new(),
        _ => format!(" It is submitted only if `{}` passes.", one_line(&check.join(" "), 400)),
    };
    let notes = latest("Notes on it", &task.notes, |note| {
        format!("{} by {}:\n{}", note.kind, note.by, quote(&note.text))
    });
    let findings = latest("Findings to mend", &task.findings, |finding| {
        let text = format!("{}: {}\nFix: {}", finding.location, finding.evidence, finding.fix);
        format!("{} in {}:\n{}", finding.severity, finding.review, quote(&text))
    });
    let verdicts: Vec<_> =
        task.log.iter().filter(|entry| entry.kind == calc_core::LogKind::Rejection).collect();
    let verdicts = latest("Why it was sent back", &verdicts, |entry| {
        format!("{}:\n{}", entry.by, quote(&entry.summary))
    });
    format!(
        "# Your task: {id}\n\n{}\n\nThis folder is a git worktree for this task alone. It has the work \
         that the task depends on, and any earlier work on it. Change the files here, and stop when \
         the work is complete: it is then committed and submitted for review for you, with your last \
         message as its summary.{check} Do not push. As you go, run \
         `calc task checkpoint {id} \"done; next; traps\"`, so that another agent could take over.\n\
         {notes}{verdicts}{findings}",
        definition(task),
    )
}

fn reviewing(review: &Task, subject: &Task) -> String {
    let id = &review.id;
    let aim = match review.tags.iter().any(|tag| tag == "stress-test") {
        true => "Try to break it: look for the cases, loads and misuses under which it fails.",
        false => "Judge whether it does what its task asks, and does it well.",
    };
    format!(
        "# Your task: {id}, {}\n\nAnother agent was asked this:\n\n{}\n\nThis folder has its work, and \
         `calc review show {id}` prints the diff. {aim} Change no files. Record each fault with\n\n    \
         calc review finding {id} --severity blocker|major|minor|nit --location FILE:LINE \
         --evidence \"what you saw\" --fix \"what would mend it\"\n\nThen you must end with \
         `calc review approve {id}` or `calc review reject {id}`. A verdict in words alone is lost.\n",
        one_line(&review.title, 200),
        definition(subject),
    )
}
