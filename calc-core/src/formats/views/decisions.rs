//! The entries of `DECISIONS.md`.

use super::ledger::{Block, Ledger};
use super::list_item;
use crate::base::escape::{self, DOT, unescape};
use crate::base::{ids, text};
use crate::domain::decision::{self, DecisionRecord};
use crate::kernel::change::Change;
use crate::kernel::reader::{Named, Reader};
use crate::kernel::topics::Topic;
use crate::{Decide, Result};

/// A typed decision, and the markdown that follows its title.
fn read(block: &Block) -> (Decide, String) {
    let (title, body) = match block.split() {
        (Some(title), body) => (title, body),
        (None, text) => {
            let (first, _) = text.split_once('\n').unwrap_or((text, ""));
            let first = list_item(first).unwrap_or(first);
            let (title, why) = first.split_once(" because ").unwrap_or((first, ""));
            (
                title,
                &text[text.find(title).unwrap_or(0)
                    + if why.is_empty() { title.len() } else { title.len() + " because ".len() }..],
            )
        }
    };
    let (first_word, rest) = title.split_once(char::is_whitespace).unwrap_or((title, ""));
    let has_id = first_word.starts_with(['D', 'd'])
        && ids::canonical('D', first_word.trim_end_matches(':')).is_some();
    let title = if has_id { rest.trim_start_matches([' ', '-', '—', DOT]) } else { title };
    let mut decide = Decide::new(unescape(title), "");
    for line in body.lines() {
        let item = list_item(line).unwrap_or(line.trim());
        let (label, value) = item.split_once(':').or(item.split_once(' ')).unwrap_or_default();
        let value = unescape(value.trim_start_matches('*').trim());
        let first_value =
            value.split_whitespace().next().unwrap_or_default().trim_end_matches(['.', ',']);
        match label.trim_matches('*').to_lowercase().as_str() {
            "supersedes" if ids::canonical('D', first_value).is_some() => {
                decide.supersedes = Some(first_value.to_owned())
            }
            "files" if item.contains(':') => {
                decide.files =
                    value.split(',').filter_map(|file| text::optional(Some(file))).collect()
            }
            "by" if item.starts_with("**") => {}
            "why" | "reason" | "rationale" if item.contains(':') => {
                decide.why += &format!("{value}\n")
            }
            _ => decide.why += &format!("{}\n", unescape(line)),
        }
    }
    (decide, body.trim().to_owned())
}

impl Ledger for DecisionRecord {
    const FILE: &'static str = "DECISIONS.md";
    const HEADER: &'static str = "# Decisions\n\nOldest first. To add one, append a `## title` and the reason. \
        To overturn one, give yours a line `Supersedes: ID`.\n";
    const LIST: &'static str = decision::ALL;
    const ARCHIVE_PAGE: Option<u64> = None;

    fn draw(self, reader: &Reader) -> Result<String> {
        let heading = format!("## {} {}", self.id(), escape::inline(&self.title, usize::MAX));
        let body = self.typed.clone().map(Ok).unwrap_or_else(|| {
            let details = [
                ("Supersedes", reader.id_of::<Self>(self.supersedes.as_ref())?.unwrap_or_default()),
                ("Files", self.files.join(", ")),
                ("By", format!("{}, {}", self.by, self.at.to_minute())),
            ];
            let details = details.into_iter().filter(|(_, text)| !text.is_empty());
            let details: String = details
                .map(|(label, text)| {
                    format!("\n- **{label}:** {}", escape::inline(&text, usize::MAX))
                })
                .collect();
            Ok(format!("{}\n{details}", escape::block(&self.why)))
        });
        body.map(|body: String| format!("{heading}\n\n{}", body.trim()).trim_end().to_owned())
    }

    fn add(change: &mut Change, block: &Block) -> Result<()> {
        let (decide, typed) = read(block);
        decide.record(change, Some(typed)).map(drop)
    }

    fn amend(self, change: &mut Change, block: &Block) -> Result<()> {
        let (decide, typed) = read(block);
        let (title, why) =
            (text::required("decision", &decide.title)?, decide.why.trim().to_owned());
        change.save(Topic::DECISION_AMENDED, &Self { title, why, typed: Some(typed), ..self })
    }
}
