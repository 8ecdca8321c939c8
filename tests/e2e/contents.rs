//! Something of all that the services keep in the vault, for tests that a store, a move, a backup or
//! an upgrade loses none of it. `tests/fixtures/format-2` was filled so, and must go on passing
//! [`expect_filled`]. The mesh needs the catalogue of items.

use serde_json::{Value, json};

use crate::maps::{cell, land, region, set, view};
use crate::scene::*;
use crate::support::{Node, Player, Zone, eventually_eq};

const TEXT: &str = "Zoë's \"🙂\" \\ ";
/// The first day of 2100.
const PAYDAY: u64 = 4_102_444_800_000;

/// Runs `work` as the zone of "Market".
fn in_market(node: &Node, work: impl FnOnce(&mut Zone)) {
    let mut market = node.world("Market");
    work(&mut market);
    market.ok("world-unregister", json!({"world": "Market"}));
}

fn leave(node: &Node, zone: &mut Zone, player: &Player, state: Value) {
    zone.ok("logout", player.with(json!({"state": state})));
    node.wait_for_stored(&player.id, &state, true);
}

fn stock(zone: &mut Zone) -> Vec<Value> {
    column(&zone.ok("shop-list", json!({"shop": "Smithy"}))["items"], "kind")
}

fn schedules(zone: &mut Zone) -> Value {
    zone.ok("schedule-list", json!({}))["schedules"].take()
}

fn belongings(node: &Node) -> Value {
    node.operator().ok("player-belongings", json!({"player": "buyer"}))
}

pub fn fill(node: &Node) {
    in_market(node, |market| {
        let swamp = json!({"type": 12, "name": "Swamp", "npc": "witch"});
        market.ok("map-create", land(json!({"types": [swamp], "ground": "xz", "cell_size": 2})));
        set(
            market,
            json!([{"x": 7, "y": 6, "type": 4}, {"x": -70, "y": -1, "type": 12, "desc": TEXT}]),
        );
        market.ok("map-place", land(json!({"thing": "key", "x": 7, "y": 6, "data": TEXT})));
        market.ok("map-region", region("Market", -80, -10, 100, 20));

        let payday = json!({
            "name": "Payday", "channel": "bank", "every": 86_400_000, "start": PAYDAY, "data": TEXT,
        });
        market.ok("schedule", payday);
        market.ok("world-save", json!({"world": "Market", "state": TEXT, "version": 0}));

        let (buyer, seller) = (market.login("buyer"), market.login("seller"));
        market.grant(&buyer, 150);
        leave(node, market, &buyer, json!("waiting"));
        market.mail(&seller, "buyer", json!(TEXT));
        let [gift, ware] = ["shirt", "wand"].map(|kind| market.create(&seller, kind));
        market.ok("item-give", seller.with(json!({"to": "buyer", "item": gift})));
        market.ok("shop-sell", seller.with(json!({"shop": "Smithy", "item": ware})));
        leave(node, market, &seller, json!("sold out"));
    });
}

/// Changes nothing.
pub fn expect_filled(node: &Node) {
    in_market(node, |market| {
        let swamp = cell(market, -70, -1);
        assert_has(&swamp, json!({"name": "Swamp", "npc": "witch", "desc": TEXT}));
        let shop = view(market, 7, 6, 0);
        assert_eq!(shop["cells"][0][0]["type"], 4);
        assert_has(&shop["things"][0], json!({"thing": "key", "data": TEXT}));
        let info = market.ok("map-info", land(json!({})));
        assert_eq!((&info["ground"], info["cell_size"].as_f64()), (&json!("xz"), Some(2.0)));
        assert_has(&info["regions"][0], json!({"world": "Market", "x": -80, "height": 20}));

        assert_has(&schedules(market)[0], json!({"name": "Payday", "due": PAYDAY, "data": TEXT}));
        let saved = market.ok("world-load", json!({"world": "Market"}));
        assert_has(&saved, json!({"state": TEXT, "version": 1}));
        assert_eq!(stock(market), ["wand"]);
    });
    let buyer = belongings(node);
    assert_eq!(buyer["inventory"]["coins"], 150);
    assert_eq!(column(&buyer["inbox"], "sender"), ["seller", "seller"]);
    assert_eq!(buyer["inbox"][0]["data"], TEXT);
}

/// Uses up or changes each thing that [`fill`] has left.
pub fn spend(node: &Node) {
    in_market(node, |market| {
        set(market, json!([{"x": -70, "y": -1}]));
        assert_eq!(market.ok("map-remove", land(json!({"thing": "key"})))["removed"], true);
        assert_eq!(market.ok("unschedule", json!({"name": "Payday"}))["removed"], true);
        market.ok("world-save", json!({"world": "Market", "state": "closed", "version": 1}));

        let login = market.ok("login", json!({"player": "buyer"}));
        let buyer = Player::of(&login);
        assert_eq!(column(&login["inbox"], "data"), [TEXT]);
        market.ack(&buyer, json!([login["inbox"][0]["mail"]]));
        market.ok("shop-buy", buyer.with(json!({"shop": "Smithy", "kind": "wand"})));
        eventually_eq(|| column(&market.inventory(&buyer)["items"], "kind"), ["shirt", "wand"]);
        leave(node, market, &buyer, json!("served"));
    });
}

pub fn expect_spent(node: &Node) {
    in_market(node, |market| {
        assert_eq!(cell(market, -70, -1)["name"], "Grassland");
        assert_eq!(view(market, 7, 6, 0)["things"], json!([]));
        assert_eq!((schedules(market), stock(market)), (json!([]), vec![]));
        let saved = market.ok("world-load", json!({"world": "Market"}));
        assert!(saved["state"] == "closed" && saved["version"].as_u64() > Some(1), "{saved}");
    });
    let buyer = belongings(node);
    assert_eq!((&buyer["inventory"]["coins"], &buyer["inbox"]), (&json!(50), &json!([])));
    assert_eq!(column(&buyer["inventory"]["items"], "kind"), ["shirt", "wand"]);
}
