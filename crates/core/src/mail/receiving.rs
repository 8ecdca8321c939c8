//! Taking letters from the vault into a record, and their goods from its inbox into its inventory.
//!
//! A record takes a delivery only if it has received exactly as many letters as the vault's version.
//! Otherwise a newer version is on its way, and the vault then says whether any are left.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::{Delivery, MailTimer, Recipient};
use crate::game::inventory::Bearer;
use crate::model::limits::PAGE_PLAYERS;
use crate::model::{Belongings, Letter, PlayerId, Record};
use crate::timers::Timer;
use crate::vault::Question;
use crate::wire::event::{Gift, Mail};
use crate::wire::mail::LetterFor;
use crate::{ConnId, Node};

/// Most handoffs are decided well within this.
const THAW: Duration = Duration::from_millis(200);

/// The players whose mail the vault is still to be asked for. It is asked one question at a time.
#[derive(Debug, Default)]
pub(crate) struct Collection {
    due: BTreeSet<PlayerId>,
    is_asking: bool,
}

impl Node {
    /// For a vault that has just been met: what it said before may have been lost.
    pub(crate) fn collect_all_mail(&mut self) {
        self.collection.is_asking = false;
        self.collect_mail(Vec::from_iter(self.holdings.records().map(|it| it.player.clone())));
    }

    pub(super) fn collect_mail(&mut self, players: impl IntoIterator<Item = PlayerId>) {
        self.collection
            .due
            .extend(players.into_iter().filter(|it| self.holdings.get(it).is_some()));
        if self.collection.is_asking || !self.journal.is_flowing() {
            return;
        }
        let due = std::iter::from_fn(|| self.collection.due.pop_first());
        let records = due.filter_map(|player| self.holdings.get(&player).map(|it| &it.record));
        let recipients = records.filter(|record| !record.guest).map(|record| Recipient {
            player: record.player.clone(),
            generation: record.generation(),
            crowded: record.belongings.mail.crowded,
        });
        let recipients = Vec::from_iter(recipients.take(PAGE_PLAYERS));
        if !recipients.is_empty() {
            self.collection.is_asking = true;
            self.ask_vault_at_once(Question::Collect(recipients));
        }
    }

    pub(super) fn take_deliveries(&mut self, deliveries: Vec<Delivery>) {
        deliveries.into_iter().for_each(|delivery| self.take_delivery(delivery));
        self.collection.is_asking = false;
        self.collect_mail([]);
    }

    fn take_delivery(&mut self, delivery: Delivery) {
        let Delivery { to: Recipient { player, generation, crowded }, received, letters } =
            delivery;
        let holding = self.holdings.get(&player).filter(|held| !held.record.guest);
        let Some(holding) = holding.filter(|held| held.record.generation() == generation) else {
            return;
        };
        // The party's size has been checked, and must not grow.
        if holding.departure.is_some() {
            return self.timers.start(Timer::Mail(MailTimer::Thaw(player)), self.now.mono + THAW);
        }
        let mut belongings = Belongings::clone(&holding.record.belongings);
        let mail = &mut belongings.mail;
        mail.crowded = crowded;
        let known = mail.inbox.len();
        if mail.received == received {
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
        self.tell_gifts(&player, &gifts);
        self.tell_letters(&player, &staying, |node, entry, conn, about| {
            node.tell_after(entry, conn, &Mail { about })
        });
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

    /// Opens the gifts in a record that is about to enter a world. It must then be kept, and its
    /// zone told of them.
    pub(crate) fn open_gifts_in(&mut self, record: &mut Record) -> Vec<Letter> {
        if record.belongings.mail.inbox.is_empty() {
            return Vec::new();
        }
        let gifts = self.open_gifts(Arc::make_mut(&mut record.belongings));
        if !gifts.is_empty() {
            record.saves = record.saves.saturating_add(1);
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
        self.tell_letters(player, gifts, |node, entry, conn, about| {
            node.tell_after(entry, conn, &Gift { about })
        });
    }

    /// A zone that is away misses these events, and finds their outcome with `load` and `inventory`.
    fn tell_letters(
        &mut self,
        player: &PlayerId,
        letters: &[Letter],
        tell: fn(&mut Self, u64, ConnId, LetterFor),
    ) {
        if !letters.is_empty()
            && let Some(holding) = self.holdings.get(player)
            && let Some(hosted) = holding.world().and_then(|world| self.hosted.get(world))
            && let Some(conn) = hosted.conn
        {
            let (entry, epoch, world) = (holding.entry, holding.record.epoch, hosted.name.clone());
            for letter in letters {
                tell(self, entry, conn, LetterFor { player, epoch, world: &world, letter });
            }
        }
    }
}
