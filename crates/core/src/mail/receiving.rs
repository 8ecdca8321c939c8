//! Taking letters from the vault into a record, and their goods from its inbox into its inventory.
//!
//! A record takes a delivery only if it has received exactly as many letters as the vault's copy.
//! Otherwise a newer copy is on its way, and the vault answers that with what is left.

use std::sync::Arc;
use std::time::Duration;

use super::{Delivery, MailTimer};
use crate::game::inventory::Bearer;
use crate::model::{Belongings, Letter, PlayerId, Record};
use crate::timers::Timer;
use crate::wire::event::{Gift, Mail};
use crate::wire::mail::LetterFor;
use crate::{ConnId, Node};

/// Most handoffs are decided well within this.
const THAW: Duration = Duration::from_millis(200);

impl Node {
    pub(super) fn take_delivery(&mut self, delivery: Delivery) {
        let Delivery { player, copy, received, letters, source, crowded } = delivery;
        let holding = self.holdings.get(&player).filter(|held| !held.record.guest);
        let Some(holding) = holding.filter(|held| held.record.generation() == copy.0.generation())
        else {
            return;
        };
        // The party's size has been checked, and must not grow.
        if holding.departure.is_some() {
            return self.timers.start(Timer::Mail(MailTimer::Thaw(player)), self.now.mono + THAW);
        }
        let mut belongings = Belongings::clone(&holding.record.belongings);
        let mail = &mut belongings.mail;
        mail.outgoing.retain(|sent| sent.stamp > copy);
        mail.crowded = crowded;
        let known = mail.inbox.len();
        if mail.received == received && !letters.is_empty() {
            mail.source = source;
            mail.receive(letters);
        }
        let new = mail.inbox[known..].to_vec();
        // In a seat there is no zone to tell, so gifts wait for the claim.
        let mut gifts = holding.world().map_or_else(Vec::new, |_| self.open_gifts(&mut belongings));
        if belongings == *holding.record.belongings {
            return;
        }
        let inbox = belongings.mail.inbox.iter().filter(|letter| letter.mail > received);
        let staying = Vec::from_iter(inbox.filter(|_| !new.is_empty()).cloned());
        self.amend(&player, belongings);
        for letter in &new {
            self.counters.letters += 1;
            self.counters.returned_letters += u64::from(letter.returned.is_some());
            if self.close_order(&player, letter) {
                gifts.retain(|gift| gift.mail != letter.mail);
            }
        }
        if !new.is_empty() {
            self.hurry_copies();
        }
        self.tell_gifts(&player, &gifts);
        self.tell_letters(&player, &staying, |node, conn, about| node.tell(conn, &Mail { about }));
    }

    /// Moves all goods that fit from the inbox to the inventory. Returns the letters that had them.
    pub(super) fn open_gifts(&self, belongings: &mut Belongings) -> Vec<Letter> {
        let Some(catalogue) = &self.settings.catalogue else {
            return Vec::new();
        };
        let mut bearer = Bearer { catalogue, inventory: &mut belongings.inventory };
        let mut opened = Vec::new();
        // A shop's answer goes first: the room for it was there when the order was made.
        let mut letters = Vec::from_iter(&mut belongings.mail.inbox);
        letters.sort_by_key(|letter| letter.order.is_none());
        for letter in letters {
            // A shop's answer has no goods if the price was nothing.
            let is_gift = letter.has_goods() || letter.data.is_none();
            if is_gift && bearer.receive(&letter.items, letter.coins).is_ok() {
                opened.push(Letter { data: None, ..letter.clone() });
                (letter.items, letter.coins) = (Vec::new(), 0);
            }
        }
        belongings.mail.tidy();
        opened
    }

    /// Opens the gifts in a record that is about to enter a world. Its zone must then be told of them.
    pub(crate) fn open_gifts_in(&mut self, record: &mut Record) -> Vec<Letter> {
        if record.belongings.mail.inbox.is_empty() {
            return Vec::new();
        }
        let gifts = self.open_gifts(Arc::make_mut(&mut record.belongings));
        if !gifts.is_empty() {
            record.saves = record.saves.saturating_add(1);
            self.copy(vec![record.clone()]);
        }
        gifts
    }

    /// Under a new catalogue, gifts that have been waiting may fit.
    pub(crate) fn review_gifts(&mut self) {
        let waiting = self.holdings.records().filter(|record| {
            let held = self.holdings.get(&record.player);
            record.belongings.mail.inbox.iter().any(Letter::has_goods)
                && held.is_some_and(|held| held.world().is_some() && held.departure.is_none())
        });
        for Record { player, belongings, .. } in waiting.cloned().collect::<Vec<_>>() {
            let mut belongings = Arc::unwrap_or_clone(belongings);
            let gifts = self.open_gifts(&mut belongings);
            if !gifts.is_empty() {
                self.amend(&player, belongings);
                self.tell_gifts(&player, &gifts);
            }
        }
    }

    pub(crate) fn tell_gifts(&mut self, player: &PlayerId, gifts: &[Letter]) {
        self.tell_letters(player, gifts, |node, conn, about| node.tell(conn, &Gift { about }));
    }

    /// A zone that is away misses these events, and finds their outcome with `load` and `inventory`.
    fn tell_letters(
        &mut self,
        player: &PlayerId,
        letters: &[Letter],
        tell: fn(&mut Self, ConnId, LetterFor),
    ) {
        if !letters.is_empty()
            && let Some(holding) = self.holdings.get(player)
            && let Some(hosted) = holding.world().and_then(|world| self.hosted.get(world))
            && let Some(conn) = hosted.conn
        {
            let (epoch, world) = (holding.record.epoch, hosted.name.clone());
            for letter in letters {
                tell(self, conn, LetterFor { player, epoch, world: &world, letter });
            }
        }
    }
}
