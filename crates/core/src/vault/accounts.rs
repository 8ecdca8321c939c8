//! The vault's account with each node: which incarnation it takes changes from, and how far.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    Answer, Client, FATAL_FAULT, Grant, JobContext, Keyspace, MapNews, ReceiptBatch, Tables,
    Verdict, Window,
};
use crate::context::SessionId;
use crate::model::{NodeName, Now};
use crate::stored::{Enrolment, Entry, Incarnation, Op, Receipt};

/// A row of [`Keyspace::ACCOUNTS`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Account {
    pub incarnation: Incarnation,
    /// See [`Enrolment::count`].
    pub count: u64,
    /// The number and the tag of the last entry of its journal that was applied.
    pub applied: (u64, u32),
    /// The last grant that was made, and the last that the node has said it has.
    pub granted: u64,
    pub taken: u64,
    /// The `alone` of the node's latest policy. Absent until the first policy, which comes after
    /// all the records that the node hands in.
    pub alone: Option<bool>,
    pub has_ended: bool,
    /// The node was forgotten before it had handed in its store of format 2, which no longer
    /// counts.
    pub is_too_late: bool,
    /// The node was taken off the list while it held players, who now need `peer forget`.
    pub is_stranded: bool,
    /// Counts the node's batches that had receipts, through all its incarnations.
    pub receipted: u64,
    /// How many rows of [`Keyspace::VERDICTS`] the node has.
    pub verdict_rows: u64,
}

impl Account {
    pub(super) fn read_all<T: Tables>(t: &mut T) -> Result<BTreeMap<NodeName, Self>, T::Error> {
        let rows = Keyspace::ACCOUNTS.page(t, "", None, usize::MAX)?.into_iter();
        rows.map(|(node, it)| Ok((Keyspace::ACCOUNTS.parse::<T, _>(&node)?, it))).collect()
    }
}

