//! A zone's books: its unanswered requests, and what they have made of its players and worlds.
//!
//! Every request is settled exactly once. One that is safe to repeat waits through any outage.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use tokio::sync::oneshot;

use super::Event;
use super::events::Teller;
use super::holdings::{Chore, Holdings, Named};
use super::player::Held;
use super::standing::{Standing, world_in};
use crate::model::Json;
use crate::model::limits::named;
use crate::wire::Failure;
use crate::wire::packet::to_body;
use crate::wire::reply::Done;
use crate::{Code, Error, Lost, Packet, Refusal};

/// More than a request adds to its command and its fields.
const ENVELOPE_BYTES: usize = 128;

/// A reply, and the player whom it grants.
pub(super) type Answer = Result<(Packet, Option<Arc<Held>>), Error>;

/// What becomes of a request that is unanswered when its connection ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Retry {
    WithOp,
    AsItIs,
    Never,
}

#[derive(Debug, Clone)]
pub(super) struct Order {
    pub command: String,
    pub body: Json,
    pub retry: Retry,
}

#[derive(Debug)]
enum Asker {
    Game(oneshot::Sender<Answer>),
    Resumption,
    Nobody,
}

#[derive(Debug)]
struct Pending {
    order: Order,
    named: Named,
    asker: Asker,
}

#[derive(Debug)]
pub(super) struct Book {
    pub holdings: Holdings,
    pub standing: Standing,
    pub online: bool,
    closed: Option<Lost>,
    teller: Teller,
    /// By their serial numbers, which are their `op` too.
    pending: BTreeMap<u64, Pending>,
    pending_bytes: usize,
    last_serial: u64,
    unsent: VecDeque<u64>,
    /// The unanswered requests of the resumption.
    resuming: usize,
}

