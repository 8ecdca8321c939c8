//! What travels in a record beside its state: an inventory, and mail.
//!
//! These are only the values. `game::inventory` has the rules for items, and `mesh::mail` those for
//! letters. Their JSON is the same in a store, between nodes and to a zone.

use std::collections::BTreeSet;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Energy, Mailbag, Name, UnixMs};

/// The most coins of one player: all that JavaScript counts exactly.
pub const COINS: u64 = (1 << 53) - 1;

/// JSON writes a control character as `\u0000`.
pub(super) const ESCAPED: usize = 6;

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Belongings {
    #[serde(skip_serializing_if = "is_default")]
    pub inventory: Inventory,
    #[serde(skip_serializing_if = "is_default")]
    pub mail: Mailbag,
}

impl Belongings {
    pub fn is_empty(&self) -> bool {
        is_default(self)
    }

    /// The most bytes that they take in a packet.
    pub fn size(&self) -> usize {
        if self.is_empty() { 0 } else { self.inventory.size() + self.mail.size() }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Inventory {
    /// `None` for the catalogue's default.
    pub avatar: Option<Name>,
    pub coins: u64,
    pub items: Vec<Item>,
    pub events: Vec<OpenEvent>,
    /// The events that have been paid, of those that pay once in a lifetime.
    pub finished: BTreeSet<Name>,
}

impl Inventory {
    pub fn size(&self) -> usize {
        let monikers = self.events.iter().map(|event| &event.moniker).chain(&self.finished);
        let names = monikers.chain(&self.avatar).map(|name| 48 + ESCAPED * name.as_str().len());
        128 + self.items.iter().map(Item::size).chain(names).sum::<usize>()
    }
}

/// Random, and an item's for life, whoever has it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ItemId(#[serde(with = "hex")] pub [u8; 8]);

impl fmt::Display for ItemId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl fmt::Debug for ItemId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Item {
    #[serde(rename = "item")]
    pub id: ItemId,
    pub kind: Name,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub energy: Option<Energy>,
    /// Where it is worn or held; `None` in the bag.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub slot: Option<Slot>,
}

impl Item {
    pub fn size(&self) -> usize {
        let point = self.slot.as_ref().map_or("", |slot| slot.point.as_str());
        128 + ESCAPED * (self.kind.as_str().len() + point.len())
    }
}

/// A point of the body, and a layer there. A higher valence is further out.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Slot {
    pub point: Name,
    pub valence: u8,
}

impl Slot {
    /// The valence of what is held, as opposed to worn.
    pub const HELD: u8 = 0;
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OpenEvent {
    pub moniker: Name,
    pub started: UnixMs,
}
