//! The packets of mail, items, shops and events.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Code, Failure};
use crate::game::inventory::Refusal;
use crate::model::limits::named;
use crate::model::{
    COINS, Energy, Epoch, Inventory, Item, ItemId, Json, Letter, MapName, Name, PlayerId, Shop,
    WorldName,
};

/// The requests that change a player name them as `save` does.
macro_rules! changes {
    ($($(#[$doc:meta])* pub struct $name:ident { $($field:tt)* })*) => {$(
        $(#[$doc])*
        #[derive(Debug, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            pub player: PlayerId,
            pub epoch: Epoch,
            $($field)*
        }
    )*};
}

changes! {
    pub struct AvatarSet {
        pub avatar: Name,
    }

    /// `coins-grant` and `coins-take`.
    pub struct Coins {
        pub coins: u64,
    }

    pub struct ItemCreate {
        pub kind: Name,
    }

    /// `item-destroy` and `item-take-off`.
    pub struct OneItem {
        pub item: ItemId,
    }

    pub struct ItemWear {
        pub item: ItemId,
        pub point: Option<Name>,
    }

    /// `item-use` and `item-recharge`.
    pub struct ItemEnergy {
        pub item: ItemId,
        pub energy: Option<Energy>,
    }

    pub struct ItemGive {
        pub to: PlayerId,
        pub item: Option<ItemId>,
        pub coins: Option<u64>,
        pub data: Option<Json>,
    }

    pub struct ShopSell {
        pub shop: Option<Name>,
        pub map: Option<MapName>,
        pub x: Option<i64>,
        pub y: Option<i64>,
        pub item: ItemId,
    }

    pub struct ShopBuy {
        pub shop: Option<Name>,
        pub map: Option<MapName>,
        pub x: Option<i64>,
        pub y: Option<i64>,
        pub kind: Name,
        pub item: Option<ItemId>,
    }

    pub struct StartEvent {
        pub moniker: Name,
    }

    pub struct EndEvent {
        pub moniker: Name,
        pub reward: Option<bool>,
    }
}

/// An entry of `send`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sent {
    pub to: PlayerId,
    pub data: Json,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ShopList {
    pub shop: Option<Name>,
    pub map: Option<MapName>,
    pub x: Option<i64>,
    pub y: Option<i64>,
    pub after: Option<String>,
    pub limit: Option<std::num::NonZeroUsize>,
}

/// The shop that a request names.
pub fn shop(
    name: Option<Name>,
    cell: (Option<MapName>, Option<i64>, Option<i64>),
) -> Result<Shop, Failure> {
    match (name, cell) {
        (Some(name), (None, None, None)) => Ok(Shop::Named(name)),
        (None, (Some(map), Some(x), Some(y))) => Ok(Shop::Cell { map, x, y }),
        _ => Err(Code::BadRequest.because("give either `shop`, or `map`, `x` and `y`")),
    }
}

/// `inventory`.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Carried {
    #[serde(flatten)]
    pub inventory: Inventory,
    pub weight: u64,
    pub capacity: u32,
}

/// `coins-grant`, `coins-take` and `item-give`.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Purse {
    pub coins: u64,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ItemUsed {
    #[serde(flatten)]
    pub item: Item,
    pub power: Name,
    pub vanished: bool,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct EventEnded {
    pub paid: u64,
    pub items: Vec<Item>,
    pub coins: u64,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Stock {
    pub items: Vec<Stocked>,
    pub next: Option<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Stocked {
    #[serde(flatten)]
    pub item: Item,
    pub price: Option<u64>,
}

/// `shop-buy` and `shop-sell`.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Dealt {
    pub order: u64,
    pub pending: bool,
    pub price: u64,
    pub coins: u64,
    /// Of a purchase.
    #[serde(flatten)]
    pub bought: Option<Item>,
}

/// `player-belongings`.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Owned {
    pub inventory: Inventory,
    pub inbox: Vec<Letter>,
}

/// The fields of the events `mail` and `gift`.
#[derive(Debug, Serialize, JsonSchema)]
pub struct LetterFor<'a> {
    pub player: &'a PlayerId,
    pub epoch: Epoch,
    pub world: &'a WorldName,
    #[serde(flatten)]
    pub letter: &'a Letter,
}

impl Failure {
    /// Holds the `data` of a letter to its limits.
    pub fn check_letter(data: Option<&Json>) -> Result<(), Self> {
        Self::check_size("a letter's `data`", data.map_or(0, Json::size), named::LETTER_BYTES)?;
        Self::check_body("a letter's `data`", data)
    }

    /// Holds what the operator puts into a record to the limits that the commands keep.
    pub fn check_belongings(inventory: Option<&Inventory>, inbox: &[Letter]) -> Result<(), Self> {
        let bytes = inbox.iter().map(Letter::size).sum();
        Self::check_size("`inbox`", bytes, named::PUT_MAIL_BYTES)?;
        for letter in inbox {
            Self::check_letter(letter.data.as_ref())?;
            Self::check_size("a letter", letter.size(), named::INBOX_BYTES)?;
        }
        if let Some(inventory @ Inventory { items, events, finished, .. }) = inventory {
            Self::check_size("`items`", items.len(), named::ITEMS)?;
            Self::check_size("`events`", events.len() + finished.len(), named::EVENTS)?;
            Self::check_size("`inventory`", inventory.size(), named::BODY_BYTES)?;
        }
        let mut coins = inbox.iter().map(|letter| letter.coins).chain(inventory.map(|i| i.coins));
        if coins.any(|coins| coins > COINS) {
            return Err(Refusal::TooManyCoins.into());
        }
        let items = inventory.into_iter().flat_map(|inventory| &inventory.items);
        let items = items.chain(inbox.iter().flat_map(|letter| &letter.items));
        let mut seen = std::collections::BTreeSet::new();
        match items.map(|item| item.id).find(|id| !seen.insert(*id)) {
            Some(id) => Err(Code::BadRequest.because(format!("the item {id} is listed twice"))),
            None => Ok(()),
        }
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        let message = refusal.to_string();
        match refusal {
            Refusal::NotInCatalogue(..) => Code::NotInCatalogue.because(message),
            Refusal::NoSuchItem(_) => Code::NoSuchItem.because(message),
            Refusal::TooHeavy { weight, capacity } => {
                Code::TooHeavy.because(message).with("weight", weight).with("capacity", capacity)
            }
            Refusal::TooMany(_, limit) => {
                Code::OverLimit.because(message).with("limit", limit.name)
            }
            Refusal::TooManyCoins => Code::OverLimit.because(message).with("limit", "COINS"),
            Refusal::NotEnoughCoins { coins, .. } => {
                Code::NotEnoughCoins.because(message).with("coins", coins)
            }
            Refusal::NoSlot { .. } => Code::NoSlot.because(message),
            Refusal::Blocked(items) => Code::Blocked.because(message).with("items", items),
            Refusal::NoPower(_) => Code::NoPower.because(message),
            Refusal::NotHeld(_) => Code::NotHeld.because(message),
            Refusal::NotEnoughEnergy { left, .. } => {
                Code::NotEnoughEnergy.because(message).with("energy", left)
            }
            Refusal::BadEnergy(..) => Code::BadRequest.because(message),
            Refusal::NotForSale(_) => Code::NotForSale.because(message),
            Refusal::AlreadyStarted(_) => Code::AlreadyStarted.because(message),
            Refusal::AlreadyFinished(_) => Code::AlreadyFinished.because(message),
            Refusal::NotStarted(_) => Code::NotStarted.because(message),
        }
    }
}
