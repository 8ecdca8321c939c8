//! The outbox: the one way in which a record gets from one store to another.
//!
//! The sender drops a record and appends it, numbered, in one transaction. The receiver stores it
//! and advances its mark in one transaction, and then acknowledges. So resending is always safe,
//! and there is nothing to roll back. A node and the vault each own a [`Post`]; they must commit
//! its writes with their own, and send its letters only after that.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use super::stored::{Account, Cargo, Mark, Owner, Parcel, PostWrite, StoreId, StoredPost};
use crate::model::{NodeName, Record};

/// Parcels that are sent and not acknowledged, to one store.
const WINDOW_BYTES: usize = 4 << 20;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Letter {
    pub from: StoreId,
    pub to: StoreId,
    says: Says,
}

impl Letter {
    pub fn is_tally(&self) -> bool {
        matches!(self.says, Says::Tally(_))
    }

    pub fn is_parcel(&self) -> bool {
        matches!(self.says, Says::Parcel(..))
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Says {
    Tally(Tally),
    Parcel(u64, Parcel),
    Ack(u64),
}

/// The sender's side of the account, which both compare before anything moves.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Tally {
    /// It opens the exchange, and wants the other side's tally.
    first: bool,
    mark: Mark,
    acked: u64,
    last: u64,
    retired: bool,
}

/// What a letter came to.
#[derive(Debug)]
pub(super) enum Outcome {
    Nothing,
    /// The tallies agree, and parcels flow.
    Agreed,
    /// The owner must store this, in the transaction that has the post's writes.
    Arrived(Cargo),
    Duplicate,
    /// This store must not be used as it is. The text completes "the store …".
    Condemned(&'static str),
}

#[derive(Debug)]
pub(super) enum PostOutput {
    Write(PostWrite),
    /// A write that may be lost: the next tally shows again that the parcels have arrived.
    Trim(PostWrite),
    Send(Owner, Letter),
}

#[derive(Debug, Default, PartialEq)]
enum Exchange {
    #[default]
    Closed,
    /// Our tally is sent.
    Opening,
    /// The other store has gone backwards or was replaced, and has been told so.
    Refused,
    Flowing {
        /// How many of the outbox are on their way.
        sent: usize,
        sent_bytes: usize,
        /// The last parcel that the other store had for us when the exchange opened.
        backlog_until: u64,
    },
}

#[derive(Debug)]
struct Book {
    account: Account,
    outbox: VecDeque<Parcel>,
    exchange: Exchange,
}

impl Book {
    fn new(account: Account) -> Self {
        Self { account, outbox: VecDeque::new(), exchange: Exchange::Closed }
    }

    fn last(&self) -> u64 {
        self.account.acked + self.outbox.len() as u64
    }

    fn tally(&self, first: bool) -> Says {
        Says::Tally(Tally {
            first,
            mark: self.account.mark,
            acked: self.account.acked,
            last: self.last(),
            retired: self.account.retired,
        })
    }

    /// Whether the other store knows of dealings that this one has forgotten.
    fn is_behind(&self, theirs: &Tally) -> bool {
        let unacked = theirs.mark.number.checked_sub(self.account.acked + 1);
        let forgot_sending = unacked.is_some_and(|index| {
            let parcel = usize::try_from(index).ok().and_then(|i| self.outbox.get(i));
            parcel.is_none_or(|parcel| parcel.tag != theirs.mark.tag)
        });
        forgot_sending || theirs.acked > self.account.mark.number
    }

    fn is_ahead(&self, theirs: &Tally) -> bool {
        theirs.mark.number < self.account.acked || theirs.last < self.account.mark.number
    }
}

#[derive(Debug)]
pub(super) struct Post {
    id: StoreId,
    tag: u32,
    books: BTreeMap<StoreId, Book>,
    outputs: VecDeque<PostOutput>,
}

impl Post {
    pub fn new(id: StoreId, tag: u32, stored: StoredPost) -> Self {
        let books = stored.accounts.into_iter();
        let mut books: BTreeMap<_, _> = books.map(|(id, a)| (id, Book::new(a))).collect();
        for ((store, _), parcel) in stored.parcels {
            if let Some(book) = books.get_mut(&store) {
                book.outbox.push_back(parcel);
            }
        }
        Self { id, tag, books, outputs: VecDeque::new() }
    }

    pub fn id(&self) -> StoreId {
        self.id
    }

    pub fn poll_output(&mut self) -> Option<PostOutput> {
        self.outputs.pop_front()
    }

    /// Notes that `store` is now `owner`'s. Any store that they had before is retired, and what
    /// waited for it is returned.
    #[must_use]
    pub fn enrol(&mut self, store: StoreId, owner: &Owner) -> Vec<Cargo> {
        if self.books.contains_key(&store) {
            return Vec::new();
        }
        let orphans = self.retire(owner);
        let account =
            Account { owner: owner.clone(), acked: 0, mark: Mark::default(), retired: false };
        let write = PostWrite::Account(store, account.clone());
        self.outputs.push_back(PostOutput::Write(write));
        self.books.insert(store, Book::new(account));
        orphans
    }

