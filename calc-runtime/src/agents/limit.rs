//! When a usage limit resets, from the words of its notice.

use std::time::Duration;

use calc_core::internal::Limit;
use calc_core::{Span, Timestamp};
use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;
use regex_lite::{Captures, Regex};

use crate::local_time;

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const WEEKDAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
/// A notice leaves out the seconds, so the limit may last to the end of the minute that it names.
const REST_OF_MINUTE: Span = Span::seconds(59);

const EPOCH: &str = r"\|(\d{10})\b";
const RFC_3339: &str = r"\b\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d)";
const WAIT: &str = r"(?i)\b(?:in|after) ((?:\d+(?:\.\d+)? ?(?:days?|hours?|hrs?|minutes?|mins?|seconds?|secs?|[dhms]),? ?(?:and )?)+)\b";
/// Every part is optional, so that any leading word matches. What has no date or time is dropped.
const CALENDAR: &str = r"(?ix) \b(?:resets?|again|until|access)(?:\ (?:at|on))?\ +
    (?:(?<weekday>mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\ *)?
    (?:(?<month>jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?\ (?<day>\d{1,2})(?:st|nd|rd|th)?\b
        (?:,?\ (?<year>\d{4})\b)?,?\ *
      |(?<date>\d{4}-\d\d-\d\d),?\ *)?
    (?:at\ )?
    (?:(?<hour>\d{1,2})(?::(?<minute>\d\d))?(?::\d\d)?\ ?(?<half>[ap]m\b)?)?
    \ *(?:\((?<zone>[\w/+-]+)\)|(?<utc>UTC|GMT)(?<offset>[+-]\d{1,2})?(?::(?<offset_minutes>\d\d))?)?";

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// The limit of a notice that appeared `at`. Its words are read only if the CLI `stated` no reset.
pub(crate) fn of_notice(notice: &str, at: Timestamp, stated: Option<Timestamp>) -> Limit {
    let resets_at = stated.or_else(|| named_reset(notice, at, local_time::zone()));
    Limit { notice: notice.to_owned(), at, resets_at: resets_at.filter(|reset| *reset > at) }
}

/// A time in seconds since 1970, as the CLIs' JSON has it.
pub(super) fn epoch(seconds: &serde_json::Value) -> Option<Timestamp> {
    Some(Timestamp::from_unix_millis(seconds.as_i64()?.checked_mul(1000)?))
}

fn named_reset(notice: &str, at: Timestamp, here: TimeZone) -> Option<Timestamp> {
    // JavaScript may put a narrow space before AM and PM.
    let notice = &notice.split_whitespace().collect::<Vec<_>>().join(" ");
    let exact = || epoch(&pattern(EPOCH).captures(notice)?[1].parse::<i64>().ok()?.into());
    let written = || pattern(RFC_3339).find(notice)?.as_str().parse().ok();
    let on_calendar =
        || pattern(CALENDAR).captures_iter(notice).find_map(|found| next_match(&found, at, &here));
    exact().or_else(written).or_else(on_calendar).or_else(|| Some(at.plus(wait(notice)?)))
}

fn wait(notice: &str) -> Option<Span> {
    let length = pattern(WAIT).captures(notice)?[1].to_lowercase();
    let seconds = |part: Captures| {
        let unit = [("d", 86_400.0), ("h", 3600.0), ("m", 60.0), ("s", 1.0)];
        Some(part[1].parse::<f64>().ok()? * unit.iter().find(|(name, _)| *name == &part[2])?.1)
    };
    let total = pattern(r"([\d.]+) ?([dhms])").captures_iter(&length).filter_map(seconds).sum();
    Duration::try_from_secs_f64(total).ok().map(Span::from)
}

/// The first moment after `at` that fits what was found. With no zone named, it is in `here`.
fn next_match(found: &Captures, at: Timestamp, here: &TimeZone) -> Option<Timestamp> {
    let text = |name| found.name(name).map(|part| part.as_str());
    let number = |name| text(name).and_then(|digits| digits.parse::<i16>().ok());
    let place = |name, names: &[&str]| {
        let word = text(name)?;
        names.iter().position(|known| known.eq_ignore_ascii_case(word)).map(|it| it as i8 + 1)
    };
    let hour = match (number("hour"), text("half"), number("minute")) {
        (Some(hour), Some(half), _) => {
            Some(hour % 12 + 12 * i16::from(half.starts_with(['p', 'P'])))
        }
        (hour, None, Some(_)) => hour,
        _ => None,
    };
    let (weekday, month) = (place("weekday", &WEEKDAYS), place("month", &MONTHS));
    let date = text("date").map(str::parse::<Date>).transpose().ok()?;
    if hour.is_none() && month.is_none() && date.is_none() {
        return None;
    }
    let time =
        Time::new(hour.unwrap_or(0) as i8, number("minute").unwrap_or(0) as i8, 0, 0).ok()?;
    let zone = match (text("zone"), text("utc")) {
        (Some(name), _) => TimeZone::get(name).unwrap_or_else(|_| here.clone()),
        (_, Some(_)) => {
            let (hours, minutes) = (number("offset").unwrap_or(0), number("offset_minutes"));
            let minutes = i32::from(hours * 60 + hours.signum() * minutes.unwrap_or(0));
            TimeZone::fixed(jiff::tz::Offset::from_seconds(minutes * 60).ok()?)
        }
        _ => here.clone(),
    };
    let today = zone.to_datetime(local_time::zoned(at).timestamp()).date();
    let fits = |day: &Date| match month {
        Some(month) => {
            (day.month(), Some(day.day().into())) == (month, number("day"))
                && number("year").is_none_or(|year| year == day.year())
        }
        None if date.is_some() => date == Some(*day),
        None => weekday.is_none_or(|weekday| day.weekday().to_monday_one_offset() == weekday),
    };
    // A date that seems further off than any allowance lasts is one that has just passed.
    let days = std::iter::successors(Some(today), |day| day.tomorrow().ok()).take(300);
    let moments = days.filter(fits).filter_map(|day| zone.to_timestamp(day.to_datetime(time)).ok());
    moments
        .map(|moment| Timestamp::from_unix_millis(moment.as_millisecond()).plus(REST_OF_MINUTE))
        .find(|moment| *moment > at)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_notice_says_when_its_limit_resets() {
        // A Thursday, three days before the clocks go back in Paris. It is 14:00 there.
        let (at, paris) = ("2026-10-22T12:00:30Z".parse().unwrap(), TimeZone::get("Europe/Paris"));
        let paris = paris.unwrap();
        for (notice, reset) in [
            ("Try again in 2 hours 5 minutes.", "2026-10-22 14:05Z"),
            ("Your quota will reset after 1h2m3s.", "2026-10-22 13:02Z"),
            ("try again in 4 days, 2 hours and 1 minute", "2026-10-26 14:01Z"),
            ("limit reached|1792674000", "2026-10-22 13:00Z"),
            ("resets at 2026-10-23T01:02:03+02:00.", "2026-10-22 23:02Z"),
            ("resets 3pm", "2026-10-22 13:00Z"),
            ("resets 2pm", "2026-10-22 12:00Z"),
            ("resets 12am", "2026-10-22 22:00Z"),
            ("Try again at 12:30 PM.", "2026-10-23 10:30Z"),
            ("resets at 17:45", "2026-10-22 15:45Z"),
            ("resets 3pm (America/Los_Angeles)", "2026-10-22 22:00Z"),
            ("resets 5:30am (Asia/Calcutta)", "2026-10-23 00:00Z"),
            ("resets 3pm (Nowhere/Known)", "2026-10-22 13:00Z"),
            ("Access resets at 9:16\u{202f}PM GMT+5:30.", "2026-10-22 15:46Z"),
            ("Access resets at 9:16 PM CEST.", "2026-10-22 19:16Z"),
            ("resets Oct 26, 11:41pm (UTC)", "2026-10-26 23:41Z"),
            ("resets Oct 26 at 2am (Europe/Paris)", "2026-10-26 01:00Z"),
            ("or try again at Oct 24th, 2026 2:10 AM.", "2026-10-24 00:10Z"),
            ("resets Mon 9am", "2026-10-26 08:00Z"),
            ("resets Nov 1", "2026-10-31 23:00Z"),
            ("resets Jan 2, 3pm", "2027-01-02 14:00Z"),
            ("You will regain access on 2026-11-01 at 00:00 UTC.", "2026-11-01 00:00Z"),
            ("resets Oct 21, 3pm", ""),
            ("resets Feb 31, 3pm", ""),
            ("resets at 25:61", ""),
            ("Try again later, with 3 fewer files in 2 minimal steps", ""),
            ("Credit balance is too low", ""),
        ] {
            let found = named_reset(notice, at, paris.clone()).map(Timestamp::to_minute);
            assert_eq!(found.unwrap_or_default(), reset, "{notice}");
        }
    }

    #[test]
    fn a_stated_reset_is_preferred_to_the_words_and_one_in_the_past_is_dropped() {
        let (at, notice) = (Timestamp::from_unix_millis(1_700_000_000_000), "Try again in 5h");
        let soon = at.plus(Span::minutes(1));
        assert_eq!(of_notice(notice, at, Some(soon)).resets_at, Some(soon));
        assert_eq!(of_notice(notice, soon, Some(at)).resets_at, None);
    }
}
