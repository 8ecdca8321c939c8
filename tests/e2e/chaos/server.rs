//! A zone server on the client library, which tells the oracle what it is given and what it writes.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::task::JoinSet;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use zonemesh::cli::demo::cluster::World;
use zonemesh::client::{Boarding, Code, Error, Event, Events, Lost, Player, Status, Zone};

use super::oracle::{Oracle, Sheet};

const RESTART_PAUSE: Duration = Duration::from_millis(200);

/// What the servers and the players share.
#[derive(Default)]
pub struct Servers {
    by_world: Mutex<BTreeMap<String, Weak<Server>>>,
    pub oracle: Mutex<Oracle>,
}

impl Servers {
    /// A world's name is also its address.
    pub fn at(&self, address: &str) -> Option<Arc<Server>> {
        self.by_world.lock().unwrap().get(address)?.upgrade()
    }
}

/// Players only pass through such a world.
pub fn is_login_server(world: &str) -> bool {
    world.ends_with("-gate")
}

pub struct Server {
    pub world: String,
    /// Whoever uses the server lets go of it on this. Its connection then ends, with no word before.
    pub crashed: CancellationToken,
    zone: Zone,
    residents: Mutex<BTreeMap<String, Arc<Resident>>>,
    servers: Arc<Servers>,
}

pub struct Resident {
    pub player: Player,
    /// The last sheet that was acknowledged, but with the last revision that was used. It is locked
    /// while a request about the player is undecided.
    sheet: tokio::sync::Mutex<Sheet>,
}

/// Keeps a server running for `world`, as a service manager would. Dropping this is a crash.
pub async fn run(world: World, servers: Arc<Servers>) {
    loop {
        let Err(error) = serve(&world, &servers).await;
        match error {
            // The node may not have seen the last run's connection end.
            _ if error.code() == Some(Code::WorldTaken) => {
                servers.oracle.lock().unwrap().tally.add("world-register", Some("world-taken"));
            }
            Error::Connect { .. } => {}
            Error::Lost(cause) if is_outage(&cause) => {}
            other => servers.oracle.lock().unwrap().object(&world.name, other),
        }
        sleep(RESTART_PAUSE).await;
    }
}

fn is_outage(cause: &Lost) -> bool {
    matches!(cause, Lost::Closed | Lost::Broken(_) | Lost::Silent)
}

async fn serve(World { name, host }: &World, servers: &Arc<Servers>) -> Result<Infallible, Error> {
    let (zone, events) = host.connect().await?;
    let admit = if name.ends_with("-keep") { "ask" } else { "all" };
    zone.register(name, name, json!({"login": is_login_server(name), "admit": admit})).await?;
    let server = Arc::new(Server {
        world: name.clone(),
        crashed: CancellationToken::new(),
        zone,
        residents: Mutex::default(),
        servers: Arc::clone(servers),
    });
    let _crash = server.crashed.clone().drop_guard();
    servers.by_world.lock().unwrap().insert(name.clone(), Arc::downgrade(&server));
    tokio::try_join!(server.listen(events), server.zone.subscribe("global")).map(|ends| ends.0)
}

impl Server {
    async fn listen(self: &Arc<Self>, mut events: Events) -> Result<Infallible, Error> {
        let mut tasks = JoinSet::new();
        loop {
            match events.next().await.ok_or(Lost::Closed)? {
                Event::Node(event) if event.from() == "handshake" => {
                    let handoff = event.parse::<Value>()?["handoff"].take();
                    tasks.spawn(Arc::clone(self).accept(handoff));
                }
                Event::Node(_) | Event::NodeSilent | Event::NodeBack => {}
                Event::Resumed => {
                    self.oracle().tally.add("resumed", None);
                    for resident in self.residents() {
                        tasks.spawn(Arc::clone(self).load(resident));
                    }
                }
                Event::PlayerLost { reason, .. } => {
                    self.oracle().tally.add(&format!("lost: {reason:?}"), None)
                }
                Event::Disconnected(cause) if is_outage(&cause) => {}
                Event::WorldLost { refusal, .. } => return Err(refusal.into()),
                other => self.oracle().object(&self.world, format!("{other:?}")),
            }
            tasks.try_join_next().transpose().unwrap();
        }
    }

    async fn accept(self: Arc<Self>, handoff: Value) {
        let answer = json!({"handoff": handoff, "accept": true});
        _ = self.checked("handshake-answer", self.zone.call("handshake-answer", answer).await);
    }

