//! What a zonemesh node and its clients both speak of: names, limits, frames and packets.
//!
//! Games use it through the `zonemesh` or the `zonemesh-client` crate. On its own it may change in
//! any release.

pub mod wire;

pub use zonemesh_game as game;
pub use zonemesh_model as model;
