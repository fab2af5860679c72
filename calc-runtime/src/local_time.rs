//! The user's time zone. The store knows only UTC.

use calc_core::Timestamp;
use jiff::ZonedDateTime;
use jiff::civil::Date;
use jiff::tz::TimeZone;

/// The zone that `TZ` names, or else the system's.
pub fn zone() -> TimeZone {
    TimeZone::system()
}

/// A moment as the user's clock shows it.
pub fn zoned(time: Timestamp) -> ZonedDateTime {
    // The last day of 9999 is past what jiff can hold.
    let moment = jiff::Timestamp::from_millisecond(time.unix_millis());
    moment.unwrap_or(jiff::Timestamp::MAX).to_zoned_datetime(zone())
}

/// The inverse of [`zoned`].
pub fn timestamp(time: &ZonedDateTime) -> Timestamp {
    Timestamp::from_unix_millis(time.timestamp().as_millisecond())
}

/// A day as it was typed.
#[derive(Debug, Clone, Copy)]
#[allow(missing_docs, reason = "the names are the words")]
pub enum Day {
    Yesterday,
    Today,
    Tomorrow,
    On(Date),
}

impl Day {
    /// Reads one of the three words, `2026-1-5` or `2026/01/05`.
    pub fn parse(text: &str) -> Option<Self> {
        match text.trim().to_lowercase().as_str() {
            "yesterday" => Some(Self::Yesterday),
            "today" => Some(Self::Today),
            "tomorrow" => Some(Self::Tomorrow),
            // Two digits could be a year or a day.
            date if date.find(['-', '/']) != Some(4) => None,
            date => Date::strptime("%Y-%m-%d", date.replace('/', "-")).ok().map(Self::On),
        }
    }

    /// Its date.
    pub fn date(self, today: Date) -> Date {
        match self {
            Self::Yesterday => today.yesterday().unwrap_or(today),
            Self::Today => today,
            Self::Tomorrow => today.tomorrow().unwrap_or(today),
            Self::On(date) => date,
        }
    }

    /// From its first moment on the user's clock to the next day's, as `BuildDigest` takes it.
    pub(crate) fn interval(self, now: Timestamp) -> Option<String> {
        let date = self.date(zoned(now).date());
        let start = |date: Date| {
            let start = zone().to_zoned_datetime(date.at(0, 0, 0, 0)).ok()?;
            Some(start.strftime("%Y-%m-%dT%H:%M:%S%:z").to_string())
        };
        Some(format!("{}/{}", start(date)?, start(date.tomorrow().ok()?)?))
    }
}
