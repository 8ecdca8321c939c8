//! The ways in which systems of this kind are known to fail.

use std::io::Write;
use std::os::fd::OwnedFd;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::scene::*;
use crate::support::{Mesh, Player, eventually, eventually_eq, frame};

#[test]
fn a_periodic_save_that_comes_after_a_handoff_or_logout_is_refused() {
    let mesh = Mesh::start(TWO);
    let (mut forest, mut cave) = forest_and_cave(&mesh);
    let stale = |player: &Player| json!({"players": [player.with(json!({"state": "stale"}))]});
    let first = forest.login("ann");
    let sent = forest.ok("handoff", first.with(json!({"world": "Cave", "state": "left"})));
    forest.err("save", stale(&first), "not-yours");
    let arrived = cave.claim(&sent["ticket"]);
    assert_eq!(arrived["state"], "left");

    // Not even when the player is back in the same zone.
    let ann = walk(&Player::of(&arrived), &mut cave, &mut forest, "Forest");
    forest.err("save", stale(&first), "not-yours");
    let logout = forest.send("logout", ann.with(json!({"state": "final"})));
    forest.err("save", stale(&ann), "not-yours");
    forest.reply_ok(logout);
    assert_eq!(cave.ok("login", json!({"player": "ann"}))["state"], "final");
}

#[test]
fn a_frozen_zone_loses_a_kicked_player_and_cannot_save_them_when_it_wakes() {
    let mesh = Mesh::plan(THREE).timeout("recall", "4s").start();
    let (mut frozen, mut cave) = forest_and_cave(&mesh);
    let ann = login_with(&mut frozen, "ann", json!("saved"));
    // A process of its own sends the zone's next save, and is stopped with that in hand.
    let socket = OwnedFd::from(frozen.socket().try_clone().unwrap());
    let mut process = Command::new("cat").stdin(Stdio::piped()).stdout(socket).spawn().unwrap();
    let pid = Pid::from_child(&process);
    kill_process(pid, Signal::STOP).unwrap();
    let late = json!({"players": [ann.with(json!({"state": "late"}))]});
    let save = frame(json!({"c": "save", "id": 1000, "d": late}).to_string());
    process.stdin.take().unwrap().write_all(&save).unwrap();

    let taken = cave.try_call("login", json!({"player": "ann", "kick": true}));
    kill_process(pid, Signal::CONT).unwrap();
    assert!(process.wait().unwrap().success());
    assert_has(&taken.unwrap(), json!({"state": "saved", "recovered": false}));
    frozen.reply_err(1000, "not-yours");
    assert_has(&frozen.event("evict"), ann.held());
    assert_eq!(cave.ok("load", json!({"player": "ann"}))["state"], "saved");
}

#[test]
fn a_player_who_crosses_worlds_as_fast_as_replies_come_has_the_newest_state() {
    let mesh = Mesh::start(THREE);
    let mut zones: Vec<_> =
        THREE.iter().map(|name| world_with(&mesh, name, name, json!({}))).collect();
    let mut ann = zones[0].login("ann");
    for step in 1..=90 {
        let d = ann.with(json!({"world": THREE[step % 3], "state": step}));
        let sent = zones[(step - 1) % 3].ok("handoff", d);
        let arrived = zones[step % 3].claim(&sent["ticket"]);
        assert_has(&arrived, json!({"state": step, "epoch": ann.epoch + 1}));
        ann = Player::of(&arrived);
    }
}

