//! `zonemesh console`: a link that signs the operator in to this node's console.

use std::net::SocketAddr;
use std::path::Path;
use std::time::Duration;

use anstream::eprintln;
use anyhow::{Context, bail};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::operator;
use super::output::print;
use crate::config::Access;
use crate::host::http::{Pass, Scope};
use crate::host::process::Clock;
use crate::model::limits::{CONSOLE_PASS_TIME, HTTP_HEAD_BYTES};
use crate::wire::status::Status;

const ANSWER_TIME: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Args {
    /// Let the link also read all that is stored, and roll back, ban, mute, kick and send mail
    #[arg(long)]
    support: bool,
}

pub fn run(config: &Path, args: Args) -> anyhow::Result<()> {
    let (scope, power) = match args.support {
        true => (Scope::Support, "read and change any player"),
        false => (Scope::Console, "use the console"),
    };
    let access = Access::load(config)?;
    let door = access.http_listen.map(Pass::door).context(
        "`http_listen` is \"off\"; set it to \"127.0.0.1:5080\" or another port, and restart the node",
    )?;
    let pass = operator::session(config, async |connection, _| {
        let Status { node, .. } = connection.call("mesh-status", json!({})).await?;
        // A node runs on when another program has its default port. That one must get no pass.
        if ask(door, "GET /healthz", "").await.is_none_or(|health| health["node"] != node.as_str())
        {
            bail!(
                "{node} does not serve {door}, and its log says why; free that port or set another \
                 `http_listen`, and restart the node"
            );
        }
        for token in &access.tokens {
            let pass = Pass::issue(token, scope, Clock::wall());
            let header = format!("Authorization: Bearer {}\r\n", pass.bearer());
            if ask(door, "POST /v1/ping", &header).await.is_some_and(|pong| pong["status"] == true)
            {
                return Ok(pass);
            }
        }
        bail!("the console on {door} knows no token in {}", access.token_file.display())
    })?;
    print(pass.link(door))?;
    let (hours, port) = (CONSOLE_PASS_TIME.as_secs() / 3600, door.port());
    eprintln!("Whoever has this link can {power} for {hours} hours.");
    if door.ip().is_loopback() {
        eprintln!("From another machine, first run there: ssh -N -L {port}:{door} THIS-HOST");
    }
    Ok(())
}

/// The body of the answer, if one comes and is JSON.
async fn ask(door: SocketAddr, request: &str, headers: &str) -> Option<Value> {
    let exchange = async {
        let mut stream = TcpStream::connect(door).await?;
        stream.write_all(format!("{request} HTTP/1.0\r\n{headers}\r\n").as_bytes()).await?;
        let mut answer = String::new();
        stream.take(2 * HTTP_HEAD_BYTES as u64).read_to_string(&mut answer).await?;
        std::io::Result::Ok(answer)
    };
    let answer = tokio::time::timeout(ANSWER_TIME, exchange).await.ok()?.ok()?;
    serde_json::from_str(answer.split_once("\r\n\r\n")?.1).ok()
}
