//! Putting a version of a player back.
//!
//! It undoes what the player has made and destroyed alone since then. Every commit that had another
//! party stands whole, so nothing that they have passed on comes back, and nothing that they were given
//! is taken.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use super::archive::Archive;
use super::ledger::{Entry, of_player};
use super::places::difference;
use super::versions::Version;
use crate::model::limits::named;
use crate::model::{Asset, COINS, Inventory, Item, Party, Record, Transfer};
use crate::vault::outcome::{Halt, Outcome};
use crate::vault::{JobContext, Tables, Who};
use crate::wire::support::{Cause, PlayerRollback, RolledBack};
use crate::wire::{Code, Failure};

const CARDS_AT_ONCE: usize = 1000;

/// What the ledger says of a player since a version.
#[derive(Default)]
struct Since {
    /// What their inventory has now.
    held: BTreeMap<Asset, i128>,
    /// What they have destroyed alone, less what they have made alone. A kind that stacks has one sum.
    undone: BTreeMap<Asset, i128>,
    /// What they have passed on, and to whom.
    passed: BTreeMap<(Asset, Party), u64>,
}

fn pooled(asset: &Asset) -> Asset {
    match asset {
        Asset::Stack(kind, _) => Asset::Stack(kind.clone(), None),
        other => other.clone(),
    }
}

impl Since {
    fn new(now: &Inventory) -> Self {
        let mut since = Self::default();
        for (asset, amount) in Asset::all_of(&now.goods()) {
            *since.held.entry(pooled(&asset)).or_default() += i128::from(amount);
        }
        since
    }

    /// Whether a commit has cost the player something, and they would keep some of what it has made,
    /// having passed that on. Undoing it would give them both.
    fn is_spent(&self, transfers: &[Transfer]) -> bool {
        let mut gains = BTreeMap::<_, i128>::new();
        for Transfer { from, to, assets } in transfers {
            let sign = i128::from(from.is_none()) - i128::from(to.is_none());
            for (asset, amount) in assets {
                *gains.entry(pooled(asset)).or_default() += sign * i128::from(*amount);
            }
        }
        let left =
            |asset| [&self.held, &self.undone].into_iter().filter_map(|it| it.get(asset)).sum();
        gains.values().any(|gain| *gain < 0)
            && gains.iter().any(|(it, gain)| *gain > 0.max(left(it)))
    }

    /// Entries must come newest first.
    fn note(&mut self, player: &Party, entry: Entry) {
        let stands = entry.stands || self.is_spent(&entry.booking.transfers);
        for Transfer { from, to, assets } in entry.booking.transfers {
            for (asset, amount) in assets {
                if !stands {
                    let sign = i128::from(to.is_none()) - i128::from(from.is_none());
                    *self.undone.entry(pooled(&asset)).or_default() += sign * i128::from(amount);
                } else if let Some(to) = to.as_ref().filter(|to| *to != player) {
                    let sum = self.passed.entry((pooled(&asset), to.clone())).or_default();
                    *sum = sum.saturating_add(amount);
                }
            }
        }
    }

    /// How much of a wanted change to the count of an item the ledger allows. That much is used up.
    fn allow(&mut self, item: &Item, wanted: i64) -> i64 {
        let left = self.undone.entry(pooled(&Asset::of(item).0)).or_default();
        let allowed = i128::from(wanted).clamp((*left).min(0), (*left).max(0));
        *left -= allowed;
        allowed as i64
    }

    /// The items that were destroyed, and that [`Self::restore`] has had no model for.
    fn unrestored(&self) -> impl Iterator<Item = (Asset, u64)> {
        let items = self.undone.iter().filter(|(asset, _)| !matches!(asset, Asset::Money(_)));
        let counted = items.filter_map(|(it, left)| Some((it.clone(), u64::try_from(*left).ok()?)));
        counted.filter(|(_, count)| *count > 0)
    }

    /// `old` has only items that nobody else has.
    fn restore(&mut self, old: Inventory, now: &Inventory) -> Inventory {
        let mut held = BTreeMap::from_iter(now.items.iter().map(|item| (item.id, item)));
        let items = old.items.into_iter().map(|item| {
            let has = held.remove(&item.id).map_or(0, Item::count);
            (i64::from(item.count()), i64::from(has), item)
        });
        let mut items = Vec::from_iter(items);
        // What has come since stays in the bag, since an old item may be worn in its place.
        let new = now.items.iter().filter(|item| held.contains_key(&item.id));
        items.extend(new.map(|item| (0, item.count().into(), Item { slot: None, ..item.clone() })));
        let items = items.into_iter().filter_map(|(had, has, item)| {
            let count = NonZeroU32::new((has + self.allow(&item, had - has)) as u32)?;
            Some(Item { count: (item.count.is_some() || count.get() > 1).then_some(count), ..item })
        });
        let (items, currencies) = (items.collect(), now.currencies.clone());
        let mut inventory = Inventory { items, coins: now.coins, currencies, ..old };
        for (asset, change) in &self.undone {
            if let Asset::Money(currency) = asset {
                let balance = i128::from(inventory.balance(currency)) + change;
                inventory.set_balance(currency, balance.clamp(0, COINS.into()) as u64);
            }
        }
        inventory
    }
}

