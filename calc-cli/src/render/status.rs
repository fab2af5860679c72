//! The status: what needs the person, and then how the work stands.

use std::path::Path;

use calc_core::internal::{HUMAN, counted, quoted};
use calc_core::{Agent, Error, Need, NeedKind, Status, TaskCounts, Timestamp, Usage};
use calc_runtime::app::{AgentWork, Overview, Recent};
use calc_runtime::{Pane, PaneState};

use super::style::{Tone, width};
use super::table::Table;
use super::time::{local, roughly};
use super::{Render, lines, row_text, section, task, team, whole_line};
use crate::terminal;

const BAR_COLUMNS: u64 = 20;

/// One line for each need and how long it has waited. Each kind ends with the command for it.
fn need_rows(needs: &[Need], now: Timestamp, most_of_a_kind: usize) -> Vec<[String; 2]> {
    let mut rows = Vec::new();
    for kind in needs.chunk_by(|one, next| one.kind == next.kind) {
        for need in kind.iter().take(most_of_a_kind) {
            rows.push([Tone::Attention.paint(roughly(now.since(need.since))), need.sentence()]);
        }
        if let Some(more) = kind.len().checked_sub(most_of_a_kind).filter(|more| *more > 0) {
            let more = format!("and {more} more, which `calc status --all` lists");
            rows.push([String::new(), Tone::Faint.paint(more)]);
        }
        let command = match kind {
            [first, _, ..] if first.kind == NeedKind::ReadyToLand => Some("calc task land --all"),
            _ => kind[0].command.as_deref(),
        };
        rows.extend(command.map(|command| [String::new(), Tone::Id.paint(command)]));
    }
    rows
}

fn needs(overview: &Overview, most_of_a_kind: usize) -> String {
    let Status { needs, needs_omitted, handle, .. } = &overview.status;
    if needs.is_empty() {
        let whom = if handle == HUMAN { "you" } else { "a person" };
        return Tone::Good.paint(format!("Nothing needs {whom}.")) + "\n";
    }
    let mut rows = need_rows(needs, overview.now, most_of_a_kind);
    rows.extend((*needs_omitted > 0).then(|| [String::new(), format!("and {needs_omitted} more")]));
    let heading = format!("Needs Human ({})", needs.len() as u64 + needs_omitted);
    let rows = lines(Table::new(rows).indented().wrapping().lines());
    format!("{}\n{rows}", Tone::Heading.paint(heading))
}

fn total(work: &TaskCounts) -> u64 {
    work.todo + work.doing + work.review + work.blocked + work.needs_human + work.done
}

fn progress(work: &TaskCounts) -> Vec<String> {
    let total = total(work);
    if total == 0 {
        return vec!["none yet; add one with `calc task add TITLE`".to_owned()];
    }
    let mut done = format!("{} of {total} done", work.done);
    if terminal::stdout().is_terminal() {
        let full = (work.done * BAR_COLUMNS / total) as usize;
        let rest = "░".repeat(BAR_COLUMNS as usize - full);
        done = format!("{}{} {done}", Tone::Good.paint("█".repeat(full)), Tone::Faint.paint(rest));
    }
    let others = [
        (work.todo, format!("to do ({} ready)", work.ready)),
        (work.doing, "doing".to_owned()),
        (work.review, "in review".to_owned()),
        (work.blocked, "blocked".to_owned()),
        (work.needs_human, "for a person".to_owned()),
        (work.dropped, "dropped".to_owned()),
    ];
    let others = others.iter().filter(|(count, _)| *count > 0);
    let others: Vec<_> = others.map(|(count, what)| format!("{count} {what}")).collect();
    [done, others.join(", ")].into_iter().filter(|line| !line.is_empty()).collect()
}

fn summary(status: &Status) -> String {
    let objective = Some(row_text(&status.objective)).filter(|text| !text.is_empty());
    let objective = objective.map(|text| [Tone::Heading.paint("Objective"), text]);
    let labels = [Tone::Heading.paint("Tasks"), String::new()];
    let tasks = labels.into_iter().zip(progress(&status.work)).map(<[String; 2]>::from);
    // The person's own mail is among the needs.
    let unread = (status.unread > 0 && status.handle != HUMAN).then(|| {
        let count = counted(status.unread, "new message");
        [Tone::Heading.paint("Mail"), format!("{} has {count}: `calc inbox`", status.handle)]
    });
    lines(Table::new(objective.into_iter().chain(tasks).chain(unread)).wrapping().lines())
}

