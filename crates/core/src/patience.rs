//! A timeout is there to find a zone, a node or a vault that does not answer, and a slow link is
//! none of those. So a request's time counts from when its lanes last worked off a backlog.
//!
//! A path that has stopped delivers nothing, and so earns no time.

use std::time::Duration;

use super::Node;
use super::stream::Lane;
use super::timers::Timer;
use crate::model::{Moment, NodeName};

impl Node {
    /// Until when to wait for something on `lane`, if that is later than now. With no `node`, it may
    /// come from any peer.
    pub(super) fn extended_deadline(
        &self,
        node: Option<&NodeName>,
        lane: Lane,
        patience: Duration,
    ) -> Option<Moment> {
        let delay = |node| self.peers.get(node)?.stream.last_delay(lane);
        let last = match node {
            Some(node) => delay(node),
            None => self.members.names().filter_map(delay).max(),
        };
        last.map(|last| last + patience).filter(|deadline| *deadline > self.now.mono)
    }

    /// The same for an answer from the vault, which may also wait for its other voters.
    pub(super) fn extended_vault_deadline(&self, lane: Lane) -> Option<Moment> {
        let (leader, patience) = (self.vault.node()?, self.settings.timeouts.handshake);
        let is_replicated = self.vault_copies().is_some_and(|copies| copies.seats > 1);
        let for_voters =
            self.extended_deadline(None, Lane::Log, patience).filter(|_| is_replicated);
        self.extended_deadline(Some(leader), lane, patience).max(for_voters)
    }

    /// The later time for a timeout that is due, if a slow link may be why it is.
    pub(super) fn postponement(&self, timer: &Timer) -> Option<Moment> {
        let timeouts = self.settings.timeouts;
        let answer = |node, lane| self.extended_deadline(node, lane, timeouts.handshake);
        match timer {
            Timer::Call(call) => answer(Some(self.calls.node_of(*call)?), Lane::Calls),
            Timer::Departure(serial) => {
                let node = self.departures.node_of(*serial)?;
                self.extended_deadline(Some(node), Lane::Calls, self.offer_time())
            }
            // Its ticket may be in a reply that waits for the vault.
            Timer::Seat(ticket) if self.changes_wait() && !self.seats.is_pass(*ticket) => {
                Some(self.now.mono + timeouts.ticket)
            }
            Timer::Seat(ticket) | Timer::Claim(ticket, _) if self.seats.is_kept(*ticket) => {
                answer(None, Lane::Records).max(self.extended_vault_deadline(Lane::Records))
            }
            Timer::Traveller(_) => self.extended_deadline(None, Lane::Records, timeouts.ticket),
            Timer::Question(_) => {
                let lanes = [Lane::Records, Lane::Data].into_iter();
                lanes.filter_map(|lane| self.extended_vault_deadline(lane)).max()
            }
            Timer::MapReader(_) => self.extended_vault_deadline(Lane::Data),
            Timer::Instances(alarm) => answer(Some(self.instances.awaited(alarm)?), Lane::Calls),
            _ => None,
        }
    }
}
