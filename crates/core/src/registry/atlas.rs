//! The worlds of the whole mesh.
//!
//! Two nodes may list one name after a partition. Every node picks the same of them: the older of
//! those that can be entered.

use std::collections::BTreeMap;
use std::ops::Bound;

use crate::Node;
use crate::control::{Door, Listing};
use crate::instances::Visitor;
use crate::model::limits::named;
use crate::model::{NodeName, UnixMs, WorldName};
use crate::timers::Timer;
use crate::wire::event::{WorldDown, WorldOn, WorldUp};
use crate::wire::instances::WorldResolve;
use crate::wire::packet::to_json;
use crate::wire::reply::{World, Worlds};
use crate::wire::request::WorldList;
use crate::wire::{Code, Failure};
use crate::zone::{Caller, Handled};

#[derive(Debug, Default)]
pub(crate) struct Atlas {
    worlds: BTreeMap<WorldName, BTreeMap<NodeName, Listing>>,
}

/// A world that can be entered.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Found<'a> {
    pub world: &'a WorldName,
    pub node: &'a NodeName,
    pub since: UnixMs,
    pub door: &'a Door,
}

fn winner(listings: &BTreeMap<NodeName, Listing>) -> Option<Found<'_>> {
    let open = listings.iter().filter_map(|(node, listing)| {
        Some(Found {
            world: &listing.world,
            node,
            since: listing.since,
            door: listing.door.as_ref()?,
        })
    });
    open.min_by_key(|found| (found.since, found.node))
}

impl Atlas {
    pub fn resolve(&self, world: &WorldName) -> Result<Found<'_>, Failure> {
        let Some(listings) = self.worlds.get(world) else {
            return Err(Code::NoSuchWorld.because(format!("no zone has registered {world}")));
        };
        winner(listings).ok_or_else(|| {
            let message = format!("the zone of {world}, or its node, is away; try again shortly");
            Code::WorldUnreachable.because(message)
        })
    }

    /// The nodes that list a name, whether its zone is there or not.
    pub fn claimants(&self, world: &WorldName) -> impl Iterator<Item = &NodeName> {
        self.worlds.get(world).into_iter().flat_map(BTreeMap::keys)
    }

    /// Where to send a player who has no good ticket.
    pub fn login_address(&self) -> Option<&str> {
        let mut open = self.worlds.values().filter_map(winner);
        open.find(|found| found.door.login).map(|found| found.door.address.as_str())
    }

    /// Drops the listings of a node that is down. None has a door, so no winner changes.
    pub fn forget(&mut self, node: &NodeName) {
        self.worlds.retain(|_, listings| {
            listings.remove(node);
            !listings.is_empty()
        });
    }
}

impl Node {
    pub(crate) fn handle_listing(&mut self, from: &NodeName, listing: Listing) {
        let world = listing.world.clone();
        self.edit_atlas(from, &world, Some(listing));
        self.contest(&world);
    }

    pub(crate) fn edit_atlas(&mut self, node: &NodeName, world: &WorldName, new: Option<Listing>) {
        let identity = |found: Found| (found.world.clone(), found.node.clone());
        let listings = self.atlas.worlds.entry(world.clone()).or_default();
        let before = winner(listings).map(identity);
        match new {
            Some(listing) => listings.insert(node.clone(), listing),
            None => listings.remove(node),
        };
        let after = winner(listings).map(identity);
        if listings.is_empty() {
            self.atlas.worlds.remove(world);
        }
        if before != after {
            if let Some((world, node)) = &before {
                self.notify("$worlds", &WorldDown { about: WorldOn { world, node } });
            }
            if let Some((world, node)) = &after {
                self.notify("$worlds", &WorldUp { about: WorldOn { world, node } });
            }
        }
    }

    /// A down node's worlds are unreachable for the `resume` time, as if their zones had gone.
    pub(crate) fn lose_worlds(&mut self, node: &NodeName) {
        let listings = self.atlas.worlds.values().filter_map(|all| all.get(node));
        for listing in listings.cloned().collect::<Vec<_>>() {
            let world = listing.world.clone();
            self.edit_atlas(node, &world, Some(Listing { door: None, ..listing }));
        }
        self.set_timer(Timer::Absent(node.clone()), self.settings.timeouts.resume);
    }

    /// For a node that has been down for the `resume` time, or is back with a snapshot.
    pub(crate) fn forget_lost_worlds(&mut self, node: &NodeName) {
        if *node != self.settings.name {
            self.timers.cancel(&Timer::Absent(node.clone()));
            self.atlas.forget(node);
            self.forget_instances(node);
        }
    }

    fn describe(&self, found: Found) -> World {
        World {
            world: found.world.clone(),
            address: found.door.address.clone(),
            node: found.node.clone(),
            online: self.roster.count(found.node, found.world),
            capacity: found.door.capacity,
            meta: found.door.meta.clone(),
        }
    }

    pub(crate) fn world_resolve(&mut self, caller: &Caller, d: WorldResolve) -> Handled {
        if d.start == Some(true) && self.must_start(&d.world) {
            return self.summon(&d.world, Visitor::Resolve(caller.clone()));
        }
        self.reply_with_world(caller, &d.world)
    }

    pub(crate) fn reply_with_world(&mut self, caller: &Caller, world: &WorldName) -> Handled {
        let world = self.describe(self.atlas.resolve(world)?);
        self.reply(caller, &world);
        Ok(())
    }

    pub(crate) fn world_list(&mut self, caller: &Caller, d: WorldList) -> Handled {
        let start = d.after.map_or(Bound::Unbounded, Bound::Excluded);
        let all = self.atlas.worlds.range((start, Bound::Unbounded));
        let mut open = all.filter_map(|(_, listings)| winner(listings));
        let (mut worlds, mut size) = (Vec::new(), 0);
        for found in open.by_ref().take(d.limit.map_or(usize::MAX, usize::from)) {
            let world = self.describe(found);
            size += to_json(&world).len() + 1;
            Failure::check_size("the list (page it with `limit`)", size, named::PARTY_BYTES)?;
            worlds.push(world);
        }
        let next = open.next().and(worlds.last()).map(|last| last.world.clone());
        self.reply(caller, &Worlds { worlds, next });
        Ok(())
    }
}
