//! Whose courses a receiver that is behind has yet to get. A player waits in its line once, and
//! keeps their place however often they turn, so that no one is left out.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use crate::model::limits::named::OWED_COURSES;
use crate::model::{PlayerId, WorldName};
use crate::wire::{Code, Failure};

type Debt = (WorldName, PlayerId);

#[derive(Debug, Default)]
struct Backlog {
    line: VecDeque<Debt>,
    waiting: BTreeSet<Debt>,
}

/// Only a receiver that is owed something has an entry.
#[derive(Debug)]
pub(super) struct Backlogs<To>(BTreeMap<To, Backlog>);

impl<To> Default for Backlogs<To> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<To: Ord + Clone> Backlogs<To> {
    pub(super) fn has(&self, to: &To) -> bool {
        self.0.contains_key(to)
    }

    pub(super) fn receivers(&self) -> Vec<To> {
        self.0.keys().cloned().collect()
    }

    /// Says whether the player was waiting already, so that an older course is never sent.
    pub(super) fn owe(&mut self, to: &To, world: &WorldName, player: &PlayerId) -> bool {
        let backlog = self.0.entry(to.clone()).or_default();
        let debt = (world.clone(), player.clone());
        let is_new = backlog.waiting.insert(debt.clone());
        backlog.line.extend(is_new.then_some(debt));
        !is_new
    }

    pub(super) fn owe_all<T>(&mut self, to: &To, table: &super::ByPlayer<T>, world: &WorldName) {
        if let Some((world, players)) = table.get_key_value(world) {
            for player in players.keys() {
                self.owe(to, world, player);
            }
        }
    }

    pub(super) fn pop(&mut self, to: &To) -> Option<Debt> {
        let backlog = self.0.get_mut(to)?;
        let debt = backlog.line.pop_front()?;
        backlog.waiting.remove(&debt);
        if backlog.line.is_empty() {
            self.cancel(to);
        }
        Some(debt)
    }

    pub(super) fn cancel(&mut self, to: &To) {
        self.0.remove(to);
    }

    /// Players come and go, so even a line without repeats can grow for ever.
    pub(super) fn check(&self, to: &To) -> Result<(), Failure> {
        if self.0.get(to).is_none_or(|backlog| backlog.line.len() <= OWED_COURSES.value) {
            return Ok(());
        }
        let message = format!("too many courses wait for this connection ({OWED_COURSES})");
        Err(Code::SlowConsumer.because(message).with("limit", OWED_COURSES.name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_receiver_is_owed_the_courses_of_a_most_of_players() {
        let (mut backlogs, world) = (Backlogs::default(), WorldName::fixed("town"));
        let player = |number: usize| number.to_string().parse().unwrap();
        for number in (0..OWED_COURSES.value).chain([0]) {
            backlogs.owe(&(), &world, &player(number));
        }
        assert!(backlogs.check(&()).is_ok());
        backlogs.owe(&(), &world, &player(OWED_COURSES.value));
        assert_eq!(backlogs.check(&()).unwrap_err().error, Code::SlowConsumer);
    }
}
