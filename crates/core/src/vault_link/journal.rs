//! Getting the journal into the vault: opening an account, waiting while the vault is away, and
//! starting over when it has fenced this node.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::model::Record;
use crate::model::limits::{UNSYNCED_BYTES, named};
use crate::stored::{Incarnation, Op, Terms};
use crate::timers::Timer;
use crate::vault::{Account, Question, Receipts};
use crate::wire::Failure;
use crate::wire::event::{VaultAway, VaultBack};
use crate::zone::Handled;
use crate::{ConnId, Node};

/// A leader that hands over is not missed.
const GRACE: Duration = Duration::from_secs(1);
/// After a start, a node that may go alone first gives the other time to show that its store is old.
const FIRST_GRACE: Duration = Duration::from_secs(4);

impl Node {
    /// Returns the entry's number.
    pub(crate) fn append(&mut self, op: Op) -> u64 {
        match self.is_alone() {
            true => self.journal.append_alone(&mut self.gate, op),
            false => self.journal.append(&mut self.gate, op),
        }
    }

    /// Whether the vault is away, and this node acknowledges changes from its own disk.
    pub(crate) fn is_alone(&self) -> bool {
        self.vault.is_away && self.journal.may_go_alone()
    }

    /// Whether the vault is away, and changes wait for it.
    pub(crate) fn changes_wait(&self) -> bool {
        self.vault.is_away && !self.journal.may_go_alone()
    }

    pub(crate) fn must_wait_for(&self, entry: u64) -> bool {
        entry > self.journal.confirmed() && !self.is_alone()
    }

    /// Whether zones that add to the journal should be read more slowly. None waits for a vault that
    /// is away, so that its chat goes on.
    pub(crate) fn is_vault_behind(&self) -> bool {
        self.journal.bytes() > UNSYNCED_BYTES && !self.vault.is_away
    }

    /// Checks that there is room for another change to that record.
    pub(crate) fn check_journal(&self, record: &Record) -> Handled {
        let bytes = if record.guest { 0 } else { self.journal.bytes() };
        Failure::check_count(
            "bytes of changes that wait for the vault",
            bytes,
            named::JOURNAL_BYTES,
        )
    }

    pub(crate) fn send_journal(&mut self, even_empty: bool) {
        while let Some(mut batch) = self.journal.poll_batch(even_empty) {
            let all = batch.entries.iter().filter_map(|(entry, _)| self.receipts.of_entry(*entry));
            batch.receipts = Receipts { sent_at: self.now.wall, all: all.collect() };
            self.ask_vault_at_once(Question::Batch(batch));
        }
    }

    /// Two nodes cannot tell a death from a cut, so neither is ever fenced by itself. That is what
    /// lets each go on without the other.
    pub(crate) fn review_terms(&mut self) {
        if self.settings.vault.is_some() {
            let listed = self.settings.listed();
            let alone = listed.len() == 2 && !self.settings.vault_is_database;
            self.journal.set_terms(&mut self.gate, Terms { alone, listed });
        }
    }

    /// Goes first on a new line: it is how the vault knows who asks.
    pub(super) fn open_journal(&mut self) {
        let awaits = self.vault.questions.keys().copied().collect();
        self.ask_vault(Question::Open(self.journal.opening(), awaits));
    }

    pub(super) fn close_journal(&mut self) {
        self.journal.close();
        self.interrupt_logins();
        if self.settings.vault.is_some() && !self.vault.is_away {
            let is_first = self.now.mono == self.booted && self.journal.may_go_alone();
            let grace = if is_first { FIRST_GRACE } else { GRACE };
            self.timers.start(Timer::VaultAway, self.now.mono + grace);
        }
    }

    /// A node whose disk stands still can let no player go, so the vault must count it as away.
    pub(crate) fn review_stall(&mut self) {
        let is_stalled = self.disk.stall(self.now.mono).is_some();
        if std::mem::replace(&mut self.vault.is_stalled, is_stalled) != is_stalled {
            self.ask_vault_at_once(Question::Stalled(is_stalled));
        }
    }

    pub(crate) fn miss_vault(&mut self) {
        self.vault.is_away = true;
        let saves_wait = self.changes_wait();
        self.tell_zones(&VaultAway { node: &self.name(), saves_wait });
        if !saves_wait {
            self.promises.keep(&mut self.gate, u64::MAX);
        }
    }

    /// For a zone that has come while the vault is away.
    pub(crate) fn remind_of_vault(&mut self, conn: ConnId) {
        if self.vault.is_away {
            self.tell(conn, &VaultAway { node: &self.name(), saves_wait: self.changes_wait() });
        }
    }

    /// The vault says how this incarnation stands. It has no `account` for one that another has
    /// replaced, or that is from before a restore.
    pub(super) fn handle_account(&mut self, account: Option<Account>) {
        let Some(store) = self.vault.line.as_ref().map(|line| line.store) else { return };
        let account = match account {
            Some(account) if self.journal.is_behind(&account) => {
                return self.start_over("its store has gone back in time", false);
            }
            Some(account) if account.has_ended => {
                self.handle_confirmed(account.applied.0);
                return self.start_over("it was out of reach, and has been fenced", false);
            }
            Some(account) => account,
            None => {
                return self.start_over("the vault has been restored, or this store is old", true);
            }
        };
        self.renew_receipts();
        self.journal.open(&mut self.gate, store, &account);
        self.settle_doubts();
        self.handle_confirmed(account.applied.0);
        self.timers.cancel(&Timer::VaultAway);
        if self.changes_wait() {
            self.renew_seats();
        }
        if std::mem::take(&mut self.vault.is_away) {
            self.tell_zones(&VaultBack { node: &self.name() });
        }
        self.repeat_logins();
        self.collect_all_mail();
        self.review_claims();
    }

    pub(super) fn handle_confirmed(&mut self, entry: u64) {
        self.journal.confirm(entry);
        self.promises.keep(&mut self.gate, self.journal.confirmed());
    }

    /// Gives up all players, and begins a new incarnation. What the vault never got is set aside
    /// there, and with `may_be_newer` also what it did get once.
    fn start_over(&mut self, cause: &str, may_be_newer: bool) {
        self.leave_all_pending();
        self.forget_receipts_after(self.journal.confirmed());
        let held = self.surrender_players();
        let broken = self.break_promises();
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
        broken.into_iter().for_each(|(caller, failure)| self.refuse(caller, failure));
        self.review_terms();
        self.close_journal();
        self.open_journal();
    }
}
