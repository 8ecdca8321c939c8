//! The game: players walk between worlds, give each other coins, and talk.
//!
//! Each world has a zone server, which talks to the node on its host through the client library.
//! Each player is a task, which stands for a game client and for the server's session with it.
//! Coins only ever change hands, so their sum shows whether anything was lost or doubled.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::cluster::World;
use super::count::Purse;
use crate::client::{Boarding, Error, Event, Events, Player, Status, Zone};

const SMALL_TALK: [&str; 6] = [
    "anyone selling rope?",
    "found a chest, and it was empty",
    "two more for the troll, please",
    "who left a goat at the well?",
    "never lend a wizard your boots",
    "fresh fish! fairly fresh fish!",
];

/// What the game tells whoever watches it.
pub enum News {
    Handoff { player: String, from: String, to: String },
    Trade { giver: String, taker: String, coins: u64 },
    Chat { player: String, speech: String },
}

pub struct Game {
    /// The zone servers that are running, by world.
    servers: Mutex<BTreeMap<String, Arc<Server>>>,
    news: mpsc::Sender<News>,
    over: CancellationToken,
}

struct Server {
    zone: Zone,
    /// A world does one thing at a time, so that nobody leaves in the middle of a trade.
    turn: tokio::sync::Mutex<()>,
    killed: CancellationToken,
}

impl Game {
    pub fn new(news: mpsc::Sender<News>) -> Self {
        Self { servers: Mutex::default(), news, over: CancellationToken::new() }
    }

    /// Starts the zone server of a world.
    pub async fn open(&self, world: &World) -> Result<(), Error> {
        let (zone, events) = world.host.connect().await?;
        // A real server gives the address that its players' clients connect to.
        zone.register(&world.name, "in-process", ()).await?;
        zone.subscribe("global").await?;
        tokio::spawn(hear_chat(world.name.clone(), events, self.news.clone()));
        let server = Server { zone, turn: Default::default(), killed: CancellationToken::new() };
        self.servers().insert(world.name.clone(), Arc::new(server));
        Ok(())
    }

    /// Ends a world's server as a power cut would: it saves nobody, and tells nobody.
    pub fn kill(&self, world: &World) {
        if let Some(server) = self.servers().remove(&world.name) {
            server.killed.cancel();
        }
    }

    /// Who is in a world, if its server runs.
    pub fn players_in(&self, world: &World) -> Option<Vec<Player>> {
        Some(self.servers().get(&world.name)?.zone.players())
    }

    /// Has each player finish what they are doing, and stay where they are.
    pub fn end(&self) {
        self.over.cancel();
    }

    /// One player's life. With a ticket they go where it says, and without one they log in anywhere.
    pub async fn play(self: Arc<Self>, name: String) {
        let mut boarding: Option<Boarding> = None;
        while boarding.is_some() || self.pause().await {
            let (world, ticket) = match boarding.take() {
                Some(Boarding { world, ticket, .. }) => (world, Some(ticket)),
                None => (self.any_world_but(""), None),
            };
            let Some(server) = self.servers().get(&world).cloned() else { continue };
            let visit = self.visit(&server, &name, ticket);
            // Whatever has gone wrong, a player does the same about it: they log in again.
            if let Some(Ok(next)) = server.killed.run_until_cancelled(visit).await {
                boarding = next;
            }
        }
    }

    /// A player's time in one world. If it ends with a handoff, this gives the ticket for the next.
    async fn visit(
        &self,
        server: &Server,
        name: &str,
        ticket: Option<String>,
    ) -> Result<Option<Boarding>, Error> {
        let player = match ticket {
            Some(ticket) => server.zone.claim(&ticket).await?,
            None => server.zone.login(name, json!({"kick": true})).await?,
        };
        while self.pause().await {
            let _turn = server.turn.lock().await;
            if player.status() == Status::Gone {
                break;
            }
            match fastrand::u8(..10) {
                0..4 => {
                    if let Some(boarding) = self.walk(&player).await {
                        return Ok(Some(boarding));
                    }
                }
                4..8 => self.trade(&server.zone, &player).await?,
                _ => _ = player.speak(SMALL_TALK[fastrand::usize(..SMALL_TALK.len())], ()).await,
            }
        }
        Ok(None)
    }

    /// A handoff that is refused changes nothing, so the player simply stays.
    async fn walk(&self, player: &Player) -> Option<Boarding> {
        let (from, to) = (player.world().into(), self.any_world_but(player.world()));
        let boarding = player.handoff(&to, ()).await.ok()?;
        _ = self.news.send(News::Handoff { player: player.id().into(), from, to });
        Some(boarding)
    }

    /// Both purses go in one save: with two, a crash between them would make or destroy coins.
    async fn trade(&self, zone: &Zone, giver: &Player) -> Result<(), Error> {
        let mut others = zone.players();
        others.retain(|other| other.id() != giver.id());
        let Some(taker) = fastrand::choice(&others) else { return Ok(()) };
        let (Some(givers), Some(takers)) = (giver.state::<Purse>()?, taker.state::<Purse>()?)
        else {
            return Ok(());
        };
        let coins = fastrand::u64(2..=25);
        let Some(left) = givers.coins.checked_sub(coins) else { return Ok(()) };

        let [less, more] = [left, takers.coins.saturating_add(coins)].map(|coins| Purse { coins });
        if zone.trade(&[(giver, less), (taker, more)]).await.is_ok() {
            let (giver, taker) = (giver.id().into(), taker.id().into());
            _ = self.news.send(News::Trade { giver, taker, coins });
        } else {
            giver.set_state(&givers)?;
            taker.set_state(&takers)?;
        }
        Ok(())
    }

    /// Waits long enough for the eye to follow, and says whether the game goes on.
    async fn pause(&self) -> bool {
        let pause = tokio::time::sleep(Duration::from_millis(fastrand::u64(200..2000)));
        self.over.run_until_cancelled(pause).await.is_some()
    }

    fn any_world_but(&self, here: &str) -> String {
        let others = Vec::from_iter(self.servers().keys().filter(|world| *world != here).cloned());
        fastrand::choice(others).unwrap_or_default()
    }

    fn servers(&self) -> MutexGuard<'_, BTreeMap<String, Arc<Server>>> {
        self.servers.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Every world hears every line. So that it is shown once, only the speaker's world reports it.
async fn hear_chat(here: String, mut events: Events, news: mpsc::Sender<News>) {
    #[derive(Deserialize)]
    struct Speech {
        player: String,
        world: String,
        speech: String,
    }
    while let Some(event) = events.next().await {
        if let Event::Node(packet) = event
            && packet.from() == "speech"
            && let Ok(Speech { player, world, speech }) = packet.parse()
            && world == here
        {
            _ = news.send(News::Chat { player, speech });
        }
    }
}
