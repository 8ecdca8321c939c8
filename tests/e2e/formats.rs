//! Files that earlier releases wrote, which every later one must still open. See `tests/fixtures`.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::contents;
use crate::scene::{ONE, THREE, assert_has, column};
use crate::support::{MariaDb, Mesh, Node, Player, database_url, eventually};

const FORMATS: [&str; 1] = ["2"];
pub const STORES: [&str; 2] = ["node.db", "vault.db"];
const STATE: &str = r#"{"gold":12,"name":"Zoë"}"#;

pub fn fixture(format: &str, name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/format-{format}/{name}"))
}

pub fn with_stores(format: &str, stores: &[&str]) -> Mesh {
    let mesh = Mesh::plan(ONE).items().build();
    let state = mesh["alpha"].state();
    fs::create_dir(&state).unwrap();
    for store in stores {
        fs::write(state.join(store), fs::read(fixture(format, store)).unwrap()).unwrap();
    }
    mesh
}

fn expect_players(node: &Node) {
    let mut forest = node.zone_of_run("fixture");
    let bob = Player::of(&forest.register("Forest", json!({}))["players"][0]);
    forest.send_op("bob's login", "login", json!({"player": "bob"}));
    // The reply is the one that was stored, from before today's schema, so it is read as it is.
    assert_eq!(Player::of(&forest.read_text().unwrap().parse().unwrap()), bob);
    assert_eq!(forest.ok("load", json!({"player": "bob"}))["state"], "in a world");
    let ann = forest.ok("login", json!({"player": "ann"}));
    assert_eq!((ann["state"].to_string(), &ann["last"]["x"]), (STATE.into(), &json!(3)));
    node.cli(&["status"]).ok();
}

fn expect_services(node: &Node) {
    let bob = node.operator().ok("player-belongings", json!({"player": "bob"}));
    assert_eq!(bob["inventory"]["items"][0]["slot"]["point"], "right hand");
    assert_eq!(bob["inbox"][0]["data"], "unread");
    assert_eq!(crate::search::found(&mut node.operator(), "NN"), ["ann"]);
    contents::expect_filled(node);
    contents::spend(node);
    contents::expect_spent(node);
    assert_ne!(node.expect_clean_audit()["checked"]["items"], 0);
}

#[test]
fn a_node_starts_with_stores_of_each_format() {
    for format in FORMATS {
        let mut mesh = with_stores(format, &STORES);
        mesh.start_all();
        expect_players(&mesh["alpha"]);
        expect_services(&mesh["alpha"]);
    }
}

#[test]
fn a_ban_of_format_2_holds_and_has_no_reason() {
    let mut mesh = with_stores("2", &STORES);
    let ban = r#"{"muted_until":0,"banned_until":4000000000000,"version":1}"#;
    for store in STORES {
        let db = rusqlite::Connection::open(mesh["alpha"].state().join(store)).unwrap();
        db.execute("INSERT INTO sanctions VALUES ('ann', ?1)", [ban]).unwrap();
    }
    mesh.start_all();
    let refusal = mesh["alpha"].world("Town").err("login", json!({"player": "ann"}), "banned");
    assert_has(&refusal, json!({"until": 4_000_000_000_000_u64, "reason": ""}));
}

#[test]
fn a_player_whose_login_was_in_the_vaults_outbox_is_not_said_to_be_recovered() {
    let mut mesh = with_stores("2", &STORES);
    let vault = rusqlite::Connection::open(mesh["alpha"].state().join("vault.db")).unwrap();
    // No node has either of them. Only Ann's record is known not to have left.
    let logins = "
        UPDATE players SET entry = json_set(entry, '$.resting', json('false'))
            WHERE player IN ('ann', 'seller');
        INSERT INTO parcels SELECT '656a80b67b18f25b', 1, json_object('tag', 1, 'cargo',
            json_object('login', json_object('login', 1, 'record', entry -> 'record')))
            FROM players WHERE player = 'ann'";
    vault.execute_batch(logins).unwrap();
    drop(vault);
    mesh.start_all();
    let mut town = mesh["alpha"].world("Town");
    town.expect_login("ann", STATE.parse().unwrap(), false);
    town.expect_login("seller", json!("sold out"), true);
}

