//! `zonemesh setup`: what the operator would type on each host, typed over their own `ssh`.
//!
//! It reads every host before it changes any, and each change is an `init` or a `peer add`, which
//! replace no key and no store. So a run that has failed can be repeated.

mod host;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, bail, ensure};
use tempfile::TempDir;

use self::host::{Host, quoted};
use super::init::peer_add;
use super::output::{plain, print};
use crate::config::{DEFAULT_PATHS, Peer, PeersFile};
use crate::model::NodeName;

const FILE: &str = DEFAULT_PATHS[1];

#[derive(clap::Args)]
pub struct Args {
    /// Every host of the mesh, with the package installed; a node is named after its host, unless
    /// NAME is given
    #[arg(required = true, value_name = "[NAME=]USER@HOST")]
    hosts: Vec<Host>,
    /// The port on which new nodes listen for their peers
    #[arg(long, default_value_t = 5022, value_parser = clap::value_parser!(u16).range(1024..))]
    port: u16,
}

/// What a host has now.
struct Found<'a> {
    host: &'a Host,
    text: String,
    file: PeersFile,
    /// Its own entry, if it is a node.
    node: Option<Peer>,
}

impl<'a> Found<'a> {
    fn on(host: &'a Host) -> anyhow::Result<Self> {
        let script = format!(
            "command -v zonemesh >/dev/null || {{ echo 'zonemesh is not installed; install its package' >&2; exit 1; }}
             [ ! -e {FILE} ] || cat {FILE}"
        );
        let text = host.run("read its configuration", &script)?;
        let file = PeersFile::parse(&text).map_err(|problem| problem.at(Path::new(FILE)));
        let file =
            file.with_context(|| format!("{}: cannot read its configuration", host.login))?;
        let mut node = None;
        if !file.peers.is_empty() {
            let list = host.run("list its peers", "node peer list")?;
            let own = list.lines().find_map(|row| {
                let mut cells = row.split([' ', ',']).filter(|cell| !cell.is_empty());
                cells.next().filter(|_| cells.next() == Some("self"))
            });
            node = file.peers.iter().find(|peer| Some(peer.name.as_str()) == own).cloned();
        }
        Ok(Self { host, text, file, node })
    }

    fn name(&self) -> &NodeName {
        self.node.as_ref().map_or(&self.host.name, |node| &node.name)
    }

    /// Gives a host that has no settings those of a node of the mesh, and its catalogue.
    fn copy_settings(&self, model: &Self) -> anyhow::Result<()> {
        if Some(&self.file) != PeersFile::parse("").ok().as_ref() {
            return Ok(());
        }
        ensure!(
            model.file.node.public_host.is_none(),
            "{}: the `public_host` in its [node] would hold for {} too; move it to its own [[peer]]",
            model.host.login,
            self.host.name
        );
        let mut script = String::new();
        if let Some(items) = &model.file.items {
            let path = quoted(&Path::new(FILE).with_file_name(items).to_string_lossy());
            let text = quoted(&model.host.run("read its catalogue", &format!("cat {path}"))?);
            script += &format!(
                "[ -e {path} ] || printf %s {text} | install -D -m 644 /dev/stdin {path}\n"
            );
        }
        // A template's `env` may have secrets, which only root and the node may then read.
        let public = model.host.run("read its settings", &format!("find -L {FILE} -perm -o=r"))?;
        let mode = match public.trim() {
            "" => "640 -g $(id -g zonemesh 2>/dev/null || id -g)",
            _ => "644",
        };
        script +=
            &format!("printf %s {} | install -D -m {mode} /dev/stdin {FILE}", quoted(&model.text));
        self.host.run(&format!("take the settings of {}", model.name()), &script).map(drop)
    }
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let sockets = TempDir::with_prefix("zonemesh-")?;
    let hosts = Vec::from_iter(args.hosts.iter().map(|host| host.sharing_in(sockets.path())));
    let mut all = hosts.iter().map(Found::on).collect::<anyhow::Result<Vec<_>>>()?;
    let vault = check(&all)?;
    let model = all.iter().position(|found| found.node.is_some());
    for index in 0..all.len() {
        let found @ Found { host, node: None, .. } = &all[index] else { continue };
        model.map(|model| found.copy_settings(&all[model])).transpose()?;
        let (name, address) = (&host.name, host.address(args.port)?);
        let vault = vault.as_ref().map(|vault| format!("--vault {vault}")).unwrap_or_default();
        host.run(
            "make it a node",
            &format!("node init --name {name} --address '{address}' {vault}"),
        )?;
        print(format!("{}: is now the node {name}, at {address}", host.login))?;
        all[index] = Found::on(host)?;
    }
    for Found { host, file, .. } in &all {
        let is_listed = |node: &Peer| {
            file.peer(&node.name).is_some_and(|it| {
                it.address == node.address && node.keys.iter().any(|key| it.has_key(key))
            })
        };
        for node in all.iter().flat_map(|it| &it.node).filter(|node| !is_listed(node)) {
            let add = format!("node {}", peer_add(node, &node.keys[0]));
            for line in host.run(&format!("add the peer {}", node.name), &add)?.lines() {
                print(format!("{}: {}", host.login, plain(line)))?;
            }
        }
    }
    for Found { host, .. } in &all {
        let start = "node check >/dev/null; systemctl enable --quiet zonemesh; \
                     if node call ping >/dev/null 2>&1; then node reload; else systemctl start zonemesh; fi";
        host.run("start the service", start)?;
    }
    let wait = "for try in $(seq 60); do node status >/dev/null 2>&1 && break; sleep 0.5; done
                node status || { node doctor >&2; exit 1; }";
    let mut status = String::new();
    for Found { host, .. } in all.iter().rev() {
        status = host.run("see a whole mesh", wait)?;
    }
    print(Vec::from_iter(status.lines().map(plain)).join("\n"))
}

/// Refuses hosts that would not make one whole mesh, and returns its `vault`.
fn check(all: &[Found]) -> anyhow::Result<Option<NodeName>> {
    let mut names = BTreeSet::new();
    for found in all {
        let (login, name) = (&found.host.login, found.name());
        ensure!(names.insert(name), "{login}: another host is {name} too; write NAME={login}");
    }
    let mut nodes = all.iter().filter(|found| found.node.is_some());
    let Some(first) = nodes.next() else { return Ok(Some(all[0].name().clone())) };
    if let Some(other) = nodes.find(|other| other.file.vault != first.file.vault) {
        let (first, other) = (&first.host.login, &other.host.login);
        bail!(
            "{other}: its `vault` is not that of {first}, so they are two meshes; name the hosts of one"
        );
    }
    for Found { host, file, .. } in all {
        for Peer { name, .. } in &file.peers {
            let (login, found) = (&host.login, all.iter().find(|found| found.name() == name));
            let found =
                found.with_context(|| format!("{login}: it lists {name}; name that host too"))?;
            ensure!(
                found.node.is_some(),
                "{}: {login} lists {name} with a key that this host lacks; if the key is lost, run \
                 `zonemesh peer remove {name}` on every host first",
                found.host.login
            );
        }
    }
    Ok(first.file.vault.clone())
}
