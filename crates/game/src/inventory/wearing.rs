//! Wearing and holding. Two items are in each other's way if they take one slot, or if either blocks
//! the other's; so the order in which they are put on makes no difference.

use super::{Bearer, Refusal};
use crate::model::{Item, ItemId, Name, Slot};

impl Bearer<'_> {
    /// Puts an item into its slot or, if it has none, into a free grip. `point` picks among these.
    pub fn wear(&mut self, id: ItemId, point: Option<&Name>) -> Result<Item, Refusal> {
        let at = self.find(id)?;
        let item = &self.inventory.items[at];
        let own = self.catalogue.kind(&item.kind)?.slot.as_ref();
        let (name, avatar) = self.avatar();
        let grips = avatar.grips.iter().filter(|_| own.is_none() || point.is_some());
        let grips = grips.map(|grip| Slot { point: grip.clone(), valence: Slot::HELD });
        let places = own.filter(|own| avatar.has(own)).cloned().into_iter().chain(grips);
        let mut places: Vec<_> =
            places.filter(|slot| point.is_none_or(|p| *p == slot.point)).collect();
        // An item that is in a good place stays there.
        places.sort_by_key(|slot| Some(slot) != item.slot.as_ref());
        if places.is_empty() {
            return Err(Refusal::NoSlot { avatar: name.clone(), kind: item.kind.clone() });
        }
        let in_way = |slot: &Slot, other: &Item| other.id != id && self.clash(item, slot, other);
        let others = || self.inventory.items.iter();
        let Some(free) = places.iter().find(|slot| !others().any(|other| in_way(slot, other)))
        else {
            let obstacles = others().filter(|other| places.iter().any(|slot| in_way(slot, other)));
            return Err(Refusal::Blocked(obstacles.cloned().collect()));
        };
        let before = self.load();
        self.inventory.items[at].slot = Some(free.clone());
        self.check_size(before).map(|()| self.inventory.items[at].clone())
    }

    fn clash(&self, item: &Item, slot: &Slot, other: &Item) -> bool {
        other.slot.as_ref().is_some_and(|theirs| {
            slot == theirs || self.blocks(item, slot, theirs) || self.blocks(other, theirs, slot)
        })
    }

    /// Whether `item`, when it is in `slot`, blocks `target`.
    fn blocks(&self, item: &Item, slot: &Slot, target: &Slot) -> bool {
        let worn = self.catalogue.kind(&item.kind).ok().filter(|_| slot.valence != Slot::HELD);
        worn.into_iter().flat_map(|kind| &kind.blocks).any(|block| {
            *block.point.as_ref().unwrap_or(&slot.point) == target.point
                && (block.from..=block.to).contains(&target.valence)
        })
    }

    pub fn take_off(&mut self, id: ItemId) -> Result<Item, Refusal> {
        let at = self.find(id)?;
        let item = &mut self.inventory.items[at];
        item.slot = None;
        Ok(item.clone())
    }

    /// The new body must have a place for all that is worn, and the strength for all that is carried.
    pub fn set_avatar(&mut self, wanted: &Name) -> Result<(), Refusal> {
        let (name, avatar) = self.catalogue.avatar(Some(wanted));
        if name != wanted {
            return Err(Refusal::NotInCatalogue("avatar", wanted.clone()));
        }
        let misfits = self.inventory.items.iter();
        let misfits =
            misfits.filter(|item| item.slot.as_ref().is_some_and(|slot| !avatar.has(slot)));
        let misfits: Vec<_> = misfits.cloned().collect();
        if !misfits.is_empty() {
            return Err(Refusal::Blocked(misfits));
        }
        let before = self.load();
        self.inventory.avatar = Some(name.clone());
        self.check_size(before)?;
        self.check_weight(self.catalogue.weight(&self.inventory.items))
    }
}
