//! The node's own time, which every rule uses in place of the host's.
//!
//! Its monotonic time leaves out the node's own pauses, and its time of day leaves out jumps of the
//! host's clock that do not last. No other module has to think of either.

mod stopwatch;
mod wall;

use std::ops::Range;
use std::time::Duration;

pub use self::stopwatch::Stopwatch;
pub use self::wall::Baseline;
use self::wall::ClockChange;
pub(crate) use self::wall::JUMP_MS;
use self::wall::WallClock;
use super::{Context, Timer};
use crate::model::{Moment, Now, UnixMs};
use crate::part::NodeEvent;

/// A shorter pause is not worth a line of the log.
const NOTABLE_PAUSE: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub(crate) struct Clock {
    stopwatch: Stopwatch,
    wall: WallClock,
}

impl Clock {
    pub fn start(stored: Option<Baseline>, boot: &str, host: Now) -> Self {
        Self { stopwatch: Stopwatch::start(host.mono), wall: WallClock::start(stored, boot, host) }
    }

    /// When to wake the node for a timer, by the host's clock.
    pub fn wake_for(&self, due: Moment) -> Moment {
        self.stopwatch.next_reading(due)
    }

    /// What the operator should know while a jump is being ignored.
    pub fn attention(&self) -> Option<String> {
        let (jump, until) = self.wall.doubt()?;
        let minutes = until.since(self.stopwatch.now()).as_secs().div_ceil(60).max(1);
        Some(format!(
            "the host's clock has jumped {jump}; this node keeps its own time, and follows within \
             {minutes} min unless the clock is put right"
        ))
    }
}

impl Context {
    /// Sets the node's time from the host's clocks. Every input begins with this. Returns whether
    /// there may be something new to write.
    pub fn keep_time(&mut self, host: Now) -> bool {
        let due = self.timers.next().unwrap_or(self.now.mono);
        let paused = self.clock.stopwatch.read(host.mono, due);
        if !paused.is_zero() {
            // The beat is a duty to the peers, whose own time has gone on.
            self.timers.bring_forward(Timer::Beat, paused);
            self.emit(NodeEvent::Paused(paused));
        }
        if paused >= NOTABLE_PAUSE {
            self.counters.pauses += 1;
            self.warn(format!(
                "this node stood still for about {} s, which counts against nobody's timeout; look \
                 for swapping, or a stalled machine",
                paused.as_secs()
            ));
        }

        let mono = self.clock.stopwatch.now();
        let (wall, change) = self.clock.wall.read(host, mono);
        self.now = Now { mono, wall };
        let Some(change) = change else { return false };
        match change {
            ClockChange::Stepped => {}
            ClockChange::Doubted => {
                self.clock.attention().into_iter().for_each(|text| self.warn(text))
            }
            ClockChange::Undone => self.info("the host's clock is right again".into()),
            ClockChange::Accepted(jump) => {
                self.warn(format!(
                    "this node now follows the host's clock, which has moved {jump}"
                ));
            }
        }

        self.store_baseline();
        true
    }

    pub(super) fn store_baseline(&mut self) {
        let baseline = self.clock.wall.baseline();
        if self.meta.clock.as_ref() != Some(baseline) {
            self.meta.clock = Some(baseline.clone());
            self.write_meta();
        }
    }

    /// The times of day that the clock's last jump left out.
    pub fn skipped_times(&self) -> Option<Range<UnixMs>> {
        self.clock.wall.skipped()
    }
}
