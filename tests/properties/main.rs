//! What needs no process: properties of any input, checked with fixed seeds, and the manual's
//! limits and links.
//!
//! `fuzz/` runs the same harness under libFuzzer.

mod bounds;
mod buffers;
mod courses;
mod decoders;
mod disk_room;
mod frames;
mod harness;
mod limits_page;
mod links;
mod overload;
mod packets;
mod repeats;

use proptest::test_runner::{Config, RngSeed};

fn cases(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
