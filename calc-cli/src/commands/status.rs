//! `calc status`, which is also `calc` alone.

use std::path::PathBuf;
use std::time::Duration;

use calc_core::{Error, Result, Timestamp};
use calc_runtime::app::{App, Overview, Policy, Recent, projects};
use serde::Serialize;

use super::When;
use crate::context::Context;
use crate::render::style::{Tone, cut};
use crate::render::{lines, status};
use crate::{output, terminal};

/// In a terminal, so that what is most pressing stays on the screen.
const MOST_OF_A_KIND: usize = 5;
const REDRAW_EVERY: Duration = Duration::from_secs(2);

#[derive(Debug, clap::Args)]
pub struct Command {
    /// Add what each agent did and spent since then, such as 8h, 9:00 or yesterday
    #[arg(long, value_name = "TIME")]
    since: Option<When>,
    /// Cover every project that you have opened on this machine
    #[arg(long)]
    all_projects: bool,
    /// In a terminal, list more than five things of a kind
    #[arg(long)]
    all: bool,
    /// Stay, and keep it up to date
    #[arg(long)]
    watch: bool,
}

#[derive(Debug, Serialize)]
struct Report {
    #[serde(flatten)]
    overview: Overview,
    #[serde(skip_serializing_if = "Option::is_none")]
    recent: Option<Recent>,
}

#[derive(Debug, Serialize)]
struct Projects {
    projects: Vec<Project>,
}

/// One store that cannot be read does not hide the others.
#[derive(Debug, Serialize)]
struct Project {
    path: PathBuf,
    status: Option<Report>,
    error: Option<Error>,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        if !self.watch {
            return match self.all_projects {
                true => context.print_with(&self.projects(context)?, |it| self.projects_text(it)),
                false => context.print_with(&self.report(context.app()?)?, |it| self.text(it)),
            };
        }
        if context.is_json() {
            let hint = "Follow changes with `calc events --follow --json`.";
            return Err(Error::invalid("--watch is for people, and has no JSON", hint));
        }
        let mut shown = self.frame(context)?;
        draw(&shown)?;
        loop {
            std::thread::sleep(REDRAW_EVERY);
            // A database that is out of reach may be back by the next time.
            let frame = self.frame(context).unwrap_or_else(|error| error.in_full());
            if frame != shown || terminal::stdout().is_terminal() {
                draw(&frame)?;
            }
            shown = frame;
        }
    }

    fn frame(&self, context: &Context) -> Result<String> {
        if self.all_projects {
            return Ok(self.projects_text(&self.projects(context)?));
        }
        let app = context.app()?;
        let text = self.text(&self.report(app)?);
        Ok(text + &lines(app.take_warnings().iter().map(|it| Tone::Attention.paint(it))))
    }

    fn report(&self, app: &App) -> Result<Report> {
        let overview = app.overview()?;
        let since: Option<Timestamp> = self.since.map(|when| when.resolve(overview.now, false));
        Ok(Report { overview, recent: since.map(|since| app.recent(since)).transpose()? })
    }

    /// Those that need the person most come first.
    fn projects(&self, context: &Context) -> Result<Projects> {
        projects::remember(context.folder());
        let read = |path: PathBuf| {
            let store = context.builder(context.actor()).and_then(|builder| builder.open(&path));
            let app = store.map(|store| App::new(&store, Some(&path), Policy::COMMAND));
            match app.and_then(|app| self.report(&app)) {
                Ok(report) => Project { path, status: Some(report), error: None },
                Err(error) => Project { path, status: None, error: Some(error) },
            }
        };
        let mut projects: Vec<_> = projects::all()?.into_iter().map(read).collect();
        projects.sort_by_key(|project| {
            let first = project.status.as_ref().and_then(|it| it.overview.status.needs.first());
            (first.is_none(), first.map(|need| need.kind))
        });
        Ok(Projects { projects })
    }

    fn most_of_a_kind(&self) -> usize {
        if terminal::stdout().is_terminal() && !self.all { MOST_OF_A_KIND } else { usize::MAX }
    }

    fn recent_text(&self, report: &Report) -> String {
        report.recent.iter().map(|recent| status::recent(recent, self.most_of_a_kind())).collect()
    }

    fn text(&self, report: &Report) -> String {
        status::overview(&report.overview, self.most_of_a_kind()) + &self.recent_text(report)
    }

    fn projects_text(&self, all: &Projects) -> String {
        let text = |Project { path, status, error }: &Project| {
            let body = status.iter().map(|report| {
                status::brief(&report.overview, self.most_of_a_kind()) + &self.recent_text(report)
            });
            let body: String = body.chain(error.iter().map(status::unreadable)).collect();
            format!("{}\n{body}", status::project_heading(path))
        };
        match &all.projects[..] {
            [] => "No project has been opened here yet. Run `calc install` in one.".to_owned(),
            projects => projects.iter().map(text).collect::<Vec<_>>().join("\n"),
        }
    }
}

/// Replaces the screen with as much of the text as fits. A pipe gets it whole.
fn draw(text: &str) -> Result<()> {
    let screen = terminal::stdout();
    let Some((rows, columns)) = screen.rows().zip(screen.columns()) else {
        return output::print(&format!("{text}\n"));
    };
    let mut shown: Vec<_> = text.lines().map(|line| cut(line, columns)).collect();
    if shown.len() > rows {
        shown.truncate(rows.saturating_sub(1));
        shown.push(Tone::Faint.paint("…"));
    }
    output::replace_screen(&shown)
}
