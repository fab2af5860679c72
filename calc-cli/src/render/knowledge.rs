//! The objective, decisions, memory and search.

use calc_core::internal::quote;
use calc_core::{Decision, DecisionList, Memory, MemoryList, Objective, PinState, SearchResults};

use super::time::local;
use super::{Render, field, lines, list, whole_line};

impl Render for Objective {
    fn render(&self) -> String {
        match self.text.as_str() {
            "" => "There is no objective. Set one with `calc objective TEXT`.".to_owned(),
            text => text.to_owned(),
        }
    }
}

fn pin_mark(pinned: bool) -> &'static str {
    if pinned { " (pinned)" } else { "" }
}

impl Render for PinState {
    fn render(&self) -> String {
        match self.pinned {
            true => format!("{} is pinned: every digest shows it first.", self.id),
            false => format!("{} is not pinned.", self.id),
        }
    }
}

impl Render for Decision {
    fn render(&self) -> String {
        let rows = [
            Some(format!(
                "{} {} ({}, {}){}",
                self.id,
                whole_line(&self.title),
                self.by,
                local(self.at),
                pin_mark(self.pinned)
            )),
            (!self.why.is_empty()).then(|| quote(&self.why)),
            field("  Files", self.files.join(", ")),
            field("  Supersedes", self.supersedes.as_deref().unwrap_or_default()),
            field("  Superseded by", self.superseded_by.as_deref().unwrap_or_default()),
        ];
        lines(rows.into_iter().flatten())
    }
}

impl Render for DecisionList {
    fn render(&self) -> String {
        list(self.decisions.iter().map(Render::render), self.omitted, "No decisions.")
    }
}

impl Render for Memory {
    fn render(&self) -> String {
        let state = if self.retired {
            " (retired)"
        } else if self.promoted {
            " (promoted)"
        } else {
            ""
        };
        let heading =
            format!("{} {} from {}{state}{}:", self.id, self.kind, self.by, pin_mark(self.pinned));
        lines(
            [Some(heading), Some(quote(&self.text)), field("  Files", self.files.join(", "))]
                .into_iter()
                .flatten(),
        )
    }
}

impl Render for MemoryList {
    fn render(&self) -> String {
        list(self.memories.iter().map(Render::render), self.omitted, "Nothing is remembered.")
    }
}

impl Render for SearchResults {
    fn render(&self) -> String {
        let rows = self.results.iter().map(|hit| {
            format!("{:<8} {:<8} {}\n{}", hit.id, hit.kind, hit.title, quote(&hit.snippet))
        });
        list(rows, self.omitted, "Nothing matches. Try fewer or other words.")
    }
}
