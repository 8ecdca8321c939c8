//! Many offers in one market on three nodes, made and listed through a zone's connection.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::batches::{ask_each, log_in_all};
use crate::losses::THREE;
use crate::offers::potion_for;
use crate::support::Mesh;
use crate::table::{Column, Delays};

const HEADING: &str = "offers in a market";
pub const LIST: &str = "… `offer-list` of a random page of 100, p50 (µs)";

const MAKERS: usize = 200;
const LISTED: usize = 100;

pub fn measure(count: usize, time: Duration, column: &mut Column) {
    let mesh = Mesh::plan(&THREE).items().start();
    let mut zone = mesh["beta"].world("Forest").with_ops();
    let makers = log_in_all(&mut zone, (0..MAKERS).map(|n| format!("maker {n}")));
    let each = count / MAKERS;
    ask_each(&mut zone, &makers, "item-create", || json!({"kind": "potion", "count": each}));
    let start = Instant::now();
    for _ in 0..each {
        ask_each(&mut zone, &makers, "offer-create", || potion_for(fastrand::u64(1..10_000)));
    }
    column.add(HEADING, count as f64);
    column.add("… made a second, 200 at once", count as f64 / start.elapsed().as_secs_f64());

    let mut next_of = |after: &Value| {
        let d = json!({"market": "Bazaar", "kind": "potion", "after": after, "limit": LISTED});
        let mut page = zone.ok("offer-list", d);
        assert_eq!(page["offers"].as_array().map(Vec::len), Some(LISTED));
        Some(page["next"].take()).filter(|next| !next.is_null())
    };
    let pages = Vec::from_iter(std::iter::successors(Some(Value::Null), &mut next_of));
    assert_eq!(pages.len() * LISTED, count);
    let lists = Delays::of(time, || drop(next_of(&pages[fastrand::usize(..pages.len())])));
    column.add(LIST, lists.micros(0.5));
}
