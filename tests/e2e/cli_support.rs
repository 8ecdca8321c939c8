//! The commands for support, as an operator types them.

use serde_json::{Value, json};

use crate::items::ann_in_a_forest;
use crate::scene::*;
use crate::support::{Mesh, Node, Ran, eventually, merged};
use crate::trade::moving;

/// Runs a command whose arguments have no spaces.
fn run(node: &Node, line: &str) -> Ran {
    node.cli(&Vec::from_iter(line.split(' ')))
}

#[track_caller]
fn json_of(node: &Node, line: &str) -> Value {
    run(node, &format!("{line} --json")).ok().parse().unwrap()
}

#[test]
fn player_search_prints_a_table_or_pages_of_json() {
    let mesh = Mesh::start(ONE);
    let (node, mut zone) = (&mesh["alpha"], mesh["alpha"].world("Forest"));
    zone.ok("login", json!({"player": "7", "name": "Ann"}));
    node.operator().ok("player-put", json!({"player": "8", "name": "Joanna\u{1b}[2J"}));
    let table = run(node, "player-search ann").ok();
    let rows = Vec::from_iter(table.lines().map(|row| Vec::from_iter(row.split_whitespace())));
    assert_eq!(rows[..2], [["PLAYER", "NAME", "ONLINE"], ["7", "Ann", "yes"]]);
    assert!(table.contains("Joanna") && !table.contains('\u{1b}'), "{table}");
    assert!(run(node, "player-search ann -n 1").ok().contains("More match"));
    assert!(run(node, "player-search bob").ok().starts_with("No player"));

    let next = json_of(node, "player-search ann -n 1")["next"].take();
    let rest = json_of(node, &format!("player-search ann --after {}", next.as_str().unwrap()));
    assert_eq!(column(&rest["players"], "player"), ["8"]);
}

#[test]
fn bans_and_mutes_end_at_a_time_in_any_of_its_forms_or_never() {
    let mesh = Mesh::start(ONE);
    let (node, mut operator) = (&mesh["alpha"], mesh["alpha"].operator());
    run(node, "player-ban ann --reason bots").ends(1, &["ann"]);
    operator.ok("player-put", json!({"player": "ann"}));
    let mut stored = || operator.ok("player-belongings", json!({"player": "ann"}));
    assert!(run(node, "player-ban ann --reason bots").ok().contains("is banned for ever"));
    for time in ["2100-01-01", "2100-01-01T00:00:00Z", "4102444800000"] {
        let printed = run(node, &format!("player-mute ann --reason spam --until {time}")).ok();
        assert!(printed.contains("is muted until 2100-01-01T00:00:00Z"), "{printed}");
        assert_eq!(stored()["mute"], json!({"reason": "spam", "until": 4_102_444_800_000_u64}));
    }
    let start = unix_ms();
    assert_eq!(json_of(node, "player-mute ann --reason spam --until 1h")["status"], true);
    let imposed = stored()["mute"]["until"].as_u64().unwrap() - 3_600_000;
    assert!((start..=unix_ms()).contains(&imposed));
    run(node, "player-mute ann --reason spam --until 7").ends(2, &["such as 90m or 7d"]);
    run(node, "player-mute ann --reason spam --until 2020-01-01").ends(1, &["a time to come"]);
    run(node, "player-mute ann").ends(2, &["--reason"]);

    run(node, "player-unmute ann").ok();
    assert_has(&stored(), json!({"ban": {"reason": "bots", "until": null}, "mute": null}));
    run(node, "player-unban ann").ok();
    assert_eq!(stored()["ban"], Value::Null);
}

/// Asserts that some line of `text` has these words, and no others, after its first `skipped`.
#[track_caller]
fn assert_row(text: &str, skipped: usize, row: &str) {
    let has = |line: &str| line.split_whitespace().skip(skipped).eq(row.split(' '));
    assert!(text.lines().any(has), "no {row:?} in\n{text}");
}

