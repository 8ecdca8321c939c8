//! One holder. After each commit, the players that it touched are counted on all disks, and each
//! change since the last count must be a lawful one.
//!
//! A player has one record. A forced login makes a second, of a later generation; the first then
//! lives on until it is quarantined. A record may go missing only with a store.

use zonemesh_proto::model::PlayerId;

use super::census::{Holder, Spot, census, state_of};
use super::{Model, VaultFate};
use crate::agenda::Ms;
use crate::disks::Disks;
use crate::packet::State;

/// What has changed the disks.
#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    /// A node's commit, none of whose writes is older than `made_since`.
    Node {
        made_since: Ms,
    },
    Vault,
    StoreLost,
}

#[derive(Default)]
pub struct Account {
    /// The last is the player's record; any before it were superseded by force.
    records: Vec<Tracked>,
    /// A login has gone back to a copy, and the next zone to get the player must be told.
    pub(super) owes_recovered: bool,
    pub was_forced: bool,
    /// A wiped vault took what was known of the player, and the operator has accepted that.
    pub forgotten: bool,
    /// The state in the vault's entry, at the last count.
    pub fallback: Option<State>,
}

#[derive(Clone, Copy)]
struct Tracked {
    holder: Holder,
    /// It was last seen with a store that is lost. It may yet turn up, from a packet in flight.
    lost: bool,
    /// It has been at its spot since this time, or a little later.
    since: Ms,
}

impl Account {
    /// The player's record, or its last trace.
    pub fn holder(&self) -> Option<Holder> {
        self.records.last().map(|record| record.holder)
    }

    pub fn is_lost(&self) -> bool {
        self.records.last().is_some_and(Tracked::is_lost)
    }

    /// Records that a forced login has replaced, and that have not been quarantined yet.
    pub fn superseded(&self) -> impl Iterator<Item = Holder> {
        let older = self.records.iter().rev().skip(1);
        older.filter(|record| !record.is_lost()).map(|record| record.holder)
    }

    pub(super) fn at_epoch(&self, epoch: u64) -> Option<Holder> {
        let present = self.records.iter().filter(|record| !record.lost);
        present.map(|record| record.holder).find(|holder| holder.epoch() == epoch)
    }

    pub(super) fn is_superseded(&self, epoch: u64) -> bool {
        let generation = zonemesh_proto::model::Epoch(epoch).generation();
        self.holder().is_some_and(|holder| holder.generation() > generation)
    }
}

impl Tracked {
    fn is_lost(&self) -> bool {
        self.lost || self.holder.spot == Spot::Doomed
    }
}

fn age(state: Option<State>) -> Option<usize> {
    state.map(|state| state.request)
}

impl Model {
    /// `host` is `None` for the vault's store.
    pub fn store_lost(&mut self, disks: &Disks, host: Option<usize>) {
        match host {
            Some(host) => {
                self.nodes[host] =
                    super::NodeFacts { store_lost_at: Some(self.now), ..<_>::default() }
            }
            None => self.vault = VaultFate::Wiped,
        }
        self.audit(disks, (0..self.accounts.len()).collect(), Change::StoreLost);
    }

    /// The new vault knows only the records that come home to it.
    pub(super) fn adopted(&mut self) {
        self.vault = VaultFate::Adopted;
        for account in &mut self.accounts {
            account.fallback = None;
            account.forgotten = account.records.last().is_some_and(|record| record.lost)
                || account.records.len() > 1;
        }
    }

    pub(super) fn audit(&mut self, disks: &Disks, mut players: Vec<usize>, change: Change) {
        players.sort_unstable();
        players.dedup();
        players.retain(|&player| self.vouches_for(player));
        let minted: i64 =
            players.iter().map(|&player| self.audit_player(disks, player, change)).sum();
        assert!(
            minted == 0,
            "coins-add-up: one commit changed the total by {minted}, among {players:?}"
        );
    }

