//! Relays, and links that are cut, silent or slow.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::scene::*;
use crate::support::{Mesh, Player, Zone, eventually};

/// Numbered chat and a walking player, both ways between "Forest" and "Cave".
struct Traffic {
    forest: Zone,
    cave: Zone,
    ann: Player,
    /// For each direction, who publishes and who listens.
    chat: [(&'static str, Zone, Zone); 2],
    rounds: u64,
}

impl Traffic {
    const LINES_A_ROUND: u64 = 50;

    fn between_beta_and_gamma(mesh: &Mesh) -> Self {
        let (mut forest, cave) = forest_and_cave(mesh);
        let ann = login_with(&mut forest, "ann", json!(0));
        let chat = [("beta", "gamma"), ("gamma", "beta")].map(|(from, to)| {
            let mut publisher = mesh[from].zone();
            let listener = listener(&mesh[to], from, &mut publisher);
            (from, publisher, listener)
        });
        Self { forest, cave, ann, chat, rounds: 0 }
    }

    /// One round of both, with `meanwhile` run while chat and an offer are on their way.
    fn round(&mut self, meanwhile: impl FnOnce()) {
        let lines = self.rounds * Self::LINES_A_ROUND..(self.rounds + 1) * Self::LINES_A_ROUND;
        for (channel, publisher, _) in &mut self.chat {
            publish_numbers(publisher, channel, lines.clone());
        }
        let handoff = self.forest.send("handoff", self.ann.with(json!({"world": "Cave"})));
        meanwhile();
        let arrived = self.cave.claim(&self.forest.reply_ok(handoff)["ticket"]);
        assert_has(&arrived, json!({"state": self.rounds, "epoch": self.ann.epoch + 1}));
        self.rounds += 1;
        let ann = Player::of(&arrived);
        self.cave.save(&ann, json!(self.rounds));
        self.ann = walk(&ann, &mut self.cave, &mut self.forest, "Forest");
        for (_, _, listener) in &mut self.chat {
            expect_numbers(listener, lines.clone());
        }
    }

    fn run_until_route_is(&mut self, route: &str) {
        eventually(&format!("the route is {route}"), || {
            self.round(|| ());
            self.forest.peer("gamma")["route"] == route && self.cave.peer("beta")["route"] == route
        });
        self.round(|| ());
    }
}

#[test]
fn two_nodes_without_an_address_meet_through_a_third() {
    let mesh = Mesh::plan(THREE).without_address("beta").without_address("gamma").start();
    let mut traffic = Traffic::between_beta_and_gamma(&mesh);
    assert_has(&traffic.forest.peer("gamma"), json!({"route": "relayed", "via": "alpha"}));
    for _ in 0..5 {
        traffic.round(|| ());
    }
}

#[test]
fn a_cut_link_goes_unnoticed_and_is_used_again_when_it_returns() {
    let mesh = Mesh::plan(THREE).proxied().start();
    let mut traffic = Traffic::between_beta_and_gamma(&mesh);
    let mut watcher = mesh["beta"].zone();
    watcher.subscribe("$nodes");
    let link = mesh.link("beta", "gamma");
    for _ in 0..2 {
        // The delay makes sure that the cut loses something.
        link.delay(Duration::from_millis(200));
        traffic.round(|| link.cut());
        traffic.run_until_route_is("relayed");
        assert_eq!(traffic.forest.peer("gamma")["via"], "alpha");
        link.heal();
        traffic.run_until_route_is("direct");
    }
    watcher.expect_no("node-down");
}

#[test]
fn a_silent_link_is_replaced_by_a_relay() {
    let mesh = Mesh::plan(THREE).proxied().timeout("handshake", "15s").start();
    let mut traffic = Traffic::between_beta_and_gamma(&mesh);
    mesh.link("beta", "gamma").stall();
    traffic.run_until_route_is("relayed");
    mesh.link("beta", "gamma").heal();
    traffic.run_until_route_is("direct");
}

#[test]
fn another_relay_takes_over_from_one_that_dies() {
    let plan = Mesh::plan(&["alpha", "delta", "beta", "gamma"]).timeout("handshake", "15s");
    let mut mesh = plan.without_address("beta").without_address("gamma").start();
    let mut traffic = Traffic::between_beta_and_gamma(&mesh);
    let relay = traffic.forest.peer("gamma")["via"].take();
    let relay = &mut mesh[relay.as_str().unwrap()];
    // Frozen, it takes packets in and passes none on.
    relay.freeze();
    traffic.round(|| relay.kill());
    traffic.round(|| ());
    assert_ne!(traffic.forest.peer("gamma")["via"], relay.name);
}

#[test]
fn a_login_reaches_the_vault_through_a_relay() {
    let mesh = Mesh::plan(THREE).without_address("alpha").without_address("gamma").start();
    let mut cave = mesh["gamma"].world("Cave");
    let ann = cave.login("ann");
    cave.ok("logout", ann.with(json!({"state": body_of(1 << 20)})));
    assert!(cave.ok("login", json!({"player": "ann"}))["state"] == body_of(1 << 20));
}

#[test]
fn traffic_flows_within_five_seconds_of_the_networks_return() {
    let mesh = Mesh::plan(TWO).no_vault().proxied().start();
    let mut publisher = mesh["alpha"].zone();
    let mut zone = listener(&mesh["beta"], "news", &mut publisher);
    mesh.link("alpha", "beta").cut();
    publish_numbers(&mut publisher, "news", 0..10);
    // Long enough for the redials to have backed off as far as they go.
    assert!(!zone.readable_within(Duration::from_secs(8)));

    mesh.link("alpha", "beta").heal();
    let healed = Instant::now();
    expect_numbers(&mut zone, 0..10);
    println!("traffic flowed again after {:?}", healed.elapsed());
    assert!(healed.elapsed() < Duration::from_secs(5) + SLACK);
}

#[test]
fn handoffs_work_with_150_ms_of_delay_each_way() {
    let mesh = Mesh::plan(THREE).proxied().build();
    let delay = Duration::from_millis(150);
    mesh.links_of("beta").chain(mesh.links_of("gamma")).for_each(|link| link.delay(delay));
    let mut mesh = mesh;
    mesh.nodes.iter_mut().for_each(|node| node.start());
    mesh.settle();
    let (mut forest, mut cave) = forest_and_cave(&mesh);
    let ann = login_with(&mut forest, "ann", json!("far"));

    let started = Instant::now();
    let ticket = forest.handoff(&ann, "Cave");
    let replied = started.elapsed();
    assert_eq!(cave.claim(&ticket)["state"], "far");
    println!("the ticket came after {replied:?}, and was claimed after {:?}", started.elapsed());
    assert!(replied >= 2 * delay);
    assert!(forest.peer("gamma")["rtt_ms"].as_f64().unwrap() >= 290.0);
}
