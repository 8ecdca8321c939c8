//! The worlds of this node's own zones.
//!
//! A world belongs to a *run* of a zone, not to a connection: when that ends, or the node restarts,
//! the world keeps its name and its players for the `resume` time.

use std::collections::BTreeMap;

use super::terms::Terms;
use crate::barrier::Then;
use crate::control::{Control, Door, Listing};
use crate::model::limits::named;
use crate::model::{Json, NodeName, RunId, UnixMs, WorldName};
use crate::stored::{Serial, Tenancy, Write};
use crate::timers::Timer;
use crate::wire::event::WorldSuperseded;
use crate::wire::reply::{Done, Holding, Registered};
use crate::wire::request::{OneWorld, WorldSettings};
use crate::wire::{Code, Failure};
use crate::zone::{Caller, Handled};
use crate::{ConnId, Node};

#[derive(Debug)]
pub(crate) struct Hosted {
    /// As first written.
    pub name: WorldName,
    /// Absent while the zone is away.
    pub conn: Option<ConnId>,
    pub terms: Terms,
    /// An older world has its name. It keeps its players, and gets no new ones.
    pub superseded: bool,
    /// The instance that it belongs to.
    pub instance: Option<Serial>,
    /// The node has registered it, for an instance that has no zone.
    mute: bool,
    /// Its instance is stopping. It keeps its name and its players, and gets no new ones.
    shut: bool,
    tenancy: Tenancy,
    /// Its first `world-register` is not answered yet, and may still end in `world-taken`.
    unconfirmed: bool,
}

impl Hosted {
    fn away(name: WorldName, tenancy: Tenancy) -> Self {
        Self {
            name,
            conn: None,
            terms: Terms::default(),
            superseded: false,
            instance: None,
            mute: false,
            shut: false,
            tenancy,
            unconfirmed: false,
        }
    }

    pub fn is_open(&self) -> bool {
        (self.conn.is_some() || self.mute) && !self.shut && !self.superseded
    }

    /// Whether its zone has been told that the name is its own.
    pub fn is_confirmed(&self) -> bool {
        self.conn.is_some() && !self.unconfirmed
    }

    fn listing(&self) -> Option<Listing> {
        (!self.superseded).then(|| Listing {
            world: self.name.clone(),
            since: self.tenancy.since,
            door: self.is_open().then(|| Door {
                address: self.terms.address.clone(),
                capacity: self.terms.capacity,
                meta: self.terms.meta.clone(),
                login: self.terms.login,
            }),
        })
    }
}

fn taken(world: &WorldName, node: &NodeName) -> Failure {
    Code::WorldTaken.because(format!("a zone on {node} has the name {world}; choose another"))
}

impl Node {
    pub(crate) fn restore_worlds(&mut self, stored: BTreeMap<WorldName, Tenancy>) {
        for (world, tenancy) in stored {
            self.hosted.insert(world.clone(), Hosted::away(world.clone(), tenancy));
            self.set_timer(Timer::Resume(world.clone()), self.settings.timeouts.resume);
            self.publish_world(&world);
        }
    }

    pub(crate) fn tell_worlds(&mut self, to: &NodeName) {
        for listing in self.hosted.values().filter_map(Hosted::listing).collect::<Vec<_>>() {
            self.send(to, Control::Listing(listing));
        }
    }

    /// Tells every node, this one at once, how a world of this node stands.
    fn publish_world(&mut self, world: &WorldName) {
        let listing = self.hosted.get(world).and_then(Hosted::listing);
        self.edit_atlas(&self.name(), world, listing.clone());
        self.send_to_peers(
            &listing.map_or_else(|| Control::Unlisted(world.clone()), Control::Listing),
        );
    }

    /// The world of that name, if this connection has it.
    pub(crate) fn world_of(&self, conn: ConnId, world: &WorldName) -> Result<&Hosted, Failure> {
        let hosted = self.hosted.get(world).filter(|hosted| hosted.conn == Some(conn));
        hosted.ok_or_else(|| {
            let known = self.hosted.contains_key(world) || self.atlas.claimants(world).count() > 0;
            let code = if known { Code::NotYours } else { Code::NoSuchWorld };
            code.because(format!("this connection has not registered {world}"))
        })
    }

    /// The world of that name on this node and its zone's connection, if it takes new players.
    pub(crate) fn open_world(&self, world: &WorldName) -> Result<(&Hosted, ConnId), Failure> {
        let hosted = self.admitting_world(world)?;
        let mute =
            || format!("the server of {world} knows nothing of the mesh, and cannot be asked");
        Ok((hosted, hosted.conn.ok_or_else(|| Code::WorldUnreachable.because(mute()))?))
    }

