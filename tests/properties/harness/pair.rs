//! Two real nodes in memory: `alpha`, which hosts the vault, and `beta`, which dials it.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use sha2::{Digest, Sha256};
use zonemesh::config::items;
use zonemesh::mesh::cupid::{Answer, Poller};
use zonemesh::mesh::replica::{self, Replica, View};
use zonemesh::mesh::stored::{StoreId, Stored};
use zonemesh::mesh::{ConnId, Input, Keyring, Node, Origin, Output, PeerSettings, Settings};
use zonemesh::model::{MatchRules, Moment, NodeName, Now, Queue, Timeouts, Token, UnixMs};
use zonemesh::wire::{Code, FrameCodec};

use super::memory_disk::{Contents, MemoryDisk};
use super::wire::{Wire, frame};
use super::{decode, script, servers};

pub const ALPHA: usize = 0;
pub const BETA: usize = 1;

/// Ann is in `town` on alpha, Bob in `cave` on beta, and both zones listen to `global`.
const OPENING: &str = r#"
a {"c":"world-register","d":{"world":"town","address":"town:1"}}
b {"c":"world-register","d":{"world":"cave","address":"cave:1"}}
a {"c":"subscribe","d":{"channel":"global"}}
b {"c":"subscribe","d":{"channel":"global"}}
a {"c":"login","d":{"player":"ann","world":"town","operator":true}}
b {"c":"login","d":{"player":"bob","world":"cave","operator":true}}
"#;

pub fn name(side: usize) -> NodeName {
    ["alpha", "beta"][side].parse().unwrap()
}

/// A signature is the hash of the signer's name and the transcript.
#[derive(Debug)]
struct NameKeys(NodeName);

impl Keyring for NameKeys {
    fn sign(&self, transcript: &[u8]) -> String {
        hex::encode(Sha256::digest([self.0.as_str().as_bytes(), transcript].concat()))
    }

    fn verify(&self, node: &NodeName, transcript: &[u8], signature: &str) -> bool {
        Self(node.clone()).sign(transcript) == signature
    }
}

/// Who is at the other end of a connection.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Remote {
    Zone,
    Operator,
    /// It has not signed in, unless the script does that.
    Stranger(Origin),
    /// An instance, which signs in by itself.
    Server,
    /// The other node.
    Link,
}

pub struct Pair {
    nodes: [Node; 2],
    disks: [Stored; 2],
    copies: [MemoryDisk; 2],
    replicas: [Replica<MemoryDisk>; 2],
    now: Now,
    conns: BTreeMap<ConnId, (usize, Remote)>,
    last_conn: u64,
    /// By the side that sends.
    pub wires: [Wire; 2],
    /// Dials fail, and what is sent on the link is lost.
    pub parted: bool,
    /// Every frame that a node has sent, and which node, if it was on the link.
    pub said: Vec<(Option<usize>, Bytes)>,
    /// The frames that each node has sent to others than its peer.
    pub heard: [Vec<Bytes>; 2],
    /// Every packet that a replica has been given, and which replica.
    pub replica_packets: Vec<(usize, Bytes)>,
    /// While this is present, the vault's jobs wait in it for [`Self::run_jobs`].
    pub jobs: Option<VecDeque<replica::Input>>,
    pub stopped: Option<String>,
}

fn duel() -> Queue {
    let second = Duration::from_secs(1);
    Queue {
        name: "duel".parse().unwrap(),
        template: "arena".parse().unwrap(),
        rules: MatchRules { min: 2, max: 4, wait: second, rating_spread: 100, rating_growth: 50 },
        late_join: Some(second),
        timeout: 20 * second,
    }
}

fn settings(side: usize) -> Settings {
    Settings {
        name: name(side),
        vault: Some(name(ALPHA)),
        database: false,
        history_bytes: 1 << 20,
        vault_is_database: false,
        voters: [ALPHA, BETA].map(name).into(),
        peers: [(name(1 - side), PeerSettings { dial: side == BETA })].into(),
        timeouts: Timeouts::default(),
        zone_tokens: vec![Token::new("zone")],
        operator_tokens: vec![Token::new("operator")],
        templates: servers::templates(),
        public_host: "host".into(),
        catalogue: Some(items::parse(include_str!("../../../examples/items.toml")).unwrap().into()),
        queues: vec![duel()],
        keyring: Arc::new(NameKeys(name(side))),
    }
}

fn boot(side: usize, disk: &Stored, seed: u8, now: Now) -> Node {
    Node::new(settings(side), disk.clone(), [seed; 32], "boot", now)
}

pub fn open_replica(side: usize, copy: &MemoryDisk, seed: u8) -> Replica<MemoryDisk> {
    Replica::open(copy.clone(), View::of(&settings(side), &Default::default()), [!seed; 32])
        .unwrap()
}

impl Pair {
    /// Both nodes have started, and cannot reach each other yet.
    pub fn parted() -> Self {
        let now = Now { mono: Moment::default(), wall: UnixMs(1_800_000_000_000) };
        let disks = [0xaa, 0xbb].map(|id| Stored::empty(StoreId([id; 8])));
        let mut pair = Self::on(disks, Default::default(), now);
        pair.settle();
        pair
    }