/// The mesh of `format-2-mesh`, with its stores. No node has been started.
fn old_mesh() -> Mesh {
    let mesh = Mesh::plan(THREE).items().timeout("recall", "500ms").build();
    for node in &mesh.nodes {
        fs::create_dir(node.state()).unwrap();
        fs::copy(fixture("2-mesh", &format!("{}.db", node.name)), node.state().join("node.db"))
            .unwrap();
    }
    fs::copy(fixture("2-mesh", "vault.db"), mesh["alpha"].state().join("vault.db")).unwrap();
    mesh
}

#[test]
fn a_mesh_is_upgraded_with_players_in_worlds_seats_and_outboxes_and_with_unposted_letters() {
    let mut mesh = old_mesh();
    mesh["alpha"].start();
    mesh["gamma"].start();
    let mut town = mesh["alpha"].world("Town");
    eventually("the vault serves", || town.status()["upgrading"] == true);
    town.expect_login("forced", json!("current"), false);
    for player in ["online", "moving", "leaving", "newcomer"] {
        town.err("login", json!({"player": player, "force": true}), "player-unreachable");
    }
    mesh["alpha"].cli(&["status"]).ends(1, &["the upgrade is not complete"]);
    let old = rusqlite::Connection::open(mesh["alpha"].state().join("replaced-format-2/vault.db"));
    assert_eq!(old.unwrap().pragma_query_value(None, "user_version", |row| row.get(0)), Ok(2));
    // An upgrade that is interrupted goes on.
    mesh.nodes.iter_mut().filter(|node| node.is_running()).for_each(Node::kill);
    mesh.start_all();

    let mut forest = mesh["beta"].zone_of_run("Forest");
    eventually("the upgrade is complete", || forest.status()["upgrading"] == false);
    let online = Player::of(&forest.register("Forest", json!({}))["players"][0]);
    assert_eq!(forest.ok("load", json!({"player": online.id}))["state"], "in a world");
    assert_eq!(forest.inventory(&online)["coins"], 6);
    forest.save(&online, json!("upgraded"));
    let mut pit = mesh["gamma"].zone_of_run("Pit");
    pit.register("Pit", json!({}));
    assert_eq!(pit.claim(&json!("638adfff571b4c3e7515cbd757a0882d"))["state"], "in a seat");
    forest.expect_login("moving", json!("between two nodes"), false);
    forest.expect_login("leaving", json!("on the way home"), false);
    let resting = forest.expect_login("resting", json!("at rest"), false);
    assert_eq!(column(&forest.inbox(&resting), "data"), ["unposted"]);
    assert_eq!(forest.inventory(&resting)["coins"], 3);
    let mut operator = mesh["beta"].operator();
    assert_eq!(crate::search::found(&mut operator, "ving"), ["moving", "leaving"]);
    let kept = operator.ok("quarantine-list", json!({}))["records"].take();
    assert_eq!(column(&kept, "player"), ["forced"]);
    assert_eq!(operator.ok("player-get", Player::of(&kept[0]).held())["state"], "stranded");
    mesh["gamma"].expect_clean_audit();
}

