//! The entries of `LOG.md`.

use super::ledger::{Block, Ledger};
use crate::base::escape::{self, DOT, unescape};
use crate::base::text;
use crate::domain::log::{self, LogRecord};
use crate::domain::task::evidence::short;
use crate::kernel::change::Change;
use crate::kernel::reader::Reader;
use crate::kernel::topics::Topic;
use crate::{LogEntry, LogKind, Result};

/// A longer text is cut in the file; `calc log` has all of it.
const TEXT_BYTES: usize = 20_000;

impl LogEntry {
    /// What goes with the summary, as label and text.
    pub fn details(&self) -> Vec<(String, String)> {
        let findings = self.findings.iter().map(|finding| {
            let text = format!(
                "{}: {} Fix: {}",
                finding.marked_location(),
                sentence(&finding.evidence),
                finding.fix
            );
            (format!("Finding ({})", finding.severity), text)
        });
        let files = self.files.iter().map(|file| {
            (
                "Wrote",
                format!("{} ({} bytes, sha256 {})", file.path, file.size, short(&file.sha256)),
            )
        });
        let others = (self.commit.iter().map(|commit| ("Commit", short(commit).to_owned())))
            .chain(self.branch.iter().map(|branch| ("Branch", branch.clone())))
            .chain(self.worktree.iter().map(|worktree| ("Worktree", worktree.clone())))
            .chain(files)
            .chain(self.unverified.iter().map(|reason| ("Unverified", reason.clone())))
            .chain(self.observed.iter().map(|observed| ("CALC saw", observed.text.clone())))
            .chain(self.decisions.iter().map(|id| ("Decided", id.clone())))
            .chain(
                (self.kind == LogKind::Checkout && !self.tasks.is_empty())
                    .then(|| ("Open", self.tasks.join(", "))),
            )
            .chain(self.next.iter().map(|next| ("Next", next.clone())));
        findings.chain(others.map(|(label, text)| (label.to_owned(), text))).collect()
    }
}

fn sentence(text: &str) -> String {
    format!("{text}{}", if text.ends_with(['.', '?', '!']) { "" } else { "." })
}

fn detail_line(label: &str, text: &str) -> String {
    format!("- **{label}:** {}", escape::inline(text, TEXT_BYTES))
}

/// What a typed entry says, without its markup.
fn summary_of(block: &Block) -> String {
    let (title, body) = block.split();
    unescape(format!("{}\n{body}", title.unwrap_or_default()).trim())
}

impl Ledger for LogRecord {
    const FILE: &'static str = "LOG.md";
    const HEADER: &'static str =
        "# Log\n\nHandoffs, oldest first. To add one, append a `## heading` and your text.\n";
    const LIST: &'static str = log::LOG;
    const ARCHIVE_PAGE: Option<u64> = Some(200);

    fn draw(mut self, reader: &Reader) -> Result<String> {
        let typed = self.typed.take().map(Block);
        let entry = self.unfiltered(reader)?;
        let heading =
            format!("## {} {DOT} {}", entry.at.to_minute(), escape::inline(&entry.headline, 300));
        match typed {
            Some(block) if block.split().0.is_some() => return Ok(block.0),
            Some(block) => return Ok(format!("{heading}\n\n{}", block.0)),
            None => {}
        }
        let detail = |(label, text): (String, String)| detail_line(&label, &text);
        let details = entry.details().into_iter().map(detail).collect::<Vec<_>>().join("\n");
        let parts = [heading, escape::block(&text::clip(&entry.summary, TEXT_BYTES)), details];
        Ok(parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n"))
    }

    fn add(change: &mut Change, block: &Block) -> Result<()> {
        let entry = log::new_entry(change, LogKind::Note, &[], summary_of(block));
        log::add_entry(change, Self { typed: Some(block.0.clone()), ..entry }).map(drop)
    }

    fn amend(self, change: &mut Change, block: &Block) -> Result<()> {
        // CALC added these lines, so they do not become part of what the author said.
        let observed = self.observed.clone().map(|observed| observed.view().text);
        let place =
            [("Branch", &self.branch), ("Worktree", &self.worktree), ("CALC saw", &observed)]
                .map(|(label, name)| name.as_ref().map(|name| detail_line(label, name)));
        let is_place = |line: &&str| place.iter().flatten().any(|drawn| drawn == line.trim());
        let body: Vec<&str> = block.split().1.lines().filter(|line| !is_place(line)).collect();
        let summary = match self.kind {
            LogKind::Note => summary_of(block),
            _ => unescape(body.join("\n").trim_end()),
        };
        change.save(Topic::LOG_AMENDED, &Self { summary, typed: Some(block.0.clone()), ..self })
    }
}