#[test]
fn the_players_of_a_dead_host_go_offline_and_force_frees_them_sooner() {
    let mut mesh = Mesh::plan(THREE).timeout("recall", "2s").start();
    let (mut forest, mut cave) = forest_and_cave(&mesh);
    let ann = cave.login("ann");
    let before = unix_ms();
    cave.save(&ann, json!("saved"));
    wait_until_in(&mut forest, "ann", "Cave");
    mesh["gamma"].kill();

    let died = Instant::now();
    wait_for_error(&mut forest, "player-find", json!({"player": "ann"}), "not-online");
    assert!(died.elapsed() < Duration::from_secs(4) + SLACK);
    let refused = forest.err("login", json!({"player": "ann", "kick": true}), "player-unreachable");
    assert!((before..unix_ms()).contains(&refused["saved_at"].as_u64().unwrap()), "{refused}");
    let forced = forest.ok("login", json!({"player": "ann", "force": true}));
    assert_has(&forced, json!({"state": "saved", "recovered": false}));

    // The host returns with the record that it had, which must not count any more.
    forest.ok("logout", Player::of(&forced).with(json!({"state": "newer"})));
    mesh["gamma"].start();
    let (mut cave, _) = resume(&mesh["gamma"], &cave, "Cave");
    wait_for_error(&mut cave, "load", json!({"player": "ann"}), "not-yours");
    assert_eq!(cave.ok("login", json!({"player": "ann"}))["state"], "newer");
}

#[test]
fn a_cut_off_zone_is_told_that_its_player_was_forced_away() {
    let mesh = Mesh::plan(TWO).proxied().timeout("recall", "1s").start();
    let (mut forest, mut cave) = forest_and_cave(&mesh);
    let ann = cave.login("ann");
    mesh.link("alpha", "beta").cut();
    let forced = Player::of(&forest.ok("login", json!({"player": "ann", "force": true})));
    mesh.link("alpha", "beta").heal();
    assert_has(&cave.event("evict"), ann.with(json!({"reason": "superseded"})));
    wait_until_in(&mut cave, "ann", "Forest");
    forest.save(&forced, json!("still ours"));
}

#[test]
fn in_a_triangle_every_subscriber_hears_a_line_once() {
    let mesh = Mesh::start(THREE);
    let mut zones: Vec<_> = mesh.nodes.iter().map(|node| node.zone()).collect();
    for zone in &mut zones {
        zone.subscribe("global");
    }
    for line in 0..30 {
        zones[line % 3].ok("publish", json!({"channel": "global", "data": line}));
        for zone in &mut zones {
            assert_eq!(zone.event("message")["data"], line);
        }
    }
}

#[test]
fn chat_from_while_a_link_was_down_arrives_afterwards_in_order() {
    let mesh = Mesh::plan(TWO).proxied().start();
    let mut publisher = mesh["alpha"].zone();
    let mut zone = listener(&mesh["beta"], "news", &mut publisher);
    mesh.link("alpha", "beta").stall();
    publish_numbers(&mut publisher, "news", 0..100);
    mesh["alpha"].wait_for_route("beta", "down");
    mesh.link("alpha", "beta").cut();
    publish_numbers(&mut publisher, "news", 100..200);
    mesh.link("alpha", "beta").heal();
    publish_numbers(&mut publisher, "news", 200..300);
    expect_numbers(&mut zone, 0..300);
}

#[test]
fn subscriptions_work_again_by_themselves_when_a_link_or_a_node_returns() {
    let mut mesh = Mesh::plan(TWO).proxied().start();
    let mut zone = mesh["beta"].zone();
    zone.subscribe("before");
    mesh.link("alpha", "beta").cut();
    mesh["beta"].wait_for_route("alpha", "down");
    zone.subscribe("meanwhile");
    mesh.link("alpha", "beta").heal();
    let mut hears_both = |mesh: &Mesh, data: &str| {
        mesh.settle();
        let mut publisher = mesh["alpha"].zone();
        for channel in ["before", "meanwhile"] {
            eventually("the subscription works", || {
                publisher.ok("publish", json!({"channel": channel, "data": data}));
                zone.ok("ping", json!({}));
                zone.events.iter().any(|event| event["channel"] == channel && event["data"] == data)
            });
        }
    };
    hears_both(&mesh, "the link is back");
    mesh["alpha"].restart();
    hears_both(&mesh, "the node is back");
}

