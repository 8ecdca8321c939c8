//! The node of one trial, and the ways to approach a bound.

use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use zonemesh::model::limits::Limit;

use crate::matchmaking::ARENA;
use crate::scene::{ONE, SLACK, body_of};
use crate::support::{BINARY, Mesh, Node, Player, Ran, Web, Zone, eventually_eq, frame, merged};

pub type Request = (&'static str, Value);

/// Ann is in the Forest, whose zone is an operator. The map `land` and the template `arena` exist.
pub struct Stage {
    pub limit: Limit,
    pub mesh: Mesh,
    pub web: Web,
    pub zone: Zone,
    pub ann: Player,
    pub cap_mib: u64,
    config: String,
}

pub fn list(count: usize, element: impl FnMut(usize) -> Value) -> Value {
    (0..count).map(element).collect()
}

/// A list of `count` elements, each made from a text of its own. The texts have `bytes` together.
pub fn spread(bytes: usize, count: usize, element: impl Fn(usize, String) -> Value) -> Value {
    list(count, |n| element(n, format!("{n:x<0$}", bytes / count + usize::from(n < bytes % count))))
}

/// A commit of one new record of that size.
pub fn record(key: usize, bytes: usize) -> Request {
    (
        "commit",
        json!({"records": [{"key": key.to_string(), "version": 0, "value": body_of(bytes)}]}),
    )
}

/// The shell's commands that cap the memory of what it runs.
fn cap(mib: u64) -> String {
    format!("ulimit -c 0 && ulimit -d {}", mib << 10)
}

impl Stage {
    pub fn new(limit: Limit, cap_mib: u64) -> Self {
        Self::among(ONE, limit, cap_mib)
    }

    pub fn among(nodes: &[&str], limit: Limit, cap_mib: u64) -> Self {
        let mut mesh = Mesh::plan(nodes).items().timeout("handshake", "10m").build();
        let (node, cap) = (&mut mesh["alpha"], cap(cap_mib));
        let web = Web::open(node);
        node.add_to_config(ARENA);
        let config = fs::read_to_string(node.config()).unwrap();
        node.spawn_with(node.run_after(&cap));
        mesh.start_all();
        let mut zone = mesh["alpha"].operator();
        zone.register("Forest", json!({}));
        let ann = zone.login("ann");
        zone.ok("map-create", json!({"map": "land"}));
        Self { limit, mesh, web, zone, ann, cap_mib, config }
    }

    pub fn node(&self) -> &Node {
        &self.mesh["alpha"]
    }

    pub fn ok(&mut self, (command, d): Request) -> Value {
        self.zone.ok(command, d)
    }

    pub fn write(&self, file: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.node().folder().join(file), contents).unwrap();
    }

    /// Gives the node's two files these endings, and returns the request that applies them.
    pub fn files(&self, peers: &str, items: &str) -> Request {
        self.write("peers.toml", format!("{}{peers}", self.config));
        self.write(
            "items.toml",
            format!("{}{items}", include_str!("../../../examples/items.toml")),
        );
        ("reload", json!({}))
    }

    fn contents(&mut self) -> [Value; 7] {
        [
            ("shared-export", json!({})),
            ("player-export", json!({})),
            ("inventory", json!({"player": "ann"})),
            ("world-list", json!({})),
            ("map-list", json!({})),
            ("map-info", json!({"map": "land"})),
            ("map-export", json!({"map": "land"})),
        ]
        .map(|request| merged(self.ok(request), json!({"id": 0})))
    }

    /// Asserts that a message names the limit or its value, and says what to do.
    #[track_caller]
    pub fn expect_advice(&self, message: &str) {
        let Limit { name, value } = self.limit;
        assert!(message.contains(name) || message.contains(&value.to_string()), "{message}");
        assert!(message.contains("; ") || message.contains(" must "), "no remedy in: {message}");
    }

    /// Asserts that a request fails at once, for this limit, and changes nothing. Returns the message.
    #[track_caller]
    pub fn refuses(&mut self, error: &str, (command, d): Request) -> String {
        let before = self.contents();
        let (id, sent) = (self.zone.send(command, d), Instant::now());
        let failure = self.zone.reply_err(id, error);
        assert!(sent.elapsed() < Duration::from_secs(1) + SLACK, "after {:?}", sent.elapsed());
        assert!(error.starts_with("bad-") || failure["limit"] == self.limit.name, "{failure}");
        let message = failure["message"].as_str().unwrap();
        self.expect_advice(message);
        assert!(self.contents() == before, "the refused `{command}` has changed something");
        message.into()
    }

    /// For a request that has something of the given size.
    pub fn size(&mut self, error: &str, request: impl Fn(&Self, usize) -> Request) {
        self.refuses(error, request(self, self.limit.value + 1));
        self.ok(request(self, self.limit.value));
    }

    /// How much the node adds to the size of a request, as its refusal reveals.
    pub fn wrapping(&mut self, request: impl Fn(&Self, usize) -> Request) -> usize {
        let message = self.refuses("too-large", request(self, self.limit.value + 1));
        let size = message.split("a size of ").nth(1).and_then(|it| it.split(',').next());
        size.unwrap().parse::<usize>().unwrap() - (self.limit.value + 1)
    }

    /// For a size that includes such wrapping.
    pub fn wrapped_size(&mut self, request: impl Fn(&Self, usize) -> Request) {
        let wrapping = self.wrapping(&request);
        self.size("too-large", |stage, size| request(stage, size - wrapping));
    }

    /// Sends numbered requests, a batch at a time, all of which must succeed.
    pub fn fill(&mut self, count: usize, request: impl Fn(&Self, usize) -> Request) {
        for batch in Vec::from_iter(0..count).chunks(500) {
            let ids = Vec::from_iter(batch.iter().map(|&number| {
                let (command, d) = request(self, number);
                self.zone.send(command, d)
            }));
            ids.into_iter().for_each(|id| drop(self.zone.reply_ok(id)));
        }
    }

    /// For things of which a request makes `each`, from the number that it is given.
    pub fn count(&mut self, each: usize, request: impl Fn(usize, usize) -> Request) {
        assert!(self.limit.value.is_multiple_of(each));
        self.fill(self.limit.value / each, |_, number| request(number * each, each));
        self.refuses("over-limit", request(self.limit.value, 1));
    }

    /// For requests that are under way together. One write has them all.
    pub fn at_once(&mut self, (command, d): Request) {
        let ids = 1000..=1000 + self.limit.value as u64;
        let packet = |id| frame(json!({"c": command, "id": id, "d": d}).to_string());
        self.zone.write(Vec::from_iter(ids.clone().flat_map(packet)));
        let failure = self.zone.reply_err(*ids.end(), "over-limit");
        self.expect_advice(failure["message"].as_str().unwrap());
        (*ids.start()..*ids.end()).for_each(|id| drop(self.zone.reply_ok(id)));
        self.ok((command, d));
    }

    /// For a list, once there is more than a page of it.
    pub fn page(&mut self, field: &str, (command, d): Request) {
        let most = self.limit.value;
        let page = || {
            let page = self.zone.ok(command, d.clone());
            (page[field].as_array().unwrap().len(), page["next"].is_null())
        };
        eventually_eq(page, (most, false));
    }

    /// For one of the operator's commands, which gets the same cap as the node.
    pub fn command(&mut self, arguments: impl Fn(&Self, usize) -> String) {
        let run = |stage: &Self, size| {
            let line = format!(
                "{} && \"$0\" --config peers.toml {}",
                cap(stage.cap_mib),
                arguments(stage, size)
            );
            let mut shell = Command::new("sh");
            shell.args(["-c", &line, BINARY]).current_dir(stage.node().folder());
            Ran::of(shell)
        };
        let before = self.contents();
        self.expect_advice(&run(self, self.limit.value + 1).ends(1, &[]).stderr);
        assert!(self.contents() == before, "the refused command has changed something");
        run(self, self.limit.value).ok();
    }
}
