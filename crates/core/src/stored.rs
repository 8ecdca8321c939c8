//! What a node's store holds, and the writes that change it.
//!
//! A node keeps all of this in memory too, so it reads its store once, at boot. A store is correct
//! if loading it gives what [`Stored::apply`] makes of its committed writes. The JSON form of these
//! types is part of the stores' format and of the peer protocol: fields may only be added.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::clock::Belief;
use super::drain::Drain;
use super::process::Instance;
use crate::model::{
    Json, NodeName, PlayerId, PlayerName, Position, Record, RunId, TicketHash, UnixMs, WorldName,
};
use crate::wire::{Code, Failure};

/// The random id that a store gets when it is made or restored.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct StoreId(#[serde(with = "hex")] pub [u8; 8]);

impl fmt::Display for StoreId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl fmt::Debug for StoreId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Names a request among nodes. Each boot counts up from a random start.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Serial(pub u64);

/// The store that the mesh knows as its vault.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pin {
    pub store: StoreId,
    /// Zero for the first vault. An operator's adoption raises it, and the highest spreads.
    pub adoption: u64,
}

/// The few values that a node has one of.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Meta {
    pub vault: Option<Pin>,
    /// No `seq` at or above this has been given out.
    pub seq_ceiling: u64,
    /// Why this store must not be used any more. It is kept, so that a restart while the witness is
    /// away cannot bring stale records back into play.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub condemned: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub drain: Option<Drain>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clock: Option<Belief>,
}

/// Who has a world's name on this node, so that the same run finds it again after a restart.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tenancy {
    pub run: RunId,
    pub since: UnixMs,
}

/// What a player's ticket is good for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Arrival {
    pub ticket: TicketHash,
    pub world: WorldName,
    pub from_world: Option<WorldName>,
    pub at: Position,
    pub data: Option<Json>,
}

/// A record on a node, and what it is doing there.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Held {
    pub record: Record,
    pub custody: Custody,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Custody {
    /// It waits for its ticket.
    Seat(Arrival),
    /// The zone that has this world holds it.
    World(WorldName),
}

/// A ticket from `ticket-issue`: a seat with no record behind it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pass {
    pub player: PlayerId,
    pub name: PlayerName,
    pub arrival: Arrival,
}

/// The reply that a request with an `op` got.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    pub command: String,
    /// The reply's own fields, as a JSON object.
    pub reply: Json,
}

/// A run's `op`.
pub type OpKey = (RunId, String);

/// A player's mute and ban. A time that has passed means none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sanction {
    pub muted_until: UnixMs,
    pub banned_until: UnixMs,
    /// Orders the changes to one player's sanction.
    pub version: u64,
}

impl Sanction {
    pub(super) fn check_not_banned(&self, player: &PlayerId, now: UnixMs) -> Result<(), Failure> {
        if self.banned_until <= now {
            return Ok(());
        }
        let banned = Code::Banned.because(format!("player {player} is banned"));
        Err(banned.with("until", self.banned_until))
    }

    /// Whether it has been without effect for so long that no older version can be on its way.
    pub fn has_lapsed(&self, now: UnixMs) -> bool {
        let changed = UnixMs(self.version);
        self.muted_until.max(self.banned_until).max(changed) + Duration::from_secs(3600) < now
    }
}

/// One entry of an outbox. It arrives whole, and once.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Parcel {
    /// Random for each boot of the sender. If the receiver's mark has this parcel's number and
    /// another tag, the sender's store has gone back and used the number twice.
    pub tag: u32,
    pub cargo: Cargo,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cargo {
    /// From the vault, for the login that asked.
    Login {
        login: Serial,
        record: Record,
    },
    /// A party on its way to its seats. They share one `data`, which their arrivals leave out.
    Party {
        players: Vec<(Record, Arrival)>,
        data: Option<Json>,
    },
    Pass(Pass),
    /// To the vault, to rest.
    Home(Record),
    /// To the vault: records whose way ended at a store that is gone. They may have arrived there
    /// and moved on, so they count as fallback copies only.
    Copies(Vec<Record>),
}

impl Cargo {
    /// Packs fallback copies into parcels, each of which ends with the record that takes it past
    /// `bytes`.
    pub fn copies(records: Vec<Record>, bytes: usize) -> Vec<Self> {
        let (mut parcels, mut open, mut size) = (Vec::new(), Vec::new(), 0);
        for record in records {
            size += record.size();
            open.push(record);
            if size > bytes {
                parcels.push(Self::Copies(std::mem::take(&mut open)));
                size = 0;
            }
        }
        parcels.extend((!open.is_empty()).then_some(Self::Copies(open)));
        parcels
    }

