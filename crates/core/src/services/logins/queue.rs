//! The logins' turns. In a storm, only some logins are with the vault, and the others wait. If all were
//! sent at once, each answer would come too late, and its record would have to return to the vault.

use super::Logins;
use crate::model::Moment;
use crate::model::limits::LOGINS_AT_ONCE;
use crate::stored::Serial;

impl Logins {
    pub(super) fn join_queue(&mut self, serial: Serial) {
        if let Some(login) = self.all.get_mut(&serial).filter(|login| login.turn.is_none()) {
            self.turns += 1;
            login.turn = Some(self.turns);
            self.waiting.insert(self.turns, serial);
        }
    }

    pub(super) fn leave_queue(&mut self, serial: Serial) {
        if let Some(turn) = self.all.get_mut(&serial).and_then(|login| login.turn.take()) {
            self.asked.remove(&turn);
            self.waiting.remove(&turn);
        }
    }

    pub(super) fn note_answer(&mut self, now: Moment, serial: Serial) {
        if self.asked.values().next() == Some(&serial) {
            self.moved = now;
        }
        self.leave_queue(serial);
    }

    pub(super) fn poll_turn(&mut self) -> Option<Serial> {
        let next = (self.asked.len() < LOGINS_AT_ONCE).then(|| self.waiting.pop_first())??;
        self.asked.insert(next.0, next.1);
        Some(next.1)
    }
}
