//! The worlds of this node's own zones.
//!
//! A world belongs to a *run* of a zone, not to a connection: when that ends, or the node restarts,
//! the world keeps its name and its players for the `resume` time.

use super::directory::{Endpoint, Listing};
use super::options::WorldOptions;
use super::{Packet, Timer, Worlds};
use crate::ConnId;
use crate::context::{Context, Handled};
use crate::model::limits::named;
use crate::model::{Json, Locale, NodeName, RunId, WorldName};
use crate::part::NodeEvent;
use crate::process::Instance;
use crate::stored::{Registration, Serial, Site, Tenure, Write};
use crate::wire::event::WorldSuperseded;
use crate::wire::instances::WorldSave;
use crate::wire::request::WorldSettings;
use crate::wire::{Code, Failure};

#[derive(Debug)]
pub(crate) struct Hosted {
    /// The world's name as it was first written.
    pub name: WorldName,
    /// Absent while the zone is away.
    pub conn: Option<ConnId>,
    pub options: WorldOptions,
    /// An older world has its name. It keeps its players, and gets no new ones.
    pub superseded: bool,
    /// See [`Site::replaced`].
    pub replaced: Option<Serial>,
    /// It has been replaced, and the successor has been told of its last save.
    pub(super) has_let_go: bool,
    /// The instance that it belongs to.
    pub instance: Option<Serial>,
    /// The node has registered it, for an instance that has no zone.
    zoneless: bool,
    /// The world's instance is stopping. The world keeps its name and its players, and gets no new
    /// ones.
    shut: bool,
    pub(super) registration: Registration,
    /// The world's first `world-register` is not answered yet, and may still end in `world-taken`.
    pub(super) unconfirmed: bool,
}

impl Hosted {
    fn away(Site { world: name, replaced }: Site, registration: Registration) -> Self {
        Self {
            name,
            replaced,
            has_let_go: false,
            conn: None,
            options: WorldOptions::default(),
            superseded: false,
            instance: None,
            zoneless: false,
            shut: false,
            registration,
            unconfirmed: false,
        }
    }

    pub fn site(&self) -> Site {
        Site { world: self.name.clone(), replaced: self.replaced }
    }

    pub fn tenure(&self) -> Tenure {
        self.registration.tenure
    }

    /// What being in this world makes of a player's `last`, if anything.
    pub fn locale(&self) -> Option<Locale> {
        let WorldOptions { copy_of, fallback, login, transient, .. } = &self.options;
        (!login && !transient).then(|| Locale {
            world: copy_of.as_ref().unwrap_or(&self.name).clone(),
            copy: copy_of.as_ref().map(|_| self.name.clone()),
            fallback: fallback.clone(),
        })
    }

    /// Whether another world has its name.
    pub fn has_lost_its_name(&self) -> bool {
        self.superseded || self.replaced.is_some()
    }

    pub fn is_open(&self) -> bool {
        (self.conn.is_some() || self.zoneless) && !self.shut && !self.has_lost_its_name()
    }

    /// Whether the world's zone has been told that the name is its own.
    pub fn is_confirmed(&self) -> bool {
        self.conn.is_some() && !self.unconfirmed
    }

    fn listing(&self) -> Option<Listing> {
        (!self.has_lost_its_name()).then(|| Listing {
            world: self.name.clone(),
            tenure: self.tenure(),
            endpoint: self.is_open().then(|| Endpoint {
                address: self.options.address.clone(),
                capacity: self.options.capacity,
                meta: self.options.meta.clone(),
                login: self.options.login,
                copy_of: self.options.copy_of.clone(),
            }),
        })
    }
}

/// How a zone comes to register a world.
pub(crate) struct Entrant {
    pub replaces: bool,
    /// Its instance is stopping.
    pub shut: bool,
}

/// What a registration has been.
pub(crate) enum Entered {
    /// The zone's run has had the name before.
    Again,
    /// The name is uncertain until the other nodes have heard of it.
    First,
    /// The world that it replaces may have a last save to make.
    AsSuccessor,
}

