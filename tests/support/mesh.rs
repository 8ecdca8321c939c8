//! Several nodes that list each other, each in a folder of its own as on a host of its own.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::ops::{Index, IndexMut};

use super::{Link, Node, eventually, eventually_eq};

/// A mesh that has not been made yet.
#[derive(Debug, Clone)]
pub struct Plan {
    names: Vec<String>,
    vault: Option<String>,
    timeouts: BTreeMap<String, String>,
    without_address: Vec<String>,
    without_vote: Vec<String>,
    proxied: bool,
    items: bool,
}

impl Plan {
    /// Makes `name` the vault, in place of the first node.
    pub fn vault(mut self, name: &str) -> Self {
        self.vault = Some(name.into());
        self
    }

    pub fn no_vault(mut self) -> Self {
        self.vault = None;
        self
    }

    /// Sets one line of `[timeouts]`, such as `("ticket", "2s")`.
    pub fn timeout(mut self, name: &str, duration: &str) -> Self {
        self.timeouts.insert(name.into(), duration.into());
        self
    }

    /// Lists `name` with no address, as if it were behind NAT.
    pub fn without_address(mut self, name: &str) -> Self {
        self.without_address.push(name.into());
        self
    }

    /// Gives `name` the setting `votes = false`.
    pub fn without_vote(mut self, name: &str) -> Self {
        self.without_vote.push(name.into());
        self
    }

    /// Routes each pair of nodes through a [`Link`], which [`Mesh::link`] gives.
    pub fn proxied(mut self) -> Self {
        self.proxied = true;
        self
    }

    /// Gives every node `examples/items.toml` as its catalogue, in a file of that name.
    pub fn items(mut self) -> Self {
        self.items = true;
        self
    }

    /// Writes every node's files, and starts none.
    pub fn build(self) -> Mesh {
        let nodes: Vec<_> = self.names.iter().map(|name| Node::new(name)).collect();
        let mut links = BTreeMap::new();
        for node in &nodes {
            fs::write(node.config(), self.peers_toml(node, &nodes, &mut links)).unwrap();
            if self.items {
                let catalogue = include_str!("../../examples/items.toml");
                fs::write(node.folder().join("items.toml"), catalogue).unwrap();
            }
        }
        Mesh { nodes, links, plan: self }
    }

    /// Starts every node, and waits until the mesh has [settled](Mesh::settle).
    #[track_caller]
    pub fn start(self) -> Mesh {
        let mut mesh = self.build();
        mesh.start_all();
        mesh
    }

    fn has_address(&self, node: &Node) -> bool {
        !self.without_address.contains(&node.name)
    }

    fn peers_toml(&self, node: &Node, nodes: &[Node], links: &mut Links) -> String {
        let mut file = String::new();
        let mut line = |line: String| writeln!(file, "{line}").unwrap();
        if self.items {
            line("items = \"items.toml\"".into());
        }
        if let Some(vault) = &self.vault {
            line(format!("vault = {vault:?}\n"));
        }
        line("[node]".into());
        line(format!("listen = \"{}\"", node.address()));
        line(format!("ssh_listen = \"{}\"", node.ssh_address()));
        line("http_listen = \"off\"\n\n[timeouts]".into());
        for (name, duration) in &self.timeouts {
            line(format!("{name} = {duration:?}"));
        }
        for peer in nodes {
            line(format!("\n[[peer]]\nname = {:?}", peer.name));
            line(format!("key = {:?}", peer.public_key));
            if self.without_vote.contains(&peer.name) {
                line("votes = false".into());
            }
            if self.has_address(peer) {
                let mut address = peer.ssh_address();
                if self.proxied && peer.name != node.name {
                    address =
                        links.entry(pair(&node.name, &peer.name)).or_default().forward(address);
                }
                line(format!("address = \"{address}\""));
            }
        }
        file
    }
}

