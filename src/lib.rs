//! zonemesh makes a game's many zone servers one world.
//!
//! This crate is the `zonemesh` daemon, and what a zone server written in Rust needs to talk to
//! it: [`client`] is the library, and [`wire`] has the frames. What this documentation leaves out is
//! reachable only so that the binary, the tests and the benchmarks can share it, and may change in
//! any release.

#[doc(inline)]
pub use zonemesh_client as client;

/// What goes over a connection to the peering port: frames, and the JSON packets in them.
pub mod wire {
    #[doc(hidden)]
    pub use zonemesh_proto::wire::*;
    #[doc(inline)]
    pub use zonemesh_proto::wire::{FrameCodec, FrameError};
}

#[doc(hidden)]
pub mod cli;

#[doc(hidden)]
pub use zonemesh_config as config;
#[doc(hidden)]
pub use zonemesh_core as mesh;
use zonemesh_daemon as daemon;
#[doc(hidden)]
pub use zonemesh_host as host;
#[doc(hidden)]
pub use zonemesh_proto::{game, model};
