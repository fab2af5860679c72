//! Times on the user's own clock.

use std::borrow::Cow;
use std::time::Duration;

use calc_core::{Span, Timestamp};
use calc_runtime::local_time::zoned;

use crate::terminal;

/// `2026-04-02 17:30`. Away from a terminal the zone follows, as `Z` or `+09:00`. MCP has UTC, as
/// the digest does.
pub fn local(time: Timestamp) -> String {
    if !terminal::is_adapted() {
        return time.to_minute();
    }
    let zoned = zoned(time);
    match terminal::stdout().is_terminal() {
        true => zoned.strftime("%Y-%m-%d %H:%M").to_string(),
        false if zoned.offset().seconds() == 0 => time.to_minute(),
        false => zoned.strftime("%Y-%m-%d %H:%M%:z").to_string(),
    }
}

/// A sentence from the library, with its times made local. Not for text that somebody wrote.
pub fn localised(sentence: &str) -> Cow<'_, str> {
    const LENGTH: usize = "2026-04-02 08:30".len();
    let mut text = Cow::Borrowed(sentence);
    for (end, _) in sentence.rmatch_indices('Z') {
        let minute = end.checked_sub(LENGTH).and_then(|start| sentence.get(start..end));
        let time = minute.and_then(|it| format!("{}:00Z", it.replace(' ', "T")).parse().ok());
        if let Some(time) = time {
            text.to_mut().replace_range(end - LENGTH..=end, &local(time));
        }
    }
    text
}

/// A length of time in at most two units: `40s`, `12m`, `1h 5m`, `3d 2h`.
pub fn roughly(span: Span) -> String {
    let seconds = Duration::from(span).as_secs();
    let (days, hours, minutes) = (seconds / 86_400, seconds / 3600 % 24, seconds / 60 % 60);
    match (days, hours, minutes) {
        (0, 0, 0) => format!("{seconds}s"),
        (0, 0, _) => format!("{minutes}m"),
        (0, _, 0) => format!("{hours}h"),
        (0, ..) => format!("{hours}h {minutes}m"),
        (_, 0, _) => format!("{days}d"),
        _ => format!("{days}d {hours}h"),
    }
}
