//! Leaderboards.

use serde_json::{Value, json};

use crate::scene::*;
use crate::support::{Mesh, Zone, eventually_eq};

fn order(board: &str, player: &str, score: impl Into<Value>, keep: &str) -> Value {
    json!({"board": board, "player": player, "score": score.into(), "keep": keep})
}

fn players(zone: &mut Zone, board: &str) -> Vec<Value> {
    column(&zone.ok("score-top", json!({"board": board}))["scores"], "player")
}

/// Changes scores at random, and holds every answer to a sorted list.
pub fn compare_with_a_sorted_list(zone: &mut Zone, players: usize, changes: usize) {
    let (mut rng, mut list) = (fastrand::Rng::with_seed(7), Vec::<(String, f64)>::new());
    let listed = |list: &[(String, f64)]| Vec::from_iter(list.iter().map(|(id, _)| json!(id)));
    for _ in 0..changes {
        let (player, new) =
            (format!("p:{}", rng.usize(..players)), f64::from(rng.i32(-99..99)) / 2.0);
        let who = json!({"board": "b", "player": player, "around": 2});
        let at = list.iter().position(|(id, _)| *id == player);
        let old = at.map(|at| list[at].1);
        let (keep, score) = match rng.u8(..7) {
            0 => {
                let reply = zone.ok("score-remove", json!({"board": "b", "player": player}));
                assert_eq!(reply["removed"], at.map(|at| list.remove(at)).is_some());
                continue;
            }
            1 | 2 => ("highest", old.map_or(new, |old| old.max(new))),
            3 | 4 => ("sum", old.unwrap_or(0.0) + new),
            _ => ("latest", new),
        };
        if old != Some(score) {
            list.retain(|(id, _)| *id != player);
            list.insert(
                list.partition_point(|(_, other)| *other >= score),
                (player.clone(), score),
            );
        }
        let at = list.iter().position(|(id, _)| *id == player).unwrap();
        let (set, ranked) =
            (zone.send("score-set", order("b", &player, new, keep)), zone.send("score-rank", who));
        let (set, ranked) = (zone.reply_ok(set), zone.reply_ok(ranked));
        assert_eq!((set["score"].as_f64(), &set["rank"]), (Some(score), &json!(at + 1)));
        assert_has(&ranked, json!({"rank": at + 1, "count": list.len()}));
        let near = &list[at.saturating_sub(2)..list.len().min(at + 3)];
        assert_eq!(column(&ranked["scores"], "player"), listed(near));
    }
    let (mut all, mut after) = (Vec::new(), json!(0));
    while !after.is_null() {
        let mut page = zone.ok("score-top", json!({"board": "b", "limit": 37, "after": after}));
        assert_eq!(page["scores"][0]["rank"], all.len() + 1);
        all.extend(column(&page["scores"], "player"));
        after = page["next"].take();
    }
    assert_eq!(all, listed(&list));
}

#[test]
fn ranks_are_those_of_a_sorted_list() {
    compare_with_a_sorted_list(&mut Mesh::start(&["alpha"])["alpha"].zone(), 700, 2000);
}

#[test]
fn a_board_of_lap_times_ranks_the_lowest_first() {
    let mesh = Mesh::start(TWO);
    let mut zone = mesh["beta"].zone();
    zone.ok("score-set", order("Laps", "ann", 61.25, "lowest"));
    zone.ok("score-set", order("LAPS", "bob", 59, "lowest"));
    let slower = zone.ok("score-set", order("laps", "bob", 70, "lowest"));
    assert_has(&slower, json!({"score": 59, "rank": 1}));

    let plain = json!({"board": "laps", "player": "bob", "score": 80});
    assert_says(&zone.err("score-set", plain, "bad-request")["message"], "lowest score first");
    assert_eq!(players(&mut mesh["alpha"].zone(), "laps"), ["bob", "ann"]);
}

#[test]
fn bad_scores_change_nothing() {
    let mesh = Mesh::start(&["alpha"]);
    let mut zone = mesh["alpha"].zone();
    let most = (1_u64 << 53) - 1;
    zone.ok("score-set", order("b", "ann", most, "sum"));
    for past in [order("b", "ann", 1, "sum"), order("b", "bob", -1e300, "latest")] {
        assert_says(&zone.err("score-set", past, "bad-request")["message"], "SCORE");
    }
    for bad in
        [order("b", "ann", "7", "sum"), order("b", "ann", 1, "best"), order(" ", "ann", 1, "sum")]
    {
        zone.err("score-set", bad, "bad-request");
    }
    zone.err("score-rank", json!({"board": "b", "player": "ann", "around": 501}), "too-large");

    let top = zone.ok("score-top", json!({"board": "b"}));
    assert_eq!(top["scores"], json!([{"player": "ann", "name": null, "score": most, "rank": 1}]));
    let beyond = zone.ok("score-top", json!({"board": "b", "after": u64::MAX}));
    assert_has(&beyond, json!({"scores": [], "next": null}));
    let nobody = zone.ok("score-rank", json!({"board": "none", "player": "ann"}));
    assert_has(&nobody, json!({"rank": null, "count": 0}));
}

