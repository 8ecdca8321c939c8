//! The trials that fill something first, each with the cap that it needs, in MiB.

use std::io::Write;
use std::net::TcpStream;
use std::time::Instant;

use serde_json::{Value, json};
use zonemesh::model::limits::{self, Limit, named::*};

use super::quick::queue;
use super::stage::{Request, Stage, list, record, spread};
use super::{Trial, closing, keeping, waiting};
use crate::scene::{SLACK, THREE, body_of};
use crate::support::{Answer, PATIENCE, ZONE_TOKEN, eventually_eq, eventually_some, merged};

const HTTP_BODY_TIME: Limit =
    Limit { name: "HTTP_BODY_TIME", value: limits::HTTP_BODY_TIME.as_secs() as usize };
const HTTP_POLL_TIME: Limit =
    Limit { name: "HTTP_POLL_TIME", value: limits::HTTP_POLL_TIME.as_secs() as usize };

pub const TRIALS: &[(Limit, u64, Trial)] = &[
    (PUT_MAIL_BYTES, 128, |s| {
        s.wrapped_size(|_, n| {
            (
                "player-put",
                json!({"player": "bob", "inbox": spread(n, 100, |_, data| json!({"data": data}))}),
            )
        })
    }),
    (MAP_SET_CELLS, 256, |s| {
        s.size("too-large", |_, n| {
            cells(list(n, |n| json!({"x": n % 256, "y": n / 256, "type": 2})))
        })
    }),
    (TERRAIN_CELLS, 256, |s| s.size("too-large", terrain)),
    (MAP_PACKET_BYTES, 128, |s| {
        s.wrapped_size(|_, n| {
            cells(spread(n, 1600, |x, desc| json!({"x": x, "y": 0, "desc": desc})))
        })
    }),
    (SUPER_CELL_BYTES, 128, |s| {
        s.wrapped_size(|_, n| {
            cells(spread(n, 1100, |n, desc| json!({"x": n % 64, "y": n / 64, "desc": desc})))
        })
    }),
    (THINGS_BYTES, 128, |s| {
        s.wrapped_size(|_, n| ("commit", json!({"things": spread(n, 32, |x, data| json!({"map": "land", "thing": x.to_string(), "x": x, "y": 0, "data": data}))})))
    }),
    (CHART_BYTES, 128, |s| s.wrapped_size(|_, n| chart("land", n))),
    (CATALOGUE_BYTES, 512, |s| {
        // Its digest has up to ten digits.
        let most = s.limit.value - s.wrapping(trade_with_catalogue);
        s.refuses("too-large", trade_with_catalogue(s, most + 10));
        s.ok(trade_with_catalogue(s, most - 10));
    }),
    (LINE_PARTY, 128, |s| {
        s.fill(s.limit.value + 1, |_, n| ("login", json!({"player": n})));
        let _cave = s.node().world("Cave");
        s.size("too-large", |_, n| {
            ("line-join", json!({"world": "Cave", "players": list(n, Value::from)}))
        });
    }),
    (PAGE_RECORDS, 128, |s| {
        s.size("too-large", |_, n| {
            ("record-get", json!({"keys": list(n, |n| n.to_string().into())}))
        });
        s.fill(s.limit.value + 1, |_, n| record(n, 2));
        s.page("records", ("record-list", json!({"prefix": "", "limit": 9999})));
    }),
    (PAGE_SCORES, 128, |s| {
        s.fill(s.limit.value + 1, |_, n| {
            ("score-set", json!({"board": "b", "player": n, "score": n}))
        });
        s.page("scores", ("score-top", json!({"board": "b", "limit": 9999})));
    }),
    (PAGE_SHARED, 128, |s| {
        s.size("too-large", |_, n| {
            import(list(n, |n| json!({"record": {"key": format!("k{n}"), "value": 1}})))
        });
        s.fill(s.limit.value + 1, |_, n| record(n, 2));
        s.page("entries", ("shared-export", json!({})));
    }),
    (PAGE_FOUND, 128, |s| {
        s.fill(s.limit.value + 1, |_, n| ("login", json!({"player": format!("p{n}")})));
        s.page("players", ("player-search", json!({"text": "p", "limit": 9999})));
    }),
    (PAGE_LEDGER, 128, |s| {
        s.fill(s.limit.value + 1, grant);
        s.page("entries", ("ledger", json!({"player": "ann", "limit": 9999})));
    }),
    (PAGE_ACTIONS, 128, |s| {
        s.zone = s.node().operator();
        s.fill(s.limit.value + 1, |_, n| ("player-put", json!({"player": n})));
        s.page("actions", ("operator-log", json!({"limit": 9999})));
    }),
    (PAGE_ITEMS, 128, |s| {
        let kinds = Vec::from_iter((0..=s.limit.value).map(|n| format!("k{n}")));
        let items = kinds.iter().map(|kind| format!("[item.{kind}]\nweight = 0\nprice = 1\n"));
        s.ok(s.files("", &format!("{}[shop.Mall]\nstock = {kinds:?}", String::from_iter(items))));
        s.page("items", ("shop-list", json!({"shop": "Mall", "limit": 9999})));
    }),
    (PAGE_OFFERS, 128, |s| {
        let makers = [s.ann.clone(), s.zone.login("bob")];
        makers.iter().for_each(|maker| s.zone.grant(maker, 9999));
        let terms = json!({"market": "Bazaar", "give": [{"coins": 1}], "want": [{"kind": "ore"}], "ttl": 600_000});
        s.fill(s.limit.value + 1, |_, n| ("offer-create", makers[n % 2].with(terms.clone())));
        s.page("offers", ("offer-list", json!({"market": "Bazaar", "limit": 9999})));
    }),
    (PAGE_SCHEDULES, 128, |s| {
        s.fill(s.limit.value + 1, |_, n| ("schedule", schedule(n)));
        s.page("schedules", ("schedule-list", json!({"limit": 9999})));
    }),
    (MAPS, 256, |s| {
        s.fill(s.limit.value - 1, |_, n| ("map-create", json!({"map": n.to_string()})));
        s.refuses("over-limit", ("map-create", json!({"map": "one more"})));
    }),
    (ALL_CHARTS_BYTES, 512, |s| {
        // Each has a little less than a sixteenth.
        (0..16).for_each(|n| drop(s.ok(chart(&n.to_string(), 2_000_000))));
        s.refuses("over-limit", chart("one more", 2_000_000));
    }),
    (IMPORT_BYTES, 1024, imports),
    (SHOP_ITEMS, 256, |s| s.count(100, |first, count| import(list(count, |n| stock(first + n))))),
    (QUEUED_PLAYERS, 256, |s| {
        // No parties of 250 add up to a match.
        s.ok(s.files(&queue(0, 256), ""));
        s.count(250, |first, count| {
            ("match-join", json!({"queue": "0", "players": list(count, |n| (first + n).into())}))
        });
    }),
    (ROLLBACK_ENTRIES, 256, rollback),
    (STATUS_LINES, 128, lines),
    (LOG_READS, 256, |s| {
        let world = s.ok(("world-start", json!({"template": "arena", "key": "k"})))["world"].take();
        s.at_once(("instance-log", json!({"world": world})));
    }),
    (LOG_READ_BYTES, 128, long_log),
    (ENDED_LOGS, 256, ended_logs),
    (WAITING_STARTS, 256, waiting_starts),
    (BACKUP_FOLDERS, 128, backup_folders),
    (INBOX_BYTES, 128, |s| {
        let most = s.limit.value / limits::LETTER_BYTES;
        s.fill(most + 1, |_, _| letter("ann"));
        eventually_eq(|| s.zone.inbox(&s.ann).as_array().unwrap().len(), most);
        s.node().wait_for_mail("ann", most + 1);
    }),
    (MAILBOX_BYTES, 128, |s| {
        s.ok(("player-put", json!({"player": "bob"})));
        s.fill(s.limit.value / limits::LETTER_BYTES, |_, _| letter("bob"));
        s.refuses("over-limit", letter("bob"));
    }),
    (JOURNAL_BYTES, 1024, |s| {
        without_vault(s, |s, _| {
            (
                "save",
                json!({"players": [s.ann.with(json!({"state": body_of(limits::BODY_BYTES)}))]}),
            )
        })
    }),
    (REQUEST_BACKLOG_BYTES, 512, |s| {
        without_vault(s, |_, n| {
            ("schedule", merged(schedule(n), json!({"data": body_of(limits::BODY_BYTES)})))
        })
    }),
    (CSV_BYTES, 2048, |s| {
        s.command(|s, n| {
            s.write("map.csv", format!("x,y,id\n0,0,{}", "7".repeat(n - 11)));
            "map import land map.csv --dry-run".into()
        })
    }),
    (TILED_BYTES, 3072, |s| s.command(|s, n| s.tiled(&" ".repeat(n - 65)))),
    (TILED_ELEMENTS, 2048, |s| s.command(|s, n| s.tiled(&"<a/>".repeat(n - 4)))),
    (HTTP_BODY_TIME, 128, slow_body),
    (HTTP_POLL_TIME, 128, long_poll),
    (closing::TIME, 128, closing::last_bytes),
    (CLOSING_CONNECTIONS, 256, closing::too_many),
    (CUPID_CONNECTIONS, 256, closing::cupid_crowd),
    (STORE_CACHE_BYTES, 128, keeping::pages),
    (KEPT_BATCHES, 128, keeping::batches),
    (QUARANTINED_RECORDS, 128, keeping::quarantine),
    (VAULT_LOG_BYTES, 256, keeping::log),
    (VAULT_READ_BYTES, 1024, waiting::reads),
    (REQUEST_BACKLOG_BYTES, 1024, waiting::reads_of_a_peer),
];

