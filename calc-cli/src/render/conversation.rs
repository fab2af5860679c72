//! Recorded sessions and their turns.

use calc_core::internal::{counted, quote};
use calc_core::{Session, SessionDetail, SessionEntry, SessionEntryKind as Kind, SessionList};

use super::time::local;
use super::{Render, lines, list, row_text, whole_line};

fn summary(session: &Session) -> String {
    let place = [("on", &session.branch), ("in", &session.worktree)];
    let place: String = place
        .iter()
        .filter_map(|(word, name)| Some(format!(" {word} {}", row_text(name.as_ref()?))))
        .collect();
    let Session { id, state, .. } = session;
    let (handle, turns) = (row_text(&session.handle), counted(session.turns, "turn"));
    format!("{id}  {}  {handle}{place}, {turns}, {state}", local(session.updated_at))
}

impl Render for SessionList {
    fn render(&self) -> String {
        let rows = self
            .sessions
            .iter()
            .map(|session| format!("{}\n{}", summary(session), quote(&session.title)));
        list(
            rows,
            self.omitted,
            "No session is recorded. `calc session import` reads earlier ones.",
        )
    }
}

fn entry(agent: &str, entry: &SessionEntry) -> String {
    let quoted = |label: &str| format!("{label}:\n{}", quote(&entry.text));
    match (entry.kind, entry.exit_code) {
        (Kind::Prompt, _) if entry.automatic => quoted("A program"),
        (Kind::Prompt, _) => quoted("The person"),
        (Kind::Plan, _) => quoted("Its plan"),
        (Kind::Note, _) => quoted("Its note"),
        (Kind::Edit, _) => format!("Changed {}", whole_line(&entry.text)),
        (Kind::Command, Some(code)) if code != 0 => {
            format!(
                "Ran, and exited with {code}: {}\n{}",
                whole_line(&entry.text),
                quote(entry.output.as_deref().unwrap_or_default())
            )
        }
        (Kind::Command, _) => format!("Ran: {}", whole_line(&entry.text)),
        (Kind::Reminder, _) => "(CALC reminded it to report its work.)".to_owned(),
        _ => quoted(agent),
    }
}

impl Render for SessionDetail {
    fn render(&self) -> String {
        let (session, agent) = (&self.session, row_text(&self.session.agent));
        let turns = self.turns.iter().map(|turn| {
            let at = turn.entries.first().map(|first| local(first.at)).unwrap_or_default();
            format!(
                "\n## Turn {}, {at}\n{}",
                turn.number,
                lines(turn.entries.iter().map(|one| entry(&agent, one)))
            )
        });
        let recap = self.recap.iter().map(|recap| format!("\n{recap}"));
        let more = self
            .next_turn
            .map(|next| format!("\n(More: `calc session show {} --turn {next}`)\n", session.id));
        format!("{}\n{}", summary(session), recap.chain(turns).chain(more).collect::<String>())
    }
}
