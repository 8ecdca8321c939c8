//! What happens in the demo, in order. It kills one host and starts it again; the mesh does the rest.

use std::env;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::cluster::{Cluster, Node, PATIENCE, World};
use super::count::{Count, STARTING_COINS, create_players};
use super::game::Game;
use super::view::{ALARM, GOOD, PLAIN, View};
use crate::client::Player;

const NODES: [&str; 3] = ["alpha", "beta", "gamma"];
const WORLDS: [[&str; 2]; 3] =
    [["Red Forest", "Old Harbour"], ["Salt Flats", "Glass Caves"], ["High Pass", "Fen Market"]];
const PLAYERS: [&str; 18] = [
    "Ash", "Birch", "Cedar", "Dill", "Elm", "Fern", "Gorse", "Hazel", "Ivy", "Juno", "Kale",
    "Larch", "Moss", "Nut", "Oak", "Pine", "Reed", "Sage",
];
/// By default a mesh waits 20 seconds for a host to return before it lets its players in elsewhere.
const TIMEOUTS: &str = "\n[timeouts]\nresume = '4s'\nrecall = '2s'\n";

pub async fn tell(length: Duration) -> Result<Count> {
    let mut demo = Demo::start().await?;
    let names = PLAYERS.map(String::from);
    create_players(&demo.worlds[0].host, &names).await?;
    let players = JoinSet::from_iter(names.clone().map(|name| Arc::clone(&demo.game).play(name)));
    let began = Instant::now();
    let story = format!("{} players log in, with {STARTING_COINS} coins each.", names.len());
    demo.view.say(PLAIN, story)?;
    demo.play_until(began + length / 4).await?;

    let victim = demo.lose_the_leader().await?;
    demo.play_until(began + length * 2 / 3).await?;
    demo.bring_back(victim).await?;
    demo.play_until(began + length).await?;

    demo.game.end();
    timeout(PATIENCE, players.join_all()).await.context("a player never got an answer")?;
    let host = &demo.cluster.nodes[victim].host;
    demo.view.say(PLAIN, format!("Time is up. Asking {} for every player and coin.", host.node))?;
    let count = timeout(PATIENCE * 2, Count::take(host, &demo.worlds, &names)).await;
    let count = count.context("the count never got an answer")??;
    demo.view.conclude(&count)?;
    Ok(count)
}

struct Demo {
    cluster: Cluster,
    worlds: Vec<World>,
    game: Arc<Game>,
    view: View,
}

impl Demo {
    async fn start() -> Result<Self> {
        let (sender, news) = mpsc::channel();
        let (game, mut view) = (Arc::new(Game::new(sender)), View::new(news));
        let program = env::current_exe().context("cannot find this program's own file")?;
        let mut cluster = Cluster::start(&program, &env::temp_dir(), &NODES, TIMEOUTS)?;
        view.say(PLAIN, "Three nodes start on this machine, and link over SSH.")?;
        cluster.linked().await?;

        // The leader will be killed, so these lead to another node.
        let survivor = cluster.nodes.iter().find(|node| !node.is_leader());
        let survivor = survivor.context("every node says that it leads")?;
        view.say(PLAIN, format!("Console: {}", survivor.console))?;
        view.say(PLAIN, format!("Try: zonemesh status --config {}", survivor.config().display()))?;

        let mut worlds = Vec::new();
        for (node, names) in cluster.nodes.iter().zip(WORLDS) {
            worlds.extend(names.map(|name| World { name: name.into(), host: node.host.clone() }));
        }
        for world in &worlds {
            game.open(world).await?;
        }
        Ok(Self { cluster, worlds, game, view })
    }

    /// Destroys the host that would be missed most, and watches the others recover. Gives its index.
    async fn lose_the_leader(&mut self) -> Result<usize> {
        let busy_leader = |demo: &Self| demo.leader().filter(|&n| !demo.players_on(n).is_empty());
        let victim = self.wait_for("players on the vault's leader", busy_leader).await?;
        let mut missing = Vec::from_iter(self.players_on(victim).iter().map(|p| p.id().to_owned()));
        self.worlds_on(victim).for_each(|world| self.game.kill(world));
        self.cluster.nodes[victim].destroy()?;
        let name = NODES[victim];
        self.view
            .say(ALARM, format!("{name}, the vault's leader, is killed and its disk wiped."))?;
        self.view.say(ALARM, format!("Cut off with it: {}.", missing.join(", ")))?;

        let leader = self.wait_for("a new leader", Self::leader).await?;
        self.view.say(GOOD, format!("{} leads the vault now. Play goes on.", NODES[leader]))?;

        let all_are_back = |demo: &Self| {
            let playing = Vec::from_iter((0..NODES.len()).flat_map(|node| demo.players_on(node)));
            missing.retain(|name| !playing.iter().any(|player| player.id() == name));
            missing.is_empty().then_some(())
        };
        self.wait_for("its players to log in elsewhere", all_are_back).await?;
        self.view.say(GOOD, "Its players are back, on the other hosts.")?;
        Ok(victim)
    }

    async fn bring_back(&mut self, node: usize) -> Result<()> {
        let name = NODES[node];
        self.cluster.nodes[node].start()?;
        self.view.say(PLAIN, format!("{name} starts again, with an empty disk."))?;
        let is_whole = |demo: &Self| demo.cluster.problem().is_none().then_some(());
        self.wait_for("the node to catch up", is_whole).await?;
        for world in self.worlds_on(node) {
            self.game.open(world).await?;
        }
        self.view.say(GOOD, format!("{name} has caught up. The vault is on three disks again."))
    }

    async fn play_until(&mut self, end: Instant) -> Result<()> {
        while Instant::now() < end {
            self.next_frame().await?;
        }
        Ok(())
    }

    /// Lets the game go on until `look` finds something.
    async fn wait_for<T>(
        &mut self,
        what: &str,
        mut look: impl FnMut(&Self) -> Option<T>,
    ) -> Result<T> {
        let began = Instant::now();
        loop {
            self.next_frame().await?;
            if let Some(found) = look(self) {
                return Ok(found);
            }
            ensure!(began.elapsed() < PATIENCE, "waited {PATIENCE:?} in vain for {what}");
        }
    }

    async fn next_frame(&mut self) -> Result<()> {
        sleep(Duration::from_millis(100)).await;
        self.cluster.refresh().await?;
        self.view.update(&self.cluster, &self.worlds, &self.game)
    }

    fn leader(&self) -> Option<usize> {
        self.cluster.nodes.iter().position(Node::is_leader)
    }

    fn worlds_on(&self, node: usize) -> impl Iterator<Item = &World> {
        self.worlds.iter().filter(move |world| world.host.node.as_str() == NODES[node])
    }

    fn players_on(&self, node: usize) -> Vec<Player> {
        self.worlds_on(node).filter_map(|world| self.game.players_in(world)).flatten().collect()
    }
}
