//! Names that look the same are the same name, and those that were stored before that keep working.

use std::fs;

use serde_json::{Value, json};

use crate::formats::{STORES, fixture, with_stores};
use crate::scene::*;
use crate::support::{MariaDb, Mesh, Node, Player, Zone, database_url, eventually_eq};

const TWINS: [&str; 7] = [
    "Red Ann ",
    "Red  Ann",
    "Red\u{a0}Ann",
    "Red \u{200b}Ann",
    "Red\nAnn",
    "Ｒｅｄ Ａｎｎ\u{7}",
    "Red \u{410}nn",
];
const BLANKS: [&str; 3] = [" ", "\u{200b}\n", "\u{3164}"];

#[test]
fn nobody_gets_a_name_that_looks_like_that_of_another_player() {
    let mesh = Mesh::start(ONE);
    let mut forest = mesh["alpha"].world("Forest");
    forest.ok("login", json!({"player": "ann", "name": "Red Ann"}));
    for name in TWINS {
        forest.err("login", json!({"player": "eve", "name": name}), "name-taken");
        assert_eq!(forest.ok("player-find", json!({"name": name}))["player"], "ann");
    }
    forest.err("login", json!({"player": "eve", "name": "\u{202e}nnA deR"}), "bad-request");
    for name in ["RedAnn", "Красная Анна", "赤毛のアン", "آن\u{200c}شرلی", "👩\u{200d}🚀", "👩🚀"]
    {
        assert_eq!(forest.ok("login", json!({"player": name, "name": name}))["name"], name);
    }
}

#[test]
fn an_id_is_exact_text_and_gives_a_name_that_is_free() {
    let mesh = Mesh::start(ONE);
    let mut forest = mesh["alpha"].world("Forest");
    for (player, name) in [("ann", "ann"), ("ann ", "ann-2"), (" ", "-2"), ("\n", "-3")] {
        let reply = forest.ok("login", json!({"player": player}));
        assert_has(&reply, json!({"player": player, "name": name}));
    }
}

#[test]
fn worlds_and_channels_that_look_the_same_are_one_on_every_node() {
    let mesh = Mesh::start(&["alpha", "beta"]);
    let (mut first, mut second) = (mesh["alpha"].world("Red Ann"), mesh["beta"].zone());
    mesh.wait_for_world("Red Ann");
    first.subscribe("Red Ann");
    for twin in TWINS {
        second.err("world-register", json!({"world": twin, "address": "a:1"}), "world-taken");
        second.ok("publish", json!({"channel": twin, "data": twin}));
        assert_has(&first.event("message"), json!({"channel": "Red Ann", "data": twin}));
    }
}

#[test]
fn nothing_new_gets_a_blank_name() {
    let mesh = Mesh::plan(ONE).items().start();
    let mut forest = mesh["alpha"].world("Forest");
    for blank in BLANKS {
        for (command, d) in [
            ("login", json!({"player": "eve", "name": blank})),
            ("ticket-issue", json!({"player": "eve", "name": blank, "world": "Forest"})),
            ("world-register", json!({"world": blank, "address": "a:1"})),
            ("subscribe", json!({"channel": blank})),
            ("publish", json!({"channel": blank, "data": 1})),
            ("map-create", json!({"map": blank})),
            ("schedule", json!({"name": blank, "channel": "bank", "every": 60_000})),
        ] {
            let refusal = forest.err(command, d, "bad-request");
            assert!(refusal["message"].as_str().unwrap().contains("is blank; use"), "{refusal}");
        }
        forest.err("shop-list", json!({"shop": blank}), "no-such-shop");
    }
}

const FIXTURE: &str = "2-twins";

/// A node that is not started yet, with some of the fixture's stores and with its catalogue.
fn upgraded(stores: &[&str]) -> Mesh {
    let mesh = with_stores(FIXTURE, stores);
    let path = mesh["alpha"].folder().join("items.toml");
    let sword = "[item.\"long  sword\"]\nweight = 1\nprice = 5\n";
    fs::write(&path, fs::read_to_string(&path).unwrap() + sword).unwrap();
    mesh
}