    /// Gives up `owner`'s store for good, and returns what waited for it.
    #[must_use]
    pub fn retire(&mut self, owner: &Owner) -> Vec<Cargo> {
        let mut orphans = Vec::new();
        for (&id, book) in &mut self.books {
            if book.account.owner == *owner && !(book.account.retired && book.outbox.is_empty()) {
                book.account.acked = book.last();
                book.account.retired = true;
                book.exchange = Exchange::Closed;
                orphans.extend(book.outbox.drain(..).map(|parcel| parcel.cargo));
                let write = PostWrite::Account(id, book.account.clone());
                self.outputs.push_back(PostOutput::Write(write));
            }
        }
        orphans
    }

    fn accounts_of(&self, node: &NodeName) -> impl Iterator<Item = &Account> {
        let accounts = self.books.values().map(|book| &book.account);
        accounts
            .filter(move |account| matches!(&account.owner, Owner::Node(owner) if owner == node))
    }

    pub fn is_retired(&self, store: StoreId) -> bool {
        self.books.get(&store).is_some_and(|book| book.account.retired)
    }

    pub fn has_met(&self, node: &NodeName) -> bool {
        self.accounts_of(node).next().is_some()
    }

    /// Whether the node's store has been retired with none in its place.
    pub fn has_forgotten(&self, node: &NodeName) -> bool {
        self.has_met(node) && self.accounts_of(node).all(|account| account.retired)
    }

    /// The records, not copies, in the outboxes for all but `gone`.
    pub fn travelling(&self, gone: Option<&Owner>) -> impl Iterator<Item = &Record> {
        let outboxes = self.outboxes().filter(move |(owner, _)| Some(*owner) != gone);
        let cargo = outboxes.flat_map(|(_, parcels)| parcels).map(|parcel| &parcel.cargo);
        cargo.filter(|cargo| !matches!(cargo, Cargo::Copies(_))).flat_map(Cargo::records)
    }

    /// Starts the exchange with an enrolled store, unless it is under way.
    pub fn open(&mut self, store: StoreId) {
        let book = self.books.get_mut(&store);
        if let Some(book) = book.filter(|book| book.exchange == Exchange::Closed) {
            book.exchange = Exchange::Opening;
            let tally = book.tally(true);
            self.send(store, tally);
        }
    }

    pub fn close(&mut self, store: StoreId) {
        if let Some(book) = self.books.get_mut(&store) {
            book.exchange = Exchange::Closed;
        }
    }

    /// Whether what is appended for `store` can be expected to leave soon.
    pub fn is_open(&self, store: StoreId) -> bool {
        self.books.get(&store).is_some_and(|book| {
            !book.account.retired && !matches!(book.exchange, Exchange::Closed | Exchange::Refused)
        })
    }

    /// Whether all has come that waited in `store` when the exchange opened.
    pub fn has_caught_up(&self, store: StoreId) -> bool {
        self.books.get(&store).is_some_and(|book| {
            matches!(book.exchange, Exchange::Flowing { backlog_until, .. }
                if book.account.mark.number >= backlog_until)
        })
    }

    /// Whom each outbox that is not empty is for, and what is in it.
    pub fn outboxes(&self) -> impl Iterator<Item = (&Owner, &VecDeque<Parcel>)> {
        let books = self.books.values().filter(|book| !book.outbox.is_empty());
        books.map(|book| (&book.account.owner, &book.outbox))
    }

    /// The point of no return for `cargo`.
    pub fn append(&mut self, store: StoreId, cargo: Cargo) {
        let book = self.books.get_mut(&store);
        let book = book.expect("a store is enrolled before anything is addressed to it");
        let parcel = Parcel { tag: self.tag, cargo };
        book.outbox.push_back(parcel.clone());
        let write = PostWrite::Parcel(store, book.last(), parcel);
        self.outputs.push_back(PostOutput::Write(write));
        self.pump(store);
    }

    pub fn handle_letter(&mut self, letter: Letter) -> Outcome {
        let store = letter.from;
        let book = self.books.get_mut(&store).filter(|_| letter.to == self.id);
        let Some(book) = book.filter(|book| book.exchange != Exchange::Closed) else {
            return Outcome::Nothing;
        };
        let flowing = matches!(book.exchange, Exchange::Flowing { .. });
        match letter.says {
            Says::Tally(tally) => self.compare(store, &tally),
            Says::Parcel(number, _) if flowing && number <= book.account.mark.number => {
                self.send(store, Says::Ack(number));
                Outcome::Duplicate
            }
            Says::Parcel(number, Parcel { tag, cargo })
                if flowing && number == book.account.mark.number + 1 =>
            {
                book.account.mark = Mark { number, tag };
                let write = PostWrite::Account(store, book.account.clone());
                self.outputs.push_back(PostOutput::Write(write));
                self.send(store, Says::Ack(number));
                Outcome::Arrived(cargo)
            }
            Says::Ack(number) if flowing => {
                self.trim(store, number);
                Outcome::Nothing
            }
            Says::Parcel(..) | Says::Ack(_) => Outcome::Nothing,
        }
    }

