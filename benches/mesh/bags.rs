//! A commit that moves one potion, for a player with many stacks of them, on three nodes.

use std::time::Duration;

use serde_json::{Value, json};

use crate::losses::THREE;
use crate::support::Mesh;
use crate::table::{Column, Delays};

/// The potion's `stack` in the sample catalogue.
const STACK: usize = 20;

pub fn measure(items: usize, time: Duration, column: &mut Column) {
    let mesh = Mesh::plan(&THREE).items().start();
    let mut zone = mesh["beta"].world("Forest").with_ops();
    let ann = zone.login("ann");
    zone.ok("item-create", ann.with(json!({"kind": "potion", "count": items * STACK})));
    assert_eq!(zone.inventory(&ann)["items"].as_array().map(Vec::len), Some(items));
    column.add("items of a player", items as f64);

    let (her, chest) = (json!({"player": "ann"}), json!({"container": "chest"}));
    let potion = |from: &Value, to: &Value| json!({"from": from, "to": to, "kind": "potion"});
    let craft = json!([potion(&her, &Value::Null), potion(&Value::Null, &her)]);
    let (deposit, withdrawal) = (json!([potion(&her, &chest)]), json!([potion(&chest, &her)]));
    for (what, turns) in
        [("on the node", vec![craft]), ("through a container", vec![deposit, withdrawal])]
    {
        let mut turns = turns.iter().cycle();
        let commits = Delays::of(time, || drop(zone.ok("commit", json!({"moves": turns.next()}))));
        column.add(format!("… a commit with `moves` {what}, p50 (µs)"), commits.micros(0.5));
    }
}
