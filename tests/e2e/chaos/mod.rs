//! Five real nodes, a crowd of players on the client library and every service, under a fault every
//! second or two.
//!
//! `CHAOS_SECONDS` sets the length, `CHAOS_PLAYERS` the crowd's size, and `CHAOS_SEED` the faults and
//! the players' choices. The timing is the machine's own, so a seed makes a failure likely again, not
//! certain. `.ci/chaos` is the full run.

mod bank;
mod chat;
mod errands;
mod faults;
mod game;
mod gauges;
mod logs;
mod maintenance;
mod market;
mod merchant;
mod oracle;
mod player;
mod server;
mod stall;
mod tally;
mod town;

use std::env;
use std::thread;
use std::time::{Duration, Instant};

use tokio::sync::oneshot;
use zonemesh::cli::demo::cluster::Host;
use zonemesh::model::Token;

use self::bank::Bank;
use self::chat::Chat;
use self::errands::Errands;
use self::faults::{Database, Faults, SURVIVOR};
use self::game::Game;
use self::gauges::Gauges;
use self::logs::Logs;
use self::market::Market;
use self::stall::Stalls;
use self::tally::Tally;
use self::town::Town;
use crate::support::{Mesh, Node, PATIENCE, ZONE_TOKEN, eventually};

const NODES: [&str; 5] = ["alpha", "beta", "gamma", "delta", "epsilon"];
/// A run has a handoff for each player and each so many seconds of its length. A slow machine
/// takes longer to reach them; it does not fail.
const SECONDS_A_HANDOFF: u64 = 15;
/// A debug build is over ten times slower, and would keep each request waiting for seconds at the vault.
const PLAYERS: u64 = if cfg!(debug_assertions) { 250 } else { 1000 };
/// The mean time between two actions of one player.
const PAUSE: Duration = Duration::from_millis(if cfg!(debug_assertions) { 1600 } else { 1150 });
const TICK: Duration = Duration::from_millis(50);
const MINUTE: Duration = Duration::from_secs(60);

/// What a run has beside the nodes and the zones within this process.
#[derive(Default)]
struct Extras {
    database: Option<Database>,
    town: bool,
}

#[test]
fn nothing_is_lost_doubled_or_rolled_back() {
    run_as_set(Extras::default());
}

#[test]
#[ignore = "needs MariaDB"]
fn nothing_is_lost_with_the_vault_in_a_database() {
    run_as_set(Extras { database: Some(Database::start()), town: false });
}

#[test]
#[ignore = "needs python3, and Node.js after `npm ci`"]
fn nothing_is_lost_with_zones_as_processes() {
    run_as_set(Extras { database: None, town: true });
}

fn run_as_set(extras: Extras) {
    let setting = |name| env::var(name).ok().map(|text| text.parse().expect(name));
    let seconds = setting("CHAOS_SECONDS").unwrap_or(12);
    let seed = setting("CHAOS_SEED").unwrap_or(1);
    let players = setting("CHAOS_PLAYERS").unwrap_or(PLAYERS);
    println!("CHAOS_SECONDS={seconds} CHAOS_SEED={seed} CHAOS_PLAYERS={players}");
    with_runtime(|| run(seconds, seed, players, extras));
}

fn build_mesh(database: Option<&Database>) -> Mesh {
    let plan = Mesh::plan(&NODES).items().proxied().without_vote(SURVIVOR);
    // Short enough for the faults to outlast them, so that tickets expire and recalls fail.
    let plan = plan.timeout("handshake", "2s").timeout("ticket", "3s").timeout("recall", "4s");
    let mesh = plan.build();
    // The ledger and the versions are then full within minutes, and the vault must stop growing.
    mesh.nodes.iter().for_each(|node| node.edit_config("items =", "history_mib = 4\nitems ="));
    database.iter().for_each(|database| mesh.use_database(&database.url, &NODES[1..3]));
    Market::keep_fees(&mesh);
    Errands::configure(&mesh);
    mesh
}

