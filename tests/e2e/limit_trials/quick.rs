//! The trials that take a moment each.

use serde_json::{Value, json};
use zonemesh::model::limits::{Limit, named::*};

use super::stage::{Request, Stage, list, record, spread};
use super::{Trial, keeping, waiting};
use crate::scene::body_of;
use crate::support::merged;

const COINS: Limit = Limit { name: "COINS", value: zonemesh::model::COINS as usize };

pub const TRIALS: &[(Limit, Trial)] = &[
    (BODY_BYTES, |s| s.size("too-large", |_, n| record(0, n))),
    (ITEM_DATA_BYTES, |s| {
        s.size("too-large", |s, n| {
            ("item-create", s.ann.with(json!({"kind": "wand", "data": body_of(n)})))
        })
    }),
    (COMMIT_CHANGES, |s| {
        s.size("too-large", |_, n| ("commit", json!({"records": list(n, |key| json!({"key": key.to_string(), "version": 0, "check": true}))})))
    }),
    (TTL_MS, |s| {
        s.size("too-large", |_, n| {
            ("commit", json!({"records": [{"key": "k", "version": 0, "value": 1, "ttl": n}]}))
        })
    }),
    (OFFER_LOTS, |s| s.size("too-large", |_, n| gift(list(n, |_| json!({"coins": 1}))))),
    (OFFER_BYTES, |s| {
        s.wrapped_size(|_, n| gift(spread(n, 20, |_, data| json!({"kind": "wand", "data": data}))))
    }),
    (REASON_BYTES, |s| {
        s.size("too-large", |_, n| {
            ("player-mute", json!({"player": "ann", "reason": "x".repeat(n)}))
        })
    }),
    (KEPT_LINE_BYTES, |s| {
        s.wrapped_size(|_, n| {
            ("publish", json!({"channel": "c", "data": body_of(n), "keep": true}))
        })
    }),
    (PARAMS_BYTES, |s| {
        s.size("too-large", |_, n| {
            ("world-start", json!({"template": "arena", "key": "k", "params": body_of(n)}))
        })
    }),
    (LETTER_BYTES, |s| {
        s.size("too-large", |_, n| ("mail-send", json!({"player": "ann", "data": body_of(n)})))
    }),
    (VIEW_RADIUS, |s| {
        s.size("too-large", |_, n| {
            ("map-view", json!({"map": "land", "x": 0, "y": 0, "radius": n}))
        })
    }),
    (AROUND_SCORES, |s| {
        s.size("too-large", |_, n| {
            ("score-rank", json!({"board": "b", "player": "ann", "around": n}))
        })
    }),
    (COURSE_POINTS, |s| s.size("too-large", curve)),
    (FALLBACKS, |s| {
        s.size("too-large", |_, n| {
            (
                "world-update",
                json!({"world": "Forest", "fallback": list(n, |n| n.to_string().into())}),
            )
        })
    }),
    (MAP_COORDINATE, |s| {
        s.size("bad-request", |_, n| {
            ("map-set", json!({"map": "land", "cells": [{"x": -(n as i64), "y": 0, "type": 2}]}))
        })
    }),
    (SCORE, |s| {
        s.size("bad-request", |_, n| {
            ("score-set", json!({"board": "b", "player": "ann", "score": n}))
        })
    }),
    (SHORTEST_PERIOD_MS, |s| s.size("bad-request", |s, n| every(2 * s.limit.value - n))),
    (PAGE_PLAYERS, |s| {
        s.size("too-large", |_, n| ("player-find", json!({"players": list(n, Value::from)})))
    }),
    (COINS, |s| s.count(s.limit.value, |_, coins| into_chest(json!({"coins": coins})))),
    (ITEMS, |s| {
        s.count(s.limit.value, |_, count| into_chest(json!({"kind": "shirt", "count": count})))
    }),
    (EVENTS, |s| {
        s.size("too-large", |_, n| ("player-put", json!({"player": "bob", "inventory": {"finished": list(n, |n| n.to_string().into())}})))
    }),
    (SEARCHES, |s| s.at_once(("player-search", json!({"text": "a"})))),
    (ACTION_FIELD_BYTES, logged_field),
    (KNOWN_COPIES, keeping::copies),
    (AUDIT_FINDINGS, keeping::findings),
    (WAITING_RELOADS, waiting::reloads),
    (NODE_NAME_CHARS, |s| s.size("bad-config", |s, n| s.files(&template("x".repeat(n)), ""))),
    (TEMPLATES, |s| {
        s.size("bad-config", |s, n| s.files(&String::from_iter((1..n).map(template)), ""))
    }),
    (PORT_SPAN, |s| s.size("bad-config", |s, n| s.files(&format!("port_span = {n}"), ""))),
    (COPIES, |s| {
        s.size("bad-config", |s, n| s.files(&format!("worlds = ['Pit']\ncopies = {n}"), ""))
    }),
    (QUEUES, |s| {
        s.size("bad-config", |s, n| s.files(&String::from_iter((0..n).map(|n| queue(n, 2))), ""))
    }),
    (MATCH_PLAYERS, |s| s.size("bad-config", |s, n| s.files(&queue(0, n), ""))),
    (TIMEOUT_SECONDS, |s| s.size("bad-config", timeout)),
    (CATALOGUE_NAME_BYTES, |s| {
        s.size("bad-config", |s, n| s.files("", &format!("[currency.{}]", "x".repeat(n))))
    }),
    (STACK, |s| {
        s.size("bad-config", |s, n| s.files("", &format!("[item.sand]\nweight = 0\nstack = {n}")))
    }),
    (CURRENCIES, |s| {
        s.size("bad-config", |s, n| {
            s.files("", &String::from_iter((1..n).map(|n| format!("[currency.c{n}]\n"))))
        })
    }),
    (TILED_DEPTH, |s| {
        s.command(|s, n| s.tiled(&("<group>".repeat(n - 1) + &"</group>".repeat(n - 1))))
    }),
    (PICTURE_PIXELS, |s| {
        s.command(|_, n| format!("map export land land.png --scale 1 --area 0 0 {n} 1"))
    }),
];

