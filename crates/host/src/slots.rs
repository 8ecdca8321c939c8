//! A bounded number of slots for connections. A new connection is never refused: if all slots are
//! taken, an old one loses its slot.
//!
//! The loser is the oldest connection of the source that has the most. So a source that opens many
//! connections only displaces its own.

use std::cmp::Reverse;
use std::collections::{HashMap, VecDeque};
use std::convert::Infallible;
use std::hash::Hash;
use std::net::{IpAddr, Ipv6Addr};

use tokio::sync::oneshot;

/// The source that an address counts as. For IPv6 that is its /64, since one host can use all of
/// that.
pub(super) fn source(ip: IpAddr) -> IpAddr {
    match ip.to_canonical() {
        IpAddr::V6(ip) => Ipv6Addr::from_bits(ip.to_bits() & (u128::MAX << 64)).into(),
        ipv4 => ipv4,
    }
}

/// Resolves when the slot is taken away. Dropping it frees the slot.
pub(super) type Slot = oneshot::Receiver<Infallible>;

pub(super) struct Slots<S> {
    limit: usize,
    /// The slots of each source with their serial numbers, the oldest first.
    taken: HashMap<S, VecDeque<(u64, oneshot::Sender<Infallible>)>>,
    /// The number of slots in `taken`, including those that were freed since `make_room` last ran.
    count: usize,
    last_number: u64,
}

impl<S: Eq + Hash> Slots<S> {
    pub fn new(limit: usize) -> Self {
        Self { limit, taken: HashMap::new(), count: 0, last_number: 0 }
    }

    pub fn admit(&mut self, source: S) -> Slot {
        let (holder, slot) = oneshot::channel();
        (self.count, self.last_number) = (self.count + 1, self.last_number + 1);
        self.taken.entry(source).or_default().push_back((self.last_number, holder));
        if self.count > self.limit {
            self.make_room();
        }
        slot
    }

    fn make_room(&mut self) {
        self.taken.retain(|_, taken| {
            taken.retain(|(_, holder)| !holder.is_closed());
            !taken.is_empty()
        });
        self.count = self.taken.values().map(VecDeque::len).sum();
        if self.count > self.limit
            && let Some(busiest) =
                self.taken.values_mut().max_by_key(|taken| (taken.len(), Reverse(taken[0].0)))
        {
            busiest.pop_front();
            self.count -= 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::oneshot::error::TryRecvError;

    use super::*;

    fn lost(taken: &mut [Slot]) -> Vec<bool> {
        let lost = |slot: &mut Slot| slot.try_recv() == Err(TryRecvError::Closed);
        taken.iter_mut().map(lost).collect()
    }

    #[test]
    fn a_source_that_hoards_places_displaces_only_itself() {
        let mut slots = Slots::new(3);
        let mut taken = ["peer", "hog", "hog", "hog", "hog"].map(|source| slots.admit(source));
        assert_eq!(lost(&mut taken), [false, true, true, false, false]);
    }

    #[test]
    fn a_place_that_was_given_up_is_free() {
        let mut slots = Slots::new(2);
        let first = slots.admit(());
        drop(slots.admit(()));
        assert_eq!(lost(&mut [first, slots.admit(())]), [false, false]);
    }
}
