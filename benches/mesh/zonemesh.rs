//! A mesh with default settings, and zones that speak to it as the client libraries do: each has a
//! `run_id`, and every request but `publish` has its `id` as its `op`.

use std::collections::HashMap;
use std::net::TcpStream;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::oneshot;

use crate::broker::{Broker, Cut};
use crate::frames::{Key, call, cut_frame, put_frame};
use crate::load::{self, STATE_BYTES};
use crate::losses::THREE;
use crate::pipe::{Call, Pipe, Wire};
use crate::process::pid;
use crate::servers::connect;
use crate::store::{Commit, Elected, HOSTS, Outcome, Player, Store};
use crate::support::{Mesh, Node, ZONE_TOKEN, Zone, eventually};

const WORLDS: [&str; HOSTS] = ["Forest", "Cave", "Town"];

fn sign_in(node: &Node) -> Result<TcpStream> {
    let (socket, run) = (connect(node.address())?, format!("{:032x}", fastrand::u128(..)));
    call(&socket, "sign-in", json!({"role": "zone", "token": ZONE_TOKEN, "run_id": run}))?;
    Ok(socket)
}

/// The first node is the near side, and the second the far one.
impl Broker for Mesh {
    fn pids(&self) -> Vec<u32> {
        self.nodes.iter().map(pid).collect()
    }

    fn publisher(&self) -> Result<TcpStream> {
        sign_in(&self.nodes[0])
    }

    fn subscriber(&self, channel: &str) -> Result<TcpStream> {
        let socket = sign_in(&self.nodes[1])?;
        call(&socket, "subscribe", json!({"channel": channel}))?;
        Ok(socket)
    }

    fn publish(&self, channel: &str, payload: &[u8], out: &mut Vec<u8>) {
        let head = br#"{"c":"publish","quiet":true,"d":{"channel":""#;
        put_frame(out, &[head, channel.as_bytes(), br#"","data":""#, payload, br#""}}"#]);
    }

    fn message<'a>(&self, bytes: &'a [u8]) -> Result<Cut<'a>> {
        static DATA: LazyLock<Key> = LazyLock::new(|| Key::new("\"data\":\""));
        let Some((length, packet)) = cut_frame(bytes)? else {
            return Ok(None);
        };
        Ok(Some((length, Some(DATA.text(packet)?))))
    }
}

/// Three zones with a world each.
pub struct Zones {
    zones: Vec<Pipe<Requests>>,
    pub mesh: Mesh,
}

pub fn three_nodes() -> Result<Zones> {
    Zones::on(Mesh::start(&THREE))
}

/// One node of `program`, which may be another release.
pub fn one_node(program: &Path) -> Result<Zones> {
    let mut mesh = Mesh::plan(&THREE[..1]).build();
    let (node, mut run) = (&mut mesh.nodes[0], Command::new(program));
    run.args(node.command(&["run"]).get_args()).env_clear();
    node.spawn_with(run);
    node.wait_until_listening();
    eventually("the vault serves", || {
        let status = sign_in(node).and_then(|socket| call(&socket, "mesh-status", json!({})));
        status.is_ok_and(|it| it["from"] == "mesh-status" && it["vault_problem"].is_null())
    });
    Zones::on(mesh)
}

impl Zones {
    /// The zones are on the first three nodes, or all on the only one.
    pub fn on(mesh: Mesh) -> Result<Self> {
        let sockets = mesh.nodes.iter().cycle().take(HOSTS).map(sign_in);
        let sockets = sockets.collect::<Result<Vec<_>>>()?;
        for (socket, world) in sockets.iter().zip(WORLDS) {
            call(
                socket,
                "world-register",
                json!({"world": world, "address": Zone::WORLD_ADDRESS}),
            )?;
        }
        for world in WORLDS {
            let resolves =
                |socket: &TcpStream| call(socket, "world-resolve", json!({"world": world})).is_ok();
            eventually("every node knows the world", || sockets.iter().all(resolves));
        }
        Ok(Self { zones: sockets.into_iter().map(Pipe::over).collect::<Result<_>>()?, mesh })
    }

    async fn ask(&self, host: usize, command: &'static str, body: String) -> Result<Reply> {
        let reply = self.zones[host].call((command, body)).await?;
        let is_conflict = !reply.records.is_empty();
        ensure!(reply.status || is_conflict, "{command} failed: {}", reply.message);
        Ok(reply)
    }

