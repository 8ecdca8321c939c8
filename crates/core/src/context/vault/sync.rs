//! Getting the journal into the vault: opening an account, waiting while the vault is away, and
//! starting over when it has fenced this node.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::ConnId;
use crate::context::replies::Handled;
use crate::context::{Context, Timer};
use crate::model::Record;
use crate::model::limits::{UNSYNCED_BYTES, named};
use crate::part::NodeEvent;
use crate::stored::{Incarnation, JournalPolicy, Op};
use crate::vault::{Account, Question};
use crate::wire::Failure;
use crate::wire::event::{VaultAway, VaultBack};

/// How long the vault may be away before it counts as missing. A change of leader takes less.
const GRACE: Duration = Duration::from_secs(1);
/// After a start, a node that may go alone first gives the other time to show that its store is old.
const FIRST_GRACE: Duration = Duration::from_secs(4);

/// Why a node gives up its players.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Fence {
    cause: &'static str,
    /// The vault may lack even what it has once confirmed.
    may_be_newer: bool,
}

impl Context {
    /// Adds an entry to the journal, and returns its number.
    pub fn append(&mut self, op: Op) -> u64 {
        match self.is_alone() {
            true => self.journal.append_alone(&mut self.gate, op),
            false => self.journal.append(&mut self.gate, op),
        }
    }

    /// Whether the vault is away, and this node acknowledges changes from its own disk.
    pub fn is_alone(&self) -> bool {
        self.vault.is_away && self.journal.may_go_alone()
    }

    /// Whether the vault is away, and changes wait for it.
    pub fn changes_wait(&self) -> bool {
        self.vault.is_away && !self.journal.may_go_alone()
    }

    /// Whether what depends on that entry of the journal must wait for the vault.
    pub fn must_wait_for(&self, entry: u64) -> bool {
        entry > self.journal.confirmed() && !self.is_alone()
    }

    /// Whether zones that add to the journal should be read more slowly. None waits for a vault that
    /// is away, so that its chat goes on.
    pub(in crate::context) fn is_vault_behind(&self) -> bool {
        self.journal.bytes() > UNSYNCED_BYTES && !self.vault.is_away
    }

    /// Checks that there is room for another change to that record.
    pub fn check_journal(&self, record: &Record) -> Handled {
        if record.guest { Ok(()) } else { self.check_journal_room() }
    }

    pub fn check_journal_room(&self) -> Handled {
        let what = "bytes of changes that wait for the vault";
        Failure::check_count(what, self.journal.bytes(), named::JOURNAL_BYTES)
    }

    pub(in crate::context) fn send_journal(&mut self, even_empty: bool) {
        while let Some(mut batch) = self.journal.poll_batch(&self.receipts, even_empty) {
            batch.receipts.sent_at = self.now.wall;
            self.send_to_vault_at_once(Question::Batch(batch));
        }
    }

    /// Updates the journal's policy. In a mesh of two nodes, neither can tell the other's death
    /// from a cut link, so neither is ever fenced automatically. That is what lets each go on
    /// alone.
    pub fn review_policy(&mut self) {
        if self.settings.vault.is_some() {
            let listed = self.settings.listed();
            let alone = listed.len() == 2 && !self.settings.vault_is_database;
            self.journal.set_policy(&mut self.gate, JournalPolicy { alone, listed });
        }
    }

    /// Opens the node's account. This goes first on a new connection, because it tells the vault
    /// who is asking.
    pub(super) fn open_journal(&mut self) {
        let awaits = self.vault.questions.keys().copied().collect();
        self.send_to_vault(Question::Open(self.journal.opening(), awaits));
    }

    pub fn close_journal(&mut self) {
        self.journal.close();
        self.emit(NodeEvent::JournalClosed);
        if self.settings.vault.is_some() && !self.vault.is_away {
            let is_first = self.now.mono == self.booted && self.journal.may_go_alone();
            let grace = if is_first { FIRST_GRACE } else { GRACE };
            self.timers.start(Timer::VaultAway, self.now.mono + grace);
        }
    }

    /// A node whose disk stands still can let no player go, so the vault must count it as away.
    pub(in crate::context) fn review_stall(&mut self) {
        let is_stalled = self.disk.stall(self.now.mono).is_some();
        if std::mem::replace(&mut self.vault.is_stalled, is_stalled) != is_stalled {
            self.send_to_vault_at_once(Question::Stalled(is_stalled));
        }
    }