fn cells(cells: Value) -> Request {
    ("map-set", json!({"map": "land", "cells": cells}))
}

fn terrain(_: &Stage, cells: usize) -> Request {
    let width = (1..=1024).rfind(|width| cells.is_multiple_of(*width));
    ("map-terrain", json!({"map": "land", "x": 0, "y": 0, "width": width, "types": vec![2; cells]}))
}

fn chart(map: &str, bytes: usize) -> Request {
    let types = spread(bytes, 1100, |n, npc| json!({"type": 100 + n, "name": "t", "npc": npc}));
    ("map-create", json!({"map": map, "types": types}))
}

fn import(entries: Value) -> Request {
    ("shared-import", json!({"entries": entries}))
}

fn stock(id: usize) -> Value {
    json!({"stock": {"shop": "0".repeat(32), "item": {"item": format!("{:016x}", id + 1), "kind": "shirt"}}})
}

fn schedule(name: usize) -> Value {
    json!({"name": name.to_string(), "channel": "c", "at": 4_102_444_800_000_u64})
}

fn grant(stage: &Stage, _: usize) -> Request {
    ("coins-grant", stage.ann.with(json!({"coins": 1})))
}

/// The catalogue has `bytes` in the names of an avatar's grips.
fn trade_with_catalogue(stage: &Stage, bytes: usize) -> Request {
    let grips = spread(bytes, 50_000, |_, name| name.into());
    let (command, d) = stage.files("", &format!("[avatar.hydra]\ncapacity = 1\ngrips = {grips}"));
    stage.node().operator().ok(command, d);
    ("commit", json!({"moves": [{"to": {"container": "chest"}, "coins": 1}]}))
}

