//! Rendering an entry safely, with the encoding and line endings of its file.

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};

use super::document::{Entry, Handoff};
use super::marks::{self, Literal};
use crate::FileEvidence;
use crate::base::{escape, text};
use crate::domain::task::evidence::short;

/// An entry that is yet to be written.
#[derive(Debug, Default)]
pub(super) struct DraftEntry {
    pub handle: String,
    pub title: Option<String>,
    pub body: String,
    pub handoff: Option<Handoff>,
    pub files: Vec<FileEvidence>,
    pub relayed_by: Option<String>,
    pub closes: bool,
}

/// What to do with the code fences and comments in a body.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Fences {
    Keep,
    /// Neutralise them, where they would pair up with one that was left open.
    Disarm,
}

/// Splits the last handoff off a text.
pub(super) fn split_handoff(text: &str) -> (String, Option<Handoff>) {
    let lines: Vec<&str> = text.lines().collect();
    let Entry { text, handoff, .. } = Entry::of_body(&lines, &Literal::of(&lines).lines);
    let taken = handoff.as_ref().map(|handoff| handoff.lines.clone()).unwrap_or_default();
    let kept = text.lines().enumerate().filter(|(index, _)| !taken.contains(index));
    (kept.map(|(_, line)| line).collect::<Vec<_>>().join("\n").trim_end().to_owned(), handoff)
}

impl DraftEntry {
    /// From the rule above it to its last line. `time` is `HH:MM`.
    pub fn draw(&self, time: &str, key: Option<&str>, fences: Fences) -> String {
        let title = self.title.as_ref().map(|title| format!(" — {}", escape::inline(title, 200)));
        let mut parts = vec![
            "---".to_owned(),
            format!("## [{}, {time}]{}", self.handle, title.unwrap_or_default()),
        ];
        parts.extend(self.relayed_by.iter().map(|name| format!("*{} {name}.*", marks::RELAYED)));
        parts.push(guarded(&self.body, fences));
        parts.extend(self.files.iter().map(|file| {
            let (path, hash) = (escape::inline(&file.path, usize::MAX), short(&file.sha256));
            format!("**Wrote:** {path} ({} bytes, sha256 {hash})", file.size)
        }));
        parts.extend(key.map(key_comment));
        parts.extend(self.closes.then(|| marks::CLOSING.to_owned()));
        if let Some(handoff) = &self.handoff {
            let to = handoff.to.as_ref().map(|to| format!(" to {to}")).unwrap_or_default();
            parts.push(format!("**→ Handoff{to}:** {}", text::one_line(&handoff.text, usize::MAX)));
            let details = handoff.details.iter().map(|detail| {
                format!("- **{}", text::one_line(detail, usize::MAX).replacen(':', ":**", 1))
            });
            parts.push(details.collect::<Vec<_>>().join("\n"));
        }
        parts.retain(|part| !part.is_empty());
        parts.join("\n\n") + "\n"
    }
}

pub(super) fn key_comment(key: &str) -> String {
    format!("{}{} -->", marks::KEY_OPENING, text::content_key(&[key]))
}

/// The body as markdown, with any line quoted that would be parsed as part of the notepad's
/// structure.
pub(super) fn guarded(body: &str, fences: Fences) -> String {
    let body = text::printable(body.trim_end());
    let lines: Vec<&str> = body.lines().skip_while(|line| line.trim().is_empty()).collect();
    let literal = Literal::of(&lines);
    let keeps_fences = fences == Fences::Keep && literal.unclosed.is_none();
    let guard = |(line, is_literal): (&&str, bool)| {
        let content = line.trim_start();
        let is_mark = marks::heading(line).is_some()
            || marks::handoff(line).is_some()
            || marks::is_closing(line)
            || marks::is_relay_note(line)
            || (content.starts_with("**") && marks::field(line, "wrote").is_some());
        match is_literal && keeps_fences {
            true => (*line).to_owned(),
            false if marks::fence(line).is_some() || content.starts_with("<!--") => {
                format!("{}\\{content}", &line[..line.len() - content.len()])
            }
            false if is_mark => format!("> {line}"),
            false => (*line).to_owned(),
        }
    };
    let body = lines.iter().zip(literal.lines).map(guard).collect::<Vec<_>>().join("\n");
    if fences == Fences::Disarm { body.replace("-->", "--\\>") } else { body }
}

/// The line feeds that leave a blank line after `text`.
pub(super) fn gap_after(text: &str) -> &'static str {
    match text {
        _ if text.is_empty() || text.ends_with("\n\n") => "",
        _ if text.ends_with('\n') => "\n",
        _ => "\n\n",
    }
}

/// `text` with the encoding and the line endings of `file`.
pub(super) fn encoded_like(file: &[u8], text: &str) -> Vec<u8> {
    let encode = |text: &str| -> Vec<u8> {
        match Encoding::for_bom(file).map(|(encoding, _)| encoding) {
            Some(found) if found == UTF_16LE => {
                text.encode_utf16().flat_map(u16::to_le_bytes).collect()
            }
            Some(found) if found == UTF_16BE => {
                text.encode_utf16().flat_map(u16::to_be_bytes).collect()
            }
            _ => text.into(),
        }
    };
    let is_used = |ending: &&str| {
        let ending = encode(ending);
        file.windows(ending.len()).any(|bytes| bytes == ending)
    };
    encode(&text.replace('\n', ["\r\n", "\n", "\r"].into_iter().find(is_used).unwrap_or("\n")))
}
