//! A zone's side of the mesh. Every request goes through `request`; the methods only spell one out.

mod autosave;
mod driver;
mod events;
mod handover;
mod holdings;
mod options;
mod player;
mod registrations;
mod state;
mod update;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::{RawValue, to_raw_value};
use tokio::sync::{Notify, oneshot, watch};
use tokio::task::AbortHandle;
use tokio::time::timeout;

use self::autosave::Autosave;
use self::driver::Shared;
use self::events::EventSender;
pub use self::events::{Event, Events, LossReason};
use self::holdings::Moment;
pub use self::options::Options;
pub use self::player::{Boarding, Player, Status};
use self::state::{Answer, Call, Retry, ZoneState};
pub use self::update::Record;
use super::{Code, Error, Lost, Packet, connection};

/// A signed-in zone, which reconnects by itself. Clones are the same zone.
///
/// A request is queued when its future is first polled, and still runs if that is then dropped.
/// Dropping the last clone and the last [`Player`] disconnects at once; [`Zone::close`] saves first.
#[derive(Clone)]
pub struct Zone(Arc<Handle>);

struct Handle {
    shared: Arc<Shared>,
    driver: AbortHandle,
    /// The interval, which is endless until the game sets one.
    autosave: watch::Sender<Duration>,
    node: String,
    resume: Duration,
    ticket: Duration,
}

impl Zone {
    /// The commands that wait for the disk only if they have an `op`.
    #[doc(hidden)]
    pub const UNRECORDED: &[&str] =
        &["handshake-answer", "publish", "speak", "world-answer", "world-call"];

    /// Signs in to the node, or fails. From then on, the zone reconnects by itself.
    pub async fn connect(options: Options) -> Result<(Self, Events), Error> {
        #[derive(Deserialize)]
        struct SignInReply {
            node: String,
            timeouts: Timeouts,
        }
        #[derive(Deserialize)]
        struct Timeouts {
            resume: u64,
            ticket: u64,
        }
        let dial = options.resolve()?;
        let (connection, inbox, signed_in) = connection::open(&dial.address, &dial.sign_in).await?;
        let SignInReply { node, timeouts } = signed_in.parse()?;
        let (sender, events) = EventSender::new();
        let shared =
            Arc::new(Shared { state: Mutex::new(ZoneState::new(sender)), queued: Notify::new() });
        let (autosave, every) = watch::channel(Duration::MAX);
        let driving = driver::run(Arc::clone(&shared), dial, (connection, inbox));
        let saving = Autosave::run(Arc::clone(&shared), every);
        let probing = driver::probe(Arc::clone(&shared));
        let driver = tokio::spawn(async { tokio::join!(driving, saving, probing) }).abort_handle();
        let [resume, ticket] = [timeouts.resume, timeouts.ticket].map(Duration::from_millis);
        Ok((Self(Arc::new(Handle { shared, driver, autosave, node, resume, ticket })), events))
    }

    /// The name of the node.
    pub fn node(&self) -> &str {
        &self.0.node
    }

    pub fn is_connected(&self) -> bool {
        self.state().online
    }

    /// The player with this id, if the zone holds them, frozen or not.
    pub fn player(&self, id: &str) -> Option<Player> {
        let held = self.state().holdings.get(&id.parse().ok()?).cloned();
        held.map(|held| Player { zone: self.clone(), held })
    }

    /// All whom the zone holds, by id.
    pub fn players(&self) -> Vec<Player> {
        let state = self.state();
        state.holdings.all().map(|held| Player { zone: self.clone(), held: held.clone() }).collect()
    }

    /// Sends any command. While the node is away the request waits, and it takes effect only once.
    pub async fn call(&self, command: &str, fields: impl Serialize) -> Result<Packet, Error> {
        Ok(self
            .request(self.moment(), command, fields, !Self::UNRECORDED.contains(&command))
            .await?
            .0)
    }

