//! The game as a test sees it: servers that it can crash, players, and a count at the end.
//!
//! It is the demo's game with more ways to go wrong: login servers, handshakes, logouts and kicks,
//! and many requests at once in each world. The demo's own code creates and counts the players.

use std::collections::BTreeMap;
use std::sync::{Arc, MutexGuard};
use std::time::Duration;

use fastrand::Rng;
use futures_util::future::join_all;
use tokio::runtime::Handle;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use zonemesh::cli::demo::cluster::{Host, World};
use zonemesh::cli::demo::count::{Count, create_players};

use super::oracle::Oracle;
use super::player::Player;
use super::server::{self, Servers};
use super::stall::STUCK;
use crate::support::PATIENCE;

pub struct Game {
    servers: Arc<Servers>,
    /// Each world, and the task that runs its server.
    running: BTreeMap<String, (World, JoinSet<()>)>,
    names: Vec<String>,
    players: JoinSet<()>,
    halt: CancellationToken,
}

impl Game {
    /// Each host gets a login server and two worlds, of which one is asked before each arrival.
    pub fn start(hosts: &[Host], players: usize, pause: Duration, seed: u64) -> Self {
        let names = Vec::from_iter((0..players).map(|number| format!("p{number}")));
        Handle::current().block_on(create_players(&hosts[0], &names)).unwrap();
        let mut game = Self {
            servers: Arc::default(),
            running: BTreeMap::new(),
            names,
            players: JoinSet::new(),
            halt: CancellationToken::new(),
        };
        for host in hosts {
            for kind in ["gate", "field", "keep"] {
                game.restart(World { name: format!("{}-{kind}", host.node), host: host.clone() });
            }
        }
        let (worlds, mut rng) =
            (Arc::from_iter(game.running.keys().cloned()), Rng::with_seed(seed));
        for name in game.names.clone() {
            let (worlds, servers) = (Arc::clone(&worlds), Arc::clone(&game.servers));
            let halt = game.halt.clone();
            game.players
                .spawn(Player { name, worlds, servers, pause, rng: rng.fork(), halt }.live());
        }
        game
    }

    pub fn worlds(&self) -> Vec<World> {
        self.running.values().map(|(world, _)| world.clone()).collect()
    }

    /// Starts a server for `world`. An earlier one crashes: it tells nobody, and forgets everything.
    pub fn restart(&mut self, world: World) {
        self.stop(&world);
        let task = JoinSet::from_iter([server::run(world.clone(), Arc::clone(&self.servers))]);
        self.running.insert(world.name.clone(), (world, task));
    }

    /// Crashes the server of `world` for good.
    pub fn stop(&mut self, world: &World) {
        self.running.remove(&world.name);
    }

    pub fn oracle(&self) -> MutexGuard<'_, Oracle> {
        self.servers.oracle.lock().unwrap()
    }

    /// Lets each player finish what they are doing, and leaves them standing where they are.
    pub fn halt(&mut self) {
        self.halt.cancel();
        let players = std::mem::take(&mut self.players).join_all();
        let halted = Handle::current().block_on(timeout(STUCK, players));
        halted.expect("a request never got its reply");
    }

    /// On a healed mesh, asserts that each player is there once, as last acknowledged.
    pub fn assert_all_there(mut self) {
        let (runtime, worlds) = (Handle::current(), self.worlds());
        for server in worlds.iter().filter_map(|world| self.servers.at(&world.name)) {
            let loads = server.residents().into_iter().map(|it| Arc::clone(&server).load(it));
            runtime.block_on(timeout(PATIENCE, join_all(loads))).expect("a load got no reply");
        }
        let count = runtime.block_on(Count::take(&worlds[0].host, &worlds, &self.names)).unwrap();
        for (_, task) in self.running.values_mut() {
            assert!(task.try_join_next().is_none(), "a server has panicked");
        }
        let mut oracle = self.oracle();
        count.found.iter().for_each(|player| _ = oracle.given("count", player.arrival()));
        println!(
            "the crowd:\n{}{} players, {} coins",
            oracle.tally,
            count.found.len(),
            count.coins
        );
        oracle.assert_sound();
        assert_eq!(count.faults(), [""; 0]);
        assert_eq!(count.found.len(), self.names.len());
    }
}
