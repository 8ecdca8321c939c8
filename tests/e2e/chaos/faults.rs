//! Breaks something every second or two, and mends it a few seconds later. Faults overlap.
//!
//! The kinds come from a shuffled deck, so that even a short run meets each of them.

use std::collections::BTreeMap;
use std::fmt;
use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::Value;

use super::NODES;
use super::game::Game;
use super::logs::Logs;
use super::town::Town;
use crate::support::{Link, MariaDb, Mesh, Node, database_url};

/// Never killed, so that one process lives long enough for a leak to show. It has no vote, so that
/// the leader can always be wiped.
pub const SURVIVOR: &str = NODES[4];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Kill,
    /// Kills a node, and deletes its state folder. Its zones live on.
    Wipe,
    /// Does that to the node that serves the vault.
    WipeLeader,
    Freeze,
    Cut,
    Stall,
    /// Cuts every link of a node, which leaves it no relay either.
    Isolate,
    ZoneCrash,
    /// SIGKILL for zones of the town.
    ZoneKill,
    /// New builds for zones of the town.
    Rollout,
    KillDatabase,
    CutDatabase,
    StallDatabase,
}

const DATABASE_DECK: [Kind; 3] = [Kind::KillDatabase, Kind::CutDatabase, Kind::StallDatabase];
const TOWN_DECK: [Kind; 2] = [Kind::ZoneKill, Kind::Rollout];

/// The vault's database, and the network to it.
pub struct Database {
    pub url: String,
    server: MariaDb,
    link: Link,
}

impl Database {
    pub fn start() -> Self {
        let (server, mut link) = (MariaDb::start(), Link::default());
        Self { url: database_url(link.forward(server.address())), server, link }
    }
}

const DECK: [Kind; 9] = {
    use Kind::*;
    [Kill, Kill, Wipe, WipeLeader, Freeze, Cut, Stall, Isolate, ZoneCrash]
};

struct Fault {
    kind: Kind,
    node: &'static str,
    /// The other end, for a fault of one link.
    peer: &'static str,
    until: Instant,
}

pub struct Faults<'a> {
    rng: Rng,
    logs: &'a Logs,
    next: Instant,
    database: Option<Database>,
    pub town: Option<Town>,
    deck: Vec<Kind>,
    active: Vec<Fault>,
    dealt: BTreeMap<Kind, u32>,
    /// The last node to be wiped, until it has seen that the vault can spare another.
    wiped: Option<&'static str>,
}

impl<'a> Faults<'a> {
    pub fn new(seed: u64, logs: &'a Logs, database: Option<Database>, town: Option<Town>) -> Self {
        Self {
            rng: Rng::with_seed(seed),
            logs,
            next: Instant::now() + Duration::from_secs(1),
            database,
            // The town's come first, while it is full, so that a short run sees what they leave.
            deck: town.iter().flat_map(|_| TOWN_DECK).collect(),
            town,
            active: Vec::new(),
            dealt: BTreeMap::new(),
            wiped: None,
        }
    }

    fn kinds(&self) -> Vec<Kind> {
        let database = self.database.iter().flat_map(|_| DATABASE_DECK);
        DECK.into_iter().chain(database).chain(self.town.iter().flat_map(|_| TOWN_DECK)).collect()
    }

    pub fn unseen(&self) -> impl Iterator<Item = String> {
        let unseen = self.kinds().into_iter().filter(|kind| !self.dealt.contains_key(kind));
        unseen.map(|kind| format!("{kind:?}"))
    }

    pub fn total(&self) -> u32 {
        self.dealt.values().sum()
    }

    pub fn tick(&mut self, mesh: &mut Mesh, game: &mut Game) {
        for node in mesh.nodes.iter_mut().filter(|node| node.is_running()) {
            assert_eq!(node.exited(), None, "{} has ended by itself", node.name);
        }
        // The schedule's own time, not the clock's, so that a seed always deals the same faults.
        let now = Instant::now().min(self.next);
        let over = self.active.extract_if(.., |fault| fault.until <= now);
        over.for_each(|fault| fault.mend(mesh, &mut self.database));
        if now == self.next {
            self.strike(mesh, game);
            self.next += Duration::from_millis(self.rng.u64(1000..2000));
        }
    }

    /// For a game that stands still. On a slow machine the faults alone could keep it so: a database
    /// may take longer to recover than they leave it.
    pub fn pause(&mut self, mesh: &mut Mesh) {
        self.active.drain(..).for_each(|fault| fault.mend(mesh, &mut self.database));
        self.next = Instant::now() + Duration::from_secs(1);
    }

    pub fn heal_all(&mut self, mesh: &mut Mesh) {
        self.pause(mesh);
        for name in NODES {
            mesh[name].wait_until_listening();
        }
    }

