//! The state of a zone: its unanswered requests, and the players and worlds that it has by the
//! replies so far.
//!
//! Every request is settled exactly once. One that is safe to repeat waits through any outage.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use tokio::sync::oneshot;

use super::Event;
use super::events::EventSender;
use super::holdings::{Action, AffectedPlayers, Holdings, Moment};
use super::player::Held;
use super::registrations::{Registrations, world_in};
use crate::model::limits::named;
use crate::model::{Json, PlayerId, WorldName};
use crate::wire::Failure;
use crate::wire::packet::to_body;
use crate::wire::reply::Done;
use crate::{Code, Error, Lost, Packet, Refusal};

/// An upper bound on the bytes that a packet has beside its command and its fields.
const ENVELOPE_BYTES: usize = 128;

/// A reply and, for a login or a claim, the player that it gives to this zone.
pub(super) type Answer = Result<(Packet, Option<Arc<Held>>), Error>;

/// What becomes of a request that is unanswered when its connection ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Retry {
    WithOp,
    AsItIs,
    Never,
}

#[derive(Debug, Clone)]
pub(super) struct Call {
    pub command: String,
    pub body: Json,
    pub retry: Retry,
}

#[derive(Debug)]
enum Waiter {
    Game(oneshot::Sender<Answer>),
    Autosave(oneshot::Sender<Answer>),
    Resumption,
    Nobody,
}

#[derive(Debug)]
struct Pending {
    call: Call,
    affected: AffectedPlayers,
    waiter: Waiter,
}

/// A departure that waits for a trade or mail of its players. A player has one at most.
#[derive(Debug)]
struct Deferred {
    call: Call,
    party: Vec<Arc<Held>>,
    waiter: oneshot::Sender<Answer>,
}

#[derive(Debug)]
pub(super) struct ZoneState {
    pub holdings: Holdings,
    pub registrations: Registrations,
    pub online: bool,
    closed: Option<Lost>,
    pub sender: EventSender,
    deferred: Vec<Deferred>,
    /// The unanswered requests by serial number. The number is also the request's `op`.
    pending: BTreeMap<u64, Pending>,
    pending_bytes: usize,
    last_serial: u64,
    unsent: VecDeque<u64>,
    /// How many of the requests that restore the zone after a reconnection are still unanswered.
    resuming: usize,
}

impl ZoneState {
    pub fn new(sender: EventSender) -> Self {
        Self {
            holdings: Holdings::default(),
            registrations: Registrations::default(),
            online: true,
            closed: None,
            sender,
            deferred: Vec::new(),
            pending: BTreeMap::new(),
            pending_bytes: 0,
            last_serial: 0,
            unsent: VecDeque::new(),
            resuming: 0,
        }
    }

    /// Whether the game may add a request.
    pub fn check_room(&self) -> Result<(), Refusal> {
        let (count, bytes) = (self.pending.len() + 1, self.pending_bytes);
        Failure::check_count("unanswered requests", count, named::CLIENT_REQUESTS)
            .and(Failure::check_count("bytes unanswered", bytes, named::CLIENT_REQUEST_BYTES))
            .map_err(Refusal::ours)
    }

    /// Queues a request whose answer is awaited, and whose fields were made at that moment.
    pub fn ask(&mut self, call: Call, made: Moment) -> oneshot::Receiver<Answer> {
        let (waiter, answer) = oneshot::channel();
        self.admit(call, made, waiter);
        answer
    }

    fn admit(&mut self, call: Call, made: Moment, waiter: oneshot::Sender<Answer>) {
        match self.screen(call, made) {
            Ok(call) => match self.holdings.defer(&call.command, &call.body) {
                Some(party) => self.deferred.push(Deferred { call, party, waiter }),
                None => self.queue(call, made, Waiter::Game(waiter)),
            },
            Err(error) => drop(waiter.send(Err(error))),
        }
    }

    fn screen(&mut self, mut call: Call, made: Moment) -> Result<Call, Error> {
        call.body = self.holdings.screen(&call.command, call.body, made).map_err(Refusal::ours)?;
        self.check(call)
    }

