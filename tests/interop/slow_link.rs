//! Real nodes on a shaped link, beside plain TCP. With `--nocapture` these print the figures of
//! `docs/performance.md`. The simulator holds the times to their bounds.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::network::Network;
use crate::support::{Mesh, Player, Zone, eventually_eq};

const NAMES: [&str; 2] = ["alpha", "beta"];

/// Alpha alone has the vault and the world "Town", and beta has "Cave".
struct Scene {
    town: Zone,
    cave: Zone,
    operators: [Zone; 2],
    _mesh: Mesh,
    network: Network,
}

impl Scene {
    fn new(kbit_per_s: u32, delay_ms: u32) -> Self {
        let network = Network::new(delay_ms);
        network.limit(kbit_per_s);
        let mut mesh = Mesh::plan(&NAMES).without_address("beta").without_vote("beta").build();
        let local = mesh["alpha"].ssh_address();
        let public = SocketAddr::new(Network::address(0), local.port());
        let [town, cave] = [(0, "Town"), (1, "Cave")].map(|(side, world)| {
            let node = &mut mesh[NAMES[side]];
            node.edit_config(&local.to_string(), &public.to_string());
            network.hosts[side].enter(|| {
                node.start();
                node.world(world)
            })
        });
        let operators =
            [0, 1].map(|side| network.hosts[side].enter(|| mesh[NAMES[side]].operator()));
        let mut scene = Self { town, cave, operators, _mesh: mesh, network };
        scene.cave.wait_for_world("Town");
        scene.town.wait_for_world("Cave");
        eventually_eq(|| scene.operators[1].status()["vault_problem"].take(), Value::Null);
        scene
    }

    /// The time and the bytes that a new connection needs to get `bytes` from beta to alpha and to
    /// hear so, counted from when it is open.
    fn plain_tcp(&self, bytes: usize) -> (Duration, u64) {
        let [alpha, beta] = &self.network.hosts;
        let listener = alpha.enter(|| TcpListener::bind((Network::address(0), 0)).unwrap());
        let mut sender = beta.enter(|| TcpStream::connect(listener.local_addr().unwrap()).unwrap());
        let (mut receiver, _) = listener.accept().unwrap();
        let (before, started) = (self.network.sent_bytes(1), Instant::now());
        thread::scope(|scope| {
            scope.spawn(|| sender.write_all(&vec![0; bytes]).unwrap());
            receiver.read_exact(&mut vec![0; bytes]).unwrap();
        });
        receiver.write_all(b"!").unwrap();
        sender.read_exact(&mut [0]).unwrap();
        (started.elapsed(), self.network.sent_bytes(1) - before)
    }

    fn has_changes(&mut self) -> bool {
        self.operators[1].status()["journal"] != 0
    }

    fn counters(&mut self, name: &str) -> [u64; 2] {
        let counter = |operator: &mut Zone| operator.status()["counters"][name].as_u64().unwrap();
        self.operators.each_mut().map(counter)
    }

    /// Logs players out on beta, runs `meanwhile`, and waits until the vault has acknowledged them.
    fn log_out(&mut self, players: usize, bytes: usize, meanwhile: impl FnOnce(&mut Self)) {
        let login = |player| self.cave.send("login", json!({"player": format!("p{player}")}));
        let logins = Vec::from_iter((0..players).map(login));
        let logins = Vec::from_iter(logins.into_iter().map(|id| self.cave.reply_ok(id)));
        let (tcp_time, tcp_bytes) = self.plain_tcp(players * bytes);

        let state = "x".repeat(bytes - 2);
        let (before, started) = (self.network.sent_bytes(1), Instant::now());
        let logout = |it| self.cave.send("logout", Player::of(it).with(json!({"state": state})));
        let logouts = Vec::from_iter(logins.iter().map(logout));
        meanwhile(self);
        logouts.into_iter().for_each(|id| drop(self.cave.reply_ok(id)));
        let (time, sent) = (started.elapsed(), self.network.sent_bytes(1) - before);
        println!(
            "{players} x {bytes} bytes: {time:.2?} and {sent} bytes; \
             plain TCP: {tcp_time:.2?} and {tcp_bytes} bytes; {:.2} times as long",
            time.div_duration_f64(tcp_time)
        );
        assert!(sent < 2 * tcp_bytes, "{sent} bytes were sent");
        assert_eq!([self.counters("links_lost"), self.counters("resends")], [[0, 0]; 2]);
        assert!(self.town.ok("login", json!({"player": "p0"}))["state"] == state);
    }
}

#[test]
#[ignore = "needs root, unshare, ip, tc, vde_switch and wirefilter"]
fn a_large_logout_crosses_a_slow_link_while_calls_and_chat_pass_it() {
    let mut scene = Scene::new(1000, 150);
    scene.town.subscribe("news");
    scene.log_out(1, 1 << 20, |scene| {
        let Scene { town, cave, .. } = scene;
        for round in 0..4 {
            let started = Instant::now();
            cave.ok("publish", json!({"channel": "news", "data": round}));
            let call = cave.send("world-call", json!({"world": "Town", "data": round}));
            let ring = town.event("call")["call"].take();
            town.ok("world-answer", json!({"call": ring, "data": round}));
            assert_eq!(cave.reply_ok(call)["data"], round);
            assert_eq!(town.event("message")["data"], round);
            println!("a call and a line of chat: {:.2?}", started.elapsed());
        }
        assert!(scene.has_changes(), "they have waited for the logout");
    });
}

#[test]
#[ignore = "needs root, unshare, ip, tc, vde_switch and wirefilter"]
fn fifty_logouts_lose_no_link_and_a_cut_is_noticed() {
    let mut scene = Scene::new(10_000, 150);
    scene.log_out(50, 100 << 10, |_| ());
    scene.network.cut();
    let cut = Instant::now();
    eventually_eq(|| scene.counters("links_lost"), [1, 1]);
    println!("the cut was noticed after {:.2?}", cut.elapsed());
}

#[test]
#[ignore = "needs root, unshare, ip, tc, vde_switch and wirefilter"]
fn a_logout_crosses_a_link_of_64_kbit() {
    Scene::new(64, 150).log_out(1, 100 << 10, |_| ());
}
