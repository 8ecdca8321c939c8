//! The vault as the post office.
//!
//! It posts a letter in the transaction that takes the first version of the sender's record to have
//! it, and drops a letter from a mailbox in the one that takes the first version of the receiver's.
//! So its entries, mailboxes and shops together have every letter once, whichever records are lost.

use std::sync::Arc;

use super::mailbox::Mailbox;
use super::{Answer, Desk, Entry, Tables};
use crate::mail::{Delivery, MailAnswer};
use crate::model::{Addressee, Letter, Outgoing, PlayerId, Record, Returned};

/// The letters in the answers to one question. Players beyond this are asked to be reported again.
pub(super) const DELIVERY_BYTES: usize = 4 << 20;

impl<T: Tables> Desk<'_, T> {
    /// Takes a version of a record that is not older than `known`, and moves the mail that it has
    /// sent and received since.
    pub(super) fn accept(
        &mut self,
        known: Option<&Entry>,
        entry: &mut Entry,
    ) -> Result<(), T::Error> {
        let known = known.map(|known| &known.record);
        let belongings = Arc::clone(&entry.record.belongings);
        // A copy keeps what it has sent, as a sign that its holder has yet to hear of the posting.
        if entry.resting && !belongings.mail.outgoing.is_empty() {
            Arc::make_mut(&mut entry.record.belongings).mail.outgoing.clear();
        }
        self.tables.put_entry(entry)?;
        let (player, mail) = (&entry.record.player, &belongings.mail);
        let before = known.map_or(0, |known| known.belongings.mail.received);
        if mail.received > before {
            let count = usize::try_from(mail.received - before).unwrap_or(usize::MAX);
            Mailbox::open(self.tables, player)?.pop(count, mail.source)?;
        }
        let posted = known.map(Record::stamp);
        let mut new = mail.outgoing.iter().filter(|sent| Some(sent.stamp) > posted);
        new.try_for_each(|sent| self.post(player, sent.clone()))
    }

    /// Whatever comes back is for a record that has just been taken, and so needs no notice.
    fn post(&mut self, sender: &PlayerId, sent: Outgoing) -> Result<(), T::Error> {
        let back = match &sent.to {
            Addressee::Shop(shop, deal) => self.serve_order(shop, deal, sent.letter)?,
            Addressee::Player(to) => match self.tables.entry(to)? {
                None => sent.sent_back(Returned::NoSuchPlayer),
                Some(_) if !Mailbox::open(self.tables, to)?.has_room_for(&sent.letter) => {
                    sent.sent_back(Returned::MailboxFull)
                }
                Some(receiver) => return self.put_in_mailbox(&receiver, sent.letter),
            },
        };
        Mailbox::open(self.tables, sender)?.push(back)
    }

    /// Only a first letter needs a notice: each delivery leads to a copy, and that to the next.
    fn put_in_mailbox(&mut self, receiver: &Entry, letter: Letter) -> Result<(), T::Error> {
        let player = &receiver.record.player;
        let mut mailbox = Mailbox::open(self.tables, player)?;
        mailbox.push(letter)?;
        if mailbox.len() == 1 && !receiver.resting {
            self.vault.answer_all(&Answer::Mail(MailAnswer::Waiting(player.clone())));
        }
        Ok(())
    }

    /// Tells the node that asks what there is to say of the mail of a record that it may hold.
    pub(super) fn deliver(&mut self, copy: &Record, budget: &mut usize) -> Result<(), T::Error> {
        let (player, mail) = (&copy.player, &copy.belongings.mail);
        let mut mailbox = Mailbox::open(self.tables, player)?;
        if *budget == 0 && mailbox.len() > 0 {
            self.answer(Answer::Mail(MailAnswer::Waiting(player.clone())));
            return Ok(());
        }
        let (letters, crowded) = (mailbox.next_for(mail)?, mailbox.is_crowded());
        if letters.is_empty() && mail.outgoing.is_empty() && crowded == mail.crowded {
            return Ok(());
        }
        *budget = budget.saturating_sub(letters.iter().map(Letter::size).sum());
        let (player, copy, received) = (player.clone(), copy.stamp(), mail.received);
        let delivery =
            Delivery { player, copy, received, letters, source: mailbox.source(), crowded };
        self.answer(Answer::Mail(MailAnswer::Delivery(delivery)));
        Ok(())
    }

    /// Fills the inbox of a record that is about to go out, and to be its own copy.
    pub(super) fn pack_mail(&mut self, record: &mut Record) -> Result<(), T::Error> {
        let mut mailbox = Mailbox::open(self.tables, &record.player)?;
        let mail = &mut Arc::make_mut(&mut record.belongings).mail;
        mail.outgoing.clear();
        let letters = mailbox.next_for(mail)?;
        if !letters.is_empty() {
            mail.source = mailbox.source();
            mailbox.pop(letters.len(), mail.source)?;
            mail.receive(letters);
        }
        mail.crowded = mailbox.is_crowded();
        Ok(())
    }

    /// Sends the unread mail of a player who has been deleted back. What has no sender to go back to
    /// was that player's own.
    pub(super) fn return_mail(&mut self, deleted: &Record) -> Result<(), T::Error> {
        let waiting = Mailbox::open(self.tables, &deleted.player)?.drain()?;
        for letter in deleted.belongings.mail.inbox.iter().cloned().chain(waiting) {
            if let Some(sender) = &letter.sender
                && let Some(sender) = self.tables.entry(sender)?
            {
                let back = letter.sent_back(Returned::NoSuchPlayer, Some(deleted.player.clone()));
                self.put_in_mailbox(&sender, back)?;
            }
        }
        Ok(())
    }

    /// Makes these all the mail of a resting record.
    pub(super) fn replace_mail(
        &mut self,
        record: &mut Record,
        letters: Vec<Letter>,
    ) -> Result<(), T::Error> {
        Arc::make_mut(&mut record.belongings).mail.inbox.clear();
        let mut mailbox = Mailbox::open(self.tables, &record.player)?;
        mailbox.drain()?;
        letters.into_iter().try_for_each(|letter| mailbox.push(letter))
    }
}
