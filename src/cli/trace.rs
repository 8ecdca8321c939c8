//! `zonemesh trace`: the packets between this node and one world's zone, one a line.

use std::path::Path;

use anstream::eprintln;
use anyhow::Context;
use serde::de::IgnoredAny;
use serde_json::json;

use super::{operator, watch};
use crate::model::WorldName;

#[derive(clap::Args)]
pub struct Args {
    /// A world on this node; it need not be registered yet
    world: WorldName,
}

pub fn run(config: &Path, Args { world }: Args) -> anyhow::Result<()> {
    operator::session(config, async |connection, inbox| {
        let reply = connection.call("trace", json!({"world": world}));
        let IgnoredAny = reply.await.context(format!("cannot trace {world}"))?;
        eprintln!("tracing {world}");
        watch::print_events(inbox).await
    })
}
