//! The metronome: `schedule` and its kin, and on the vault's host the one timer for all schedules.
//!
//! The vault says when it next has something to do. Its host wakes it then, and publishes the ticks
//! that come back as it would a zone's chat.

use std::collections::BTreeSet;
use std::time::Duration;

use super::Node;
use super::timers::Timer;
use super::vault::{Booking, Plan, Question, Timetable, Work};
use super::zone::{Caller, Handled};
use crate::game::metronome::Timing;
use crate::model::limits::SHORTEST_PERIOD_MS;
use crate::model::{ChannelName, Moment};
use crate::wire::event::Gap;
use crate::wire::metronome::{Schedule, ScheduleList, Tick, Unschedule};
use crate::wire::{Code, Failure};

/// After a start, how long ticks wait for those who have just come back to subscribe. It is longer
/// than the node's beat, at which the wait is renewed while someone is still expected.
const SUBSCRIBING_TIME: Duration = Duration::from_millis(1500);

/// How long after a start nodes and zones are still expected.
const RETURNING_TIME: Duration = Duration::from_secs(10);

/// How soon to look again at a channel that cannot keep up.
const CONGESTION_PAUSE: Duration = Duration::from_millis(10);

/// The last time that JavaScript can hold exactly.
const LATEST_MS: u64 = (1 << 53) - 1;

#[derive(Debug, Default)]
pub(super) struct Metronome {
    timetable: Option<Timetable>,
    /// The vault has been woken, and has not reported on that yet.
    striking: bool,
    held_until: Moment,
    /// The channels of the last ticks that could not keep up.
    congested: BTreeSet<ChannelName>,
}

fn timing(d: &Schedule) -> Result<Timing, Failure> {
    let times = [d.at, d.start, d.until].into_iter().flatten().map(|time| time.0);
    let refusal = match (d.at, d.every) {
        _ if times.chain(d.every.map(u64::from)).any(|ms| ms > LATEST_MS) => {
            "a time is too large; give it in milliseconds".into()
        }
        (Some(at), None) if d.start.or(d.until).is_none() => return Ok(Timing::Once { at }),
        (None, Some(every)) if every.get() >= SHORTEST_PERIOD_MS as u64 => {
            return Ok(Timing::Repeating { every, start: d.start, until: d.until });
        }
        (None, Some(_)) => {
            format!("`every` is in milliseconds, and must be at least {SHORTEST_PERIOD_MS}")
        }
        _ => "give either `at` alone, or `every` with any of `start` and `until`".into(),
    };
    Err(Code::BadRequest.because(refusal))
}

impl Node {
    pub(super) fn schedule(&mut self, caller: &Caller, d: Schedule) -> Handled {
        super::chat::check_writable(&d.channel)?;
        Failure::check_body("`data`", d.data.as_ref())?;
        let timing = timing(&d)?;
        let plan = Plan { name: d.name, channel: d.channel, data: d.data, timing };
        self.book(caller, Booking::Put(plan))
    }

    pub(super) fn unschedule(&mut self, caller: &Caller, d: Unschedule) -> Handled {
        self.book(caller, Booking::Remove(d.name))
    }

    pub(super) fn schedule_list(&mut self, caller: &Caller, d: ScheduleList) -> Handled {
        self.book(caller, Booking::List(d))
    }

    fn book(&mut self, caller: &Caller, booking: Booking) -> Handled {
        self.inquire(caller, String::new(), |serial| Question::Metronome(serial, booking))
    }

    /// The vault on this host has opened. A tick that is overdue would reach nobody yet.
    pub(super) fn wind_metronome(&mut self, timetable: Timetable) {
        if timetable.running() > 0 {
            self.metronome.held_until = self.now.mono + SUBSCRIBING_TIME;
        }
    }

    pub(super) fn handle_ticks(
        &mut self,
        timetable: Timetable,
        ticks: Option<Vec<(ChannelName, Tick)>>,
    ) {
        self.metronome.timetable = Some(timetable);
        self.metronome.striking &= ticks.is_none();
        for (channel, tick) in ticks.into_iter().flatten() {
            self.counters.ticks += 1;
            if self.fan_out(&channel, &tick) {
                self.metronome.congested.insert(channel);
            }
        }
        self.review_metronome();
    }

    /// Their commit had no answer. If it has not landed, the next term ticks them, so they cannot be
    /// published; if it has, nobody ever will.
    pub(super) fn withhold_ticks(&mut self, ticks: Vec<(ChannelName, Tick)>) {
        let node = &self.name();
        for channel in BTreeSet::from_iter(ticks.into_iter().map(|(channel, _)| channel)) {
            self.counters.gaps += 1;
            self.fan_out(&channel, &Gap { node });
        }
    }

    /// Wakes the vault, or sets the timer for that. The beat calls it too, since the clock may jump.
    pub(super) fn review_metronome(&mut self) {
        let (now, timetable) = (self.now, self.metronome.timetable);
        let wait = timetable.and_then(|timetable| timetable.wait(now.wall));
        let Some(wait) = wait.filter(|_| !self.metronome.striking) else {
            return;
        };
        if now.mono < self.metronome.held_until && self.expects_subscribers() {
            self.metronome.held_until = now.mono + SUBSCRIBING_TIME;
        }
        let mut wait = wait.max(self.metronome.held_until.since(now.mono));
        if wait.is_zero() && self.metronome.congested.iter().any(|c| self.is_congested(c)) {
            wait = CONGESTION_PAUSE;
        }
        if !wait.is_zero() {
            self.set_timer(Timer::Metronome, wait);
        } else if self.vault.is_here() {
            // Only the store that the mesh has accepted as its vault may tick.
            self.metronome.striking = true;
            self.metronome.congested.clear();
            self.give_work(Work::Strike(self.clock.skipped()));
        }
    }

    /// Whether a listed node, or the zone of a world here, has yet to come back after a start.
    fn expects_subscribers(&self) -> bool {
        let is_away = |node| self.members.get(node).is_none_or(|member| !member.ready);
        self.now.mono < self.booted + RETURNING_TIME
            && (self.settings.peers.keys().any(is_away)
                || self.hosted.keys().any(|world| self.atlas.resolve(world).is_err()))
    }
}
