//! The README's quick start, typed into the shells of three hosts with the default ports.
//!
//! Each host is a network namespace. They share a bridge, and have no route to anything else.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Child, Command};
use std::time::Instant;
use std::{env, thread};

use serde_json::Value;

use crate::support::{BINARY, Host, Ran, code_blocks, eventually, peer_add_line};

const NAMES: [&str; 3] = ["alpha", "beta", "gamma"];

/// Each command of the section, with the host in the `# on HOST` above it.
fn quick_start() -> Vec<(&'static str, &'static str)> {
    let readme = include_str!("../../README.md");
    let (_, rest) = readme.split_once("\n## Quick start\n").unwrap();
    let section = rest.split("\n## ").next().unwrap();
    let (mut steps, mut place) = (Vec::new(), "");
    for line in code_blocks(section, "sh").into_iter().flat_map(str::lines) {
        match line.strip_prefix("# on ") {
            Some(host) => place = host,
            None => steps.push((place, line)),
        }
    }
    steps
}

fn ip(arguments: &str) {
    let mut command = Command::new("ip");
    command.args(arguments.split(' '));
    Ran::of(command).ok();
}

struct Namespace(String);

impl Namespace {
    fn new() -> Self {
        let name = format!("zonemesh-{:08x}", getrandom::u32().unwrap());
        ip(&format!("netns add {name}"));
        Self(name)
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        ip(&format!("netns delete {}", self.0));
    }
}

struct Machine {
    name: &'static str,
    host: Host,
    node: Option<Child>,
    namespace: Namespace,
}

impl Machine {
    /// `ip netns exec` gives the shell mounts of its own, so this machine's `/etc` is not touched.
    fn shell(&self, line: &str) -> Command {
        let script = format!(
            "mount --bind hosts /etc/hosts
             [ ! -e /etc/zonemesh ] || mount -t tmpfs none /etc/zonemesh
             exec {line}"
        );
        let folder = Path::new(BINARY).parent().unwrap().display();
        let mut command = self.host.here(Command::new("ip"));
        command.env("PATH", format!("{folder}:{}", env::var("PATH").unwrap()));
        command.args(["netns", "exec", &self.namespace.0, "sh", "-ec", &script]);
        command
    }

    fn enter(&self, line: &str) -> Ran {
        Ran::of(self.shell(line))
    }

    fn start(&mut self, line: &str) {
        let log = File::create(self.host.path("log")).unwrap();
        self.node = Some(self.shell(line).stderr(log).spawn().unwrap());
    }

    fn stop(&mut self) {
        if let Some(mut node) = self.node.take() {
            node.kill().unwrap();
            node.wait().unwrap();
        }
    }

    /// How many peers it has a link with, if it runs.
    fn links(&self) -> Option<usize> {
        let printed = self.enter("zonemesh status --json").stdout;
        let status: Value = serde_json::from_str(&printed).ok()?;
        let nodes = status["nodes"].as_array()?.iter();
        Some(nodes.filter(|node| node["route"] == "direct").count())
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        self.stop();
        if thread::panicking() {
            let log = fs::read_to_string(self.host.path("log")).unwrap_or_default();
            eprintln!("---- log of {} ----\n{log}", self.name);
        }
    }
}

struct Site {
    machines: [Machine; 3],
    _switch: Namespace,
}

impl Site {
    fn new() -> Self {
        let switch = Namespace::new();
        let on_switch = |arguments: &str| ip(&format!("-n {} {arguments}", switch.0));
        on_switch("link add lan up type bridge");
        let address = |n: usize| format!("10.0.0.{}", n + 1);
        let entry = |n: usize| format!("{} {}.example.com\n", address(n), NAMES[n]);
        let machines = [0, 1, 2].map(|n| {
            let (name, namespace, host) = (NAMES[n], Namespace::new(), Host::empty());
            let inside = &namespace.0;
            on_switch(&format!("link add name {name} type veth peer name eth0 netns {inside}"));
            on_switch(&format!("link set dev {name} master lan up"));
            ip(&format!("-n {inside} address add {}/24 dev eth0", address(n)));
            ip(&format!("-n {inside} link set eth0 up"));
            ip(&format!("-n {inside} link set lo up"));
            host.write("hosts", String::from_iter((0..3).map(entry)));
            Machine { name, host, node: None, namespace }
        });
        Self { machines, _switch: switch }
    }