#[test]
fn an_upgrade_ends_without_a_node_that_is_forgotten() {
    let mut mesh = old_mesh();
    mesh["alpha"].start();
    mesh["gamma"].start();
    let mut town = mesh["alpha"].world("Town");
    eventually("the vault serves", || town.status()["upgrading"] == true);
    let listed = fs::read(mesh["alpha"].config()).unwrap();
    mesh["alpha"].cli(&["peer", "forget", "beta", "--yes"]).ok();
    eventually("the upgrade is complete", || town.status()["upgrading"] == false);
    town.expect_login("leaving", json!("on the way home"), false);
    // Saying it twice changes nothing.
    mesh["alpha"].cli(&["peer", "forget", "beta", "--yes"]).ok();

    // What it brings later may be half of a trade.
    fs::write(mesh["alpha"].config(), listed).unwrap();
    mesh["alpha"].cli(&["reload"]).ok();
    mesh.start_all();
    let mut operator = mesh["alpha"].operator();
    eventually("it is set aside", || {
        operator.call("quarantine-list", json!({})).to_string().contains("online")
    });
    town.expect_login("online", json!("copied"), true);
}

#[test]
fn a_backup_of_format_1_without_a_vault_is_read_and_not_restored() {
    let (mesh, backup) = (Mesh::plan(ONE).build(), fixture("2-mesh", "beta.backup"));
    let backup = backup.to_str().unwrap();
    mesh["alpha"].cli(&["restore", backup]).ends(1, &["has no vault", "players export --from"]);
    let lines = mesh["alpha"].cli(&["players", "export", "--from", backup]).ok();
    assert!(
        ["between two nodes", "in a world", "unposted"].iter().all(|it| lines.contains(it)),
        "{lines}"
    );
}

#[test]
fn a_backup_of_each_format_is_restored() {
    for format in FORMATS {
        let mut mesh = Mesh::plan(ONE).items().build();
        let node = &mut mesh["alpha"];
        node.cli(&["restore", fixture(format, "alpha.backup").to_str().unwrap()]).ok();
        node.start();
        let mut forest = node.world("Forest");
        forest.expect_login("ann", STATE.parse().unwrap(), true);
        forest.expect_login("bob", json!("in a world"), true);
        forest.expect_login("cat", json!("in a seat"), true);
        expect_services(node);
    }
}

#[test]
fn stores_of_each_format_end_up_with_the_tables_of_new_ones() {
    let tables = |path: &Path| {
        let db = rusqlite::Connection::open(path).unwrap();
        let query = "SELECT group_concat(sql, ';' ORDER BY name) FROM sqlite_schema";
        let sql: String = db.query_one(query, [], |row| row.get(0)).unwrap();
        Vec::from_iter(sql.split_whitespace()).join(" ")
    };
    let after_a_run = |mut mesh: Mesh| {
        let node = &mut mesh["alpha"];
        node.start();
        assert!(node.terminate().success());
        STORES.map(|store| tables(&node.state().join(store)))
    };
    let new = after_a_run(Mesh::plan(ONE).build());
    for format in FORMATS {
        let old = after_a_run(with_stores(format, &STORES));
        assert_eq!(new, old, "a change of the tables needs a migration from format {format}");
    }
}

#[test]
#[ignore = "needs MariaDB"]
fn a_database_of_schema_1_is_served_and_ends_up_with_the_tables_of_a_new_one() {
    let server = MariaDb::start();
    server.sql(&format!("USE game;\nsource {}", fixture("2", "schema-1.sql").display()));
    let url = database_url(server.address());
    let mut mesh = with_stores("2", &["node.db"]);
    mesh.use_database(&url, &[]);
    mesh.start_all();
    expect_players(&mesh["alpha"]);
    expect_services(&mesh["alpha"]);

    let mut new = Mesh::plan(ONE).build();
    new.use_database(&url, &[]);
    new["alpha"].edit_config("standby", "prefix = 'fresh_'\nstandby");
    new.start_all();
    let [new, old] = ["fresh_", "zonemesh_"].map(|prefix| {
        let tables = server.sql(&format!("SHOW TABLES FROM game LIKE '{prefix}%'"));
        let shown = tables.lines().map(|table| format!("SHOW CREATE TABLE game.{table};"));
        server.sql(&String::from_iter(shown)).replace(prefix, "")
    });
    assert_eq!(new, old, "a change of the tables needs a migration");
}
