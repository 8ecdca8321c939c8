//! Quests and minigames. An event is closed and paid in one change of one inventory, so it pays once.

use std::num::NonZeroU32;

use super::{Bearer, Lot, Refusal};
use crate::model::limits::{EVENTS, named};
use crate::model::{Goods, Name, OpenEvent, UnixMs};

impl Bearer<'_> {
    pub fn start_event(&mut self, moniker: &Name, now: UnixMs) -> Result<OpenEvent, Refusal> {
        let (moniker, event) = self.catalogue.event(moniker)?;
        let before = self.load();
        let inventory = &mut *self.inventory;
        if inventory.events.iter().any(|open| open.moniker == *moniker) {
            return Err(Refusal::AlreadyStarted(moniker.clone()));
        }
        if event.once && inventory.finished.contains(moniker) {
            return Err(Refusal::AlreadyFinished(moniker.clone()));
        }
        if inventory.events.len() + inventory.finished.len() >= EVENTS {
            return Err(Refusal::TooMany("events", named::EVENTS));
        }
        let open = OpenEvent { moniker: moniker.clone(), started: now };
        inventory.events.push(open.clone());
        self.check_size(before).map(|()| open)
    }

    /// Closes an event without its reward. It need not be in the catalogue any more.
    pub fn abandon_event(&mut self, moniker: &Name) -> Result<(), Refusal> {
        let events = &mut self.inventory.events;
        let at = events.iter().position(|open| open.moniker == *moniker);
        events.remove(at.ok_or_else(|| Refusal::NotStarted(moniker.clone()))?);
        Ok(())
    }

    /// Returns the reward, for the caller to make.
    pub fn end_event(&mut self, moniker: &Name) -> Result<Vec<Lot>, Refusal> {
        self.abandon_event(moniker)?;
        let (moniker, event) = self.catalogue.event(moniker)?;
        self.inventory.finished.extend(event.once.then(|| moniker.clone()));
        let one =
            |kind: &Name| Lot::Kind { kind: kind.clone(), count: NonZeroU32::MIN, data: None };
        let spelled = |(name, amount): (_, &u64)| Ok((self.catalogue.currency(name)?, *amount));
        let currencies = event.currencies.iter().map(spelled).collect::<Result<_, _>>()?;
        let money = Goods { items: Vec::new(), coins: event.coins, currencies };
        Ok(event.items.iter().map(one).chain(Lot::all_of(&money)).collect())
    }
}
