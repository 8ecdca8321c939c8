//! Where players may go: a handoff finds its world by the regions, and no one is sent onto or across
//! an impassable cell.
//!
//! A course, and a handoff that names its world, do not depend on the vault: while that is away, cells that are
//! not in the cache count as passable.

use super::cache::{CachedMap, Trust};
use super::waiting::{Read, Snag};
use crate::Node;
use crate::game::map::{IMPASSABLE, MapName, Spot};
use crate::model::{Epoch, Json, PlayerId, Position, WorldName};
use crate::movement::Proposal;
use crate::wire::request::{Handoff, HandoffParty, TicketIssue, Update};
use crate::wire::{Code, Failure};
use crate::zone::{Caller, Handled};

/// A request to send players to a `world`, or to a place on a `map`.
#[derive(Debug)]
pub(crate) enum Journey {
    One(Handoff),
    Party(HandoffParty),
    Guest(TicketIssue),
}

impl Journey {
    pub(super) fn player(&self) -> Option<&PlayerId> {
        match self {
            Self::One(Handoff { player, .. }) | Self::Guest(TicketIssue { player, .. }) => {
                Some(player)
            }
            Self::Party(party) => party.players.first().map(|first| &first.player),
        }
    }

    /// The records that it would move.
    pub(super) fn records(&self) -> Vec<(PlayerId, Epoch)> {
        match self {
            Self::One(d) => vec![(d.player.clone(), d.epoch)],
            Self::Party(d) => d.players.iter().map(|one| (one.player.clone(), one.epoch)).collect(),
            Self::Guest(_) => Vec::new(),
        }
    }

    pub(super) fn size(&self) -> usize {
        let size = |body: &Option<Json>| body.as_ref().map_or(0, Json::size);
        match self {
            Self::One(d) => size(&d.state) + size(&d.data),
            Self::Guest(d) => size(&d.data),
            Self::Party(d) => {
                size(&d.data) + d.players.iter().map(|one| 256 + size(&one.state)).sum::<usize>()
            }
        }
    }

    fn goal(&self) -> (&Option<WorldName>, &Option<MapName>) {
        match self {
            Self::One(Handoff { world, map, .. })
            | Self::Party(HandoffParty { world, map, .. })
            | Self::Guest(TicketIssue { world, map, .. }) => (world, map),
        }
    }

    fn positions(&self) -> Vec<Position> {
        match self {
            Self::One(Handoff { x, y, z, .. }) | Self::Guest(TicketIssue { x, y, z, .. }) => {
                vec![Position { x: x.clone(), y: y.clone(), z: z.clone() }]
            }
            Self::Party(party) => party.players.iter().map(Update::position).collect(),
        }
    }
}

impl CachedMap {
    /// Refuses the first of `spots` that is known to be impassable.
    fn check_passable(&self, spots: &[Spot], trust: Trust) -> Result<(), Snag> {
        if trust == Trust::Current {
            let runs = spots.chunk_by(|one, next| one.corner() == next.corner());
            self.need(runs.map(|run| run[0].corner()), trust)?;
        }
        let blocked = spots.iter().find(|spot| {
            let tract = self.tract(spot.corner(), trust);
            tract.is_some_and(|t| self.chart.legend.type_of(t.cells.get(**spot)) == IMPASSABLE)
        });
        blocked.map_or(Ok(()), |spot| {
            let map = &self.chart.name;
            let failure =
                Code::Impassable.because(format!("{spot} of the map {map} is impassable"));
            Err(failure.with("map", map).with("x", spot.x).with("y", spot.y).into())
        })
    }
}

impl Node {
    pub(crate) fn route_handoff(&mut self, caller: &Caller, d: Handoff) -> Handled {
        self.read_map(caller, Read::Journey(Journey::One(d)))
    }

    pub(crate) fn route_party(&mut self, caller: &Caller, d: HandoffParty) -> Handled {
        self.read_map(caller, Read::Journey(Journey::Party(d)))
    }

    pub(crate) fn route_guest(&mut self, caller: &Caller, d: TicketIssue) -> Handled {
        self.read_map(caller, Read::Journey(Journey::Guest(d)))
    }

    pub(crate) fn check_course(&mut self, caller: &Caller, proposal: Proposal) -> Handled {
        self.read_map(caller, Read::Course(proposal))
    }

    pub(super) fn check_way(&self, proposal: &Proposal, trust: Trust) -> Result<(), Snag> {
        let Some(map) = self.map_under(&proposal.world, trust)? else {
            return Ok(());
        };
        let points = proposal.course().polyline().map(|point| [point.x.0, point.y.0, point.z.0]);
        map.check_passable(&map.chart.ground.cells_along(points)?, trust)
    }

    /// The map on which a world has its regions, if it has any.
    fn map_under(&self, world: &WorldName, trust: Trust) -> Result<Option<&CachedMap>, Snag> {
        self.maps.cache.map_of(world).map(|map| self.cached_map(map, trust)).transpose()
    }

    pub(super) fn set_out(&mut self, caller: &Caller, journey: Journey, to: WorldName) -> Handled {
        match journey {
            Journey::One(d) => self.handoff(caller, to, d),
            Journey::Party(d) => self.handoff_party(caller, to, d),
            Journey::Guest(d) => self.ticket_issue(caller, to, d),
        }
    }

    pub(super) fn destination(&self, journey: &Journey, trust: Trust) -> Result<WorldName, Snag> {
        match journey.goal() {
            (Some(world), None) => {
                if let Some(map) = self.map_under(world, trust)? {
                    let positions = journey.positions();
                    let spots = positions.iter().filter_map(|at| map.chart.ground.cell_under(at));
                    map.check_passable(&spots.collect::<Result<Vec<_>, _>>()?, trust)?;
                }
                Ok(world.clone())
            }
            (None, Some(map)) => self.world_under(map, &journey.positions(), trust),
            _ => {
                Err(Code::BadRequest.because("give either `world`, or `map` and a position").into())
            }
        }
    }

    fn world_under(
        &self,
        name: &MapName,
        positions: &[Position],
        trust: Trust,
    ) -> Result<WorldName, Snag> {
        let map = self.cached_map(name, trust)?;
        let ground = map.chart.ground;
        let spots = positions.iter().map(|at| ground.cell_under(at)).collect::<Option<Vec<_>>>();
        let needs = || format!("a place on the map {name} needs {} for each player", ground.axes());
        let spots = spots.ok_or_else(|| Code::BadRequest.because(needs()))?;
        let spots = spots.into_iter().collect::<Result<Vec<_>, _>>()?;
        map.need(spots.iter().map(|spot| spot.corner()), trust)?;
        map.check_passable(&spots, trust)?;

        let host = |spot: &Spot| {
            let uncovered =
                || format!("no region of the map {name} covers {spot}; see `map-region`");
            map.chart.world_at(*spot).ok_or_else(|| Code::NoSuchWorld.because(uncovered()))
        };
        let mut worlds = spots.iter().map(host).collect::<Result<Vec<_>, Failure>>()?;
        worlds.dedup();
        match worlds[..] {
            [world] => Ok(world.clone()),
            _ => Err(Code::BadRequest.because("the `players` must all go to one world").into()),
        }
    }
}
