//! The vault's part in a census: copies of records that nobody holds become resting records.

use std::collections::BTreeMap;

use super::{Desk, Entry, Tables};
use crate::census::Purpose;
use crate::model::limits::PAGE_PLAYERS;
use crate::model::{Generation, PlayerId};
use crate::stored::Owner;
use crate::wire::packet::to_body;
use crate::wire::reply::{Settled, SettledPlayer};

#[derive(Debug)]
pub(crate) struct Settlement {
    /// The latest generation of each player that some node has had during the census.
    pub seen: BTreeMap<PlayerId, Generation>,
    pub adoption: u64,
    pub purpose: Purpose,
}

impl<T: Tables> Desk<'_, T> {
    /// From now on the vault notes what it sends out, as the nodes note what they have.
    pub(super) fn start_noting(&mut self, purpose: Purpose) {
        let gone = purpose.forget.map(Owner::Node);

        let travelling = self.vault.post.travelling(gone.as_ref());
        self.vault.sent_out =
            Some(travelling.map(|r| (r.player.clone(), r.generation())).collect());
    }

    pub(super) fn settle(&mut self, settlement: &Settlement) -> Result<(), T::Error> {
        let Purpose { ref forget, dry_run } = settlement.purpose;
        let sent_out = self.vault.sent_out.take().unwrap_or_default();
        let mut settled = Settled { count: 0, players: Vec::new() };
        let mut after = None;
        while let Some(Entry { mut record, resting }) = self.tables.entry_after(after.as_ref())? {
            let player = after.insert(record.player.clone());
            let seen = settlement.seen.get(player).max(sent_out.get(player));
            if resting || seen >= Some(&record.generation()) {
                continue;
            }
            settled.count += 1;
            if settled.players.len() < PAGE_PLAYERS {
                let (player, name) = (player.clone(), record.name.clone());
                settled.players.push(SettledPlayer { player, name, saved_at: record.saved_at });
            }
            if !dry_run {
                record.recovered = true;
                self.tables.put_entry(&Entry { record, resting: true })?;
            }
        }
        if !dry_run {
            if let Some(gone) = forget {
                // What waited for it were logins, and the vault has their copies.
                drop(self.vault.post.retire(&Owner::Node(gone.clone())));
            }
            self.tables.put_settled(settlement.adoption)?;
            self.vault.standing.settled = Some(settlement.adoption);
        }
        self.vault.report.settled = Some((settled.count, to_body(&settled)));
        Ok(())
    }
}