    fn compare(&mut self, store: StoreId, theirs: &Tally) -> Outcome {
        let Some(book) = self.books.get_mut(&store) else {
            return Outcome::Nothing;
        };
        // A retired store's word counts for nothing, so that it cannot stop a healthy one.
        if !book.account.retired && (theirs.retired || book.is_behind(theirs)) {
            book.exchange = Exchange::Refused;
            return Outcome::Condemned(if theirs.retired {
                "was replaced by another while it was away"
            } else {
                "has gone back in time, as when an old copy of it is put back"
            });
        }
        let answer = theirs.first.then(|| book.tally(false));
        let outcome = if book.account.retired || book.is_ahead(theirs) {
            book.exchange = Exchange::Refused;
            Outcome::Nothing
        } else if theirs.first || book.exchange == Exchange::Opening {
            book.exchange =
                Exchange::Flowing { sent: 0, sent_bytes: 0, backlog_until: theirs.last };
            Outcome::Agreed
        } else {
            Outcome::Nothing
        };
        if let Some(answer) = answer {
            self.send(store, answer);
        }
        // The mark is as good as an acknowledgement, so what it covers is not sent again.
        self.trim(store, theirs.mark.number);
        outcome
    }

    fn trim(&mut self, store: StoreId, acked: u64) {
        let Some(book) = self.books.get_mut(&store) else {
            return;
        };
        let Exchange::Flowing { sent, sent_bytes, .. } = &mut book.exchange else {
            return;
        };
        let before = book.account.acked;
        while book.account.acked < acked
            && let Some(parcel) = book.outbox.pop_front()
        {
            book.account.acked += 1;
            if *sent > 0 {
                *sent -= 1;
                *sent_bytes -= parcel.cargo.size();
            }
        }
        if book.account.acked > before {
            let write = PostWrite::Account(store, book.account.clone());
            self.outputs.push_back(PostOutput::Trim(write));
        }
        self.pump(store);
    }

    fn pump(&mut self, store: StoreId) {
        while let Some(book) = self.books.get_mut(&store)
            && let Exchange::Flowing { sent, sent_bytes, .. } = &mut book.exchange
            && *sent_bytes < WINDOW_BYTES
            && let Some(parcel) = book.outbox.get(*sent)
        {
            *sent += 1;
            *sent_bytes += parcel.cargo.size();
            let says = Says::Parcel(book.account.acked + *sent as u64, parcel.clone());
            self.send(store, says);
        }
    }

    fn send(&mut self, to: StoreId, says: Says) {
        if let Some(book) = self.books.get(&to) {
            let from = self.id;
            let letter = Letter { from, to, says };
            let owner = book.account.owner.clone();
            self.outputs.push_back(PostOutput::Send(owner, letter));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Hands over the letters that `from` has written, and gives its parcels.
    fn deliver(from: &mut Post, to: &mut Post) -> Vec<Letter> {
        let mut parcels = Vec::new();
        while let Some(output) = from.poll_output() {
            if let PostOutput::Send(_, letter) = output {
                parcels.extend(letter.is_parcel().then(|| letter.clone()));
                to.handle_letter(letter);
            }
        }
        parcels
    }

    #[test]
    fn a_parcel_whose_acknowledgement_is_lost_is_neither_sent_again_nor_taken_again() {
        let ids = [1, 2].map(|id| StoreId([id; 8]));
        let [mut sender, mut receiver] = ids.map(|id| Post::new(id, 0, StoredPost::default()));
        let meet = |sender: &mut Post, receiver: &mut Post| {
            for (post, other) in [(&mut *sender, ids[1]), (&mut *receiver, ids[0])] {
                assert!(post.enrol(other, &Owner::Vault).is_empty());
                post.close(other);
                post.open(other);
            }
            deliver(receiver, sender);
            deliver(sender, receiver)
        };
        meet(&mut sender, &mut receiver);
        sender.append(ids[1], Cargo::Copies(Vec::new()));
        let parcel = deliver(&mut sender, &mut receiver).remove(0);
        while receiver.poll_output().is_some() {}

        assert!(meet(&mut sender, &mut receiver).is_empty());
        assert_eq!(sender.outboxes().count(), 0);
        assert!(matches!(receiver.handle_letter(parcel), Outcome::Duplicate));
    }
}
