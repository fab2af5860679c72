//! The words and signs in which people write a status, a priority, an id or a date.

use crate::TaskStatus::{self, Blocked, Doing, Done, Dropped, NeedsHuman, Review, Todo};
use crate::Timestamp;
use crate::base::text;

/// Coloured dots are left out: they mean a priority as often as a status.
const SIGNS: [(&str, TaskStatus); 5] = [
    ("✅✔✓☑", Done),
    ("🚧🔄🔨🏃▶", Doing),
    ("⛔🚫🛑⏸", Blocked),
    ("❌🗑", Dropped),
    ("⬜☐🔲", Todo),
];
/// Names that have the shape of an id.
const NOT_IDS: [&str; 9] = ["utf", "sha", "iso", "gpt", "rfc", "aes", "cve", "http", "covid"];
const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/// The status that another tool's word stands for.
pub(crate) fn status_named(word: &str) -> Option<TaskStatus> {
    let letters: String = word.chars().filter(|c| c.is_alphabetic()).collect();
    Some(match letters.to_lowercase().as_str() {
        "todo" | "open" | "pending" | "queued" | "new" | "pinned" | "assigned" | "queue"
        | "backlog" | "next" | "upnext" | "planned" | "ready" | "later" | "notstarted"
        | "notdone" | "incomplete" => Todo,
        "doing" | "inprogress" | "hooked" | "working" | "active" | "wip" | "started"
        | "ongoing" | "inflight" | "claimed" => Doing,
        "review" | "inreview" | "readyforreview" | "needsreview" => Review,
        "blocked" | "deferred" | "waiting" | "onhold" | "paused" => Blocked,
        "needshuman" => NeedsHuman,
        "done" | "closed" | "complete" | "completed" | "merged" | "shipped" | "finished"
        | "fixed" | "resolved" => Done,
        "dropped" | "cancelled" | "canceled" | "wontdo" | "wontfix" | "abandoned" | "rejected"
        | "declined" | "obsolete" => Dropped,
        _ => return None,
    })
}

/// Whether the text has one of these phrases, which are in lower case, as whole words.
pub(super) fn has_phrase(text: &str, phrases: &[&str]) -> bool {
    let words = format!(" {} ", text::words(text).take(12).collect::<Vec<_>>().join(" "));
    phrases.iter().any(|phrase| words.contains(&format!(" {phrase} ")))
}

/// Whether a heading is over things that are not to be done.
pub(super) fn is_out_of_scope(heading: &str) -> bool {
    has_phrase(heading, &["non goals", "non goal", "out of scope", "not in scope", "not planned"])
}

pub(super) fn status_sign(sign: char) -> Option<TaskStatus> {
    SIGNS.iter().find(|(signs, _)| signs.contains(sign)).map(|(_, status)| *status)
}

/// The status in a heading or a cell, such as `Blocked / waiting` or `MERGED ✅`.
pub(super) fn status_in(phrase: &str) -> Option<TaskStatus> {
    const LEADS: [&str; 6] = ["recent", "recently", "currently", "current", "task", "tasks"];
    let words = text::words(phrase).filter(|word| word.starts_with(char::is_alphabetic));
    let words: Vec<String> =
        words.skip_while(|word| LEADS.contains(&word.as_str())).take(3).collect();
    let named = (1..=words.len()).rev().find_map(|count| status_named(&words[..count].concat()));
    // `Complete the migration` is a job, not a state.
    let is_verb = words.get(1).is_some_and(|word| ["the", "a", "an"].contains(&word.as_str()));
    named.filter(|_| !is_verb).or_else(|| phrase.chars().find_map(status_sign))
}

pub(super) fn priority_named(word: &str) -> Option<u8> {
    let word = text::words(word).next()?;
    Some(match word.as_str() {
        "critical" | "urgent" | "highest" => 0,
        "high" => 1,
        "medium" | "normal" => 2,
        "low" => 3,
        "lowest" => 4,
        _ => word.trim_start_matches('p').parse().ok().filter(|number| *number <= 4)?,
    })
}