    /// Gives each deferred departure another try, now that a save has been answered.
    fn resume_deferred(&mut self, refused: &[PlayerId]) {
        for Deferred { call, party, waiter } in std::mem::take(&mut self.deferred) {
            let now = self.holdings.moment();
            if party.iter().any(|held| refused.contains(&held.id)) {
                // While they are frozen, `screen` keeps their state back.
                self.admit(call, now, waiter);
                self.holdings.thaw(&party);
            } else {
                self.holdings.thaw(&party);
                self.admit(call, now, waiter);
            }
            party.iter().for_each(|held| self.holdings.review(&held.id, false));
        }
    }

    /// The worlds that the node has, or may be about to have, from this zone.
    pub fn worlds(&self) -> BTreeSet<WorldName> {
        let calls = self.pending.values().map(|pending| &pending.call);
        let asked = calls.filter(|call| call.command == "world-register");
        let asked = asked.filter_map(|call| world_in(&call.body).ok());
        self.registrations.worlds.keys().cloned().chain(asked).collect()
    }

    pub fn autosave(&mut self, body: Json) -> Result<oneshot::Receiver<Answer>, Error> {
        let (waiter, answer) = oneshot::channel();
        let call = Call { command: "save".into(), body, retry: Retry::Never };
        self.queue(self.check(call)?, self.holdings.moment(), Waiter::Autosave(waiter));
        Ok(answer)
    }

    pub fn autosave_failed(&mut self, party: &[Arc<Held>], error: &Error) {
        party.iter().for_each(|held| self.holdings.save_failed(&held.id, held.epoch, error));
        self.run_actions();
    }

    /// Queues a request of the library's own, which a full queue must not keep out.
    fn post(&mut self, command: String, body: Json, retry: Retry, waiter: Waiter) {
        match self.check(Call { command, body, retry }) {
            Ok(call) => self.queue(call, self.holdings.moment(), waiter),
            Err(error) => report(&error),
        }
    }

    fn check(&self, call: Call) -> Result<Call, Error> {
        self.closed.clone().map_or(Ok(()), Err)?;
        // The node ends the connection at a longer frame, and would again at each repeat.
        let size = call.command.len() + call.body.size() + ENVELOPE_BYTES;
        Failure::check_size("the request", size, named::FRAME_BYTES).map_err(Refusal::ours)?;
        Ok(call)
    }

    fn queue(&mut self, call: Call, made: Moment, waiter: Waiter) {
        self.last_serial += 1;
        self.pending_bytes += call.body.size();
        self.resuming += usize::from(matches!(waiter, Waiter::Resumption));
        let affected = match waiter {
            // It is no trade, and its states must not replace those that the game has set since.
            Waiter::Autosave(_) => AffectedPlayers::default(),
            _ => self.holdings.asked(&call.command, &call.body, made),
        };
        self.pending.insert(self.last_serial, Pending { call, affected, waiter });
        self.unsent.push_back(self.last_serial);
    }

    pub fn next_unsent(&mut self) -> Option<(u64, Call)> {
        let serial = self.unsent.pop_front()?;
        Some((serial, self.pending.get(&serial)?.call.clone()))
    }

    pub fn ping(&mut self) {
        self.post("ping".into(), to_body(&Done {}), Retry::Never, Waiter::Nobody);
    }

    /// Logs out a player whom the game no longer waits for.
    pub fn give_back(&mut self, answer: Answer) {
        if let Ok((_, Some(held))) = answer {
            self.holdings.actions.push_back(Action::Release(held.entry()));
            self.run_actions();
        }
    }

    pub fn settle(&mut self, serial: u64, outcome: Result<Packet, Error>) {
        let Some(Pending { call, affected, waiter }) = self.pending.remove(&serial) else { return };
        self.pending_bytes -= call.body.size();
        let refused = if outcome.is_err() { affected.ids() } else { Vec::new() };
        let granted = self.holdings.answered((&call.command, &call.body), affected, &outcome);
        if call.command == "save" {
            self.resume_deferred(&refused);
        }
        if let Ok(reply) = &outcome
            && let Err(error) = self.succeeded(&call, reply)
        {
            report(&error.into());
        }
        self.run_actions();
        match (waiter, outcome) {
            (Waiter::Game(waiter) | Waiter::Autosave(waiter), outcome) => {
                if let Err(unwanted) = waiter.send(outcome.map(|reply| (reply, granted))) {
                    self.give_back(unwanted);
                }
            }
            (Waiter::Resumption, outcome) => self.restored(&call, outcome.err()),
            (Waiter::Nobody, outcome) => outcome.err().iter().for_each(report),
        }
    }

