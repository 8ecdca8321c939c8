//! The operator's connection to the node on this host, for the commands that ask it something.
//!
//! A frozen node ends no connection, so a session pings it. If it stops answering, a session that
//! only reads fails. One with a change waits, since that change may yet take effect.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::path::Path;
use std::pin::pin;
use std::time::{Duration, Instant};

use anstream::eprintln;
use anyhow::{Context, anyhow, bail, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::output::plain;
use crate::client::{self, Connection, Error, Inbox, Lost, Packet, Request, Role, SignIn};
use crate::config::Access;
use crate::host::process;
use crate::mesh;

/// A node that takes longer for a `ping`, or for an [`exchange`], counts as frozen.
const ANSWER_TIME: Duration = Duration::from_secs(10);
const FROZEN: &str = "the node has stopped answering, so it is frozen or overloaded; see its log, \
                      and restart it if that lasts";

/// Signs in for `work` that only reads.
pub fn session<T>(
    config: &Path,
    work: impl AsyncFnOnce(Connection, Inbox) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    session_of(config, false, work)
}

/// Signs in for `work` that changes something.
pub fn change<T>(
    config: &Path,
    work: impl AsyncFnOnce(Connection, Inbox) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    session_of(config, true, work)
}

/// Signs in for `work` that may be of either kind.
pub fn session_of<T>(
    config: &Path,
    is_change: bool,
    work: impl AsyncFnOnce(Connection, Inbox) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let access = Access::load(config)?;
    process::block_on(async {
        let (connection, inbox) = sign_in(&access).await?;
        let mut working = pin!(work(connection.clone(), inbox));
        tokio::select! {
            biased;
            outcome = &mut working => return outcome,
            () = until_frozen(&connection) => {}
        }
        ensure!(is_change, FROZEN);
        eprintln!("warning: {FROZEN}. The change may yet take effect, so this command waits");
        working.await
    })
}

/// The time is counted in short waits, since a pause of this process itself uses up only one.
async fn until_frozen(connection: &Connection) {
    const STEP: Duration = Duration::from_secs(1);
    loop {
        sleep(STEP).await;
        let mut pong = pin!(connection.send(Request::new("ping", json!({}))));
        let mut waited = Duration::ZERO;
        while timeout(STEP, &mut pong).await.is_err() {
            waited += STEP;
            if waited > ANSWER_TIME {
                return;
            }
        }
    }
}

/// Signs in for one [`ask_on`].
pub fn ask<T: DeserializeOwned>(
    config: &Path,
    command: &str,
    body: impl Serialize,
) -> anyhow::Result<T> {
    let is_change = mesh::is_change(command);
    session_of(config, is_change, async |connection, _| ask_on(&connection, command, body).await)
}

/// Sends one request, again for a few seconds if the node is `busy`, and reads its successful reply.
pub async fn ask_on<T: DeserializeOwned>(
    connection: &Connection,
    command: &str,
    body: impl Serialize,
) -> anyhow::Result<T> {
    const PATIENCE: Duration = Duration::from_secs(10);
    const PAUSE: Duration = Duration::from_millis(200);
    let started = Instant::now();
    loop {
        match connection.call(command, &body).await {
            Err(Error::Refused(no)) if no.code == "busy" && started.elapsed() < PATIENCE => {
                sleep(PAUSE).await;
            }
            reply => return reply.map_err(failure),
        }
    }
}

/// Sends one read that should be quick, and gives its reply, whether a success or not.
pub async fn exchange(
    connection: &Connection,
    command: &str,
    body: Value,
) -> anyhow::Result<Packet> {
    let reply = timeout(ANSWER_TIME, connection.send(Request::new(command, body)));
    Ok(reply.await.ok().context(FROZEN)??)
}

/// A refusal may quote what a player or a zone wrote.
pub fn failure(error: Error) -> anyhow::Error {
    anyhow!(plain(error))
}

pub async fn sign_in(access: &Access) -> anyhow::Result<(Connection, Inbox)> {
    let address = access.listen;
    for token in &access.tokens {
        match client::connect(address, &SignIn::new(Role::Operator, token.clone())).await {
            Ok(session) => return Ok(session),
            Err(Error::Refused(refusal)) if refusal.code == "bad-credentials" => {}
            Err(Error::Connect { source, .. }) => return Err(unreachable(address, &source)),
            Err(Error::Lost(Lost::Silent)) => bail!(
                "{address} is open, but nothing answers there; the node is frozen, or another \
                 program has its port"
            ),
            Err(error) => {
                return Err(error).context(format!("cannot sign in to a node on {address}"));
            }
        }
    }
    bail!(
        "the node on {address} knows no token in {}; run `zonemesh reload` if that file has \
         changed, or name its configuration with --config",
        access.token_file.display()
    )
}

/// Why no connection to the node's `listen` address could be made.
pub fn unreachable(address: SocketAddr, error: &io::Error) -> anyhow::Error {
    match error.kind() {
        ErrorKind::ConnectionRefused => anyhow!(
            "the node is not running: nothing listens on {address}; start it with `zonemesh run` \
             or `systemctl start zonemesh`"
        ),
        _ => anyhow!(
            "cannot connect to {address}: {error}; check that `listen` is an address that this \
             host has, such as \"127.0.0.1:5005\" where there is no IPv6"
        ),
    }
}
