//! The trials of requests that pile up before a disk or a link.

use std::fs::{self, File};
use std::io::Write;

use rustix::fs::{CWD, Mode, OFlags, mkfifoat, open};
use serde_json::{Value, json};
use zonemesh::model::limits::BODY_BYTES;

use super::stage::{Request, Stage, record};
use crate::scene::{TWO, body_of};
use crate::support::{Node, eventually_some};

/// A pipe in place of the catalogue stands for a disk that hangs.
pub fn reloads(stage: &mut Stage) {
    let path = stage.node().folder().join("items.toml");
    let catalogue = fs::read(&path).unwrap();
    fs::remove_file(&path).unwrap();
    mkfifoat(CWD, path.as_path(), Mode::RUSR | Mode::WUSR).unwrap();
    let mut ids = vec![stage.zone.send("reload", json!({}))];
    let flags = OFlags::WRONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let pipe =
        eventually_some("the node reads", || open(path.as_path(), flags, Mode::empty()).ok());

    ids.extend((0..stage.limit.value).map(|_| stage.zone.send("reload", json!({}))));
    stage.refuses("busy", ("reload", json!({})));

    fs::remove_file(&path).unwrap();
    fs::write(&path, &catalogue).unwrap();
    File::from(pipe).write_all(&catalogue).unwrap();
    ids.into_iter().for_each(|id| drop(stage.zone.reply_ok(id)));
}

const RUSH: usize = 240;

/// Sends `RUSH` reads of a MiB each to `asked` while the vault stands still, over enough connections
/// that none has too much unread. Returns the failures.
fn rush(vault: &Node, asked: &Node, (command, d): Request) -> Vec<Value> {
    let mut operators = [(); 4].map(|()| asked.operator());
    vault.freeze();
    let ids = Vec::from_iter((0..RUSH).map(|n| operators[n % 4].send(command, d.clone())));
    vault.thaw();
    let replies = (0..RUSH).map(|n| operators[n % 4].reply(ids[n]));
    replies.filter(|reply| reply["status"] == false).collect()
}

pub fn reads(stage: &mut Stage) {
    stage.ok(record(0, BODY_BYTES));
    let read = ("record-get", json!({"keys": ["0"]}));
    // The vault may happen to take them in several small transactions.
    let failures = eventually_some("one transaction reads too much", || {
        Some(rush(stage.node(), stage.node(), read.clone())).filter(|all| !all.is_empty())
    });
    assert!(RUSH - failures.len() >= stage.limit.value / BODY_BYTES, "{}", failures.len());
    for failure in failures {
        assert_eq!([&failure["error"], &failure["limit"]], ["over-limit", stage.limit.name]);
        stage.expect_advice(failure["message"].as_str().unwrap());
    }
    stage.ok(read);
}

/// A session that ended at `CONTROL_BUFFER_BYTES` would ask the same again, and end again.
pub fn reads_of_a_peer(stage: &mut Stage) {
    *stage = Stage::among(TWO, stage.limit, stage.cap_mib);
    stage.ok(("player-put", json!({"player": "bob", "state": body_of(BODY_BYTES)})));
    let read = ("player-get", json!({"player": "bob"}));
    for failure in rush(stage.node(), &stage.mesh["beta"], read) {
        assert_eq!(failure["error"], "over-limit", "{failure}");
    }
    assert!(!stage.node().log().contains("too far behind"));
}