    fn succeeded(&mut self, call: &Call, reply: &Packet) -> serde_json::Result<()> {
        match call.command.as_str() {
            "world-register" => self.holdings.reconcile(&world_in(&call.body)?, Some(reply)),
            "world-unregister" => self.holdings.unregistered(&world_in(&call.body)?),
            _ => {}
        }
        self.registrations.succeeded(&call.command, &call.body, reply)
    }

    pub fn hear(&mut self, event: Packet) {
        self.registrations.heard(&event);
        if event.from() == "evict"
            && let Err(error) = self.holdings.evict(&event)
        {
            report(&error.into());
        }
        self.sender.pass_on(event);
        self.run_actions();
    }

    fn run_actions(&mut self) {
        while let Some(action) = self.holdings.actions.pop_front() {
            match action {
                Action::Lost(held, reason) => {
                    let player = held.id.as_str().into();
                    self.sender.send(Event::PlayerLost { player, epoch: held.epoch, reason });
                }
                Action::Release(entry) => {
                    self.post("logout".into(), to_body(&entry), Retry::WithOp, Waiter::Nobody);
                }
            }
        }
    }

    pub fn disconnected(&mut self, cause: Lost) {
        self.online = false;
        self.abandon(&cause, |retry| retry == Retry::Never);
        self.sender.send(Event::Disconnected(cause));
    }

    /// Registers the worlds, courses and subscriptions again on a new connection, and then repeats
    /// the unanswered requests.
    pub fn resume(&mut self) {
        let waiting = Vec::from_iter(self.pending.keys().copied());
        self.online = true;
        self.unsent.clear();
        let requests = (self.registrations.world_requests())
            .chain(self.holdings.courses())
            .chain(self.registrations.channel_requests())
            .chain(self.registrations.watch_requests())
            // The last reply causes `Event::Resumed`, so there must be at least one request.
            .chain([("ping".into(), to_body(&Done {}))]);
        for (command, body) in Vec::from_iter(requests) {
            self.post(command, body, Retry::Never, Waiter::Resumption);
        }
        self.unsent.extend(waiting);
    }

    fn restored(&mut self, call: &Call, error: Option<Error>) {
        self.resuming -= 1;
        match (error, world_in(&call.body)) {
            (Some(Error::Refused(refusal)), Ok(world)) if call.command == "world-register" => {
                self.registrations.worlds.remove(&world);
                self.holdings.reconcile(&world, None);
                self.run_actions();
                self.sender.send(Event::WorldLost { world: world.as_str().into(), refusal });
            }
            (error, _) => error.iter().for_each(report),
        }
        if self.resuming == 0 && self.online {
            self.sender.send(Event::Resumed);
        }
    }

    /// Ends the zone, for a `fault` or because the game has asked.
    pub fn close(&mut self, fault: Option<Lost>) {
        let cause = self.closed.get_or_insert(fault.clone().unwrap_or(Lost::Closed)).clone();
        self.online = false;
        self.abandon(&cause, |_| true);
        self.registrations.worlds.clear();
        self.holdings.closed();
        self.run_actions();
        fault.into_iter().for_each(|fault| self.sender.send(Event::Closed(fault)));
        self.sender.end();
    }

    fn abandon(&mut self, cause: &Lost, which: impl Fn(Retry) -> bool) {
        let abandoned = self.pending.iter().filter(|(_, pending)| which(pending.call.retry));
        for serial in Vec::from_iter(abandoned.map(|(serial, _)| *serial)) {
            self.settle(serial, Err(cause.clone().into()));
        }
    }
}

/// Logs the failure of a request that no caller awaits.
fn report(error: &Error) {
    if !matches!(error, Error::Lost(_)) && error.code() != Some(Code::NotYours) {
        tracing::warn!("a request of the zonemesh client has failed: {error}");
    }
}