    /// Roughly the bytes that this takes in a packet.
    pub fn size(&self) -> usize {
        let data = match self {
            Self::Party { data, .. } => data.as_ref(),
            Self::Pass(pass) => pass.arrival.data.as_ref(),
            _ => None,
        };
        let records = self.records().into_iter().map(Record::size);
        256 + data.map_or(0, Json::size) + records.sum::<usize>()
    }

    /// The records that this moves, or copies.
    pub fn records(&self) -> Vec<&Record> {
        match self {
            Self::Login { record, .. } | Self::Home(record) => vec![record],
            Self::Party { players, .. } => players.iter().map(|(record, _)| record).collect(),
            Self::Pass(_) => Vec::new(),
            Self::Copies(records) => records.iter().collect(),
        }
    }
}

/// Whose a store is.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Owner {
    Node(NodeName),
    Vault,
}

/// The last parcel taken from a store.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    pub number: u64,
    pub tag: u32,
}

/// One store's dealings with another. Parcels are numbered from 1; the outbox holds those after
/// `acked`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Account {
    pub owner: Owner,
    /// The last parcel that the other store is known to have.
    pub acked: u64,
    pub mark: Mark,
    /// Another store has taken its place. Nothing goes to it or comes from it any more.
    pub retired: bool,
}

/// A change to the accounts and outboxes, which a node's store and the vault's both have.
#[derive(Debug, Clone, PartialEq)]
pub enum PostWrite {
    /// Sets the account, and deletes the parcels for that store up to its `acked`.
    Account(StoreId, Account),
    Parcel(StoreId, u64, Parcel),
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct StoredPost {
    pub accounts: BTreeMap<StoreId, Account>,
    pub parcels: BTreeMap<(StoreId, u64), Parcel>,
}

impl StoredPost {
    pub fn apply(&mut self, write: PostWrite) {
        match write {
            PostWrite::Account(store, account) => {
                let acked = (store, 0)..=(store, account.acked);
                self.parcels.retain(|key, _| !acked.contains(key));
                self.accounts.insert(store, account);
            }
            PostWrite::Parcel(store, number, parcel) => {
                self.parcels.insert((store, number), parcel);
            }
        }
    }
}

/// A change to a node's store. `None` deletes.
#[derive(Debug, Clone, PartialEq)]
pub enum Write {
    Meta(Meta),
    /// Keyed by the folded name; the name as written is kept.
    World(WorldName, Option<Tenancy>),
    Held(PlayerId, Option<Box<Held>>),
    Pass(TicketHash, Option<Box<Pass>>),
    Receipt(OpKey, Option<Receipt>),
    Sanction(PlayerId, Option<Sanction>),
    Instance(Serial, Option<Box<Instance>>),
    Post(Box<PostWrite>),
}

/// The whole of a node's store.
#[derive(Debug, Clone, PartialEq)]
pub struct Stored {
    pub id: StoreId,
    pub meta: Meta,
    pub worlds: BTreeMap<WorldName, Tenancy>,
    pub held: BTreeMap<PlayerId, Held>,
    pub passes: BTreeMap<TicketHash, Pass>,
    pub receipts: BTreeMap<OpKey, Receipt>,
    pub sanctions: BTreeMap<PlayerId, Sanction>,
    pub instances: BTreeMap<Serial, Instance>,
    pub post: StoredPost,
}

impl Stored {
    pub fn empty(id: StoreId) -> Self {
        Self {
            id,
            meta: Meta::default(),
            worlds: BTreeMap::new(),
            held: BTreeMap::new(),
            passes: BTreeMap::new(),
            receipts: BTreeMap::new(),
            sanctions: BTreeMap::new(),
            instances: BTreeMap::new(),
            post: StoredPost::default(),
        }
    }

    pub fn apply(&mut self, write: Write) {
        fn set<K: Ord, V>(table: &mut BTreeMap<K, V>, key: K, value: Option<V>) {
            table.remove(&key);
            table.extend(value.map(|value| (key, value)));
        }
        match write {
            Write::Meta(meta) => self.meta = meta,
            Write::World(world, tenancy) => set(&mut self.worlds, world, tenancy),
            Write::Held(player, held) => set(&mut self.held, player, held.map(|held| *held)),
            Write::Pass(ticket, pass) => set(&mut self.passes, ticket, pass.map(|pass| *pass)),
            Write::Receipt(op, receipt) => set(&mut self.receipts, op, receipt),
            Write::Sanction(player, sanction) => set(&mut self.sanctions, player, sanction),
            Write::Instance(id, instance) => set(&mut self.instances, id, instance.map(|it| *it)),
            Write::Post(write) => self.post.apply(*write),
        }
    }
}
