//! Times as people type them, on their own clock.

use std::str::FromStr;

use calc_core::{Result, Span, Timestamp};
use calc_runtime::local_time::{Day, timestamp, zone, zoned};
use jiff::civil::Time;
use jiff::fmt::strtime;

use crate::context::Context;

/// A time, or a length of time from now.
#[derive(Debug, Clone, Copy)]
pub enum When {
    At(Timestamp),
    Relative(Span),
    /// With no day, it is the next or the last time that the clock shows this.
    Local(Option<Day>, Time),
}

/// `17:00`, `9:05:30`, `5pm` or `5:30 pm`.
fn time_of_day(text: &str) -> Option<Time> {
    let text = text.replace(' ', "");
    let parse = |form| strtime::parse(form, &text).and_then(|parts| parts.to_time()).ok();
    ["%H:%M", "%H:%M:%S", "%I%p", "%I:%M%p"].into_iter().find_map(parse)
}

fn local(text: &str) -> Option<When> {
    let is_break = |(at, c): &(usize, char)| {
        *c == ' ' || (*c == 'T' && text[..*at].ends_with(|c: char| c.is_ascii_digit()))
    };
    let split = text.char_indices().find(is_break).map(|(at, _)| (&text[..at], &text[at + 1..]));
    let both = split.and_then(|(day, time)| Day::parse(day).zip(time_of_day(time)));
    let day = both.or_else(|| Some((Day::parse(text)?, Time::midnight())));
    let dated = day.map(|(day, time)| When::Local(Some(day), time));
    dated.or_else(|| Some(When::Local(None, time_of_day(text)?)))
}

impl FromStr for When {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        // The second is how CALC itself prints a time.
        let exact = text.parse().ok().or_else(|| {
            let (minute, offset) = text.split_at_checked("2026-04-02 08:30".len())?;
            format!("{}:00{offset}", minute.replace(' ', "T")).parse().ok()
        });
        let relative = || text.parse().ok().map(Self::Relative);
        exact.map(Self::At).or_else(|| local(text)).or_else(relative).ok_or_else(|| {
            "write a time as 17:00, yesterday or '2026-4-2 9:30', or a length of time as 90m".into()
        })
    }
}

impl When {
    pub fn ahead(self, context: &Context) -> Result<Timestamp> {
        Ok(self.resolve(context.store()?.now()?, true))
    }

    pub fn ago(self, context: &Context) -> Result<Timestamp> {
        Ok(self.resolve(context.store()?.now()?, false))
    }

    /// How long it is from now until this.
    pub fn span_ahead(self, context: &Context) -> Result<Span> {
        let now = context.store()?.now()?;
        Ok(self.resolve(now, true).since(now))
    }

    /// How long ago this was.
    pub fn span_ago(self, context: &Context) -> Result<Span> {
        let now = context.store()?.now()?;
        Ok(now.since(self.resolve(now, false)))
    }

    pub fn resolve(self, now: Timestamp, is_ahead: bool) -> Timestamp {
        let on = |day: Day, time| {
            let moment = day.date(zoned(now).date()).to_datetime(time);
            // Only the last hours of the year 9999 cannot be placed in a zone.
            zone()
                .to_zoned_datetime(moment)
                .map_or(Timestamp::from_unix_millis(i64::MAX), |it| timestamp(&it))
        };
        match self {
            Self::At(time) => time,
            Self::Relative(span) if is_ahead => now.plus(span),
            Self::Relative(span) => now.minus(span),
            Self::Local(Some(day), time) => on(day, time),
            Self::Local(None, time) => match (on(Day::Today, time), is_ahead) {
                (today, true) if today <= now => on(Day::Tomorrow, time),
                (today, false) if today > now => on(Day::Yesterday, time),
                (today, _) => today,
            },
        }
    }
}
