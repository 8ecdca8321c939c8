//! Requests that are one question to the vault and its answer: look-ups, mutes, bans and support.
//!
//! Each is asked again of the next leader. Once a change has been sent, it waits for its answer for as
//! long as that takes: a request that fails has changed nothing.

use crate::Node;
use crate::barrier::Then;
use crate::control::Control;
use crate::maps::MapQuestion;
use crate::model::limits::named;
use crate::model::{Json, Letter, PlayerId};
use crate::picking::keys_where;
use crate::stored::{Sanction, Serial};
use crate::timers::Timer;
use crate::vault::{Once, Question, Summary, Support, Who, WorldTask};
use crate::wire::Failure;
use crate::wire::reply::LookedUp;
use crate::wire::request::PlayerOrName;
use crate::zone::{Caller, Handled};

#[derive(Debug)]
pub(super) struct Asked {
    pub caller: Caller,
    question: Question,
    /// What an operator is told once it is done.
    text: String,
    /// It is a change, and has been sent.
    pub is_proposed: bool,
}

impl Asked {
    pub fn size(&self) -> usize {
        match &self.question {
            Question::Map(MapQuestion::Request { bytes, .. }) => *bytes,
            Question::World(_, _, WorldTask::Save { state, .. }) => state.size(),
            Question::Metronome(_, booking) => booking.size(),
            Question::Support(_, Support::Put(d)) => {
                let letters = d.inbox.iter().flatten().map(Letter::size);
                let inventory = d.inventory.iter().map(|inventory| inventory.size());
                d.state.iter().map(Json::size).chain(inventory).chain(letters).sum()
            }
            _ => 0,
        }
    }
}

impl Node {
    pub(crate) fn player_lookup(&mut self, caller: &Caller, d: PlayerOrName) -> Handled {
        let who = Who::try_from(d)?;
        self.inquire(caller, String::new(), |serial| Question::Lookup(serial, who))
    }

    pub(crate) fn inquire(
        &mut self,
        caller: &Caller,
        text: String,
        question: impl FnOnce(Serial) -> Question,
    ) -> Handled {
        self.need_vault()?;
        self.inquire_anyway(caller, text, question)
    }

    /// Waits for the vault, even if that is not expected to come by itself.
    pub(super) fn inquire_anyway(
        &mut self,
        caller: &Caller,
        text: String,
        question: impl FnOnce(Serial) -> Question,
    ) -> Handled {
        let serial = self.serial();
        let asked =
            Asked { caller: caller.clone(), question: question(serial), text, is_proposed: false };
        let bytes = self.vault.question_bytes + asked.size();
        Failure::check_count("bytes that wait for the vault", bytes, named::REQUEST_BACKLOG_BYTES)?;
        self.vault.question_bytes = bytes;
        self.vault.questions.insert(serial, asked);
        self.set_timer(Timer::Question(serial), self.settings.timeouts.handshake);
        self.put_question(serial);
        Ok(())
    }

    fn put_question(&mut self, serial: Serial) {
        let vault = &mut self.vault;
        let Some(asked) = vault.questions.get_mut(&serial).filter(|_| vault.line.is_some()) else {
            return;
        };
        let mut question = asked.question.clone();
        if question.is_change() {
            asked.is_proposed = true;
            self.timers.cancel(&Timer::Question(serial));
            let done = std::mem::take(&mut vault.done);
            question = Question::Once(Box::new(Once { serial, question, done }));
        }
        self.ask_vault(question);
    }

    pub(super) fn ask_waiting_questions(&mut self) {
        // The opening has said which answers are still wanted.
        self.vault.done.clear();
        keys_where(&self.vault.questions, |_| true)
            .into_iter()
            .for_each(|it| self.put_question(it));
    }

    pub(super) fn handle_reply(&mut self, serial: Serial, reply: &Json) {
        if let Some(asked) = self.take_question(serial) {
            self.reply(&asked.caller, reply);
        }
    }

    /// Who waits for the answer to a question, for a service that replies itself.
    pub(crate) fn take_inquirer(&mut self, serial: Serial) -> Option<Caller> {
        self.take_question(serial).map(|asked| asked.caller)
    }

    fn take_question(&mut self, serial: Serial) -> Option<Asked> {
        self.timers.cancel(&Timer::Question(serial));
        self.vault.take_question(serial)
    }

    pub(super) fn handle_found(&mut self, serial: Serial, summary: Summary) {
        if let Some(asked) = self.take_question(serial) {
            let found = LookedUp {
                online: !summary.resting && self.roster.knows(&summary.player),
                player: summary.player,
                name: summary.name,
                last: summary.last,
            };
            self.reply(&asked.caller, &found);
        }
    }

    /// The vault tells every node too, but only this node's own word can be waited for.
    pub(super) fn handle_sanctioned(&mut self, serial: Serial, player: PlayerId, new: Sanction) {
        if let Some(asked) = self.take_question(serial) {
            self.send_to_peers(&Control::Sanction(player, new));
            self.raise_barrier(&asked.caller, Then::Say(asked.text));
        }
    }

    pub(super) fn fail_question(&mut self, serial: Serial, failure: Failure) {
        if let Some(asked) = self.take_question(serial) {
            self.fail(&asked.caller, failure);
        }
    }

    pub(crate) fn question_timed_out(&mut self, serial: Serial) {
        self.fail_question(serial, self.vault_unreachable());
    }
}
