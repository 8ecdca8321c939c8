//! Many shared records on three nodes, written and listed through a zone's connection.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::losses::THREE;
use crate::support::Mesh;
use crate::table::{Column, Delays};

const HEADING: &str = "shared records";
pub const LIST: &str = "… `record-list` of 100 from a random key, p50 (µs)";

const IN_A_COMMIT: usize = 1000;
const LISTED: usize = 100;

fn key(number: usize) -> String {
    format!("guild/{number:07}")
}

pub fn measure(count: usize, time: Duration, column: &mut Column) {
    let mesh = Mesh::start(&THREE);
    let mut zone = mesh["beta"].zone().with_ops();
    let start = Instant::now();
    for group in Vec::from_iter(0..count).chunks(IN_A_COMMIT) {
        let write = |n: &usize| json!({"key": key(*n), "version": 0, "value": {"gold": n}});
        zone.ok("commit", json!({"records": Vec::from_iter(group.iter().map(write))}));
    }
    column.add(HEADING, count as f64);
    column
        .add("… written a second, 1,000 in a commit", count as f64 / start.elapsed().as_secs_f64());
    let lists = Delays::of(time, || {
        let after = fastrand::usize(..count - LISTED);
        let page = zone
            .ok("record-list", json!({"prefix": "guild/", "after": key(after), "limit": LISTED}));
        assert_eq!(page["records"][LISTED - 1]["value"]["gold"], after + LISTED);
    });
    column.add(LIST, lists.micros(0.5));
}
