//! `zonemesh reload`: has the running node read its files again, and prints what came of it.

use std::io::ErrorKind;
use std::path::Path;

use anstream::eprintln;
use anyhow::{Context, anyhow, bail};
use futures_util::{SinkExt, StreamExt};
use serde_json::json;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_util::codec::Framed;

use super::operator;
use super::output::{plain, print};
use crate::config::{Access, PeersFile};
use crate::host::presence;
use crate::host::process::block_on;
use crate::model::limits::SIGN_IN_TIME;
use crate::wire::reply::Reloaded;
use crate::wire::{Code, Failure, FrameCodec};

const UNCHANGED: &str = "nothing was reloaded, and a running node keeps its settings";

/// The node has read its files, and found a fault in them.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct BadFiles(String);

pub fn run(path: &Path) -> anyhow::Result<()> {
    let Reloaded { changes, needs_restart } = request(path)?;
    for setting in needs_restart.iter().map(plain) {
        eprintln!("warning: the new `{setting}` needs a restart; until then the old one stays");
    }
    if changes.is_empty() {
        return print("reloaded the node: nothing has changed");
    }
    let lines = changes.iter().map(|change| format!("\n  {}", plain(change)));
    print(format!("reloaded the node:{}", String::from_iter(lines)))
}

/// For a command that has edited the files. With no node running, there is nothing to do.
pub fn if_running(path: &Path, file: &PeersFile) -> anyhow::Result<()> {
    if !presence::may_be_running(&file.keys_folder(path)) {
        return Ok(());
    }
    run(path).context("the edit is saved, but is not in force until `zonemesh reload` succeeds")
}

pub fn request(path: &Path) -> anyhow::Result<Reloaded> {
    let access = Access::load(path).context(UNCHANGED)?;
    let address = access.listen;
    let reply = block_on(async {
        let reply = timeout(SIGN_IN_TIME * 2, exchange(&access)).await;
        reply.map_err(|_| {
            anyhow!("{address} is open, but nothing answers; it may yet reload, so see its log")
        })?
    })?;
    if let Ok(reloaded) = serde_json::from_slice(&reply) {
        return Ok(reloaded);
    }
    let failure: Failure = serde_json::from_slice(&reply)
        .with_context(|| format!("what answers on {address} is not a zonemesh node"))?;
    let message = plain(failure.message);
    match failure.error {
        Code::BadConfig => Err(BadFiles(message)).context(UNCHANGED),
        Code::BadCredentials => bail!(
            "{UNCHANGED}: {message}; let the node's user read {} and {}, or name the node's own \
             configuration with --config",
            path.display(),
            access.token_file.display()
        ),
        Code::SignInTimeout => bail!("the node is slow to read its files; its log will say more"),
        _ => bail!("{UNCHANGED}: {message}"),
    }
}

/// The role `reload` takes a token that the node has yet to read, so any line of the file will do.
async fn exchange(access: &Access) -> anyhow::Result<bytes::Bytes> {
    let address = access.listen;
    let socket = TcpStream::connect(address).await.map_err(|error| {
        let is_elsewhere = access.token_file.parent().is_some_and(presence::may_be_running);
        match error.kind() {
            ErrorKind::ConnectionRefused if is_elsewhere => anyhow!(
                "the node runs, but not on {address}: the new `listen` needs a restart, which \
                 applies every other change too"
            ),
            _ => operator::unreachable(address, &error),
        }
    })?;
    let mut frames = Framed::new(socket, FrameCodec::default());
    let sign_in = json!({"c": "sign-in", "d": {"role": "reload", "token": access.tokens.first()}});
    frames.send(sign_in.to_string().into_bytes()).await?;
    let reply = frames.next().await.context("the node hung up; its log will say why")?;
    reply.with_context(|| format!("what answers on {address} is not a zonemesh node"))
}
