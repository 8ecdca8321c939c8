//! When a schedule ticks.
//!
//! Each tick's time follows from the one before it, never from when that was noticed, so a schedule
//! does not drift. Nothing here goes back when the clock does, so no time ticks twice.

use std::num::NonZeroU64;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::UnixMs;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Timing {
    Once {
        at: UnixMs,
    },
    Repeating {
        /// In milliseconds.
        every: NonZeroU64,
        #[serde(skip_serializing_if = "Option::is_none")]
        start: Option<UnixMs>,
        #[serde(skip_serializing_if = "Option::is_none")]
        until: Option<UnixMs>,
    },
}

/// All the ticks that have come due, as one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stroke {
    /// Of the latest.
    pub due: UnixMs,
    /// How many came before it.
    pub missed: u64,
    pub next: Option<UnixMs>,
}

impl Timing {
    /// The first tick of a schedule that is made at `now`, unless it would have none.
    pub fn first(self, now: UnixMs) -> Option<UnixMs> {
        let (every, start, until) = match self {
            Self::Once { at } => return Some(at),
            Self::Repeating { every, start, until } => (every.get(), start, until),
        };
        let first = match start {
            None => now.0.checked_add(every)?,
            Some(UnixMs(start)) => start
                .checked_add(now.0.saturating_sub(start).div_ceil(every).checked_mul(every)?)?,
        };
        Some(UnixMs(first)).filter(|first| until.is_none_or(|until| *first <= until))
    }

    /// What happens at `now`, once the tick at `due` has come.
    pub fn strike(self, due: UnixMs, now: UnixMs) -> Stroke {
        let Self::Repeating { every, until, .. } = self else {
            return Stroke { due, missed: 0, next: None };
        };
        let end = until.unwrap_or(UnixMs(u64::MAX));
        let missed = now.min(end).0.saturating_sub(due.0) / every;
        let due = UnixMs(due.0 + missed * every.get());
        let next = due.0.checked_add(every.get()).map(UnixMs).filter(|next| *next <= end);
        Stroke { due, missed, next }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn every_100(start: Option<u64>, until: Option<u64>) -> Timing {
        let every = NonZeroU64::new(100).unwrap();
        Timing::Repeating { every, start: start.map(UnixMs), until: until.map(UnixMs) }
    }

    fn strike(timing: Timing, due: u64, now: u64) -> (u64, u64, Option<u64>) {
        let Stroke { due, missed, next } = timing.strike(UnixMs(due), UnixMs(now));
        (due.0, missed, next.map(|next| next.0))
    }

    #[test]
    fn a_late_tick_does_not_move_the_next() {
        assert_eq!(strike(every_100(None, None), 1000, 1099), (1000, 0, Some(1100)));
    }

    #[test]
    fn ticks_that_were_missed_come_as_one() {
        assert_eq!(strike(every_100(None, None), 1000, 1530), (1500, 5, Some(1600)));
    }

    #[test]
    fn nothing_after_until_ticks_or_counts_as_missed() {
        assert_eq!(strike(every_100(None, Some(1200)), 1100, 1100), (1100, 0, Some(1200)));
        assert_eq!(strike(every_100(None, Some(1250)), 1000, 9000), (1200, 2, None));
        assert_eq!(every_100(None, Some(1099)).first(UnixMs(1000)), None);
    }

    #[test]
    fn a_start_in_the_past_only_sets_the_phase() {
        let first = |start| every_100(Some(start), None).first(UnixMs(1000)).unwrap().0;
        assert_eq!([first(7), first(900), first(5000)], [1007, 1000, 5000]);
    }
}
