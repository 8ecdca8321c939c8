//! The node as a client of the vault: its connection, its journal's way there, and its questions.
//!
//! The node has at most one connection to the vault, and only to the store that it has pinned.

mod questions;
mod sync;

use std::collections::BTreeMap;

use self::questions::Asked;
pub(crate) use self::sync::Fence;
use super::Context;
use super::members::{SessionId, SessionPacket};
use super::replies::Handled;
use crate::model::{Moment, NodeName};
use crate::net::stream::Lane;
use crate::part::NodeEvent;
use crate::stored::{Serial, StoreId};
use crate::vault::{Answer, Notice, Question};
use crate::wire::{Code, Failure};

/// The connection to the vault: which node serves it, in which session and term.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct VaultConnection {
    pub node: NodeName,
    pub session: SessionId,
    pub store: StoreId,
    pub term: Option<u64>,
}

/// Why logins cannot be served.
#[derive(Debug)]
pub(crate) struct Problem {
    pub text: String,
    /// Only an operator can end the problem, so no request should wait for that.
    pub lasting: bool,
}

#[derive(Debug, Default)]
pub(crate) struct VaultClient {
    /// Present while the pinned vault is reachable.
    connection: Option<VaultConnection>,
    problem: Option<Problem>,
    /// The vault has more than one copy, so an answer may wait for the others.
    is_replicated: bool,
    /// The journal has not flowed for so long that the zones have been told.
    is_away: bool,
    /// When the vault last said that it is behind.
    behind_at: Option<Moment>,
    /// What the vault was last told of this node's disk.
    is_stalled: bool,
    questions: BTreeMap<Serial, Asked>,
    /// When a change that the vault may have made last lost its connection.
    abandoned_at: Option<Moment>,
    /// The size of the states in the open questions.
    question_bytes: usize,
    /// Changes whose answers the vault need not keep any more, and has yet to be told so.
    done: Vec<Serial>,
}

impl VaultClient {
    pub fn is_open(&self) -> bool {
        self.connection.is_some()
    }

    pub fn connection(&self) -> Option<&VaultConnection> {
        self.connection.as_ref()
    }

    /// The node that serves the vault, while it can be reached.
    pub fn node(&self) -> Option<&NodeName> {
        self.connection.as_ref().map(|connection| &connection.node)
    }

    pub fn problem(&self) -> Option<&Problem> {
        self.problem.as_ref()
    }

    pub fn describe(&mut self, problem: Option<Problem>, is_replicated: bool) {
        (self.problem, self.is_replicated) = (problem, is_replicated);
    }
}

impl Context {
    /// Asks that vault from now on, or none.
    pub fn connect_to_vault(&mut self, connection: Option<VaultConnection>) {
        if connection == self.vault.connection {
            return;
        }
        if self.vault.connection.take().is_some() {
            self.close_journal();
        }
        if connection.is_some() {
            self.vault.connection = connection;
            self.open_journal();
            self.ask_waiting_questions();
        }
        self.emit(NodeEvent::VaultChanged);
    }

    /// Sends a question if the vault is there. If it is not, the sender must try again later.
    pub fn send_to_vault(&mut self, question: Question) {
        if let Some(node) = self.vault.node().cloned() {
            self.send(&node, SessionPacket::ToVault(question));
        }
    }

    /// Sends a question without waiting for the disk. The question must tell only of what is
    /// durable already, and the journal must be flowing.
    pub fn send_to_vault_at_once(&mut self, question: Question) {
        if let Some(node) = self.vault.node().cloned() {
            self.send_at_once(&node, SessionPacket::ToVault(question));
        }
    }

    pub fn handle_vault_answer(&mut self, from: &NodeName, answer: Answer) {
        if self.vault.node() != Some(from) {
            return;
        }
        match answer {
            Answer::Journal(incarnation, _) if incarnation != self.journal.incarnation() => {}
            Answer::Journal(_, Notice::Account(account)) => self.handle_account(account),
            Answer::Journal(_, Notice::Receipts(receipts)) => self.take_receipts(receipts),
            Answer::Journal(_, Notice::Verdict(verdict)) => self.journal.note_verdict(verdict),
            Answer::Journal(_, Notice::Applied(entry)) => self.handle_confirmed(entry),
            Answer::Journal(_, Notice::Paused) => self.journal.rewind(),
            Answer::Journal(_, Notice::Grant(number, grant)) => {
                if self.journal.take(&mut self.gate, number, grant.size()) {
                    self.emit(NodeEvent::Granted(grant));
                }
            }
            Answer::Reply(serial, reply) | Answer::Read(serial, reply)
                if self.vault.has_question(serial) =>
            {
                self.reply_to(serial, &reply)
            }
            Answer::Failed(serial, failure) if self.vault.has_question(serial) => {
                self.fail_request(serial, failure)
            }
            Answer::Behind => self.vault.behind_at = Some(self.now.mono),
            Answer::Deleted(player) => self.blank_receipts(&player),
            Answer::Later(serial, failure) => self.put_off(serial, failure),
            other => self.emit(NodeEvent::Answer(Box::new(other))),
        }
    }

    /// Refuses a request that needs the vault, unless waiting for it may help.
    pub fn need_vault(&self) -> Handled {
        if self.settings.vault.is_none() {
            let message = "peers.toml names no `vault`; name one, or use `ticket-issue`";
            return Err(Code::NoVault.because(message));
        }
        match self.vault.problem() {
            Some(problem) if problem.lasting => Err(self.vault_unreachable()),
            _ => Ok(()),
        }
    }

    pub fn vault_unreachable(&self) -> Failure {
        let problem = self.vault.problem().map(|problem| problem.text.clone());
        let silent = || "the vault did not answer in time; try again".into();
        Code::VaultUnreachable.because(problem.unwrap_or_else(silent))
    }

    /// As [`Self::extended_deadline`], for an answer from the vault, which may wait for its other
    /// voters, or behind other questions.
    pub fn extended_vault_deadline(&self, lane: Lane) -> Option<Moment> {
        let (leader, patience) = (self.vault.node()?, self.settings.timeouts.handshake);
        let for_voters =
            self.extended_deadline(None, Lane::Log, patience).filter(|_| self.vault.is_replicated);
        let for_queue =
            self.vault.behind_at.map(|at| at + patience).filter(|it| *it > self.now.mono);
        self.extended_deadline(Some(leader), lane, patience).max(for_voters).max(for_queue)
    }
}
