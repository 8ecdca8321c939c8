//! Worlds whose zones are processes on the Python and JavaScript libraries, with players of their own.
//! The zones are killed, and replaced by new builds on other nodes. In the end the players and the
//! town's bank must have all the coins that they began with.

mod player;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use serde_json::json;
use tokio::runtime::Handle;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use zonemesh::cli::demo::cluster::Host;
use zonemesh::cli::demo::count::{STARTING_COINS, create_players};

use self::player::{Doors, FEATS, PLAYERS, Player};
use super::stall::{STUCK, Stalls};
use crate::support::{Port, eventually, eventually_eq};

/// Each with its program and its script.
const LANGUAGES: [(&str, &str, &str); 2] =
    [("Python", "python3", "zone.py"), ("JavaScript", "node", "zone.mjs")];
/// They take the languages in turn.
const WORLDS: [&str; 4] = ["Harbour", "Mill", "Orchard", "Quarry"];

/// A zone's process. Dropping it is SIGKILL.
struct Build {
    world: usize,
    host: Host,
    port: Port,
    process: Child,
}

impl Build {
    fn start(world: usize, host: &Host, logs: &Path) -> Self {
        let (_, program, script) = LANGUAGES[world % LANGUAGES.len()];
        let (checkout, port) = (Path::new(env!("CARGO_MANIFEST_DIR")), Port::reserve());
        let log = File::options().create(true).append(true).open(log_of(world, logs)).unwrap();
        let process = Command::new(program)
            .arg(checkout.join("tests/e2e/chaos/town").join(script))
            .args([WORLDS[world], &port.number().to_string()])
            .env("PYTHONPATH", checkout.join("clients/python"))
            .env("ZONEMESH_ADDRESS", host.address.to_string())
            .env("ZONEMESH_TOKEN", host.token.expose())
            .stdin(Stdio::null())
            .stderr(log)
            .spawn();
        Self { world, host: host.clone(), port, process: process.expect(program) }
    }

    /// A zone ends by itself only when another has its world's name.
    fn has_ended(&mut self) -> bool {
        let (status, world) = (self.process.try_wait().unwrap(), WORLDS[self.world]);
        status.inspect(|status| assert!(status.success(), "{world} has ended: {status}")).is_some()
    }
}

impl Drop for Build {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

fn log_of(world: usize, logs: &Path) -> PathBuf {
    logs.join(format!("{}.log", WORLDS[world]))
}

pub struct Town {
    stalls: Stalls,
    logs: PathBuf,
    /// The newest build of each world.
    builds: Vec<Build>,
    replaced: Vec<Build>,
    doors: Doors,
    players: JoinSet<Player>,
    halt: CancellationToken,
}

impl Town {
    /// For a mesh that is still quiet, since it does not try twice.
    pub fn create_players(host: &Host) {
        let names = Vec::from_iter((0..PLAYERS).map(player::name));
        Handle::current().block_on(create_players(host, &names)).unwrap();
    }

    pub fn open(stalls: &Stalls, logs: &Path, seed: u64) -> Self {
        let start = |world| Build::start(world, &stalls.hosts[world], logs);
        let builds = Vec::from_iter((0..WORLDS.len()).map(start));
        let doors = Arc::new(Mutex::new(builds.iter().map(|it| it.port.address()).collect()));
        let (halt, mut rng) = (CancellationToken::new(), Rng::with_seed(seed));
        let play = |number| Player::new(number, &stalls.tally, rng.fork());
        let players = (0..PLAYERS).map(play).map(|it| it.live(Arc::clone(&doors), halt.clone()));
        let players = players.collect();
        let (stalls, logs) = (stalls.clone(), logs.into());
        Self { stalls, logs, builds, replaced: Vec::new(), doors, players, halt }
    }

    pub fn wait_for_players(&self) {
        let steps = |language| self.stalls.tally.successes(&format!("{language} step"));
        eventually("the town is in play", || {
            LANGUAGES.iter().all(|it| steps(it.0) > PLAYERS as u64)
        });
    }