#[test]
fn a_lost_wand_is_traced_and_the_player_is_put_back_without_it() {
    let (mesh, mut forest, ann) = ann_in_a_forest();
    let (node, bob) = (&mesh["alpha"], forest.login("bob"));
    let wand = forest.create(&ann, "wand");
    forest.ok("logout", ann.with(json!({"state": "rich"})));
    let history = run(node, "player-history ann").ok();
    let logout = history.lines().find(|line| line.contains("logout")).unwrap();
    let at = logout.split(' ').next().unwrap();

    let ann = forest.login("ann");
    let gift = moving(ann.held(), bob.held(), json!({"item": wand}));
    forest.ok("commit", merged(gift, json!({"reason": "swindle\u{1b}"})));
    forest.grant(&ann, 7);
    forest.ok("logout", ann.with(json!({"state": "poor"})));
    let wand = wand.as_str().unwrap();
    let then = run(node, &format!("player-get ann --at {at}")).ok();
    assert_row(&then, 0, r#"State: "rich""#);
    assert_row(&then, 0, &format!("{wand} wand 1"));
    let passed = format!(r#"1 wand {wand} player "ann" player "bob""#);
    let newest = run(node, &format!("ledger --item {wand} -n 1")).ok();
    assert_row(&newest, 1, &format!(r"{passed} Forest swindle\u{{1b}}"));
    let (_, more) = newest.trim().split_once("add ").unwrap();
    assert!(run(node, &format!("ledger --item {wand} {more}")).ok().contains("(made)"));
    for wrong in ["ledger", "ledger --player ann --container chest", "ledger --item wand"] {
        run(node, wrong).ends(2, &[]);
    }

    let plan = run(node, &format!("player-rollback ann --at {at} --dry-run")).ok();
    assert!(plan.contains("nothing was changed"), "{plan}");
    assert_eq!(json_of(node, "player-get ann")["state"], "poor");
    let done = run(node, &format!("player-rollback ann --at {at}")).ok();
    assert_row(&done, 0, r#"7 coins player "ann" (destroyed)"#);
    assert_row(&done, 0, &passed);
    assert_eq!(json_of(node, "player-get ann")["state"], "rich");
    let log = run(node, "operator-log --player ann").ok();
    assert_eq!(log.matches("player-rollback").count(), 1, "{log}");
}

#[test]
fn mail_send_makes_the_goods_that_it_names() {
    let mesh = Mesh::plan(ONE).items().start();
    let node = &mesh["alpha"];
    node.operator().ok("player-put", json!({"player": "ann"}));
    let goods = "--item wand --item potion=3 --coins 9 --currency gems=2";
    run(node, &format!(r#"mail-send ann --data {{"n":1.50}} {goods} --reason outage"#)).ok();
    let shown = run(node, "player-get ann").ok();
    assert_row(&shown, 1, r#"1 wand, 3 potion, 9 coins, 2 gems {"n":1.50}"#);
    assert_row(&run(node, "ledger --player ann").ok(), 1, r#"2 gems (made) player "ann" outage"#);
    run(node, "mail-send ann").ends(1, &["needs `data`"]);
    for wrong in ["--data sorry", "--item potion=0", "--currency gems"] {
        run(node, &format!("mail-send ann {wrong}")).ends(2, &["such as"]);
    }
}

#[test]
fn audit_goes_through_every_step_and_fails_on_a_finding_until_that_is_accepted() {
    let (mut mesh, mut forest, ann) = ann_in_a_forest();
    let loot = moving(Value::Null, ann.held(), json!({"coins": 1000}));
    forest.ok("commit", merged(loot, json!({"reason": "dragon"})));
    forest.ok("logout", ann.held());
    let node = &mut mesh["alpha"];
    (0..300).for_each(|number| drop(forest.login(&number.to_string())));
    let report = run(node, "audit --since 1h").ok();
    assert!(report.starts_with("Checked 301 players") && report.ends_with("Nothing is wrong.\n"));
    assert_row(&report, 0, "1000 coins ann ann dragon (1000)");
    assert_eq!(json_of(node, "audit --until 1h")["gains"], json!([]));

    node.terminate();
    node.damage_player("ann");
    node.start();
    node.operator().ok("player-put", json!({"player": "ann", "state": 1}));
    for line in ["audit", "audit --json", "audit --accept"] {
        let failed = run(node, line).ends(1, &["the audit has 1 finding"]);
        assert!(failed.stdout.contains("and there should be"), "{failed:?}");
    }
    run(node, "audit").ok();
}

#[test]
fn audit_says_how_many_copies_it_has_compared() {
    let mesh = Mesh::start(THREE);
    eventually("all are compared", || run(&mesh["beta"], "audit").ok().contains("3 copies"));
}