fn run(seconds: u64, seed: u64, players: u64, Extras { database, town }: Extras) {
    // It is dropped last, so that a failure's last words say where the logs are.
    let logs = Logs::new();
    let mut mesh = build_mesh(database.as_ref());
    logs.gather(&mesh);
    println!("the logs are in {}", logs.folder().display());
    mesh.start_all();
    let stalls = Stalls { hosts: mesh.nodes.iter().map(host).collect(), tally: Tally::default() };
    if town {
        Town::create_players(&stalls.hosts[0]);
    }
    let mut game = Game::start(&stalls.hosts, players as usize, PAUSE, seed);
    let town = town.then(|| Town::open(&stalls, logs.folder(), seed));
    let chat = Chat::start(&stalls.hosts, seed);
    let mut market = Market::open(&stalls, seed);
    let mut bank = Bank::open(&mesh, &stalls, seed);
    let mut errands = Errands::start(&stalls);

    let handoffs = |game: &Game| game.oracle().handoffs();
    // Faults that began before anyone was logged in would have little to strike.
    eventually("players walk", || handoffs(&game) > 0);
    town.iter().for_each(Town::wait_for_players);
    let mut faults = Faults::new(seed, &logs, database, town);
    let mut gauges = Gauges::new(&mesh);
    let (start, length) = (Instant::now(), Duration::from_secs(seconds));
    let (mut progress, mut minutes) = ((0, start), 0);
    loop {
        let mut unseen = Vec::from_iter(faults.town.iter().flat_map(Town::untried));
        unseen.extend(faults.unseen());
        if start.elapsed() >= length
            && unseen.is_empty()
            && handoffs(&game) >= seconds * players / SECONDS_A_HANDOFF
        {
            break;
        }
        assert!(unseen.is_empty() || start.elapsed() < 5 * MINUTE, "never seen: {unseen:?}");
        match progress.1.elapsed() < PATIENCE / 6 {
            true => faults.tick(&mut mesh, &mut game),
            false => faults.pause(&mut mesh),
        }
        faults.town.iter_mut().for_each(Town::tick);
        gauges.tick(&mesh);
        game.oracle().assert_sound();
        chat.assert_sound();
        market.assert_sound();
        bank.assert_sound();
        errands.assert_sound();
        if handoffs(&game) > progress.0 {
            progress = (handoffs(&game), Instant::now());
        }
        assert!(progress.1.elapsed() < PATIENCE, "handoffs have stopped");
        if start.elapsed() >= (minutes + 1) * MINUTE {
            minutes += 1;
            errands.assert_no_server_is_forgotten(&mesh);
            let (faults, handoffs, others) = (faults.total(), progress.0, stalls.tally.total());
            let counts = format!("{faults} faults, {handoffs} handoffs, {others} other successes");
            println!("minute {minutes}: {counts}; {}", gauges.latest());
        }
        thread::sleep(TICK);
    }
    faults.heal_all(&mut mesh);
    println!("after {:.0?}: {faults}", start.elapsed());
    // The crowd would take most of a slow machine from all that must now catch up.
    game.halt();
    mesh.settle();

    println!("{}", errands.finish());
    faults.town.iter_mut().for_each(|town| println!("{}", town.finish()));
    println!("{}", chat.finish());
    println!("{}", market.finish(&mesh));
    println!("{}", bank.finish());
    let crowd = game.oracle().tally.clone();
    game.assert_all_there();
    errands::stop_all_servers(&mesh);
    println!("all others:\n{}{gauges}", stalls.tally);
    println!("$ zonemesh audit\n{}", mesh.nodes[0].cli(&["audit"]).ok());
    assert_eq!(tally::untried(&[&crowd, &stalls.tally]), [""; 0], "these have never succeeded");
    faults.town.iter().for_each(Town::assert_no_complaints);
    gauges.assert_flat();
}

fn host(node: &Node) -> Host {
    Host {
        node: node.name.parse().unwrap(),
        address: node.address(),
        token: Token::new(ZONE_TOKEN),
    }
}

/// Runs tasks on a thread of their own, so that `test` may block as the harness does.
fn with_runtime(test: impl FnOnce()) {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_all().build().unwrap();
    thread::scope(|scope| {
        let (_running, ended) = oneshot::channel::<()>();
        scope.spawn(|| runtime.block_on(ended));
        let _context = runtime.enter();
        test();
    });
}