fn taken(world: &WorldName, node: &NodeName) -> Failure {
    Code::WorldTaken
        .because(format!("a zone on {node} has the name {world}; choose another, or `replace` it"))
}

impl Worlds {
    pub(super) fn restore_world(&mut self, cx: &mut Context, site: Site, it: Registration) {
        self.hosted.insert(site.clone(), Hosted::away(site.clone(), it));
        cx.set_timer(Timer::Resume(site.clone()), cx.settings.timeouts.resume);
        self.publish_world(cx, &site);
    }

    pub(super) fn tell_worlds(&self, cx: &mut Context, to: &NodeName) {
        for listing in self.hosted.values().filter_map(Hosted::listing).collect::<Vec<_>>() {
            cx.send(to, Packet::Listing(listing));
        }
    }

    /// Tells every node, this one at once, how a world of this node stands.
    pub(super) fn publish_world(&mut self, cx: &mut Context, site: &Site) {
        let world = &site.world;
        if site.replaced.is_none() {
            let listing = self.get(world).and_then(Hosted::listing);
            self.edit_directory(cx, &cx.name(), world, listing.clone());
            let unlisted = || Packet::Unlisted(world.clone());
            cx.send_to_peers(listing.map_or_else(unlisted, Packet::Listing));
        }
        let instance = self.at(site).and_then(|hosted| hosted.instance);
        cx.emit(NodeEvent::WorldChanged { world: world.clone(), instance });
    }

    /// The worlds of that name on this node, with those that have been replaced.
    pub fn sites(&self, world: &WorldName) -> impl Iterator<Item = &Hosted> {
        self.hosted.range(Site::all(world)).map(|(_, hosted)| hosted)
    }

    /// The world of that name, if this connection has it.
    pub fn world_of(&self, conn: ConnId, world: &WorldName) -> Result<&Hosted, Failure> {
        self.sites(world).find(|hosted| hosted.conn == Some(conn)).ok_or_else(|| {
            let known = self.sites(world).count() + self.claimants(world).count() > 0;
            let code = if known { Code::NotYours } else { Code::NoSuchWorld };
            code.because(format!("this connection has not registered {world}"))
        })
    }

    /// Checks that this connection may ask to save that state, and returns by what right. Whether a
    /// replaced world is too late is for the vault to say.
    pub fn check_save(&self, conn: ConnId, d: &WorldSave) -> Result<Tenure, Failure> {
        Failure::check_body("`state`", Some(&d.state))?;
        let hosted = self.world_of(conn, &d.world).ok().filter(|hosted| !hosted.superseded);
        let cause = || format!("this connection does not have the name {}; register it", d.world);
        hosted.map(Hosted::tenure).ok_or_else(|| Code::NotYours.because(cause()))
    }

    /// The world of that name on this node and its zone's connection, if it takes new players.
    pub fn open_world(&self, world: &WorldName) -> Result<(&Hosted, ConnId), Failure> {
        let hosted = self.admitting_world(world)?;
        let cause =
            || format!("the server of {world} knows nothing of the mesh, and cannot be asked");
        Ok((hosted, hosted.conn.ok_or_else(|| Code::WorldUnreachable.because(cause()))?))
    }