    /// As [`Zone::call`], but chat and calls too are repeated after an outage, at the cost of a
    /// write to disk.
    pub async fn call_durably(
        &self,
        command: &str,
        fields: impl Serialize,
    ) -> Result<Packet, Error> {
        Ok(self.request(self.moment(), command, fields, true).await?.0)
    }

    /// Hosts `world`, whose players' clients connect to `address`.
    pub async fn register(
        &self,
        world: &str,
        address: &str,
        settings: impl Serialize,
    ) -> Result<(), Error> {
        let fields = joined(json!({"world": world, "address": address}), settings)?;
        self.call("world-register", fields).await.map(drop)
    }

    pub async fn subscribe(&self, channel: &str) -> Result<(), Error> {
        self.call("subscribe", json!({"channel": channel})).await.map(drop)
    }

    pub async fn publish(&self, channel: &str, data: impl Serialize) -> Result<(), Error> {
        let fields = joined(json!({"channel": channel}), BTreeMap::from([("data", data)]))?;
        self.call("publish", fields).await.map(drop)
    }

    /// Fetches a player from the vault. The game has checked who they are.
    pub async fn login(&self, player: &str, fields: impl Serialize) -> Result<Player, Error> {
        self.admit("login", joined(json!({"player": player}), fields)?).await
    }

    /// Takes the player whose ticket this is, and waits if their record is still on its way.
    pub async fn claim(&self, ticket: &str) -> Result<Player, Error> {
        loop {
            match self.admit("claim", json!({"ticket": ticket})).await {
                Err(error) if error.code() == Some(Code::InTransit) => {}
                outcome => return outcome,
            }
        }
    }

    /// Sets the states of these players in one step, and saves all or none. Between two calls of
    /// [`Player::set_state`], another thread could write half of the trade.
    pub async fn trade(&self, sides: &[(&Player, impl Serialize)]) -> Result<(), Error> {
        let made = self.moment();
        let entry =
            |(player, state): &(&Player, _)| player.entry(BTreeMap::from([("state", state)]));
        let players = sides.iter().map(entry).collect::<Result<Vec<_>, _>>()?;
        self.call_made_at(made, "save", BTreeMap::from([("players", players)])).await.map(drop)
    }

    /// Saves all of these players or none.
    pub async fn save(&self, players: &[&Player]) -> Result<(), Error> {
        let made = self.moment();
        self.call_made_at(made, "save", party(players)).await.map(drop)
    }

    /// Moves all of these players or none, and gives their tickets in the same order.
    pub async fn handoff_party(
        &self,
        players: &[&Player],
        world: &str,
        fields: impl Serialize,
    ) -> Result<Vec<Boarding>, Error> {
        #[derive(Deserialize)]
        struct Party {
            world: String,
            address: String,
            players: Vec<Seat>,
        }
        #[derive(Deserialize)]
        struct Seat {
            player: String,
            ticket: String,
            link: Option<String>,
        }
        let made = self.moment();
        let request = joined(party(players), joined(json!({"world": world}), fields)?)?;
        let Party { world, address, players } =
            self.call_made_at(made, "handoff-party", request).await?.parse()?;
        let board = |Seat { player, ticket, link }| Boarding {
            player,
            world: world.clone(),
            address: address.clone(),
            ticket,
            link,
        };
        Ok(players.into_iter().map(board).collect())
    }

    /// Logs everyone out, unregisters the worlds and disconnects. It waits the `resume` time for a
    /// node that is away, and fails if a player's state could not be saved.
    pub async fn close(&self) -> Result<(), Error> {
        let worlds = self.state().worlds();
        let made = self.moment();
        let players = self.state().holdings.logout_entries();
        let logouts = players.into_iter().map(|entry| self.ask(made, "logout", entry, true));
        let worlds = worlds
            .iter()
            .map(|world| self.ask(made, "world-unregister", json!({"world": world}), true));
        let logout_entries = Vec::from_iter(logouts.chain(worlds));
        let answers = async {
            let mut first_failure = Ok(());
            for logout_entry in logout_entries {
                let outcome = async { logout_entry?.answer().await }.await.map(drop);
                let code = outcome.as_ref().err().and_then(Error::code);
                if !matches!(code, Some(Code::NotYours | Code::NoSuchWorld)) {
                    first_failure = first_failure.and(outcome);
                }
            }
            first_failure
        };
        let outcome = timeout(self.0.resume, answers).await;
        self.0.stop();
        outcome.unwrap_or(Err(Lost::Closed.into()))
    }