/// The word as an id, if it has the shape of one: `S-4`, `t001`, `#12`. Only where it is set
/// apart, in bold or brackets or by a colon, does a word such as `B2` count.
pub(super) fn id_in(word: &str, is_set_apart: bool) -> Option<&str> {
    let id = word.trim_matches(|c: char| "()[]`:,.;".contains(c));
    let prefix = id.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let (name, number) = (prefix.trim_end_matches('-'), &id[prefix.len()..]);
    let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
        && !NOT_IDS.iter().any(|other| other.eq_ignore_ascii_case(name))
        && !name.eq_ignore_ascii_case("v");
    let is_plain = prefix.ends_with('-') || name.eq_ignore_ascii_case("t");
    let fits = prefix == "#" || (is_name && (is_plain || (is_set_apart && name.len() <= 4)));
    (fits && id.len() <= 32 && number.starts_with(|c: char| c.is_ascii_digit())).then_some(id)
}

/// The name in lower case and the value of a line such as `- **Status:** To do`.
pub(super) fn field(line: &str) -> Option<(String, &str)> {
    let (name, value) = line.split_once(':')?;
    let name = name.trim_matches(|c: char| !c.is_alphanumeric());
    let is_name = name.len() <= 20 && name.chars().all(|c| c.is_alphabetic() || " _-".contains(c));
    let value = value.trim_matches(|c: char| c.is_whitespace() || "*_`".contains(c));
    is_name.then(|| (name.to_lowercase().replace(['_', '-'], " "), value))
}

/// The first date in the text with any time after it, and the text without them. No zone means UTC.
pub(super) fn split_time(text: &str) -> Option<(Timestamp, String)> {
    let starts = text.char_indices().take(300).filter(|(place, c)| {
        c.is_ascii_alphanumeric() && !text[..*place].ends_with(|c: char| c.is_ascii_alphanumeric())
    });
    starts.into_iter().find_map(|(start, _)| {
        let (date, rest) = numeric_date(&text[start..]).or_else(|| worded_date(&text[start..]))?;
        let timed = clock_time(rest)
            .and_then(|(time, rest)| Some((format!("{date}T{time}").parse().ok()?, rest)));
        let (at, rest) = timed.or_else(|| Some((Timestamp::start_of_day(&date).ok()?, rest)))?;
        let before = &text[..start];
        let bracketed = before.strip_suffix(['[', '(']).zip(rest.strip_prefix([']', ')']));
        let (before, rest) = bracketed.unwrap_or((before, rest));
        Some((at, trim_joints(&format!("{} {}", before.trim_end(), trim_joints(rest))).to_owned()))
    })
}

/// Without the dashes and colons that joined it to an id or a date.
pub(super) fn trim_joints(text: &str) -> &str {
    let is_joint = |c: char| c.is_whitespace() || "—–:·|,".contains(c);
    let text = text.trim_matches(is_joint);
    let text = text.strip_prefix("- ").unwrap_or(text);
    text.strip_suffix(" -").unwrap_or(text).trim_matches(is_joint)
}

/// A time as Jira writes it: `21/Oct/26 9:12 PM`.
pub(super) fn jira_time(text: &str) -> Option<Timestamp> {
    let (day, rest) = number(text.trim(), 1..=2)?;
    let (month, rest) = rest.strip_prefix(['/', '-'])?.split_once(['/', '-'])?;
    let month = 1 + MONTHS.iter().position(|name| name.eq_ignore_ascii_case(month))?;
    let (year, rest) = number(rest, 2..=4)?;
    let (hour, rest) = number(rest.trim_start(), 1..=2).unwrap_or((0, ":00"));
    let (minute, rest) = number(rest.strip_prefix(':')?, 2..=2)?;
    let hour = match rest.trim().to_lowercase().as_str() {
        "am" => hour % 12,
        "pm" => hour % 12 + 12,
        _ => hour,
    };
    let year = if year < 100 { 2000 + year } else { year };
    format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:00Z").parse().ok()
}

