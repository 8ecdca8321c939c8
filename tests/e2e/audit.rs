//! The audit: of a mesh that plays on, and of one that has a fault to find.

use serde_json::{Value, json};
use zonemesh::model::limits::AUDITS;

use crate::items::ann_in_a_forest;
use crate::offers::offer;
use crate::scene::*;
use crate::support::{Mesh, Player, Zone, eventually_eq, merged};
use crate::trade::moving;

/// Players with a wand and ten coins each, too many for one page of an audit.
fn crowd(zone: &mut Zone) -> Vec<Player> {
    let join = |number| {
        let player = zone.login(&format!("p{number:03}"));
        zone.endow(&player, json!([{"kind": "wand"}, {"coins": 10}]));
        player
    };
    (0..200).map(join).collect()
}

#[test]
fn goods_that_move_across_an_audit_under_way_are_counted_once() {
    let (mesh, mut forest, ann) = ann_in_a_forest();
    let (crowd, mut operator) = (crowd(&mut forest), mesh["alpha"].operator());
    for number in 0..300 {
        let chest = json!({"container": format!("c{number:03}")});
        forest.ok("commit", moving(Value::Null, chest, json!({"coins": 1})));
        let stock = forest.create(&ann, "shirt");
        forest.ok("shop-sell", ann.with(json!({"shop": "Tailor", "item": stock})));
        offer(&mut forest, &ann, json!({"want": []}));
    }
    let (first, last, mut pages) = (&crowd[0], &crowd[199], 0);
    let mut page = operator.ok("audit", json!({}));
    while !page["next"].is_null() {
        // Each of these takes something from ahead of the audit to behind it, or the other way.
        pages += 1;
        let (from, to) = if pages % 2 == 1 { (last, first) } else { (first, last) };
        forest.ok("commit", moving(from.held(), to.held(), json!({"kind": "wand"})));
        forest.ok(
            "commit",
            moving(
                json!({"container": format!("c{:03}", 299 - pages)}),
                first.held(),
                json!({"coins": 1}),
            ),
        );
        forest.grant(first, 10);
        let bought = forest.ok("shop-buy", first.with(json!({"shop": "Tailor", "kind": "shirt"})));
        forest.ok("shop-sell", first.with(json!({"shop": "Rag", "item": bought["item"]})));
        let wand = offer(&mut forest, &crowd[pages], json!({"want": [{"coins": 1}]}));
        forest.ok("offer-accept", crowd[198 - pages].with(wand));
        offer(&mut forest, &ann, json!({}));
        page = operator.ok("audit", json!({"after": page["next"]}));
    }
    assert!(pages > 8, "{pages}");
    assert_eq!(page["findings"], json!([]));
    assert_has(&page["checked"], json!({"players": 201}));
    mesh["alpha"].expect_clean_audit();

    (0..AUDITS).for_each(|_| drop(operator.ok("audit", json!({}))));
    operator.err("audit", json!({}), "over-limit");
}

#[test]
fn it_names_who_has_gained_most_in_a_period_and_from_what() {
    let (mesh, mut forest, ann) = ann_in_a_forest();
    let (bob, mut operator) = (forest.login("bob"), mesh["alpha"].operator());
    let mut loot = |player: &Player, reason: &str, coins: u64| {
        let loot = moving(Value::Null, player.held(), json!({"coins": coins}));
        forest.ok("commit", merged(loot, json!({"reason": reason})));
    };
    (0..600).for_each(|_| loot(&ann, "rat", 1));
    (0..3).for_each(|_| loot(&bob, "chest bug", 500));
    loot(&bob, "rat", 1);
    forest.ok("commit", moving(bob.held(), ann.held(), json!({"coins": 1})));
    let gains = operator.audit(json!({}))["gains"].take();
    assert_eq!(
        (column(&gains, "player"), column(&gains, "amount")),
        (vec![json!("bob"), json!("ann")], vec![json!(1500), json!(601)])
    );
    assert_eq!(gains[0]["reasons"][0], json!({"reason": "chest bug", "amount": 1500}));
    for period in [json!({"until": 1000}), json!({"since": unix_ms() + 60_000})] {
        assert_eq!(operator.audit(period)["gains"], json!([]));
    }
}

