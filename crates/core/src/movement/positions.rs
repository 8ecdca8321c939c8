//! `player-position`: asking the node that holds a player, whose course is the only current one.
//!
//! The roster lags, and has no node for a player between worlds. So after the likeliest node all are
//! asked, again and again, and one that lacks the player says nothing.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Moves, Walk};
use crate::Node;
use crate::control::Control;
use crate::game::course::Real;
use crate::model::{Moment, NodeName, PlayerId, Position, WorldName};
use crate::stored::{Custody, Serial};
use crate::timers::Timer;
use crate::vault::Who;
use crate::wire::movement::{PlayerPosition, Positioned};
use crate::wire::{Code, Failure};
use crate::zone::{Caller, Handled};

/// The pause before asking again. After that, it is as long as the inquiry has lasted.
const FIRST_PAUSE: Duration = Duration::from_millis(200);

#[derive(Debug)]
pub(super) struct Inquiry {
    pub caller: Caller,
    player: PlayerId,
    at: Real,
    since: Moment,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Whereabouts {
    world: WorldName,
    walk: Option<Walk>,
    /// Where the player stands if they have no course.
    saved: Position,
}

impl Node {
    pub(crate) fn player_position(
        &mut self,
        caller: &Caller,
        PlayerPosition { player, at }: PlayerPosition,
    ) -> Handled {
        let at = at.unwrap_or(Real(self.now.wall.0 as f64));
        let (serial, since) = (self.serial(), self.now.mono);
        let inquiry = Inquiry { caller: caller.clone(), player, at, since };
        self.movement.inquiries.insert(serial, inquiry);
        self.pursue_inquiry(serial);
        Ok(())
    }

    pub(crate) fn pursue_inquiry(&mut self, serial: Serial) {
        let Some(Inquiry { player, since, .. }) = self.movement.inquiries.get(&serial) else {
            return;
        };
        let (player, waited) = (player.clone(), self.now.mono.since(*since));
        if let Some(found) = self.whereabouts(&player) {
            return self.end_inquiry(serial, Ok(found));
        }
        let left = self.settings.timeouts.handshake.saturating_sub(waited);
        let nodes = match self.roster.locate(&Who::Player(player.clone())) {
            Err(offline) => return self.end_inquiry(serial, Err(offline)),
            Ok(_) if left.is_zero() => {
                let message = format!("the node that holds player {player} did not answer");
                return self.end_inquiry(serial, Err(Code::Timeout.because(message)));
            }
            Ok(seen) if waited.is_zero() && !seen.travelling => vec![seen.node.clone()],
            Ok(_) => self.members.names().cloned().collect(),
        };
        for node in nodes {
            if self.check_lane(&node).is_ok() {
                self.send_at_once(&node, Control::Moves(Moves::Locate(serial, player.clone())));
            }
        }
        self.set_timer(Timer::Inquiry(serial), waited.max(FIRST_PAUSE).min(left));
    }

    fn whereabouts(&self, player: &PlayerId) -> Option<Whereabouts> {
        let holding = self.holdings.get(player)?;
        let (world, walk, saved) = match &holding.custody {
            Custody::Seat(seat) => (&seat.world, self.seats.walk(seat.ticket), Some(&seat.at)),
            Custody::World(world) => {
                let last = holding.record.last.as_ref().filter(|last| last.world == *world);
                (world, self.walk_of(world, player), last.map(|last| &last.at))
            }
        };
        let saved = saved.cloned().unwrap_or_default();
        Some(Whereabouts { world: world.clone(), walk: walk.cloned(), saved })
    }

    pub(super) fn answer_inquiry(&mut self, to: &NodeName, serial: Serial, player: &PlayerId) {
        if let Some(found) = self.whereabouts(player).filter(|_| self.check_lane(to).is_ok()) {
            self.send_at_once(to, Control::Moves(Moves::Located(serial, found)));
        }
    }

    pub(super) fn end_inquiry(&mut self, serial: Serial, outcome: Result<Whereabouts, Failure>) {
        let Some(Inquiry { caller, player, at, .. }) = self.movement.inquiries.remove(&serial)
        else {
            return;
        };
        self.timers.cancel(&Timer::Inquiry(serial));
        let Whereabouts { world, walk, saved } = match outcome {
            Ok(found) => found,
            Err(failure) => return self.fail(&caller, failure),
        };
        let course = walk.as_ref().map(|walk| &walk.course);
        let position = course.map_or(saved, |course| course.position(at).into());
        let (player, world, facing) = (&player, &world, walk.as_ref().and_then(|walk| walk.facing));
        self.reply(&caller, &Positioned { player, world, at, position, course, facing });
    }
}
