//! The rules, as state machines with no sockets, clocks, threads or disks in them.
//!
//! A driver feeds [`Node`] its [`Input`]s and the time, and carries out its [`Output`]s. Beside it, it
//! runs a [`replica::Replica`], or for a database a bare [`vault::Vault`]. The daemon and the simulator
//! are the two drivers. Nothing here iterates in hash order, so a seed replays a run.

mod context;
mod io;
mod net;
mod node;
mod part;
mod picking;
mod players;
pub mod process;
pub mod replica;
mod services;
mod settings;
pub mod stored;
pub mod vault;
mod vault_link;
mod worlds;

pub use context::clock::Stopwatch;
pub use context::conn::out_of_descriptors;
pub use context::{DiskSpace, LEAST_FREE_BYTES};
pub use io::{ConnId, Input, Level, Origin, Output};
pub use net::links::{Dialler, NOT_A_NODE, SignInError, VerifiedListener, accepted};
pub use node::{DIALECT, Node, command_names, is_change, schema};
pub use services::matchmaker::cupid;
pub use settings::{Keyring, PeerSettings, Settings};
use zonemesh_proto::{game, model, wire};

/// The release, as `sign-in` and `mesh-status` give it.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
