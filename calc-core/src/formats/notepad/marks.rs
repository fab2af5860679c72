//! The lines that mean something in a notepad, in every spelling that writers give them.

/// Ends the entry that closes a topic.
pub(super) const CLOSING: &str = "**This topic is closed.**";
pub(super) const RELAYED: &str = "Relayed by";
pub(super) const KEY_OPENING: &str = "<!-- calc:key ";

const ARROWS: [&str; 8] = ["→", "-->", "->", "=>", "⇒", "⟶", "➡️", "➡"];
const DASHES: [&str; 5] = ["—", "–", " - ", " -- ", " | "];
const DETAILS: [&str; 3] = ["task", "context", "deliverable"];
const MAX_HANDLE_BYTES: usize = 64;

/// What `## [Handle, HH:MM — title]` says.
#[derive(Debug, PartialEq)]
pub(super) struct Heading<'a> {
    pub handle: &'a str,
    pub time: Option<&'a str>,
    pub title: Option<&'a str>,
}

/// The line without its margin, unless that makes it code.
fn unindented(line: &str) -> Option<&str> {
    (!line.starts_with("    ") && !line.starts_with('\t')).then(|| line.trim())
}

fn plain(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '*' | '_'))
}

fn filled(text: &str) -> Option<&str> {
    Some(text.trim()).filter(|text| !text.is_empty())
}

pub(super) fn after_word<'a>(text: &'a str, word: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(word.len())?;
    start.eq_ignore_ascii_case(word).then_some(rest)
}

fn split_at_dash(text: &str) -> (&str, &str) {
    let splits = DASHES.iter().filter_map(|dash| text.split_once(dash));
    splits.min_by_key(|(before, _)| before.len()).unwrap_or((text, ""))
}

fn has_clock_time(text: &str) -> bool {
    let is_time = |bytes: &[u8]| matches!(bytes, [b'0'..=b'9', b':', b'0'..=b'9', b'0'..=b'9']);
    text.as_bytes().windows(4).any(is_time)
}

pub(super) fn is_handle(name: &str) -> bool {
    let fits = |c: char| c.is_alphanumeric() || " -_.()/+".contains(c);
    name.len() <= MAX_HANDLE_BYTES
        && name.starts_with(char::is_alphabetic)
        && name.chars().all(fits)
        && !name.contains(" - ")
}

pub(super) fn is_rule(line: &str) -> bool {
    let is_made_of = |line: &str, mark: char| line.chars().all(|c| c == mark || c == ' ');
    unindented(line)
        .is_some_and(|line| line.len() >= 3 && "-*_".chars().any(|mark| is_made_of(line, mark)))
}

pub(super) fn heading(line: &str) -> Option<Heading<'_>> {
    let line = unindented(line)?;
    let text = line.trim_start_matches('#');
    (1..=3).contains(&(line.len() - text.len())).then(|| heading_text(text))?
}

/// Like [`heading`], for what follows the hashes.
pub(super) fn heading_text(text: &str) -> Option<Heading<'_>> {
    let text = plain(text);
    let bracketed = text.trim_start_matches('\\').strip_prefix('[');
    let (inside, after) = match bracketed {
        Some(rest) => rest.split_once(']').filter(|(_, after)| !after.starts_with(['(', '[']))?,
        None => (text, ""),
    };
    let (stamp, title) = split_at_dash(inside.trim_end_matches('\\'));
    let (handle, time, title) = match stamp.split_once(',') {
        Some((handle, time)) => (handle, time, title),
        None => match stamp.trim().split_once(char::is_whitespace) {
            Some((handle, time)) if has_clock_time(time) => (handle, time, title),
            _ if has_clock_time(title) && title.len() < 32 => (stamp, title, ""),
            _ => (stamp, "", title),
        },
    };
    let (handle, time) = (plain(handle).trim_start_matches('@'), time.trim());
    let is_time = time.trim_start_matches(['~', ' ']).starts_with(|c: char| c.is_ascii_digit());
    let is_bare_stamp = stamp.contains(',') && is_time && has_clock_time(time);
    let after = after.trim_start_matches([' ', '\t', '*', '—', '–', '-', ':']);
    (is_handle(handle) && (bracketed.is_some() || is_bare_stamp)).then(|| Heading {
        handle,
        time: is_time.then_some(time),
        title: filled(title).or(filled(after)),
    })
}

