//! The parties of this node's own connections. Each ends exactly once: it is matched, it fails, it
//! is cancelled, or its connection ends.

use std::collections::{BTreeMap, BTreeSet};

use super::Alarm;
use super::protocol::{Entry, Packet};
use crate::model::limits::named;
use crate::model::{Moment, NodeName, PlayerId, Queue, QueueName};
use crate::stored::Serial;
use crate::timers::Timer;
use crate::wire::matchmaker::{MatchFailed, MatchJoin};
use crate::wire::reply::Done;
use crate::wire::{Code, Failure};
use crate::zone::{Caller, Handled};
use crate::{ConnId, Node};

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
    Joining(Caller),
    Waiting,
    /// It has agreed to a match, and is its maker's until that says what came of it.
    Picked,
}

#[derive(Debug, Default)]
pub(super) struct Parties {
    all: BTreeMap<Serial, Party>,
    by_player: BTreeMap<PlayerId, Serial>,
}

impl Parties {
    pub fn of(&self, player: &PlayerId) -> Option<(Serial, &Party)> {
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

impl Node {
    pub(crate) fn match_join(&mut self, caller: &Caller, d: MatchJoin) -> Handled {
        let MatchJoin { queue, players, rating } = d;
        let queue = self.matchmaker.queue(&queue)?;
        check_fit(queue, &players)?;
        let (parties, mut seen) = (&self.matchmaker.parties, BTreeSet::new());
        for player in &players {
            if !seen.insert(player) {
                return Err(Code::BadRequest.because(format!("player {player} is listed twice")));
            }
            if let Some((_, party)) = parties.of(player) {
                return Err(already_queued(player, &party.queue));
            }
            self.check_unmatched(player)?;
        }
        let count = parties.by_player.len() + players.len();
        Failure::check_count("queued players", count, named::QUEUED_PLAYERS)?;
        self.enter_party(Party {
            conn: caller.conn,
            queue: queue.name.clone(),
            players,
            stage: Stage::Joining(caller.clone()),
            rating,
            since: self.now.mono,
            maker: self.matchmaker.maker_node().unwrap_or(&self.settings.name).clone(),
        });
        Ok(())
    }

    fn enter_party(&mut self, party: Party) {
        let serial = self.serial();
        let entry = Entry {
            queue: party.queue.clone(),
            players: party.players.clone(),
            rating: party.rating,
            waited_ms: self.now.mono.since(party.since).as_millis() as u64,
        };
        self.send_match(&party.maker, Packet::Join(serial, entry));
        let parties = &mut self.matchmaker.parties;
        parties.by_player.extend(party.players.iter().map(|player| (player.clone(), serial)));
        parties.all.insert(serial, party);
        self.review_party(serial);
    }

    pub(super) fn take_party(&mut self, serial: Serial) -> Option<Party> {
        self.timers.cancel(&Timer::Matchmaker(Alarm::Party(serial)));
        let parties = &mut self.matchmaker.parties;
        let party = parties.all.remove(&serial)?;
        for player in &party.players {
            parties.by_player.remove(player);
        }
        Some(party)
    }

    /// Takes a party out, here and at its maker.
    pub(super) fn withdraw_party(&mut self, serial: Serial) -> Option<Party> {
        let party = self.take_party(serial)?;
        self.send_match(&party.maker, Packet::Leave(serial));
        Some(party)
    }

    fn end_party(&mut self, serial: Serial, failure: Failure) {
        if let Some(party) = self.withdraw_party(serial) {
            self.tell_failure(party, failure);
        }
    }

    /// For a party that its maker no longer has.
    pub(super) fn fail_party(&mut self, serial: Serial, failure: Failure) {
        if let Some(party) = self.take_party(serial) {
            self.tell_failure(party, failure);
        }
    }

    pub(super) fn tell_failure(&mut self, party: Party, failure: Failure) {
        let Party { conn, queue, players, stage, .. } = &party;
        if let Stage::Joining(caller) = stage {
            return self.fail(caller, failure);
        }
        let (reason, message) = (failure.error, &failure.message);
        self.tell(*conn, &MatchFailed { queue, players, reason, message });
    }

    pub(super) fn review_parties(&mut self) {
        for serial in self.matchmaker.parties.select(|_| true) {
            self.review_party(serial);
        }
    }

    /// Ends a party that can wait no longer, and has one that can follow the maker.
    pub(super) fn review_party(&mut self, serial: Serial) {
        let party = self.matchmaker.parties.all.get(&serial);
        let Some(party) = party.filter(|party| !matches!(party.stage, Stage::Picked)) else {
            return;
        };
        let maker = self.matchmaker.maker_node().filter(|maker| **maker != party.maker).cloned();
        match (self.deadline_of(party), maker) {
            (Ok(deadline), None) => {
                self.timers.set(Timer::Matchmaker(Alarm::Party(serial)), deadline)
            }
            (Ok(_), Some(maker)) => {
                if let Some(party) = self.withdraw_party(serial) {
                    self.enter_party(Party { maker, ..party });
                }
            }
            (Err(failure), _) => self.end_party(serial, failure),
        }
    }

    fn deadline_of(&self, party: &Party) -> Result<Moment, Failure> {
        let queue = self.matchmaker.queue(&party.queue)?;
        check_fit(queue, &party.players)?;
        Some(party.since + queue.timeout).filter(|at| *at > self.now.mono).ok_or_else(|| {
            let timeout = humantime::format_duration(queue.timeout);
            Code::Timeout.because(format!("no match within {timeout}; join again to wait on"))
        })
    }

    pub(super) fn handle_admitted(&mut self, serial: Serial) {
        if let Some(party) = self.matchmaker.parties.all.get_mut(&serial)
            && let Stage::Joining(caller) = std::mem::replace(&mut party.stage, Stage::Waiting)
        {
            self.reply(&caller, &Done {});
        }
    }

    /// A player may have got another maker's match meanwhile, which began during a partition.
    pub(super) fn handle_picked(&mut self, maker: &NodeName, serial: Serial, draft: Serial) {
        let party = self.matchmaker.parties.all.get(&serial);
        let mut players = party.into_iter().flat_map(|party| &party.players);
        if let Err(failure) = players.try_for_each(|player| self.check_unmatched(player)) {
            self.end_party(serial, failure);
        } else if let Some(party) = self.matchmaker.parties.all.get_mut(&serial) {
            party.stage = Stage::Picked;
            self.send_match(maker, Packet::Agree { party: serial, draft });
        }
    }

    pub(super) fn handle_returned(&mut self, serial: Serial) {
        if let Some(party) = self.matchmaker.parties.all.get_mut(&serial) {
            party.stage = Stage::Waiting;
            self.review_party(serial);
        }
    }

    /// Their instance may have started, so to queue them again could match them twice.
    pub(super) fn fail_parties_picked_by(&mut self, maker: &NodeName) {
        let picked = |party: &Party| party.maker == *maker && matches!(party.stage, Stage::Picked);
        for serial in self.matchmaker.parties.select(picked) {
            let message = format!("node {maker} went down while it started the match; join again");
            self.fail_party(serial, Code::NodeUnreachable.because(message));
        }
    }

    pub(super) fn abandon_parties(&mut self, conn: ConnId) {
        for serial in self.matchmaker.parties.select(|party| party.conn == conn) {
            self.withdraw_party(serial);
        }
    }
}
