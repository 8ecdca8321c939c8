//! Two hosts, each a network namespace, with a link of a given rate and delay between them.
//!
//! ```text
//! host ── veth ── bridge ── tap ══ wirefilter ══ tap ── bridge ── veth ── host
//! ```
//!
//! The bridges are in a third namespace, so the hosts' TCP meets the queue as it would a router's.

use std::fs::{self, File};
use std::net::IpAddr;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};
use std::thread;

use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};
use tempfile::TempDir;

use crate::programs::{Running, succeed};
use crate::support::eventually;

/// It lasts for as long as the process that holds it.
pub struct Namespace(Running);

impl Namespace {
    fn new() -> Self {
        let mut unshare = Command::new("unshare");
        let namespace = Self(Running::start(unshare.args(["--net", "cat"]).stdin(Stdio::piped())));
        let ours = fs::read_link("/proc/thread-self/ns/net").unwrap();
        eventually("the namespace is made", || fs::read_link(namespace.path()).unwrap() != ours);
        namespace.shell("ip link set lo up");
        namespace
    }

    fn pid(&self) -> u32 {
        self.0.0.id()
    }

    fn path(&self) -> String {
        format!("/proc/{}/ns/net", self.pid())
    }

    /// The sockets that `work` opens and the programs that it starts stay in this namespace.
    pub fn enter<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        let inside = || {
            let namespace = File::open(self.path()).unwrap();
            move_into_link_name_space(namespace.as_fd(), Some(LinkNameSpaceType::Network)).unwrap();
            work()
        };
        thread::scope(|scope| scope.spawn(inside).join().unwrap())
    }

    fn shell(&self, script: &str) -> String {
        self.enter(|| succeed(Command::new("sh").args(["-ec", script])))
    }

    /// Its input stays open, since the programs of VDE end with theirs.
    fn start(&self, program: &str, arguments: &[&str]) -> Running {
        let mut command = Command::new(program);
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::null());
        self.enter(|| Running::start(&mut command))
    }
}

pub struct Network {
    pub hosts: [Namespace; 2],
    _programs: [Running; 2],
    middle: Namespace,
    _folder: TempDir,
}

impl Network {
    pub fn new(delay_ms: u32) -> Self {
        let (hosts, middle) = ([Namespace::new(), Namespace::new()], Namespace::new());
        for (side, host) in hosts.iter().enumerate() {
            middle.shell(&format!(
                "ip link add name veth{side} type veth peer name eth0 netns {}
                 ip tuntap add dev tap{side} mode tap
                 ip link add name bridge{side} type bridge
                 ip link set bridge{side} up
                 for port in veth{side} tap{side}; do ip link set $port master bridge{side} up; done",
                host.pid()
            ));
            let address = Self::address(side);
            host.shell(&format!("ip address add {address}/24 dev eth0; ip link set eth0 up"));
        }
        let folder = TempDir::new().unwrap();
        let hub = folder.path().join("hub").display().to_string();
        let switch = middle.start("vde_switch", &["--hub", "--tap", "tap0", "--sock", &hub]);
        eventually("the hub listens", || UnixStream::connect(format!("{hub}/ctl")).is_ok());
        let (ends, delay) = (format!("{hub}:tap://tap1"), delay_ms.to_string());
        let filter = middle.start("wirefilter", &["-v", &ends, "-d", &delay]);
        Self { hosts, _programs: [switch, filter], middle, _folder: folder }
    }

    pub fn address(side: usize) -> IpAddr {
        [10, 0, 0, 1 + side as u8].into()
    }

    /// Sets the rate of each direction. Packets are dropped once 300 ms of them wait.
    pub fn limit(&self, kbit_per_s: u32) {
        // The bucket holds 10 ms, and two packets at least.
        let burst = (kbit_per_s * 10 / 8).max(3100);
        let queue = format!("root tbf rate {kbit_per_s}kbit burst {burst} latency 300ms");
        self.middle
            .shell(&format!("for tap in tap0 tap1; do tc qdisc replace dev $tap {queue}; done"));
    }

    /// Loses every packet from now on, and tells neither host.
    pub fn cut(&self) {
        self.middle.shell("ip link set tap0 nomaster");
    }

    /// The bytes that a host has sent, with the headers of TCP and below.
    pub fn sent_bytes(&self, side: usize) -> u64 {
        let shown = self.hosts[side].shell("ip -json -statistics link show eth0");
        let links: serde_json::Value = shown.parse().unwrap();
        links[0]["stats64"]["tx"]["bytes"].as_u64().unwrap()
    }
}
