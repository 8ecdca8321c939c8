//! What waits for the vault before a zone may hear it: the replies and events that tell of a change.

use std::collections::BTreeMap;

use crate::ConnId;
use crate::gate::{Effect, Gate};
use crate::model::PlayerId;
use crate::zone::Caller;

#[derive(Debug)]
pub(crate) enum Promise {
    /// A success, unless it is a quiet one. If the node is fenced first, the request fails.
    Reply(Option<Effect>, Caller),
    /// It is dropped if the node is fenced first.
    Event(Effect),
    /// It only keeps its place behind the replies.
    Behind(Effect),
}

impl Promise {
    fn is_for(&self, conn: ConnId) -> bool {
        match self {
            Self::Reply(_, caller) => caller.conn == conn,
            Self::Event(effect) | Self::Behind(effect) => {
                matches!(effect, Effect::Frame(to, _) if *to == conn)
            }
        }
    }

    fn size(&self) -> usize {
        match self {
            Self::Reply(effect, caller) => effect.as_ref().map_or(0, Effect::size) + caller.size(),
            Self::Event(effect) | Self::Behind(effect) => effect.size(),
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Promises {
    /// By the journal's entry that each waits for, and then by age. With each is the gate's last
    /// write at the time, so that it passes nothing that was waiting for that.
    all: BTreeMap<(u64, u64), (u64, Promise)>,
    /// Those who have left in a party with an entry's players, and are in no entry themselves.
    guests: BTreeMap<u64, Vec<PlayerId>>,
    made: u64,
    bytes: usize,
}

impl Promises {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn make(&mut self, gate: &Gate, entry: u64, promise: Promise) {
        self.made += 1;
        self.bytes += promise.size();
        self.all.insert((entry, self.made), (gate.awaited(), promise));
    }

    pub fn note_guests(&mut self, entry: u64, guests: Vec<PlayerId>) {
        self.guests.insert(entry, guests);
    }

    pub fn guests_of(&self, entry: u64) -> &[PlayerId] {
        self.guests.get(&entry).map_or(&[], Vec::as_slice)
    }

    pub fn abandon(&mut self, conn: ConnId) {
        let gone = self.all.extract_if(.., |_, (_, promise)| promise.is_for(conn));
        self.bytes -= gone.map(|(_, (_, promise))| promise.size()).sum::<usize>();
    }

    /// Keeps those that wait for no later entry than `entry`.
    pub fn keep(&mut self, gate: &mut Gate, entry: u64) {
        self.guests.extract_if(..=entry, |_, _| true).for_each(drop);
        while let Some(first) = self.all.first_entry().filter(|first| first.key().0 <= entry) {
            let (behind, promise) = first.remove();
            self.bytes -= promise.size();
            if let Promise::Reply(Some(effect), _)
            | Promise::Event(effect)
            | Promise::Behind(effect) = promise
            {
                gate.release(behind, effect);
            }
        }
    }

    /// Each with the entry that it waits for.
    pub fn iter(&self) -> impl Iterator<Item = (u64, &Promise)> {
        self.all.iter().map(|((entry, _), (_, promise))| (*entry, promise))
    }

    pub fn into_all(self) -> impl Iterator<Item = Promise> {
        self.all.into_values().map(|(_, promise)| promise)
    }
}
