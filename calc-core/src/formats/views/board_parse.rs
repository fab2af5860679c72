//! Parsing the lines of a saved `STATE.md`. `board_edits` decides what they change.

use super::stamp::{Footer, mark};
use super::task_edits::TypedTask;
use super::{fenced, heading, list_item};
use crate::TaskStatus;
use crate::base::escape::{DOT, unescape};
use crate::base::ids;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Section {
    /// Before the first heading, or after the footer.
    Outside,
    Objective,
    Tasks(TaskStatus),
    Notes,
    /// Under a heading of the user's own.
    Other,
}

/// What a box holds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Tick {
    Empty,
    Ticked,
    Struck,
}

pub(super) struct Line {
    pub id: Option<String>,
    pub tick: Option<Tick>,
    /// The status of the section that it is in.
    pub under: Option<TaskStatus>,
    /// The place in `SavedBoard::lines` of the line that it is indented under.
    pub parent: Option<usize>,
    /// All of it but its status.
    pub typed: TypedTask,
}

#[derive(Default)]
pub(super) struct SavedBoard {
    /// `None` if the section is gone.
    pub objective: Option<String>,
    pub lines: Vec<Line>,
    /// Each criterion, with the place of the line that it is under, if there is one.
    pub criteria: Vec<(Option<usize>, String)>,
    pub dismissed: Vec<String>,
    pub notes: String,
    /// The indent and the place of each line that the next could be nested under, outermost first.
    open: Vec<(usize, usize)>,
}

/// In columns.
fn indent_of(line: &str) -> usize {
    let spaces = line.chars().take_while(|c| c.is_whitespace());
    spaces.map(|c| if c == '\t' { 4 } else { 1 }).sum()
}

/// The text of a line such as `- Criterion: it is quick`.
fn criterion_in(line: &str) -> Option<String> {
    let (label, text) = split_box(list_item(line).unwrap_or(line.trim())).1.split_once(':')?;
    let is_bold = label.starts_with("**") && !label.ends_with("**");
    let text = text.strip_prefix("**").filter(|_| is_bold).unwrap_or(text);
    let label = label.trim_matches('*').trim().to_lowercase();
    let text = unescape(&text.split_whitespace().collect::<Vec<_>>().join(" "));
    (["criterion", "criteria"].contains(&label.as_str()) && !text.is_empty()).then_some(text)
}

fn section_named(heading: &str) -> Option<Section> {
    let letters: String = heading.chars().filter(|c| c.is_alphabetic()).collect();
    Some(match letters.to_lowercase().as_str() {
        "objective" => Section::Objective,
        "needshuman" => Section::Tasks(TaskStatus::NeedsHuman),
        "doing" | "inprogress" => Section::Tasks(TaskStatus::Doing),
        "readyforreview" | "inreview" | "review" => Section::Tasks(TaskStatus::Review),
        "blocked" => Section::Tasks(TaskStatus::Blocked),
        "queue" | "todo" => Section::Tasks(TaskStatus::Todo),
        "done" | "recentdone" | "recentlydone" => Section::Tasks(TaskStatus::Done),
        "dropped" => Section::Tasks(TaskStatus::Dropped),
        "notes" => Section::Notes,
        _ => return None,
    })
}

/// `drawn` is the board's own footer, or a stand-in for one that is gone.
pub(super) fn parse(before_footer: &str, after_footer: &str, drawn: &Footer) -> SavedBoard {
    let mut board = SavedBoard::default();
    let mut notes: Vec<&str> = Vec::new();
    for part in [before_footer, after_footer] {
        let lines: Vec<&str> = part.lines().collect();
        let mut section = Section::Outside;
        for (line, is_fenced) in lines.iter().copied().zip(fenced(&lines)) {
            let is_drawn =
                section != Section::Notes && drawn.text.contains(&mark(&line.to_lowercase()));
            let named = heading(line)
                .filter(|_| !is_fenced)
                .map(|(level, name)| (level, section_named(name)));
            if named.is_some() {
                board.open.clear();
            } else if !is_fenced && board.take_criterion(line, section, is_drawn) {
                continue;
            }
            match named {
                _ if is_drawn => continue,
                Some((level, Some(next))) if level <= 2 || section != Section::Notes => {
                    section = next;
                    if next == Section::Objective {
                        board.objective.get_or_insert_default();
                    }
                    continue;
                }
                Some((..=2, None)) if section != Section::Notes => section = Section::Other,
                _ => {}
            }
            if !is_fenced && section != Section::Notes && board.take_item(line, section, drawn) {
                continue;
            }
            if !line.trim().is_empty() {
                board.open.truncate(board.depth_at(indent_of(line)));
            }
            match &mut board.objective {
                Some(objective) if section == Section::Objective => {
                    *objective += &format!("{}\n", unescape(line))
                }
                _ if is_fenced || !line.trim().is_empty() => notes.push(line.trim_end()),
                _ if notes.last().is_some_and(|last| !last.is_empty()) => notes.push(""),
                _ => {}
            }
        }
    }
    board.notes = notes.join("\n").trim_end().to_owned();
    board
}

impl SavedBoard {
    /// How many of the open lines a line with this indent is nested under. As in markdown, that
    /// takes two columns.
    fn depth_at(&self, indent: usize) -> usize {
        self.open.iter().take_while(|(outer, _)| outer + 2 <= indent).count()
    }