    /// Shows the oracle what the node has of a player. The library's next write would cover a loss.
    pub async fn load(self: Arc<Self>, resident: Arc<Resident>) {
        let (player, _frozen) = (&resident.player, resident.sheet.lock().await);
        let reply = self.zone.call("load", json!({"player": player.id()})).await;
        if let Ok(reply) = self.checked("load", reply) {
            self.oracle().given(&self.world, &reply);
        }
    }

    pub async fn login(&self, name: &str, kick: bool) -> Result<Arc<Resident>, Error> {
        let login = self.zone.login(name, json!({"kick": kick})).await;
        self.checked("login", login).map(|player| self.admit(player))
    }

    pub async fn claim(&self, ticket: &str) -> Result<Arc<Resident>, Error> {
        self.checked("claim", self.zone.claim(ticket).await).map(|player| self.admit(player))
    }

    fn admit(&self, player: Player) -> Arc<Resident> {
        // The oracle has objected to a player without a sheet, so the test is about to fail.
        let sheet = self.oracle().given(&self.world, player.arrival()).unwrap_or_default();
        let resident = Arc::new(Resident { player, sheet: sheet.into() });
        self.residents.lock().unwrap().insert(resident.player.id().into(), Arc::clone(&resident));
        resident
    }

    pub fn residents(&self) -> Vec<Arc<Resident>> {
        let mut residents = self.residents.lock().unwrap();
        residents.retain(|_, resident| resident.player.status() != Status::Gone);
        residents.values().cloned().collect()
    }

    pub async fn hand_off(&self, resident: &Resident, world: &str) -> Option<Boarding> {
        let mut sheet = resident.sheet.lock().await;
        let (player, coins) = (&resident.player, sheet.coins);
        let request = player.handoff(world, ());
        self.write("handoff", [(player, &mut sheet, coins)], request).await.ok()
    }

    /// Does nothing if either is busy, or the giver is too poor.
    pub async fn trade(&self, giver: &Resident, taker: &Resident, coins: u64) -> Option<()> {
        let (mut givers, mut takers) = (giver.sheet.try_lock().ok()?, taker.sheet.try_lock().ok()?);
        let (left, sum) = (givers.coins.checked_sub(coins)?, takers.coins + coins);
        let both = [&giver.player, &taker.player];
        let writes = [(both[0], &mut *givers, left), (both[1], &mut *takers, sum)];
        self.write("save", writes, self.zone.save(&both)).await.ok()
    }

    pub async fn speak(&self, resident: &Resident) {
        _ = self.checked("speak", resident.player.speak("anyone selling rope?", ()).await);
    }

    /// It sends no state, so the next login shows what the node had.
    pub async fn logout(&self, resident: &Resident) {
        let (player, _frozen) = (&resident.player, resident.sheet.lock().await);
        let fields = json!({"player": player.id(), "epoch": player.epoch()});
        _ = self.checked("logout", self.zone.call("logout", fields).await);
    }

    /// Sends `request` with each player's new number of coins, under a new revision.
    ///
    /// If a player is evicted meanwhile, the library may log them out with their state. That gets
    /// yet another revision, so that the oracle can tell it from a refused write that took effect.
    async fn write<T, const N: usize>(
        &self,
        command: &str,
        writes: [(&Player, &mut Sheet, u64); N],
        request: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        let writes = writes.map(|(player, sheet, coins)| {
            let sent = Sheet { coins, revision: sheet.revision + 1 };
            sheet.revision += 2;
            player.set_state(&sent).unwrap();
            (player, sheet, sent)
        });
        let revise = async {
            for (player, sheet, sent) in &writes {
                player.set_state(&Sheet { revision: sheet.revision, ..*sent }).unwrap();
            }
        };
        let (outcome, ()) = tokio::join!(biased; request, revise);
        for (player, sheet, sent) in writes {
            match &outcome {
                Ok(_) => sheet.coins = sent.coins,
                Err(Error::Refused(_)) => {}
                Err(error) => self.oracle().object(&self.world, format!("{command}: {error}")),
            }
            player.set_state(sheet).unwrap();
            self.oracle().wrote(player.id(), player.epoch(), sent, outcome.is_ok());
        }
        self.checked(command, outcome)
    }

    fn checked<T>(&self, command: &str, outcome: Result<T, Error>) -> Result<T, Error> {
        self.oracle().answered(&self.world, command, outcome.as_ref().err());
        outcome
    }

    fn oracle(&self) -> MutexGuard<'_, Oracle> {
        self.servers.oracle.lock().unwrap()
    }
}
