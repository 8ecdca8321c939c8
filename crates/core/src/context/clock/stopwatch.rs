//! Time that passes only while this process runs, so that no timer blames others for our own pause.
//!
//! A process that was stopped, swapped out or on a stalled machine can tell by one sign: it is woken
//! much later than it asked. It cannot tell when the pause began, so none of that wait is counted.

use std::time::Duration;

use crate::model::Moment;

/// A process that is woken more than this after the time that it asked for has been paused.
const LATE: Duration = Duration::from_millis(100);

/// The longest wait between two readings, and so the longest pause that can go unnoticed.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

/// There is always a reading this long before a deadline. Without it, a pause that happened to end
/// on the deadline would look like a punctual waking.
const LAST_WAIT: Duration = Duration::from_millis(250);

#[derive(Debug)]
pub struct Stopwatch {
    /// The last reading of the host's monotonic clock.
    host: Moment,
    counted: Moment,
    was_late: bool,
}

impl Stopwatch {
    /// Starts from zero, when the host's clock shows `host`.
    pub fn start(host: Moment) -> Self {
        Self { host, counted: Moment::default(), was_late: false }
    }

    pub fn now(&self) -> Moment {
        self.counted
    }

    /// The time on the host's clock by which someone who waits for `due` must read this again.
    pub fn next_reading(&self, due: Moment) -> Moment {
        let left = due.since(self.counted);
        self.host + if left > LAST_WAIT { (left - LAST_WAIT).min(LONGEST_WAIT) } else { left }
    }

    /// Moves on to `host`, after a wait for `due`. Returns the time that was not counted.
    pub fn read(&mut self, host: Moment, due: Moment) -> Duration {
        let passed = host.since(self.host);
        if passed.is_zero() {
            return passed;
        }
        let is_late = host.since(self.next_reading(due)) > LATE;
        let counted = match (is_late, self.was_late) {
            (false, _) => passed,
            (true, false) => Duration::ZERO,
            // A process that is late every time is overloaded. It does read its sockets between two
            // readings, and its timers must still run out.
            (true, true) => passed.min(LAST_WAIT),
        };
        *self = Self { host, counted: self.counted + counted, was_late: is_late };
        passed - counted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ms(ms: u64) -> Moment {
        Moment(Duration::from_millis(ms))
    }

    /// When a wait of 3 s ends, if each reading is made at the time that `woken` gives for it.
    fn end_of_wait(woken: impl Fn(Moment) -> Moment) -> Moment {
        let (mut stopwatch, due, mut host) = (Stopwatch::start(ms(0)), ms(3000), ms(0));
        while stopwatch.now() < due {
            host = woken(stopwatch.next_reading(due));
            stopwatch.read(host, due);
        }
        host
    }

    #[test]
    fn without_a_pause_a_wait_ends_on_time() {
        assert_eq!(end_of_wait(|asked| asked), ms(3000));
    }

    #[test]
    fn a_wait_never_ends_on_waking_from_a_pause() {
        for from in (0..3000).step_by(50) {
            for to in (from + 400..9000).step_by(50) {
                let pause = ms(from)..ms(to);
                let end = end_of_wait(|at| if pause.contains(&at) { pause.end } else { at });
                assert!(end >= ms(to + 150), "{pause:?} ends the wait at {end:?}");
            }
        }
    }

    #[test]
    fn a_wait_ends_even_if_every_waking_is_late() {
        assert!(end_of_wait(|asked| asked + 2 * LATE) < ms(20_000));
    }
}
