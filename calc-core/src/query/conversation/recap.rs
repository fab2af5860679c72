//! Choosing what the next agent is told of a session. A recap quotes, and never paraphrases.

use std::collections::HashSet;

use super::changed_files::{ChangedFile, changed_files};
use super::cues::{Cue, Words};
use crate::base::text::{self, quoted};
use crate::domain::conversation::storage::Conversation;
use crate::kernel::reader::Reader;
use crate::query::sentences::sentences;
use crate::{SessionEntry, SessionEntryKind as Kind, SessionState, SessionTurn};

const SENTENCE_BYTES: usize = 300;
/// What a quotation costs besides its words: its bullet, marks and turn.
const OVERHEAD: usize = 24;

/// The parts of a recap, in the order that they are shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Asked,
    Plan,
    RuledOut,
    Concluded,
    AlsoSaid,
    Files,
    Failure,
    Observed,
    LastWords,
}

impl Part {
    fn label(self) -> &'static str {
        match self {
            Self::Asked => "The person asked",
            Self::Plan => "Its plan and notes",
            Self::RuledOut => "Ruled out",
            Self::Concluded => "Concluded",
            Self::AlsoSaid => "It also said",
            Self::Files => "Files changed",
            Self::Failure => "Still failing",
            Self::Observed => "CALC saw",
            Self::LastWords => "Its last words",
        }
    }
}

/// Something that may go into the recap.
#[derive(Clone)]
struct Item {
    part: Part,
    turn: u64,
    /// The lowest is taken first.
    rank: usize,
    text: String,
    /// The most bytes that it gets in a recap of 4,000.
    share: usize,
}

pub(crate) struct Recap<'a> {
    conversation: &'a Conversation,
    turns: u64,
    items: Vec<Item>,
}

impl<'a> Recap<'a> {
    pub fn of(reader: &Reader, conversation: &'a Conversation, turns: &[SessionTurn]) -> Self {
        let mut recap = Self::of_words(conversation, turns);
        let files = changed_files(reader, conversation, turns);
        if !files.is_empty() {
            recap.add(Part::Files, 0, 0, describe_files(&files), 600);
        }
        let paths: Vec<&str> = files.iter().map(|file| file.path.as_str()).collect();
        for seen in crate::query::activity::beside_last_words(reader, conversation, turns, &paths) {
            recap.add(Part::Observed, 0, 1, seen, 400);
        }
        recap
    }

    /// Without the files, for which git is asked.
    pub fn of_words(conversation: &'a Conversation, turns: &[SessionTurn]) -> Self {
        let mut recap = Self { conversation, turns: turns.len() as u64, items: Vec::new() };
        recap.add_requests(turns);
        recap.add_replies(turns);
        let latest = |kind| {
            turns
                .iter()
                .rev()
                .flat_map(move |turn| turn.of_kind(kind).rev().map(|entry| (turn.number, entry)))
        };
        for (turn, plan) in latest(Kind::Plan).take(1) {
            recap.add(Part::Plan, turn, 4, plan.text.clone(), 600);
        }
        for (age, (turn, note)) in latest(Kind::Note).enumerate() {
            recap.add(Part::Plan, turn, 12 + 4 * age, note.text.clone(), SENTENCE_BYTES);
        }
        if let Some((turn, failure)) = last_failure(latest(Kind::Command)) {
            recap.add(Part::Failure, turn, 0, describe_failure(failure), 700);
        }
        recap
    }

    fn add(&mut self, part: Part, turn: u64, rank: usize, text: String, share: usize) {
        self.items.push(Item { part, turn, rank, text, share });
    }

    /// The first request and the last come first, then instructions, then the rest from the end.
    fn add_requests(&mut self, turns: &[SessionTurn]) {
        let requests: Vec<_> =
            turns.iter().filter_map(|turn| Some((turn.number, &turn.request()?.text))).collect();
        let (mut standing, mut passing) = (Vec::new(), Vec::new());
        for (place, (turn, request)) in requests.iter().enumerate() {
            let age = requests.len() - 1 - place;
            let is_slight = request.split_whitespace().nth(3).is_none() && request.is_ascii();
            let (rank, share) = match (place, age) {
                (0, _) => (0, 600),
                (_, 0) => (1, 500),
                _ if is_slight => (1000 + age, SENTENCE_BYTES),
                _ => (6 + 6 * age, 400),
            };
            self.add(Part::Asked, *turn, rank, (*request).clone(), share);
            for sentence in sentences(request) {
                let words = Words::of(sentence);
                if words.have(Cue::StandingInstruction) {
                    standing.push((*turn, sentence));
                } else if words.have(Cue::Instruction) || words.have(Cue::DeadEnd) {
                    passing.push((*turn, sentence));
                }
            }
        }
        for (found, first_rank, step) in [(standing, 2, 1), (passing, 3, 3)] {
            // From both ends: the earliest set the terms, and the latest may have changed them.
            for (place, (turn, sentence)) in found.iter().enumerate() {
                let rank = first_rank + step * place.min(found.len() - 1 - place);
                self.add(Part::Asked, *turn, rank, (*sentence).to_owned(), SENTENCE_BYTES);
            }
        }
    }

