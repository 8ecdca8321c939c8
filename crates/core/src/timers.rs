//! Deadlines by name: setting one again moves it, and each can be cancelled.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::ConnId;
use super::mail::MailTimer;
use super::stored::Serial;
use crate::model::{Moment, NodeName, PlayerId, TicketHash, WorldName};

/// Everything that a node waits for.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Timer {
    /// Once a second: heartbeats and housekeeping.
    Beat,
    /// A connection has been silent, or unsigned, for too long.
    Silence(ConnId),
    /// Look again at the connections and streams that are held back.
    Pressure,
    Dial(NodeName),
    /// Tell the neighbours which links there are.
    Advertise,
    /// A stream owes an acknowledgement.
    Acknowledge(NodeName),
    /// A stream's last route went, and none has come.
    Unrouted(NodeName),
    /// A down node's worlds go from unreachable to gone.
    Absent(NodeName),
    Resume(WorldName),
    Barrier(Serial),
    Call(Serial),
    /// Ask again where a player is.
    Inquiry(Serial),
    Ring(Serial),
    Login(Serial),
    Question(Serial),
    /// A request has waited too long for a piece of a map.
    MapReader(Serial),
    Departure(Serial),
    Handshake(Serial),
    Seat(TicketHash),
    Claim(TicketHash, Serial),
    Evict(PlayerId),
    /// A player left a world for another, and has not been seen since.
    Traveller(PlayerId),
    Errand(PlayerId),
    /// The next tick of the replica on this host.
    Replica,
    /// The vault has been out of reach for longer than a change of leader takes.
    VaultAway,
    Matchmaker(super::matchmaker::Alarm),
    /// The first schedule is due.
    Metronome,
    Drain,
    Instances(super::instances::Alarm),
    Mail(MailTimer),
    /// A channel, by its folded name, has had no reader for the `resume` time.
    Linger(std::sync::Arc<str>),
}

#[derive(Debug, Default)]
pub(super) struct Timers {
    due: BTreeMap<Timer, Moment>,
    order: BTreeSet<(Moment, Timer)>,
}

impl Timers {
    pub fn set(&mut self, timer: Timer, at: Moment) {
        self.cancel(&timer);
        self.due.insert(timer.clone(), at);
        self.order.insert((at, timer));
    }

    /// Sets the timer unless it is running.
    pub fn start(&mut self, timer: Timer, at: Moment) {
        if !self.due.contains_key(&timer) {
            self.set(timer, at);
        }
    }

    /// Makes the timer due that much sooner, if it is running.
    pub fn bring_forward(&mut self, timer: Timer, by: Duration) {
        if let Some(at) = self.due.get(&timer) {
            self.set(timer, Moment(at.0.saturating_sub(by)));
        }
    }

    pub fn cancel(&mut self, timer: &Timer) {
        if let Some((timer, at)) = self.due.remove_entry(timer) {
            self.order.remove(&(at, timer));
        }
    }

    pub fn next(&self) -> Option<Moment> {
        self.order.first().map(|(at, _)| *at)
    }

    pub fn pop_due(&mut self, now: Moment) -> Option<Timer> {
        self.next().filter(|at| *at <= now)?;
        let (_, timer) = self.order.pop_first()?;
        self.due.remove(&timer);
        Some(timer)
    }
}
