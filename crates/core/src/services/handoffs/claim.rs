//! `claim`: a ticket gives a zone the record in its seat, once.
//!
//! A player's client can be faster than their record. So a claim waits if the seat is kept. A kept seat
//! may also have expired, or gone in a restart, so a ticket is bad only once the vault has no grant
//! left.

use super::{Handoffs, Uses};
use crate::ConnId;
use crate::context::{Caller, Context, Handled};
use crate::model::{Epoch, Json, Locale, PlayerId, Record, TicketHash, WorldName};
use crate::net::stream::Lane;
use crate::players::Occupant;
use crate::stored::{Arrival, Custody, Held, Pass, Serial};
use crate::vault::Question;
use crate::wire::reply::Claimed;
use crate::wire::request::Claim;
use crate::wire::{Code, Failure};

/// What a claim shows for its seat.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Proof {
    Ticket(TicketHash),
    /// The zone has authenticated the player itself.
    Player(PlayerId),
}

impl Proof {
    /// The ticket of the seat that this gives the connection a claim to, if there is one yet.
    fn ticket(&self, uses: &Uses, conn: ConnId) -> Option<TicketHash> {
        match self {
            Self::Ticket(ticket) => uses.players.seat_of(*ticket).map(|_| *ticket),
            Self::Player(player) => {
                uses.players.ticket_of(player, |world| claims_by_player(uses, conn, world))
            }
        }
    }
}

fn claims_by_player(uses: &Uses, conn: ConnId, world: &WorldName) -> bool {
    uses.worlds.world_of(conn, world).is_ok_and(|hosted| hosted.options.claim_by_player)
}

enum Attempt {
    Claimed,
    InTransit,
}

impl Handoffs {
    /// Stores players who have come for their seats. They are stored whatever has happened to those
    /// seats or to their world, since the vault now names this node as their holder.
    pub(super) fn seat_party(
        &self,
        cx: &mut Context,
        uses: &mut Uses,
        players: Vec<(Record, Arrival)>,
        data: &Option<Json>,
        entry: u64,
    ) {
        for (record, arrival) in players {
            let proofs = [Proof::Ticket(arrival.ticket), Proof::Player(record.player.clone())];
            uses.players.supersede(cx, &record.player);
            uses.players.hold(
                cx,
                record,
                Custody::Seat(Arrival { data: data.clone(), ..arrival }),
                entry,
            );
            for proof in proofs {
                let all = (proof.clone(), Serial(0))..=(proof, Serial(u64::MAX));
                for (proof, claim) in self.claims_by_proof.range(all) {
                    self.retry_claim(cx, uses, proof, *claim);
                }
            }
        }
    }

    pub(super) fn claim(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        caller: &Caller,
        d: Claim,
    ) -> Handled {
        let proof = match (d.ticket, d.player) {
            (Some(ticket), None) => Proof::Ticket(ticket.hash()),
            (None, Some(player)) => {
                if !cx
                    .conns
                    .worlds_of(caller.conn)
                    .any(|it| claims_by_player(uses, caller.conn, it))
                {
                    let message = "give the `ticket`, or register the world with `claim_by_player`";
                    return Err(Code::Forbidden.because(message));
                }
                Proof::Player(player)
            }
            _ => return Err(Code::BadRequest.because("give either `ticket` or `player`")),
        };
        if let Attempt::InTransit = self.attempt_claim(cx, uses, caller, &proof)? {
            let claim = cx.defer(caller);
            cx.wake_after(claim, cx.settings.timeouts.handshake);
            self.ask_about_grants(cx, uses, &proof, claim);
            self.claims.insert(claim, proof.clone());
            self.claims_by_proof.insert((proof, claim));
        }
        Ok(())
    }

    fn is_unknown(&self, cx: &Context, uses: &Uses, proof: &Proof, claim: Serial) -> bool {
        cx.caller_of(claim).is_some_and(|caller| proof.ticket(uses, caller.conn).is_none())
    }

    fn ask_about_grants(&self, cx: &mut Context, uses: &Uses, proof: &Proof, claim: Serial) {
        if self.is_unknown(cx, uses, proof, claim) && cx.journal.is_flowing() {
            cx.send_to_vault(Question::Granted { claim, has_restarted: cx.has_just_started() });
        }
    }

    /// Refuses the claims whose tickets are still unknown, though every grant has come that the vault
    /// had made when it heard of them.
    pub(super) fn refuse_unknown_tickets(&mut self, cx: &mut Context, uses: &Uses) {
        while let Some(&(granted, claim)) = self.awaiting_grants.first()
            && cx.journal.has_taken(granted)
        {
            self.awaiting_grants.pop_first();
            if self.claims.get(&claim).is_some_and(|proof| self.is_unknown(cx, uses, proof, claim))
            {
                cx.fail_request(claim, self.bad_ticket(uses));
            }
        }
    }

    fn retry_claim(&self, cx: &mut Context, uses: &mut Uses, proof: &Proof, claim: Serial) {
        let Some(caller) = cx.caller_of(claim).cloned() else { return };
        match self.attempt_claim(cx, uses, &caller, proof) {
            Ok(Attempt::InTransit) => self.ask_about_grants(cx, uses, proof, claim),
            Ok(Attempt::Claimed) => drop(cx.finish(claim)),
            Err(failure) => cx.fail_request(claim, failure),
        }
    }