    /// Returns false if the line is not a criterion of a task.
    fn take_criterion(&mut self, line: &str, section: Section, is_drawn: bool) -> bool {
        let Some(text) = criterion_in(line).filter(|_| section != Section::Notes) else {
            return false;
        };
        let outer = self.open[..self.depth_at(indent_of(line))].last();
        let owner = outer.or(self.open.last()).map(|(_, place)| *place);
        let is_criterion = owner.is_some() || is_drawn;
        self.criteria.extend(is_criterion.then_some((owner, text)));
        is_criterion
    }

    /// Returns false if the line is not about a task or a concern.
    fn take_item(&mut self, line: &str, section: Section, drawn: &Footer) -> bool {
        let item = list_item(line);
        let (tick, rest) = split_box(item.unwrap_or(line.trim()));
        let (first, after_first) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
        let first = first.trim_matches(['*', ':', '`']);
        let id_with = |prefix| {
            ids::canonical(prefix, first).filter(|_| {
                first.get(1..2) == Some("-") && first.to_ascii_uppercase().starts_with(prefix)
            })
        };
        if let Some(id) = id_with('H').filter(|_| tick.is_some()) {
            let is_dismissed = tick != Some(Tick::Empty);
            self.dismissed.extend(is_dismissed.then_some(id));
            return is_dismissed;
        }
        let id = id_with('T');
        let is_known = id.as_ref().is_some_and(|id| drawn.tasks.contains_key(id));
        let is_task = match section {
            Section::Other => tick.is_some() && is_known,
            Section::Tasks(_) => {
                tick.is_some() || (item.is_some() && is_known && self.lacks(id.as_deref()))
            }
            _ => tick.is_some(),
        };
        if is_task {
            let typed = typed_task(line, if id.is_some() { after_first } else { rest });
            let under = if let Section::Tasks(status) = section { Some(status) } else { None };
            // An empty box is a line that somebody has only begun.
            if id.is_some() || !typed.title.is_empty() {
                self.open.truncate(self.depth_at(indent_of(line)));
                let parent = self.open.last().map(|(_, place)| *place);
                self.open.push((indent_of(line), self.lines.len()));
                self.lines.push(Line { id, tick, under, parent, typed });
            } else {
                return rest.is_empty();
            }
        }
        is_task
    }

    fn lacks(&self, id: Option<&str>) -> bool {
        self.lines.iter().rev().take(200).all(|line| line.id.as_deref() != id)
    }
}

fn split_box(item: &str) -> (Option<Tick>, &str) {
    let boxed = item.strip_prefix('[').and_then(|rest| rest.split_once(']'));
    let tick = boxed.and_then(|(inside, _)| match inside.trim() {
        "" | ">" | "/" => Some(Tick::Empty),
        "x" | "X" | "✓" | "✔" => Some(Tick::Ticked),
        "-" => Some(Tick::Struck),
        _ => None,
    });
    match (tick, boxed) {
        (Some(_), Some((_, rest))) => (tick, rest.trim()),
        _ => (None, item),
    }
}

/// Splits what follows a task's id into its title, its labels and anything else.
fn typed_task(line: &str, rest: &str) -> TypedTask {
    let mut typed = TypedTask { line: line.trim().to_owned(), ..TypedTask::default() };
    let (title, labels) = rest.split_once(DOT).unwrap_or((rest, ""));
    let mut title: Vec<&str> = title.split_whitespace().collect();
    // A number after `#` in a title is a reference, not a tag.
    let is_label = |word: &&str| {
        let word = without_brackets(word);
        word.len() > 1 && word.starts_with(['@', '#']) && word[1..].starts_with(char::is_alphabetic)
    };
    let trailing =
        title.split_off(title.iter().rposition(|word| !is_label(word)).map_or(0, |last| last + 1));
    title.pop_if(|last| !trailing.is_empty() && matches!(*last, "-" | "–" | "—"));
    typed.title = unescape(&title.join(" "));

    let mut stars = labels
        .char_indices()
        .scan(false, |is_escaped, (place, c)| {
            let is_star = c == '*' && !*is_escaped;
            *is_escaped = c == '\\' && !*is_escaped;
            Some(is_star.then_some(place))
        })
        .flatten();
    let (labels, after_aside) = match (stars.next(), stars.next()) {
        (Some(open), Some(close)) => {
            typed.aside = unescape(&labels[open + 1..close]);
            (&labels[..open], &labels[close + 1..])
        }
        _ => (labels, ""),
    };
    let labels = [labels, after_aside]
        .into_iter()
        .flat_map(|part| part.split(|c: char| c.is_whitespace() || c == DOT));
    let mut remark = Vec::new();
    for word in
        trailing.into_iter().chain(labels).map(without_brackets).filter(|word| !word.is_empty())
    {
        match word.as_bytes() {
            [b'@', _, ..] => typed.who.push(unescape(&word[1..])),
            [b'#', _, ..] => typed.tags.push(unescape(&word[1..])),
            [b'P' | b'p', digit @ b'0'..=b'9'] => typed.priority = Some(digit - b'0'),
            _ => remark.push(word),
        }
    }
    typed.remark = unescape(&remark.join(" "));
    typed.has_all_labels = rest.contains(DOT);
    typed
}

/// `(@name)` as `@name`.
fn without_brackets(word: &str) -> &str {
    let inside = word.strip_prefix('(').and_then(|word| word.strip_suffix(')'));
    inside.filter(|inside| inside.starts_with('@')).unwrap_or(word)
}
