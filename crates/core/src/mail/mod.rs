//! A node's side of mail, and of the gifts and shop orders that travel as mail.
//!
//! A letter is sent by being written into its sender's record, and received by being written into its
//! receiver's. It reaches the vault in the copies and homebound records that flow there anyway, and
//! the vault moves it only in the transaction that takes such a version of the record. So the vault's
//! copies, mailboxes and shops always have each letter once, and so does any record that goes back to
//! its copy. The vault's side is in `vault/mail.rs`.

mod items;
mod receiving;
mod sending;
mod shops;

use serde::{Deserialize, Serialize};

pub(super) use self::sending::{check_mail, seal};
pub(super) use self::shops::Orders;
use super::Node;
use super::stored::Serial;
use crate::model::{Item, Letter, PlayerId, Stamp};

/// What the vault says of mail. The JSON is part of the peer protocol.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum MailAnswer {
    /// Whoever holds this player should report them.
    Waiting(PlayerId),
    Delivery(Delivery),
    Stock {
        request: Serial,
        items: Vec<Item>,
        next: Option<String>,
    },
}

/// For the node that has reported a record, or sent a copy of it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Delivery {
    pub player: PlayerId,
    /// The vault's copy. All that was sent up to this version has been posted.
    pub copy: Stamp,
    /// The `letters` are for a record that has received exactly this many.
    pub received: u64,
    pub letters: Vec<Letter>,
    pub source: u64,
    pub crowded: bool,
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
            MailAnswer::Waiting(player) => self.report(player),
            MailAnswer::Delivery(delivery) => self.take_delivery(delivery),
            MailAnswer::Stock { request, items, next } => self.show_stock(request, items, next),
        }
    }

    pub(super) fn fire_mail_timer(&mut self, timer: MailTimer) {
        match timer {
            MailTimer::Thaw(player) => self.report(player),
            MailTimer::Order(order) => self.leave_pending(order),
        }
    }
}
