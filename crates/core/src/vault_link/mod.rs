//! A node's dealings with the vault: knowing which store it is, asking it, and hosting it.

mod hosting;
mod pin;
mod questions;
mod replica;

use std::collections::BTreeMap;

use self::questions::Asked;
use self::replica::ReplicaLink;
use super::control::{Control, Profile};
use super::members::SessionId;
use super::stored::{Serial, StoreId};
use super::vault::{Answer, Question, Standing};
use super::{ConnId, Node};
use crate::model::NodeName;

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
    questions: BTreeMap<Serial, Asked>,
    /// The states in them.
    question_bytes: usize,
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

    pub fn abandon_questions(&mut self, conn: ConnId) {
        let abandoned = self.questions.extract_if(.., |_, asked| asked.caller.conn == conn);
        self.question_bytes -= abandoned.map(|(_, asked)| asked.size()).sum::<usize>();
    }
}

impl Node {
    /// Sends a question if the vault is there. If not, the asker asks again when the line opens.
    pub(super) fn ask_vault(&mut self, question: Question) {
        if let Some(line) = &self.vault.line {
            self.send(&line.node.clone(), Control::ToVault(question));
        }
    }

    /// Brings all that follows from the settings and the members' profiles into line with them.
    pub(super) fn review_vault(&mut self) {
        self.review_pin();
        let profile = self.profile();
        if self.vault.profile.replace(profile.clone()).as_ref() != Some(&profile) {
            self.broadcast(&Control::Profile(profile));
        }
        self.review_replica();
        self.review_exchanges();
        self.review_line();
        self.review_census();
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
        if let Some(old) = self.vault.line.take() {
            self.post.close(old.store);
            self.interrupt_logins();
            self.interrupt_questions();
        }
        if let Some(line) = line {
            self.post.open(line.store);
            self.vault.line = Some(line);
            // The tally goes first: it is how the vault knows who asks.
            self.empty_post();
            self.repeat_logins();
            self.ask_waiting_questions();
            self.report_holdings();
        }
        self.review_maps();
    }

    pub(super) fn handle_vault_answer(&mut self, from: &NodeName, answer: Answer) {
        if self.vault.line.as_ref().is_none_or(|line| line.node != *from) {
            return;
        }
        match answer {
            Answer::Post(letter) => self.handle_letter(from, letter),
            Answer::Out { login, generation, saved_at } => {
                self.handle_out(login, generation, saved_at)
            }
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
            Answer::Wanted(players) => self.handle_wanted(&players),
            Answer::Stale(player, generation) => self.handle_stale(&player, generation),
        }
    }
}
