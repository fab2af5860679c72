//! Adding entries. Nothing is reported that was not read back from the file.

use std::collections::HashSet;

use super::compose::{DraftEntry, Fences, encoded_like, gap_after, key_comment, split_handoff};
use super::document::{Document, Entry, Handoff};
use super::roster::checked_handle;
use super::topic::{Topic, TopicFolder, archive_marker};
use super::{NotepadReceipt, NotepadTopic, PROTOCOL, Writer, marks, paste, relay};
use crate::base::text;
use crate::{Error, ErrorCode, FileEvidence, Result};

input! {
    /// Adds the caller's entry to a notepad topic, and leaves every earlier byte alone.
    ///
    /// # Errors
    /// - `not_found`: there is no such topic, or none is open.
    /// - `wrong_state`: the topic is closed.
    /// - `invalid_input`: the entry is blank, has `to` but no handoff, or would not read back as
    ///   one entry; or the file is not a topic.
    /// - `unknown_agent`: the next participant's name looks misspelt.
    /// - `no_evidence`: a file in `wrote` does not exist.
    pub struct AppendToNotepad {
        required {
            /// The entry, in markdown.
            text: String,
        }
        texts {
            /// What the next participant should do. The default is a handoff line in the text.
            handoff,
            /// Whose turn is next.
            to,
            /// The topic's file or name. The default is the newest open topic.
            topic,
        }
        lists {
            /// Files that the entry claims to have written. Each must exist.
            wrote,
        }
    }

    /// Relays into a notepad topic the entry of an AI that cannot write the file.
    ///
    /// # Errors
    /// - `not_found`: there is no such topic, or none is open.
    /// - `wrong_state`: the topic is closed.
    /// - `invalid_input`: the block does not hold exactly one new entry with a heading and a
    ///   handoff.
    /// - `refused`: the topic already has that entry.
    /// - `unknown_agent`: a participant's name looks misspelt.
    pub struct PasteIntoNotepad {
        required {
            /// Its answer, as copied from the chat window.
            block: String,
        }
        texts {
            /// The handoff, for a block that has none.
            handoff,
            /// The topic's file or name. The default is the newest open topic.
            topic,
        }
    }

    /// Closes a notepad topic with a last entry.
    ///
    /// # Errors
    /// - `not_found`: there is no such topic, or none is open.
    /// - `wrong_state`: the topic is already closed.
    /// - `invalid_input`: the file is not a topic.
    pub struct CloseNotepad {
        texts {
            /// The topic's file or name. The default is the newest open topic.
            topic,
            /// What came of it.
            summary,
        }
    }
}

fn stated(handoff: Option<&str>) -> Result<Option<Handoff>> {
    let text = handoff.map(|text| text::required("handoff", text)).transpose()?;
    Ok(text.map(|text| {
        split_handoff(&format!("→ Handoff: {text}"))
            .1
            .filter(|read| read.lines == (0..text.lines().count()))
            .unwrap_or(Handoff { text, ..Handoff::default() })
    }))
}

fn handle_of(writer: &Writer, topic: &Topic) -> Result<String> {
    Ok(topic.roster.spell(checked_handle(writer.name)?))
}

impl AppendToNotepad {
    /// `files` is the evidence for `wrote`.
    pub(crate) fn write(
        &self,
        writer: &Writer,
        files: Vec<FileEvidence>,
    ) -> Result<NotepadReceipt> {
        text::required("entry", &self.text)?;
        let (body, handoff) = match stated(self.handoff.as_deref())? {
            None => split_handoff(&self.text),
            stated => (self.text.clone(), stated),
        };
        let to = self.to.as_deref().map(checked_handle).transpose()?;
        if to.is_some() && handoff.is_none() {
            let hint = "Say what they should do with --handoff TEXT.";
            return Err(Error::invalid("the entry names who is next, but has no handoff", hint));
        }
        let handoff = handoff.map(|found| Handoff { to: to.map(Into::into).or(found.to), ..found });
        let (topic, place) = append(writer, self.topic.as_deref(), |topic| {
            let (body, handoff, files) = (body.clone(), handoff.clone(), files.clone());
            Ok(DraftEntry {
                handle: handle_of(writer, topic)?,
                body,
                handoff,
                files,
                ..DraftEntry::default()
            })
        })?;
        Ok(receipt(writer, topic, place, files))
    }
}

