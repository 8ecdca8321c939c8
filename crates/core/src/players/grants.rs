//! What becomes of the players whom the vault gives this node.
//!
//! They are always stored, whatever has happened to their seat, their login or their world: the
//! vault now names this node as their holder.

use crate::Node;
use crate::model::{Json, Record};
use crate::stored::{Arrival, Custody};
use crate::vault::Grant;

impl Node {
    pub(crate) fn take_grant(&mut self, number: u64, grant: Grant) {
        if self.journal.take(&mut self.gate, number, grant.size()) {
            match grant {
                Grant::Login(login, Some(record)) => self.complete_login(login, record),
                Grant::Login(_, None) => {}
                Grant::Party(players, data) => self.seat_party(players, &data, 0),
            }
            self.review_claims();
        }
    }

    pub(super) fn seat_party(
        &mut self,
        players: Vec<(Record, Arrival)>,
        data: &Option<Json>,
        entry: u64,
    ) {
        for (record, arrival) in players {
            let ticket = arrival.ticket;
            self.supersede(&record.player);
            self.hold(record, Custody::Seat(Arrival { data: data.clone(), ..arrival }), entry);
            self.retry_claims(ticket);
        }
    }
}
