//! What a headless agent is told.

use calc_core::internal::{one_line, quote};
use calc_core::{BuildDigest, Conflict, OrchestratorConfig, Relation, Result, Run, ShowTask, Task};

use super::headless_agents::check_command;
use crate::app::App;
use crate::git::command::MAX_PATHS;
use crate::git::work::{NEWER_BASE, TASK_TRAILER};
use crate::git::worktree::Worktree;

/// The most of a task's latest notes, and of its latest findings, that a prompt holds.
const LATEST: usize = 12;

/// `app` acts as the run's agent, so a blind review stays blind.
pub(super) fn build(
    app: &App,
    run: &Run,
    settings: &OrchestratorConfig,
    worktree: &Worktree,
) -> Result<String> {
    let task = app.run(ShowTask::new(&run.task))?;
    let (id, handle) = (&task.id, &run.handle);
    let duty = match &task.review_of {
        Some(subject) => reviewing(&task, &app.run(ShowTask::new(subject))?),
        None => working(&task, settings, &merging(app, &task, worktree)?),
    };
    let program = std::env::current_exe().ok().filter(|program| program.ends_with("calc"));
    let program = program
        .map(|program| format!("If your shell cannot find `calc`, it is {}.\n", program.display()));
    Ok(format!(
        "[CALC] You are {handle}, started by `calc orchestrate` for {id}, which is already yours. Nobody is \
         watching, so ask nothing here. If only a person can decide something, run \
         `calc task escalate {id} \"your question\"` and stop. Take no other task.\n{}\n{duty}\n\
         # Background\n\n{}",
        program.unwrap_or_default(),
        app.run(BuildDigest::new())?.text,
    ))
}

fn definition(task: &Task) -> String {
    let mut text = quote(format!("{}\n\n{}", task.title, task.body).trim_end());
    if !task.files.is_empty() {
        text += &format!("\n\nIts files:\n\n{}", quote(&task.files.join("\n")));
    }
    if !task.criteria.is_empty() {
        let criteria = task.criteria.iter().zip(1..).map(|(criterion, number)| {
            let mark = if task.unmet.contains(criterion) { " (found not to be met)" } else { "" };
            format!("{number}. {criterion}{mark}")
        });
        let criteria = quote(&criteria.collect::<Vec<_>>().join("\n"));
        text += &format!("\n\nIt is done when all of these criteria are met:\n\n{criteria}");
    }
    text
}

/// A section on the tasks that have one relation to a task.
fn related(task: &Task, relation: Relation, heading: &str) -> String {
    let others: Vec<_> = task.related.iter().filter(|other| other.relation == relation).collect();
    latest(heading, &others, |other| {
        let text = format!("{}\n\n{}", other.title, other.summary);
        format!("{} ({}):\n{}", other.id, other.status, quote(text.trim_end()))
    })
}

/// What the task is a part of, and what was concluded before it.
fn surroundings(task: &Task) -> String {
    let duty = task.progress.as_ref().map(|_| {
        "\nIts sub-tasks are over, and their work is in this folder. Check it against the task and its \
         criteria, and mend what falls short. If nothing does, change nothing and say what you checked.\n"
    });
    duty.unwrap_or_default().to_owned()
        + &related(task, Relation::Parent, "What it is a part of (do only your own part)")
        + &related(task, Relation::Earlier, "What the tasks before it concluded")
        + &related(task, Relation::Child, "What its sub-tasks concluded")
}

fn latest<T>(heading: &str, items: &[T], words: impl Fn(&T) -> String) -> String {
    let items: Vec<_> = items[items.len().saturating_sub(LATEST)..].iter().map(words).collect();
    if items.is_empty() {
        String::new()
    } else {
        format!("\n# {heading}\n\n{}\n", items.join("\n\n"))
    }
}

