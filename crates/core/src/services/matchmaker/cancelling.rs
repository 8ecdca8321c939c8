//! `match-cancel`. Only a party's origin can take it out, so a node that is not asks all the others.

use std::collections::BTreeSet;

use super::parties::Stage;
use super::protocol::Packet;
use super::{Matchmaker, Uses};
use crate::ConnId;
use crate::context::{Caller, Context, Handled};
use crate::model::NodeName;
use crate::stored::Serial;
use crate::wire::matchmaker::{Cancelled, MatchCancel};
use crate::wire::{Code, Failure};

type Outcome = Option<Result<Cancelled, Failure>>;

#[derive(Debug)]
pub(super) struct Cancelling {
    asked: MatchCancel,
    awaited: BTreeSet<NodeName>,
}

impl Matchmaker {
    pub(super) fn match_cancel(
        &mut self,
        cx: &mut Context,
        _: &mut Uses,
        caller: &Caller,
        d: MatchCancel,
    ) -> Handled {
        self.queue(&d.queue)?;
        if let Some(outcome) = self.cancel_party(cx, &d, Some(caller.conn)) {
            cx.reply(caller, &outcome?);
            return Ok(());
        }
        let (serial, outcome) = (cx.defer(caller), self.give_up_match(&d));
        cx.send_to_peers(Packet::Cancel(serial, d.clone()));
        let awaited = cx.members.names().cloned().collect();
        let cancelling = Cancelling { asked: d, awaited };
        self.cancelling.insert(serial, cancelling);
        self.handle_cancelled(cx, &cx.name(), serial, outcome);
        Ok(())
    }

    pub(super) fn handle_cancel(
        &mut self,
        cx: &mut Context,
        from: &NodeName,
        serial: Serial,
        d: &MatchCancel,
    ) {
        let outcome = self.cancel_party(cx, d, None).or_else(|| self.give_up_match(d));
        cx.send(from, Packet::Cancelled(serial, outcome));
    }

    pub(super) fn handle_cancelled(
        &mut self,
        cx: &mut Context,
        from: &NodeName,
        serial: Serial,
        outcome: Outcome,
    ) {
        let Some(mut cancelling) = self.cancelling.remove(&serial) else {
            return;
        };
        cancelling.awaited.remove(from);
        let Cancelling { asked: MatchCancel { queue, player }, awaited } = &cancelling;
        match outcome {
            Some(Ok(cancelled)) => cx.reply_to(serial, &cancelled),
            Some(Err(failure)) => cx.fail_request(serial, failure),
            None if awaited.is_empty() => {
                let message = format!("player {player} is not in the queue {queue}");
                cx.fail_request(serial, Code::NotQueued.because(message));
            }
            None => drop(self.cancelling.insert(serial, cancelling)),
        }
    }

    /// The connection that joined is told, unless it is the one that cancels and has had its reply.
    fn cancel_party(&mut self, cx: &mut Context, d: &MatchCancel, by: Option<ConnId>) -> Outcome {
        let MatchCancel { queue, player } = d;
        let found = self.parties.of(player);
        let (serial, party) = found.filter(|(_, party)| party.queue == *queue)?;
        if matches!(party.stage, Stage::Picked) {
            let message = format!("the match of player {player} is starting; cancel once it has");
            return Some(Err(Code::Busy.because(message)));
        }
        let party = self.withdraw_party(cx, serial)?;
        let players = party.players.clone();
        if by != Some(party.conn) || matches!(party.stage, Stage::Joining(_)) {
            let message = format!("`match-cancel` took player {player} out of the queue");
            self.tell_failure(cx, party, Code::Cancelled.because(message));
        }
        Some(Ok(Cancelled { players }))
    }

    fn give_up_match(&mut self, MatchCancel { queue, player }: &MatchCancel) -> Outcome {
        let excused = self.matched.excuse(queue, player);
        excused.then(|| Ok(Cancelled { players: vec![player.clone()] }))
    }
}