fn expect_players(zone: &mut Zone) {
    for name in ["RED  ANN", "Bob", "Cat"] {
        zone.err("login", json!({"player": "eve", "name": name}), "name-taken");
    }
    let names = [
        "Red Ann ",
        "Red Ann",
        "Red\u{a0}Ann",
        "Red\nAnn",
        " ",
        "\u{200b}",
        "Ｂｏｂ",
        "\u{421}at",
        "  ",
    ];
    for (player, name) in ["a", "b", "c", "d", "e", "f", "g", "h", "  "].into_iter().zip(names) {
        assert_eq!(zone.ok("player-lookup", json!({"name": name}))["player"], player);
        let reply = zone.ok("login", json!({"player": player, "name": name}));
        assert_has(&reply, json!({"name": name, "state": player}));
    }
    assert_eq!(zone.ok("player-find", json!({"name": "red ann"}))["player"], "b");
}

fn expect_worlds(zone: &mut Zone) {
    zone.register("Old  Mill", json!({}));
    zone.ok("world-save", json!({"world": "Old  Mill", "state": "saved", "version": 1}));
    for (world, state) in
        [("Old Mill", "Old Mill"), ("Old  Mill", "saved"), ("Lone Hut", "Lone  Hut"), (" ", " ")]
    {
        assert_eq!(zone.ok("world-load", json!({"world": world}))["state"], state);
    }
}

fn expect_schedules(zone: &mut Zone) {
    let (mut listed, mut after) = (Vec::new(), Value::Null);
    while listed.is_empty() || !after.is_null() {
        let mut page = zone.ok("schedule-list", json!({"limit": 1, "after": after}));
        listed.extend(column(&page["schedules"], "data"));
        after = page["next"].take();
    }
    assert_eq!(listed, [" ", "Pay  Day", "Pay Day", "Rent  Day"]);
    zone.subscribe("bank");
    zone.ok("schedule", json!({"name": "Pay  Day", "channel": "bank", "every": 100}));
    for _ in 0..2 {
        assert_eq!(zone.event("tick")["name"], "Pay  Day");
    }
    for name in ["Pay  Day", "Pay Day", "rent day", " "] {
        assert_eq!(zone.ok("unschedule", json!({"name": name}))["removed"], true, "{name:?}");
    }
    assert_eq!(zone.ok("schedule-list", json!({}))["schedules"], json!([]));
}

