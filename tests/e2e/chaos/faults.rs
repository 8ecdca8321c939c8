//! Breaks something every second or two, and mends it a few seconds later. Faults overlap.
//!
//! The kinds come from a shuffled deck, so that even a short run meets each of them.

use std::collections::BTreeMap;
use std::fmt;
use std::time::{Duration, Instant};

use fastrand::Rng;

use super::NODES;
use super::game::Game;
use crate::support::{Link, MariaDb, Mesh, database_url};

/// Never killed, so that one process lives long enough for a leak to show.
pub const SURVIVOR: &str = NODES[4];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Kill,
    /// Kills a node, and deletes its state folder. Its zones live on.
    Wipe,
    Freeze,
    Cut,
    Stall,
    /// Cuts every link of a node, which leaves it no relay either.
    Isolate,
    ZoneCrash,
    KillDatabase,
    CutDatabase,
    StallDatabase,
}

const DATABASE_DECK: [Kind; 3] = [Kind::KillDatabase, Kind::CutDatabase, Kind::StallDatabase];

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
    [Kill, Kill, Wipe, Freeze, Cut, Stall, Isolate, ZoneCrash, ZoneCrash]
};

struct Fault {
    kind: Kind,
    node: &'static str,
    /// The other end, for a fault of one link.
    peer: &'static str,
    until: Instant,
}

pub struct Faults {
    rng: Rng,
    start: Instant,
    next: Instant,
    database: Option<Database>,
    deck: Vec<Kind>,
    active: Vec<Fault>,
    dealt: BTreeMap<Kind, u32>,
    /// The last node to be wiped, until it has seen that the vault can spare another.
    wiped: Option<&'static str>,
}

impl Faults {
    pub fn new(seed: u64, database: Option<Database>) -> Self {
        Self {
            rng: Rng::with_seed(seed),
            start: Instant::now(),
            next: Instant::now() + Duration::from_secs(1),
            database,
            deck: Vec::new(),
            active: Vec::new(),
            dealt: BTreeMap::new(),
            wiped: None,
        }
    }

    fn kinds(&self) -> Vec<Kind> {
        DECK.into_iter().chain(self.database.iter().flat_map(|_| DATABASE_DECK)).collect()
    }

    pub fn all_seen(&self) -> bool {
        self.kinds().iter().all(|kind| self.dealt.contains_key(kind))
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

    fn strike(&mut self, mesh: &mut Mesh, game: &mut Game) {
        if self.deck.is_empty() {
            self.deck = self.kinds();
            self.rng.shuffle(&mut self.deck);
        }
        self.wiped.take_if(|name| {
            let is_struck = self.active.iter().any(|fault| fault.node == *name);
            !is_struck && mesh[*name].cli(&["status"]).stdout.contains("would survive the loss")
        });
        let kind = match self.deck.pop().unwrap() {
            Kind::Wipe if self.wiped.is_some() && self.database.is_none() => Kind::Kill,
            kind => kind,
        };
        let spared = |name: &&str| {
            self.active.iter().any(|fault| fault.node == *name)
                || (matches!(kind, Kind::Kill | Kind::Wipe) && *name == SURVIVOR)
        };
        let candidates = Vec::from_iter(NODES.into_iter().filter(|name| !spared(name)));
        let Some(node) = self.rng.choice(candidates) else {
            return self.deck.push(kind);
        };
        let peers = Vec::from_iter(NODES.into_iter().filter(|peer| *peer != node));
        let peer = self.rng.choice(peers).unwrap();
        // Some end before a peer would notice them, and some after.
        let lasting = Duration::from_millis(match kind {
            Kind::Kill | Kind::Wipe => self.rng.u64(..2000),
            _ => self.rng.u64(200..4500),
        });

        let mut what = format!("{node} for {lasting:.1?}");
        match kind {
            Kind::Kill => mesh[node].kill(),
            Kind::Wipe => {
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
        }
        if matches!(kind, Kind::Cut | Kind::Stall) {
            what = format!("{peer} - {what}");
        }
        println!("{:6.1}s {kind:?} {what}", self.start.elapsed().as_secs_f64());
        *self.dealt.entry(kind).or_default() += 1;
        if kind != Kind::ZoneCrash {
            let until = self.next + lasting;
            self.active.push(Fault { kind, node, peer, until });
        }
    }
}

impl Fault {
    fn mend(self, mesh: &mut Mesh, database: &mut Option<Database>) {
        match self.kind {
            Kind::Kill | Kind::Wipe => mesh[self.node].spawn(),
            Kind::Freeze => mesh[self.node].thaw(),
            Kind::Cut | Kind::Stall => mesh.link(self.node, self.peer).heal(),
            Kind::Isolate => mesh.links_of(self.node).for_each(Link::heal),
            Kind::KillDatabase => database.as_mut().unwrap().server.spawn(),
            Kind::CutDatabase | Kind::StallDatabase => database.as_ref().unwrap().link.heal(),
            Kind::ZoneCrash => {}
        }
    }
}

impl fmt::Display for Faults {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total: u32 = self.dealt.values().sum();
        write!(f, "{total} faults {:?}", self.dealt)
    }
}