    /// Kills a zone of each language, and starts it again. Says which.
    pub fn kill(&mut self, rng: &mut Rng) -> String {
        let killed = one_of_each_language(rng).map(|world| {
            self.builds[world].process.kill().unwrap();
            self.restart(world);
            WORLDS[world]
        });
        killed.join(", ")
    }

    /// Starts a successor for a zone of each language, on any node. Says which.
    pub fn roll_out(&mut self, rng: &mut Rng) -> String {
        let moves = one_of_each_language(rng).map(|world| {
            let host = rng.choice(&self.stalls.hosts).unwrap().clone();
            let old = self.start(world, &host);
            let what = format!("{} from {} to {}", WORLDS[world], old.host.node, host.node);
            self.replaced.push(old);
            what
        });
        moves.join(", ")
    }

    fn restart(&mut self, world: usize) {
        self.start(world, &self.builds[world].host.clone());
    }

    /// Gives the build that was the newest.
    fn start(&mut self, world: usize, host: &Host) -> Build {
        let build = Build::start(world, host, &self.logs);
        self.doors.lock().unwrap()[world] = build.port.address();
        std::mem::replace(&mut self.builds[world], build)
    }

    /// Does a service manager's job, and passes on any player's objection.
    pub fn tick(&mut self) {
        self.players.try_join_next().transpose().unwrap();
        self.replaced.retain_mut(|build| !build.has_ended());
        for (world, name) in WORLDS.iter().enumerate() {
            // As after a partition, in which both it and the build before it had the name.
            if self.builds[world].has_ended() {
                self.stalls.tally.add(name, Some("the newest build gave way"));
                self.restart(world);
            }
        }
    }

    /// What each language must be seen to do, and has not.
    pub fn untried(&self) -> Vec<String> {
        let all = LANGUAGES.iter().flat_map(|it| FEATS.map(|feat| format!("{} {feat}", it.0)));
        all.filter(|feat| self.stalls.tally.successes(feat) == 0).collect()
    }

    /// On a healed mesh, waits for the old builds to end, counts the coins, and gives the figures.
    pub fn finish(&mut self) -> String {
        let old_builds = || {
            self.tick();
            Vec::from_iter(self.replaced.iter().map(|build| WORLDS[build.world]))
        };
        eventually_eq(old_builds, [""; 0]);
        self.halt.cancel();
        let [mut office, _] = self.stalls.pair("town-office", 0);
        let count = async {
            let mut coins = 0;
            for mut player in std::mem::take(&mut self.players).join_all().await {
                let login = json!({"player": player.name, "kick": true});
                let arrival = office.must("login", &login).await;
                player.arrive(&arrival);
                coins += arrival["state"]["coins"].as_u64().unwrap();
            }
            let bank = office.must("record-get", &json!({"keys": ["town/bank"]})).await;
            (coins, bank["records"][0]["value"].as_u64().unwrap_or(0))
        };
        let count = Handle::current().block_on(timeout(STUCK, count));
        let (purses, bank) = count.expect("a player of the town got no reply");
        assert_eq!(purses + bank, PLAYERS as u64 * STARTING_COINS, "the town's coins");
        format!("town: {purses} coins in purses and {bank} in the bank, which add up")
    }

    /// A library writes to the log only what the game cannot mend.
    pub fn assert_no_complaints(&self) {
        for (world, name) in WORLDS.iter().enumerate() {
            let log = fs::read_to_string(log_of(world, &self.logs)).unwrap();
            assert!(log.is_empty(), "{name} has complained: {log:.2000}");
        }
    }
}

fn one_of_each_language(rng: &mut Rng) -> [usize; 2] {
    [0, 1].map(|first| rng.choice((first..WORLDS.len()).step_by(LANGUAGES.len())).unwrap())
}
