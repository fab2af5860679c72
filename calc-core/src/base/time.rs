//! Points in time and lengths of time, as they are written in JSON and typed by people.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

use crate::{Error, Result};

const LAST_MILLISECOND_OF_9999: i64 = 253_402_300_799_999;
const FIRST_MILLISECOND_OF_YEAR_0: i64 = -62_167_219_200_000;

/// A moment, to the millisecond. In JSON it is RFC 3339, in UTC.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(i64);

impl Timestamp {
    /// From milliseconds since 1970, kept within the years that RFC 3339 can write.
    pub fn from_unix_millis(millis: i64) -> Self {
        Self(millis.clamp(FIRST_MILLISECOND_OF_YEAR_0, LAST_MILLISECOND_OF_9999))
    }

    /// Milliseconds since 1970.
    pub fn unix_millis(self) -> i64 {
        self.0
    }

    /// The moment `span` later.
    #[must_use]
    pub fn plus(self, span: Span) -> Self {
        Self::from_unix_millis(self.0.saturating_add(span.0))
    }

    /// The moment `span` earlier.
    #[must_use]
    pub fn minus(self, span: Span) -> Self {
        Self::from_unix_millis(self.0.saturating_sub(span.0))
    }

    /// How long after `earlier` this is; zero if it is not after it.
    pub fn since(self, earlier: Self) -> Span {
        Span((self.0 - earlier.0).max(0))
    }

    /// The absolute difference from `other`. Liveness checks use it so that a heartbeat dated in
    /// the future, from before the clock was set back, does not count as recent.
    #[doc(hidden)]
    pub fn distance(self, other: Self) -> Span {
        Span((self.0 - other.0).abs())
    }

    /// The short form for people: `2026-04-02 08:30Z`.
    pub fn to_minute(self) -> String {
        let full = self.to_string();
        format!("{} {}Z", &full[..10], &full[11..16])
    }

    /// The start of a day written `2026-04-02`, in UTC.
    pub(crate) fn start_of_day(date: &str) -> Result<Self> {
        format!("{}T00:00:00Z", date.trim()).parse().map_err(|_| {
            Error::invalid(format!("{date:?} is not a date"), "Write it as 2026-04-02.")
        })
    }
}

impl From<std::time::SystemTime> for Timestamp {
    fn from(time: std::time::SystemTime) -> Self {
        let since_1970 = time.duration_since(std::time::UNIX_EPOCH);
        Self::default().plus(since_1970.unwrap_or_default().into())
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let moment = OffsetDateTime::from_unix_timestamp_nanos(i128::from(self.0) * 1_000_000);
        let text = moment.ok().and_then(|moment| moment.format(&Rfc3339).ok());
        formatter.write_str(&text.ok_or(fmt::Error)?)
    }
}

impl FromStr for Timestamp {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let moment = OffsetDateTime::parse(text.trim(), &Rfc3339).map_err(|_| {
            let message = format!("{text:?} is not a time");
            Error::invalid(message, "Write it as 2026-04-02T08:30:00Z.")
        })?;
        let millis = moment.unix_timestamp() * 1000 + i64::from(moment.millisecond());
        Ok(Self::from_unix_millis(millis))
    }
}

/// A length of time. In JSON it is text such as `90s`, `30m` or `1h 30m`, or a number of seconds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span(i64);

impl Span {
    /// A number of seconds.
    pub const fn seconds(seconds: u32) -> Self {
        Self(seconds as i64 * 1000)
    }

    /// A number of minutes.
    pub const fn minutes(minutes: u32) -> Self {
        Self(minutes as i64 * 60_000)
    }

    /// A number of hours.
    pub const fn hours(hours: u32) -> Self {
        Self(hours as i64 * 3_600_000)
    }

    /// Rounded for display: to whole seconds, or to whole minutes above ten minutes.
    #[must_use]
    pub fn rounded(self) -> Self {
        let unit = if self > Self::minutes(10) { 60_000 } else { 1000 };
        Self((self.0 + unit / 2) / unit * unit)
    }

    pub(crate) fn divided_by(self, parts: i64) -> Self {
        Self(self.0 / parts)
    }
}

impl From<Duration> for Span {
    fn from(duration: Duration) -> Self {
        let millis = i64::try_from(duration.as_millis()).unwrap_or(i64::MAX);
        Self(millis.min(LAST_MILLISECOND_OF_9999))
    }
}

impl From<Span> for Duration {
    fn from(span: Span) -> Self {
        Self::from_millis(span.0.unsigned_abs())
    }
}

impl fmt::Display for Span {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_duration((*self).into()).fmt(formatter)
    }
}

impl FromStr for Span {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let duration = match text.trim().parse::<f64>() {
            Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
            // Lower case, because humantime reads `30M` as thirty months.
            Err(_) => humantime::parse_duration(&text.trim().to_lowercase()).ok(),
        };
        duration.map(Self::from).ok_or_else(|| {
            let message = format!("{text:?} is not a length of time");
            Error::invalid(message, "Write it as 90s, 30m, 4h or 2d.")
        })
    }
}

macro_rules! written_as_text {
    ($type:ident, $expected:literal, $schema:tt) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                input.deserialize_any(crate::base::text::Parsed::expecting($expected))
            }
        }

        #[cfg(feature = "schemars")]
        impl schemars::JsonSchema for $type {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!($schema)
            }
        }
    };
}

written_as_text!(Timestamp, "an RFC 3339 time", {"type": "string", "format": "date-time"});
written_as_text!(Span, "a length of time such as 30m", {"type": ["string", "number"]});