#[test]
fn a_removed_board_and_a_deleted_player_leave_nothing_to_see() {
    let mesh = Mesh::start(&["alpha"]);
    let mut zone = mesh["alpha"].world("Arena");
    let ann = zone.ok("login", json!({"player": "ann", "name": "Red Ann"}));
    zone.ok("logout", json!({"player": "ann", "epoch": ann["epoch"]}));
    // More than the removal sweeps, with Ann's among the last to go.
    let sent = (1..=1500).map(|n| zone.send("score-set", order("old", &n.to_string(), n, "sum")));
    Vec::from_iter(sent).into_iter().for_each(|id| drop(zone.reply_ok(id)));
    zone.ok("score-set", order("old", "ann", 0, "sum"));
    assert_eq!(zone.ok("board-remove", json!({"board": "old"}))["removed"], true);

    assert_has(
        &zone.ok("score-set", order("old", "ann", 5, "sum")),
        json!({"score": 5, "rank": 1}),
    );
    zone.ok("score-set", order("old", "1", 2, "sum"));
    let top = zone.ok("score-top", json!({"board": "old"}));
    assert_eq!(column(&top["scores"], "name"), [json!("Red Ann"), json!(null)]);
    mesh["alpha"].operator().ok("player-delete", json!({"player": "ann"}));
    let left = zone.ok("score-rank", json!({"board": "old", "player": "1"}));
    assert_has(&left, json!({"score": 2, "rank": 1, "count": 1}));
    assert_eq!(players(&mut zone, "old"), ["1"]);

    // These have scores, and no records. The last is on the new board too.
    let mut operator = mesh["alpha"].operator();
    (1..=40).rev().for_each(|id| drop(operator.ok("player-delete", json!({"player": id}))));
    operator.err("player-delete", json!({"player": 40}), "no-such-player");
    assert_has(&zone.ok("score-top", json!({"board": "old"})), json!({"scores": [], "count": 0}));
}

#[test]
fn an_addition_counts_once_though_its_node_loses_its_disk() {
    let mut mesh = Mesh::start(THREE);
    let mut zone = mesh["beta"].zone_of_run("run");
    let win = order("b", "ann", 10, "sum");
    zone.send_op("win", "score-set", win.clone());
    let (mut other, ann) = (mesh["gamma"].zone(), json!({"board": "b", "player": "ann"}));
    eventually_eq(|| other.ok("score-rank", ann.clone())["score"].take(), 10);
    mesh["beta"].kill();
    mesh["beta"].wipe();
    mesh.start_all();

    let mut zone = mesh["beta"].zone_of_run("run");
    let again = zone.send_op("win", "score-set", win);
    assert_eq!(zone.reply_ok(again)["score"], 10);
    assert_eq!(other.ok("score-rank", ann)["score"], 10);
}

#[test]
fn a_restore_brings_back_a_board() {
    let mut mesh = Mesh::start(&["alpha"]);
    let node = &mut mesh["alpha"];
    node.zone().ok("score-set", order("b", "ann", 1, "sum"));
    node.cli(&["backup", "season.backup"]).ok();
    node.zone().ok("board-remove", json!({"board": "b"}));
    assert!(node.terminate().success());
    node.cli(&["restore", "season.backup"]).ok();
    node.start();

    node.zone().ok("score-set", order("b", "bob", 2, "sum"));
    assert_eq!(players(&mut node.zone(), "b"), ["bob", "ann"]);
}

#[test]
fn an_op_that_has_expired_is_a_new_request() {
    let mesh = Mesh::plan(&["alpha"]).timeout("resume", "150ms").timeout("ticket", "150ms").start();
    let mut zone = mesh["alpha"].zone_of_run("nightly");
    let mut add = || {
        let id = zone.send_op("1", "score-set", order("b", "ann", 1, "sum"));
        zone.reply_ok(id)["score"].take()
    };
    assert_eq!(add(), 1);
    eventually_eq(add, 2);
}
