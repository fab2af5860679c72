//! The user's time zone. The store knows only UTC.

use calc_core::Timestamp;
use jiff::ZonedDateTime;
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