    /// The world of that name on this node, with a zone or without, if it takes new players.
    pub(crate) fn admitting_world(&self, world: &WorldName) -> Result<&Hosted, Failure> {
        let Some(hosted) = self.hosted.get(world) else {
            return Err(Code::NoSuchWorld.because(format!("{world} has just closed")));
        };
        if hosted.shut {
            let message = format!("{world} is stopping");
            return Err(Code::WorldUnreachable.because(message).with("stopping", true));
        }
        let away = || format!("the zone of {world} is away; try again shortly");
        hosted.is_open().then_some(hosted).ok_or_else(|| Code::WorldUnreachable.because(away()))
    }

    /// Registers a world for an instance that has no zone. The instance is what is stored of it.
    pub(crate) fn register_mute(
        &mut self,
        world: WorldName,
        instance: Serial,
        address: String,
        since: UnixMs,
    ) {
        let away = Hosted::away(world.clone(), Tenancy { run: RunId::unnamed(instance.0), since });
        let terms = Terms { address, ..Terms::default() };
        let hosted = Hosted { terms, instance: Some(instance), mute: true, ..away };
        self.hosted.insert(world.clone(), hosted);
        self.publish_world(&world);
        self.contest(&world);
    }

    /// Gives a restored world back to its instance.
    pub(crate) fn reclaim_world(&mut self, world: &WorldName, instance: Serial) {
        if let Some(hosted) = self.hosted.get_mut(world) {
            hosted.instance = Some(instance);
        }
    }

    pub(crate) fn shut_door(&mut self, world: &WorldName) {
        if let Some(hosted) = self.hosted.get_mut(world) {
            hosted.shut = true;
            self.publish_world(world);
            self.decline_handshakes(world);
        }
    }

    pub(crate) fn world_register(&mut self, caller: &Caller, d: WorldSettings) -> Handled {
        let (world, conn) = (d.world.clone(), caller.conn);
        self.confirm_world_now(conn, &world);
        let terms = Terms::default().changed(d)?;
        self.check_meta(&world, &terms)?;
        let zone = self.conns.zone(conn).map(|zone| (zone.run.clone(), zone.instance));
        let Some((run, instance)) = zone else {
            return Ok(());
        };
        self.check_not_reserved(&world, instance)?;
        let shut = instance.is_some_and(|id| self.is_instance_stopping(id));
        let resumed = self.hosted.get(&world).is_some_and(|hosted| hosted.tenancy.run == run);
        if !resumed {
            Failure::check_not_blank("world", &world)?;
            self.check_name_is_free(&world)?;
            self.close_world(&world, "another run of its zone has taken the name");
            let since = self.now.wall;
            let tenancy = Tenancy { run, since };
            self.gate.write(Write::World(world.clone(), Some(tenancy.clone())));
            self.hosted.insert(world.clone(), Hosted::away(world.clone(), tenancy));
        }
        if let Some(hosted) = self.hosted.get_mut(&world) {
            (hosted.conn, hosted.terms) = (Some(conn), terms);
            (hosted.superseded, hosted.unconfirmed) = (false, true);
            (hosted.instance, hosted.shut) = (instance, shut);
        }
        if let Some(zone) = self.conns.zone(conn) {
            zone.worlds.insert(world.clone());
        }
        self.timers.cancel(&Timer::Resume(world.clone()));
        self.review_taps();
        self.publish_world(&world);
        self.contest(&world);
        if resumed {
            self.announce_world(caller, &world, "is back");
        } else {
            self.raise_barrier(caller, Then::Registered(world));
        }
        Ok(())
    }

    /// Every node gets a world's `meta` at each change, and all of them in each snapshot.
    fn check_meta(&self, world: &WorldName, terms: &Terms) -> Handled {
        let Some(meta) = &terms.meta else {
            return Ok(());
        };
        let others = self.hosted.values().filter(|hosted| hosted.name != *world);
        let others = others.filter_map(|hosted| hosted.terms.meta.as_ref()).map(Json::size);
        let bytes = meta.size() + others.sum::<usize>();
        Failure::check_count("bytes of `meta` on this node", bytes, named::META_BYTES)?;
        self.check_lanes()
    }

    fn check_name_is_free(&self, world: &WorldName) -> Handled {
        let me = &self.settings.name;
        let here = self.hosted.get(world);
        if here.is_some_and(|hosted| hosted.conn.is_some()) {
            return Err(taken(world, me));
        }
        let mut claimants = self.atlas.claimants(world);
        if let Some(node) = claimants.find(|node| *node != me && self.members.has(node)) {
            return Err(taken(world, node));
        }
        let count = self.hosted.len() + usize::from(here.is_none());
        Failure::check_count("worlds on this node", count, named::WORLDS)
    }

    /// Answers a first registration. By now a rival that registered at the same moment is known.
    pub(crate) fn confirm_world(&mut self, caller: &Caller, world: &WorldName) {
        let lost = self.world_of(caller.conn, world).is_ok_and(|hosted| hosted.superseded);
        if lost
            && self.holdings.count(world) == 0
            && let Ok(winner) = self.atlas.resolve(world)
        {
            let failure = taken(world, winner.node);
            self.close_world(world, "another zone was first");
            return self.fail(caller, failure);
        }
        self.announce_world(caller, world, "is up");
    }

