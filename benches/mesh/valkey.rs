//! Valkey, syncing every write: a primary with two replicas, or for chat one server and a tunnel.
//!
//! Zones send their commands straight to the primary. Each batch ends with one `WAIT 1`, and none of
//! its replies counts before that is answered. A handoff is a `SET`, and the next zone's `GETDEL`.

use std::collections::VecDeque;
use std::fs;
use std::net::{SocketAddr, TcpStream};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;
use tokio::sync::oneshot;

use crate::broker::{Broker, Cut};
use crate::pipe::{Call, Pipe, Wire, block_on};
use crate::servers::{Server, connect, cut_line, exchange, program, shell, trailing_number};
use crate::store::{Commit, HOSTS, Outcome, Player, Store};
use crate::support::Port;

pub struct Valkey {
    _tunnel: Option<[Server; 2]>,
    /// The primary comes first.
    servers: Vec<Server>,
    ports: [Port; 3],
    /// Where subscribers connect.
    far: SocketAddr,
    _folder: TempDir,
}

fn serve(parent: &Path, port: &Port, primary: Option<&Port>) -> Result<Server> {
    let (mut valkey, number) = (program("valkey-server")?, port.number().to_string());
    valkey.args(["--bind", "127.0.0.1", "--port", &number, "--save", ""]);
    valkey.args(["--appendonly", "yes", "--appendfsync", "always"]);
    valkey.args(["--repl-diskless-sync-delay", "0"]);
    if let Some(primary) = primary {
        valkey.args(["--replicaof", "127.0.0.1", &primary.number().to_string()]);
    }
    let folder = parent.join(number);
    fs::create_dir(&folder)?;
    Server::start(&mut valkey, &folder, port.address())
}

/// `ssh -L` from `tunnelled` to `own`, and its `sshd`.
fn tunnel(folder: &Path, [own, tunnelled, ssh_port]: [SocketAddr; 3]) -> Result<[Server; 2]> {
    shell(
        folder,
        "ssh-keygen -q -t ed25519 -N '' -f key; echo \"pinned $(cat key.pub)\" >known
         [ $(id -u) != 0 ] || mkdir -p /run/sshd",
    )?;
    let here = folder.display();
    let settings = format!(
        "ListenAddress {ssh_port}\nHostKey \"{here}/key\"\nAuthorizedKeysFile \"{here}/key.pub\"\n\
         PidFile none\nStrictModes no\nUsePAM yes\nPasswordAuthentication no\n\
         KbdInteractiveAuthentication no\n"
    );
    fs::write(folder.join("sshd_config"), settings)?;
    let mut sshd = Command::new("/usr/sbin/sshd");
    sshd.args(["-D", "-e", "-f"]).arg(folder.join("sshd_config"));
    let sshd = Server::start(&mut sshd, folder, ssh_port)?;
    // The cipher is zonemesh's, which is faster than OpenSSH's default. It runs a command because
    // `sshd` turns Nagle's algorithm off only then: with `-N`, a message can wait 40 ms.
    let mut ssh = Command::new("ssh");
    ssh.args(["-F", "none", "-i", "key", "-c", "aes256-gcm@openssh.com", "-oBatchMode=yes"]);
    ssh.args(["-oUserKnownHostsFile=known", "-oHostKeyAlias=pinned", "-oIdentityAgent=none"]);
    ssh.args([
        "-L",
        &format!("{tunnelled}:{own}"),
        "-p",
        &ssh_port.port().to_string(),
        "127.0.0.1",
        "cat",
    ]);
    Ok([Server::start(&mut ssh, folder, tunnelled)?, sshd])
}

/// One server, whose subscribers are on another host. Replicas would be sent all chat too.
pub fn tunnelled() -> Result<Valkey> {
    let (folder, ports) = (TempDir::new()?, [(); 3].map(|()| Port::reserve()));
    let servers = vec![serve(folder.path(), &ports[0], None)?];
    let _tunnel = Some(tunnel(folder.path(), ports.each_ref().map(Port::address))?);
    Ok(Valkey { _tunnel, servers, far: ports[1].address(), ports, _folder: folder })
}

impl Broker for Valkey {
    fn pids(&self) -> Vec<u32> {
        self.servers.iter().map(Server::pid).collect()
    }

    fn publisher(&self) -> Result<TcpStream> {
        let socket = connect(self.ports[0].address())?;
        exchange(&socket, "CLIENT REPLY OFF\r\n", "")?;
        Ok(socket)
    }

    fn subscriber(&self, channel: &str) -> Result<TcpStream> {
        let socket = connect(self.far)?;
        let confirmed = format!("{channel}\r\n:1\r\n");
        exchange(&socket, &format!("HELLO 3\r\nSUBSCRIBE {channel}\r\n"), &confirmed)?;
        Ok(socket)
    }

    fn publish(&self, channel: &str, payload: &[u8], out: &mut Vec<u8>) {
        put_command(out, &[&b"PUBLISH"[..], channel.as_bytes(), payload]);
    }

    fn message<'a>(&self, bytes: &'a [u8]) -> Result<Cut<'a>> {
        Ok(cut_push(bytes).map(|(payload, rest)| (bytes.len() - rest.len(), Some(payload))))
    }
}

pub struct Replicated {
    zones: Vec<Pipe<Commands>>,
    /// The digest of [`COMMIT`].
    commit: String,
    valkey: Valkey,
}