#[test]
fn the_worlds_of_a_dead_node_leave_every_list() {
    let mut mesh = Mesh::plan(THREE).timeout("resume", "3s").start();
    let _zones = forest_and_cave(&mesh);
    let mut askers = ["alpha", "beta"].map(|name| mesh[name].zone());
    askers[0].subscribe("$worlds");
    mesh["gamma"].kill();
    for asker in &mut askers {
        eventually_eq(|| column(&asker.ok("world-list", json!({}))["worlds"], "world"), ["Forest"]);
        asker.err("world-resolve", json!({"world": "Cave"}), "world-unreachable");
    }
    assert_has(&askers[0].event("world-down"), json!({"world": "Cave", "node": "gamma"}));
    wait_for_error(&mut askers[0], "world-resolve", json!({"world": "Cave"}), "no-such-world");
    askers[0].register("Cave", json!({}));
}

#[test]
fn a_silent_tunnel_is_found_dead_and_redialled() {
    let mesh = Mesh::plan(TWO).proxied().start();
    mesh.link("alpha", "beta").stall();
    let stalled = Instant::now();
    mesh["alpha"].wait_for_route("beta", "down");
    mesh["beta"].wait_for_route("alpha", "down");
    println!("the silent link was found dead after {:?}", stalled.elapsed());
    assert!(stalled.elapsed() < Duration::from_secs(4) + SLACK);

    mesh.link("alpha", "beta").heal();
    let healed = Instant::now();
    mesh.settle();
    println!("it was up again after {:?}", healed.elapsed());
    assert!(healed.elapsed() < Duration::from_secs(5) + SLACK);
}

#[test]
fn a_peer_with_ssh_up_and_nothing_behind_it_is_down_with_that_reason() {
    let mut mesh = Mesh::plan(TWO).build();
    let _sshd = crate::hollow_ssh::serve(&mesh["beta"]);
    mesh["alpha"].start();
    let mut operator = mesh["alpha"].operator();
    eventually("the reason is the port behind SSH", || {
        let beta = operator.peer("beta");
        assert_eq!(beta["route"], "down");
        beta["reason"].as_str().is_some_and(|reason| reason.contains("nothing listens"))
    });
}

#[test]
fn a_subscriber_that_stops_reading_is_dropped_alone() {
    const LINES: u64 = 1000;
    let mesh = Mesh::start(TWO);
    let (mut forest, mut cave) = forest_and_cave(&mesh);
    let mut publisher = mesh["alpha"].zone();
    let mut healthy = listener(&mesh["beta"], "loud", &mut publisher);
    let mut stuck = world_with(&mesh, "beta", "Stuck", json!({}));
    stuck.subscribe("loud");
    forest.subscribe("$nodes");

    let mut ann = forest.login("ann");
    thread::scope(|scope| {
        scope.spawn(|| pour(&mut publisher, "loud", 0..LINES));
        let reader = scope.spawn(|| expect_poured(&mut healthy, 0..LINES));
        while !reader.is_finished() {
            let there = walk(&ann, &mut forest, &mut cave, "Cave");
            ann = walk(&there, &mut cave, &mut forest, "Forest");
        }
    });
    wait_for_error(&mut cave, "world-resolve", json!({"world": "Stuck"}), "world-unreachable");
    mesh["beta"].wait_for_log("too much unread");
    forest.expect_no("node-down");
}

#[test]
fn a_handoff_whose_reply_was_lost_gives_the_same_ticket_and_takes_one_seat() {
    let mesh = Mesh::start(TWO);
    let mut cave = world_with(&mesh, "beta", "Cave", json!({"capacity": 2}));
    let mut forest = mesh["alpha"].world("Forest");
    let [ann, bob] = ["ann", "bob"].map(|id| forest.login(id));
    let d = ann.with(json!({"world": "Cave", "state": "packed"}));
    let id = forest.send_op("ann leaves", "handoff", d.clone());
    let lost = forest.reply_ok(id);

    let (mut forest, players) = resume(&mesh["alpha"], &forest, "Forest");
    assert_eq!(players, std::slice::from_ref(&bob));
    let id = forest.send_op("ann leaves", "handoff", d);
    assert_eq!(forest.reply_ok(id)["ticket"], lost["ticket"]);
    walk(&bob, &mut forest, &mut cave, "Cave");
    assert_eq!(cave.claim(&lost["ticket"])["state"], "packed");
}
