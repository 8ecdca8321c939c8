//! The metronome: `schedule` and its kin, and on the vault's host the one timer for all schedules.
//!
//! The vault says when it next has something to do. Its host wakes it then, and publishes the ticks
//! that come back as it would a zone's chat.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::context::{Caller, Context, Handled};
use crate::game::metronome::Timing;
use crate::model::limits::SHORTEST_PERIOD_MS;
use crate::model::{ChannelName, Moment};
use crate::net::channels::{Channels, check_writable};
use crate::part::{Command, Ended, NodeEvent, Part, Timed, commands};
use crate::vault::{Plan, Question, ScheduleRequest, Target, Timetable, Work};
use crate::vault_link::VaultLink;
use crate::wire::event::Gap;
use crate::wire::metronome::{Schedule, ScheduleList, Scheduled, Schedules, Tick, Unschedule};
use crate::wire::reply::Removed;
use crate::wire::{Code, Failure};
use crate::worlds::Worlds;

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
pub(crate) struct Metronome {
    timetable: Option<Timetable>,
    /// The vault has been woken, and has not reported on that yet.
    is_ticking: bool,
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

impl TryFrom<Schedule> for Plan {
    type Error = Failure;

    fn try_from(d: Schedule) -> Result<Self, Failure> {
        Failure::check_body("`data`", d.data.as_ref())?;
        let timing = timing(&d)?;
        let to = match (d.channel, d.world) {
            (Some(channel), None) => check_writable(&channel).map(|()| Target::Channel(channel))?,
            (None, Some(world)) => {
                Failure::check_not_blank("world", &world).map(|()| Target::World { world })?
            }
            _ => return Err(Code::BadRequest.because("give either `channel` or `world`")),
        };
        Ok(Self { name: d.name, to, data: d.data, timing })
    }
}

pub(crate) struct Uses<'a> {
    pub channels: &'a mut Channels,
    pub vault_link: &'a mut VaultLink,
    pub worlds: &'a Worlds,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Timer {
    /// The first schedule is due.
    Due,
}

impl Part for Metronome {
    type Uses<'a> = Uses<'a>;

    const COMMANDS: &'static [Command<Self>] = commands! {
        "schedule" => schedule [once, waits, grows] -> Scheduled,
        "unschedule" => unschedule [once, waits] -> Removed,
        "schedule-list" => schedule_list [waits] -> Schedules,
    };

    /// This part's requests are questions to the vault, which the context keeps and cleans up.
    fn clean_up(&mut self, _: &mut Context, _: &mut Uses, _: &Ended) {}

    fn on_event(&mut self, cx: &mut Context, uses: &mut Uses, event: &NodeEvent) {
        match event {
            NodeEvent::Beat => self.review_metronome(cx, uses),
            // A tick is due by the time of day, which has gone on.
            NodeEvent::Paused(time) => cx.timers.bring_forward(Timer::Due, *time),
            NodeEvent::VaultReported { timetable, ticks, is_first } => {
                if *is_first {
                    self.start_metronome(cx, *timetable);
                }
                self.handle_ticks(cx, uses, *timetable, ticks.clone());
            }
            NodeEvent::TicksInDoubt(ticks) => self.withhold_ticks(cx, uses, ticks.clone()),
            NodeEvent::VaultStopped => *self = Self::default(),
            _ => {}
        }
    }
}

impl Timed<Timer> for Metronome {
    fn on_timer(&mut self, cx: &mut Context, uses: &mut Uses, Timer::Due: Timer) {
        self.review_metronome(cx, uses);
    }
}

impl Metronome {
    fn schedule(
        &mut self,
        cx: &mut Context,
        _: &mut Uses,
        caller: &Caller,
        d: Schedule,
    ) -> Handled {
        self.ask_about_schedules(cx, caller, ScheduleRequest::Put(d.try_into()?))
    }

    fn unschedule(
        &mut self,
        cx: &mut Context,
        _: &mut Uses,
        caller: &Caller,
        d: Unschedule,
    ) -> Handled {
        self.ask_about_schedules(cx, caller, ScheduleRequest::Remove(d.name))
    }

    fn schedule_list(
        &mut self,
        cx: &mut Context,
        _: &mut Uses,
        caller: &Caller,
        d: ScheduleList,
    ) -> Handled {
        self.ask_about_schedules(cx, caller, ScheduleRequest::List(d))
    }

    fn ask_about_schedules(
        &self,
        cx: &mut Context,
        caller: &Caller,
        request: ScheduleRequest,
    ) -> Handled {
        cx.ask_vault(caller, |serial| Question::Metronome(serial, request))
    }

    /// Starts the timer once the vault on this host has opened. Overdue ticks wait, because they
    /// would reach nobody yet.
    fn start_metronome(&mut self, cx: &Context, timetable: Timetable) {
        if timetable.running() > 0 {
            self.held_until = cx.now.mono + SUBSCRIBING_TIME;
        }
    }

    fn handle_ticks(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        timetable: Timetable,
        ticks: Option<Vec<(ChannelName, Tick)>>,
    ) {
        self.timetable = Some(timetable);
        self.is_ticking &= ticks.is_none();
        for (channel, tick) in ticks.into_iter().flatten() {
            cx.counters.ticks += 1;
            if uses.channels.fan_out(cx, &channel, &tick) {
                self.congested.insert(channel);
            }
        }
        self.review_metronome(cx, uses);
    }

    /// Withholds ticks whose commit was never answered. If the commit did not land, the next term
    /// makes these ticks again, so they must not be published now. If it did land, they are lost.
    fn withhold_ticks(&self, cx: &mut Context, uses: &mut Uses, ticks: Vec<(ChannelName, Tick)>) {
        let node = &cx.name();
        for channel in BTreeSet::from_iter(ticks.into_iter().map(|(channel, _)| channel)) {
            cx.counters.gaps += 1;
            uses.channels.fan_out(cx, &channel, &Gap { node });
        }
    }

    /// Wakes the vault, or sets the timer for that. The beat calls it too, since the clock may jump.
    fn review_metronome(&mut self, cx: &mut Context, uses: &mut Uses) {
        let (now, timetable) = (cx.now, self.timetable);
        let wait = timetable.and_then(|timetable| timetable.wait(now.wall));
        let Some(wait) = wait.filter(|_| !self.is_ticking) else {
            return;
        };
        if now.mono < self.held_until && self.expects_subscribers(cx, uses) {
            self.held_until = now.mono + SUBSCRIBING_TIME;
        }
        let mut wait = wait.max(self.held_until.since(now.mono));
        if wait.is_zero() && self.congested.iter().any(|c| uses.channels.is_congested(cx, c)) {
            wait = CONGESTION_PAUSE;
        }
        if !wait.is_zero() {
            cx.set_timer(Timer::Due, wait);
        } else if uses.vault_link.is_here(cx) {
            // Only the store that the mesh has accepted as its vault may tick.
            self.is_ticking = true;
            self.congested.clear();
            uses.vault_link.give_work(cx, Work::Tick(cx.skipped_times()));
        }
    }

    /// Whether a listed node, or the zone of a world here, has yet to come back after a start.
    fn expects_subscribers(&self, cx: &Context, uses: &Uses) -> bool {
        let is_away = |node| cx.members.get(node).is_none_or(|member| !member.ready);
        cx.now.mono < cx.booted + RETURNING_TIME
            && (cx.settings.peers.keys().any(is_away)
                || uses.worlds.hosted().any(|it| uses.worlds.resolve(&it.name).is_err()))
    }
}
