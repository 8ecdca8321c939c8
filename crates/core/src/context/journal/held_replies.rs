//! The replies and events that tell of a change, and so are held until the vault has confirmed that
//! change.

use std::collections::BTreeMap;

use crate::ConnId;
use crate::context::gate::{Effect, Gate};
use crate::context::replies::Caller;
use crate::model::PlayerId;

#[derive(Debug)]
pub(crate) enum HeldReply {
    /// A success, unless it is a quiet one. If the node is fenced first, the request fails.
    Reply(Option<Effect>, Caller),
    /// An event, which is dropped if the node is fenced first.
    Event(Effect),
    /// An effect that tells of no change, and is held only to keep its place behind the replies.
    Behind(Effect),
}

impl HeldReply {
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
pub(crate) struct HeldReplies {
    /// The held replies, by the journal entry that each waits for and then by age. Each comes with
    /// the batch that the gate awaited when it was held, so that it overtakes nothing that was
    /// waiting for that batch.
    all: BTreeMap<(u64, u64), (u64, HeldReply)>,
    /// By journal entry: the guests who left in a party with that entry's players. Guests have no
    /// entries of their own.
    guests: BTreeMap<u64, Vec<PlayerId>>,
    made: u64,
    bytes: usize,
}

impl HeldReplies {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn hold(&mut self, gate: &Gate, entry: u64, held_reply: HeldReply) {
        self.made += 1;
        self.bytes += held_reply.size();
        self.all.insert((entry, self.made), (gate.awaited(), held_reply));
    }

    pub fn note_guests(&mut self, entry: u64, guests: Vec<PlayerId>) {
        self.guests.insert(entry, guests);
    }

    pub fn guests_of(&self, entry: u64) -> &[PlayerId] {
        self.guests.get(&entry).map_or(&[], Vec::as_slice)
    }

    pub fn abandon(&mut self, conn: ConnId) {
        let gone = self.all.extract_if(.., |_, (_, held_reply)| held_reply.is_for(conn));
        self.bytes -= gone.map(|(_, (_, held_reply))| held_reply.size()).sum::<usize>();
    }

    /// Hands the gate every held reply that waits for `entry` or an earlier one.
    pub fn release(&mut self, gate: &mut Gate, entry: u64) {
        self.guests.extract_if(..=entry, |_, _| true).for_each(drop);
        while let Some(first) = self.all.first_entry().filter(|first| first.key().0 <= entry) {
            let (behind, held_reply) = first.remove();
            self.bytes -= held_reply.size();
            if let HeldReply::Reply(Some(effect), _)
            | HeldReply::Event(effect)
            | HeldReply::Behind(effect) = held_reply
            {
                gate.release(behind, effect);
            }
        }
    }

    /// Every held reply, with the journal entry that it waits for.
    pub fn iter(&self) -> impl Iterator<Item = (u64, &HeldReply)> {
        self.all.iter().map(|((entry, _), (_, held_reply))| (*entry, held_reply))
    }

    pub fn into_all(self) -> impl Iterator<Item = HeldReply> {
        self.all.into_values().map(|(_, held_reply)| held_reply)
    }
}
