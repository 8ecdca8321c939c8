//! `claim`: a ticket gives a zone the record in its seat, once.
//!
//! A player's client can be faster than their record. So a claim waits if the seat is kept. A kept seat
//! may also have expired, or gone in a restart, so a ticket is bad only once the vault has no grant left.

use super::seats::Occupant;
use crate::Node;
use crate::control::Control;
use crate::model::{Epoch, Record, TicketHash};
use crate::movement::Moves;
use crate::stored::{Arrival, Custody, Held, Pass, Serial};
use crate::timers::Timer;
use crate::vault::Question;
use crate::wire::reply::Claimed;
use crate::wire::request::Claim;
use crate::wire::{Code, Failure};
use crate::zone::{Caller, Handled};

enum Attempt {
    Claimed,
    InTransit,
}

impl Node {
    pub(crate) fn claim(&mut self, caller: &Caller, d: Claim) -> Handled {
        let ticket = d.ticket.hash();
        if let Attempt::InTransit = self.attempt_claim(caller, ticket)? {
            let serial = self.serial();
            self.await_record((ticket, serial), caller.clone());
            self.set_timer(Timer::Claim(ticket, serial), self.settings.timeouts.handshake);
        }
        Ok(())
    }

    fn await_record(&mut self, key: (TicketHash, Serial), caller: Caller) {
        self.seats.claims.insert(key, caller);
        if !self.seats.all.contains_key(&key.0) && self.journal.is_flowing() {
            self.ask_vault(Question::Granted(key.0, key.1));
        }
    }

    /// The vault had made so many grants when it heard of the claim.
    pub(crate) fn handle_granted(&mut self, ticket: TicketHash, serial: Serial, granted: u64) {
        if self.journal.has_taken(granted)
            && !self.seats.all.contains_key(&ticket)
            && let Some(caller) = self.seats.claims.remove(&(ticket, serial))
        {
            self.timers.cancel(&Timer::Claim(ticket, serial));
            self.fail(&caller, self.bad_ticket());
        }
    }

    fn attempt_claim(&mut self, caller: &Caller, ticket: TicketHash) -> Result<Attempt, Failure> {
        let Some(seat) = self.seats.all.get(&ticket) else {
            let may_come = self.journal.is_flowing() || self.records_may_come();
            return if may_come { Ok(Attempt::InTransit) } else { Err(self.bad_ticket()) };
        };
        let hosted = self.world_of(caller.conn, &seat.world).map_err(|_| self.bad_ticket())?;
        let (world, is_place, walk) =
            (hosted.name.clone(), hosted.terms.is_place(), seat.walk.clone());
        let entry = match &seat.occupant {
            Occupant::Record(player) => self.holdings.get(player).map_or(0, |held| held.entry),
            Occupant::Kept | Occupant::Pass(_) => 0,
        };
        let (mut record, arrival) = match seat.occupant.clone() {
            Occupant::Kept => return Ok(Attempt::InTransit),
            Occupant::Pass(pass) => self.admit_guest(*pass, is_place)?,
            Occupant::Record(player) => match self.let_go(&player) {
                Some(Held { record, custody: Custody::Seat(arrival) }) => (record, arrival),
                _ => unreachable!("a seat names a record only while that is held in it"),
            },
        };
        let gifts = self.open_gifts_in(&mut record);
        let claimed = Claimed {
            player: &record.player,
            name: &record.name,
            epoch: record.epoch,
            state: &record.state,
            world: &world,
            from_world: &arrival.from_world,
            at: &arrival.at,
            data: &arrival.data,
            inbox: &record.belongings.mail.inbox,
        };
        self.reply(caller, &claimed);
        let (player, epoch) = (record.player.clone(), record.epoch);
        self.hold(record, Custody::World(world), entry);
        if !gifts.is_empty() {
            self.keep([(&player, 0)]);
            self.tell_gifts(&player, &gifts);
        }
        if let Some(walk) = walk {
            // Behind the reply, so that the zone hears of no course before it has the player.
            self.send(&self.name(), Control::Moves(Moves::Resume { player, epoch, walk: *walk }));
        }
        self.counters.claims += 1;
        Ok(Attempt::Claimed)
    }

    /// Whether a record may be on its way to a seat that this node has forgotten in a restart.
    pub(crate) fn records_may_come(&self) -> bool {
        let is_settled = self.seats.caught_up || self.settings.vault.is_none();
        !is_settled && self.now.mono.since(self.booted) < self.settings.timeouts.ticket
    }

    /// Makes a guest of a pass. An earlier visit of theirs ends; a real record is never displaced.
    fn admit_guest(&mut self, pass: Pass, is_place: bool) -> Result<(Record, Arrival), Failure> {
        let Pass { player, name, arrival, epoch } = pass;
        self.check_not_banned(&player)?;
        let here = self.holdings.get(&player).map(|held| &held.record);
        let seen = self.roster.get(&player).map(|seen| &seen.presence);
        if here.is_some_and(|record| !record.guest) || seen.is_some_and(|seen| !seen.guest) {
            let message = format!("player {player} is logged in; move them with `handoff`");
            let world = seen.map(|seen| &seen.world);
            return Err(Code::AlreadyOnline.because(message).with("world", world));
        }
        let known = here.map(|record| record.epoch).max(seen.map(|seen| seen.epoch));
        if epoch.is_some() && epoch <= known {
            return Err(self.bad_ticket());
        }
        let is_placed = is_place && epoch.is_some();
        let epoch = epoch.unwrap_or_else(|| Epoch::of_guest(self.now.wall, known));
        self.supersede(&player);
        self.unseat(arrival.ticket);
        let mut record = Record::new(player, name, epoch, self.now.wall);
        record.guest = true;
        if is_placed {
            record.place(&arrival.world, arrival.at.clone());
        }
        Ok((record, arrival))
    }

    fn bad_ticket(&self) -> Failure {
        let message =
            "the ticket is used, expired, unknown or for another world; send the player to `login`";
        Code::BadTicket.because(message).with("login", self.atlas.login_address())
    }

    pub(super) fn retry_claims(&mut self, ticket: TicketHash) {
        let waiting = self.seats.claims.range((ticket, Serial(0))..=(ticket, Serial(u64::MAX)));
        for key in waiting.map(|(key, _)| *key).collect::<Vec<_>>() {
            self.retry_claim(key, None);
        }
    }

    pub(crate) fn claim_timed_out(&mut self, ticket: TicketHash, serial: Serial) {
        let failure = Code::InTransit.because("the record has not arrived yet; claim again");
        self.retry_claim((ticket, serial), Some(failure));
    }

    /// Tries a waiting claim again. If it must still wait, it does, unless it is to fail `or_else`.
    fn retry_claim(&mut self, key: (TicketHash, Serial), or_else: Option<Failure>) {
        let Some(caller) = self.seats.claims.remove(&key) else {
            return;
        };
        match (self.attempt_claim(&caller, key.0), or_else) {
            (Ok(Attempt::InTransit), None) => return self.await_record(key, caller),
            (Ok(Attempt::Claimed), _) => {}
            (Ok(Attempt::InTransit), Some(failure)) | (Err(failure), _) => {
                self.fail(&caller, failure)
            }
        }
        self.timers.cancel(&Timer::Claim(key.0, key.1));
    }

    /// Notices when the vault's grants have caught up, and asks about the claims that have waited.
    pub(crate) fn review_claims(&mut self) {
        if !self.seats.caught_up && self.journal.has_caught_up() {
            self.seats.caught_up = true;
            for key in self.seats.claims.keys().copied().collect::<Vec<_>>() {
                self.retry_claim(key, None);
            }
        }
    }
}