    /// The first card that can be played, and a node for it. A wipe keeps its turn until the vault
    /// can spare a disk.
    fn draw(&mut self, mesh: &Mesh) -> Option<(Kind, &'static str)> {
        let is_struck = |name: &&str| self.active.iter().any(|fault| fault.node == *name);
        let free = Vec::from_iter(NODES.into_iter().filter(|name| !is_struck(name)));
        self.wiped.take_if(|name| {
            let status = || mesh[*name].cli(&["status"]).stdout;
            self.database.is_some()
                || free.contains(name) && status().contains("would survive the loss")
        });
        if self.deck.iter().all(|kind| matches!(kind, Kind::Wipe | Kind::WipeLeader)) {
            let mut more = self.kinds();
            more.retain(|kind| !self.deck.contains(kind));
            self.rng.shuffle(&mut more);
            self.deck.extend(more);
        }
        let can_strike = |kind, name: &&str| match kind {
            Kind::Wipe | Kind::WipeLeader if self.wiped.is_some() => false,
            Kind::WipeLeader => is_leader(&mesh[*name]),
            Kind::Kill | Kind::Wipe => *name != SURVIVOR,
            _ => true,
        };
        let (place, node) = self.deck.iter().enumerate().find_map(|(place, &kind)| {
            let nodes = Vec::from_iter(free.iter().copied().filter(|name| can_strike(kind, name)));
            Some((place, self.rng.choice(nodes)?))
        })?;
        Some((self.deck.remove(place), node))
    }

    fn strike(&mut self, mesh: &mut Mesh, game: &mut Game) {
        let Some((kind, node)) = self.draw(mesh) else { return };
        let peers = Vec::from_iter(NODES.into_iter().filter(|peer| *peer != node));
        let peer = self.rng.choice(peers).unwrap();
        // Some end before a peer would notice them, and some after.
        let lasting = Duration::from_millis(match kind {
            Kind::Kill | Kind::Wipe | Kind::WipeLeader => self.rng.u64(..2000),
            _ => self.rng.u64(200..4500),
        });

        let mut what = format!("{node} for {lasting:.1?}");
        match kind {
            Kind::Kill => mesh[node].kill(),
            Kind::Wipe | Kind::WipeLeader => {
                mesh[node].kill();
                mesh[node].wipe();
                self.wiped = Some(node);
            }
            Kind::Freeze => mesh[node].freeze(),
            Kind::Cut => mesh.link(node, peer).cut(),
            Kind::Stall => mesh.link(node, peer).stall(),
            Kind::Isolate => mesh.links_of(node).for_each(Link::cut),
            Kind::KillDatabase => self.database.as_mut().unwrap().server.kill(),
            Kind::CutDatabase => self.database.as_ref().unwrap().link.cut(),
            Kind::StallDatabase => self.database.as_ref().unwrap().link.stall(),
            Kind::ZoneCrash => {
                let world = self.rng.choice(game.worlds()).unwrap();
                what = world.name.clone();
                game.restart(world);
            }
            Kind::ZoneKill => what = self.town.as_mut().unwrap().kill(&mut self.rng),
            Kind::Rollout => what = self.town.as_mut().unwrap().roll_out(&mut self.rng),
        }
        if matches!(kind, Kind::Cut | Kind::Stall) {
            what = format!("{peer} - {what}");
        }
        self.logs.note_fault(&format!("{kind:?} {what}"));
        *self.dealt.entry(kind).or_default() += 1;
        if !matches!(kind, Kind::ZoneCrash | Kind::ZoneKill | Kind::Rollout) {
            let until = self.next + lasting;
            self.active.push(Fault { kind, node, peer, until });
        }
    }
}

/// By its own word. One that is still starting gives none.
fn is_leader(node: &Node) -> bool {
    let status = serde_json::from_str::<Value>(&node.cli(&["call", "mesh-status"]).stdout);
    status.is_ok_and(|status| status["vault_host"] == node.name)
}

impl Fault {
    fn mend(self, mesh: &mut Mesh, database: &mut Option<Database>) {
        match self.kind {
            Kind::Kill | Kind::Wipe | Kind::WipeLeader => mesh[self.node].spawn(),
            Kind::Freeze => mesh[self.node].thaw(),
            Kind::Cut | Kind::Stall => mesh.link(self.node, self.peer).heal(),
            Kind::Isolate => mesh.links_of(self.node).for_each(Link::heal),
            Kind::KillDatabase => database.as_mut().unwrap().server.spawn(),
            Kind::CutDatabase | Kind::StallDatabase => database.as_ref().unwrap().link.heal(),
            Kind::ZoneCrash | Kind::ZoneKill | Kind::Rollout => {}
        }
    }
}

impl fmt::Display for Faults<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} faults {:?}", self.total(), self.dealt)
    }
}