/// An import is counted at a little more than the data of its things.
fn imports(stage: &mut Stage) {
    let (mut import, parts) = (Value::Null, stage.limit.value / limits::BODY_BYTES);
    let part = |n: usize, import| {
        let thing = json!({"thing": n.to_string(), "kind": "object", "x": 64 * n, "y": 0, "data": body_of(limits::BODY_BYTES)});
        ("map-import", json!({"map": "land", "import": import, "things": [thing]}))
    };
    for n in 1..parts {
        import = stage.ok(part(n, import))["import"].take();
    }
    stage.refuses("over-limit", part(parts, import));
}

fn rollback(stage: &mut Stage) {
    stage.zone.ok("logout", stage.ann.with(json!({"state": 1})));
    let at = eventually_some("the version is kept", || {
        stage.zone.ok("player-history", json!({"player": "ann"}))["versions"][0]["at"].as_u64()
    });
    let request = ("player-rollback", json!({"player": "ann", "at": at, "dry_run": true}));
    stage.ann = stage.zone.login("ann");
    stage.fill(stage.limit.value, grant);
    stage.ok(request.clone());
    stage.fill(1, grant);
    stage.refuses("over-limit", request);
}

fn lines(stage: &mut Stage) {
    let mut zone = stage.node().zone();
    for n in 0..=stage.limit.value {
        let (world, waiting) = (n.to_string(), format!("waiting {n}"));
        zone.register(&world, json!({"capacity": 1}));
        zone.ok("login", json!({"player": n, "world": world}));
        stage.zone.login(&waiting);
        stage.ok(("line-join", json!({"world": world, "players": [waiting]})));
    }
    eventually_eq(|| zone.status()["lines"].as_array().unwrap().len(), stage.limit.value);
}