impl PasteIntoNotepad {
    pub(crate) fn write(&self, writer: &Writer) -> Result<NotepadReceipt> {
        let (topic, place) = append(writer, self.topic.as_deref(), |topic| {
            let (drafts, left_out) = paste::read(&self.block, &topic.roster)?;
            let mut draft = self.only_new(drafts, topic)?;
            topic.roster.check_spelling(&draft.handle)?;
            draft.relayed_by = Some(handle_of(writer, topic)?);
            let lines = text::counted(left_out as u64, "line");
            writer.warn((left_out > 0).then(|| format!("left out {lines} around the entry")));
            Ok(draft)
        })?;
        Ok(receipt(writer, topic, place, Vec::new()))
    }

    /// Drops the entries that the topic already has. An AI often repeats earlier ones above its
    /// own.
    fn only_new(&self, mut drafts: Vec<DraftEntry>, topic: &Topic) -> Result<DraftEntry> {
        if let (Some(last), Some(handoff)) = (drafts.last_mut(), stated(self.handoff.as_deref())?) {
            last.handoff = Some(handoff);
        }
        let known: HashSet<String> =
            topic.document.entries.iter().map(Entry::normal_form).collect();
        drafts.retain(|draft| !known.contains(&draft.normal_form()));
        let refuse = |message: &str, next: &str| {
            Err(Error::invalid(message, format!("Nothing was written. {next}")))
        };
        match (drafts.pop(), drafts.len()) {
            (None, _) => Err(Error::new(
                ErrorCode::Refused,
                format!("that entry is already in {}", topic.path),
                "Nothing was written. Copy the AI's latest answer.",
            )),
            (Some(_), 1..) => {
                refuse("the block has more than one new entry", "Paste them one at a time.")
            }
            (Some(draft), _) if draft.is_blank_form() => {
                refuse("the block is the form, not filled in", "Copy the AI's answer instead.")
            }
            (Some(DraftEntry { handoff: None, .. }), _) => refuse(
                "the block has no `→ Handoff:` line, so it may be cut short",
                "Copy all of it, or give the handoff with --handoff TEXT (`none` will do).",
            ),
            (Some(draft), _) => Ok(draft),
        }
    }
}

impl CloseNotepad {
    pub(crate) fn write(&self, writer: &Writer) -> Result<NotepadTopic> {
        let body = self.summary.clone().unwrap_or_default();
        let (topic, _) = append(writer, self.topic.as_deref(), |topic| {
            let handle = handle_of(writer, topic)?;
            Ok(DraftEntry { handle, body: body.clone(), closes: true, ..DraftEntry::default() })
        })?;
        if let Some(marker) = archive_marker(&topic.path) {
            writer.workspace.create(&marker, b"")?;
        }
        Ok(topic.summary())
    }
}

/// Appends what `write` makes of the topic as it stands under the lock. Returns the topic as it
/// was read back, and the place of the entry in it.
fn append(
    writer: &Writer,
    named: Option<&str>,
    write: impl Fn(&Topic) -> Result<DraftEntry>,
) -> Result<(Topic, usize)> {
    let folder = TopicFolder::open(writer.workspace)?;
    let (path, mut place) = (folder.find(named)?, 0);
    let saved = writer.workspace.append(&path, &mut |bytes| {
        let before = text::decode(bytes, &path)?;
        let topic = folder.parse(&path, &before)?;
        let entries = &topic.document.entries;
        let (key, comment) = (writer.key, writer.key.map(key_comment));
        let repeated =
            comment.and_then(|key| entries.iter().position(|old| old.text.contains(&key)));
        place = repeated.unwrap_or(entries.len());
        if repeated.is_some() {
            return Ok(Vec::new());
        }
        check_open(&topic, &before)?;
        let mut draft = write(&topic)?;
        check_names(writer, &topic, &mut draft)?;
        let time = writer.now.to_string()[11..16].to_owned();
        let has_rule =
            before.lines().rfind(|line| !line.trim().is_empty()).is_some_and(marks::is_rule);
        let drawings = [Fences::Keep, Fences::Disarm].into_iter().map(|fences| {
            let entry = draft.draw(&time, key, fences);
            let entry = if has_rule { entry.trim_start_matches(['-', '\n']) } else { &entry };
            format!("{}{entry}", gap_after(&before))
        });
        let mut sound = drawings.filter(|addition| {
            draft
                .is_last_of(&Document::parse(&format!("{before}{addition}"), &folder.roster), place)
        });
        sound.next().map(|addition| encoded_like(bytes, &addition)).ok_or_else(|| {
            let message = format!("the entry would not read back as one entry of {path}");
            Error::invalid(
                message,
                "Nothing was written. Close any open code fence or comment in the file.",
            )
        })
    })?;
    Ok((folder.parse(&path, &text::decode(&saved, &path)?)?, place))
}

