//! The two clocks. Timers run on [`Moment`], which never jumps; [`UnixMs`] is for what is shown,
//! stored or compared between hosts, and may jump either way.

use std::ops::Add;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Monotonic time: how long after an origin that the driver picks.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment(pub Duration);

impl Moment {
    /// The time since `earlier`, or zero if that is later.
    pub fn since(self, earlier: Self) -> Duration {
        self.0.saturating_sub(earlier.0)
    }
}

impl Add<Duration> for Moment {
    type Output = Self;

    fn add(self, later: Duration) -> Self {
        Self(self.0.saturating_add(later))
    }
}

/// Wall-clock time, in milliseconds since 1970.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct UnixMs(pub u64);

impl UnixMs {
    /// The time since `earlier`, or zero if that is later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }
}

impl Add<Duration> for UnixMs {
    type Output = Self;

    fn add(self, later: Duration) -> Self {
        let later_ms = u64::try_from(later.as_millis()).unwrap_or(u64::MAX);
        Self(self.0.saturating_add(later_ms))
    }
}

/// Both clocks, read together.
#[derive(Debug, Clone, Copy)]
pub struct Now {
    pub mono: Moment,
    pub wall: UnixMs,
}

/// The `[timeouts]` of `peers.toml`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Timeouts {
    /// For a world's answer.
    pub handshake: Duration,
    /// For a player to arrive.
    pub ticket: Duration,
    /// For a zone to come back to its node.
    pub resume: Duration,
    /// For a record to be fetched.
    pub recall: Duration,
}

impl Default for Timeouts {
    fn default() -> Self {
        Self {
            handshake: Duration::from_secs(5),
            ticket: Duration::from_secs(30),
            resume: Duration::from_secs(20),
            recall: Duration::from_secs(10),
        }
    }
}
