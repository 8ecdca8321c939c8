//! The numbers that order the versions of a record.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::UnixMs;

const MOVE_BITS: u32 = 21;
const MOVES: u64 = (1 << MOVE_BITS) - 1;

/// Counts a player's logins. Only the vault raises it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Generation(pub u64);

impl Generation {
    /// Epochs stay below 2^53 while generations stay below 2^32. A clock that is far ahead counts
    /// as this time, so that it cannot use the remaining generations up.
    const LATEST_CLOCK_S: u64 = (1 << 32) - (1 << 26);

    /// The generation of the next login. It is at least the time in seconds, so that a vault
    /// restored from a backup does not give out again the generations that it has forgotten.
    pub fn next(self, now: UnixMs) -> Self {
        let by_count = self.0.saturating_add(1).min(Epoch(u64::MAX).generation().0);
        Self(by_count.max((now.0 / 1000).min(Self::LATEST_CLOCK_S)))
    }

    pub fn first_epoch(self) -> Epoch {
        Epoch(self.0 << MOVE_BITS)
    }
}

/// Rises each time a record changes hands: generation × 2²¹ + moves.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Epoch(pub u64);

impl Epoch {
    pub fn generation(self) -> Generation {
        Generation(self.0 >> MOVE_BITS)
    }

    /// The epoch after one more move, unless this login has used all its moves.
    pub fn moved(self) -> Option<Self> {
        (self.0 & MOVES < MOVES).then(|| Self(self.0 + 1))
    }

    /// The epoch of a guest's claim. No vault counts for guests, so the clock does, and `known`,
    /// the highest epoch seen for that player, covers for a clock that is behind.
    pub fn of_guest(now: UnixMs, known: Option<Self>) -> Self {
        let by_clock = Generation::default().next(now).first_epoch().0 + now.0 % 1000 * 2000;
        Self(known.map_or(by_clock, |known| by_clock.max(known.0.saturating_add(1))))
    }
}

impl fmt::Display for Epoch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Orders all versions of one record: by epoch, then by the number of saves in that epoch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Stamp(pub Epoch, pub u64);

/// Decides which of two appearances of one player stands: a record before a guest, and then the
/// later epoch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank(bool, Epoch);

impl Rank {
    pub fn of(guest: bool, epoch: Epoch) -> Self {
        Self(!guest, epoch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_generation_rises_when_the_clock_goes_back() {
        assert_eq!(Generation(900).next(UnixMs(5_000)), Generation(901));
        assert_eq!(Generation(2).next(UnixMs(5_000)), Generation(5));
    }

    #[test]
    fn a_wild_clock_leaves_epochs_below_two_to_the_53() {
        let epoch = Generation(1).next(UnixMs(u64::MAX)).first_epoch();
        assert!(epoch.0 < 1 << 53);
    }

    #[test]
    fn the_highest_epoch_does_not_wrap_round() {
        let (highest, now) = (Epoch(u64::MAX), UnixMs(5_000));
        let next_login = highest.generation().next(now).first_epoch();
        assert_eq!(next_login.generation(), highest.generation());
        assert_eq!(Epoch::of_guest(now, Some(highest)), highest);
        assert_eq!(highest.moved(), None);
    }

    #[test]
    fn moves_never_spill_into_the_generation() {
        assert_eq!(Epoch(MOVES - 1).moved(), Some(Epoch(MOVES)));
        assert_eq!(Epoch(MOVES).moved(), None);
    }
}
