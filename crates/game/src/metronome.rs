//! When a schedule ticks.
//!
//! Each tick's time follows from the one before it, never from when that was noticed, so a schedule
//! does not drift. A `due` never goes back when the clock does, so no time ticks twice.

use std::num::NonZeroU64;
use std::ops::Range;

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
    /// When the latest of them was due.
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

    /// What happens at `now`, once the tick at `due` has come. The clock has jumped over
    /// `skipped`, so the times in it are not missed: nobody waited through them.
    pub fn strike(self, due: UnixMs, now: UnixMs, skipped: &Range<UnixMs>) -> Stroke {
        let Self::Repeating { every, until, .. } = self else {
            return Stroke { due, missed: 0, next: None };
        };
        let end = until.unwrap_or(UnixMs(u64::MAX));
        let passed = now.min(end).0.saturating_sub(due.0) / every;
        let before = |time: UnixMs| time.0.saturating_sub(due.0).div_ceil(every.get()).min(passed);
        let missed = passed - before(skipped.end).saturating_sub(before(skipped.start));
        let due = UnixMs(due.0 + passed * every.get());
        let next = due.0.checked_add(every.get()).map(UnixMs).filter(|next| *next <= end);
        Stroke { due, missed, next }
    }

    /// When to make the tick for `due`, which was planned for `at`. That is `at` unless the clock has
    /// gone back: a schedule that has begun then keeps its pace and its phase, and ticks within a period.
    pub fn catch_up(self, due: UnixMs, at: UnixMs, now: UnixMs) -> UnixMs {
        match self {
            Self::Repeating { every, start, .. } if start != Some(due) => {
                let periods = at.0.saturating_sub(now.0 + 1) / every;
                UnixMs(at.0 - periods * every.get())
            }
            _ => at,
        }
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
        let Stroke { due, missed, next } =
            timing.strike(UnixMs(due), UnixMs(now), &Range::default());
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
    fn times_that_the_clock_jumped_over_are_not_missed() {
        let stroke = |now| {
            let skipped = UnixMs(1150)..UnixMs(9020);
            let Stroke { due, missed, .. } =
                every_100(None, None).strike(UnixMs(1000), UnixMs(now), &skipped);
            (due.0, missed)
        };
        assert_eq!([9020, 9350].map(stroke), [(9000, 2), (9300, 4)]);
    }

    #[test]
    fn only_a_schedule_that_has_begun_follows_a_clock_that_goes_back() {
        let at = |timing: Timing| timing.catch_up(UnixMs(9000), UnixMs(9000), UnixMs(1030)).0;
        let timings = [
            every_100(Some(0), None),
            every_100(Some(9000), None),
            Timing::Once { at: UnixMs(9000) },
        ];
        assert_eq!(timings.map(at), [1100, 9000, 9000]);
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
