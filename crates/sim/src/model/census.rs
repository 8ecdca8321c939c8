//! Where a player's records are, by the disks alone.

use std::fmt;

use zonemesh_core::stored::{Cargo, Custody};
use zonemesh_proto::model::{Generation, PlayerId, Record, Stamp};

use crate::disks::Disks;
use crate::packet::{State, number};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Spot {
    World {
        host: usize,
        world: usize,
    },
    Seat {
        host: usize,
        world: usize,
    },
    /// In an outbox, and not yet in the store that it is for.
    Outbound,
    Homebound,
    Resting,
    /// In, or on its way to, a store that has been lost.
    Doomed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Holder {
    pub spot: Spot,
    pub stamp: Stamp,
    pub state: Option<State>,
    pub recovered: bool,
}

impl Holder {
    pub fn generation(&self) -> Generation {
        self.stamp.0.generation()
    }

    pub fn epoch(&self) -> u64 {
        self.stamp.0.0
    }
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.spot {
            Spot::World { host, world } => write!(f, "in w{world} on n{host}")?,
            Spot::Seat { host, world } => write!(f, "in a seat of w{world} on n{host}")?,
            Spot::Outbound => write!(f, "in an outbox")?,
            Spot::Homebound => write!(f, "in an outbox for the vault")?,
            Spot::Resting => write!(f, "at rest in the vault")?,
            Spot::Doomed => write!(f, "bound to a lost store")?,
        }
        write!(f, ", epoch {}, state ", self.epoch())?;
        match self.state {
            Some(state) => state.fmt(f),
            None => write!(f, "none"),
        }
    }
}

pub fn player_of(record: &Record) -> usize {
    number(record.player.as_str()).expect("a player of ours")
}

pub fn state_of(record: &Record) -> Option<State> {
    record.state.as_ref().map(|json| State::parse(json.as_str()))
}

pub fn world_of(name: &zonemesh_proto::model::WorldName) -> usize {
    number(name.as_str()).expect("a world of ours")
}

/// Every holder of `player`, oldest generation first. Fallback copies and guests hold nothing.
pub fn census(disks: &Disks, player: &PlayerId) -> Vec<Holder> {
    let mut found = Vec::new();
    let mut count = |store, spot, record: &Record| {
        if record.player == *player && !record.guest {
            let spot = if disks.gone.contains_key(&store) { Spot::Doomed } else { spot };
            found.push(Holder {
                spot,
                stamp: record.stamp(),
                state: state_of(record),
                recovered: record.recovered,
            });
        }
    };
    // A store that was put back is on a disk, but its contents are history.
    let is_current = |store| !disks.gone.contains_key(&store);
    for (host, store) in disks.nodes.iter().enumerate().filter(|(_, store)| is_current(store.id)) {
        if let Some(held) = store.held.get(player) {
            let spot = match &held.custody {
                Custody::World(world) => Spot::World { host, world: world_of(world) },
                Custody::Seat(arrival) => Spot::Seat { host, world: world_of(&arrival.world) },
            };
            count(store.id, spot, &held.record);
        }
    }
    if let Some(entry) = disks.vault.entries.get(player).filter(|entry| entry.resting) {
        count(disks.vault.id, Spot::Resting, &entry.record);
    }
    for (sender, post) in disks.posts().filter(|(sender, _)| is_current(*sender)) {
        for (&(receiver, number), parcel) in &post.parcels {
            let spot = match parcel.cargo {
                Cargo::Login { .. } | Cargo::Party { .. } => Spot::Outbound,
                Cargo::Home(_) => Spot::Homebound,
                Cargo::Pass(_) | Cargo::Copies(_) => continue,
            };
            if number > disks.mark(receiver, sender) {
                parcel.cargo.records().into_iter().for_each(|record| count(receiver, spot, record));
            }
        }
    }
    found.sort_by_key(|holder| holder.stamp);
    found
}
