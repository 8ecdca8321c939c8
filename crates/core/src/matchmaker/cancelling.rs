//! `match-cancel`. Only a party's origin can take it out, so a node that is not asks all the others.

use std::collections::BTreeSet;

use super::parties::Stage;
use super::protocol::Packet;
use crate::control::Control;
use crate::model::NodeName;
use crate::stored::Serial;
use crate::wire::matchmaker::{Cancelled, MatchCancel};
use crate::wire::{Code, Failure};
use crate::zone::{Caller, Handled};
use crate::{ConnId, Node};

type Outcome = Option<Result<Cancelled, Failure>>;

#[derive(Debug)]
pub(super) struct Cancelling {
    pub caller: Caller,
    asked: MatchCancel,
    awaited: BTreeSet<NodeName>,
}

impl Node {
    pub(crate) fn match_cancel(&mut self, caller: &Caller, d: MatchCancel) -> Handled {
        self.matchmaker.queue(&d.queue)?;
        if let Some(outcome) = self.cancel_party(&d, Some(caller.conn)) {
            self.reply(caller, &outcome?);
            return Ok(());
        }
        let (serial, outcome) = (self.serial(), self.give_up_match(&d));
        self.send_to_peers(&Control::Match(Packet::Cancel(serial, d.clone())));
        let awaited = self.members.names().cloned().collect();
        let cancelling = Cancelling { caller: caller.clone(), asked: d, awaited };
        self.matchmaker.cancelling.insert(serial, cancelling);
        self.handle_cancelled(&self.name(), serial, outcome);
        Ok(())
    }

    pub(super) fn handle_cancel(&mut self, from: &NodeName, serial: Serial, d: &MatchCancel) {
        let outcome = self.cancel_party(d, None).or_else(|| self.give_up_match(d));
        self.send_match(from, Packet::Cancelled(serial, outcome));
    }

    pub(super) fn handle_cancelled(&mut self, from: &NodeName, serial: Serial, outcome: Outcome) {
        let Some(mut cancelling) = self.matchmaker.cancelling.remove(&serial) else {
            return;
        };
        cancelling.awaited.remove(from);
        let Cancelling { caller, asked: MatchCancel { queue, player }, awaited } = &cancelling;
        match outcome {
            Some(Ok(cancelled)) => self.reply(caller, &cancelled),
            Some(Err(failure)) => self.fail(caller, failure),
            None if awaited.is_empty() => {
                let message = format!("player {player} is not in the queue {queue}");
                self.fail(caller, Code::NotQueued.because(message));
            }
            None => drop(self.matchmaker.cancelling.insert(serial, cancelling)),
        }
    }

    /// The connection that joined is told, unless it is the one that cancels and has had its reply.
    fn cancel_party(&mut self, d: &MatchCancel, by: Option<ConnId>) -> Outcome {
        let MatchCancel { queue, player } = d;
        let found = self.matchmaker.parties.of(player);
        let (serial, party) = found.filter(|(_, party)| party.queue == *queue)?;
        if matches!(party.stage, Stage::Picked) {
            let message = format!("the match of player {player} is starting; cancel once it has");
            return Some(Err(Code::Busy.because(message)));
        }
        let party = self.withdraw_party(serial)?;
        let players = party.players.clone();
        if by != Some(party.conn) || matches!(party.stage, Stage::Joining(_)) {
            let message = format!("`match-cancel` took player {player} out of the queue");
            self.tell_failure(party, Code::Cancelled.because(message));
        }
        Some(Ok(Cancelled { players }))
    }

    fn give_up_match(&mut self, MatchCancel { queue, player }: &MatchCancel) -> Outcome {
        let excused = self.matchmaker.matched.excuse(queue, player);
        excused.then(|| Ok(Cancelled { players: vec![player.clone()] }))
    }
}
