//! Shops. One has nothing but what was sold to it, and the vault serves its orders one at a time, so
//! the last item goes to one buyer. Its coins have no end, and are not kept.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Answer, Desk, Shelf, Tables};
use crate::game::map::Spot;
use crate::mail::MailAnswer;
use crate::model::limits::{PAGE_ITEMS, SHOP_ITEMS};
use crate::model::{Deal, Item, ItemId, Letter, Name, Returned, Shop};
use crate::stored::Serial;
use crate::wire::{Code, Failure};

/// The number of items in each shop that has any.
const SHOPS: Shelf = Shelf("shops");
/// Each item, by its shop, its kind and its id.
const STOCK: Shelf = Shelf("stock");

/// A page of `shop-list`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Browse {
    pub shop: Shop,
    pub after: Option<String>,
    pub limit: usize,
}

impl Browse {
    pub fn no_shop() -> Failure {
        Code::NoSuchShop.because("there is no such map, or that cell's type has no `npc`")
    }
}

/// A digest, since a shop's name and a kind's together could be too long for a key.
fn shop_key(shop: &Shop) -> String {
    let text = match shop {
        Shop::Named(name) => format!("named {}", name.folded()),
        Shop::Cell { map, x, y } => format!("cell {x} {y} {}", map.folded()),
    };
    hex::encode(&Sha256::digest(text)[..16])
}

/// No kind in a catalogue has a tab in it.
fn item_key(shop: &str, kind: &Name, id: Option<ItemId>) -> String {
    format!("{shop}{}\t{}", kind.folded(), id.map(|id| id.to_string()).unwrap_or_default())
}

impl<T: Tables> Desk<'_, T> {
    fn is_open(&mut self, shop: &Shop) -> Result<bool, T::Error> {
        match shop {
            Shop::Named(_) => Ok(true),
            Shop::Cell { map, x, y } => {
                Spot::new(*x, *y).map_or(Ok(false), |spot| self.has_npc(map, spot))
            }
        }
    }

    pub(super) fn browse(&mut self, request: Serial, browse: &Browse) -> Result<(), T::Error> {
        if !self.is_open(&browse.shop)? {
            self.answer(Answer::Failed(request, Browse::no_shop()));
            return Ok(());
        }
        let (shop, limit) = (shop_key(&browse.shop), browse.limit.min(PAGE_ITEMS));
        let after = browse.after.as_ref().map(|after| format!("{shop}{after}"));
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
        if !self.is_open(shop)? {
            return Ok(order.sent_back(Returned::NoSuchShop, None));
        }
        let shop = shop_key(shop);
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
                    count += usize::from(self.tables.shelved(STOCK, &key)?.is_none());
                    STOCK.put(self.tables, &key, item)?;
                }
                answer.coins = *price;
            }
            Deal::Buy { kind, item } => {
                let wanted = item_key(&shop, kind, *item);
                let Some((key, item)) = STOCK.page(self.tables, &wanted, None, 1)?.pop() else {
                    return Ok(order.sent_back(Returned::SoldOut, None));
                };
                self.tables.shelve(STOCK, &key, None)?;
                count = count.saturating_sub(1);
                answer.items.push(item);
            }
        }
        match count {
            0 => self.tables.shelve(SHOPS, &shop, None)?,
            _ => SHOPS.put(self.tables, &shop, &count)?,
        }
        Ok(answer)
    }
}