/// The keys are the record's and perhaps the player's; the arguments, the version and the value.
const COMMIT: &str = "
    local old = redis.call('HMGET', KEYS[1], 'version', 'value')
    if (old[1] or '0') ~= ARGV[1] then return old[1] .. ' ' .. old[2] end
    redis.call('HSET', KEYS[1], 'version', ARGV[1] + 1, 'value', ARGV[2])
    if KEYS[2] then redis.call('SET', KEYS[2], ARGV[2]) end
    return ARGV[1] + 1";

pub fn replicated() -> Result<Replicated> {
    let (folder, ports) = (TempDir::new()?, [(); HOSTS].map(|()| Port::reserve()));
    let primaries = [None, Some(&ports[0]), Some(&ports[0])];
    let servers = ports.iter().zip(primaries).map(|(port, of)| serve(folder.path(), port, of));
    let (servers, far) = (servers.collect::<Result<_>>()?, ports[0].address());
    // A replica is called online up to a second before it gets the writes and syncs them.
    exchange(&connect(far)?, "SET ready 1\r\nWAITAOF 1 2 0\r\n", ":2\r\n")?;
    let zones = (0..HOSTS).map(|_| Pipe::over(connect(far)?)).collect::<Result<_>>()?;
    let valkey = Valkey { _tunnel: None, servers, ports, far, _folder: folder };
    let mut store = Replicated { zones, commit: String::new(), valkey };
    store.commit = store.load_script(COMMIT)?;
    Ok(store)
}

impl Replicated {
    /// The reply, whether a text or a number.
    pub async fn command(&self, host: usize, words: &[&str]) -> Result<String> {
        let mut request = Vec::new();
        put_command(&mut request, words);
        self.zones[host].call(request).await
    }

    /// Returns its digest, for `EVALSHA`.
    pub fn load_script(&self, script: &str) -> Result<String> {
        block_on(self.command(0, &["SCRIPT", "LOAD", script]))
    }
}

impl Store for Replicated {
    fn pids(&self) -> Vec<u32> {
        self.valkey.pids()
    }

    fn broker(&self) -> Option<&dyn Broker> {
        Some(&self.valkey)
    }

    async fn save(&self, player: &Player, state: &str) -> Result<()> {
        self.command(player.host, &["SET", &player.id.to_string(), state]).await.map(drop)
    }

    async fn hand_off(&self, player: &mut Player, state: &str) -> Result<String> {
        self.save(player, state).await?;
        player.host = player.next_host();
        self.command(player.host, &["GETDEL", &player.id.to_string()]).await
    }

    async fn commit(&self, player: &Player, commit: &Commit<'_>) -> Result<Outcome> {
        let (id, version) = (player.id.to_string(), commit.version.to_string());
        let keys: &[&str] =
            if commit.with_player { &["2", commit.key, &id] } else { &["1", commit.key] };
        let words = [&["EVALSHA", &self.commit], keys, &[&version, commit.value]].concat();
        let reply = self.command(player.host, &words).await?;
        Ok(match reply.split_once(' ') {
            Some((version, value)) => {
                Outcome::Conflict { version: version.parse()?, value: value.into() }
            }
            None => Outcome::Made { version: reply.parse()? },
        })
    }
}

#[derive(Default)]
struct Commands {
    /// In the order of their replies. `None` is a `WAIT`.
    waiting: VecDeque<Option<oneshot::Sender<String>>>,
    /// The replies since the last `WAIT`.
    held: Vec<(oneshot::Sender<String>, String)>,
}

impl Wire for Commands {
    type Request = Vec<u8>;
    type Reply = String;

    fn put(&mut self, batch: impl Iterator<Item = Call<Self>>, out: &mut Vec<u8>) {
        for (request, caller) in batch {
            out.extend(request);
            self.waiting.push_back(Some(caller));
        }
        put_command(out, &["WAIT", "1", "0"]);
        self.waiting.push_back(None);
    }

    fn take(&mut self, bytes: &[u8]) -> Result<Option<usize>> {
        let Some((line, rest)) = cut_line(bytes) else { return Ok(None) };
        let cut = match line {
            [b'+' | b':', reply @ ..] => Some((reply, rest)),
            [b'$', b'0'..=b'9', ..] => cut_text(bytes),
            _ => bail!("Valkey sent {}", String::from_utf8_lossy(line)),
        };
        let Some((reply, rest)) = cut else { return Ok(None) };
        match self.waiting.pop_front().context("a reply to no command")? {
            Some(caller) => self.held.push((caller, str::from_utf8(reply)?.into())),
            None => {
                ensure!(reply != b"0", "no replica has the writes");
                self.held.drain(..).for_each(|(caller, reply)| drop(caller.send(reply)));
            }
        }
        Ok(Some(bytes.len() - rest.len()))
    }
}

fn put_command(out: &mut Vec<u8>, words: &[impl AsRef<[u8]>]) {
    let mut digits = itoa::Buffer::new();
    out.extend([b'*', b'0' + words.len() as u8, b'\r', b'\n']);
    for word in words.iter().map(AsRef::as_ref) {
        for part in [b"$", digits.format(word.len()).as_bytes(), b"\r\n", word, b"\r\n"] {
            out.extend_from_slice(part);
        }
    }
}

/// A text that has its length before it, and what follows it.
fn cut_text(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, rest) = cut_line(bytes)?;
    let (text, rest) = rest.split_at_checked(trailing_number(length))?;
    Some((text, rest.get(2..)?))
}

/// The payload of a published message, and what follows it.
fn cut_push(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    const START: &[u8] = b">3\r\n$7\r\nmessage\r\n";
    let (_channel, rest) = cut_text(bytes.get(START.len()..)?)?;
    cut_text(rest)
}
