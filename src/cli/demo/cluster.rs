//! Real nodes on this machine: a `zonemesh run` process each, in one temporary folder.
//!
//! Dropping a [`Cluster`] ends its processes and then removes the folder. They stay in this
//! process's group, so that whatever the terminal does to it, it does to them.

use std::fs::{self, File};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anstream::eprintln;
use anyhow::{Context, Result, bail, ensure};
use serde_json::json;
use socket2::{Domain, Socket, Type};
use tempfile::TempDir;
use tokio::time::{sleep, timeout};

use crate::client::{self, Events, Options, Zone};
use crate::config::{keys, tokens};
use crate::host::http::{Pass, Scope};
use crate::host::process::Clock;
use crate::model::{NodeName, Token};
use crate::wire::status::{Route, Status};

/// How long to wait for what should take a few seconds.
pub(super) const PATIENCE: Duration = Duration::from_secs(60);

/// How a zone reaches the node on its host.
#[derive(Clone)]
pub struct Host {
    pub node: NodeName,
    pub address: SocketAddr,
    pub token: Token,
}

impl Host {
    pub async fn connect(&self) -> Result<(Zone, Events), client::Error> {
        Zone::connect(Options::default().address(self.address).token(self.token.expose())).await
    }
}

/// A world, and the host that its zone server runs on.
#[derive(Clone)]
pub struct World {
    pub name: String,
    pub host: Host,
}

pub struct Cluster {
    // Fields are dropped in this order: no process may still write when the folder goes.
    pub nodes: Vec<Node>,
    _folder: TempDir,
}

impl Cluster {
    /// Starts nodes that list each other. The first founds the vault, and each file ends with `tables`.
    pub fn start(program: &Path, parent: &Path, names: &[&str], tables: &str) -> Result<Self> {
        let folder = TempDir::with_prefix_in("zonemesh-", parent)
            .with_context(|| format!("cannot make a folder in {}", parent.display()))?;
        let nodes = names.iter().map(|name| Node::init(program, folder.path().join(name), name));
        let mut nodes = nodes.collect::<Result<Vec<_>>>()?;
        let vault = names.first().context("a mesh needs a node")?;
        let peers = String::from_iter(nodes.iter().map(|node| node.peer_table.as_str()));
        for node in &mut nodes {
            let file = format!("vault = '{vault}'\n{peers}{tables}");
            fs::write(node.config(), file).context("cannot write peers.toml")?;
            node.start()?;
        }
        Ok(Self { nodes, _folder: folder })
    }

    /// Asks each running node for its status, and fails if one has ended by itself.
    pub async fn refresh(&mut self) -> Result<()> {
        for node in &mut self.nodes {
            node.check_alive()?;
            node.status = timeout(Duration::from_secs(1), node.ask_status()).await.ok().flatten();
        }
        Ok(())
    }

    /// What the last refresh found missing: a node, a link, or a copy of the vault.
    pub fn problem(&self) -> Option<String> {
        self.nodes.iter().find_map(|node| {
            let name = &node.host.node;
            let Some(status) = &node.status else { return Some(format!("{name} is silent")) };
            let relayed = status.nodes.iter().find(|peer| peer.route == Route::Relayed);
            let relayed = relayed.map(|peer| format!("it has no link to {}", peer.name));
            Some(format!("{name} says that {}", status.faults().pop().or(relayed)?))
        })
    }

    /// Waits until every node has a link to every other, and the vault has all its copies.
    pub async fn linked(&mut self) -> Result<()> {
        let began = Instant::now();
        loop {
            self.refresh().await?;
            let Some(problem) = self.problem() else { return Ok(()) };
            ensure!(began.elapsed() < PATIENCE, "the mesh is not ready: {problem}");
            sleep(Duration::from_millis(50)).await;
        }
    }
}

pub struct Node {
    pub host: Host,
    /// A link that signs in to its console.
    pub console: String,
    /// Its answer at the last refresh.
    pub status: Option<Status>,
    program: PathBuf,
    folder: PathBuf,
    peer_table: String,
    process: Option<Child>,
    monitor: Option<Zone>,
    _ports: [Socket; 3],
}