/// Whom a handoff line names, and its text. A quoted line is not one.
pub(super) fn handoff(line: &str) -> Option<(Option<&str>, &str)> {
    let line = unindented(line)?.trim_start_matches('#');
    let line = plain_start(line.strip_prefix("- ").unwrap_or(line));
    let after_arrow = ARROWS.iter().find_map(|arrow| line.strip_prefix(arrow));
    let line = plain_start(after_arrow.unwrap_or(line));
    let rest =
        ["handoff", "hand-off", "hand off"].iter().find_map(|word| after_word(line, word))?;
    let (address, text) = match rest.split_once([':', '：']) {
        Some(parts) => parts,
        None if after_arrow.is_some() => split_at_dash(rest),
        None => return None,
    };
    let to = match plain(address) {
        "" => None,
        address => {
            let leads = ["to ", "to\t", "for ", "("].iter().chain(&ARROWS);
            let name = leads.filter_map(|lead| after_word(address, lead)).next()?;
            let name = if address.starts_with('(') { name.trim_end_matches(')') } else { name };
            let name = plain(after_word(name, "to ").unwrap_or(name)).trim_start_matches('@');
            Some(Some(name).filter(|name| !name.is_empty() && name.len() <= MAX_HANDLE_BYTES)?)
        }
    };
    Some((to, after_emphasis(text)))
}

fn plain_start(text: &str) -> &str {
    text.trim_start_matches(|c: char| c.is_whitespace() || matches!(c, '*' | '_'))
}

/// What follows a label's colon, without the stars that close the label.
fn after_emphasis(text: &str) -> &str {
    text.trim_start_matches(['*', '_']).trim()
}

/// The value of a line such as `**Goal:** text`.
pub(super) fn field<'a>(line: &'a str, label: &str) -> Option<&'a str> {
    let line = line.trim();
    let rest = after_word(plain_start(line.strip_prefix("- ").unwrap_or(line)), label)?;
    plain_start(rest).strip_prefix(':').map(after_emphasis)
}

/// A Task, Context or Deliverable line, as `Label: text`.
pub(super) fn detail(line: &str) -> Option<String> {
    DETAILS.iter().find_map(|label| {
        let value = field(line, label)?;
        Some(format!("{}{}: {value}", label[..1].to_uppercase(), &label[1..]))
    })
}

pub(super) fn is_closing(line: &str) -> bool {
    unindented(line).is_some_and(|line| plain(line).eq_ignore_ascii_case(plain(CLOSING)))
}

pub(super) fn is_relay_note(line: &str) -> bool {
    line.starts_with('*') && after_word(plain(line), RELAYED).is_some()
}

/// The run of backticks or tildes that starts a line, and what follows it.
pub(super) fn fence(line: &str) -> Option<(&str, &str)> {
    let line = line.trim();
    let mark = line.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    let info = line.trim_start_matches(mark);
    let run = &line[..line.len() - info.len()];
    (run.len() >= 3 && !(mark == '`' && info.contains('`'))).then_some((run, info))
}

/// Which lines are in a code fence or an HTML comment.
pub(super) struct Literal {
    pub lines: Vec<bool>,
    /// The first line that opens one which is not properly closed.
    pub unclosed: Option<usize>,
}

impl Literal {
    /// What is never closed counts as ordinary text.
    pub fn of(lines: &[&str]) -> Self {
        let mut literal = Self { lines: vec![false; lines.len()], unclosed: None };
        let mut open: Option<(usize, &str)> = None;
        for (index, line) in lines.iter().enumerate() {
            let comment = || line.trim_start().starts_with("<!--").then_some("<!--");
            let (start, opener, closes) = match (open, fence(line)) {
                (Some((start, "<!--")), _) => (start, "<!--", line.contains("-->")),
                (Some((start, opener)), Some((run, info))) if run.starts_with(opener) => {
                    if !info.is_empty() {
                        literal.unclosed.get_or_insert(start);
                    }
                    (start, opener, info.is_empty())
                }
                (Some(_), _) => continue,
                (None, Some((run, _))) => (index, run, false),
                (None, None) => match comment() {
                    Some(opener) => (index, opener, line.contains("-->")),
                    None => continue,
                },
            };
            open = (!closes).then_some((start, opener));
            if closes {
                literal.lines[start..=index].fill(true);
            }
        }
        literal.unclosed = literal.unclosed.or(open.map(|(start, _)| start));
        literal
    }

    /// Like `of`, but one writer's unclosed fence cannot swallow the entries of the next ones.
    pub fn of_entries(lines: &[&str]) -> Self {
        let whole = Self::of(lines);
        if whole.unclosed.is_none() {
            return whole;
        }
        let (mut starts, mut is_after_rule) = (vec![0], false);
        for (index, line) in lines.iter().enumerate().filter(|(_, line)| !line.trim().is_empty()) {
            starts.extend((is_after_rule && heading(line).is_some()).then_some(index));
            is_after_rule = is_rule(line);
        }
        starts.push(lines.len());
        let mut literal = Self { lines: Vec::with_capacity(lines.len()), unclosed: None };
        for bounds in starts.windows(2) {
            let part = Self::of(&lines[bounds[0]..bounds[1]]);
            literal.unclosed = literal.unclosed.or(part.unclosed.map(|line| bounds[0] + line));
            literal.lines.extend(part.lines);
        }
        literal
    }
}