    pub(in crate::context) fn miss_vault(&mut self) {
        self.vault.is_away = true;
        self.emit(NodeEvent::VaultAway);
        let saves_wait = self.changes_wait();
        self.tell_zones(&VaultAway { node: &self.name(), saves_wait });
        if !saves_wait {
            self.held_replies.release(&mut self.gate, u64::MAX);
        }
    }

    /// Tells a zone that has just connected that the vault is away, if it is.
    pub fn remind_of_vault(&mut self, conn: ConnId) {
        if self.vault.is_away {
            self.tell(conn, &VaultAway { node: &self.name(), saves_wait: self.changes_wait() });
        }
    }

    /// The vault says how this incarnation stands. It has no `account` for one that another has
    /// replaced, or that is from before a restore.
    pub(super) fn handle_account(&mut self, account: Option<Account>) {
        let Some(store) = self.vault.connection.as_ref().map(|connection| connection.store) else {
            return;
        };
        let account = match account {
            Some(account) if self.journal.is_behind(&account) => {
                return self.give_up_players("its store has gone back in time", false);
            }
            Some(account) if account.has_ended => {
                self.handle_confirmed(account.applied.0);
                return self.give_up_players("it was out of reach, and has been fenced", false);
            }
            Some(account) => account,
            None => {
                return self
                    .give_up_players("the vault has been restored, or this store is old", true);
            }
        };
        self.renew_receipts();
        self.handle_confirmed(account.applied.0);
        self.journal.open(&mut self.gate, store, &account);
        self.settle_doubts();
        self.timers.cancel(Timer::VaultAway);
        self.emit(NodeEvent::JournalOpened { changes_waited: self.changes_wait() });
        if std::mem::take(&mut self.vault.is_away) {
            self.tell_zones(&VaultBack { node: &self.name() });
        }
    }

    pub(super) fn handle_confirmed(&mut self, entry: u64) {
        for decision in self.journal.confirm(entry) {
            // A restart must not freeze players again whom their zone has been told are free.
            if decision.proposal.owners().next().is_some() {
                self.journal.flush(&mut self.gate);
                self.gate.await_all();
            }
            self.emit(NodeEvent::Decided(decision));
        }
        self.held_replies.release(&mut self.gate, self.journal.confirmed());
    }

    fn give_up_players(&mut self, cause: &'static str, may_be_newer: bool) {
        self.emit(NodeEvent::Fenced(Fence { cause, may_be_newer }));
    }

    /// Begins a new incarnation, having given up the players that were `held`. What the vault may lack
    /// of them is set aside there, where an operator can read it.
    pub fn start_over(&mut self, Fence { cause, may_be_newer }: Fence, held: &[Record]) {
        self.forget_receipts_after(self.journal.confirmed());
        let broken = self.fail_held_replies();
        self.counters.fenced += 1;
        self.warn(format!("this node gives up its {} players: {cause}", held.len()));

        let incarnation = Incarnation(self.random());
        let unapplied = self.journal.restart(&mut self.gate, incarnation);
        let versions = unapplied.iter().flat_map(|entry| entry.op.records());
        let versions = held.iter().filter(|_| may_be_newer).chain(versions);
        let latest = BTreeMap::from_iter(versions.map(|record| (&record.player, record)));
        for record in latest.into_values() {
            self.append(Op::SetAside(record.clone()));
        }
        for entry in
            unapplied.iter().filter(|entry| matches!(entry.op, Op::Action(_) | Op::Inherit(..)))
        {
            self.append(entry.op.clone());
        }
        broken.into_iter().for_each(|(caller, failure)| self.refuse(caller, failure));
        self.review_policy();
        self.close_journal();
        self.open_journal();
    }

    /// Whether a record may be on its way to a seat that this node has forgotten in a restart.
    pub fn records_may_come(&self) -> bool {
        let is_settled = self.journal.has_caught_up() || self.settings.vault.is_none();
        !is_settled && self.has_just_started()
    }

    /// Whether a ticket from before this node's start may still be good.
    pub fn has_just_started(&self) -> bool {
        self.now.mono.since(self.booted) < self.settings.timeouts.ticket
    }
}
