//! Making a change once, however often it is asked for.
//!
//! A node that has sent a change cannot know whether a leader that has gone made it. So it asks the
//! next one, and the answer is kept with the change until the node says that it has it.

use serde::{Deserialize, Serialize};

use super::{Answer, JobContext, Keyspace, Question, Tables};
use crate::context::SessionId;
use crate::stored::Serial;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Once {
    pub serial: Serial,
    pub question: Question,
    /// Earlier ones that the node will not ask again.
    pub done: Vec<Serial>,
}

impl<T: Tables> JobContext<'_, T> {
    fn answer_key(&self, serial: Serial) -> String {
        format!("{} {}", self.node, serial.0)
    }

    pub(super) fn serve_once(&mut self, session: SessionId, once: Once) -> Result<(), T::Error> {
        for done in once.done {
            self.tables.put_row(Keyspace::ANSWERS, &self.answer_key(done), None)?;
        }
        let key = self.answer_key(once.serial);
        if let Some(answer) = Keyspace::ANSWERS.get(self.tables, &key)? {
            self.answer(answer);
            return Ok(());
        }
        let before = self.vault.report.answers.len();
        self.serve(session, once.question)?;
        // A failure has changed nothing.
        let mut answers = self.vault.report.answers[before..].iter().map(|(.., answer)| answer);
        let success = answers.find(|it| matches!(it, Answer::Reply(..) | Answer::Sanctioned(..)));
        success.map_or(Ok(()), |answer| Keyspace::ANSWERS.put(self.tables, &key, answer))
    }

    /// Drops the answers for the node that asks, but for those that it `awaits`.
    pub(super) fn drop_answers(&mut self, awaits: &[Serial]) -> Result<(), T::Error> {
        let mut kept = Vec::from_iter(awaits.iter().map(|serial| self.answer_key(*serial)));
        kept.sort();
        let rows = self.tables.scan_rows(
            Keyspace::ANSWERS,
            &format!("{} ", self.node),
            None,
            usize::MAX,
        )?;
        let mut unwanted = rows.iter().filter(|(key, _)| kept.binary_search(key).is_err());
        unwanted.try_for_each(|(key, _)| self.tables.put_row(Keyspace::ANSWERS, key, None))
    }
}
