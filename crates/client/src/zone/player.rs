//! A player, for as long as this zone holds them at one epoch.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex};

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::{RawValue, to_raw_value};
use tokio::sync::watch;

use super::{Zone, joined, locked};
use crate::model::{Json, PlayerId, WorldName};
use crate::{Error, Packet};

/// Only a held player may act.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Held,
    /// They wait for the reply to their commit, handoff or logout.
    Frozen,
    Gone,
}

/// Where a player's client goes after a handoff.
#[derive(Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Boarding {
    pub player: String,
    pub world: String,
    pub address: String,
    /// A secret: whoever has it becomes this player.
    pub ticket: String,
    pub link: Option<String>,
}

impl fmt::Debug for Boarding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Boarding").field("world", &self.world).finish_non_exhaustive()
    }
}

/// The part of a player that the game's [`Player`] handles share with the zone's state.
#[derive(Debug)]
pub(super) struct Held {
    pub id: PlayerId,
    pub epoch: u64,
    pub world: WorldName,
    /// Absent until there is one, since a guest must never be sent with a state.
    pub state: Mutex<Option<Json>>,
    pub status: watch::Sender<Status>,
    name: String,
    arrival: Packet,
}

impl Held {
    pub fn granted_by(arrival: Packet) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct Grant {
            player: PlayerId,
            name: String,
            epoch: u64,
            world: WorldName,
            state: Option<Json>,
        }
        let Grant { player: id, name, epoch, world, state } = arrival.parse()?;
        let status = watch::Sender::new(Status::Held);
        Ok(Self { id, epoch, world, state: Mutex::new(state), status, name, arrival })
    }

    pub fn entry(&self) -> Entry {
        let state = locked(&self.state).clone();
        Entry { state, ..Entry::bare(self.id.clone(), Some(self.epoch)) }
    }
}

/// A player as a request names them.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Entry {
    pub player: PlayerId,
    pub epoch: Option<u64>,
    #[serde(default, deserialize_with = "Json::present", skip_serializing_if = "Option::is_none")]
    pub state: Option<Json>,
    #[serde(skip_serializing)]
    send: Option<Vec<IgnoredAny>>,
    #[serde(skip_serializing)]
    ack: Option<Vec<IgnoredAny>>,
}

impl Entry {
    pub fn bare(player: PlayerId, epoch: Option<u64>) -> Self {
        Self { player, epoch, state: None, send: None, ack: None }
    }

    pub fn has_mail(&self) -> bool {
        self.send.iter().chain(&self.ack).any(|letters| !letters.is_empty())
    }
}

/// Made by [`Zone::login`] and [`Zone::claim`]. Clones are the same player.
#[derive(Debug, Clone)]
pub struct Player {
    pub(super) zone: Zone,
    pub(super) held: Arc<Held>,
}

impl Player {
    pub fn id(&self) -> &str {
        self.held.id.as_str()
    }

    pub fn name(&self) -> &str {
        &self.held.name
    }

    pub fn epoch(&self) -> u64 {
        self.held.epoch
    }

    pub fn world(&self) -> &str {
        self.held.world.as_str()
    }

    /// The reply to the `login` or `claim` that brought them.
    pub fn arrival(&self) -> &Packet {
        &self.held.arrival
    }

    pub fn status(&self) -> Status {
        *self.held.status.borrow()
    }

    /// Waits until the player is gone, for whatever reason.
    pub async fn gone(&self) {
        let mut status = self.held.status.subscribe();
        while *status.borrow_and_update() != Status::Gone && status.changed().await.is_ok() {}
    }

    /// The state as it was last set, or as it arrived. `None` for a new player.
    pub fn state<T: DeserializeOwned>(&self) -> Result<Option<T>, Error> {
        let state = locked(&self.held.state).clone();
        Ok(serde_json::from_str(state.as_ref().map_or("null", Json::as_str))?)
    }

    /// Sets what each later save, handoff and logout sends, the logout of an eviction too.
    pub fn set_state(&self, state: &impl Serialize) -> Result<(), Error> {
        let state = to_raw_value(state)?;
        self.change_state(|_| Ok(state))
    }

    /// Sets these fields of a state that is an object. Its other fields stay byte for byte, also those
    /// that this game has no type for.
    pub fn set_fields(&self, fields: &impl Serialize) -> Result<(), Error> {
        let fields = to_raw_value(fields)?;
        self.change_state(|state| match state.filter(|state| state.as_str() != "null") {
            Some(state) => joined(state, fields),
            None => joined(json!({}), fields),
        })
    }

    fn change_state(
        &self,
        change: impl FnOnce(Option<&Json>) -> Result<Box<RawValue>, Error>,
    ) -> Result<(), Error> {
        let (mut zone, mut state) = (self.zone.state(), locked(&self.held.state));
        *state = Some(change(state.as_ref())?.into());
        zone.holdings.note_set(&self.held);
        Ok(())
    }

    /// The player as an entry of `save`, `commit` or `handoff-party`, with their present state, or
    /// that of `fields`.
    pub fn entry(&self, fields: impl Serialize) -> Result<Box<RawValue>, Error> {
        joined(self.held.entry(), fields)
    }

    /// Returns once the state is on disk.
    pub async fn save(&self, fields: impl Serialize) -> Result<(), Error> {
        let made = self.zone.moment();
        let request = BTreeMap::from([("players", [self.entry(fields)?])]);
        self.zone.call_made_at(made, "save", request).await.map(drop)
    }

    /// Returns the ticket once the player has left. After [`Error::Refused`] they have not.
    pub async fn handoff(&self, world: &str, fields: impl Serialize) -> Result<Boarding, Error> {
        let made = self.zone.moment();
        let request = self.entry(joined(json!({"world": world}), fields)?)?;
        Ok(self.zone.call_made_at(made, "handoff", request).await?.parse()?)
    }

    pub async fn logout(&self, fields: impl Serialize) -> Result<(), Error> {
        let made = self.zone.moment();
        self.zone.call_made_at(made, "logout", self.entry(fields)?).await.map(drop)
    }

    /// Passes on what the player typed: a line of chat, a whisper or a command.
    pub async fn speak(&self, speech: &str, fields: impl Serialize) -> Result<Packet, Error> {
        let request = joined(json!({"player": self.id(), "speech": speech}), fields)?;
        self.zone.call("speak", request).await
    }
}