    fn on(disks: [Stored; 2], copies: [MemoryDisk; 2], now: Now) -> Self {
        Self {
            nodes: [ALPHA, BETA].map(|side| boot(side, &disks[side], side as u8, now)),
            disks,
            replicas: [ALPHA, BETA].map(|side| open_replica(side, &copies[side], side as u8)),
            copies,
            now,
            conns: BTreeMap::new(),
            last_conn: 1,
            wires: Default::default(),
            parted: true,
            said: Vec::new(),
            heard: Default::default(),
            replica_packets: Vec::new(),
            jobs: None,
            stopped: None,
        }
    }

    /// Two other nodes, on copies of these nodes' disks, of which the leader's is changed first.
    pub fn restarted(&self, change: impl FnOnce(&mut Contents)) -> Self {
        let copies = [ALPHA, BETA].map(|side| self.copy_of_vault(side));
        change(&mut copies[ALPHA].contents.borrow_mut());
        let mut pair = Self::on(self.disks.clone(), copies, self.now);
        pair.parted = false;
        pair.settle();
        pair
    }

    pub fn copy_of_vault(&self, side: usize) -> MemoryDisk {
        let copy = MemoryDisk::default();
        copy.contents.replace(self.copies[side].contents.borrow().clone());
        copy
    }

    pub fn with_players() -> Self {
        let mut pair = Self::parted();
        pair.parted = false;
        pair.wait(Duration::from_millis(200));
        script::play(&mut pair, OPENING.as_bytes(), script::ZONE_VERBS);
        pair
    }

    /// Hands bytes to a node, on a new connection if `remote` has none.
    pub fn send(&mut self, side: usize, remote: &Remote, bytes: BytesMut) {
        let conn = self.conn(side, remote).unwrap_or_else(|| self.connect(side, remote));
        self.handle(side, Input::Received { conn, bytes });
        self.settle();
    }

    pub fn hang_up(&mut self, side: usize, remote: &Remote) {
        if let Some(conn) = self.conn(side, remote) {
            self.handle(side, Input::Ended { conn, cause: "it hung up".into() });
            self.settle();
        }
    }

    pub fn restart(&mut self, side: usize) {
        self.conns.retain(|_, (owner, _)| *owner != side);
        self.last_conn += 1;
        self.nodes[side] = boot(side, &self.disks[side], self.last_conn as u8, self.now);
        self.replicas[side] = open_replica(side, &self.copies[side], self.last_conn as u8);
        self.hang_up(1 - side, &Remote::Link);
        self.settle();
    }

    pub fn wait(&mut self, time: Duration) {
        let end = self.now.mono + time;
        while self.now.mono < end && self.stopped.is_none() {
            let timers = self.nodes.iter().filter_map(Node::poll_timeout);
            let mono = timers.fold(end, Moment::min).max(self.now.mono);
            self.now = Now { mono, wall: self.now.wall + mono.since(self.now.mono) };
            self.nodes.iter_mut().for_each(|node| node.handle_timeout(self.now));
            self.settle();
        }
    }

    /// Both hosts are suspended for this long, which passes at no cost and runs out no timer.
    pub fn stand_still(&mut self, time: Duration) {
        self.now = Now { mono: self.now.mono + time, wall: self.now.wall + time };
        self.wait(Duration::from_millis(200));
    }

    pub fn reload(&mut self, side: usize, change: impl FnOnce(&mut Settings)) {
        let mut new = settings(side);
        change(&mut new);
        self.handle(side, Input::Reload(Box::new(new)));
        self.settle();
    }

    pub fn poll_cupid(&mut self, side: usize, poller: Poller) -> Answer {
        self.nodes[side].handle_cupid_poll(self.now, poller)
    }

