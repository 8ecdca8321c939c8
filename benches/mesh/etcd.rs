//! Three etcd members with default settings. Each zone speaks gRPC to the member on its host.
//!
//! A handoff is a put, and the next zone's delete that returns the value. A commit is a transaction.
//! The field numbers are those of etcd's `rpc.proto` and `kv.proto`.

use std::net::SocketAddr;

use anyhow::{Context, Result, bail, ensure};
use bytes::{Buf, BufMut, Bytes};
use h2::client::SendRequest;
use tempfile::TempDir;
use tokio::net::TcpStream;

use crate::broker::Broker;
use crate::pipe::block_on;
use crate::servers::{Server, program};
use crate::store::{Commit, Elected, HOSTS, Outcome, Player, Store};
use crate::support::{Port, eventually};

/// So large that flow control never holds a reply back.
const WINDOW_BYTES: u32 = 16 << 20;
/// Before each message of gRPC: whether it is compressed, and its length.
const PREFIX_BYTES: usize = 5;

pub struct Etcd {
    zones: Vec<SendRequest<Bytes>>,
    servers: Vec<Server>,
    _ports: [[Port; HOSTS]; 2],
    _folder: TempDir,
}

pub fn start() -> Result<Etcd> {
    let folder = TempDir::new()?;
    let [clients, peers] = [(); 2].map(|()| [(); HOSTS].map(|()| Port::reserve()));
    let url = |port: &Port| format!("http://{}", port.address());
    let members = [0, 1, 2].map(|host| format!("{host}={}", url(&peers[host]))).join(",");
    let serve = |host: usize| {
        let (mut etcd, client, peer) = (program("etcd")?, url(&clients[host]), url(&peers[host]));
        etcd.args(["--name", &host.to_string(), "--initial-cluster", &members]);
        etcd.args(["--listen-client-urls", &client, "--advertise-client-urls", &client]);
        etcd.args(["--listen-peer-urls", &peer, "--initial-advertise-peer-urls", &peer]);
        Server::start(&mut etcd, folder.path(), clients[host].address())
    };
    let servers = (0..HOSTS).map(serve).collect::<Result<_>>()?;
    let zones = clients.iter().map(|port| block_on(connect(port.address())));
    let zones = zones.collect::<Result<_>>()?;
    let etcd = Etcd { zones, servers, _ports: [clients, peers], _folder: folder };
    let takes_writes = |host| block_on(etcd.call(host, "KV/Put", put("ready", ""))).is_ok();
    eventually("etcd takes writes", || (0..HOSTS).all(takes_writes));
    Ok(etcd)
}

async fn connect(address: SocketAddr) -> Result<SendRequest<Bytes>> {
    let socket = TcpStream::connect(address).await?;
    socket.set_nodelay(true)?;
    let mut settings = h2::client::Builder::new();
    settings.initial_connection_window_size(WINDOW_BYTES);
    // Unbuffered, each frame with a value would be a write of its own.
    let (requests, connection) =
        settings.handshake(tokio::io::BufWriter::with_capacity(64 << 10, socket)).await?;
    tokio::spawn(connection);
    Ok(requests)
}

impl Etcd {
    async fn call(&self, host: usize, method: &str, request: Message) -> Result<Message> {
        let head = http::Request::post(format!("http://127.0.0.1/etcdserverpb.{method}"));
        let head = head.header("content-type", "application/grpc").header("te", "trailers");
        let mut zone = self.zones[host].clone().ready().await?;
        let (response, mut stream) = zone.send_request(head.body(())?, false)?;
        let length = u32::try_from(request.0.len())?.to_be_bytes();
        stream.send_data([&[0], &length[..], &request.0].concat().into(), true)?;

        let (head, mut body) = response.await?.into_parts();
        let mut reply = Vec::new();
        while let Some(data) = body.data().await.transpose()? {
            body.flow_control().release_capacity(data.len())?;
            reply.put(data);
        }
        let end = body.trailers().await?.unwrap_or(head.headers);
        let is_ok = end.get("grpc-status").is_some_and(|status| status == "0");
        ensure!(is_ok && reply.len() >= PREFIX_BYTES, "{method} failed: {end:?}");
        Ok(Message(reply.split_off(PREFIX_BYTES)))
    }
}

fn keyed(key: &str) -> Message {
    Message::default().with_bytes(1, key)
}

