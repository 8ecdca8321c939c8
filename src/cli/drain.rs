//! `zonemesh drain`: closes this node's worlds to new players, and waits until nobody is left.
//!
//! The draining is the node's, so it goes on if this command is interrupted.

use std::io::{self, IsTerminal};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, ensure};
use serde_json::json;

use super::operator::{self, exchange};
use super::output::print;
use crate::client::Connection;
use crate::wire::status::{Route, Status};

const POLL: Duration = Duration::from_millis(200);

/// Moves a terminal's cursor up a line, and clears that.
const OVERWRITE: &str = "\x1b[A\x1b[2K";

#[derive(clap::Args)]
pub struct Args {
    /// Evict the players who are still here after this long, such as 10m
    #[arg(long, value_name = "DURATION", value_parser = milliseconds)]
    deadline: Option<u32>,
    /// Take players again
    #[arg(long, conflicts_with = "deadline")]
    cancel: bool,
}

pub(super) fn milliseconds(text: &str) -> Result<u32, &'static str> {
    let time = humantime::parse_duration(text).ok();
    let fitting = time.and_then(|time| time.as_millis().try_into().ok());
    fitting.ok_or("write a number and a unit, such as 90s or 10m, up to 49 days")
}

pub fn run(config: &Path, args: Args) -> anyhow::Result<()> {
    operator::session(config, async |connection, _inbox| {
        let request = json!({"deadline": args.deadline, "cancel": args.cancel});
        exchange(&connection, "drain", request).await?.into_result()?;
        let status = look(&connection).await?;
        let node = &status.node;
        if args.cancel {
            return print(format!("{node} takes players"));
        }
        print(format!("{node} takes no new players until `zonemesh drain --cancel`"))?;
        follow(&connection).await?;
        print(format!("{node} is drained, and can be stopped"))?;
        let Status { vault_host, vault_copies, .. } = look(&connection).await?;
        let is_replicated = vault_copies.is_some_and(|copies| copies.voters.len() > 1);
        if vault_host.as_ref() == Some(node) && !is_replicated {
            print(
                "it is the vault: logins on every node wait until it is back, or a standby serves",
            )?;
        }
        Ok(())
    })
}

async fn look(connection: &Connection) -> anyhow::Result<Status> {
    Ok(exchange(connection, "mesh-status", json!({})).await?.into_result()?.parse()?)
}

async fn follow(connection: &Connection) -> anyhow::Result<()> {
    let mut shown = None;
    loop {
        let status = look(connection).await.context("the node went away before it was drained")?;
        let is_draining = status.nodes.iter().any(|n| n.route == Route::Local && n.draining);
        ensure!(is_draining, "the draining was cancelled");
        let Some(line) = what_is_left(&status) else {
            return Ok(());
        };
        if shown.as_ref() != Some(&line) {
            let in_place = shown.is_some() && io::stdout().is_terminal();
            print(format!("{}{line}", if in_place { OVERWRITE } else { "" }))?;
            shown = Some(line);
        }
        tokio::time::sleep(POLL).await;
    }
}

fn what_is_left(status: &Status) -> Option<String> {
    let (players, seats) = (status.players, status.seats);
    let mut line = format!("left: {players} in worlds, {seats} arriving");
    if status.instances > 0 {
        line += &format!(", {} instances", status.instances);
    }
    for outbox in &status.outboxes {
        let target = outbox.node.as_ref().map_or("the vault", |node| node.as_str());
        line += &format!(", {} in the outbox for {target}", outbox.records);
    }
    (players + seats + status.instances + status.outboxes.len() > 0).then_some(line)
}