/// How a node's journal stands.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Opening {
    pub incarnation: Incarnation,
    pub enrolment: Option<Enrolment>,
    pub confirmed: u64,
    pub last: u64,
    pub taken: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Batch {
    pub incarnation: Incarnation,
    /// The entry before the first of these. Numbers rise, but may leave some out.
    pub after: u64,
    pub entries: Vec<(u64, Arc<Entry>)>,
    pub receipts: ReceiptBatch,
    /// The last grant that is on the node's disk.
    pub taken: u64,
    /// The last entry whose confirmation is on that disk.
    pub settled: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Notice {
    /// Come before the account of a new incarnation.
    Receipts(ReceiptBatch),
    /// Answers the opening.
    Account(Option<Account>),
    /// Comes before the `Applied` or the account that confirms its entry.
    Verdict(Verdict),
    Applied(u64),
    /// The vault has dropped the entries after the last that it has applied. Send them again.
    Paused,
    Grant(u64, Grant),
}

impl<T: Tables> JobContext<'_, T> {
    pub(super) fn open_account(
        &mut self,
        session: SessionId,
        opening: &Opening,
    ) -> Result<(), T::Error> {
        let (node, incarnation) = (self.node.clone(), opening.incarnation);
        let since = Now { mono: self.mono, wall: self.now };
        let client = |grants| Client {
            session,
            since,
            backlog: opening.last,
            grants,
            stalled: None,
            watches: BTreeSet::new(),
            excess: 0,
        };
        self.vault.clients.insert(node.clone(), client(None));
        let mut account = self.vault.accounts.get(&node).cloned().unwrap_or_default();
        let is_known = account.incarnation == incarnation;
        let is_behind = if is_known {
            account.applied.0 < opening.confirmed || account.granted < opening.taken
        } else {
            opening.enrolment.is_some_and(|enrolment| enrolment.count > account.count)
        };
        // A store that was adopted since is expected to lack things.
        if is_behind && opening.enrolment.is_some_and(|it| it.store == self.tables.id()) {
            let reason = format!(
                "node {node} shows that the vault's store has gone back in time, as when an old \
                 copy of it is put back"
            );
            Keyspace::STATE.put(self.tables, FATAL_FAULT, &reason)?;
            self.vault.fatal_fault = Some(reason);
            return Ok(());
        }
        let is_accepted = if is_known { !is_behind } else { opening.enrolment.is_none() };
        if is_accepted && !is_known {
            self.fence(&node)?;
            while account.verdict_rows > 0 {
                self.drop_verdicts(&mut account, u64::MAX)?;
            }
            let (count, applied) = (account.count + 1, (opening.confirmed, 0));
            let Account { receipted, is_too_late, .. } = account;
            account = Account {
                incarnation,
                count,
                applied,
                receipted,
                is_too_late,
                ..Account::default()
            };
            self.put_account(&node, account.clone())?;
        }
        if opening.enrolment.is_none() {
            for receipts in self.latest_receipts()? {
                self.answer(Answer::Journal(incarnation, Notice::Receipts(receipts)));
            }
        }
        if is_accepted && account.verdict_rows > 0 {
            self.repeat_verdicts(incarnation, opening.confirmed)?;
        }
        let account = is_accepted.then_some(account);
        self.answer(Answer::Journal(incarnation, Notice::Account(account.clone())));
        self.tell_charts();
        self.tell_sanctions()?;
        if account.is_some_and(|account| !account.has_ended) {
            self.vault.clients.insert(node.clone(), client(Some(Window::after(opening.taken))));
            self.send_grants(&node)?;
        }
        Ok(())
    }

    pub(super) fn put_account(
        &mut self,
        node: &NodeName,
        account: Account,
    ) -> Result<(), T::Error> {
        Keyspace::ACCOUNTS.put(self.tables, node.as_str(), &account)?;
        self.vault.accounts.insert(node.clone(), account);
        self.vault.unwritten_accounts.remove(node);
        Ok(())
    }

    /// A job that makes many grants stores each node's count of them once.
    pub(super) fn write_accounts(&mut self) -> Result<(), T::Error> {
        while let Some(node) = self.vault.unwritten_accounts.pop_first() {
            Keyspace::ACCOUNTS.put(self.tables, node.as_str(), &self.vault.accounts[&node])?;
        }
        Ok(())
    }

    /// The account of a node, unless its incarnation has ended.
    pub(super) fn live_account(&self, node: &NodeName) -> Option<&Account> {
        self.vault.accounts.get(node).filter(|account| !account.has_ended)
    }

    /// Whether another node may have acknowledged changes alone that have yet to come here.
    pub(super) fn may_lack_changes(&self) -> bool {
        let mut others = self.vault.accounts.iter().filter(|(node, _)| **node != self.node);
        others.any(|(node, account)| {
            let backlog = self.vault.clients.get(node).map_or(u64::MAX, |client| client.backlog);
            account.alone == Some(true) && !account.has_ended && account.applied.0 < backlog
        })
    }

    pub(super) fn apply_batch(&mut self, mut batch: Batch) -> Result<(), T::Error> {
        let node = self.node.clone();
        let fits =
            |it: &&Account| it.incarnation == batch.incarnation && batch.after <= it.applied.0;
        let Some(mut account) = self.live_account(&node).filter(fits).cloned() else {
            return Ok(());
        };
        let (before, mut listed) = (account.applied, None);
        let (mut verdicts, mut has_things, mut is_paused) = (Vec::new(), false, false);
        for (number, entry) in batch.entries.into_iter().filter(|it| it.0 > before.0) {
            // The batches that follow this one then no longer fit, and are dropped too.
            if self.take_pause() {
                batch.receipts.all.retain(|(_, receipt)| receipt.entry < number);
                is_paused = true;
                break;
            }
            let Entry { tag, op } = Arc::unwrap_or_clone(entry);
            account.applied = (number, tag);
            match op {
                Op::Policy(policy) => {
                    (account.alone, listed) = (Some(policy.alone), Some(policy.listed))
                }
                Op::Save(changes) => changes.into_iter().try_for_each(|it| self.save(it))?,
                Op::Exchange(changes, booking) => self.exchange(changes, booking)?,
                Op::Rest(change) => self.rest(change)?,
                Op::Release(player, generation) => self.let_rest(&player, generation)?,
                Op::Commit(mut proposal) => {
                    has_things |= !proposal.shared.things.is_empty();
                    let (op, command) = (proposal.op.take(), proposal.command());
                    let owners = Vec::from_iter(proposal.owners().cloned());
                    let verdict = self.decide(batch.incarnation, (number, tag), *proposal)?;
                    let fields = verdict.outcome.as_ref().ok().map(|(fields, _)| fields.clone());
                    let receipt = fields.map(|fields| Receipt::of(command, fields, &owners));
                    batch.receipts.all.extend(op.zip(receipt));
                    verdicts.push(verdict);
                }
                Op::Inherit(world, heir) => self.inherit(&world, heir)?,
                Op::Action(action) => self.record_action(action)?,
                Op::Catalogue(catalogue) => self.keep_catalogue(&catalogue)?,
                Op::Line(channel, event, speaker) => self.keep_line(channel, event, speaker)?,
                // A party that stays on its node is saved, so this is another node's account.
                Op::Move { to, .. } if to.0 == node => {}
                Op::Move { to, players, data } => self.move_party(&to, players, data)?,
                Op::SetAside(record) => self.set_aside(record)?,
                Op::HandIn { record, .. } if account.is_too_late => self.refuse_version(record)?,
                Op::HandIn { record, stays } => self.hand_in(record, stays)?,
            }
        }
        if !batch.receipts.all.is_empty() {
            account.receipted += 1;
            self.keep_receipts(account.receipted, batch.receipts)?;
        }
        self.drop_verdicts(&mut account, batch.settled)?;
        self.keep_verdicts(&mut account, &verdicts)?;
        self.drop_grants(&node, &mut account, batch.taken)?;
        if account.applied != before {
            self.answer(Answer::Journal(batch.incarnation, Notice::Applied(account.applied.0)));
        }
        if is_paused {
            self.answer(Answer::Journal(batch.incarnation, Notice::Paused));
        }
        if has_things {
            self.answer(Answer::Map(MapNews::Told(account.applied.0)));
        }
        self.put_account(&node, account)?;
        self.send_grants(&node)?;
        let Some(listed) = listed else { return Ok(()) };
        self.review_removals(&listed)?;
        self.review_upgrade(&listed)
    }
}