    /// The world of that name on this node, with a zone or without, if it takes new players.
    pub fn admitting_world(&self, world: &WorldName) -> Result<&Hosted, Failure> {
        let Some(hosted) = self.get(world) else {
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
    pub fn register_zoneless(
        &mut self,
        cx: &mut Context,
        (id, instance): (Serial, &Instance),
        address: String,
    ) {
        let (site, tenure) = (instance.site(), Tenure::first(instance.started));
        let away = Hosted::away(site.clone(), Registration { run: RunId::unnamed(id.0), tenure });
        let copy_of = instance.copy_of.clone();
        let options = WorldOptions { address, copy_of, ..WorldOptions::default() };
        let hosted = Hosted { options, instance: Some(id), zoneless: true, ..away };
        cx.conns.bind(&site, None);
        self.hosted.insert(site.clone(), hosted);
        self.publish_world(cx, &site);
        self.contest(cx, &site.world);
    }

    /// Gives a restored world back to its instance.
    pub fn reclaim_world(&mut self, site: &Site, instance: Serial) {
        if let Some(hosted) = self.hosted.get_mut(site) {
            hosted.instance = Some(instance);
        }
    }

    pub fn shut(&mut self, cx: &mut Context, site: &Site) {
        if let Some(hosted) = self.hosted.get_mut(site) {
            hosted.shut = true;
            self.publish_world(cx, site);
        }
    }

    /// Gives a world to a connection. With `replaces`, it may take the name from a running world.
    pub fn register(
        &mut self,
        cx: &mut Context,
        conn: ConnId,
        world: &WorldName,
        options: WorldOptions,
        Entrant { replaces, shut }: Entrant,
    ) -> Result<Entered, Failure> {
        let zone = cx.conns.zone(conn).expect("a request comes from a zone");
        let (run, instance) = (zone.run.clone(), zone.instance);
        let earlier = self.sites(world).find(|hosted| hosted.registration.run == run);
        let (site, entered) = match earlier.map(Hosted::site) {
            Some(site) => (site, Entered::Again),
            None => (world.into(), self.take_name(cx, world, run, replaces)?),
        };
        let hosted = self.hosted.get_mut(&site).expect("it was there, or has just been added");
        (hosted.conn, hosted.options) = (Some(conn), options);
        (hosted.superseded, hosted.unconfirmed) = (false, true);
        (hosted.instance, hosted.shut) = (instance, shut);
        cx.conns.bind(&hosted.site(), Some(conn));
        cx.timers.cancel(Timer::Resume(site.clone()));
        self.publish_world(cx, &site);
        self.contest(cx, world);
        Ok(entered)
    }

    fn take_name(
        &mut self,
        cx: &mut Context,
        world: &WorldName,
        run: RunId,
        replaces: bool,
    ) -> Result<Entered, Failure> {
        Failure::check_not_blank("world", world)?;
        let inherited = self.next_tenure(cx, world).filter(|_| replaces);
        let count = self.hosted.len() + usize::from(replaces || self.get(world).is_none());
        if inherited.is_none() {
            self.check_name_is_free(cx, world)?;
        }
        Failure::check_count("worlds on this node", count, named::WORLDS)?;
        let is_running = inherited.is_some() && self.resolve(world).is_ok();
        match inherited {
            Some(_) => self.replace(cx, world),
            None => {
                self.close_world(cx, &world.into(), "another run of its zone has taken the name")
            }
        }
        let tenure = inherited.unwrap_or(Tenure::first(cx.now.wall));
        let registration = Registration { run, tenure };
        cx.write(Write::World(world.clone(), Some(registration.clone())));
        self.hosted.insert(world.into(), Hosted::away(world.into(), registration));
        Ok(if is_running { Entered::AsSuccessor } else { Entered::First })
    }

    /// Checks what a zone says of its world, on top of what it has said `before`.
    pub fn check_options(
        &self,
        cx: &Context,
        before: WorldOptions,
        d: WorldSettings,
    ) -> Result<WorldOptions, Failure> {
        let world = d.world.clone();
        let options = before.changed(d)?;
        // Every node gets a world's `meta` at each change, and all of them in each snapshot.
        if let Some(meta) = &options.meta {
            let others = self.hosted.values().filter(|hosted| hosted.name != world);
            let others = others.filter_map(|hosted| hosted.options.meta.as_ref()).map(Json::size);
            let bytes = meta.size() + others.sum::<usize>();
            Failure::check_count("bytes of `meta` on this node", bytes, named::META_BYTES)?;
            cx.check_lanes()?;
        }
        Ok(options)
    }

    fn check_name_is_free(&self, cx: &Context, world: &WorldName) -> Handled {
        let me = &cx.settings.name;
        if self.get(world).is_some_and(|hosted| hosted.conn.is_some()) {
            return Err(taken(world, me));
        }
        let mut claimants = self.claimants(world);
        let rival = claimants.find(|node| *node != me && cx.members.has(node));
        rival.map_or(Ok(()), |node| Err(taken(world, node)))
    }

    /// Closes a newly registered world whose name an older one has turned out to have.
    pub fn give_up_if_lost(&mut self, cx: &mut Context, site: &Site) -> Handled {
        if self.hosted.get(site).is_some_and(|hosted| hosted.superseded)
            && let Ok(winner) = self.resolve(&site.world)
        {
            let failure = taken(&site.world, winner.node);
            self.close_world(cx, site, "another zone was first");
            return Err(failure);
        }
        Ok(())
    }

    /// Notes that the zone is being told that the world is its own, if it still is.
    pub fn confirm(&mut self, conn: ConnId, world: &WorldName) -> Option<&Hosted> {
        let hosted = self.hosted.get_mut(&self.world_of(conn, world).ok()?.site())?;
        hosted.unconfirmed = false;
        Some(hosted)
    }

    /// Gives up the name of a world here, if its successor or an older world elsewhere has it.
    pub(super) fn contest(&mut self, cx: &mut Context, world: &WorldName) {
        if self.has_successor(world) {
            self.replace(cx, world);
            return self.publish_world(cx, &world.into());
        }
        let Ok(winner) = self.resolve(world).map(|found| found.node.clone()) else {
            return;
        };
        let hosted = self.hosted.get_mut(&world.into()).filter(|_| winner != cx.settings.name);
        let is_present = |hosted: &&mut Hosted| hosted.conn.is_some() || hosted.zoneless;
        let Some(hosted) = hosted.filter(|hosted| !hosted.superseded).filter(is_present) else {
            return;
        };
        hosted.superseded = true;
        let name = hosted.name.clone();
        if let Some(conn) = hosted.conn.filter(|_| !hosted.unconfirmed) {
            cx.tell(conn, &WorldSuperseded { world: &name });
        }
        cx.warn(format!("world {name} is superseded: an older one on {winner} has its name"));
        self.publish_world(cx, &world.into());
    }

    pub fn update(&mut self, cx: &mut Context, conn: ConnId, d: WorldSettings) -> Handled {
        let hosted = self.world_of(conn, &d.world)?;
        let (site, options) = (hosted.site(), self.check_options(cx, hosted.options.clone(), d)?);
        self.hosted.entry(site.clone()).and_modify(|hosted| hosted.options = options);
        self.publish_world(cx, &site);
        Ok(())
    }

    pub(super) fn suspend_world(&mut self, cx: &mut Context, site: &Site, cause: &str) {
        let Some(hosted) = self.hosted.get_mut(site) else {
            return;
        };
        hosted.conn = None;
        if !hosted.shut && site.replaced.is_none() {
            cx.warn(format!("world {} is unreachable: {cause}", site.world));
        }
        cx.set_timer(Timer::Resume(site.clone()), cx.settings.timeouts.resume);
        self.let_go(cx, site);
        self.publish_world(cx, site);
    }

    /// Ends a world of this node, if there is such a one.
    pub fn close_world(&mut self, cx: &mut Context, site: &Site, cause: &'static str) {
        self.let_go(cx, site);
        let Some(hosted) = self.hosted.remove(site) else { return };
        cx.conns.bind(site, None);
        cx.timers.cancel(Timer::Resume(site.clone()));
        cx.emit(NodeEvent::WorldClosed { site: hosted.site(), cause });
        cx.emit(NodeEvent::WorldChanged { world: hosted.name, instance: hosted.instance });
        if site.replaced.is_some() {
            return cx.write(Write::Replaced(site.clone(), None));
        }
        cx.write(Write::World(site.world.clone(), None));
        self.edit_directory(cx, &cx.name(), &site.world, None);
        cx.send_to_peers(Packet::Unlisted(site.world.clone()));
    }
}
