//! The players on this node: their records, their seats, and every change to them.
//!
//! A record here is in a seat or in a world. It gets here only by a grant of the vault, and each
//! change to it, its leaving too, is an entry of the journal. `services/logins` and
//! `services/handoffs` are the two ways in.

mod committing;
mod eviction;
mod gifts;
mod holdings;
mod letters;
mod repeats;
mod roster;
mod saving;
mod seats;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use self::committing::Loads;
use self::holdings::Holding;
pub(crate) use self::holdings::next_version;
pub(crate) use self::letters::{check_not_guest, check_outgoing, outgoing};
use self::roster::{Presence, Roster};
pub(crate) use self::saving::apply;
pub(crate) use self::seats::Occupant;
use self::seats::Seat;
use crate::context::Context;
use crate::model::{Epoch, NodeName, PlayerId, TicketHash};
use crate::net::channels::Channels;
use crate::part::{Command, Ended, Networked, NodeEvent, Part, Timed, Wake, commands};
use crate::stored::{Serial, Site, Stored};
use crate::vault::Answer;
use crate::wire::reply;
use crate::wire::request::OnePlayer;
use crate::worlds::Worlds;

#[derive(Debug, Default)]
pub(crate) struct Players {
    holdings: BTreeMap<PlayerId, Holding>,
    by_site: BTreeMap<Site, BTreeSet<PlayerId>>,
    /// How many of the holdings are in a world.
    in_worlds: usize,
    seats: BTreeMap<TicketHash, Seat>,
    /// The seats that are filled.
    seats_by_player: BTreeSet<(PlayerId, TicketHash)>,
    seats_kept: u64,
    seat_counts: BTreeMap<Site, usize>,
    roster: Roster,
    loads: Loads,
}

pub(crate) struct Uses<'a> {
    pub channels: &'a mut Channels,
    pub worlds: &'a Worlds,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Timer {
    /// The seat's ticket expires.
    Seat(TicketHash),
    /// The zone's time to log out a player who has been kicked is over.
    Evict(PlayerId),
    /// A player left a world for another, and has not been seen since.
    Traveller(PlayerId),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Packet {
    Present(Presence),
    /// The player is no longer there: `moving` to another world, or back in the vault.
    Left {
        player: PlayerId,
        epoch: Epoch,
        moving: bool,
    },
}

impl Players {
    pub fn roster(&self) -> &Roster {
        &self.roster
    }
}

impl Part for Players {
    type Uses<'a> = Uses<'a>;

    const COMMANDS: &'static [Command<Self>] = commands! {
        "save" => save [once],
        "load" => load [waits] -> reply::Player,
        "logout" => logout [once],
        "player-find" => player_find [at_once] -> reply::Found,
        "player-list" => player_list [at_once] -> reply::Players,
    };

    fn restore(&mut self, cx: &mut Context, _: &mut Uses, stored: &mut Stored) {
        self.restore_records(
            cx,
            std::mem::take(&mut stored.held),
            std::mem::take(&mut stored.passes),
        );
    }

    fn clean_up(&mut self, cx: &mut Context, uses: &mut Uses, ended: &Ended) {
        match ended {
            Ended::Session(node) => self.lose_players(cx, uses, node),
            // A zone's players stay in its world, for as long as that does.
            Ended::Conn(..) => {}
            Ended::Request(request) => drop(self.loads.take(*request)),
        }
    }

    fn resume(&mut self, cx: &mut Context, uses: &mut Uses, request: Serial, _: &Wake) {
        if let Some(player) = self.loads.take(request)
            && let Some(caller) = cx.finish(request)
            && let Err(failure) = self.load(cx, uses, &caller, OnePlayer { player })
        {
            cx.fail(&caller, failure);
        }
    }

    fn on_event(&mut self, cx: &mut Context, _: &mut Uses, event: &NodeEvent) {
        match event {
            NodeEvent::Reloaded => self.review_gifts(cx),
            NodeEvent::SessionOpened(node) => self.tell_players(cx, node),
            NodeEvent::WorldClosed { site, cause } => self.empty_world(cx, site, cause),
            NodeEvent::WorldReplaced { site, .. } => self.leave_behind(cx, site),
            NodeEvent::WorldRegistered { site, .. } => {
                self.in_world(site)
                    .for_each(|record| self.remind_of_eviction(cx, 0, &record.player));
            }
            NodeEvent::JournalOpened { changes_waited: true } => self.renew_seats(cx),
            NodeEvent::GrantRepeated(caller, receipt) => self.repeat_grant(cx, caller, receipt),
            NodeEvent::Decided(decision) => self.handle_decision(cx, decision),
            NodeEvent::Fenced(fence) => {
                let held = self.surrender_players(cx);
                cx.start_over(*fence, &held);
            }
            NodeEvent::Answer(answer) => match &**answer {
                Answer::Stale(player, generation) => self.handle_stale(cx, player, *generation),
                Answer::Recall(player, generation) => self.recall(cx, player, *generation, false),
                _ => {}
            },
            _ => {}
        }
    }
}

impl Timed<Timer> for Players {
    fn on_timer(&mut self, cx: &mut Context, uses: &mut Uses, timer: Timer) {
        match timer {
            Timer::Seat(ticket) => self.expire_seat(cx, ticket),
            Timer::Evict(player) => _ = self.release(cx, &player),
            Timer::Traveller(player) => self.lose_traveller(cx, uses, &player),
        }
    }
}

impl Networked<Packet> for Players {
    fn on_packet(&mut self, cx: &mut Context, uses: &mut Uses, from: &NodeName, packet: Packet) {
        match packet {
            Packet::Present(presence) => self.handle_present(cx, uses, from, presence),
            Packet::Left { player, epoch, moving } => {
                self.handle_left(cx, uses, from, &player, epoch, moving)
            }
        }
    }
}
