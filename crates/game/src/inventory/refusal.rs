//! Why a rule of items says no.

use crate::model::limits::Limit;
use crate::model::{COINS, Energy, Item, ItemId, Name};

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("the catalogue has no {0} {1}")]
    NotInCatalogue(&'static str, Name),
    #[error("there is no item {0}")]
    NoSuchItem(ItemId),
    #[error("the player would carry {weight}, and can carry {capacity}; drop something first")]
    TooHeavy { weight: u64, capacity: u32 },
    #[error("that takes {needed} of {kind}, and there are {has}")]
    TooFew { kind: Name, needed: u32, has: u32 },
    #[error("there would be too many {0}: the limit is {1}; make room first")]
    TooMany(&'static str, Limit),
    #[error("there would be too many {}: the limit is COINS = {COINS}; spend some first", .0.as_str())]
    TooMuch(Name),
    #[error("that takes {needed} {}, and there are {has}", currency.as_str())]
    NotEnough { currency: Name, needed: u64, has: u64 },
    #[error("the avatar {avatar} has no place for {kind}")]
    NoSlot { avatar: Name, kind: Name },
    #[error("take off {} first", listed(.0))]
    Blocked(Vec<Item>),
    #[error("{0} has no `power` in the catalogue")]
    NoPower(Name),
    #[error("{0} works only while it is held; take it up with `item-wear`")]
    NotHeld(Name),
    #[error("{kind} has an energy of {left}, and that takes {needed}")]
    NotEnoughEnergy { kind: Name, left: Energy, needed: Energy },
    #[error("{0} {1}")]
    BadEnergy(Name, &'static str),
    #[error("{0} has no `price` in the catalogue, so no shop deals in it")]
    NotForSale(Name),
    #[error("the player has started {0} already")]
    AlreadyStarted(Name),
    #[error("the player has finished {0}, which pays only once")]
    AlreadyFinished(Name),
    #[error("the player has not started {0}, or has ended it already")]
    NotStarted(Name),
}

fn listed(items: &[Item]) -> String {
    Vec::from_iter(items.iter().map(|item| item.kind.to_string())).join(" and ")
}
