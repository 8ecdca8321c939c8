//! A login: the one way in which a resting record gets a holder.
//!
//! A record has at most one holder. While it is out, a login is told where it is, and the asking
//! node recalls it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::mailbox::Mailbox;
use super::outcome::{Halt, Outcome};
use super::{Answer, Grant, Holder, JobContext, Tables};
use crate::model::{Generation, NodeName, PlayerId, PlayerName, Record, UnixMs};
use crate::stored::Serial;
use crate::wire::support::Cause;
use crate::wire::{Code, Failure};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct LoginRequest {
    pub player: PlayerId,
    pub name: Option<PlayerName>,
    pub take_name: bool,
    pub operator: bool,
    /// Give up the holder if this generation, whose recall has failed, is still the one out.
    pub force: Option<Generation>,
    /// A holder that has been away for this long may be fenced.
    pub resume: Duration,
}

/// The record is not at rest.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Out {
    /// Unknown only during an upgrade.
    pub holder: Option<NodeName>,
    pub generation: Generation,
    pub saved_at: UnixMs,
}

impl<T: Tables> JobContext<'_, T> {
    pub(super) fn login(
        &mut self,
        login: Serial,
        login_request: LoginRequest,
    ) -> Result<(), T::Error> {
        let (node, player) = (self.node.clone(), &login_request.player);
        let holder = self.tables.holder(player)?;
        let is_granted = matches!(&holder, Some(Holder::Node { node: to, login: Some(by), .. })
            if (to, *by) == (&node, login));
        if is_granted || self.live_account(&node).is_none() {
            return Ok(());
        }
        let known = match (self.objection(&login_request)?, self.record(player)?) {
            (None, Ok(known)) => known,
            (Some(failure), _) | (_, Err(failure)) => {
                self.answer(Answer::Failed(login, failure));
                return Ok(());
            }
        };
        let old_name = known.as_ref().map(|record| record.name.clone());
        let mut record = match (known, holder) {
            (Some(record), None) => record,
            // A node that has yet to hand in its store may have the player.
            (None, _) if self.vault.state.is_upgrading => {
                self.answer(Answer::Out(login, Out::default()));
                return Ok(());
            }
            (None, _) => self.newcomer(player.clone(), login_request.name.as_ref())?,
            (Some(record), Some(holder)) => {
                let holder = holder.node().cloned();
                let (generation, saved_at) = (record.generation(), record.saved_at);
                match self.take_back(record, holder.as_ref(), &login_request)? {
                    Some(record) => record,
                    None => {
                        self.answer(Answer::Out(login, Out { holder, generation, saved_at }));
                        return Ok(());
                    }
                }
            }
        };
        self.keep_version(&record, Cause::Login)?;
        record.recovered |= record.generation() < self.vault.restored;
        self.renew(&mut record);
        record.operator = login_request.operator;
        // Another spelling of the same name is no new name: it stays as first written.
        if let Some(name) = login_request.name.filter(|name| *name != record.name) {
            record.name = name;
        }
        if old_name.as_ref() != Some(&record.name) {
            if login_request.take_name {
                self.rename_bearers(&record.name)?;
            }
            self.index_player(&record)?;
        }
        self.pack_mail(&mut record)?;
        self.tables.put_record(&record)?;
        self.entrust(&record, &node, Some(login))?;
        self.grant(&node, Grant::Login(login, Some(record)))
    }

    /// Takes a record from a holder that does not answer for it, if that is allowed by now.
    ///
    /// A node that is linked to the vault and writes is never fenced: `force` for one player must
    /// not throw out everyone on a node that is only busy.
    fn take_back(
        &mut self,
        record: Record,
        holder: Option<&NodeName>,
        login_request: &LoginRequest,
    ) -> Result<Option<Record>, T::Error> {
        let Some(holder) = holder.filter(|_| !self.vault.state.is_upgrading) else {
            return Ok(None);
        };
        let is_forced = login_request.force == Some(record.generation());
        if self.may_be_ahead(holder) {
            if is_forced {
                self.vault
                    .answer(holder, Answer::Stale(record.player.clone(), record.generation()));
            }
            return Ok(is_forced.then_some(Record { recovered: true, ..record }));
        }
        if self.absence(holder).is_some_and(|absence| is_forced || absence >= login_request.resume)
        {
            return self.fence(holder).map(|()| Some(record));
        }
        Ok(None)
    }

    /// Has a player evicted, and the request wait for that. `resume` is as for a login.
    pub(super) fn bring_to_rest(&mut self, record: &Record, resume: Duration) -> Outcome<T, ()> {
        let player = &record.player;
        let Some(holder) = self.tables.holder(player).map_err(Halt::Store)? else { return Ok(()) };
        if let Some(node) = holder.node() {
            if !self.may_be_ahead(node) && self.absence(node).is_some_and(|away| away >= resume) {
                return self.fence(node).map_err(Halt::Store);
            }
            self.vault.answer(node, Answer::Recall(player.clone(), record.generation()));
        }
        Err(Halt::Later(Code::PlayerUnreachable.because(format!(
            "player {player} is on a node that does not answer, or logs in again at once; try \
             again later, or ban them for a minute first"
        ))))
    }

    /// Gives a record a generation of its own, which nothing that is still on its way can have.
    pub(super) fn renew(&self, record: &mut Record) {
        let generation = record.generation().max(self.vault.restored).next(self.now);
        (record.epoch, record.saves) = (generation.first_epoch(), 0);
    }

    /// A reason to refuse the login wherever the record is. It is checked first, so that nobody is
    /// kicked in vain.
    fn objection(&mut self, login_request: &LoginRequest) -> Result<Option<Failure>, T::Error> {
        let player = &login_request.player;
        if let Err(failure) = self.apply_sanction_to_login(player)? {
            return Ok(Some(failure));
        }
        if Mailbox::open(self.tables, player)?.is_damaged()? {
            return Ok(Some(Code::PlayerUnreachable.because(format!(
                "a stored letter for player {player} is damaged; `player-get` shows the others, and \
                 `player-put` with that `inbox` drops it"
            ))));
        }
        let objection = self.name_objection(player, login_request.name.as_ref())?;
        if let Some(name) = login_request.name.as_ref().filter(|_| login_request.take_name)
            && objection.as_ref().is_some_and(|failure| failure.error == Code::NameTaken)
        {
            for bearer in self.tables.named(name)? {
                if self.tables.holder(&bearer)?.is_some() || self.record(&bearer)?.is_err() {
                    let message =
                        format!("player {bearer} has the name {name}, and is not offline");
                    return Ok(Some(Code::NameTaken.because(message).with("player", bearer)));
                }
            }
            return Ok(None);
        }
        Ok(objection)
    }

    /// Gives those who have this name, and are at rest, the name of a new player.
    fn rename_bearers(&mut self, name: &PlayerName) -> Result<(), T::Error> {
        for bearer in self.tables.named(name)? {
            if let Ok(Some(mut record)) = self.record(&bearer)? {
                record.name = self.free_name(&bearer)?;
                self.index_player(&record)?;
                self.tables.put_record(&record)?;
            }
        }
        Ok(())
    }

    /// A player may always keep the name that they have.
    pub(super) fn name_objection(
        &mut self,
        player: &PlayerId,
        name: Option<&PlayerName>,
    ) -> Result<Option<Failure>, T::Error> {
        let Some(name) = name else { return Ok(None) };
        let bearers = self.tables.named(name)?;
        if bearers.contains(player) {
            return Ok(None);
        }
        let taken = || {
            let message =
                format!("another player has the name {name}, or one like it; choose another");
            Code::NameTaken.because(message)
        };
        Ok(Failure::check_player_name(name).err().or_else(|| (!bearers.is_empty()).then(taken)))
    }

    /// The record of a player who has none. Its generations go on from an earlier deletion.
    pub(super) fn newcomer(
        &mut self,
        player: PlayerId,
        name: Option<&PlayerName>,
    ) -> Result<Record, T::Error> {
        let name = name.cloned().map_or_else(|| self.free_name(&player), Ok)?;
        let generation = self.tables.deleted(&player)?.unwrap_or_default().max(self.vault.restored);
        Ok(Record::new(player, name, generation.first_epoch(), self.now))
    }

    /// A new player's name until they choose one: their id, with a number if someone has that or it
    /// is blank.
    fn free_name(&mut self, player: &PlayerId) -> Result<PlayerName, T::Error> {
        let id = PlayerName::from(player);
        let (mut name, mut number) = (id.clone(), 1);
        while name.is_blank() || !self.tables.named(&name)?.is_empty() {
            number += 1;
            name = id.numbered(number);
        }
        Ok(name)
    }
}