    async fn admit(&self, command: &str, fields: impl Serialize) -> Result<Player, Error> {
        let (reply, granted) = self.request(self.moment(), command, fields, true).await?;
        // The player is missing only if the reply could not be parsed. Parsing it again gives the
        // error.
        let held = granted.map_or_else(|| player::Held::granted_by(reply).map(Arc::new), Ok)?;
        Ok(Player { zone: self.clone(), held })
    }

    /// Taken before a player's state is read for a request.
    fn moment(&self) -> Moment {
        self.state().holdings.moment()
    }

    async fn call_made_at(
        &self,
        made: Moment,
        command: &str,
        fields: impl Serialize,
    ) -> Result<Packet, Error> {
        Ok(self.request(made, command, fields, true).await?.0)
    }

    async fn request(
        &self,
        made: Moment,
        command: &str,
        fields: impl Serialize,
        repeats: bool,
    ) -> Answer {
        self.state().check_room()?;
        let asked = self.ask(made, command, fields, repeats)?;
        asked.answer().await
    }

    fn ask(
        &self,
        made: Moment,
        command: &str,
        fields: impl Serialize,
        repeats: bool,
    ) -> Result<QueuedCall<'_>, Error> {
        let retry = match command {
            // A resumed zone has registered the world again, so the stored reply would be untrue.
            "world-unregister" => Retry::AsItIs,
            _ if repeats => Retry::WithOp,
            _ => Retry::Never,
        };
        let call = Call { command: command.into(), body: to_raw_value(&fields)?.into(), retry };
        let answer = self.state().ask(call, made);
        self.0.shared.queued.notify_one();
        Ok(QueuedCall { shared: &self.0.shared, answer })
    }

    fn state(&self) -> MutexGuard<'_, ZoneState> {
        locked(&self.0.shared.state)
    }
}

impl fmt::Debug for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Zone").field("node", &self.0.node).finish_non_exhaustive()
    }
}

impl Handle {
    fn stop(&self) {
        self.driver.abort();
        locked(&self.shared.state).close(None);
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.stop();
    }
}

/// A queued request. If it is dropped with a player in its answer, that player is logged out.
struct QueuedCall<'a> {
    shared: &'a Shared,
    answer: oneshot::Receiver<Answer>,
}

impl QueuedCall<'_> {
    async fn answer(mut self) -> Answer {
        (&mut self.answer).await.unwrap_or(Err(Lost::Closed.into()))
    }
}

impl Drop for QueuedCall<'_> {
    fn drop(&mut self) {
        self.answer.close();
        if let Ok(unwanted) = self.answer.try_recv() {
            locked(&self.shared.state).give_back(unwanted);
            self.shared.queued.notify_one();
        }
    }
}

fn party(players: &[&Player]) -> impl Serialize + use<> {
    BTreeMap::from([("players", Vec::from_iter(players.iter().map(|player| player.held.entry())))])
}

/// Locks `mutex` even if it is poisoned. No code of the game runs under these locks, so its panics
/// cannot leave the state half changed.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// One object with the fields of both. `more` wins, and may be `()`.
fn joined(base: impl Serialize, more: impl Serialize) -> Result<Box<RawValue>, Error> {
    let (base, more) = (to_raw_value(&base)?, to_raw_value(&more)?);
    let mut fields: BTreeMap<String, &RawValue> = serde_json::from_str(base.get())?;
    let more: Option<BTreeMap<String, &RawValue>> = serde_json::from_str(more.get())?;
    fields.extend(more.into_iter().flatten());
    Ok(to_raw_value(&fields)?)
}
