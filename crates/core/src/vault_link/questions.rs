//! Requests that are one question to the vault and its answer: look-ups, mutes, bans and support.

use crate::Node;
use crate::barrier::Then;
use crate::census::CENSUS_TIME;
use crate::control::Control;
use crate::maps::MapQuestion;
use crate::model::limits::named;
use crate::model::{Json, Letter, PlayerId};
use crate::stored::{Sanction, Serial};
use crate::timers::Timer;
use crate::vault::{Question, Summary, Support, Who, WorldTask};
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
}

impl Asked {
    pub fn size(&self) -> usize {
        match &self.question {
            Question::Map(MapQuestion::Request { bytes, .. }) => *bytes,
            Question::World(_, _, WorldTask::Save { state, .. }) => state.size(),
            Question::Metronome(_, booking) => booking.size(),
            Question::Support(_, Support::Put(d, _)) => {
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
        let serial = self.serial();
        let asked = Asked { caller: caller.clone(), question: question(serial), text };
        let bytes = self.vault.question_bytes + asked.size();
        Failure::check_count("bytes that wait for the vault", bytes, named::REQUEST_BACKLOG_BYTES)?;
        self.vault.question_bytes = bytes;
        let is_slow = asked.question.is_slow() && self.vault.is_open();
        let patience = if is_slow { 2 * CENSUS_TIME } else { self.settings.timeouts.handshake };
        self.ask_vault(asked.question.clone());
        self.vault.questions.insert(serial, asked);
        self.set_timer(Timer::Question(serial), patience);
        Ok(())
    }

    pub(super) fn ask_waiting_questions(&mut self) {
        let questions = self.vault.questions.values();
        for question in questions.map(|asked| asked.question.clone()).collect::<Vec<_>>() {
            self.ask_vault(question);
        }
    }

    /// The vault has gone with questions in hand. They are not asked again, for some change things.
    pub(super) fn interrupt_questions(&mut self) {
        for serial in self.vault.questions.keys().copied().collect::<Vec<_>>() {
            self.question_timed_out(serial);
        }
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
        let asked = self.vault.questions.remove(&serial)?;
        self.vault.question_bytes -= asked.size();
        Some(asked)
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
        let mut failure = self.vault_unreachable();
        failure.message += "; if this asked for a change, it may have been made";
        self.fail_question(serial, failure);
    }
}