impl Node {
    fn init(program: &Path, folder: PathBuf, name: &str) -> Result<Self> {
        fs::create_dir(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
        let init = command(program, &folder).args(["init", "--name", name]).output();
        let init = init.with_context(|| format!("cannot run {}", program.display()))?;
        let complaint = String::from_utf8_lossy(&init.stderr);
        ensure!(init.status.success(), "cannot set {name} up: {complaint}");

        let secrets = folder.join("keys");
        let token = |file| tokens::read(&secrets.join(file))?.pop().context("there is no token");
        let key = keys::to_text(keys::read_private(&secrets.join(keys::NODE_FILE))?.public_key());
        let [(a, zones), (b, ssh), (c, http)] = [reserve_port()?, reserve_port()?, reserve_port()?];
        Ok(Self {
            host: Host { node: name.parse()?, address: zones, token: token(tokens::ZONE_FILE)? },
            console: Pass::issue(&token(tokens::OPERATOR_FILE)?, Scope::Support, Clock::wall())
                .link(http),
            status: None,
            program: program.to_owned(),
            folder,
            peer_table: format!(
                "\n[[peer]]\nname = '{name}'\nkey = '{key}'\naddress = '{ssh}'\n\
                 listen = '{zones}'\nssh_listen = '{ssh}'\nhttp_listen = '{http}'\n"
            ),
            process: None,
            monitor: None,
            _ports: [a, b, c],
        })
    }

    pub fn config(&self) -> PathBuf {
        self.folder.join("peers.toml")
    }

    pub fn pid(&self) -> Option<u32> {
        self.process.as_ref().map(Child::id)
    }

    /// Whether it serves the vault, by its own word.
    pub fn is_leader(&self) -> bool {
        self.status.as_ref().is_some_and(|it| it.vault_host.as_ref() == Some(&it.node))
    }

    pub fn start(&mut self) -> Result<()> {
        let log = File::options().create(true).append(true).open(self.folder.join("log"))?;
        let mut run = command(&self.program, &self.folder);
        let child = run.arg("run").stdout(log.try_clone()?).stderr(log).spawn();
        self.process = Some(child.with_context(|| format!("cannot start {}", self.host.node))?);
        Ok(())
    }

    /// Kills the node and deletes all that it has stored. Only its keys and its file remain.
    pub fn destroy(&mut self) -> Result<()> {
        self.kill();
        fs::remove_dir_all(self.folder.join("state")).context("cannot delete the state folder")
    }

    fn kill(&mut self) {
        (self.status, self.monitor) = (None, None);
        if let Some(mut child) = self.process.take()
            && let Err(error) = child.kill().and_then(|()| child.wait())
        {
            eprintln!("cannot end process {}: {error}", child.id());
        }
    }

    fn check_alive(&mut self) -> Result<()> {
        if let Some(Some(status)) = self.process.as_mut().map(Child::try_wait).transpose()? {
            let log = fs::read_to_string(self.folder.join("log"))?;
            bail!("{} has ended ({status}). Its log:\n{log}", self.host.node);
        }
        Ok(())
    }

    async fn ask_status(&mut self) -> Option<Status> {
        if self.monitor.is_none() && self.process.is_some() {
            self.monitor = Some(self.host.connect().await.ok()?.0);
        }
        self.monitor.as_ref()?.call("mesh-status", json!({})).await.ok()?.parse().ok()
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.kill();
    }
}

fn command(program: &Path, folder: &Path) -> Command {
    let mut command = Command::new(program);
    command.arg("--config").arg(folder.join("peers.toml")).stdin(Stdio::null());
    // Under a service manager, these would send a node to the state and the sockets of a real one.
    for variable in ["STATE_DIRECTORY", "NOTIFY_SOCKET", "JOURNAL_STREAM"] {
        command.env_remove(variable);
    }
    command
}

/// A free port on loopback. While the socket lives, Linux lets a node listen on that port, and gives
/// it to nobody who asks for a free one, even while the node is dead.
pub(in crate::cli) fn reserve_port() -> Result<(Socket, SocketAddr)> {
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None)?;
    socket.set_reuse_address(true)?;
    let any = SocketAddr::from((Ipv4Addr::LOCALHOST, 0));
    socket.bind(&any.into()).context("cannot get a port on 127.0.0.1")?;
    let address = socket.local_addr()?.as_socket().context("the port has no address")?;
    Ok((socket, address))
}
