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
use crate::client::{Connection, Request};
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
    operator::change(config, async |connection, _inbox| {
        let request = json!({"deadline": args.deadline, "cancel": args.cancel});
        connection.send(Request::new("drain", request)).await?.into_result()?;
        let status = look(&connection).await?;
        let node = &status.node;
        if args.cancel {
            return print(format!("{node} takes players"));
        }
        print(format!("{node} takes no new players until `zonemesh drain --cancel`"))?;
        print(match follow(&connection).await? {
            false => format!("{node} is drained, and can be stopped"),
            true => format!(
                "{node} is drained, but the vault cannot do without it: logins on every node wait \
                 while it is stopped, unless a standby serves. Do not retire it like this"
            ),
        })
    })
}

async fn look(connection: &Connection) -> anyhow::Result<Status> {
    Ok(exchange(connection, "mesh-status", json!({})).await?.into_result()?.parse()?)
}

/// Returns whether the vault still needs the node.
async fn follow(connection: &Connection) -> anyhow::Result<bool> {
    // The first look may fall into the very handover that the draining has begun.
    let (mut shown, mut need) = (None, Need::Passing);
    loop {
        let status = look(connection).await.context("the node went away before it was drained")?;
        let is_draining = status.nodes.iter().any(|n| n.route == Route::Local && n.draining);
        ensure!(is_draining, "the draining was cancelled");
        need = Need::of(&status).unwrap_or(need);
        let Some(line) = what_is_left(&status, need) else {
            return Ok(need != Need::None);
        };
        if shown.as_ref() != Some(&line) {
            let in_place = shown.is_some() && io::stdout().is_terminal();
            print(format!("{}{line}", if in_place { OVERWRITE } else { "" }))?;
            shown = Some(line);
        }
        tokio::time::sleep(POLL).await;
    }
}

/// Whether the vault would stop with this node.
#[derive(Clone, Copy, PartialEq)]
enum Need {
    None,
    /// Until the others have caught up, or one of two has taken over.
    Passing,
    Lasting,
}

impl Need {
    /// Unknown while every node is up, and none serves.
    fn of(status: &Status) -> Option<Self> {
        let others = || status.nodes.iter().filter(|node| node.route != Route::Local);
        let is_all_up = others().all(|node| node.route != Route::Down);
        let Some(copies) = &status.vault_copies else {
            return match &status.vault_host {
                Some(host) => Some(if *host == status.node { Self::Lasting } else { Self::None }),
                None if status.vault.is_none() => Some(Self::None),
                None => (!is_all_up).then_some(Self::Lasting),
            };
        };
        let can_be_spared = copies.to_spare > 0 && copies.voters.len() > 1;
        Some(match copies.voters.contains(&status.node) && !can_be_spared {
            false => Self::None,
            true if copies.seats > 1 && is_all_up && others().any(|it| !it.draining) => {
                Self::Passing
            }
            true => Self::Lasting,
        })
    }
}

fn what_is_left(status: &Status, need: Need) -> Option<String> {
    let (players, seats) = (status.players, status.seats);
    let mut line = format!("left: {players} in worlds, {seats} arriving");
    if status.instances > 0 {
        line += &format!(", {} instances", status.instances);
    }
    if status.journal > 0 {
        line += &format!(", {} changes for the vault", status.journal);
    }
    let must_hand_over = need == Need::Passing;
    if must_hand_over {
        line += ", the vault";
    }
    (players + seats + status.instances + status.journal > 0 || must_hand_over).then_some(line)
}
