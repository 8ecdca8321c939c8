//! The parties of this node's own connections. Each ends exactly once: it is matched, it fails, it
//! is cancelled, or its connection ends.

use std::collections::{BTreeMap, BTreeSet};

use super::protocol::{Entry, Packet};
use super::{Matchmaker, Timer, Uses};
use crate::ConnId;
use crate::context::{Caller, Context, Handled};
use crate::model::limits::named;
use crate::model::{Moment, NodeName, PlayerId, Queue, QueueName};
use crate::stored::Serial;
use crate::wire::matchmaker::{MatchFailed, MatchJoin};
use crate::wire::reply::Done;
use crate::wire::{Code, Failure};

#[derive(Debug)]
pub(super) struct Party {
    pub conn: ConnId,
    pub queue: QueueName,
    pub players: Vec<PlayerId>,
    pub stage: Stage,
    rating: Option<f64>,
    since: Moment,
    /// The maker that has its copy, for as long as that session lasts.
    maker: NodeName,
}

#[derive(Debug)]
pub(super) enum Stage {
    /// No maker has admitted it yet.
    Joining(Serial),
    Waiting,
    /// The party has agreed to a match, and belongs to its maker until the maker reports the
    /// outcome.
    Picked,
}

#[derive(Debug, Default)]
pub(super) struct Parties {
    all: BTreeMap<Serial, Party>,
    by_player: BTreeMap<PlayerId, Serial>,
}

impl Parties {
    pub(super) fn of(&self, player: &PlayerId) -> Option<(Serial, &Party)> {
        let serial = self.by_player.get(player)?;
        Some((*serial, self.all.get(serial)?))
    }

    fn select(&self, wanted: impl Fn(&Party) -> bool) -> Vec<Serial> {
        self.all.iter().filter(|(_, party)| wanted(party)).map(|(serial, _)| *serial).collect()
    }
}

pub(super) fn already_queued(player: &PlayerId, queue: &QueueName) -> Failure {
    let message = format!("player {player} is in the queue {queue}; `match-cancel` takes them out");
    Code::AlreadyQueued.because(message).with("player", player).with("queue", queue)
}

fn check_fit(queue: &Queue, players: &[PlayerId]) -> Handled {
    let (name, max, count) = (&queue.name, queue.rules.max, players.len());
    if !(1..=max).contains(&count) {
        let message =
            format!("the party has {count} players, and the queue {name} takes 1 to {max}");
        return Err(Code::BadRequest.because(message));
    }
    Ok(())
}

impl Matchmaker {
    pub(super) fn match_join(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        caller: &Caller,
        d: MatchJoin,
    ) -> Handled {
        let MatchJoin { queue, players, rating } = d;
        let queue = self.queue(&queue)?;
        check_fit(queue, &players)?;
        let (parties, mut seen) = (&self.parties, BTreeSet::new());
        for player in &players {
            if !seen.insert(player) {
                return Err(Code::BadRequest.because(format!("player {player} is listed twice")));
            }
            if let Some((_, party)) = parties.of(player) {
                return Err(already_queued(player, &party.queue));
            }
            self.check_unmatched(uses, player)?;
        }
        let count = parties.by_player.len() + players.len();
        Failure::check_count("queued players", count, named::QUEUED_PLAYERS)?;
        let stage = Stage::Joining(cx.defer(caller));
        self.enter_party(
            cx,
            Party {
                conn: caller.conn,
                queue: queue.name.clone(),
                players,
                stage,
                rating,
                since: cx.now.mono,
                maker: self.maker_node().unwrap_or(&cx.settings.name).clone(),
            },
        );
        Ok(())
    }

    fn enter_party(&mut self, cx: &mut Context, party: Party) {
        let serial = cx.serial();
        let entry = Entry {
            queue: party.queue.clone(),
            players: party.players.clone(),
            rating: party.rating,
            waited_ms: cx.now.mono.since(party.since).as_millis() as u64,
        };
        cx.send(&party.maker, Packet::Join(serial, entry));
        let parties = &mut self.parties;
        parties.by_player.extend(party.players.iter().map(|player| (player.clone(), serial)));
        parties.all.insert(serial, party);
        self.review_party(cx, serial);
    }

    pub(super) fn take_party(&mut self, cx: &mut Context, serial: Serial) -> Option<Party> {
        cx.timers.cancel(Timer::Party(serial));
        let parties = &mut self.parties;
        let party = parties.all.remove(&serial)?;
        for player in &party.players {
            parties.by_player.remove(player);
        }
        Some(party)
    }

