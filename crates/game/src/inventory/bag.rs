//! What comes into an inventory and what leaves it: items by weight and number, and coins.

use super::{Avatar, Bearer, Refusal};
use crate::model::limits::{ITEMS, named};
use crate::model::{COINS, Item, ItemId, Name};

impl<'a> Bearer<'a> {
    pub(super) fn avatar(&self) -> (&'a Name, &'a Avatar) {
        self.catalogue.avatar(self.inventory.avatar.as_ref())
    }

    pub(super) fn find(&self, id: ItemId) -> Result<usize, Refusal> {
        self.inventory.items.iter().position(|item| item.id == id).ok_or(Refusal::NoSuchItem(id))
    }

    /// Whether these would fit, together.
    pub fn check_room(&self, items: &[Item], coins: u64) -> Result<(), Refusal> {
        if self.inventory.coins.saturating_add(coins) > COINS {
            return Err(Refusal::TooManyCoins);
        }
        if self.inventory.items.len() + items.len() > ITEMS {
            return Err(Refusal::TooMany("items", named::ITEMS));
        }
        items.iter().try_for_each(|item| self.catalogue.kind(&item.kind).map(drop))?;
        // A new catalogue may have left the player overloaded, which keeps out only more weight.
        match self.catalogue.weight(items) {
            0 => Ok(()),
            more => self.check_weight(more),
        }
    }

    pub(super) fn check_weight(&self, more: u64) -> Result<(), Refusal> {
        let weight = self.catalogue.weight(&self.inventory.items) + more;
        let capacity = self.avatar().1.capacity;
        if weight > capacity.into() { Err(Refusal::TooHeavy { weight, capacity }) } else { Ok(()) }
    }

    /// Takes all of these, or changes nothing.
    pub fn receive(&mut self, items: &[Item], coins: u64) -> Result<(), Refusal> {
        self.check_room(items, coins)?;
        self.inventory.items.extend(items.iter().map(|item| Item { slot: None, ..item.clone() }));
        self.inventory.coins += coins;
        Ok(())
    }

    pub fn pay(&mut self, needed: u64) -> Result<(), Refusal> {
        let coins = self.inventory.coins;
        let left = coins.checked_sub(needed).ok_or(Refusal::NotEnoughCoins { needed, coins })?;
        self.inventory.coins = left;
        Ok(())
    }

    /// Takes an item out, from wherever it is.
    pub fn remove(&mut self, id: ItemId) -> Result<Item, Refusal> {
        let at = self.find(id)?;
        Ok(self.inventory.items.remove(at))
    }
}
