//! When a usage limit resets, from the words of its notice.

use std::process::Command;
use std::time::Duration;

use calc_core::{Span, Timestamp};
use regex_lite::Regex;

const MINUTES_A_DAY: u32 = 24 * 60;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// The reset that a notice names, or else `usual` from now.
pub(crate) fn resets_at(notice: &str, now: Timestamp, usual: Span) -> Timestamp {
    let named = stated_time(notice).or_else(|| Some(now.plus(stated_wait(notice, local_minute)?)));
    named.filter(|time| *time > now).unwrap_or(now.plus(usual))
}

fn stated_time(notice: &str) -> Option<Timestamp> {
    let seconds: i64 = pattern(r"\|(\d{10})\b").captures(notice)?[1].parse().ok()?;
    Some(Timestamp::from_unix_millis(seconds * 1000))
}

fn stated_wait(notice: &str, minute_now: impl Fn() -> Option<u32>) -> Option<Span> {
    let notice = notice.to_lowercase();
    let length = r"\b(?:in|after) ((?:\d+(?:\.\d+)? ?(?:days?|hours?|minutes?|seconds?|[dhms]),? ?(?:and )?)+)";
    if let Some(found) = pattern(length).captures(&notice) {
        let seconds = |part: regex_lite::Captures| {
            let unit = [("d", 86_400.0), ("h", 3600.0), ("m", 60.0), ("s", 1.0)];
            Some(part[1].parse::<f64>().ok()? * unit.iter().find(|(name, _)| *name == &part[2])?.1)
        };
        let total =
            pattern(r"([\d.]+) ?([dhms])").captures_iter(&found[1]).filter_map(seconds).sum();
        return Duration::try_from_secs_f64(total).ok().map(Span::from);
    }
    // The CLIs give a time of day in this machine's zone.
    let found = pattern(r"\b(?:resets?|at) (\d{1,2})(?::(\d\d))? ?([ap])m\b").captures(&notice)?;
    let hour = found[1].parse::<u32>().ok()? % 12 + if &found[3] == "p" { 12 } else { 0 };
    let minute = found.get(2).map_or(Some(0), |minute| minute.as_str().parse::<u32>().ok())?;
    let wait = (hour * 60 + minute + MINUTES_A_DAY - minute_now()?) % MINUTES_A_DAY;
    Some(Span::minutes(wait + 1))
}

/// The minute of the day here. The `time` crate will not read the zone in a threaded program.
fn local_minute() -> Option<u32> {
    let output =
        String::from_utf8(Command::new("date").arg("+%H:%M").output().ok()?.stdout).ok()?;
    let (hour, minute) = output.trim().split_once(':')?;
    Some(hour.parse::<u32>().ok()? * 60 + minute.parse::<u32>().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_notice_says_how_long_to_wait() {
        let at_noon = |notice| stated_wait(notice, || Some(12 * 60)).map(|wait| wait.to_string());
        for (notice, wait) in [
            ("You've hit your usage limit. Try again in 2 hours 5 minutes.", Some("2h 5m")),
            ("Your quota will reset after 1h2m3s.", Some("1h 2m 3s")),
            ("You've hit your session limit · resets 3pm (Europe/Paris)", Some("3h 1m")),
            ("You’ve hit your usage limit. Try again at 11:30 AM.", Some("23h 31m")),
            ("Usage limit reached", None),
        ] {
            assert_eq!(at_noon(notice).as_deref(), wait, "{notice}");
        }
        let (now, usual) = (Timestamp::from_unix_millis(1_700_000_000_000), Span::hours(1));
        assert_eq!(resets_at("limit reached|1700000060", now, usual), now.plus(Span::minutes(1)));
        assert_eq!(resets_at("limit reached|1600000000", now, usual), now.plus(usual));
    }
}
