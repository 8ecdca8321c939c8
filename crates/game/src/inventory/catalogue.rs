//! What a game's avatars, kinds of item and events are. A catalogue that exists has passed its checks.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Refusal;
use crate::model::limits::{CATALOGUE_NAME_BYTES, ITEMS};
use crate::model::{COINS, Energy, Item, ItemId, Name, Slot};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Catalogue {
    default_avatar: (Name, Avatar),
    avatars: BTreeMap<Name, Avatar>,
    kinds: BTreeMap<Name, Kind>,
    events: BTreeMap<Name, Event>,
    digest: u32,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Avatar {
    pub capacity: u32,
    #[serde(default)]
    pub slots: Vec<Slot>,
    /// The points that can hold an item, in the order in which they are filled.
    #[serde(default)]
    pub grips: Vec<Name>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Kind {
    pub weight: u32,
    pub slot: Option<Slot>,
    #[serde(default)]
    pub blocks: Vec<Block>,
    pub power: Option<Name>,
    pub charges: Option<NonZeroU32>,
    pub energy: Option<Energy>,
    pub per_use: Option<Energy>,
    pub at_zero: Option<AtZero>,
    pub price: Option<u64>,
    pub sell_price: Option<u64>,
}

/// Valences that nothing else may take while an item is worn.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Block {
    /// `None` for the item's own.
    pub point: Option<Name>,
    pub from: u8,
    pub to: u8,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AtZero {
    Vanish,
    Stay,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Event {
    pub coins: u64,
    pub items: Vec<Name>,
    /// A player who has been paid for it cannot start it again.
    pub once: bool,
}

/// What is wrong with a catalogue.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Flaw {
    /// The table and the name of the entry, if one is at fault.
    pub entry: Option<(&'static str, Name)>,
    pub cause: String,
    pub remedy: &'static str,
}

/// A cause and its remedy.
type Checked = Result<(), (String, &'static str)>;

fn require(holds: bool, cause: &str, remedy: &'static str) -> Checked {
    if holds { Ok(()) } else { Err((cause.into(), remedy)) }
}

fn check_name(name: &Name) -> Checked {
    let text = name.as_str();
    if text.len() > CATALOGUE_NAME_BYTES || text.contains(char::is_control) {
        let cause =
            format!("{name} is past {CATALOGUE_NAME_BYTES} bytes, or has a control character");
        return Err((cause, "choose a plain, short name"));
    }
    Ok(())
}

fn check_all<T>(
    table: &'static str,
    entries: &BTreeMap<Name, T>,
    check: impl Fn(&T) -> Checked,
) -> Result<(), Flaw> {
    entries.iter().try_for_each(|(name, entry)| {
        check_name(name).and_then(|()| check(entry)).map_err(|(cause, remedy)| Flaw {
            entry: Some((table, name.clone())),
            cause: format!("in the {table} {name}: {cause}"),
            remedy,
        })
    })
}

impl Catalogue {
    pub fn new(
        default_avatar: Option<&Name>,
        avatars: BTreeMap<Name, Avatar>,
        kinds: BTreeMap<Name, Kind>,
        events: BTreeMap<Name, Event>,
    ) -> Result<Self, Flaw> {
        let flaw = |cause: String, remedy| Flaw { entry: None, cause, remedy };
        let default = match (default_avatar, avatars.len()) {
            (_, 0) => {
                Err(flaw("there is no avatar".into(), "add an [avatar.NAME] with a `capacity`"))
            }
            (Some(name), _) => avatars.get_key_value(name).ok_or_else(|| {
                flaw(
                    format!("the `default_avatar`, {name}, is not listed"),
                    "name an [avatar.NAME]",
                )
            }),
            (None, count) => avatars.first_key_value().filter(|_| count == 1).ok_or_else(|| {
                let remedy = "add `default_avatar = \"NAME\"` above the first table";
                flaw("there are several avatars, and none is the default".into(), remedy)
            }),
        }?;
        check_all("avatar", &avatars, Avatar::check)?;
        check_all("item", &kinds, |kind| kind.check_wear(&avatars).and(kind.check_figures()))?;
        check_all("event", &events, |event| event.check(&kinds))?;
        let meaning = serde_json::json!([default.0, avatars, kinds, events]).to_string();
        let [a, b, c, d, ..]: [u8; 32] = Sha256::digest(meaning).into();
        let default_avatar = (default.0.clone(), default.1.clone());
        Ok(Self {
            default_avatar,
            avatars,
            kinds,
            events,
            digest: u32::from_be_bytes([a, b, c, d]),
        })
    }

    /// The same for two files that say the same, whatever their comments, order and line endings.
    pub fn digest(&self) -> u32 {
        self.digest
    }

    /// The number of avatars, of kinds and of events.
    pub fn counts(&self) -> [usize; 3] {
        [self.avatars.len(), self.kinds.len(), self.events.len()]
    }

    /// The default stands in for an avatar that has left the catalogue.
    pub fn avatar(&self, name: Option<&Name>) -> (&Name, &Avatar) {
        let (default_name, default) = &self.default_avatar;
        name.and_then(|name| self.avatars.get_key_value(name)).unwrap_or((default_name, default))
    }

    pub fn kind(&self, name: &Name) -> Result<&Kind, Refusal> {
        self.kinds.get(name).ok_or_else(|| Refusal::NotInCatalogue("item", name.clone()))
    }

    pub(super) fn event(&self, moniker: &Name) -> Result<(&Name, &Event), Refusal> {
        let event = self.events.get_key_value(moniker);
        event.ok_or_else(|| Refusal::NotInCatalogue("event", moniker.clone()))
    }

    /// A new item, with all its energy.
    pub fn make(&self, kind: &Name, id: ItemId) -> Result<Item, Refusal> {
        let found = self.kinds.get_key_value(kind);
        let (name, kind) = found.ok_or_else(|| Refusal::NotInCatalogue("item", kind.clone()))?;
        Ok(Item { id, kind: name.clone(), energy: kind.full(), slot: None })
    }

    /// What a shop asks for an item of this kind, and what it pays for one.
    pub fn prices(&self, name: &Name) -> Result<(u64, u64), Refusal> {
        let kind = self.kind(name)?;
        let price = kind.price.ok_or_else(|| Refusal::NotForSale(name.clone()))?;
        Ok((price, kind.sell_price.unwrap_or(price / 2)))
    }

    /// An item whose kind has left the catalogue weighs nothing.
    pub fn weight<'a>(&self, items: impl IntoIterator<Item = &'a Item>) -> u64 {
        let kinds = items.into_iter().filter_map(|item| self.kinds.get(&item.kind));
        kinds.map(|kind| u64::from(kind.weight)).sum()
    }
}

impl Avatar {
    pub(super) fn has(&self, slot: &Slot) -> bool {
        self.slots.contains(slot) || slot.valence == Slot::HELD && self.grips.contains(&slot.point)
    }

    fn points(&self) -> impl Iterator<Item = &Name> {
        self.slots.iter().map(|slot| &slot.point).chain(&self.grips)
    }

    fn check(&self) -> Checked {
        self.points().try_for_each(check_name)?;
        let worn = self.slots.iter().all(|slot| slot.valence != Slot::HELD);
        require(worn, "a slot has the valence 0", "count from 1, and list what holds under `grips`")
    }
}

impl Kind {
    /// The energy of a new item.
    pub(super) fn full(&self) -> Option<Energy> {
        self.energy.or(self.charges.map(|charges| Energy::whole(charges.get())))
    }

    fn check_wear(&self, avatars: &BTreeMap<Name, Avatar>) -> Checked {
        if let Some(slot @ Slot { point, valence }) = &self.slot
            && !avatars.values().any(|avatar| avatar.slots.contains(slot))
        {
            let cause = format!("no avatar has a slot at {point} with the valence {valence}");
            return Err((
                cause,
                "add it to an avatar's `slots`; a tool that is held needs no slot",
            ));
        }
        let is_worn = self.slot.is_some() || self.blocks.is_empty();
        require(is_worn, "it has `blocks`, and no `slot`", "only what is worn can block")?;
        for Block { point, from, to } in &self.blocks {
            require(from <= to, "`from` is above `to`", "swap them")?;
            let is_known =
                |point: &&Name| avatars.values().flat_map(Avatar::points).any(|p| p == *point);
            if let Some(point) = point.as_ref().filter(|point| !is_known(point)) {
                return Err((format!("no avatar has the point {point}"), "name one that exists"));
            }
        }
        Ok(())
    }

    fn check_figures(&self) -> Checked {
        let Self { charges, energy, per_use, at_zero, price, sell_price, .. } = *self;
        let is_both = charges.is_some() && energy.is_some();
        require(!is_both, "it has both `charges` and `energy`", "keep one")?;
        require(energy != Some(Energy::ZERO), "its `energy` is zero", "give what a new one has")?;
        let is_spent = per_use.is_some() || at_zero.is_some();
        let remedy = "add `charges` or `energy`";
        require(self.full().is_some() || !is_spent, "it has nothing to use up", remedy)?;
        let is_whole = charges.is_none() || per_use.is_none_or(Energy::is_whole);
        require(is_whole, "`per_use` is a part of a charge", "write `energy` for `charges`")?;
        let fits = self.full().is_none_or(|full| per_use.unwrap_or(Energy::whole(1)) <= full);
        require(fits, "one use takes more than a new one has", "set a lower `per_use`")?;
        require(price <= Some(COINS), "its `price` is past the limit COINS", "lower it")?;
        let remedy = "set a `price` at least as high, or players can make coins from nothing";
        require(sell_price <= price, "a shop would pay more for it than it asks", remedy)
    }
}

impl Event {
    fn check(&self, kinds: &BTreeMap<Name, Kind>) -> Checked {
        if let Some(kind) = self.items.iter().find(|kind| !kinds.contains_key(kind)) {
            return Err((format!("there is no item {kind}"), "name an [item.NAME]"));
        }
        let is_payable = self.coins <= COINS && self.items.len() <= ITEMS;
        require(is_payable, "its reward is more than a player can have", "lower it")
    }
}