    fn add_replies(&mut self, turns: &[SessionTurn]) {
        let replies = turns
            .iter()
            .rev()
            .flat_map(|turn| turn.replies().rev().map(|reply| (turn.number, &reply.text)));
        let (mut dead_ends, mut conclusions, mut has_plan) = (0, 0, false);
        for (age, (turn, reply)) in replies.enumerate() {
            match age {
                0 => self.add(Part::LastWords, turn, 1, reply.clone(), 700),
                _ => self.add(Part::AlsoSaid, turn, 10 + 5 * age, reply.clone(), 400),
            }
            for sentence in sentences(reply) {
                let words = Words::of(sentence);
                if words.have(Cue::Plan) && !has_plan {
                    let from = reply.find(sentence).unwrap_or_default();
                    self.add(Part::Plan, turn, 5, reply[from..].to_owned(), 500);
                    has_plan = true;
                } else if words.have(Cue::DeadEnd) {
                    self.add(
                        Part::RuledOut,
                        turn,
                        3 + 2 * dead_ends,
                        sentence.to_owned(),
                        SENTENCE_BYTES,
                    );
                    dead_ends += 1;
                } else if words.have(Cue::Conclusion) {
                    self.add(
                        Part::Concluded,
                        turn,
                        3 + 3 * conclusions,
                        sentence.to_owned(),
                        SENTENCE_BYTES,
                    );
                    conclusions += 1;
                }
            }
        }
    }

    /// The items that fit, each cut to its share, in the order that they are shown, and whether
    /// they are all that there is.
    fn choose(&self, mut room: usize) -> (Vec<Item>, bool) {
        let scale = room.clamp(1000, 8000);
        let mut ranked: Vec<&Item> = self.items.iter().collect();
        ranked.sort_by_key(|item| item.rank);
        let (mut chosen, mut is_whole): (Vec<Item>, _) = (Vec::new(), true);
        for item in ranked {
            if room < OVERHEAD {
                return (sorted(chosen), false);
            }
            let share = (item.share * scale / 4000).max(item.share.min(180));
            let text = match item.part {
                Part::Files | Part::Failure | Part::Observed => {
                    text::clip(&item.text, share).into_owned()
                }
                _ => shortened(&item.text, share),
            };
            let is_same_side =
                |other: &Item| (other.part == Part::Asked) == (item.part == Part::Asked);
            if chosen.iter().any(|other| is_same_side(other) && other.text.contains(&text)) {
                continue;
            }
            // A whole prompt or reply takes the place of the sentences that were picked from it.
            let is_within = |other: &Item| {
                other.turn == item.turn && is_same_side(other) && text.contains(&other.text)
            };
            let freed: usize = chosen
                .iter()
                .filter(|other| is_within(other))
                .map(|other| other.text.len() + OVERHEAD)
                .sum();
            let part = match chosen
                .iter()
                .filter(|other| is_within(other))
                .map(|other| other.part)
                .min()
            {
                Some(picked) if item.part == Part::AlsoSaid => picked,
                _ => item.part,
            };
            let heading = if chosen.iter().any(|other| other.part == part) {
                0
            } else {
                part.label().len() + 2
            };
            let cost = text.len() + OVERHEAD + heading;
            let is_last_words = |other: &Item| other.part == Part::LastWords && is_within(other);
            if cost > room + freed || chosen.iter().any(is_last_words) {
                is_whole = false;
                continue;
            }
            is_whole &= !text.contains('…');
            chosen.retain(|other| !is_within(other));
            room = room + freed - cost;
            chosen.push(Item { part, text, ..*item });
        }
        (sorted(chosen), is_whole)
    }

    /// As markdown of at most `max_bytes`, without a heading.
    pub fn in_full(&self, max_bytes: usize) -> String {
        let how = format!(
            " Read on with `calc session show {} --turn N` or `calc search`.",
            self.conversation.id()
        );
        self.markdown(max_bytes, &how)
    }

    /// Like `in_full`, for a reader who cannot look the rest up.
    pub fn for_other_machines(&self, max_bytes: usize) -> String {
        self.markdown(max_bytes, "")
    }