    /// Takes a party out, here and at its maker.
    pub(super) fn withdraw_party(&mut self, cx: &mut Context, serial: Serial) -> Option<Party> {
        let party = self.take_party(cx, serial)?;
        cx.send(&party.maker, Packet::Leave(serial));
        Some(party)
    }

    fn end_party(&mut self, cx: &mut Context, serial: Serial, failure: Failure) {
        if let Some(party) = self.withdraw_party(cx, serial) {
            self.tell_failure(cx, party, failure);
        }
    }

    /// Ends a party that its maker no longer has, with a failure.
    pub(super) fn fail_party(&mut self, cx: &mut Context, serial: Serial, failure: Failure) {
        if let Some(party) = self.take_party(cx, serial) {
            self.tell_failure(cx, party, failure);
        }
    }

    pub(super) fn tell_failure(&self, cx: &mut Context, party: Party, failure: Failure) {
        let Party { conn, queue, players, stage, .. } = &party;
        if let Stage::Joining(request) = stage {
            return cx.fail_request(*request, failure);
        }
        let (reason, message) = (failure.error, &failure.message);
        cx.tell(*conn, &MatchFailed { queue, players, reason, message });
    }

    pub(super) fn review_parties(&mut self, cx: &mut Context) {
        for serial in self.parties.select(|_| true) {
            self.review_party(cx, serial);
        }
    }

    /// Ends a party that can wait no longer, and has one that can follow the maker.
    pub(super) fn review_party(&mut self, cx: &mut Context, serial: Serial) {
        let party = self.parties.all.get(&serial);
        let Some(party) = party.filter(|party| !matches!(party.stage, Stage::Picked)) else {
            return;
        };
        let maker = self.maker_node().filter(|maker| **maker != party.maker).cloned();
        match (self.deadline_of(cx, party), maker) {
            (Ok(deadline), None) => cx.timers.set(Timer::Party(serial), deadline),
            (Ok(_), Some(maker)) => {
                if let Some(party) = self.withdraw_party(cx, serial) {
                    self.enter_party(cx, Party { maker, ..party });
                }
            }
            (Err(failure), _) => self.end_party(cx, serial, failure),
        }
    }

    fn deadline_of(&self, cx: &Context, party: &Party) -> Result<Moment, Failure> {
        let queue = self.queue(&party.queue)?;
        check_fit(queue, &party.players)?;
        Some(party.since + queue.timeout).filter(|at| *at > cx.now.mono).ok_or_else(|| {
            let timeout = humantime::format_duration(queue.timeout);
            Code::Timeout.because(format!("no match within {timeout}; join again to wait on"))
        })
    }

    pub(super) fn handle_admitted(&mut self, cx: &mut Context, serial: Serial) {
        if let Some(party) = self.parties.all.get_mut(&serial)
            && let Stage::Joining(request) = std::mem::replace(&mut party.stage, Stage::Waiting)
        {
            cx.reply_to(request, &Done {});
        }
    }

    /// A player may have got another maker's match meanwhile, which began during a partition.
    pub(super) fn handle_picked(
        &mut self,
        cx: &mut Context,
        uses: &Uses,
        maker: &NodeName,
        serial: Serial,
        draft: Serial,
    ) {
        let party = self.parties.all.get(&serial);
        let mut players = party.into_iter().flat_map(|party| &party.players);
        if let Err(failure) = players.try_for_each(|player| self.check_unmatched(uses, player)) {
            self.end_party(cx, serial, failure);
        } else if let Some(party) = self.parties.all.get_mut(&serial) {
            party.stage = Stage::Picked;
            cx.send(maker, Packet::Agree { party: serial, draft });
        }
    }

    pub(super) fn handle_returned(&mut self, cx: &mut Context, serial: Serial) {
        if let Some(party) = self.parties.all.get_mut(&serial) {
            party.stage = Stage::Waiting;
            self.review_party(cx, serial);
        }
    }

    /// Fails the parties that a lost maker had picked. Their instance may have started, so queueing
    /// them again could match them twice.
    pub(super) fn fail_parties_picked_by(&mut self, cx: &mut Context, maker: &NodeName) {
        let picked = |party: &Party| party.maker == *maker && matches!(party.stage, Stage::Picked);
        for serial in self.parties.select(picked) {
            let message = format!("node {maker} went down while it started the match; join again");
            self.fail_party(cx, serial, Code::NodeUnreachable.because(message));
        }
    }

    pub(super) fn abandon_parties(&mut self, cx: &mut Context, conn: ConnId) {
        for serial in self.parties.select(|party| party.conn == conn) {
            self.withdraw_party(cx, serial);
        }
    }
}
