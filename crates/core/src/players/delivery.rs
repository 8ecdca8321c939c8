//! A node's side of the post: whom it exchanges parcels with, and what becomes of one that arrives.
//!
//! An arriving record is always stored, whatever has happened to its seat, its login or its world:
//! the sender no longer has it.

use super::seats::Occupant;
use crate::Node;
use crate::control::Control;
use crate::gate::Effect;
use crate::model::{NodeName, PlayerId, Record};
use crate::post::{Letter, Outcome, PostOutput};
use crate::stored::{Arrival, Cargo, Custody, Owner, StoreId, Write};
use crate::stream::Lane;
use crate::vault::Question;

impl Node {
    /// Opens the exchange with each member that names the same vault, and closes it with the rest.
    pub(crate) fn review_exchanges(&mut self) {
        let members = self.members.profiles().map(|(node, profile)| {
            (node.clone(), profile.store, profile.vault == self.settings.vault)
        });
        for (node, store, agreed) in members.collect::<Vec<_>>() {
            if agreed {
                self.enrol(store, &Owner::Node(node));
                self.post.open(store);
            } else {
                self.post.close(store);
            }
        }
    }

    pub(crate) fn enrol(&mut self, store: StoreId, owner: &Owner) {
        let orphans = self.post.enrol(store, owner);
        self.forward_orphans(orphans);
    }

    /// What waited for a store that is gone may have arrived there before it was lost, so it goes on
    /// to the vault as copies only.
    pub(crate) fn forward_orphans(&mut self, orphans: Vec<Cargo>) {
        for cargo in orphans {
            let records = cargo.records().into_iter().filter(|record| !record.guest);
            let records: Vec<_> = records.cloned().collect();
            if !records.is_empty() {
                self.mail_vault(Cargo::Copies(records));
            }
        }
    }

    pub(crate) fn mail_vault(&mut self, cargo: Cargo) {
        // A record comes only from a pinned vault, or from a node that has told of its pin first.
        // Were there none, the parcel would wait under this id, and go on when a vault is pinned.
        const UNKNOWN: StoreId = StoreId([0; 8]);
        let vault = self.meta.vault.map_or(UNKNOWN, |pin| pin.store);
        self.enrol(vault, &Owner::Vault);
        self.post.append(vault, cargo);
    }

    /// Whether the player's record is in an outbox here that a slow link is working through.
    pub(super) fn is_on_a_slow_link(&self, player: &PlayerId) -> bool {
        let patience = self.settings.timeouts.handshake;
        self.post.outboxes().any(|(owner, parcels)| {
            let deadline = match owner {
                Owner::Node(node) => self.extended_deadline(Some(node), Lane::Handoffs, patience),
                Owner::Vault => self.extended_vault_deadline(Lane::Records),
            };
            let mut records = parcels.iter().flat_map(|parcel| parcel.cargo.records());
            deadline.is_some() && records.any(|record| record.player == *player)
        })
    }

    /// Moves the post's writes and letters to the gate.
    pub(crate) fn empty_post(&mut self) {
        while let Some(output) = self.post.poll_output() {
            match output {
                PostOutput::Write(write) => self.gate.write(Write::Post(Box::new(write))),
                PostOutput::Trim(write) => self.gate.write_lazily(Write::Post(Box::new(write))),
                PostOutput::Send(Owner::Node(node), letter) => {
                    self.send(&node, Control::Post(letter))
                }
                PostOutput::Send(Owner::Vault, letter) => self.ask_vault(Question::Post(letter)),
            }
        }
    }

    pub(crate) fn handle_letter(&mut self, from: &NodeName, letter: Letter) {
        match self.post.handle_letter(letter) {
            Outcome::Nothing | Outcome::Agreed => {}
            Outcome::Duplicate => self.counters.duplicate_parcels += 1,
            Outcome::Arrived(cargo) => self.unpack(cargo),
            Outcome::Condemned(fault) => {
                let reason = format!(
                    "node {from} shows that this node's store {fault}, so its records may be stale; \
                     put the newest file back, or use `zonemesh restore`"
                );
                self.meta.condemned = Some(reason.clone());
                self.write_meta();
                self.gate.hold(Effect::Stop(reason));
            }
        }
        self.review_claims();
        self.review_notes();
    }

    fn unpack(&mut self, cargo: Cargo) {
        self.census.note(cargo.records());
        match cargo {
            Cargo::Login { login, record } => self.complete_login(login, record),
            Cargo::Party { players, data } => {
                let records = players.iter().map(|(record, _)| record.clone());
                self.copy(records.collect());
                for (record, arrival) in players {
                    let (ticket, data) = (arrival.ticket, data.clone());
                    if let Some(record) = self.make_way(record) {
                        self.hold(record, Custody::Seat(Arrival { data, ..arrival }));
                    } else {
                        self.unseat(ticket);
                    }
                    self.retry_claims(ticket);
                }
            }
            Cargo::Pass(pass) => {
                let (ticket, world) = (pass.arrival.ticket, pass.arrival.world.clone());
                self.gate.write(Write::Pass(ticket, Some(Box::new(pass.clone()))));
                self.seat(ticket, world, Occupant::Pass(Box::new(pass)));
                self.retry_claims(ticket);
            }
            homebound @ (Cargo::Home(_) | Cargo::Copies(_)) => self.mail_vault(homebound),
        }
    }

    /// Settles a meeting with another record of the same player, which a forced login can bring
    /// about: the lesser goes home. Returns the newcomer if it may stay.
    pub(super) fn make_way(&mut self, record: Record) -> Option<Record> {
        let rival = self.holdings.get(&record.player);
        if rival.is_some_and(|rival| rival.record.rank() >= record.rank()) {
            self.return_to_vault(record);
            return None;
        }
        self.supersede(&record.player);
        Some(record)
    }
}
