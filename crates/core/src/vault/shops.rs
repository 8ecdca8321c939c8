//! Shops. One has nothing but what was sold to it, and the vault serves its orders one at a time, so
//! the last item goes to one buyer. Its coins have no end, and are not kept.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::names::{find_key, key_of};
use super::{Answer, JobContext, Keyspace, Tables};
use crate::game::map::Spot;
use crate::model::limits::{PAGE_ITEMS, SHOP_ITEMS};
use crate::model::{Deal, Item, ItemId, Letter, Name, Returned, Shop};
use crate::stored::Serial;
use crate::vault::MailAnswer;
use crate::wire::{Code, Failure};

/// The number of items in each shop that has any.
const SHOPS: Keyspace = Keyspace("shops");
/// Each item, by its shop, its kind and its id.
const STOCK: Keyspace = Keyspace("stock");

/// A page of `shop-list`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct StockQuery {
    pub shop: Shop,
    pub after: Option<String>,
    pub limit: usize,
}

impl StockQuery {
    pub fn no_shop() -> Failure {
        let cause =
            "the shop's name is blank, there is no such map, or that cell's type has no `npc`";
        Code::NoSuchShop.because(cause)
    }
}

/// The length of a shop's key.
const DIGEST_CHARS: usize = 32;

/// A shop's key is a digest, since its name and a kind's together could be too long for a key.
fn digest(shop: String) -> String {
    hex::encode(&Sha256::digest(shop)[..DIGEST_CHARS / 2])
}

/// No kind in a catalogue has a tab in it.
fn item_key(shop: &str, kind: &Name, id: Option<ItemId>) -> String {
    format!("{shop}{}\t{}", key_of(kind), id.map(|id| id.to_string()).unwrap_or_default())
}

/// The name of a shop is not stored, so each keeps its key until it is sold out.
pub(super) fn refold<T: Tables>(tables: &mut T) -> Result<(), T::Error> {
    STOCK.each(tables, |tables, old, item| {
        let item: Item = STOCK.decode::<_, T>(old, item)?;
        let shop = old.get(..DIGEST_CHARS).ok_or_else(|| STOCK.damage::<T>(old, "no shop"))?;
        let new = item_key(shop, &item.kind, Some(item.id));
        if new == old { Ok(()) } else { STOCK.rekey(tables, old, &new) }
    })
}

impl<T: Tables> JobContext<'_, T> {
    /// None if there is no such shop.
    fn shop_key(&mut self, shop: &Shop) -> Result<Option<String>, T::Error> {
        match shop {
            Shop::Named(name) => {
                let named = |key: &str| digest(format!("named {key}"));
                let mut has_stock =
                    |key: &str| Ok(self.tables.get_row(SHOPS, &named(key))?.is_some());
                let key = find_key(name, &mut has_stock)?;
                Ok((!name.is_blank() || has_stock(&key)?).then(|| named(&key)))
            }
            Shop::Cell { map, x, y } => {
                let Ok(spot) = Spot::new(*x, *y) else { return Ok(None) };
                let map = self.map_with_npc(map, spot)?;
                Ok(map.map(|map| digest(format!("cell {x} {y} {}", map.caseless()))))
            }
        }
    }

    pub(super) fn list_stock(
        &mut self,
        request: Serial,
        query: &StockQuery,
    ) -> Result<(), T::Error> {
        let Some(shop) = self.shop_key(&query.shop)? else {
            self.answer(Answer::Failed(request, StockQuery::no_shop()));
            return Ok(());
        };
        let limit = query.limit.min(PAGE_ITEMS);
        let after = query.after.as_ref().map(|after| format!("{shop}{after}"));
        let mut rows = STOCK.page::<Item, T>(self.tables, &shop, after.as_deref(), limit + 1)?;
        let has_more = rows.len() > limit;
        rows.truncate(limit);
        let last = rows.last().filter(|_| has_more);
        let next = last.and_then(|(key, _)| key.strip_prefix(&shop)).map(String::from);
        let items = rows.into_iter().map(|(_, item)| item).collect();
        self.answer(Answer::Mail(MailAnswer::Stock { request, items, next }));
        Ok(())
    }

    /// Returns the shop's answer: what was asked for, or the order itself.
    pub(super) fn serve_order(
        &mut self,
        shop: &Shop,
        deal: &Deal,
        order: Letter,
    ) -> Result<Letter, T::Error> {
        let Some(shop) = self.shop_key(shop)? else {
            return Ok(order.sent_back(Returned::NoSuchShop, None));
        };
        let mut count: usize = SHOPS.get(self.tables, &shop)?.unwrap_or(0);
        let mut answer = Letter { sent_at: self.now, order: order.order, ..Letter::default() };
        match deal {
            Deal::Sell { .. } if count + order.items.len() > SHOP_ITEMS => {
                return Ok(order.sent_back(Returned::ShopFull, None));
            }
            Deal::Sell { price } => {
                for item in &order.items {
                    let key = item_key(&shop, &item.kind, Some(item.id));
                    // After a restore, an item can be sold to a shop that has it.
                    count += usize::from(self.tables.get_row(STOCK, &key)?.is_none());
                    STOCK.put(self.tables, &key, item)?;
                }
                answer.coins = *price;
            }
            Deal::Buy { kind, item } => {
                let wanted = item_key(&shop, kind, *item);
                let Some((key, item)) = STOCK.page(self.tables, &wanted, None, 1)?.pop() else {
                    return Ok(order.sent_back(Returned::SoldOut, None));
                };
                self.tables.put_row(STOCK, &key, None)?;
                count = count.saturating_sub(1);
                answer.items.push(item);
            }
        }
        match count {
            0 => self.tables.put_row(SHOPS, &shop, None)?,
            _ => SHOPS.put(self.tables, &shop, &count)?,
        }
        Ok(answer)
    }
}