fn check_open(topic: &Topic, text: &str) -> Result<()> {
    let path = &topic.path;
    let opens_as_topic = text
        .lines()
        .take(20)
        .any(|line| marks::field(line.trim_start_matches('#'), "session").is_some());
    if topic.closed {
        let hint = "Nothing was written. Start another with `calc notepad new TOPIC`.";
        Err(Error::new(ErrorCode::WrongState, format!("{path} is closed"), hint))
    } else if topic.document.entries.is_empty()
        && !opens_as_topic
        && !path.starts_with(super::SESSIONS)
    {
        let hint = "Nothing was written. `calc notepad list` shows the topics.";
        Err(Error::invalid(format!("{path} is not a notepad topic"), hint))
    } else {
        Ok(())
    }
}

fn check_names(writer: &Writer, topic: &Topic, draft: &mut DraftEntry) -> Result<()> {
    let mut to = draft.handoff.as_mut().and_then(|handoff| handoff.to.as_mut());
    if let Some(to) = &mut to {
        topic.roster.check_spelling(to)?;
        **to = topic.roster.spell(&text::one_line(to, usize::MAX));
    }
    let names = [&draft.handle].into_iter().chain(to.as_deref());
    let strangers = names.filter(|name| topic.roster.find(name).is_none());
    writer.warn(strangers.map(|name| format!("{name} has no row in {PROTOCOL}")));
    Ok(())
}

impl DraftEntry {
    pub(super) fn is_last_of(&self, document: &Document, place: usize) -> bool {
        matches!(document.entries.get(place..), Some([entry]) if entry.handle == self.handle
            && entry.closes == self.closes
            && entry.handoff.is_some() == self.handoff.is_some())
    }
}

fn receipt(
    writer: &Writer,
    topic: Topic,
    place: usize,
    files: Vec<FileEvidence>,
) -> NotepadReceipt {
    let entry = &topic.document.entries[place];
    let handoff = entry.handoff.as_ref().filter(|handoff| !handoff.is_none());
    let turn = handoff.and_then(|handoff| topic.roster.turn(&topic.document, entry, handoff));
    let reader = turn.as_deref().filter(|turn| topic.roster.is_read_only(turn));
    let link = reader.and_then(|reader| {
        let remote = writer.workspace.repository().and_then(|repository| repository.remote());
        let link = remote.and_then(|(url, branch)| relay::web_link(&url, &branch, &topic.path));
        writer.warn([match link {
            Some(_) => format!("commit and push {} first: {reader} reads it there", topic.path),
            None => format!("the project has no remote to link to: give {reader} the file itself"),
        }]);
        link
    });
    let block = handoff.map(|handoff| {
        relay::block(&topic, &entry.handle, handoff, turn.as_deref(), link.as_deref())
    });
    let handoff = handoff.map(|handoff| handoff.text.clone());
    let mut notepad = topic.view();
    let (entry, number) = (notepad.entries.swap_remove(place), place as u64 + 1);
    NotepadReceipt { path: notepad.path, entry, number, files, handoff, turn, block, link }
}
