//! `save`, `load` and `logout`, and the checks that a handoff shares with them.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::holdings::{Holding, frozen, not_yours};
use crate::mail::{check_mail, seal};
use crate::model::limits::named;
use crate::model::{Belongings, Epoch, Json, PlayerId, Record, UnixMs, WorldName};
use crate::wire::reply::{Done, Player};
use crate::wire::request::{OnePlayer, Save, Update};
use crate::wire::{Code, Failure};
use crate::zone::{Caller, Handled};
use crate::{ConnId, Node};

/// Puts what a zone says of a player into the record. `place` is the world that sets `last`, if any.
pub(super) fn apply(record: &mut Record, update: Update, place: Option<&WorldName>, now: UnixMs) {
    seal(record, &update, now);
    if let Some(world) = place {
        record.place(world, update.position());
    }
    if update.state.is_some() {
        (record.state, record.saved_at) = (update.state, now);
    }
    record.saves = record.saves.saturating_add(1);
}

impl Node {
    /// Checks that this connection holds all these players, and that what they come to is within the
    /// limits: nothing may be committed that is too large to send.
    pub(super) fn check_updates(&self, conn: ConnId, updates: &[Update]) -> Handled {
        Failure::check_size("`players`", updates.len(), named::PARTY_PLAYERS)?;
        let (mut seen, mut strangers, mut size) = (BTreeSet::new(), Vec::new(), 0);
        for update @ Update { player, epoch, state, .. } in updates {
            Failure::check_body("`state`", state.as_ref())?;
            if !seen.insert(player) {
                return Err(Code::BadRequest.because(format!("player {player} is listed twice")));
            }
            let record = self.held_by(conn, player).ok().map(|(holding, _)| &holding.record);
            match record.filter(|record| record.epoch == *epoch) {
                None => strangers.push(player),
                Some(record) if record.guest && state.is_some() => {
                    return Err(Code::BadRequest.because(format!(
                        "player {player} came by `ticket-issue`, and has no record to keep a `state` in"
                    )));
                }
                Some(record) => {
                    size += state.as_ref().or(record.state.as_ref()).map_or(0, Json::size);
                    size += check_mail(record, update)?;
                }
            }
        }
        if !strangers.is_empty() {
            return Err(not_yours(&strangers));
        }
        Failure::check_size("the states together", size, named::PARTY_BYTES)
    }

    /// Checks that a save or a handoff of these players may go ahead now. A logout always may.
    pub(super) fn check_ready(&self, updates: &[Update]) -> Handled {
        let mut holdings = updates.iter().filter_map(|update| self.holdings.get(&update.player));
        holdings
            .try_for_each(|it| it.check_not_frozen().and_then(|()| self.check_journal(&it.record)))
    }

    /// A handoff that waits for a map has frozen nobody yet, and would undo a later change.
    fn check_not_setting_out(&self, player: &PlayerId, epoch: Epoch) -> Handled {
        if self.is_setting_out(player, epoch) { Err(frozen(player)) } else { Ok(()) }
    }

    /// The record of a player whom this connection may change now.
    pub(crate) fn changeable(
        &self,
        conn: ConnId,
        player: &PlayerId,
        epoch: Epoch,
    ) -> Result<&Record, Failure> {
        let (holding, _) = self.held_by(conn, player)?;
        if holding.record.epoch != epoch {
            return Err(not_yours(&[player]));
        }
        self.check_not_setting_out(player, epoch)?;
        self.check_journal(&holding.record)?;
        holding.check_not_frozen().map(|()| &holding.record)
    }

    /// Saves a player with other belongings. Returns the journal's entry.
    pub(crate) fn amend(&mut self, player: &PlayerId, belongings: Belongings) -> u64 {
        let Some(Holding { record, .. }) = self.holdings.get_mut(player) else {
            return 0;
        };
        let took = belongings.mail.received - record.belongings.mail.received;
        (record.belongings, record.saved_at) = (Arc::new(belongings), self.now.wall);
        record.saves = record.saves.saturating_add(1);
        self.keep([(player, took as usize)])
    }

    /// Applies a checked update in memory.
    fn update(&mut self, update: Update) {
        if let Some(holding) = self.holdings.get_mut(&update.player)
            && let Some(hosted) = holding.world().and_then(|world| self.hosted.get(world))
        {
            let place = hosted.terms.is_place().then_some(&hosted.name);
            apply(&mut holding.record, update, place, self.now.wall);
        }
    }

    pub(crate) fn save(&mut self, caller: &Caller, d: Save) -> Handled {
        self.check_updates(caller.conn, &d.players)?;
        self.check_ready(&d.players)?;
        d.players.iter().try_for_each(|one| self.check_not_setting_out(&one.player, one.epoch))?;
        let players = Vec::from_iter(d.players.iter().map(|update| update.player.clone()));
        d.players.into_iter().for_each(|update| self.update(update));
        let entry = self.keep(players.iter().map(|player| (player, 0)));
        self.counters.saves += 1;
        self.reply_after(entry, caller, &Done {});
        Ok(())
    }

    pub(crate) fn logout(&mut self, caller: &Caller, d: Update) -> Handled {
        self.check_updates(caller.conn, std::slice::from_ref(&d))?;
        let player = d.player.clone();
        self.update(d);
        let entry = self.send_home(&player);
        self.counters.logouts += 1;
        self.reply_after(entry, caller, &Done {});
        Ok(())
    }

    pub(crate) fn load(&mut self, caller: &Caller, d: OnePlayer) -> Handled {
        let (holding, world) = self.held_by(caller.conn, &d.player)?;
        let (player, entry) = (Player::new(&holding.record, world), holding.entry);
        self.reply_after(entry, caller, &player);
        self.remind_of_eviction(entry, &d.player);
        Ok(())
    }
}
