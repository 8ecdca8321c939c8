//! `zonemesh demo`: a small game on three real nodes, of which one is lost with its disk.
//!
//! `game` is the part to read as an example of the client library. `story` says what happens
//! when, `cluster` runs the nodes, and `view` prints. The demo succeeds only if `count`, which asks
//! the mesh at the end, finds every player once and every coin.

pub mod cluster;
pub mod count;
mod game;
mod story;
mod view;

use std::time::Duration;

use anyhow::{bail, ensure};

use super::stop::Stop;
use crate::host::process::block_on;

#[derive(clap::Args)]
pub struct Args {
    /// How long the players play; longer if the mesh has not recovered by then
    #[arg(long, value_name = "N", default_value_t = 30)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    block_on(run_until_signal(Duration::from_secs(args.seconds.into())))
}

/// A signal drops the story, and with it the cluster, which ends its processes and removes its files.
async fn run_until_signal(length: Duration) -> anyhow::Result<()> {
    let mut stop = Stop::catch()?;
    tokio::select! {
        biased;
        _ = stop.next() => {}
        count = story::tell(length) => {
            let faults = count?.faults();
            ensure!(faults.is_empty(), "{}", faults.join("; "));
            return Ok(());
        }
    }
    bail!("stopped before the count; the nodes and their files are gone")
}