fn gift(give: Value) -> Request {
    ("mail-send", json!({"player": "ann", "give": give}))
}

fn into_chest(lot: Value) -> Request {
    ("commit", json!({"moves": [merged(lot, json!({"to": {"container": "chest"}}))]}))
}

/// The next length that a curve can have is three points more.
fn curve(_: &Stage, points: usize) -> Request {
    let points = list((points - 1).next_multiple_of(3) + 1, |x| json!({"x": x, "y": 0, "z": 0}));
    ("d3", json!({"player": "ann", "course": {"points": points, "startTime": 0}}))
}

fn every(period: usize) -> Request {
    (
        "schedule",
        json!({"name": "s", "channel": "c", "every": period, "start": 4_102_444_800_000_u64}),
    )
}

fn template(name: impl std::fmt::Display) -> String {
    format!("[[template]]\nname = '{name}'\nports = '10000-14999'\ncommand = ['true']\n")
}

pub fn queue(name: usize, players: usize) -> String {
    format!("[[queue]]\nname = '{name}'\ntemplate = 'arena'\nmin = {players}\nmax = {players}\n")
}

fn timeout(stage: &Stage, seconds: usize) -> Request {
    let reload = stage.files("", "");
    stage.node().edit_config("\"10m\"", &format!("\"{seconds}s\""));
    reload
}

fn logged_field(stage: &mut Stage) {
    let mut operator = stage.node().operator();
    for (bytes, is_kept) in [(stage.limit.value, true), (stage.limit.value + 1, false)] {
        operator.ok("mail-send", json!({"player": "ann", "data": 1, "reason": body_of(bytes)}));
        let log = operator.ok("operator-log", json!({"limit": 1}));
        assert_eq!(log["actions"][0]["d"]["reason"] == body_of(bytes), is_kept, "{log}");
    }
}

impl Stage {
    /// Writes a Tiled map of three attributes and these contents, and returns the arguments to check it.
    pub fn tiled(&self, contents: &str) -> String {
        let start = r#"<map orientation="orthogonal" tilewidth="1" tileheight="1">"#;
        self.write("map.tmx", [start, contents, "</map>"].concat());
        "map import land map.tmx --dry-run".into()
    }
}