/// What is known of one handle, from the store and from its pane.
fn agent_row(agent: Option<&Agent>, pane: Option<&Pane>, overview: &Overview) -> [String; 3] {
    let (handle, now) = (agent.map(|it| &it.handle).or(pane.map(|it| &it.handle)), overview.now);
    let is_its_dialog =
        |need: &Need| need.kind == NeedKind::Approval && need.who.as_ref() == handle;
    let at_dialog = overview.status.needs.iter().any(is_its_dialog).then_some(PaneState::Waiting);
    let is_active = agent.is_some_and(|agent| agent.active);
    let state = match at_dialog.or(pane.map(|pane| pane.state)) {
        Some(state @ (PaneState::Waiting | PaneState::Stuck)) => {
            Tone::Attention.paint(state.to_string())
        }
        Some(PaneState::Exited) => Tone::Faint.paint("exited"),
        Some(state) if state != PaneState::Unknown => Tone::Good.paint(state.to_string()),
        _ if is_active => Tone::Good.paint("active"),
        _ => Tone::Faint.paint("away"),
    };
    let tasks = agent.map(|agent| agent.tasks.join(" ")).filter(|tasks| !tasks.is_empty());
    let until = agent.and_then(|agent| agent.unavailable_until);
    let limit = until.map(|until| format!("unavailable until {}", local(until)));
    let limit =
        limit.or(pane.and_then(|it| it.limit.as_ref()).map(|_| "at its usage limit".into()));
    let details = [
        limit.map(|limit| Tone::Attention.paint(limit)),
        agent.and_then(|agent| agent.limit.as_deref()).map(|notice| quoted(notice, 120)),
        agent.and_then(|agent| agent.quota.as_ref()).map(ToString::to_string),
        agent.and_then(|agent| agent.status.as_deref()).map(row_text),
        tasks.or(pane.and_then(|pane| pane.task.clone())).map(|tasks| format!("on {tasks}")),
        agent.and_then(|agent| agent.worktree.as_ref()).map(|name| format!("in worktree {name}")),
        pane.and_then(|pane| pane.pane.as_ref()).map(|name| format!("in {name}")),
        agent.and_then(|it| it.last_seen).map(|at| format!("seen {} ago", roughly(now.since(at)))),
    ];
    let details: Vec<_> = details.into_iter().flatten().collect();
    [row_text(handle.map_or("", String::as_str)), state, details.join(", ")]
}

fn agents(overview: &Overview) -> Vec<String> {
    let (agents, panes) = (&overview.status.agents, &overview.panes.panes);
    let pane_of = |agent: &Agent| panes.iter().find(|pane| pane.handle == agent.handle);
    let known = agents.iter().filter(|agent| agent.handle != HUMAN);
    let known = known.map(|agent| (Some(agent), pane_of(agent)));
    let others = panes.iter().filter(|pane| !agents.iter().any(|it| it.handle == pane.handle));
    let rows = known.chain(others.map(|pane| (None, Some(pane))));
    let rows = rows.map(|(agent, pane)| agent_row(agent, pane, overview));
    Table::new(rows).indented().wrapping().lines()
}

/// With at most `most_of_a_kind` needs of each kind.
pub fn overview(overview: &Overview, most_of_a_kind: usize) -> String {
    let status = &overview.status;
    let indented = |rows: Vec<String>| {
        Table::new(rows.into_iter().map(|row| [row])).indented().wrapping().lines()
    };
    format!("{}\n{}", needs(overview, most_of_a_kind), summary(status))
        + &section("Doing", task::of_one_status(&status.doing))
        + &section("In review", task::of_one_status(&status.review))
        + &section("Agents", agents(overview))
        + &section("Locks", indented(status.locks.iter().map(team::lease).collect()))
        + &section("Bus", indented(overview.bus.lines()))
}

/// One project among several: what needs the person, and the progress.
pub fn brief(overview: &Overview, most_of_a_kind: usize) -> String {
    needs(overview, most_of_a_kind) + &summary(&overview.status)
}

pub fn project_heading(path: &Path) -> String {
    let short = std::env::home_dir().and_then(|home| path.strip_prefix(home).ok());
    let name = short.map_or(path.to_owned(), |rest| Path::new("~").join(rest));
    let name = format!("── {} ", whole_line(&name.to_string_lossy()));
    let rest = terminal::stdout().columns().map_or(2, |all| all.saturating_sub(width(&name)));
    Tone::Id.paint(name + &"─".repeat(rest))
}

pub fn unreadable(error: &Error) -> String {
    let row = [Tone::Bad.paint("Not read"), whole_line(&error.in_full())];
    lines(Table::new([row]).wrapping().lines())
}

/// What each agent did and spent.
pub fn recent(recent: &Recent, most_of_a_kind: usize) -> String {
    let rows = |work: &AgentWork| {
        let mut rows = Vec::new();
        for kind in work.deeds.chunk_by(|one, next| one.did == next.did) {
            let did = kind[0].did.replace('_', " ");
            let more = kind.len().saturating_sub(most_of_a_kind);
            rows.extend(kind[more..].iter().map(|deed| {
                [did.clone(), format!("{} {}", Tone::Id.paint(&deed.id), row_text(&deed.title))]
            }));
            rows.extend((more > 0).then(|| [did, Tone::Faint.paint(format!("{more} more"))]));
        }
        let cost = work.used.cost_usd.map(|cost| format!(", ${cost:.2}")).unwrap_or_default();
        let used = counted(work.used.tokens, "token") + &cost;
        rows.extend((work.used != Usage::default()).then(|| ["used".to_owned(), used]));
        let names = [row_text(&work.agent)].into_iter().chain(std::iter::repeat(String::new()));
        names.zip(rows).map(|(name, [did, what])| [name, did, what]).collect::<Vec<_>>()
    };
    let mut rows = Table::new(recent.agents.iter().flat_map(rows)).indented().lines();
    rows.extend(rows.is_empty().then(|| "  Nothing was done.".to_owned()));
    section(&format!("Since {}", local(recent.since)), rows)
}

impl Render for Overview {
    fn render(&self) -> String {
        overview(self, usize::MAX)
    }
}