fn put(key: &str, value: &str) -> Message {
    keyed(key).with_bytes(2, value)
}

/// The version and value of a `KeyValue`.
fn stored(pair: &Message) -> Result<(u64, String)> {
    Ok((pair.number(4)?, String::from_utf8(pair.part(5)?.0)?))
}

impl Store for Etcd {
    fn pids(&self) -> Vec<u32> {
        self.servers.iter().map(Server::pid).collect()
    }

    fn broker(&self) -> Option<&dyn Broker> {
        None
    }

    async fn save(&self, player: &Player, state: &str) -> Result<()> {
        self.call(player.host, "KV/Put", put(&player.id.to_string(), state)).await.map(drop)
    }

    async fn hand_off(&self, player: &mut Player, state: &str) -> Result<String> {
        self.save(player, state).await?;
        player.host = player.next_host();
        let with_previous = keyed(&player.id.to_string()).with_number(3, 1);
        let deleted = self.call(player.host, "KV/DeleteRange", with_previous).await?;
        Ok(stored(&deleted.part(3)?)?.1)
    }

    async fn commit(&self, player: &Player, commit: &Commit<'_>) -> Result<Outcome> {
        let Commit { key, version, value, with_player } = *commit;
        let range = Message::default().with_bytes(1, keyed(key).0);
        let write = |key: &str| Message::default().with_bytes(2, put(key, value).0);
        let has_version = Message::default().with_bytes(3, key).with_number(4, version);
        let mut txn = Message::default().with_bytes(1, has_version.0).with_bytes(2, write(key).0);
        if with_player {
            txn = txn.with_bytes(2, write(&player.id.to_string()).0);
        }
        let reply = self.call(player.host, "KV/Txn", txn.with_bytes(3, range.0)).await?;
        let has_succeeded = reply.number(2)? == 1;
        if has_succeeded {
            return Ok(Outcome::Made { version: version + 1 });
        }
        let (version, value) = stored(&reply.part(3)?.part(1)?.part(2)?)?;
        Ok(Outcome::Conflict { version, value })
    }
}

impl Elected for Etcd {
    fn leader(&self) -> Result<usize> {
        for host in 0..HOSTS {
            let status = block_on(self.call(host, "Maintenance/Status", Message::default()))?;
            let (member, leader) = (status.part(1)?.number(2)?, status.number(4)?);
            if member == leader {
                return Ok(host);
            }
        }
        bail!("no member of etcd leads")
    }

    fn kill(&mut self, host: usize) {
        self.servers[host].kill();
    }
}

/// A protobuf message. Those above have only numbers, and fields with a length.
#[derive(Default)]
struct Message(Vec<u8>);

const HAS_LENGTH: u64 = 2;

impl Message {
    fn with_varint(mut self, mut number: u64) -> Self {
        while number >= 0x80 {
            self.0.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.0.push(number as u8);
        self
    }

    fn with_number(self, field: u64, number: u64) -> Self {
        self.with_varint(field << 3).with_varint(number)
    }

    fn with_bytes(self, field: u64, bytes: impl AsRef<[u8]>) -> Self {
        let bytes = bytes.as_ref();
        let mut message = self.with_varint(field << 3 | HAS_LENGTH).with_varint(bytes.len() as u64);
        message.0.extend(bytes);
        message
    }

    /// The field's number and bytes. One that is left out is zero and empty.
    fn field(&self, wanted: u64) -> Result<(u64, &[u8])> {
        let mut rest = &self.0[..];
        while !rest.is_empty() {
            let (tag, number) = (varint(&mut rest)?, varint(&mut rest)?);
            let length = if tag & 7 == HAS_LENGTH { number as usize } else { 0 };
            let bytes = rest.split_off(..length).context("a field is cut short")?;
            if tag >> 3 == wanted {
                return Ok((number, bytes));
            }
        }
        Ok((0, &[]))
    }

    fn number(&self, field: u64) -> Result<u64> {
        Ok(self.field(field)?.0)
    }

    fn part(&self, field: u64) -> Result<Self> {
        Ok(Self(self.field(field)?.1.to_vec()))
    }
}

fn varint(bytes: &mut &[u8]) -> Result<u64> {
    let mut number = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let byte = bytes.try_get_u8()?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            break;
        }
    }
    Ok(number)
}
