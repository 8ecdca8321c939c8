//! A small script for each service that the crowd, the market and the bank do not use. Each runs round
//! after round, with a zone on each of two nodes and an operator.
//!
//! An errand asserts what no fault excuses. Where a fault can get in its way, it gives the round up
//! with `None`. Once the mesh is healed, it must get through a whole round.

mod live;
mod stored;

use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::{Value, json};
use tokio::runtime::Handle;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::stall::{PAUSE, STUCK, Stall, Stalls};
use super::tally::Tally;
use crate::support::{Mesh, PATIENCE, Player, Server, eventually_eq};

type Script = for<'a> fn(&'a mut Errand) -> BoxFuture<'a, Option<()>>;

/// With the milliseconds between two rounds. Those that start processes, or fill the operators' log,
/// go slowly. So does the audit: one that is given up counts against `AUDITS` for a minute.
const ERRANDS: [(&str, u64, Script); 14] = [
    ("scores", 700, |it| stored::scores(it).boxed()),
    ("kept-chat", 700, |it| stored::kept_chat(it).boxed()),
    ("records", 700, |it| stored::records(it).boxed()),
    ("maps", 3000, |it| stored::maps(it).boxed()),
    ("tasks", 700, |it| stored::tasks(it).boxed()),
    ("support", 5000, |it| stored::support(it).boxed()),
    ("audit", 30_000, |it| stored::audit(it).boxed()),
    ("ticks", 700, |it| live::ticks(it).boxed()),
    ("movement", 700, |it| live::movement(it).boxed()),
    ("lines", 700, |it| live::lines(it).boxed()),
    ("worlds", 700, |it| live::worlds(it).boxed()),
    ("moderation", 3000, |it| live::moderation(it).boxed()),
    ("instances", 2000, |it| live::instances(it).boxed()),
    ("matches", 2000, |it| live::matches(it).boxed()),
];

const TEMPLATES: [&str; 2] = ["cell", "arena"];
/// The ports are below those that tests reserve for nodes.
const TEMPLATE: &str = "
command = ['sh', '-c', 'echo up; exec sleep 150']
ready = { log = 'up' }
ports = '10000-14999'
ttl = '20s'";
const QUEUE: &str = "[[queue]]\nname = 'duel'\ntemplate = 'arena'\ntimeout = '3s'";

struct Errand {
    here: Stall,
    there: Stall,
    /// On the node of `here`.
    operator: Stall,
    /// Counted from 1.
    round: u64,
}

impl Errand {
    /// Gives its name.
    async fn run(mut self, row: usize, tally: Tally, healed: CancellationToken) -> &'static str {
        let (name, pause, script) = ERRANDS[row];
        let (pause, mut last_chance) = (Duration::from_millis(pause), None);
        loop {
            self.round += 1;
            if healed.is_cancelled() {
                last_chance.get_or_insert(Instant::now() + PATIENCE);
            }
            let outcome = timeout(STUCK, script(&mut self)).await;
            let outcome = outcome.unwrap_or_else(|_| self.fail(name, "is stuck"));
            tally.add(&format!("errand {name}"), outcome.is_none().then_some("given up"));
            match (last_chance, outcome) {
                (Some(_), Some(())) => return name,
                (Some(end), None) if Instant::now() > end => self.fail(name, "fails when healed"),
                _ => {}
            }
            let pause = if healed.is_cancelled() { PAUSE } else { pause };
            let idle = async { tokio::join!(self.here.idle(pause), self.there.idle(pause)) };
            tokio::select! {
                _ = idle => {}
                () = healed.cancelled(), if last_chance.is_none() => {}
            }
        }
    }

    fn fail(&self, name: &str, how: &str) -> ! {
        let stalls = [("here", &self.here), ("there", &self.there), ("operator", &self.operator)];
        let last = stalls.map(|(who, stall)| format!("{who}, {}: {}", stall.world, stall.last));
        panic!("the errand {name} {how}, in round {}\n{}", self.round, last.join("\n"));
    }

    /// Takes a player from wherever the last round has left them.
    async fn log_in(&mut self, player: &str) -> Option<Player> {
        let reply = self.here.ask("login", &json!({"player": player, "kick": true})).await?;
        Some(Player::of(&reply))
    }
}

/// One field of each entry of a list.
fn column(entries: &Value, field: &str) -> Value {
    super::market::list(entries).iter().map(|entry| entry[field].clone()).collect()
}

pub struct Errands {
    running: JoinSet<&'static str>,
    healed: CancellationToken,
    /// The instances' processes at the last look.
    servers: Vec<Server>,
}

impl Errands {
    /// For a mesh that has not been started.
    pub fn configure(mesh: &Mesh) {
        let templates = TEMPLATES.map(|it| format!("[[template]]\nname = '{it}'{TEMPLATE}"));
        let tables = format!("{}\n{QUEUE}", templates.join("\n"));
        mesh.nodes.iter().for_each(|node| node.add_to_config(&tables));
    }

    pub fn start(stalls: &Stalls) -> Self {
        let healed = CancellationToken::new();
        let start = |row: usize| {
            let [here, there] = stalls.pair(ERRANDS[row].0, row).map(Stall::listening);
            let [operator, _] = stalls.pair("operator", row).map(Stall::into_operator);
            let errand = Errand { here, there, operator, round: 0 };
            errand.run(row, stalls.tally.clone(), healed.clone())
        };
        Self { running: (0..ERRANDS.len()).map(start).collect(), healed, servers: Vec::new() }
    }

    pub fn assert_sound(&mut self) {
        self.running.try_join_next().transpose().unwrap();
    }

    /// No process may be there at two looks that are a minute apart: that is far past its `ttl`.
    pub fn assert_no_server_is_forgotten(&mut self, mesh: &Mesh) {
        let seen = std::mem::replace(&mut self.servers, mesh.servers());
        let forgotten = seen.iter().filter(|server| server.is_running()).map(Server::world);
        assert_eq!(Vec::from_iter(forgotten), [""; 0], "instances have outlived their `ttl`");
    }

    /// On a healed mesh, waits until each errand has had a whole round, and says which was slowest.
    pub fn finish(self) -> String {
        let start = Instant::now();
        self.healed.cancel();
        let last = Handle::current().block_on(self.running.join_all()).pop().unwrap();
        format!("errands: all have got through, and {last} last, after {:.0?}", start.elapsed())
    }
}

/// Each node stops the instances that it knows of, and then no process may be left.
pub fn stop_all_servers(mesh: &Mesh) {
    for mut operator in mesh.nodes.iter().map(|node| node.operator()) {
        for template in TEMPLATES {
            operator.ok("template-restart", json!({"template": template, "deadline": 0}));
        }
    }
    let worlds = || Vec::from_iter(mesh.servers().iter().map(|it| it.world().to_owned()));
    eventually_eq(worlds, [""; 0]);
}
