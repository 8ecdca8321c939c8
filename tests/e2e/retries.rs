//! `op`: repeating a request whose reply was lost.

use serde_json::{Value, json};
use zonemesh::model::limits::named;

use crate::scene::*;
use crate::support::{Mesh, Player, Zone, eventually_eq};

/// The reply to a request with `op`, without its `id`.
#[track_caller]
fn once(zone: &mut Zone, op: &str, command: &str, d: &Value) -> Value {
    let id = zone.send_op(op, command, d.clone());
    let mut reply = zone.reply(id);
    reply["id"].take();
    reply
}

#[test]
fn every_request_that_commits_gives_the_same_reply_again_even_after_a_restart() {
    let mut mesh = Mesh::start(TWO);
    let (mut forest, mut cave) = forest_and_cave(&mesh);
    let [bob, cyd, dee] = ["bob", "cyd", "dee"].map(|id| cave.login(id));
    let eve = forest.login("eve");
    let requests = [
        ("login", json!({"player": "ann"})),
        ("claim", json!({"ticket": forest.handoff(&eve, "Cave")})),
        ("save", json!({"players": [bob.with(json!({"state": 1}))]})),
        ("handoff", bob.with(json!({"world": "Forest"}))),
        ("handoff-party", json!({"world": "Forest", "players": [cyd.held()]})),
        ("ticket-issue", json!({"player": "guest", "world": "Forest"})),
        ("logout", dee.held()),
    ];
    let send_all =
        |zone: &mut Zone| requests.each_ref().map(|(command, d)| once(zone, command, command, d));

    let first = send_all(&mut cave);
    assert!(first.iter().all(|reply| reply["status"] == true), "{first:?}");
    assert_eq!(send_all(&mut cave), first);
    mesh["beta"].restart();
    let (mut cave, _) = resume(&mesh["beta"], &cave, "Cave");
    assert_eq!(send_all(&mut cave), first);
    cave.expect_no("evict");
}

#[test]
fn a_repeated_save_does_not_undo_a_later_one() {
    let mesh = Mesh::start(ONE);
    let mut zone = mesh["alpha"].world("Forest");
    let ann = zone.login("ann");
    let old = json!({"players": [ann.with(json!({"state": "old"}))]});
    once(&mut zone, "save 1", "save", &old);
    zone.save(&ann, json!("new"));
    assert_eq!(once(&mut zone, "save 1", "save", &old)["status"], true);
    assert_eq!(zone.ok("load", json!({"player": "ann"}))["state"], "new");
}

#[test]
fn a_repeated_publish_is_heard_once() {
    let mesh = Mesh::start(ONE);
    let mut zone = mesh["alpha"].zone();
    zone.subscribe("news");
    let d = json!({"channel": "news", "data": 0});
    assert_eq!(once(&mut zone, "1", "publish", &d), once(&mut zone, "1", "publish", &d));
    publish_numbers(&mut zone, "news", 1..2);
    expect_numbers(&mut zone, 0..2);
    assert_says(&once(&mut zone, "1", "login", &json!({"player": "ann"}))["message"], "publish");
}

#[test]
fn an_op_belongs_to_its_run() {
    let mesh = Mesh::start(ONE);
    let (mut forest, mut cave) = forest_and_cave(&mesh);
    assert_eq!(once(&mut forest, "1", "login", &json!({"player": "ann"}))["player"], "ann");
    assert_eq!(once(&mut cave, "1", "login", &json!({"player": "bob"}))["player"], "bob");
}

#[test]
fn an_undecided_op_is_busy_and_a_failed_one_is_forgotten() {
    let mesh = Mesh::plan(ONE).timeout("handshake", "1m").start();
    let mut cave = world_with(&mesh, "alpha", "Cave", json!({"admit": "ask"}));
    let mut website = mesh["alpha"].zone();
    let d = json!({"player": "ann", "world": "Cave"});
    for (accept, error) in [(false, "refused".into()), (true, Value::Null)] {
        let id = website.send_op("enter", "ticket-issue", d.clone());
        let asked = cave.event("handshake");
        assert_eq!(once(&mut website, "enter", "ticket-issue", &d)["error"], "busy");
        cave.ok("handshake-answer", json!({"handoff": asked["handoff"], "accept": accept}));
        assert_eq!(website.reply(id)["error"], error);
    }
}

#[test]
fn a_replayed_login_of_a_player_who_was_taken_since_is_followed_by_an_evict() {
    let mesh = Mesh::plan(ONE).timeout("recall", "3s").start();
    let (mut forest, mut cave) = forest_and_cave(&mesh);
    let first = once(&mut forest, "enter", "login", &json!({"player": "ann"}));
    forest.hang_up();
    cave.ok("login", json!({"player": "ann", "kick": true}));

    let (mut forest, players) = resume(&mesh["alpha"], &forest, "Forest");
    assert_eq!(players, []);
    assert_eq!(once(&mut forest, "enter", "login", &json!({"player": "ann"})), first);
    assert!(forest.events.is_empty(), "{:?}", forest.events);
    assert_has(&forest.event("evict"), Player::of(&first).held());
}

#[test]
fn an_op_is_forgotten_after_the_resume_and_ticket_time() {
    let mesh = Mesh::plan(ONE).timeout("resume", "1s").timeout("ticket", "1s").start();
    let mut zone = mesh["alpha"].world("Forest");
    let ann = zone.login("ann");
    let started = std::time::Instant::now();
    eventually_eq(|| once(&mut zone, "leave", "logout", &ann.held())["error"].take(), "not-yours");
    assert!(started.elapsed().as_secs() >= 2);
}

#[test]
fn the_latest_ops_of_a_zone_that_is_away_outlast_their_time() {
    let mesh = Mesh::plan(ONE).timeout("resume", "4s").timeout("ticket", "1s").start();
    let (node, limit) = (&mesh["alpha"], named::AWAY_OP_BYTES.value);
    let point = json!({"scores": [{"board": "b", "player": "ann", "score": 1, "keep": "sum"}]});
    let add = |zone: &mut Zone, op| once(zone, op, "commit", &point)["scores"][0]["score"].take();

    let mut away = node.zone_of_run("away");
    assert_eq!(add(&mut away, "first"), 1);
    let line = json!({"channel": "c", "data": 1});
    let ids = (0..limit / 256).map(|n| away.send_op(&n.to_string(), "publish", line.clone()));
    let last = ids.last().unwrap();
    away.reply_ok(last);
    assert_eq!(add(&mut away, "last"), 2);
    drop(away);

    // A zone that stays shows when the time of all those is over.
    let mut forest = node.world("Forest");
    let bob = forest.login("bob").held();
    eventually_eq(|| once(&mut forest, "leave", "logout", &bob)["error"].take(), "not-yours");

    let mut back = node.zone_of_run("away");
    assert_eq!((add(&mut back, "last"), add(&mut back, "first")), (json!(2), json!(3)));
    eventually_eq(|| add(&mut back, "last"), 4);
}
