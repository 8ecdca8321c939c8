//! The courses of the players whom this node holds: how one begins, ends, and crosses a handoff.

use super::{Walk, remove};
use crate::game::course::Course;
use crate::model::limits::named;
use crate::model::{Epoch, PlayerId, Position, WorldName};
use crate::players::not_yours;
use crate::wire::Failure;
use crate::wire::movement::{WalkCurve, WalkLine, WalkShorthand};
use crate::wire::reply::Done;
use crate::zone::{Caller, Handled};
use crate::{ConnId, Node};

/// A course that has yet to be checked against the map.
#[derive(Debug)]
pub(crate) struct Proposal {
    pub player: PlayerId,
    pub world: WorldName,
    epoch: Epoch,
    walk: Walk,
}

impl Proposal {
    pub fn course(&self) -> &Course {
        &self.walk.course
    }
}

impl Node {
    pub(crate) fn walk_line(&mut self, caller: &Caller, d: WalkLine) -> Handled {
        let walk = Walk { course: Course::Line(d.course), facing: d.facing };
        self.propose_course(caller, d.player, walk)
    }

    pub(crate) fn walk_shorthand(&mut self, caller: &Caller, d: WalkShorthand) -> Handled {
        self.walk_line(caller, WalkLine { player: d.player, course: d.d.line, facing: d.d.facing })
    }

    pub(crate) fn walk_curve(&mut self, caller: &Caller, d: WalkCurve) -> Handled {
        Failure::check_size("`points`", d.course.points().len(), named::COURSE_POINTS)?;
        let walk = Walk { course: Course::Curve(d.course), facing: d.facing };
        self.propose_course(caller, d.player, walk)
    }

    /// Every course that a zone sends comes through here.
    fn propose_course(&mut self, caller: &Caller, player: PlayerId, walk: Walk) -> Handled {
        let (holding, world) = self.held_by(caller.conn, &player)?;
        let proposal = Proposal { epoch: holding.record.epoch, world: world.clone(), player, walk };
        self.check_course(caller, proposal)
    }

    /// The check may have waited for a part of the map, and the player may have left meanwhile.
    pub(crate) fn accept_course(&mut self, caller: &Caller, proposal: Proposal) -> Handled {
        let Proposal { player, epoch, world, walk } = proposal;
        if self.held_by(caller.conn, &player)?.0.record.epoch != epoch {
            return Err(not_yours(&[&player]));
        }
        self.counters.courses += 1;
        self.reply(caller, &Done {});
        self.set_walk(&world, &player, walk);
        Ok(())
    }

    fn set_walk(&mut self, world: &WorldName, player: &PlayerId, walk: Walk) {
        self.movement.own.entry(world.clone()).or_default().insert(player.clone(), walk);
        self.feed(world, player);
    }

    pub(super) fn walk_of(&self, world: &WorldName, player: &PlayerId) -> Option<&Walk> {
        self.movement.own.get(world)?.get(player)
    }

    /// For a player who is no longer in the world.
    pub(crate) fn end_course(&mut self, world: &WorldName, player: &PlayerId) {
        if remove(&mut self.movement.own, world, player).is_some() {
            self.feed(world, player);
        }
    }

    /// The course that a player keeps who leaves for that position.
    pub(crate) fn walk_to(&self, conn: ConnId, player: &PlayerId, at: &Position) -> Option<Walk> {
        let (_, world) = self.held_by(conn, player).ok().filter(|_| *at == Position::default())?;
        self.walk_of(world, player).cloned()
    }

    /// Since the claim, the player may have left again, or have been given a newer course.
    pub(super) fn resume_walk(&mut self, player: &PlayerId, epoch: Epoch, walk: Walk) {
        let holding = self.holdings.get(player).filter(|holding| holding.record.epoch == epoch);
        if let Some(world) = holding.and_then(|holding| holding.world()).cloned()
            && self.walk_of(&world, player).is_none()
        {
            self.counters.carried_courses += 1;
            self.set_walk(&world, player, walk);
        }
    }
}