    /// Starts the nodes, each once the one before is up and has begun to dial in vain.
    fn start(&mut self, line: &str, order: [usize; 3]) {
        let [first, second, last] = order;
        for (n, links) in [(first, 0), (second, 1)] {
            self.machines[n].start(line);
            eventually("the node is up", || self.machines[n].links() == Some(links));
        }
        let started = Instant::now();
        self.machines[last].start(line);
        for machine in &self.machines {
            eventually("every link is up", || machine.links() == Some(2));
        }
        let (order, time) = (order.map(|n| NAMES[n]), started.elapsed());
        println!("{order:?}: every link was seen up {time:.0?} after the last start");
        for machine in &self.machines {
            eventually("the vault serves", || machine.enter("zonemesh status").status == Some(0));
        }
    }

    fn follow_the_readme(&mut self, order: [usize; 3]) {
        let mut printed = Vec::new();
        for (place, line) in quick_start() {
            if line == "zonemesh run" {
                assert_eq!(place, "every host");
                self.start(line, order);
                continue;
            }
            // The README cannot know the keys: paste the printed line that it stands for.
            let line = match line.split_once('…') {
                None => line.to_owned(),
                Some((start, end)) => {
                    let fits = |real: &&String| real.starts_with(start) && real.ends_with(end);
                    printed.iter().find(fits).expect(line).clone()
                }
            };
            let here = |machine: &&Machine| [machine.name, "every host"].contains(&place);
            let machines = Vec::from_iter(self.machines.iter().filter(here));
            assert!(!machines.is_empty(), "{place:?} is no host");
            for machine in machines {
                let output = machine.enter(&line).ok();
                if line.starts_with("zonemesh init") {
                    printed.push(peer_add_line(&output).to_owned());
                }
            }
        }
        assert!(self.machines.iter().all(|m| m.links() == Some(2)));
    }
}

#[test]
#[ignore = "needs root, ip netns and mount"]
fn the_quick_start_works_as_typed_in_any_order_of_starting() {
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        Site::new().follow_the_readme(order);
    }
}

#[test]
#[ignore = "needs root, ip netns and mount"]
fn one_file_copied_to_every_host_works() {
    let mut site = Site::new();
    let mut file = String::new();
    for machine in &site.machines {
        let name = machine.name;
        machine.host.write("peers.toml", &file);
        let init = format!("zonemesh init --name {name} --address {name}.example.com:5022");
        machine.enter(&init).ok();
        file = machine.host.read("peers.toml");
    }
    for machine in &site.machines {
        machine.host.write("peers.toml", &file);
    }
    site.start("zonemesh run", [2, 1, 0]);
    for machine in &site.machines {
        let vault = "The vault is on alpha, beta and gamma, and would survive the loss of any one.";
        let first_line = format!("This node is {}. {vault}\n", machine.name);
        assert!(machine.enter("zonemesh status").ok().starts_with(&first_line));
    }
    let sample = code_blocks(include_str!("../../docs/vault.md"), "text")[0];
    assert!(site.machines[0].enter("zonemesh status").ok().starts_with(sample));
}

#[test]
#[ignore = "needs root, ip netns and mount"]
fn a_single_node_works_alone() {
    let mut site = Site::new();
    let alpha = &mut site.machines[0];
    alpha.enter(quick_start()[0].1).ok();
    alpha.start("zonemesh run");
    eventually("the node is healthy", || alpha.enter("zonemesh status").status == Some(0));
    // Only a vault that serves can say that it knows no such player.
    let lookup = alpha.enter(r#"zonemesh call player-lookup '{"player":"ann"}'"#);
    lookup.ends(1, &["no-such-player"]);
}
