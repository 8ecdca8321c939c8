//! Mail, inventories and shops in the operator's hands: backups, exports, changes and deletion.

use std::fs;

use serde_json::json;

use crate::scene::*;
use crate::support::{Link, Mesh, Node, Player, eventually_eq};

/// Leaves ann offline with a wand in her hand, coins, an open event, a letter and an unopened gift.
fn furnish(node: &Node) {
    let mut forest = node.world("Forest");
    let (ann, bob) = (forest.login("ann"), forest.login("bob"));
    forest.create_and_wear(&ann, "wand");
    forest.grant(&ann, 5);
    forest.ok("start-event", ann.with(json!({"moniker": "rat-hunt"})));
    forest.mail(&bob, "ann", json!({"says": "hello"}));
    forest.event("mail");
    forest.ok("logout", ann.held());
    let [gift, ware] = ["shirt", "torch"].map(|kind| forest.create(&bob, kind));
    forest.ok("item-give", bob.with(json!({"to": "ann", "item": gift})));
    forest.ok("shop-sell", bob.with(json!({"shop": "Smithy", "item": ware})));
    forest.ok("logout", bob.with(json!({"state": 1})));
    node.wait_for_stored("bob", &json!(1), true);
    forest.ok("world-unregister", json!({"world": "Forest"}));
}

#[track_caller]
fn expect_furnished(node: &Node) {
    let mut forest = node.world("Forest");
    let login = forest.ok("login", json!({"player": "ann"}));
    assert_eq!(column(&login["inbox"], "data"), [json!({"says": "hello"})]);
    let inventory = forest.inventory(&Player::of(&login));
    assert_eq!(column(&inventory["items"], "kind"), ["wand", "shirt"]);
    assert_eq!(inventory["items"][0]["slot"]["point"], "right hand");
    assert_eq!(
        (&inventory["coins"], &inventory["events"][0]["moniker"]),
        (&json!(5), &json!("rat-hunt"))
    );
}

#[test]
fn a_backup_and_an_export_have_inventories_events_and_mail() {
    let mut mesh = Mesh::plan(ONE).items().start();
    let node = &mut mesh["alpha"];
    furnish(node);
    node.cli(&["backup", "all.backup"]).ok();
    let lines = node.cli(&["players", "export"]).ok();
    assert_eq!(node.cli(&["players", "export", "--from", "all.backup"]).ok(), lines);

    node.kill();
    node.wipe();
    node.cli(&["restore", "all.backup"]).ok();
    node.start();
    node.cli(&["vault", "adopt", "--yes"]).ok();
    expect_furnished(node);
    let stock = node.zone().ok("shop-list", json!({"shop": "Smithy"}));
    assert_eq!(column(&stock["items"], "kind"), ["torch"]);

    let other = Mesh::plan(ONE).items().start();
    fs::write(other["alpha"].folder().join("players.jsonl"), lines).unwrap();
    for _ in 0..2 {
        other["alpha"].cli(&["players", "import", "players.jsonl"]).ok();
    }
    expect_furnished(&other["alpha"]);
}

#[test]
fn a_deleted_player_leaves_nothing_and_their_unread_mail_goes_back() {
    let mesh = Mesh::plan(ONE).items().start();
    let node = &mesh["alpha"];
    furnish(node);
    let mut forest = node.world("Forest");
    let bob = forest.login("bob");
    node.operator().ok("player-delete", json!({"player": "ann"}));
    let back = json!({"player": "bob", "returned": "no-such-player", "to": "ann"});
    assert_has(&forest.event("mail"), back.clone());
    assert_has(&forest.event("gift"), back);
    assert_eq!(column(&forest.inventory(&bob)["items"], "kind"), ["shirt"]);

    let ann = forest.login("ann");
    assert_eq!(forest.inbox(&ann), json!([]));
    assert_has(&forest.inventory(&ann), json!({"coins": 0, "items": [], "events": []}));
}

#[test]
fn player_put_changes_only_what_it_is_given_and_refuses_what_no_command_could_make() {
    let mesh = Mesh::plan(ONE).items().start();
    let mut operator = mesh["alpha"].operator();
    furnish(&mesh["alpha"]);
    let put = |fields| crate::support::merged(json!({"player": "ann"}), fields);
    let item = json!({"item": "0123456789abcdef", "kind": "wand"});
    operator.err("player-put", put(json!({"inventory": {"items": [item, item]}})), "bad-request");
    operator.err("player-put", put(json!({"inventory": {"coin": 1}})), "bad-request");
    operator.err("player-put", put(json!({"inbox": [{"coins": 1_u64 << 53}]})), "over-limit");
    operator.ok("player-put", put(json!({"state": 2})));
    assert_eq!(operator.ok("player-get", put(json!({})))["inventory"]["coins"], 5);

    operator.ok("player-put", put(json!({"inbox": [{"data": "sorry", "coins": 100}]})));
    let mut forest = mesh["alpha"].world("Forest");
    let ann = forest.login("ann");
    assert_has(&forest.inbox(&ann)[0], json!({"mail": 2, "sender": null, "data": "sorry"}));
    assert_eq!(forest.inventory(&ann)["coins"], 105);
}

#[test]
fn a_gift_from_a_record_that_was_forced_away_is_never_posted_and_stays_readable() {
    let mesh = Mesh::plan(TWO).items().proxied().timeout("recall", "500ms").start();
    let (mut forest, mut cave) = forest_and_cave(&mesh);
    let (lost, bob) = (cave.login("ann"), forest.login("bob"));
    cave.grant(&lost, 9);
    mesh.links_of("beta").for_each(Link::cut);
    cave.ok("item-give", lost.with(json!({"to": "bob", "coins": 2})));
    let ann = Player::of(&forest.ok("login", json!({"player": "ann", "force": true})));
    mesh.links_of("beta").for_each(Link::heal);
    assert_eq!(cave.event("evict")["reason"], "superseded");

    let mut operator = mesh["alpha"].operator();
    eventually_eq(|| operator.status()["quarantined"].take(), 1);
    let kept = operator.ok("player-get", lost.held());
    assert_eq!(kept["inventory"]["coins"], 7);
    assert_has(&kept["inbox"][0], json!({"coins": 2, "returned": "unsent", "to": "bob"}));
    assert_eq!([&ann, &bob].map(|it| forest.inventory(it)["coins"].take()), [9, 0]);
}
