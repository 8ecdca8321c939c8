//! The lanes of a stream. Each keeps the order of its own packets, and takes turns with the others,
//! so a packet waits only for what is ahead of it on its lane.

use std::ops::{Index, IndexMut};

use serde::{Deserialize, Serialize};

/// How long a lane keeps what it has not delivered.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Lifetime {
    Session,
    /// Undelivered packets are kept until either node restarts.
    Boot,
}

/// How a lane's packets stand to those of the control lane.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Order {
    /// The lane's packets and the control packets may pass each other freely.
    Apart,
    /// A packet never passes an earlier control packet, though later ones may pass it.
    Behind,
    /// As `Behind`, and a small packet may also pass the earlier packets of its own lane.
    Loose,
}

macro_rules! lanes {
    ($($(#[$what:meta])* $lane:ident: $share:literal, $lifetime:ident, $order:ident;)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = "lowercase")]
        pub enum Lane {
            $($(#[$what])* $lane,)*
        }

        impl Lane {
            pub(super) const ALL: &[Self] = &[$(Self::$lane),*];

            pub(super) fn share(self) -> u64 {
                [$($share),*][self as usize]
            }

            pub(super) fn lifetime(self) -> Lifetime {
                [$(Lifetime::$lifetime),*][self as usize]
            }

            pub(super) fn order(self) -> Order {
                [$(Order::$order),*][self as usize]
            }
        }
    };
}

// Busy lanes divide the path by their shares, so none starves. A lane that has been idle goes next,
// and of several such lanes, the one that is listed first.
lanes! {
    /// The small packets between replicas of the vault, which elections are timed by.
    Votes: 32, Session, Apart;
    /// What a node knows of another, and the small packets that change it.
    Control: 32, Session, Apart;
    /// One zone's questions to another, and their answers.
    Calls: 4, Session, Loose;
    Chat: 4, Boot, Apart;
    Courses: 4, Session, Behind;
    /// Records on their way to or from the vault.
    Records: 8, Session, Behind;
    /// The vault's log and rows, on their way to a replica.
    Log: 8, Session, Apart;
    /// All else that the vault keeps: maps, the states of worlds, and schedules.
    Data: 4, Session, Behind;
    /// Letters on their way from the vault.
    Mail: 1, Session, Behind;
}

/// A value for each lane.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct PerLane<T>([T; Lane::ALL.len()]);

impl<T> PerLane<T> {
    pub(super) fn from_fn(mut value: impl FnMut(Lane) -> T) -> Self {
        Self(std::array::from_fn(|index| value(Lane::ALL[index])))
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Lane, &T)> {
        Lane::ALL.iter().copied().zip(&self.0)
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = (Lane, &mut T)> {
        Lane::ALL.iter().copied().zip(&mut self.0)
    }
}

impl<T> Index<Lane> for PerLane<T> {
    type Output = T;

    fn index(&self, lane: Lane) -> &T {
        &self.0[lane as usize]
    }
}

impl<T> IndexMut<Lane> for PerLane<T> {
    fn index_mut(&mut self, lane: Lane) -> &mut T {
        &mut self.0[lane as usize]
    }
}
