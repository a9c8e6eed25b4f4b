//! Wall-clock time as a value, which can be stored and which tests can make up.

use std::ops::{Add, Sub};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

/// Milliseconds since 1970, UTC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Timestamp(u64);

const DAY_MILLIS: u64 = 86_400_000;

impl Timestamp {
    /// Not for `engine`, which is handed the time.
    pub fn now() -> Self {
        Self::default() + SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
    }

    pub const fn from_millis(millis: u64) -> Self {
        Self(millis)
    }

    pub const fn millis(self) -> u64 {
        self.0
    }

    /// UTC days since 1970.
    pub const fn day(self) -> u64 {
        self.0 / DAY_MILLIS
    }

    pub const fn start_of_day(day: u64) -> Self {
        Self(day * DAY_MILLIS)
    }

    /// The days of its UTC month.
    pub fn month(self) -> std::ops::Range<u64> {
        let date = time::UtcDateTime::UNIX_EPOCH.saturating_add(time::Duration::days(self.day().cast_signed()));
        let first = self.day() + 1 - u64::from(date.day());
        first..first + u64::from(date.month().length(date.year()))
    }

    /// Zero if `earlier` is not.
    pub const fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }
}

fn millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(millis(duration)))
    }
}

impl Sub<Duration> for Timestamp {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(millis(duration)))
    }
}

impl From<Timestamp> for i64 {
    fn from(time: Timestamp) -> Self {
        time.0.cast_signed()
    }
}

impl From<i64> for Timestamp {
    fn from(column: i64) -> Self {
        Self(column.cast_unsigned())
    }
}