/// What the agent must know of a merge in its worktree, and of why the task was sent back.
fn merging(app: &App, task: &Task, worktree: &Worktree) -> Result<String> {
    let (mut text, files) = (String::new(), worktree.conflicts()?);
    if let Some(Conflict { reason, .. }) = &task.conflict {
        text += &format!(
            "This task was finished once, and was sent back:\n\n{}\n\nIts work is in this folder, \
             merged with the other work. Make the two fit, so that both still do what they were \
             meant to. Do not start the task afresh.\n\n",
            quote(reason)
        );
    }
    if !files.is_empty() {
        let names: Vec<_> = files.iter().take(MAX_PATHS).map(|file| one_line(file, 300)).collect();
        text += &format!(
            "A merge is under way here, with conflicts in:\n\n{}\n\nEdit each file until it has no \
             conflict markers; `HEAD` is this task's side. A file that has none is binary, or was \
             deleted on one side: keep it with `git add` or by saving it again, or delete it. Do not \
             abort the merge. It is committed for you.\n\n",
            quote(&names.join("\n"))
        );
    } else if let Some(unresolved) = worktree.unresolved()? {
        text += &format!("In this folder {unresolved}. Nothing is submitted until it is.\n\n");
    }
    if text.is_empty() {
        return Ok(text);
    }
    let own = task.conflict.as_ref().map_or("HEAD", |conflict| &conflict.work);
    let range = format!("{own}..{}", task.base.as_deref().unwrap_or("HEAD"));
    let format = format!("--format=%(trailers:key={TASK_TRAILER},valueonly,separator=%x20)%x09%s");
    let mut log =
        vec!["log", "--max-count=50", "--full-history", "--no-follow", &format, &range, "--"];
    log.extend(
        task.conflict
            .iter()
            .flat_map(|it| &it.files)
            .chain(&files)
            .take(MAX_PATHS)
            .map(String::as_str),
    );
    let mut others = Vec::new();
    for line in worktree.git.lines(&log)? {
        let (ids, subject) = line.split_once('\t').unwrap_or_default();
        let id = ids.split(' ').next_back().filter(|id| !id.is_empty());
        let other = match id.and_then(|id| app.run(ShowTask::new(id)).ok()) {
            Some(other) if other.id == task.id => continue,
            Some(other) => format!("{} was asked this:\n\n{}", other.id, definition(&other)),
            None if subject == NEWER_BASE => continue,
            None => format!("A commit:\n\n{}", quote(&one_line(subject, 200))),
        };
        if !others.contains(&other) && others.len() < LATEST {
            others.push(other);
        }
    }
    Ok(format!(
        "\n# What to do now\n\n{}\n{}",
        text.trim_end(),
        latest("The other work", &others, String::clone)
    ))
}

fn working(task: &Task, settings: &OrchestratorConfig, merging: &str) -> String {
    let id = &task.id;
    let check = check_command(settings).map(|check| {
        format!(" It is submitted only if `{}` passes on a clean checkout of it. You may run that yourself.", one_line(&check, 400))
    });
    let check = check.unwrap_or_default();
    let notes = latest("Notes on it", &task.notes, |note| {
        let seen = note.observed.as_ref().map(|seen| format!("\nCALC saw: {}", seen.text));
        format!("{} by {}:\n{}{}", note.kind, note.by, quote(&note.text), seen.unwrap_or_default())
    });
    let findings = latest("Findings to mend", &task.findings, |finding| {
        let text =
            format!("{}: {}\nFix: {}", finding.marked_location(), finding.evidence, finding.fix);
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
         message as its summary.{check} A binary file, a large one or a secret is left out, unless you finish \
         with `calc task submit {id} --file PATH --summary TEXT`. Do not push. As you go, run \
         `calc task checkpoint {id} \"done; next; traps\"`, so that another agent could take over.\n\
         {merging}{}{notes}{verdicts}{findings}",
        definition(task),
        surroundings(task),
    )
}

fn reviewing(review: &Task, subject: &Task) -> String {
    let id = &review.id;
    let aim = match review.tags.iter().any(|tag| tag == "stress-test") {
        true => "Try to break it: look for the cases, loads and misuses under which it fails.",
        false => "Judge whether it does what its task asks, and does it well.",
    };
    let rework = subject.conflict.as_ref().map(|conflict| {
        format!(
            "It was approved once, and then sent back:\n\n{}\n\nThe diff is now against the other work. \
             See that neither side's purpose was lost.\n\n",
            quote(&conflict.reason)
        )
    });
    let mut rework = rework.unwrap_or_default();
    if subject.progress.is_some() {
        rework += "Its sub-tasks did the work, and the diff has only what was added since, which may be \
                   nothing. Judge the files in this folder.\n\n";
    }
    let unmet = (!subject.criteria.is_empty()).then_some(
        " Check every criterion, and reject with `--unmet NUMBER` for each that is not met.",
    );
    format!(
        "# Your task: {id}, {}\n\nAnother agent was asked this:\n\n{}\n\n{rework}This folder has its work, and \
         `calc review show {id}` prints the diff. {aim} Change no files. Record each fault with\n\n    \
         calc review finding {id} --severity blocker|major|minor|nit --location FILE:LINE \
         --evidence \"what you saw\" --fix \"what would mend it\"\n\nThen you must end with \
         `calc review approve {id}` or `calc review reject {id}`. A verdict in words alone is lost.{}\n{}",
        one_line(&review.title, 200),
        definition(subject),
        unmet.unwrap_or_default(),
        related(subject, Relation::Parent, "What that task is a part of"),
    )
}