    fn confirm_world_now(&mut self, conn: ConnId, world: &WorldName) {
        for caller in self.overtake_barriers(conn, &Then::Registered(world.clone())) {
            self.confirm_world(&caller, world);
        }
    }

    fn announce_world(&mut self, caller: &Caller, world: &WorldName, news: &str) {
        let hosted = self.hosted.get_mut(world);
        let Some(hosted) = hosted.filter(|hosted| hosted.conn == Some(caller.conn)) else {
            return self.reply(caller, &Registered { players: Vec::new() });
        };
        hosted.unconfirmed = false;
        let (name, superseded) = (hosted.name.clone(), hosted.superseded);
        let instance = hosted.instance;
        let players = self
            .holdings
            .in_world(world)
            .map(|record| Holding { player: record.player.clone(), epoch: record.epoch });
        let players: Vec<_> = players.collect();
        let ids: Vec<_> = players.iter().map(|held| held.player.clone()).collect();
        self.info(format!("world {name} {news}, with {} players", players.len()));
        self.reply(caller, &Registered { players });
        ids.iter().for_each(|player| self.remind_of_eviction(0, player));
        self.remind_of_drain(caller.conn);
        self.remind_of_vault(caller.conn);
        if let Some(id) = instance {
            self.warn_zone(caller.conn, id);
            self.note_tenancy(id, world);
        }
        if superseded {
            self.tell(caller.conn, &WorldSuperseded { world: &name });
        }
    }

    /// Gives up the name of a world here, if an older world elsewhere has it.
    pub(super) fn contest(&mut self, world: &WorldName) {
        let Ok(winner) = self.atlas.resolve(world).map(|found| found.node.clone()) else {
            return;
        };
        let hosted = self.hosted.get_mut(world).filter(|_| winner != self.settings.name);
        let is_present = |hosted: &&mut Hosted| hosted.conn.is_some() || hosted.mute;
        let Some(hosted) = hosted.filter(|hosted| !hosted.superseded).filter(is_present) else {
            return;
        };
        hosted.superseded = true;
        let (name, instance) = (hosted.name.clone(), hosted.instance);
        if let Some(conn) = hosted.conn.filter(|_| !hosted.unconfirmed) {
            self.tell(conn, &WorldSuperseded { world: &name });
        }
        instance.into_iter().for_each(|id| self.note_tenancy(id, world));
        self.warn(format!("world {name} is superseded: an older one on {winner} has its name"));
        self.publish_world(world);
        self.decline_handshakes(world);
    }

    pub(crate) fn world_update(&mut self, caller: &Caller, d: WorldSettings) -> Handled {
        let world = d.world.clone();
        self.confirm_world_now(caller.conn, &world);
        let terms = self.world_of(caller.conn, &world)?.terms.clone().changed(d)?;
        self.check_meta(&world, &terms)?;
        if let Some(hosted) = self.hosted.get_mut(&world) {
            hosted.terms = terms;
        }
        self.publish_world(&world);
        self.reply(caller, &Done {});
        Ok(())
    }

    pub(crate) fn world_unregister(&mut self, caller: &Caller, d: OneWorld) -> Handled {
        self.confirm_world_now(caller.conn, &d.world);
        self.world_of(caller.conn, &d.world)?;
        self.close_world(&d.world, "its zone unregistered it");
        self.conns
            .zone(caller.conn)
            .into_iter()
            .for_each(|zone| zone.unregistered_at = zone.awaits);
        self.reply(caller, &Done {});
        Ok(())
    }

    pub(crate) fn suspend_world(&mut self, world: &WorldName, cause: &str) {
        let Some(hosted) = self.hosted.get_mut(world) else {
            return;
        };
        hosted.conn = None;
        if !hosted.shut {
            self.warn(format!("world {world} is unreachable: {cause}"));
        }
        self.set_timer(Timer::Resume(world.clone()), self.settings.timeouts.resume);
        self.publish_world(world);
        self.decline_handshakes(world);
    }

    /// Ends a world of this node, if there is one of that name. Its players go home.
    pub(crate) fn close_world(&mut self, world: &WorldName, cause: &str) {
        let Some(hosted) = self.hosted.remove(world) else {
            return;
        };
        if let Some(zone) = hosted.conn.and_then(|conn| self.conns.zone(conn)) {
            zone.worlds.remove(world);
        }
        let players: Vec<_> = self.holdings.in_world(world).map(|r| r.player.clone()).collect();
        for player in &players {
            self.send_home(player);
        }
        let (name, count) = (hosted.name, players.len());
        self.info(format!("world {name} is gone, and {count} players go home: {cause}"));
        self.gate.write(Write::World(world.clone(), None));
        self.timers.cancel(&Timer::Resume(world.clone()));
        self.publish_world(world);
        self.decline_handshakes(world);
        self.cancel_logins(world);
        hosted.instance.into_iter().for_each(|id| self.note_tenancy(id, world));
    }
}
