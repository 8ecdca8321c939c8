//! The rules, as state machines with no sockets, clocks, threads or disks in them.
//!
//! A driver feeds [`Node`] its [`Input`]s and the time, and carries out its [`Output`]s. On the
//! vault's host it also runs a [`vault::Vault`] beside the vault's store. The daemon and the
//! simulator are the two drivers. Nothing here iterates in hash order, so a seed replays a run.

mod barrier;
mod chat;
mod clock;
mod conn;
mod control;
mod counters;
mod disk;
mod drain;
mod failures;
mod gate;
mod instances;
mod io;
mod journal;
mod link;
mod mail;
mod maps;
mod matchmaker;
mod members;
mod metronome;
mod movement;
mod node;
mod patience;
mod peers;
mod picking;
mod players;
mod registry;
pub mod replica;
mod settings;
mod status;
pub mod stored;
mod stream;
mod support;
mod timers;
pub mod vault;
mod vault_link;
mod zone;

pub use clock::Stopwatch;
pub use conn::out_of_descriptors;
pub use disk::{DiskSpace, LEAST_FREE_BYTES};
pub use instances::process;
pub use io::{ConnId, Input, Level, Origin, Output};
pub use link::{Hail, Met, NOT_A_NODE, Rebuff, accepted};
pub use matchmaker::cupid;
pub use node::Node;
pub use settings::{Keyring, PeerSettings, Settings};
pub use zone::{command_names, schema};
use zonemesh_proto::{game, model, wire};

/// The release, as `sign-in` and `mesh-status` give it.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