    /// Returns the change in the player's coins.
    fn audit_player(&mut self, disks: &Disks, player: usize, change: Change) -> i64 {
        let id: PlayerId = format!("p{player}").parse().unwrap();
        let mut found = census(disks, &id);
        for pair in found.windows(2) {
            let [one, other] = [pair[0], pair[1]];
            assert!(
                one.generation() != other.generation(),
                "one-holder: p{player} is {one}, and {other}"
            );
        }
        let (mut records, mut minted, mut consumed) = (Vec::new(), 0, None);
        for mut record in self.accounts[player].records.clone() {
            let before = record.holder;
            if let Some(at) = found.iter().position(|now| now.generation() == before.generation()) {
                let after = found.remove(at);
                minted += State::coins(after.state) - State::coins(before.state);
                self.follow(player, &mut record, after, change);
                records.push(record);
            } else if record.is_lost()
                && found.last().is_some_and(|new| !new.recovered)
                && !self.accounts[player].is_superseded(before.epoch())
            {
                // It was on the wire when its store was lost, and has reached the vault after all.
                consumed = Some(before);
            } else if record.is_lost() || change == Change::StoreLost {
                record.lost = true;
                records.push(record);
            } else if disks.vault.quarantine.contains_key(&(id.clone(), before.stamp)) {
                let replaced =
                    self.accounts[player].is_superseded(before.epoch()) || !found.is_empty();
                assert!(replaced, "one-holder: p{player}'s only record was quarantined: {before}");
            } else {
                let logged_in = change == Change::Vault
                    && matches!(before.spot, Spot::Resting | Spot::Homebound)
                    && !self.accounts[player].is_superseded(before.epoch())
                    && !found.is_empty();
                assert!(logged_in, "one-holder: p{player} was {before}, and is on no disk now");
                consumed = Some(before);
            }
        }
        for holder in found {
            assert!(change == Change::Vault, "one-holder: p{player} has a second record, {holder}");
            self.check_login(player, holder, consumed.take());
            self.moves.push((player, holder));
            records.push(Tracked { holder, lost: false, since: self.now });
        }
        let account = &mut self.accounts[player];
        account.records = records;
        if let Some(entry) = disks.vault.entries.get(&id) {
            account.fallback = state_of(&entry.record);
        }
        minted
    }

    /// The same generation as before, perhaps moved or saved.
    fn follow(&mut self, player: usize, record: &mut Tracked, after: Holder, change: Change) {
        let before = record.holder;
        record.lost = false;
        if before == after {
            return;
        }
        self.moves.push((player, after));
        assert!(after.stamp >= before.stamp, "epochs-rise: p{player} was {before}, and is {after}");
        let kept = age(after.state) >= age(before.state);
        assert!(kept, "no-rollback: p{player} was {before}, and is {after}");
        if let Change::Node { made_since } = change
            && before.spot != after.spot
        {
            if after.spot == Spot::Homebound && after.epoch() == before.epoch() {
                self.check_sent_home(player, before, record.since, made_since);
            }
            record.since = made_since;
        }
        record.holder = after;
    }

    /// A new generation: from the record that was `consumed` for it, from nothing, or by force.
    fn check_login(&mut self, player: usize, new: Holder, consumed: Option<Holder>) {
        let account = &self.accounts[player];
        let Some(old) = account.holder() else {
            assert!(
                self.vault != VaultFate::Wiped,
                "known-player: an empty vault serves p{player}"
            );
            assert!(new.state.is_none(), "no-rollback: the new p{player} is {new}");
            return;
        };
        assert!(
            self.vault != VaultFate::Wiped,
            "known-player: an empty vault serves p{player}, who is {old}"
        );
        if let Some(old) = consumed {
            assert!(
                new.generation() > old.generation(),
                "epochs-rise: p{player} was {old}, and is {new}"
            );
            assert!(
                new.state == old.state,
                "no-rollback: p{player} was {old}, and logs in as {new}"
            );
            return;
        }
        assert!(
            new.generation() > old.generation(),
            "epochs-rise: p{player} was {old}, and is {new}"
        );
        assert!(
            self.was_forced(player),
            "one-holder: p{player} is {old}, and no recall has failed, but also {new}"
        );
        let from_copy = (age(account.fallback)..=age(old.state)).contains(&age(new.state));
        assert!(
            from_copy || account.is_lost(),
            "force-from-copy: p{player} is {new}, the copy had {:?}",
            account.fallback
        );
        let account = &mut self.accounts[player];
        account.owes_recovered = true;
        account.was_forced = true;
    }
}
