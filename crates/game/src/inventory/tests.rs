//! Whatever the moves, only those without `from` or `to` change the total of a kind or a currency.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::{from_value, json};

use super::{Bearer, Catalogue, Exchange, Ids, Lot, Owner, Refusal};
use crate::model::limits::{BODY_BYTES, named};
use crate::model::{Goods, Inventory, Item, ItemId, Name, Possessions, UnixMs};

const CAPACITY: u64 = 40;
/// Three kinds, and then two currencies.
const NAMES: [&str; 5] = ["ore", "potion", "sword", "coins", "gems"];

type Owners = BTreeMap<Owner, Possessions>;

fn catalogue() -> Catalogue {
    let entries = json!({
        "avatars": {"human": {"capacity": CAPACITY, "grips": ["hand"]}},
        "kinds": {
            "ore": {"weight": 1, "stack": 3},
            "potion": {"weight": 0, "stack": 5, "charges": 1},
            "sword": {"weight": 4},
        },
        "currencies": {"gems": {}},
        "events": {"quest": {}}, "shops": {}, "markets": {},
    });
    Catalogue::new(None, from_value(entries).unwrap()).unwrap()
}

fn owner() -> impl Strategy<Value = Option<Owner>> {
    let [ann, bob] = ["ann", "bob"].map(|id| Some(Owner::Player(id.parse().unwrap())));
    prop::sample::select(vec![None, ann, bob, Some(Owner::Escrow)])
}

/// A lot whose item, if it names one, is picked once it is known what the owner has.
#[derive(Debug, Clone)]
struct Pick {
    name: usize,
    count: u32,
    data: Option<u8>,
    item: Option<Index>,
}

impl Pick {
    fn any() -> impl Strategy<Value = Self> {
        let parts = (
            0..NAMES.len(),
            1..8_u32,
            prop::option::weighted(0.3, 0..2_u8),
            any::<Option<Index>>(),
        );
        parts.prop_map(|(name, count, data, item)| Self { name, count, data, item })
    }

    /// With the name and the number of what it is.
    fn lot(&self, items: &[Item]) -> (Lot, Name, u32) {
        let (name, count): (Name, _) = (NAMES[self.name].parse().unwrap(), self.count);
        if let Some(item) = self.item.filter(|_| !items.is_empty()).map(|at| at.get(items)) {
            let count = 1 + count % item.count();
            return (Lot::Item(item.id, NonZeroU32::new(count)), item.kind.clone(), count);
        }
        let data = self.data.map(|data| serde_json::from_str(&data.to_string()).unwrap());
        let lot = match self.name {
            ..3 => Lot::Kind { kind: name.clone(), count: count.try_into().unwrap(), data },
            _ => Lot::Money(name.clone(), count.into()),
        };
        (lot, name, count)
    }
}

fn totals(owners: &Owners) -> BTreeMap<Name, i64> {
    let mut totals = BTreeMap::from(NAMES.map(|name| (name.parse().unwrap(), 0)));
    for goods in owners.values().cloned().map(Goods::from) {
        let items = goods.items.iter().map(|item| (item.kind.clone(), item.count().into()));
        for (name, count) in items.chain(goods.money()) {
            *totals.get_mut(&name).unwrap() += count as i64;
        }
    }
    totals
}

#[test]
fn nothing_grows_a_full_inventory_past_what_an_import_takes() {
    let (catalogue, id) = (catalogue(), ItemId([0; 8]));
    let with_data = |bytes: usize| {
        let data = json!("x".repeat(bytes)).to_string().parse().ok();
        let sword = catalogue.make(&Name::fixed("sword"), id, data).unwrap();
        Inventory { items: vec![sword], ..Inventory::default() }
    };
    let changes: [fn(&mut Bearer) -> Option<Refusal>; 3] = [
        |it| it.start_event(&Name::fixed("quest"), UnixMs(0)).err(),
        |it| it.wear(it.inventory.items[0].id, None).err(),
        |it| it.set_avatar(&Name::fixed("human")).err(),
    ];
    for change in changes {
        let mut full = with_data(BODY_BYTES - with_data(0).size());
        let refusal = change(&mut Bearer { catalogue: &catalogue, inventory: &mut full });
        assert_eq!(refusal, Some(Refusal::TooMany("bytes of items", named::BODY_BYTES)));
    }
}

proptest! {
    #[test]
    fn moves_conserve_every_kind_and_currency(
        commits in vec(vec((owner(), owner(), Pick::any()), 1..4), 1..80),
    ) {
        let (catalogue, mut owners) = (catalogue(), Owners::new());
        for (seed, picks) in (0..).zip(commits) {
            let (mut expected, mut moves) = (totals(&owners), Vec::new());
            for (from, to, pick) in picks {
                let has = from.as_ref().and_then(|from| owners.get(from));
                let (lot, name, count) = pick.lot(has.map_or(&[], |it| &it.inventory.items));
                let sign = i64::from(to.is_some()) - i64::from(from.is_some());
                *expected.get_mut(&name).unwrap() += sign * i64::from(count);
                moves.push(lot.moved(from.as_ref(), to.as_ref()));
            }
            let mut exchange = Exchange::new(&catalogue, Ids::new(seed));
            exchange.owners = owners.clone();
            if exchange.run(&moves).is_err() {
                continue;
            }
            owners = exchange.owners;
            prop_assert_eq!(totals(&owners), expected);
            let mut ids = BTreeSet::new();
            for (owner, Possessions { inventory, .. }) in &owners {
                prop_assert!(*owner == Owner::Escrow || catalogue.weight(&inventory.items) <= CAPACITY);
                for item in &inventory.items {
                    prop_assert!(ids.insert(item.id) && item.count() <= catalogue.stack(&item.kind));
                }
            }
        }
    }
}