    pub fn check_serving(&mut self) {
        for side in [ALPHA, BETA] {
            let conn = self.connect(side, &Remote::Operator);
            let bytes = frame(br#"{"c":"mesh-status","id":"last"}"#);
            let before = self.heard[side].len();
            self.handle(side, Input::Received { conn, bytes });
            self.settle();
            let reply = br#"{"from":"mesh-status","id":"last","status":true"#;
            let served = self.heard[side][before..].iter().any(|packet| packet.starts_with(reply));
            assert!(served || self.stopped.is_some(), "{} does not answer", name(side));
        }
    }

    fn conn(&self, side: usize, remote: &Remote) -> Option<ConnId> {
        let found = self.conns.iter().find(|(_, end)| end.0 == side && end.1 == *remote);
        found.map(|(conn, _)| *conn)
    }

    pub fn connect(&mut self, side: usize, remote: &Remote) -> ConnId {
        self.last_conn += 1;
        let conn = ConnId(self.last_conn);
        self.conns.insert(conn, (side, remote.clone()));
        let (origin, sign_in) = match remote {
            Remote::Zone => (Origin::Local, r#"{"role":"zone","token":"zone","run_id":"run"}"#),
            Remote::Operator => (Origin::Local, r#"{"role":"operator","token":"operator"}"#),
            Remote::Stranger(origin) => (origin.clone(), ""),
            Remote::Server => (Origin::Local, ""),
            Remote::Link if side == ALPHA => (Origin::Tunnel(name(BETA)), ""),
            Remote::Link => (Origin::Dialled(name(ALPHA)), ""),
        };
        self.handle(side, Input::Opened { conn, origin });
        if !sign_in.is_empty() {
            let bytes = frame(format!(r#"{{"c":"sign-in","d":{sign_in}}}"#).as_bytes());
            self.handle(side, Input::Received { conn, bytes });
        }
        conn
    }

    pub fn handle(&mut self, side: usize, input: Input) {
        if self.stopped.is_none() {
            self.nodes[side].handle(self.now, input);
        }
    }

    /// Lets the vault do so many of the jobs that wait.
    pub fn run_jobs(&mut self, count: usize) {
        for _ in 0..count {
            let job = self.jobs.as_mut().and_then(VecDeque::pop_front);
            job.into_iter().for_each(|job| self.run_replica(ALPHA, job));
        }
        self.settle();
    }

    fn run_replica(&mut self, side: usize, input: replica::Input) {
        if let replica::Input::Packet(_, packet) = &input {
            self.replica_packets.push((side, packet.clone()));
        }
        let (mut input, mut outputs) = (Some(input), Vec::new());
        while input.is_some() || self.replicas[side].has_work() {
            let turn = self.replicas[side].turn(input.take(), &mut |output| outputs.push(output));
            if let Err(fault) = turn {
                self.stopped = Some(format!("{fault:?}"));
                break;
            }
        }
        self.copies[side].steps.take();
        outputs.into_iter().for_each(|output| self.handle(side, Input::Replica(output)));
    }

    /// Carries out what the nodes ask for, until they ask for nothing more. No time passes, so two
    /// nodes that have been told different things may dispute them for ever; they are cut short.
    fn settle(&mut self) {
        for _ in 0..500 {
            let mut quiet = true;
            for side in [ALPHA, BETA] {
                let outputs = std::iter::from_fn(|| self.nodes[side].poll_output());
                for output in outputs.collect::<Vec<_>>() {
                    quiet = false;
                    self.carry_out(side, output);
                }
            }
            if quiet {
                return;
            }
        }
        assert!(
            self.wires.iter().any(|wire| wire.forgery.is_some()),
            "the nodes never come to rest"
        );
        self.wires = Default::default();
        self.settle();
    }

    fn carry_out(&mut self, side: usize, output: Output) {
        match output {
            Output::Send { conn, bytes } => {
                self.handle(side, Input::Sent { conn, bytes: bytes.len() });
                self.deliver(side, conn, &bytes);
            }
            Output::Close { conn } => {
                if let Some((_, Remote::Link)) = self.conns.remove(&conn)
                    && let Some(conn) = self.conn(1 - side, &Remote::Link)
                {
                    self.handle(1 - side, Input::Ended { conn, cause: "it hung up".into() });
                }
            }
            Output::Dial { peer } if self.parted => {
                self.handle(side, Input::DialFailed { peer, reason: "the link is cut".into() });
            }
            Output::Dial { .. } => {
                self.connect(ALPHA, &Remote::Link);
                self.connect(BETA, &Remote::Link);
            }
            Output::Commit(writes) => {
                writes.into_iter().for_each(|write| self.disks[side].apply(write));
                self.handle(side, Input::Committed);
            }
            Output::Replica(input) => match (&input, &mut self.jobs) {
                (replica::Input::Job(_), Some(jobs)) => jobs.push_back(input),
                _ => self.run_replica(side, input),
            },
            Output::Vault(_) | Output::MayStop => unreachable!("nothing here leads to that"),
            Output::Reload { request, .. } => {
                let outcome = Err(Code::BadRequest.because("there are no files"));
                self.handle(side, Input::Reloaded { request, outcome });
            }
            Output::Stop { reason } => self.stopped = Some(reason),
            Output::Process(command) => {
                let greeting = servers::greeting(&command);
                for report in servers::carry_out(command) {
                    self.handle(side, Input::Process(report));
                }
                if let Some(bytes) = greeting {
                    let conn = self.connect(side, &Remote::Server);
                    self.handle(side, Input::Received { conn, bytes });
                }
            }
            Output::Pause { .. } | Output::Log { .. } => {}
        }
    }

    fn deliver(&mut self, side: usize, conn: ConnId, bytes: &[u8]) {
        let is_link = matches!(self.conns.get(&conn), Some((_, Remote::Link)));
        let (frames, fault) = decode(FrameCodec::default(), [bytes]);
        assert!(fault.is_none() || bytes.ends_with(b"\x03\x19"), "a node has sent a broken frame");
        for payload in frames {
            if !is_link {
                self.heard[side].push(payload.clone());
            } else if let Some(conn) = self.conn(1 - side, &Remote::Link).filter(|_| !self.parted) {
                let bytes = self.wires[side].carry(&payload);
                self.handle(1 - side, Input::Received { conn, bytes });
            }
            self.said.push((is_link.then_some(side), payload));
        }
    }
}
