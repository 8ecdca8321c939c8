//! A node's side of mail, and of the gifts and shop orders that travel as mail.
//!
//! A letter is sent in the journal's entry that changes its sender, and the vault posts it with that.
//! It leaves its mailbox with the entry in which its receiver takes it. So the vault always has each
//! letter once. The vault's side is in `vault/mail.rs`.

mod items;
mod receiving;
mod sending;
mod shops;

use serde::{Deserialize, Serialize};

pub(super) use self::receiving::Collection;
pub(super) use self::sending::{check_mail, seal};
pub(super) use self::shops::Orders;
use super::Node;
use super::stored::Serial;
use crate::model::{Generation, Item, Letter, PlayerId};

/// What the vault says of mail. The JSON is part of the peer protocol.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum MailAnswer {
    /// The holder of this player should ask for their mail.
    Waiting(PlayerId),
    Deliveries(Vec<Delivery>),
    Stock {
        request: Serial,
        items: Vec<Item>,
        next: Option<String>,
    },
}

/// A player whose mail a node asks for, as that node has them.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Recipient {
    pub player: PlayerId,
    pub generation: Generation,
    pub crowded: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Delivery {
    /// With whether the mailbox is crowded now.
    pub to: Recipient,
    /// The `letters` are for a record that has received exactly this many.
    pub received: u64,
    pub letters: Vec<Letter>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum MailTimer {
    /// Mail came while the player was frozen for a handoff.
    Thaw(PlayerId),
    /// The shop has not answered.
    Order(Serial),
}

impl Node {
    pub(super) fn handle_mail_answer(&mut self, answer: MailAnswer) {
        match answer {
            MailAnswer::Waiting(player) => self.collect_mail([player]),
            MailAnswer::Deliveries(deliveries) => self.take_deliveries(deliveries),
            MailAnswer::Stock { request, items, next } => self.show_stock(request, items, next),
        }
    }

    pub(super) fn fire_mail_timer(&mut self, timer: MailTimer) {
        match timer {
            MailTimer::Thaw(player) => self.collect_mail([player]),
            MailTimer::Order(order) => self.leave_pending(order),
        }
    }
}