/// A forced login goes on from before a trade that the other node of two has made alone.
#[test]
fn it_names_an_item_with_two_owners() {
    let mesh = Mesh::plan(&["alpha", "beta"]).items().proxied().timeout("recall", "500ms").start();
    let (mut cave, mut operator) = (mesh["beta"].world("Cave"), mesh["alpha"].operator());
    let [ann, bob] = ["ann", "bob"].map(|id| cave.login(id));
    let wand = cave.create(&ann, "wand");
    mesh.link("alpha", "beta").cut();
    cave.ok("commit", moving(ann.held(), bob.held(), json!({"item": wand})));
    let mut forest = mesh["alpha"].world("Forest");
    let ann = Player::of(&forest.ok("login", json!({"player": "ann", "force": true})));
    mesh.link("alpha", "beta").heal();
    eventually_eq(|| operator.status()["quarantined"].take(), 1);
    let found = operator.audit(json!({}))["findings"].take();
    let twice = format!(
        r#"the "wand" {} is with player "ann", and also with player "bob""#,
        wand.as_str().unwrap()
    );
    assert_eq!(found, json!([twice]));
    forest.ok("item-destroy", ann.with(json!({"item": wand})));
    mesh["beta"].expect_clean_audit();
}

/// Nobody knows what the damaged record had, so its coins have gone without a trace.
#[test]
fn it_names_a_currency_that_does_not_add_up_until_that_is_accepted() {
    let (mut mesh, mut forest, ann) = ann_in_a_forest();
    forest.grant(&ann, 1000);
    forest.ok("logout", ann.held());
    let node = &mut mesh["alpha"];
    node.terminate();
    node.damage_player("ann");
    node.start();
    let mut operator = node.operator();
    assert_says(&operator.err("audit", json!({}), "player-unreachable")["message"], "damaged");
    operator.ok("player-put", json!({"player": "ann", "state": 1, "inventory": {"coins": 5}}));
    let finding =
        r#"there are 5 of "coins", and there should be 1005: 1005 were made, and 0 destroyed"#;
    for d in [json!({}), json!({"accept": true})] {
        assert_eq!(operator.audit(d)["findings"], json!([finding]));
    }
    assert_eq!(node.expect_clean_audit()["totals"][0]["destroyed"], 1000);
    assert_eq!(operator.ok("operator-log", json!({}))["actions"][0]["command"], "audit");
}

#[test]
fn an_audit_that_has_accepted_the_sums_is_recorded_though_it_is_given_up() {
    let (mesh, _forest, _) = ann_in_a_forest();
    let mut operator = mesh["alpha"].operator();
    let page = operator.ok("audit", json!({"accept": true}));
    assert!(!page["next"].is_null());
    assert_eq!(column(&operator.ok("operator-log", json!({}))["actions"], "command"), ["audit"]);
}

#[test]
fn a_step_of_an_audit_reads_few_players_if_they_are_large() {
    let mesh = Mesh::plan(ONE).start();
    let mut operator = mesh["alpha"].operator();
    for number in 0..8 {
        operator.ok("player-put", json!({"player": number.to_string(), "state": body_of(600_000)}));
    }
    assert_eq!(operator.ok("audit", json!({}))["checked"]["players"], 2);
}

#[test]
fn a_step_that_is_repeated_goes_on_with_the_same_audit() {
    let mesh = Mesh::plan(ONE).start();
    let mut operator = mesh["alpha"].operator();
    for number in 0..2 * (AUDITS + 2) {
        operator.ok("player-put", json!({"player": number.to_string(), "state": body_of(600_000)}));
    }
    let first = operator.ok("audit", json!({}));
    for steps in 2..=AUDITS + 2 {
        let page = operator.ok("audit", json!({"after": first["next"]}));
        assert_eq!(page["checked"]["players"], 2 * steps);
    }
}
