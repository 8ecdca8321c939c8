//! Each node's part in a census: noting every record that it has or gets, and reporting them.

use std::collections::BTreeMap;

use super::{Census, Purpose, Step};
use crate::Node;
use crate::control::Control;
use crate::model::{NodeName, PlayerId, Record};
use crate::stored::{Cargo, Owner, Serial};

const PLAYERS_A_PACKET: usize = 4096;
const COPY_BYTES_A_PARCEL: usize = 1 << 20;

#[derive(Debug)]
pub(super) struct Notes {
    serial: Serial,
    /// The store to give up, once every node has agreed.
    retire: Option<Owner>,
    records: BTreeMap<PlayerId, Record>,
    /// The leader has asked for them.
    due: bool,
}

impl Notes {
    fn add(&mut self, record: &Record) {
        let is_news = |known: &Record| known.stamp() < record.stamp();
        if !self.due && !record.guest && self.records.get(&record.player).is_none_or(is_news) {
            self.records.insert(record.player.clone(), record.clone());
        }
    }
}

impl Census {
    pub fn note<'a>(&mut self, records: impl IntoIterator<Item = &'a Record>) {
        for record in records {
            self.notes.values_mut().for_each(|notes| notes.add(record));
        }
    }
}

impl Node {
    pub(super) fn start_noting(&mut self, leader: &NodeName, serial: Serial, purpose: &Purpose) {
        let is_up = |node| {
            self.members.has(node) && self.peers.get(node).is_some_and(|peer| peer.hop.is_some())
        };
        if purpose.forget.as_ref().is_some_and(is_up) {
            return self.send(leader, Control::Census(serial, Step::Object {}));
        }
        self.send(leader, Control::Census(serial, Step::Noting {}));
        let gone = purpose.forget.clone().map(Owner::Node);
        let retire = gone.clone().filter(|_| !purpose.dry_run);
        let notes = Notes { serial, retire, records: BTreeMap::new(), due: false };
        self.census.notes.insert(leader.clone(), notes);
        self.census.note(self.holdings.records());
        self.census.note(self.post.travelling(gone.as_ref()));
    }

    pub(super) fn close_notes(&mut self, leader: &NodeName, serial: Serial, with_copies: bool) {
        let Some(notes) = self.census.notes.get_mut(leader).filter(|it| it.serial == serial) else {
            return;
        };
        notes.due = true;
        let retire = notes.retire.take();
        let records = notes.records.values().filter(|_| with_copies).cloned().collect();
        if let Some(gone) = retire {
            let orphans = self.post.retire(&gone);
            self.forward_orphans(orphans);
        }
        for cargo in Cargo::copies(records, COPY_BYTES_A_PARCEL) {
            self.mail_vault(cargo);
        }
        self.review_notes();
    }

    /// Reports once the vault has every copy from this node, so that it settles on the newest.
    pub(crate) fn review_notes(&mut self) {
        let is_ready = |_: &NodeName, notes: &mut Notes| {
            let mut parcels = self.post.outboxes().flat_map(|(_, parcels)| parcels);
            notes.due && !parcels.any(|parcel| matches!(parcel.cargo, Cargo::Copies(_)))
        };
        for (leader, notes) in Vec::from_iter(self.census.notes.extract_if(.., is_ready)) {
            self.report_notes(&leader, notes);
        }
    }

    fn report_notes(&mut self, leader: &NodeName, Notes { serial, records, .. }: Notes) {
        let seen: Vec<_> =
            records.into_iter().map(|(id, record)| (id, record.generation())).collect();
        for players in seen.chunks(PLAYERS_A_PACKET) {
            self.send(leader, Control::Census(serial, Step::Seen(players.to_vec())));
        }
        self.send(leader, Control::Census(serial, Step::Reported {}));
    }
}