fn expect_maps_and_shops(zone: &mut Zone) {
    let refusal = zone.err("map-create", json!({"map": "land "}), "bad-request");
    assert!(refusal["message"].as_str().unwrap().contains(r#"now named "land-2""#), "{refusal}");
    for (shop, kind) in [
        (json!({"map": "land", "x": 1, "y": 1}), "wand"),
        (json!({"map": "land-2", "x": 1, "y": 1}), "shirt"),
        (json!({"map": "far land", "x": 1, "y": 1}), "torch"),
        (json!({"shop": "Old Forge"}), "wand"),
        (json!({"shop": "Old  Forge"}), "shirt"),
    ] {
        assert_eq!(column(&zone.ok("shop-list", shop)["items"], "kind"), [kind]);
    }
    let buyer = zone.login("buyer");
    zone.grant(&buyer, 5);
    zone.ok("shop-buy", buyer.with(json!({"shop": "Armoury ", "kind": "long sword"})));
    eventually_eq(|| column(&zone.inventory(&buyer)["items"], "kind"), ["long  sword"]);
}

fn expect_all_in_the_vault(node: &Node) {
    let checks = [expect_players, expect_worlds, expect_schedules, expect_maps_and_shops];
    for (number, expect) in checks.into_iter().enumerate() {
        expect(&mut node.world(&format!("Market {number}")));
    }
}

fn restore(node: &mut Node, backup: &str) {
    node.cli(&["restore", backup]).ok();
    node.start();
    node.cli(&["vault", "adopt", "--yes"]).ok();
}

#[test]
fn twins_in_stores_of_format_2_keep_what_is_theirs() {
    let mut mesh = upgraded(&STORES);
    mesh.start_all();
    expect_all_in_the_vault(&mesh["alpha"]);
    mesh["alpha"].wait_for_log(r#"the map "land " is now named "land-2""#);
}

#[test]
fn of_two_registered_twins_the_older_resumes_and_the_players_of_the_other_go_to_rest() {
    let mut mesh = upgraded(&STORES);
    mesh["alpha"].edit_config("[timeouts]", "[timeouts]\nresume = \"5s\"");
    mesh["alpha"].start();
    let (mut first, mut second) =
        (mesh["alpha"].zone_of_run("first"), mesh["alpha"].zone_of_run("second"));
    let players = first.register("Forest", json!({}))["players"].take();
    assert_eq!((Player::of(&players[0]).id, &players[1]), ("in the first".into(), &Value::Null));
    second.err("world-register", json!({"world": "Forest ", "address": "a:1"}), "world-taken");
    mesh["alpha"].wait_for_stored("in the second", &json!("in the second"), true);
}

#[test]
fn twins_in_a_backup_keep_what_is_theirs() {
    let mut mesh = upgraded(&[]);
    restore(&mut mesh["alpha"], fixture(FIXTURE, "alpha.backup").to_str().unwrap());
    expect_all_in_the_vault(&mesh["alpha"]);
}

/// A map that cannot be read stops the upgrade, when all else has been changed.
#[test]
fn an_upgrade_that_breaks_off_changes_nothing_and_is_made_again() {
    let mut mesh = upgraded(&STORES);
    let node = &mut mesh["alpha"];
    let vault = node.state().join("vault.db");
    let open = || rusqlite::Connection::open(&vault).unwrap();
    let keys = || -> String {
        let query = "SELECT user_version || (SELECT group_concat(folded_name) FROM players)
            || (SELECT group_concat(key) FROM shelves) FROM pragma_user_version";
        open().query_one(query, [], |row| row.get(0)).unwrap()
    };
    let before = keys();
    let set_maps = |value: &str| {
        let update =
            format!("UPDATE shelves SET value = CAST({value} AS BLOB) WHERE shelf = 'maps'");
        open().execute_batch(&update).unwrap();
    };
    set_maps("'!' || value");
    node.spawn();
    assert!(!node.wait_for_exit().success());
    assert_eq!(keys(), before);
    assert!(node.log().contains("the store cannot be upgraded"));
    set_maps("substr(value, 2)");
    node.start();
    expect_all_in_the_vault(node);
}

#[test]
#[ignore = "needs MariaDB"]
fn twins_in_a_database_of_schema_1_keep_what_is_theirs_and_so_in_a_backup_of_it() {
    let server = MariaDb::start();
    server.sql(&format!("USE game;\nsource {}", fixture(FIXTURE, "schema-1.sql").display()));
    let mut mesh = upgraded(&["node.db"]);
    mesh.use_database(&database_url(server.address()), &[]);
    let backup = server.folder().join("before.backup");
    mesh["alpha"].cli(&["backup", backup.to_str().unwrap()]).ok();

    let keys =
        "SELECT version FROM game.zonemesh_store; SELECT hex(item) FROM game.zonemesh_shelves;
        SELECT hex(folded_name) FROM game.zonemesh_players";
    let before = server.sql(keys);
    server.sql("ALTER TABLE game.zonemesh_store ADD CONSTRAINT broken_off CHECK (version = 1)");
    mesh["alpha"].start();
    mesh["alpha"].wait_for_log("broken_off");
    assert_eq!(server.sql(keys), before);
    server.sql("ALTER TABLE game.zonemesh_store DROP CONSTRAINT broken_off");
    mesh["alpha"].wait_for_log(r#"the map "land " is now named "land-2""#);
    mesh.settle();
    expect_all_in_the_vault(&mesh["alpha"]);

    let mut in_file = upgraded(&[]);
    restore(&mut in_file["alpha"], backup.to_str().unwrap());
    expect_all_in_the_vault(&in_file["alpha"]);
}