/// A rollback that has been worked out, and not written.
struct Plan {
    current: Record,
    next: Record,
    changes: [Transfer; 2],
    reply: RolledBack,
}

impl<T: Tables> JobContext<'_, T> {
    /// `resume` is that of a login, which takes a player from a node that has gone as this does.
    pub(in crate::vault) fn roll_back(
        &mut self,
        d: &PlayerRollback,
        resume: Duration,
    ) -> Outcome<T, RolledBack> {
        self.check_counted()?;
        let Plan { current, mut next, changes, reply } =
            self.reading_books(|it| it.plan_rollback(d))?;
        if d.dry_run == Some(true) {
            return Ok(reply);
        }
        self.bring_to_rest(&current, resume)?;
        let write = || {
            self.keep_version(&current, Cause::Save)?;
            self.book_as("player-rollback", changes)?;
            self.renew(&mut next);
            self.tables.update_record(&next)?;
            self.keep_version(&next, Cause::Rollback)
        };
        write().map(|()| reply).map_err(Halt::Store)
    }

    fn plan_rollback(&mut self, d: &PlayerRollback) -> Outcome<T, Plan> {
        let current = self.find(&Who::Player(d.player.clone())).map_err(Halt::Store)??;
        let Version { at, ledger, record: old, .. } = self.version(&d.player, d.at)?;
        let (player, now) = (Party::Player(d.player.clone()), &current.belongings.inventory);
        let mut since = self.since(Since::new(now), d, ledger)?;
        let mut inventory = Arc::unwrap_or_clone(old.belongings).inventory;

        let own = self.goods_of(&current).map_err(Halt::Store)?;
        let taken = self.leave_out_taken(&player, own.split_at(1), [&mut inventory.items]);
        let taken = taken.map_err(Halt::Store)?;
        let inventory = since.restore(inventory, now);
        Failure::check_size("the inventory", inventory.items.len(), named::ITEMS)?;
        Failure::check_size("the inventory", inventory.size(), named::BODY_BYTES)?;

        // An item is shown where it is now, which may be further than the player has passed it.
        let is_item = |it: &Transfer| matches!(it.assets[..], [(Asset::Item(..), _)]);
        let mut elsewhere = Vec::from_iter(taken.into_iter().filter(is_item));
        let mut told = BTreeMap::from_iter(elsewhere.iter().map(|it| it.assets[0].clone()));
        told.extend(own.iter().flat_map(|goods| &goods.items).map(Asset::of));
        let assets = since.unrestored().filter(|(asset, _)| !told.contains_key(asset)).collect();
        let lost = [Transfer { from: Some(player.clone()), to: None, assets }];
        for ((asset, to), amount) in since.passed {
            if !matches!(asset, Asset::Item(..)) || told.insert(asset.clone(), 1).is_none() {
                let (from, assets) = (Some(player.clone()), vec![(asset, amount)]);
                elsewhere.push(Transfer { from, to: Some(to), assets });
            }
        }

        let changes = difference(&player, &[now.goods()], &[inventory.goods()]);
        let mut show = |transfers| self.show_some(transfers).map_err(Halt::Store);
        let (elsewhere, lost) = (show(&elsewhere)?, show(&lost)?);
        let reply = RolledBack { at, changes: show(&changes)?, elsewhere, lost };
        let (state, last, fallback, saved_at) = (old.state, old.last, old.fallback, self.now);
        let mut next =
            Record { state, last, fallback, saved_at, recovered: false, ..current.clone() };
        Arc::make_mut(&mut next.belongings).inventory = inventory;
        Ok(Plan { current, next, changes, reply })
    }

    fn since(&mut self, mut since: Since, d: &PlayerRollback, first: u64) -> Outcome<T, Since> {
        let too_old = |why: &str| {
            let remedy = "pick a later one, or use `player-get` with `at`, and `player-put`";
            Code::OverLimit.because(format!("{why}; {remedy}"))
        };
        if !self.vault.books.ledger.has_all_after(first) {
            return Err(too_old("the ledger no longer goes back to that version").into());
        }
        let (subject, limit) = (of_player(&d.player), named::ROLLBACK_ENTRIES);
        let (player, mut before) = (&Party::Player(d.player.clone()), None);
        let mut count = 0;
        while count <= limit.value {
            let cards = Archive::<Entry>::cards(self.tables, &subject, before, CARDS_AT_ONCE);
            let mut cards = cards.map_err(Halt::Store)?;
            cards.retain(|(number, _)| *number > first);
            before = cards.get(CARDS_AT_ONCE - 1).map(|(number, _)| *number);
            count += cards.len();
            cards.into_iter().for_each(|(_, entry)| since.note(player, entry));
            if before.is_none() && count <= limit.value {
                return Ok(since);
            }
        }
        let why = format!("the ledger has more entries since that version than {limit}");
        Err(too_old(&why).with("limit", limit.name).into())
    }
}