type Links = BTreeMap<(String, String), Link>;

fn pair(a: &str, b: &str) -> (String, String) {
    (a.min(b).into(), a.max(b).into())
}

/// Nodes by name: `mesh["alpha"]`.
#[derive(Debug)]
pub struct Mesh {
    pub nodes: Vec<Node>,
    links: Links,
    plan: Plan,
}

impl Mesh {
    /// Nodes that all dial each other, with the first as the vault and the default timeouts.
    pub fn plan(names: &[&str]) -> Plan {
        Plan {
            names: names.iter().map(|&name| name.into()).collect(),
            vault: Some(names[0].into()),
            timeouts: BTreeMap::new(),
            without_address: Vec::new(),
            without_vote: Vec::new(),
            proxied: false,
            items: false,
        }
    }

    /// Starts [`Mesh::plan`] as it is.
    #[track_caller]
    pub fn start(names: &[&str]) -> Self {
        Self::plan(names).start()
    }

    /// Starts the nodes that do not run, and waits until the mesh has [settled](Mesh::settle).
    #[track_caller]
    pub fn start_all(&mut self) {
        self.nodes.iter_mut().filter(|node| !node.is_running()).for_each(Node::spawn);
        self.nodes.iter_mut().for_each(Node::wait_until_listening);
        self.settle();
    }

    /// The network between two nodes of a [proxied](Plan::proxied) mesh.
    #[track_caller]
    pub fn link(&self, a: &str, b: &str) -> &Link {
        self.links.get(&pair(a, b)).expect("no proxy lies between these nodes")
    }

    /// Every link of one node: cut them all to isolate it.
    pub fn links_of(&self, name: &str) -> impl Iterator<Item = &Link> {
        let links = self.links.iter();
        links.filter(move |((a, b), _)| a == name || b == name).map(|(_, link)| link)
    }

    /// Waits until every node has its best route to every other, logins can be served, and the vault
    /// has all its copies.
    #[track_caller]
    pub fn settle(&self) {
        for node in &self.nodes {
            let mut operator = node.operator();
            for peer in self.nodes.iter().filter(|peer| peer.name != node.name) {
                let dialled = self.plan.has_address(node) || self.plan.has_address(peer);
                let best = if dialled { "direct" } else { "relayed" };
                eventually_eq(|| operator.peer(&peer.name)["route"].take(), best);
            }
            eventually_eq(|| operator.status()["vault_problem"].take(), serde_json::Value::Null);
            let is_safe = || {
                let copies = operator.status()["vault_copies"].take();
                copies.is_null() || copies["to_spare"] == copies["seats"].as_u64().unwrap() / 2
            };
            eventually("the vault has its copies", is_safe);
        }
    }

    /// Gives `name` the setting `votes = false` on every node, which must be running.
    #[track_caller]
    pub fn take_vote(&self, name: &str) {
        let line = format!("name = \"{name}\"\n");
        for node in &self.nodes {
            node.edit_config(&line, &format!("{line}votes = false\n"));
            assert!(node.cli(&["reload"]).ok().contains(&format!("{name} may not vote")));
        }
    }

    /// Waits until `world` resolves on every running node.
    #[track_caller]
    pub fn wait_for_world(&self, world: &str) {
        for node in self.nodes.iter().filter(|node| node.is_running()) {
            node.operator().wait_for_world(world);
        }
    }

    #[track_caller]
    fn position(&self, name: &str) -> usize {
        let position = self.nodes.iter().position(|node| node.name == name);
        position.expect("the mesh has no node of this name")
    }
}

impl Index<&str> for Mesh {
    type Output = Node;

    fn index(&self, name: &str) -> &Node {
        &self.nodes[self.position(name)]
    }
}

impl IndexMut<&str> for Mesh {
    fn index_mut(&mut self, name: &str) -> &mut Node {
        let position = self.position(name);
        &mut self.nodes[position]
    }
}
