//! A node's dealings with the vault: knowing which store it is, asking it, and hosting it.

mod forgetting;
mod hosting;
mod journal;
mod pin;
mod questions;
mod replica;

use std::collections::BTreeMap;
use std::time::Duration;

use self::questions::Asked;
use self::replica::ReplicaLink;
use super::control::{Control, Profile};
use super::members::SessionId;
use super::picking::keys_where;
use super::stored::{Serial, StoreId};
use super::vault::{Answer, Notice, Question, Standing};
use super::{ConnId, Node};
use crate::model::{Moment, NodeName};

const NOTICE_TIME: Duration = Duration::from_secs(3600);

#[derive(Debug, Clone, PartialEq)]
struct Line {
    node: NodeName,
    session: SessionId,
    store: StoreId,
    term: Option<u64>,
}

#[derive(Debug, Default)]
pub(super) struct VaultLink {
    /// Open while the pinned vault is reachable.
    line: Option<Line>,
    /// The journal has not flowed for so long that the zones have been told.
    is_away: bool,
    /// What the vault was last told of this node's disk.
    is_stalled: bool,
    /// What has happened to this node's copy that the operator should know, and until when.
    notice: Option<(Moment, String)>,
    questions: BTreeMap<Serial, Asked>,
    /// The states in them.
    question_bytes: usize,
    /// Changes whose answers the vault need not keep any more, and has yet to be told so.
    done: Vec<Serial>,
    replica: ReplicaLink,
    /// The vault that runs on this host.
    serving: Option<Standing>,
    /// Why none can, if its store is a database.
    trouble: Option<String>,
    /// Jobs that it has not reported on yet.
    backlog: usize,
    /// What the peers were last told of this node.
    profile: Option<Profile>,
    /// The lasting problem that was last logged.
    complaint: Option<String>,
}

impl VaultLink {
    /// The jobs that wait for the vault on this host.
    pub fn backlog(&self) -> usize {
        self.backlog
    }

    pub fn attention(&self, now: Moment) -> Option<String> {
        self.notice.as_ref().filter(|(until, _)| now < *until).map(|(_, text)| text.clone())
    }

    pub fn is_open(&self) -> bool {
        self.line.is_some()
    }

    /// The vault's host, while the line is open.
    pub fn node(&self) -> Option<&NodeName> {
        self.line.as_ref().map(|line| &line.node)
    }

    /// Whether the store that the mesh knows as its vault is served on this host.
    pub fn is_here(&self) -> bool {
        self.line.as_ref().zip(self.serving).is_some_and(|(line, own)| line.store == own.store)
    }

    fn take_question(&mut self, serial: Serial) -> Option<Asked> {
        let asked = self.questions.remove(&serial)?;
        self.question_bytes -= asked.size();
        self.done.extend(asked.is_proposed.then_some(serial));
        Some(asked)
    }

    pub fn abandon_questions(&mut self, conn: ConnId) {
        for serial in keys_where(&self.questions, |asked| asked.caller.conn == conn) {
            self.take_question(serial);
        }
    }
}

impl Node {
    /// Sends a question if the vault is there. If not, the asker asks again when the line opens.
    pub(super) fn ask_vault(&mut self, question: Question) {
        if let Some(line) = &self.vault.line {
            self.send(&line.node.clone(), Control::ToVault(question));
        }
    }

    /// For a question that tells of nothing that is not durable, on a line that has been opened.
    pub(super) fn ask_vault_at_once(&mut self, question: Question) {
        if let Some(line) = &self.vault.line {
            self.send_at_once(&line.node.clone(), Control::ToVault(question));
        }
    }

    fn give_notice(&mut self, text: String) {
        self.warn(text.clone());
        self.vault.notice = Some((self.now.mono + NOTICE_TIME, text));
    }

    pub(super) fn restore_vault_link(&mut self) {
        self.review_terms();
        self.close_journal();
        self.pass_on_inheritance();
    }

    /// Brings all that follows from the settings and the members' profiles into line with them.
    pub(super) fn review_vault(&mut self) {
        self.review_inheritance();
        self.review_pin();
        let profile = self.profile();
        if self.vault.profile.replace(profile.clone()).as_ref() != Some(&profile) {
            self.broadcast(&Control::Profile(profile));
        }
        self.review_replica();
        self.review_line();
        let problem = self.vault_problem().filter(|problem| problem.lasting);
        let complaint = problem.map(|problem| problem.text);
        if complaint != self.vault.complaint {
            self.vault.complaint.clone_from(&complaint);
            complaint.into_iter().for_each(|text| self.warn(text));
        }
    }

    fn review_line(&mut self) {
        let line = self.pinned_line();
        if line == self.vault.line {
            return;
        }
        if self.vault.line.take().is_some() {
            self.close_journal();
        }
        if line.is_some() {
            self.vault.line = line;
            self.open_journal();
            self.ask_waiting_questions();
        }
        self.review_maps();
    }

    pub(super) fn handle_vault_answer(&mut self, from: &NodeName, answer: Answer) {
        if self.vault.line.as_ref().is_none_or(|line| line.node != *from) {
            return;
        }
        match answer {
            Answer::Journal(incarnation, _) if incarnation != self.journal.incarnation() => {}
            Answer::Journal(_, Notice::Account(account)) => self.handle_account(account),
            Answer::Journal(_, Notice::Receipts(receipts)) => self.take_receipts(receipts),
            Answer::Journal(_, Notice::Applied(entry)) => self.handle_confirmed(entry),
            Answer::Journal(_, Notice::Grant(number, grant)) => self.take_grant(number, grant),
            Answer::Granted(ticket, claim, last) => self.handle_granted(ticket, claim, last),
            Answer::Out(login, out) => self.handle_out(login, out),
            Answer::Failed(serial, failure) => {
                self.handle_refusal(serial, failure.clone());
                self.fail_question(serial, failure);
            }
            Answer::Reply(serial, reply) => self.handle_reply(serial, &reply),
            Answer::Found(serial, summary) => self.handle_found(serial, summary),
            Answer::Map(news) => self.handle_map_news(news),
            Answer::Sanctioned(serial, player, sanction) => {
                self.handle_sanctioned(serial, player, sanction);
            }
            Answer::Sanction(player, sanction) => self.apply_sanction(player, sanction),
            Answer::Sanctions(all) => self.replace_sanctions(all),
            Answer::Mail(answer) => self.handle_mail_answer(answer),
            Answer::Stale(player, generation) => self.handle_stale(&player, generation),
        }
    }
}
