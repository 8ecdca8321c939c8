//! The node's time of day, which ignores brief jumps of the host's clock.
//!
//! The host's wall clock and its monotonic clock run together, so a change in their difference is a
//! jump. The node ignores a jump, and counts on from its old time, until the jump has lasted.

use std::fmt::{self, Debug};
use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::{Moment, Now, UnixMs};

/// A smaller step is an ordinary correction, and is followed at once.
pub(crate) const JUMP_MS: u64 = 1000;

/// A smaller step of the clock is not worth a write to the store.
const STEP_MS: u64 = 100;

/// A jump must last as long as the old time had, within these bounds. So a host that started with a
/// wrong clock is soon put right, and a time that has held for long is not given up lightly.
const SHORTEST_DOUBT: Duration = Duration::from_secs(60);
const LONGEST_DOUBT: Duration = Duration::from_secs(15 * 60);

/// After a reboot there is no old time to count on from, and the first jump in this time is taken
/// for the time service putting the clock right.
const FIRST_CORRECTION_TIME: Duration = Duration::from_secs(120);

/// The relation between the host's two clocks that the node goes by. It is stored, so that a node
/// which restarts during a jump goes on ignoring that jump.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    /// The boot of the host. Its monotonic clock means nothing in another.
    boot: String,
    /// The time of day less the monotonic clock, in milliseconds.
    offset: i64,
    /// When this baseline began, by the monotonic clock.
    since: Duration,
    /// The times of day that never came, if it began with a jump forward.
    skipped: Option<Range<UnixMs>>,
}

/// How far the host's clock is ahead of the node's, in milliseconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Jump(i64);

impl fmt::Display for Jump {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = Duration::from_secs((self.0.unsigned_abs() + 500) / 1000);
        let way = if self.0 > 0 { "ahead" } else { "back" };
        write!(f, "{} {way}", humantime::format_duration(size))
    }
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum ClockChange {
    Stepped,
    Doubted,
    Undone,
    Accepted(Jump),
}

#[derive(Debug, Clone, Copy)]
struct Doubt {
    offset: i64,
    /// When the doubt ends, by the node's stopwatch.
    until: Moment,
}

#[derive(Debug)]
pub(super) struct WallClock {
    baseline: Baseline,
    doubt: Option<Doubt>,
    awaits_correction: bool,
}

fn offset(host: Now) -> i64 {
    host.wall.0.cast_signed() - host.mono.0.as_millis() as i64
}

impl WallClock {
    pub fn start(stored: Option<Baseline>, boot: &str, host: Now) -> Self {
        let rebooted = stored.as_ref().is_some_and(|it| it.boot != boot || it.since > host.mono.0);
        let baseline = stored.filter(|_| !rebooted).unwrap_or_else(|| Baseline {
            boot: boot.into(),
            offset: offset(host),
            since: host.mono.0,
            skipped: None,
        });
        Self { baseline, doubt: None, awaits_correction: rebooted }
    }

    pub fn baseline(&self) -> &Baseline {
        &self.baseline
    }

    pub fn skipped(&self) -> Option<Range<UnixMs>> {
        self.baseline.skipped.clone()
    }

    /// The jump that is being ignored, and until when.
    pub fn doubt(&self) -> Option<(Jump, Moment)> {
        self.doubt.map(|doubt| (Jump(doubt.offset - self.baseline.offset), doubt.until))
    }

    /// The time of day, given the host's clocks and the node's stopwatch.
    pub fn read(&mut self, host: Now, running: Moment) -> (UnixMs, Option<ClockChange>) {
        let offset = offset(host);
        let jump = offset - self.baseline.offset;
        if jump.unsigned_abs() <= JUMP_MS {
            let stepped = jump.unsigned_abs() > STEP_MS;
            if stepped {
                self.baseline.offset = offset;
            }
            let undone = self.doubt.take().map(|_| ClockChange::Undone);
            return (host.wall, undone.or(stepped.then_some(ClockChange::Stepped)));
        }
        if std::mem::take(&mut self.awaits_correction) && running.0 < FIRST_CORRECTION_TIME {
            // What a jump forward passes over here is time for which the host was off.
            return self.accept_jump(host, None);
        }
        let own = UnixMs(host.wall.0.saturating_add_signed(-jump));
        match self.doubt.filter(|doubt| doubt.offset.abs_diff(offset) <= JUMP_MS) {
            Some(doubt) if running < doubt.until => (own, None),
            Some(_) => self.accept_jump(host, (own < host.wall).then_some(own..host.wall)),
            None => {
                let held = host.mono.since(Moment(self.baseline.since));
                let until = running + held.clamp(SHORTEST_DOUBT, LONGEST_DOUBT);
                let earlier = self.doubt.replace(Doubt { offset, until });
                (own, earlier.is_none().then_some(ClockChange::Doubted))
            }
        }
    }

    fn accept_jump(
        &mut self,
        host: Now,
        skipped: Option<Range<UnixMs>>,
    ) -> (UnixMs, Option<ClockChange>) {
        let (offset, since) = (offset(host), host.mono.0);
        let jump = Jump(offset - self.baseline.offset);
        self.baseline = Baseline { offset, since, skipped, boot: self.baseline.boot.clone() };
        self.doubt = None;
        (host.wall, Some(ClockChange::Accepted(jump)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOON: u64 = 1_800_000_000;

    /// The host's clocks after `uptime` seconds, with the wall clock `ahead` by so many.
    fn host(uptime: u64, ahead: u64) -> Now {
        let wall = UnixMs((NOON + uptime + ahead) * 1000);
        Now { mono: Moment(Duration::from_secs(uptime)), wall }
    }

    /// How many seconds the node ignores a jump that comes after `uptime`.
    fn doubt_after(uptime: u64) -> u64 {
        let mut clock = WallClock::start(None, "boot", host(0, 0));
        let mut readings = (uptime..).map(|uptime| host(uptime, 3600));
        readings.position(|host| clock.read(host, host.mono).0 == host.wall).unwrap() as u64
    }

    #[test]
    fn the_longer_a_time_has_held_the_longer_a_jump_must_last() {
        assert_eq!([5, 300, 100_000].map(doubt_after), [60, 300, 900]);
    }

    #[test]
    fn a_baseline_outlasts_the_process_but_not_the_boot() {
        let stored = WallClock::start(None, "first", host(0, 0)).baseline;
        let now = host(10, 3600);
        let time = |boot| WallClock::start(Some(stored.clone()), boot, now).read(now, now.mono).0;
        assert_eq!([time("first"), time("second")], [host(10, 0).wall, now.wall]);
    }

    #[test]
    fn only_the_first_jump_after_a_reboot_is_followed_at_once() {
        let stored = WallClock::start(None, "first", host(0, 0)).baseline;
        let mut clock = WallClock::start(Some(stored), "second", host(0, 0));
        let times = [host(5, 3600), host(6, 9000)].map(|now| clock.read(now, now.mono).0);
        assert_eq!(times, [host(5, 3600).wall, host(6, 3600).wall]);
        assert_eq!(clock.skipped(), None);
    }
}
