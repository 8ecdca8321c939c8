//! Giving a node the players that it has become the holder of.
//!
//! A grant is a row until the node says that it has it. The row only names the records, which
//! nobody can change meanwhile.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::{Account, Answer, JobContext, Keyspace, Notice, Tables};
use crate::model::{Epoch, Json, NodeName, PlayerId, Record};
use crate::stored::{Arrival, Serial};

/// Grants that have been sent to one node, and that it has not said it has.
const WINDOW_BYTES: usize = 4 << 20;

/// In a row of [`Keyspace::GRANTS`], a player is their id and their epoch.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Grant<P = Record> {
    /// The grant for a login. It has no player if the player has been taken or deleted since.
    Login(Serial, Option<P>),
    /// The grant for a party. The players share one `data`, which their arrivals leave out.
    Party(Vec<(P, Arrival)>, Option<Json>),
}

impl<P> Grant<P> {
    pub fn players(&self) -> Vec<&P> {
        match self {
            Self::Login(_, player) => player.iter().collect(),
            Self::Party(players, _) => players.iter().map(|(player, _)| player).collect(),
        }
    }

    /// Leaves out the players that `map` makes nothing of.
    fn try_map<Q, E>(
        &self,
        mut map: impl FnMut(&P) -> Result<Option<Q>, E>,
    ) -> Result<Grant<Q>, E> {
        Ok(match self {
            Self::Login(login, player) => {
                Grant::Login(*login, player.as_ref().map(map).transpose()?.flatten())
            }
            Self::Party(players, data) => {
                let one = |(player, arrival): &(P, Arrival)| {
                    map(player).map(|it| Some((it?, arrival.clone()))).transpose()
                };
                Grant::Party(
                    players.iter().filter_map(one).collect::<Result<_, _>>()?,
                    data.clone(),
                )
            }
        })
    }
}

impl Grant {
    /// Roughly the bytes that this takes in a packet.
    pub(crate) fn size(&self) -> usize {
        let data = if let Self::Party(_, Some(data)) = self { data.size() } else { 0 };
        256 + data + self.players().into_iter().map(Record::size).sum::<usize>()
    }
}

/// The grants that are on their way to a node.
#[derive(Debug)]
pub(super) struct Window {
    last_sent: u64,
    sizes: VecDeque<usize>,
    bytes: usize,
}

impl Window {
    pub fn after(taken: u64) -> Self {
        Self { last_sent: taken, sizes: VecDeque::new(), bytes: 0 }
    }

    /// The grant that may be sent now.
    fn next(&self) -> Option<u64> {
        (self.bytes < WINDOW_BYTES).then_some(self.last_sent + 1)
    }

    fn note_sent(&mut self, size: usize) {
        self.last_sent += 1;
        self.bytes += size;
        self.sizes.push_back(size);
    }

    fn note_taken(&mut self, taken: u64) {
        while self.sizes.len() as u64 > self.last_sent.saturating_sub(taken) {
            self.bytes -= self.sizes.pop_front().unwrap_or(0);
        }
    }
}

fn key(node: &NodeName, number: u64) -> String {
    format!("{node} {number:020}")
}

impl<T: Tables> JobContext<'_, T> {
    fn window(&mut self, node: &NodeName) -> Option<&mut Window> {
        self.vault.clients.get_mut(node)?.grants.as_mut()
    }

    /// Makes a grant. Its records must have been stored, with that node as their holder.
    pub(super) fn grant(&mut self, node: &NodeName, grant: Grant) -> Result<(), T::Error> {
        let account = self.vault.accounts.get_mut(node).expect("a holder has an account");
        account.granted += 1;
        let number = account.granted;
        self.vault.unwritten_accounts.insert(node.clone());
        let row = grant.try_map(|record| Ok(Some((record.player.clone(), record.epoch))))?;
        Keyspace::GRANTS.put(self.tables, &key(node, number), &row)?;
        match self.window(node).and_then(|window| window.next()) == Some(number) {
            true => self.send_grant(node, number, grant),
            false => Ok(()),
        }
    }

    /// Sends a node its waiting grants, as far as its window has room.
    pub(super) fn send_grants(&mut self, node: &NodeName) -> Result<(), T::Error> {
        let granted = self.vault.accounts[node].granted;
        while let Some(number) =
            self.window(node).and_then(|it| it.next()).filter(|n| *n <= granted)
        {
            let key = key(node, number);
            let row: Option<Grant<(PlayerId, Epoch)>> = Keyspace::GRANTS.get(self.tables, &key)?;
            // A node that asks for a grant which it has had is about to find out that it is behind.
            let Some(row) = row else { break };
            let grant = row.try_map(|(player, epoch)| {
                let record = self.record(player)?.ok().flatten();
                Ok(record.filter(|record| record.epoch == *epoch))
            })?;
            self.send_grant(node, number, grant)?;
        }
        Ok(())
    }

    fn send_grant(&mut self, node: &NodeName, number: u64, grant: Grant) -> Result<(), T::Error> {
        self.window(node).into_iter().for_each(|window| window.note_sent(grant.size()));
        let notices = grant.players().into_iter().map(|record| self.mail_notice(record));
        let notices = notices.collect::<Result<Vec<_>, _>>()?;
        let incarnation = self.vault.accounts[node].incarnation;
        self.vault.answer(node, Answer::Journal(incarnation, Notice::Grant(number, grant)));
        notices.into_iter().flatten().for_each(|notice| self.vault.answer(node, notice));
        Ok(())
    }

    /// Deletes a node's grants up to that one.
    pub(super) fn drop_grants(
        &mut self,
        node: &NodeName,
        account: &mut Account,
        last: u64,
    ) -> Result<(), T::Error> {
        while account.taken < last.min(account.granted) {
            account.taken += 1;
            self.tables.put_row(Keyspace::GRANTS, &key(node, account.taken), None)?;
        }
        self.window(node).into_iter().for_each(|window| window.note_taken(last));
        Ok(())
    }
}