fn number(text: &str, digits: std::ops::RangeInclusive<usize>) -> Option<(u32, &str)> {
    let length = text.bytes().take(*digits.end()).take_while(u8::is_ascii_digit).count();
    Some((text[..length].parse().ok().filter(|_| digits.contains(&length))?, &text[length..]))
}

fn numeric_date(text: &str) -> Option<(String, &str)> {
    let (year, rest) = number(text, 4..=4)?;
    let (month, rest) = number(rest.strip_prefix(['-', '/', '.'])?, 1..=2)?;
    let (day, rest) = number(rest.strip_prefix(['-', '/', '.'])?, 1..=2)?;
    Some((format!("{year:04}-{month:02}-{day:02}"), rest))
}

/// `3 February 2026` or `Feb 3, 2026`.
fn worded_date(text: &str) -> Option<(String, &str)> {
    let day_first = number(text, 1..=2);
    let name = day_first.map_or(text, |(_, rest)| rest.trim_start());
    let month = 1 + MONTHS
        .iter()
        .position(|month| name.get(..3).is_some_and(|name| name.eq_ignore_ascii_case(month)))?;
    let rest = name.trim_start_matches(char::is_alphabetic).trim_start_matches(['.', ' ']);
    let (day, rest) = day_first.map(|(day, _)| (day, rest)).or_else(|| number(rest, 1..=2))?;
    let (year, rest) = number(rest.trim_start_matches([',', ' ']), 4..=4)?;
    Some((format!("{year:04}-{month:02}-{day:02}"), rest))
}

/// ` 14:30`, `T14:30:00.5+02:00` or `-143000`, as RFC 3339 writes it.
fn clock_time(text: &str) -> Option<(String, &str)> {
    let is_packed = text.starts_with('-');
    let (hour, rest) = number(text.strip_prefix(['T', 't', ' ', '-'])?, 1..=2)?;
    let part = |text| number(str::strip_prefix(text, ':').or(is_packed.then_some(text))?, 2..=2);
    let (minute, rest) = part(rest)?;
    let (second, rest) = part(rest).unwrap_or((0, rest));
    let rest = rest
        .strip_prefix('.')
        .map_or(rest, |rest| rest.trim_start_matches(|c: char| c.is_ascii_digit()));
    let offset = rest
        .split_at_checked(6)
        .filter(|(zone, _)| matches!(zone.as_bytes(), [b'+' | b'-', b'0' | b'1', _, b':', _, _]));
    let utc = || ["Z", "z", " UTC"].iter().find_map(|zone| rest.strip_prefix(zone)).unwrap_or(rest);
    let (zone, rest) = offset.unwrap_or_else(|| ("Z", utc()));
    Some((format!("{hour:02}:{minute:02}:{second:02}{zone}"), rest))
}

/// The text normalised, so that reformatting the source does not change its uid.
pub(super) fn normal_form(text: &str) -> String {
    text.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::split_time;

    #[test]
    fn dates_are_read_in_every_spelling_and_leave_the_title() {
        for (typed, time) in [
            ("2026-02-03 Title", "2026-02-03T00:00:00Z"),
            ("[2026-07-25-190410] Title", "2026-07-25T19:04:10Z"),
            ("2026/2/3 14:30 — Title", "2026-02-03T14:30:00Z"),
            ("Title (2026-02-03T14:30:05.123+02:00)", "2026-02-03T12:30:05Z"),
            ("Feb 3, 2026: Title", "2026-02-03T00:00:00Z"),
            ("3 February 2026 - Title", "2026-02-03T00:00:00Z"),
        ] {
            assert_eq!(split_time(typed), Some((time.parse().unwrap(), "Title".into())), "{typed}");
        }
        for unclear in ["03/02/2026", "2026-13-01", "version 1.2.3"] {
            assert_eq!(split_time(unclear), None);
        }
    }
}