    fn markdown(&self, max_bytes: usize, how_to_read_on: &str) -> String {
        let rest = format!(
            "(Some of its {} did not fit.{how_to_read_on})\n",
            text::counted(self.turns, "turn")
        );
        let ending = format!("{}\n", ending(self.conversation));
        let (items, is_whole) = self.choose(max_bytes.saturating_sub(ending.len() + rest.len()));
        let mut markdown = String::new();
        for group in items.chunk_by(|one, other| one.part == other.part) {
            markdown += &format!("{}:\n", group[0].part.label());
            for item in group {
                let turn = if self.turns > 1 && item.turn > 0 {
                    format!("turn {}: ", item.turn)
                } else {
                    String::new()
                };
                markdown += &format!("- {turn}{}\n", shown(item));
            }
        }
        markdown + &ending + if is_whole { "" } else { &rest }
    }

    /// As two lines of about `max_bytes`: what was asked, and what came of it.
    pub fn in_brief(&self, max_bytes: usize) -> String {
        let (items, _) = self.choose(max_bytes);
        let line = |is_asked: bool| {
            let items = items.iter().filter(|item| (item.part == Part::Asked) == is_asked);
            items.map(shown).collect::<Vec<_>>().join(" ")
        };
        let lines = [("Asked", line(true)), ("It said", line(false))];
        let lines = lines.iter().filter(|(_, line)| !line.is_empty());
        lines.map(|(label, line)| format!("  {label}: {line}\n")).collect()
    }
}

fn sorted(mut items: Vec<Item>) -> Vec<Item> {
    // Replies were gathered from the last to the first, so within a turn a higher rank is earlier.
    items.sort_by_key(|item| {
        (item.part, item.turn, if item.part == Part::Asked { 0 } else { usize::MAX - item.rank })
    });
    items
}

fn shown(item: &Item) -> String {
    match item.part {
        Part::Files | Part::Failure | Part::Observed => item.text.clone(),
        _ => quoted(&item.text, usize::MAX),
    }
}

/// The text on one line. If it is too long, its middle is left out, since both ends tend to matter.
fn shortened(whole: &str, max_bytes: usize) -> String {
    let line = text::one_line(whole, usize::MAX);
    if line.len() <= max_bytes {
        return line;
    }
    let end = &line[line.ceil_char_boundary(line.len() - max_bytes / 3)..];
    let end = end.split_once(' ').map_or(end, |(_, words)| words);
    format!("{} {end}", text::clip(&line, max_bytes - end.len() - 1))
}

/// The last command that failed and has not passed since. `commands` has the latest first.
fn last_failure<'a>(
    commands: impl Iterator<Item = (u64, &'a SessionEntry)>,
) -> Option<(u64, &'a SessionEntry)> {
    let mut passed = HashSet::new();
    for (turn, command) in commands {
        // A search that finds nothing exits with 1 and prints nothing.
        let is_silent = command.output.as_deref().is_none_or(str::is_empty);
        let is_search = ["grep ", "rg ", "git grep ", "which ", "test "]
            .iter()
            .any(|name| command.text.starts_with(name));
        if !command.has_failed() {
            passed.extend(command.exit_code.map(|_| &command.text));
        } else if !(passed.contains(&command.text) || (is_search && is_silent)) {
            return Some((turn, command));
        }
    }
    None
}

fn describe_failure(command: &SessionEntry) -> String {
    let output = command.output.as_deref().unwrap_or_default().replace("</", "<\\/");
    let lines: String =
        text::printable(&output).lines().map(|line| format!("\n  > {line}")).collect();
    format!(
        "{} exited with {}{lines}",
        quoted(&command.text, 200),
        command.exit_code.unwrap_or_default()
    )
}

fn describe_files(files: &[ChangedFile]) -> String {
    let describe = |file: &ChangedFile| {
        let state = file.is_committed.map(|is| if is { "committed" } else { "uncommitted" });
        let notes: Vec<_> = state
            .into_iter()
            .chain(file.is_inferred.then_some("by its shell or somebody else"))
            .collect();
        let notes =
            if notes.is_empty() { String::new() } else { format!(" ({})", notes.join(", ")) };
        text::one_line(&file.path, 200).replace("</", "<\\/") + &notes
    };
    files.iter().map(describe).collect::<Vec<_>>().join(", ")
}

fn ending(conversation: &Conversation) -> String {
    let why = match conversation.state {
        SessionState::Open => "It is still open, or ended without a word",
        SessionState::Quit => "It was closed",
        SessionState::Limit => "It stopped at a usage limit",
        SessionState::Error => "It stopped on an error",
        SessionState::Crashed => "Its process was killed or crashed",
    };
    match &conversation.notice {
        Some(notice) => format!("{why}: {}", quoted(notice, 200)),
        None => format!("{why}."),
    }
}