impl Book {
    pub fn new(teller: Teller) -> Self {
        Self {
            holdings: Holdings::default(),
            standing: Standing::default(),
            online: true,
            closed: None,
            teller,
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

    /// Queues a request whose answer is awaited.
    pub fn ask(&mut self, order: Order) -> Result<oneshot::Receiver<Answer>, Error> {
        let (asker, answer) = oneshot::channel();
        self.queue(order, Asker::Game(asker))?;
        Ok(answer)
    }

    /// Queues a request of the library's own, which a full queue must not keep out.
    fn post(&mut self, command: String, body: Json, retry: Retry, asker: Asker) {
        if let Err(error) = self.queue(Order { command, body, retry }, asker) {
            report(&error);
        }
    }

    fn queue(&mut self, order: Order, asker: Asker) -> Result<(), Error> {
        self.closed.clone().map_or(Ok(()), Err)?;
        // The node ends the connection at a longer frame, and would again at each repeat.
        let size = order.command.len() + order.body.size() + ENVELOPE_BYTES;
        Failure::check_size("the request", size, named::FRAME_BYTES).map_err(Refusal::ours)?;
        self.last_serial += 1;
        self.pending_bytes += order.body.size();
        self.resuming += usize::from(matches!(asker, Asker::Resumption));
        let named = self.holdings.asked(&order.command, &order.body);
        self.pending.insert(self.last_serial, Pending { order, named, asker });
        self.unsent.push_back(self.last_serial);
        Ok(())
    }

    pub fn next_unsent(&mut self) -> Option<(u64, Order)> {
        let serial = self.unsent.pop_front()?;
        Some((serial, self.pending.get(&serial)?.order.clone()))
    }

    pub fn ping(&mut self) {
        self.post("ping".into(), to_body(&Done {}), Retry::Never, Asker::Nobody);
    }

    /// Logs out a player whom the game no longer waits for.
    pub fn give_back(&mut self, answer: Answer) {
        if let Ok((_, Some(held))) = answer {
            self.holdings.chores.push_back(Chore::Release(held.entry()));
            self.do_chores();
        }
    }

    pub fn settle(&mut self, serial: u64, outcome: Result<Packet, Error>) {
        let Some(Pending { order, named, asker }) = self.pending.remove(&serial) else { return };
        self.pending_bytes -= order.body.size();
        let granted = self.holdings.answered((&order.command, &order.body), named, &outcome);
        if let Ok(reply) = &outcome
            && let Err(error) = self.succeeded(&order, reply)
        {
            report(&error.into());
        }
        self.do_chores();
        match (asker, outcome) {
            (Asker::Game(asker), outcome) => {
                if let Err(unwanted) = asker.send(outcome.map(|reply| (reply, granted))) {
                    self.give_back(unwanted);
                }
            }
            (Asker::Resumption, outcome) => self.restored(&order, outcome.err()),
            (Asker::Nobody, outcome) => outcome.err().iter().for_each(report),
        }
    }

    fn succeeded(&mut self, order: &Order, reply: &Packet) -> serde_json::Result<()> {
        match order.command.as_str() {
            "world-register" => self.holdings.reconcile(&world_in(&order.body)?, Some(reply)),
            "world-unregister" => self.holdings.unregistered(&world_in(&order.body)?),
            _ => {}
        }
        self.standing.succeeded(&order.command, &order.body, reply)
    }

    pub fn hear(&mut self, event: Packet) {
        self.standing.heard(&event);
        if event.from() == "evict"
            && let Err(error) = self.holdings.evict(&event)
        {
            report(&error.into());
        }
        self.teller.pass_on(event);
        self.do_chores();
    }

    fn do_chores(&mut self) {
        while let Some(chore) = self.holdings.chores.pop_front() {
            match chore {
                Chore::Lost(held, reason) => {
                    let player = held.id.as_str().into();
                    self.teller.tell(Event::PlayerLost { player, epoch: held.epoch, reason });
                }
                Chore::Release(entry) => {
                    self.post("logout".into(), to_body(&entry), Retry::WithOp, Asker::Nobody);
                }
            }
        }
    }

    pub fn disconnected(&mut self, cause: Lost) {
        self.online = false;
        self.abandon(&cause, |retry| retry == Retry::Never);
        self.teller.tell(Event::Disconnected(cause));
    }

    /// Starts a new connection with what it must be told, and then repeats the unanswered requests.
    pub fn resume(&mut self) {
        let waiting = Vec::from_iter(self.pending.keys().copied());
        self.online = true;
        self.unsent.clear();
        let requests = (self.standing.registrations())
            .chain(self.holdings.courses())
            .chain(self.standing.subscriptions())
            // So that a zone with nothing to restore is told too.
            .chain([("ping".into(), to_body(&Done {}))]);
        for (command, body) in Vec::from_iter(requests) {
            self.post(command, body, Retry::Never, Asker::Resumption);
        }
        self.unsent.extend(waiting);
    }

    fn restored(&mut self, order: &Order, error: Option<Error>) {
        self.resuming -= 1;
        match (error, world_in(&order.body)) {
            (Some(Error::Refused(refusal)), Ok(world)) if order.command == "world-register" => {
                self.standing.worlds.remove(&world);
                self.holdings.reconcile(&world, None);
                self.do_chores();
                self.teller.tell(Event::WorldLost { world: world.as_str().into(), refusal });
            }
            (error, _) => error.iter().for_each(report),
        }
        if self.resuming == 0 && self.online {
            self.teller.tell(Event::Resumed);
        }
    }

    /// Ends the zone, for a `fault` or because the game has asked.
    pub fn close(&mut self, fault: Option<Lost>) {
        let cause = self.closed.get_or_insert(fault.clone().unwrap_or(Lost::Closed)).clone();
        self.online = false;
        self.abandon(&cause, |_| true);
        self.standing.worlds.clear();
        self.holdings.closed();
        self.do_chores();
        fault.into_iter().for_each(|fault| self.teller.tell(Event::Closed(fault)));
        self.teller.end();
    }

    fn abandon(&mut self, cause: &Lost, which: impl Fn(Retry) -> bool) {
        let abandoned = self.pending.iter().filter(|(_, pending)| which(pending.order.retry));
        for serial in Vec::from_iter(abandoned.map(|(serial, _)| *serial)) {
            self.settle(serial, Err(cause.clone().into()));
        }
    }
}

/// For a failure that no caller awaits.
fn report(error: &Error) {
    if !matches!(error, Error::Lost(_)) && error.code() != Some(Code::NotYours) {
        tracing::warn!("a request of the zonemesh client has failed: {error}");
    }
}