fn long_log(stage: &mut Stage) {
    let most = stage.limit.value;
    let talk = format!("head -c {most} /dev/zero | tr -c x x; echo; echo up");
    stage.node().edit_config("echo up", &talk);
    stage.ok(("reload", json!({})));
    let world = stage.ok(("world-start", json!({"template": "arena", "key": "k"})))["world"].take();
    let log = stage.ok(("instance-log", json!({"world": world})));
    let text = log["text"].as_str().unwrap().trim_end();
    assert!(text.ends_with("x\nup") && (most - 2..=most).contains(&text.len()), "{}", text.len());
}

fn ended_logs(stage: &mut Stage) {
    for key in 0..=stage.limit.value {
        let start = ("world-start", json!({"template": "arena", "key": key.to_string()}));
        let world = stage.ok(start)["world"].take();
        stage.ok(("world-stop", json!({"world": world})));
    }
    eventually_eq(|| stage.node().instances().len(), 0);
    let logs = || std::fs::read_dir(stage.node().state().join("logs")).unwrap().count();
    eventually_eq(logs, stage.limit.value);
}

fn waiting_starts(stage: &mut Stage) {
    stage.node().edit_config("log = 'up'", "log = 'never'");
    stage.ok(("reload", json!({})));
    let (mut zone, start) = (stage.node().zone(), json!({"template": "arena", "key": "k"}));
    (0..stage.limit.value).for_each(|_| _ = zone.send("world-start", start.clone()));
    zone.ok("ping", json!({}));
    assert!(!zone.readable_within(std::time::Duration::from_millis(1)));
    stage.refuses("over-limit", ("world-start", start));
}

fn backup_folders(stage: &mut Stage) {
    for n in 0..=stage.limit.value {
        std::fs::create_dir(stage.node().folder().join(format!("b{n}"))).unwrap();
        stage.node().cli(&["backup", &format!("b{n}/game")]).ok();
    }
    let list = std::fs::read(stage.node().state().join("backup-folders.json")).unwrap();
    let folders: Vec<String> = serde_json::from_slice(&list).unwrap();
    assert!(folders.len() == stage.limit.value && folders.last().unwrap().ends_with("/b1"));
}

/// With its envelope, it counts as `LETTER_BYTES`.
fn letter(to: &str) -> Request {
    ("mail-send", json!({"player": to, "data": body_of(limits::LETTER_BYTES - 192)}))
}

/// For what waits while the vault has no majority. Each request has a MiB, and a little more.
fn without_vault(stage: &mut Stage, request: fn(&Stage, usize) -> Request) {
    *stage = Stage::among(THREE, stage.limit, stage.cap_mib);
    ["beta", "gamma"].into_iter().for_each(|node| stage.mesh[node].kill());
    let most = stage.limit.value / limits::BODY_BYTES;
    let ids = Vec::from_iter((0..=most).map(|n| {
        let (command, d) = request(stage, n);
        stage.zone.send(command, d)
    }));
    let failure = stage.zone.reply_err(ids[most], "over-limit");
    stage.expect_advice(failure["message"].as_str().unwrap());
    stage.mesh["beta"].start();
    ids[..most - 1].iter().for_each(|id| drop(stage.zone.reply_ok(*id)));
}

/// Sends the start of a request, and gives the answer, which must come after `limit` seconds.
fn answer_in_time(stage: &Stage, request: &str) -> Answer {
    let (mut socket, started) = (TcpStream::connect(stage.web.address()).unwrap(), Instant::now());
    socket.write_all(request.as_bytes()).unwrap();
    socket.set_read_timeout(Some(2 * PATIENCE)).unwrap();
    socket.peek(&mut [0]).unwrap();
    let late = started.elapsed().as_secs_f64() - stage.limit.value as f64;
    assert!((0.0..SLACK.as_secs_f64()).contains(&late), "{late} s late");
    Answer::read(socket).unwrap()
}

fn slow_body(stage: &mut Stage) {
    let head = format!("POST /v1/ping HTTP/1.1\r\nAuthorization: Bearer {ZONE_TOKEN}\r\n");
    answer_in_time(stage, &(head + "Content-Length: 2\r\n\r\n{")).refused(408, "timeout");
}

fn long_poll(stage: &mut Stage) {
    let session = stage.web.post("/v1/sign-in", ZONE_TOKEN, "{}").ok()["session"].take();
    let session = session.as_str().unwrap();
    let poll =
        format!("GET /v1/events?wait=99000 HTTP/1.1\r\nAuthorization: Bearer {session}\r\n\r\n");
    assert_eq!(answer_in_time(stage, &poll).ok()["events"], json!([]));
}
