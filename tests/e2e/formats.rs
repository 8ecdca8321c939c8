//! Files that earlier releases wrote, which every later one must still open. See `tests/fixtures`.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::contents;
use crate::scene::ONE;
use crate::support::{MariaDb, Mesh, Node, Player, database_url};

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
    contents::expect_filled(node);
    contents::spend(node);
    contents::expect_spent(node);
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
fn a_backup_of_each_format_is_restored() {
    for format in FORMATS {
        let mut mesh = Mesh::plan(ONE).items().build();
        let node = &mut mesh["alpha"];
        node.cli(&["restore", fixture(format, "alpha.backup").to_str().unwrap()]).ok();
        node.start();
        node.cli(&["vault", "adopt", "--yes"]).ok();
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