    pub(super) fn retry_all_claims(&mut self, cx: &mut Context, uses: &mut Uses) {
        self.awaiting_grants.clear();
        self.claims.iter().for_each(|(claim, proof)| self.retry_claim(cx, uses, proof, *claim));
    }

    pub(super) fn claim_timed_out(
        &self,
        cx: &mut Context,
        uses: &mut Uses,
        proof: &Proof,
        claim: Serial,
    ) {
        let later = match *proof {
            // Its repeat would only go to the back of the vault's queue, and time out again.
            _ if self.is_unknown(cx, uses, proof, claim) => {
                cx.extended_vault_deadline(Lane::Records)
            }
            Proof::Ticket(ticket) => uses.players.extended_seat_deadline(cx, ticket),
            Proof::Player(_) => None,
        };
        if let Some(later) = later {
            return cx.wake_at(claim, later);
        }
        self.retry_claim(cx, uses, proof, claim);
        cx.fail_request(
            claim,
            Code::InTransit.because("the record has not arrived yet; claim again"),
        );
    }

    pub(super) fn forget_claim(&mut self, claim: Serial) {
        if let Some(proof) = self.claims.remove(&claim) {
            self.claims_by_proof.remove(&(proof, claim));
        }
    }

    fn attempt_claim(
        &self,
        cx: &mut Context,
        uses: &mut Uses,
        caller: &Caller,
        proof: &Proof,
    ) -> Result<Attempt, Failure> {
        let ticket = proof.ticket(uses, caller.conn);
        let Some((ticket, seat)) = ticket.zip(ticket.and_then(|it| uses.players.seat_of(it)))
        else {
            // A seat that is only kept does not know its player.
            let may_be_kept = matches!(proof, Proof::Player(_)) && uses.players.expects_anyone();
            let may_come = cx.journal.is_flowing() || cx.records_may_come() || may_be_kept;
            return if may_come { Ok(Attempt::InTransit) } else { Err(self.bad_ticket(uses)) };
        };
        let hosted = uses
            .worlds
            .world_of(caller.conn, &seat.site.world)
            .map_err(|_| self.bad_ticket(uses))?;
        let (site, locale) = (hosted.site(), hosted.locale());
        let entry = match &seat.occupant {
            Occupant::Record(player) => uses.players.get(player).map_or(0, |held| held.entry),
            Occupant::Kept | Occupant::Pass(_) => 0,
        };
        let (mut record, arrival) = match seat.occupant.clone() {
            Occupant::Kept => return Ok(Attempt::InTransit),
            Occupant::Pass(pass) => self.admit_guest(cx, uses, *pass, locale)?,
            Occupant::Record(player) => match uses.players.let_go(cx, &player) {
                Some(Held { record, custody: Custody::Seat(arrival) }) => (record, arrival),
                _ => unreachable!("a seat names a record only while that is held in it"),
            },
        };
        let gifts = uses.players.open_gifts_in(cx, &mut record);
        let claimed = Claimed {
            player: &record.player,
            name: &record.name,
            epoch: record.epoch,
            state: &record.state,
            world: &site.world,
            from_world: &arrival.from_world,
            at: &arrival.at,
            data: &arrival.data,
            inbox: &record.belongings.mail.inbox,
        };
        cx.reply(caller, &claimed);
        let (player, epoch) = (record.player.clone(), record.epoch);
        uses.players.hold(cx, record, site.into(), entry);
        if !gifts.is_empty() {
            uses.players.keep(cx, [(&player, 0)], None);
            uses.players.tell_gifts(cx, &player, &gifts);
        }
        uses.movement.resume_after_claim(cx, ticket, player, epoch);
        cx.counters.claims += 1;
        Ok(Attempt::Claimed)
    }

    /// Makes a guest of a pass. An earlier visit of theirs ends; a real record is never displaced.
    fn admit_guest(
        &self,
        cx: &mut Context,
        uses: &mut Uses,
        pass: Pass,
        locale: Option<Locale>,
    ) -> Result<(Record, Arrival), Failure> {
        let Pass { player, name, arrival, epoch } = pass;
        uses.moderation.check_not_banned(cx, &player)?;
        let here = uses.players.get(&player).map(|held| &held.record);
        let seen = uses.players.roster().get(&player).map(|seen| &seen.presence);
        if here.is_some_and(|record| !record.guest) || seen.is_some_and(|seen| !seen.guest) {
            let message = format!("player {player} is logged in; move them with `handoff`");
            let world = seen.map(|seen| &seen.world);
            return Err(Code::AlreadyOnline.because(message).with("world", world));
        }
        let known = here.map(|record| record.epoch).max(seen.map(|seen| seen.epoch));
        if epoch.is_some() && epoch <= known {
            return Err(self.bad_ticket(uses));
        }
        let locale = locale.filter(|_| epoch.is_some());
        let epoch = epoch.unwrap_or_else(|| Epoch::of_guest(cx.now.wall, known));
        uses.players.supersede(cx, &player);
        uses.players.unseat(cx, arrival.ticket);
        let mut record = Record::new(player, name, epoch, cx.now.wall);
        record.guest = true;
        if let Some(locale) = locale {
            record.place(locale, arrival.at.clone());
        }
        Ok((record, arrival))
    }

    fn bad_ticket(&self, uses: &Uses) -> Failure {
        let message =
            "the ticket is used, expired, unknown or for another world; send the player to `login`";
        Code::BadTicket.because(message).with("login", uses.worlds.login_address())
    }
}