    pub async fn log_out(&self, player: &mut Player) -> Result<()> {
        let state = load::next_state(player, STATE_BYTES);
        self.ask(player.host, "logout", entry(player, &state)).await.map(drop)
    }
}

/// The fields by which a zone gives a player's state.
fn entry(Player { id, epoch, .. }: &Player, state: &str) -> String {
    format!(r#""player":"{id}","epoch":{epoch},"state":"{state}""#)
}

impl Store for Zones {
    fn pids(&self) -> Vec<u32> {
        self.mesh.pids()
    }

    fn broker(&self) -> Option<&dyn Broker> {
        Some(&self.mesh)
    }

    async fn log_in(&self, player: &mut Player) -> Result<()> {
        let body = format!(r#""player":"{}","world":"{}""#, player.id, WORLDS[player.host]);
        player.epoch = self.ask(player.host, "login", body).await?.epoch;
        Ok(())
    }

    async fn save(&self, player: &Player, state: &str) -> Result<()> {
        let body = format!(r#""players":[{{{}}}]"#, entry(player, state));
        self.ask(player.host, "save", body).await.map(drop)
    }

    async fn hand_off(&self, player: &mut Player, state: &str) -> Result<String> {
        let next = player.next_host();
        let body = format!(r#""world":"{}",{}"#, WORLDS[next], entry(player, state));
        let ticket = self.ask(player.host, "handoff", body).await?.ticket;
        let arrival = self.ask(next, "claim", format!(r#""ticket":"{ticket}""#)).await?;
        (player.host, player.epoch) = (next, arrival.epoch);
        arrival.state.context("a player arrived with no state")
    }

    async fn commit(&self, player: &Player, commit: &Commit<'_>) -> Result<Outcome> {
        let Commit { key, version, value, with_player } = *commit;
        let mut body =
            format!(r#""records":[{{"key":"{key}","version":{version},"value":"{value}"}}]"#);
        if with_player {
            body += &format!(r#","players":[{{{}}}]"#, entry(player, value));
        }
        let mut reply = self.ask(player.host, "commit", body).await?;
        Ok(match reply.records.pop() {
            Some(Record { version, value }) => Outcome::Conflict { version, value },
            None => Outcome::Made { version: *reply.versions.get(key).context("no version")? },
        })
    }
}

impl Elected for Zones {
    fn leader(&self) -> Result<usize> {
        let host = self.mesh.nodes[0].operator().status()["vault_host"].take();
        self.mesh.nodes.iter().position(|node| host == node.name).context("no node leads")
    }

    fn kill(&mut self, host: usize) {
        self.mesh.nodes[host].kill();
    }
}

/// The fields that any of the replies here may have.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Reply {
    /// An event has none.
    id: Option<u64>,
    status: bool,
    message: String,
    ticket: String,
    epoch: u64,
    state: Option<String>,
    versions: HashMap<String, u64>,
    records: Vec<Record>,
}

#[derive(Deserialize)]
struct Record {
    version: u64,
    value: String,
}

#[derive(Default)]
struct Requests {
    last_id: u64,
    waiting: HashMap<u64, oneshot::Sender<Reply>>,
}

impl Wire for Requests {
    /// The command, and the fields of its `d`.
    type Request = (&'static str, String);
    type Reply = Reply;

    fn put(&mut self, batch: impl Iterator<Item = Call<Self>>, out: &mut Vec<u8>) {
        for ((command, body), caller) in batch {
            self.last_id += 1;
            let head = format!(r#"{{"c":"{command}","id":{0},"op":"{0}","d":{{"#, self.last_id);
            put_frame(out, &[head.as_bytes(), body.as_bytes(), b"}}"]);
            self.waiting.insert(self.last_id, caller);
        }
    }

    fn take(&mut self, bytes: &[u8]) -> Result<Option<usize>> {
        let Some((length, packet)) = cut_frame(bytes)? else { return Ok(None) };
        let reply: Reply = serde_json::from_slice(packet)?;
        if let Some(id) = reply.id {
            drop(self.waiting.remove(&id).context("a reply to no request")?.send(reply));
        }
        Ok(Some(length))
    }
}
