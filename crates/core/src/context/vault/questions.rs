//! Requests that are one question to the vault and its answer.
//!
//! Each is asked again of the next leader. Once a change has been sent, it waits for its answer for as
//! long as that takes, because a request that fails must have changed nothing. So does one that may
//! repeat such a change, whose request has ended with its connection or with this node's last process.

use std::time::Duration;

use super::VaultClient;
use crate::context::replies::{Caller, Handled};
use crate::context::{Context, Timer};
use crate::model::limits::named;
use crate::model::{Json, Letter, Moment};
use crate::net::stream::Lane;
use crate::picking::keys_where;
use crate::stored::Serial;
use crate::vault::{
    Action, MapQuestion, Once, Question, RecordQuestion, RepeatKey, SupportRequest, WorldTask,
};
use crate::wire::Failure;

/// The pause before a question that was put off is asked again.
const PAUSE: Duration = Duration::from_millis(100);

#[derive(Debug)]
pub(super) struct Asked {
    question: Question,
    op: Option<RepeatKey>,
    /// The question changes something and may have been sent, so the request may no longer time out.
    is_proposed: bool,
    /// The vault records it with the change.
    action: Option<Action>,
    since: Moment,
    /// The vault has said to ask again shortly.
    is_put_off: bool,
}

impl Asked {
    fn size(&self) -> usize {
        match &self.question {
            Question::Map(MapQuestion::Request { bytes, .. }) => *bytes,
            Question::World(_, _, WorldTask::Save { state, .. }) => state.size(),
            Question::Record(RecordQuestion::Get(_, d)) => {
                d.keys.iter().map(|key| 32 + key.as_str().len()).sum()
            }
            Question::Metronome(_, request) => request.size(),
            Question::Support(_, SupportRequest::Put(d)) => {
                let letters = d.inbox.iter().flatten().map(Letter::size);
                let inventory = d.inventory.iter().map(|inventory| inventory.size());
                d.state.iter().map(Json::size).chain(inventory).chain(letters).sum()
            }
            Question::Support(_, SupportRequest::Mail { letter, .. }) => letter.size(),
            Question::Support(_, SupportRequest::ImportShared(d)) => {
                d.entries.iter().map(|entry| entry.size()).sum()
            }
            _ => 0,
        }
    }
}

impl VaultClient {
    pub fn has_question(&self, request: Serial) -> bool {
        self.questions.contains_key(&request)
    }

    /// The connection of a request has ended, so its zone may repeat it on another.
    pub fn note_abandoned(&mut self, request: Serial, now: Moment) {
        if self.questions.get(&request).is_some_and(|it| it.is_proposed && it.op.is_some()) {
            self.abandoned_at = Some(now);
        }
    }

    /// The question is not asked again. Its request may go on.
    pub fn forget_question(&mut self, request: Serial) {
        if let Some(asked) = self.questions.remove(&request) {
            self.question_bytes -= asked.size();
            self.done.extend(asked.is_proposed.then_some(request));
        }
    }
}

impl Context {
    /// Defers a request, and asks the vault. `Answer::Reply` or `Answer::Failed` ends the request.
    pub fn ask_vault(
        &mut self,
        caller: &Caller,
        question: impl FnOnce(Serial) -> Question,
    ) -> Handled {
        self.need_vault()?;
        self.ask_vault_anyway(caller, question);
        Ok(())
    }

    /// Waits for the vault, even if that is not expected to come by itself.
    pub fn ask_vault_anyway(&mut self, caller: &Caller, question: impl FnOnce(Serial) -> Question) {
        let (action, serial) = (caller.action.as_deref().cloned(), self.defer(&caller.with(None)));
        let op = caller.op.as_ref().map(|(run, op)| RepeatKey {
            key: format!("{} {}:{}:{op}", caller.command.name, run.as_str().len(), run.as_str()),
            lasts: self.receipt_life(),
        });
        let (question, since) = (question(serial), self.now.mono);
        let may_repeat =
            since < self.vault.abandoned_at.unwrap_or(self.booted) + self.receipt_life();
        let is_proposed = may_repeat && op.is_some() && question.is_change();
        let asked = Asked { question, op, is_proposed, action, since, is_put_off: false };
        let (what, bytes) =
            ("bytes that wait for the vault", self.vault.question_bytes + asked.size());
        if let Err(failure) = Failure::check_count(what, bytes, named::REQUEST_BACKLOG_BYTES) {
            return self.fail_request(serial, failure);
        }
        self.vault.question_bytes = bytes;
        self.vault.questions.insert(serial, asked);
        if !is_proposed {
            self.wake_after(serial, self.settings.timeouts.handshake);
        }
        self.put_question(serial);
    }

    /// Asks the next question for a request that takes several, none of which changes anything.
    pub fn ask_vault_further(&mut self, serial: Serial, question: Question) {
        let Some(asked) = self.vault.questions.get_mut(&serial) else { return };
        self.vault.question_bytes -= asked.size();
        asked.question = question;
        self.vault.question_bytes += asked.size();
        self.wake_after(serial, self.settings.timeouts.handshake);
        self.put_question(serial);
    }

    fn put_question(&mut self, serial: Serial) {
        let vault = &mut self.vault;
        let Some(asked) = vault.questions.get_mut(&serial).filter(|_| vault.connection.is_some())
        else {
            return;
        };
        let mut question = asked.question.clone();
        asked.is_put_off = false;
        if question.is_change() {
            asked.is_proposed = true;
            self.timers.cancel(Timer::Request(serial));
            let done = std::mem::take(&mut vault.done);
            let (op, action) = (asked.op.clone(), asked.action.clone());
            question = Question::Once(Box::new(Once { serial, question, op, action, done }));
        }
        self.send_to_vault(question);
    }

    /// Lets the vault drop the answers that no later change has told it to.
    pub(in crate::context) fn release_answers(&mut self) {
        if !self.vault.done.is_empty() {
            let done = std::mem::take(&mut self.vault.done);
            self.send_to_vault(Question::Done(done));
        }
    }

    pub(super) fn ask_waiting_questions(&mut self) {
        // The opening has said which answers are still wanted.
        self.vault.done.clear();
        keys_where(&self.vault.questions, |_| true)
            .into_iter()
            .for_each(|it| self.put_question(it));
    }

    /// Asks again shortly, for as long as it may take to recall a player.
    pub(super) fn put_off(&mut self, serial: Serial, failure: Failure) {
        let Some(asked) = self.vault.questions.get_mut(&serial) else { return };
        if self.now.mono.since(asked.since) > self.settings.timeouts.recall * 2 {
            return self.fail_request(serial, failure);
        }
        (asked.is_put_off, asked.is_proposed) = (true, false);
        self.wake_after(serial, PAUSE);
    }

    pub(in crate::context) fn handle_question_due(&mut self, serial: Serial) {
        let asked = self.vault.questions.get_mut(&serial);
        if asked.is_some_and(|asked| std::mem::take(&mut asked.is_put_off)) {
            self.wake_after(serial, self.settings.timeouts.handshake);
            return self.put_question(serial);
        }
        let lanes = [Lane::Records, Lane::Data].into_iter();
        match lanes.filter_map(|lane| self.extended_vault_deadline(lane)).max() {
            Some(later) => self.wake_at(serial, later),
            None => self.fail_request(serial, self.vault_unreachable()),
        }
    }
}
