//! The vault in a real MariaDB: takeovers, outages, and every way to set it up wrongly.
//!
//! All but the first need the server: `cargo test --test e2e -- --ignored`.

use std::fs;

use serde_json::{Value, json};

use crate::maps;
use crate::scene::THREE;
use crate::support::*;

pub const PAGE: &str = include_str!("../../docs/database.md");

pub fn mesh_on(url: &str) -> Mesh {
    mesh_with(Mesh::plan(THREE), url)
}

pub fn mesh_with(plan: Plan, url: &str) -> Mesh {
    let mut mesh = plan.timeout("handshake", "2s").build();
    mesh.use_database(url, &["beta"]);
    // Until a first vault is pinned, most nodes must be up. The standby comes last, to stand by.
    mesh["alpha"].start();
    mesh["gamma"].start();
    wait_for_host(&mesh["gamma"], "alpha");
    mesh.start_all();
    mesh
}

#[track_caller]
pub fn wait_for_host(node: &Node, host: &str) {
    let mut operator = node.operator();
    eventually_eq(|| operator.status()["vault_host"].take(), host);
}

#[track_caller]
pub fn wait_for_problem(node: &Node, cause: &str) -> String {
    let mut operator = node.operator();
    eventually_some(&format!("the vault's problem is {cause:?}"), || {
        let problem = operator.status()["vault_problem"].as_str()?.to_owned();
        problem.contains(cause).then_some(problem)
    })
}

#[test]
fn check_names_what_is_wrong_with_the_table_or_the_url() {
    let mesh = Mesh::plan(THREE).build();
    mesh.use_database("mysql://zonemesh:hunter2@127.0.0.1:1/game", &["beta"]);
    mesh.nodes.iter().for_each(|node| drop(node.cli(&["check"]).ok()));
    let alpha = &mesh["alpha"];
    let sample = code_blocks(PAGE, "toml")[0];
    assert!(fs::read_to_string(alpha.config()).unwrap().contains(sample));
    for (good, bad, complaint) in [
        ("[\"beta\"]", "[\"delta\"]", "line 5: the standby, delta, is not listed"),
        ("standby", "stand_by", "did you mean `standby`"),
        ("standby", "prefix = \"a b\"\nstandby", "cannot begin a table's name"),
        ("standby", "ca_file = \"ca.pem\"\nstandby", "does not ask for TLS"),
        ("vault = \"alpha\"", "# no vault", "`vault` is missing"),
        ("database.url", "other.url", "other.url: there is no such file"),
    ] {
        alpha.edit_config(good, bad);
        alpha.cli(&["check"]).ends(78, &[complaint]);
        alpha.edit_config(bad, good);
    }
    alpha.paste("chmod o+r keys/database.url; zonemesh check").ends(78, &["others can read"]);
}

#[test]
#[ignore = "needs MariaDB"]
fn a_standby_takes_over_from_a_node_that_is_killed_frozen_or_stopped() {
    let server = MariaDb::start();
    let mut mesh = mesh_on(&database_url(server.address()));
    let mut forest = mesh["gamma"].world("Forest");
    mesh["gamma"].rest(&mut forest, "ann", json!({"level": 3}));
    let bob = mesh["gamma"].play(&mut forest, "bob", json!({"level": 12}));
    let query = code_blocks(PAGE, "sql")[1];
    assert_eq!(server.sql(query), "bob\tForest\t12\nann\tForest\t3");

    mesh["alpha"].kill();
    forest.ok("logout", bob.with(json!({"state": 13})));
    wait_for_host(&mesh["gamma"], "beta");
    forest.expect_login("bob", json!(13), false);
    mesh.start_all();
    assert!(mesh["alpha"].cli(&["status"]).ok().contains("its standby beta serves"));

    // The frozen node has a login in its socket, which it reads when it wakes.
    let mut cave = mesh["beta"].world("Cave");
    mesh["beta"].freeze();
    let late = cave.send("login", json!({"player": "ann"}));
    wait_for_host(&mesh["gamma"], "alpha");
    let ann = forest.expect_login("ann", json!({"level": 3}), false);
    mesh["beta"].thaw();
    let late = cave.reply(late);
    assert!(["already-online", "vault-unreachable"].contains(&late["error"].as_str().unwrap()));
    mesh.settle();
    wait_for_host(&mesh["beta"], "alpha");
    cave.err("login", json!({"player": "ann"}), "already-online");
    forest.ok("logout", ann.with(json!({"state": 4})));

    assert!(mesh["alpha"].terminate().success());
    wait_for_host(&mesh["gamma"], "beta");
    cave.expect_login("ann", json!(4), false);
    assert_eq!(cave.status()["quarantined"], 0);
}

#[test]
#[ignore = "needs MariaDB"]
fn after_a_takeover_the_caches_have_a_change_that_the_old_vault_never_told_of() {
    let server = MariaDb::start();
    let mut link = Link::default();
    let mut mesh = mesh_on(&database_url(link.forward(server.address())));
    let mut zones = ["beta", "gamma"].map(|node| mesh[node].zone());
    zones[0].ok("map-create", maps::land(json!({})));
    maps::set(&mut zones[0], json!([{"x": 0, "y": 0, "name": "old"}]));
    for zone in &mut zones {
        assert_eq!(maps::cell(zone, 0, 0)["name"], "old");
        zone.subscribe("$map/land");
    }

    link.delay(std::time::Duration::from_millis(400));
    zones[0].send("map-set", maps::land(json!({"cells": [{"x": 0, "y": 0, "name": "untold"}]})));
    let stored = "SELECT COUNT(*) FROM game.zonemesh_shelves WHERE value LIKE '%untold%'";
    eventually_eq(|| server.sql(stored), "1");
    mesh["alpha"].kill();
    link.heal();
    for (node, zone) in ["beta", "gamma"].into_iter().zip(&mut zones) {
        wait_for_host(&mesh[node], "beta");
        zone.event("gap");
        eventually_eq(|| maps::cell(zone, 0, 0)["name"].take(), "untold");
    }
    maps::set(&mut zones[0], json!([{"x": 0, "y": 0, "name": "new"}]));
    eventually_eq(|| maps::cell(&mut zones[1], 0, 0)["name"].take(), "new");
}

#[test]
#[ignore = "needs MariaDB"]
fn a_node_that_goes_silent_in_a_transaction_does_not_keep_the_standby_out() {
    let server = MariaDb::start();
    let mut link = Link::default();
    let mut mesh = mesh_on(&database_url(link.forward(server.address())));
    mesh["beta"].write_database_url(&database_url(server.address()));
    mesh["beta"].restart();
    mesh.settle();
    link.delay(std::time::Duration::from_millis(300));
    let locks = "SELECT COUNT(*) FROM information_schema.innodb_trx WHERE trx_rows_locked > 0";
    eventually("alpha is stalled with the lock", || {
        link.stall();
        // The server refreshes this table only after it has gone unread for a tenth of a second.
        let is_locked = server.sql(&format!("DO SLEEP(0.2); {locks}")) != "0";
        if !is_locked {
            link.delay(std::time::Duration::from_millis(300));
        }
        is_locked
    });
    wait_for_host(&mesh["gamma"], "beta");
    mesh["alpha"].world("Forest").login("ann");
}

#[test]
#[ignore = "needs MariaDB"]
fn while_the_database_is_away_logins_fail_and_changes_wait() {
    let mut server = MariaDb::start();
    let mesh = mesh_on(&database_url(server.address()));
    let (mut forest, mut cave) = (mesh["alpha"].world("Forest"), mesh["gamma"].world("Cave"));
    let [_, eve] = ["ann", "eve"].map(|player| forest.login(player));
    cave.subscribe("global");

    server.kill();
    wait_for_problem(&mesh["gamma"], "cannot reach it");
    let refusal = cave.err("login", json!({"player": "bob"}), "vault-unreachable");
    assert!(refusal["message"].as_str().unwrap().contains("the database game at 127.0.0.1"));
    let logout = forest.send("logout", eve.with(json!({"state": 2})));
    forest.ok("speak", json!({"player": "ann", "speech": "still here"}));
    assert_eq!(cave.event("speech")["speech"], "still here");
    assert_eq!(forest.event("vault-away")["saves_wait"], true);

    server.restart();
    forest.reply_ok(logout);
    mesh.settle();
    cave.expect_login("eve", json!(2), false);
}

#[test]
#[ignore = "needs MariaDB"]
fn a_rush_of_logins_waits_for_a_slow_database_and_none_times_out() {
    let server = MariaDb::start();
    let mut link = Link::default();
    let mut mesh = Mesh::plan(&["alpha"]).timeout("handshake", "4s").build();
    mesh.use_database(&database_url(link.forward(server.address())), &[]);
    mesh.start_all();
    let mut forest = mesh["alpha"].world("Forest");
    // All of them take over ten seconds.
    link.delay(std::time::Duration::from_millis(20));
    let logins = Vec::from_iter((0..100).map(|n| forest.send("login", json!({"player": n}))));
    logins.iter().for_each(|id| drop(forest.reply_ok(*id)));
}

#[test]
#[ignore = "needs MariaDB"]
fn a_commit_whose_answer_is_lost_counts_once() {
    let server = MariaDb::start();
    let mut link = Link::default();
    let mesh = mesh_on(&database_url(link.forward(server.address())));
    let mut forest = mesh["gamma"].world("Forest");
    let ann = mesh["gamma"].play(&mut forest, "ann", json!(1));

    link.delay(std::time::Duration::from_millis(400));
    forest.ok("logout", ann.with(json!({"state": 2})));
    eventually_eq(|| server.sql("SELECT resting FROM game.zonemesh_players"), "1");
    link.cut();
    wait_for_problem(&mesh["gamma"], "cannot reach it");
    link.heal();
    mesh.settle();

    forest.expect_login("ann", json!(2), false);
    eventually_eq(|| forest.status()["journal"].take(), 0);
    assert_eq!(forest.status()["quarantined"], 0);
}

#[test]
#[ignore = "needs MariaDB"]
fn each_fault_of_the_set_up_has_its_own_message_and_none_has_the_password() {
    let server = MariaDb::start();
    let url = database_url(server.address());
    let mut mesh = Mesh::plan(&["alpha"]).build();
    mesh.use_database(&url, &[]);
    mesh.start_all();
    let alpha = &mut mesh["alpha"];
    assert!(alpha.cli(&["doctor"]).ok().contains("keeps its commits"));
    server.sql("GRANT ALL ON absent.* TO zonemesh");

    let mut expect = |url: &str, harm: &str, mend: &str, cause: &str| {
        alpha.kill();
        alpha.write_database_url(url);
        server.sql(harm);
        alpha.start();
        let problem = wait_for_problem(alpha, cause);
        alpha.wait_for_log(cause);
        alpha.doctor_fails("database", cause);
        let pid = alpha.pid().as_raw_nonzero();
        let process =
            ["cmdline", "environ"].map(|it| fs::read(format!("/proc/{pid}/{it}")).unwrap());
        let process = String::from_utf8_lossy(&process.concat()).into_owned();
        let ran = ["doctor", "status"].map(|command| format!("{:?}", alpha.cli(&[command])));
        for text in [problem, alpha.log(), process].iter().chain(&ran) {
            assert!(!text.contains("hunter2"), "{text}");
        }
        server.sql(mend);
    };
    expect(&url.replace("s3cret", "wrong"), "DO 0", "DO 0", "refuses the user or the password");
    expect(&url.replace("/game", "/absent"), "DO 0", "DO 0", "it does not exist");
    expect(&format!("{url}?require_ssl=true"), "DO 0", "DO 0", "TLS has failed");
    let grant = ["REVOKE DELETE ON game.* FROM zonemesh", "GRANT DELETE ON game.* TO zonemesh"];
    expect(&url, grant[0], grant[1], "a grant is missing");
    let version = |number| format!("UPDATE game.zonemesh_store SET version = {number}");
    expect(&url, &version(3), &version(2), "schema version 3, and this zonemesh reads up to 2");
    let rename = |from, to| format!("RENAME TABLE game.{from} TO game.{to}");
    let (players, away) = ("zonemesh_players", "elsewhere");
    expect(&url, &rename(players, away), &rename(away, players), "its tables are damaged");
    let set = |setting: &str| format!("SET GLOBAL {setting}");
    expect(&url, &set("read_only = 1"), &set("read_only = 0"), "it is read-only");
    let packets = |mib: u32| set(&format!("max_allowed_packet = {}", mib << 20));
    expect(&url, &packets(1), &packets(16), "max_allowed_packet is 1048576");

    eventually_eq(|| alpha.operator().status()["vault_problem"].take(), Value::Null);
    server.sql(&set("innodb_flush_log_at_trx_commit = 2"));
    alpha.doctor_fails("database", "innodb_flush_log_at_trx_commit is 2");
}

#[test]
#[ignore = "needs MariaDB"]
fn tls_is_used_when_the_url_asks_and_the_certificate_is_checked() {
    let mut server = MariaDb::start();
    let host = Host::empty();
    let key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
    host.paste(&format!(
        "for ca in ca other; do openssl req -x509 {key} -subj /CN=$ca -keyout $ca.key -out $ca.pem; done
         openssl req -x509 {key} -subj /CN=db -keyout db.key -out db.pem -CA ca.pem -CAkey ca.key \
             -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    ))
    .ok();
    let path = |name| host.path(name).display().to_string();
    server.options =
        vec![format!("--ssl-cert={}", path("db.pem")), format!("--ssl-key={}", path("db.key"))];
    server.restart();
    server.sql("ALTER USER zonemesh REQUIRE SSL");

    let mut mesh = Mesh::plan(&["alpha"]).build();
    mesh.use_database(&format!("{}?require_ssl=true", database_url(server.address())), &[]);
    mesh["alpha"].doctor_fails("database", "TLS has failed");
    mesh["alpha"].edit_config("standby", &format!("ca_file = {:?}\nstandby", path("other.pem")));
    mesh["alpha"].doctor_fails("database", "TLS has failed");
    // The certificate is not for this name.
    let misnamed =
        database_url(format!("localhost:{}", server.address().port())) + "?require_ssl=true";
    let any_name = format!("{misnamed}&verify_identity=false");
    mesh["alpha"].write_database_url(&any_name);
    mesh["alpha"].doctor_fails("database", "UnknownIssuer");
    mesh["alpha"].edit_config("other.pem", "db.key");
    mesh["alpha"].cli(&["check"]).ends(78, &["db.key: this is not a list of certificates"]);
    mesh["alpha"].edit_config("db.key", "ca.pem");
    mesh["alpha"].write_database_url(&misnamed);
    mesh["alpha"].doctor_fails("database", "not valid for name");
    mesh["alpha"].write_database_url(&format!("{misnamed}&verify_ca=false"));
    mesh["alpha"].cli(&["check"]).ends(78, &["any certificate would pass"]);
    for url in [any_name, database_url(server.address()) + "?require_ssl=true"] {
        mesh["alpha"].write_database_url(&url);
        mesh.start_all();
        mesh["alpha"].zone().err("player-lookup", json!({"player": "ann"}), "no-such-player");
        assert!(mesh["alpha"].terminate().success());
    }
}

#[test]
#[ignore = "needs MariaDB"]
fn a_user_signs_in_with_the_servers_strongest_method_over_ipv6() {
    let mut server = MariaDb::start();
    server.options.push("--bind-address=::1".into());
    server.restart();
    if !server.is_mysql() {
        server.sql(&format!(
            "INSTALL SONAME 'auth_ed25519';
             ALTER USER zonemesh IDENTIFIED VIA ed25519 USING PASSWORD('{PASSWORD}')"
        ));
    }
    let address = format!("[::1]:{}", server.address().port());
    let mut mesh = Mesh::plan(&["alpha"]).build();
    mesh.use_database(&database_url(&address).replace("s3cret", "wrong"), &[]);
    mesh["alpha"].doctor_fails("database", &format!("at {address}: it refuses the user"));
    mesh["alpha"].write_database_url(&database_url(&address));
    mesh.start_all();
    mesh["alpha"].world("Forest").login("ann");
}

#[test]
#[ignore = "needs MariaDB"]
fn of_several_hosts_the_first_that_takes_writes_is_used() {
    let (closed, replica, mut primary) = (Port::reserve(), MariaDb::start(), MariaDb::start());
    replica.sql("SET GLOBAL read_only = 1");
    let hosts = [closed.address(), replica.address(), primary.address()].map(|it| it.to_string());
    let mut mesh = Mesh::plan(&["alpha"]).build();
    mesh.use_database(&database_url(hosts.join(",")), &[]);
    mesh.start_all();
    mesh["alpha"].world("Forest").login("ann");
    assert_eq!(primary.sql("SELECT player FROM game.zonemesh_players"), "ann");
    mesh["alpha"].doctor_fails("database", &format!("at {}: cannot reach it", hosts[0]));

    drop(replica);
    primary.kill();
    let problem = wait_for_problem(&mesh["alpha"], "none of its hosts can be used");
    assert!(hosts.iter().all(|host| problem.contains(&format!("{host}: cannot reach it"))));
}

#[test]
#[ignore = "needs MariaDB"]
fn a_leaderboard_ranks_in_a_database() {
    let server = MariaDb::start();
    let mesh = mesh_on(&database_url(server.address()));
    let mut zone = mesh["gamma"].zone();
    crate::scores::compare_with_a_sorted_list(&mut zone, 150, 300);
    // Folded, this name is twice as long as a key may be.
    let (board, player) = ("\u{fdfa}".repeat(128), "\u{10ffff}".repeat(128));
    let set =
        zone.send_op(&player, "score-set", json!({"board": board, "player": player, "score": 1}));
    assert_eq!(zone.reply_ok(set)["rank"], 1);
}

#[test]
#[ignore = "needs MariaDB"]
fn players_are_found_banned_and_deleted_in_a_database() {
    let server = MariaDb::start();
    let mesh = mesh_on(&database_url(server.address()));
    crate::search::compare_with_a_list(&mut mesh["gamma"].operator());
    crate::sanctions::ban_for_ever_and_lift(&mesh["gamma"]);
    crate::kept_lines::delete_a_speaker(&mesh["gamma"]);
}

#[test]
#[ignore = "needs MariaDB"]
fn commits_records_and_kept_lines_work_in_a_database_and_through_a_takeover() {
    let server = MariaDb::start();
    let mut mesh = mesh_on(&database_url(server.address()));
    let mut it = crate::commits::Tithe::on(&mesh["gamma"]);
    crate::records::list_exact_keys(&mut it.zone);
    crate::records::delete_and_let_expire(&mut it.zone);
    crate::kept_lines::overflow_and_page_back(&mut it.zone);
    crate::commits::race_for_a_key_and_things(&mesh);
    let id = it.send();
    mesh["alpha"].kill();
    it.zone.reply_ok(id);
    wait_for_host(&mesh["gamma"], "beta");
    it.assert_paid(&mesh["gamma"], true);
}

/// All saves wait behind the logins, so these must not each take their own round trips.
#[test]
#[ignore = "needs MariaDB"]
fn a_rush_of_logins_shares_its_statements_and_gives_a_name_out_once() {
    const PLAYERS: usize = 400;
    let server = MariaDb::start();
    let mesh = mesh_on(&database_url(server.address()));
    let mut forest = mesh["gamma"].world("Forest");
    let mut rush = |command, bodies: Vec<Value>| {
        let packet = |(id, d)| frame(json!({"c": command, "id": id, "d": d}).to_string());
        forest.write(Vec::from_iter(bodies.iter().enumerate().flat_map(packet)));
        Vec::from_iter((0..bodies.len()).map(|id| forest.reply(id as u64)))
    };
    let leaving = |reply: &Value| Player::of(reply).with(json!({"state": reply["player"]}));
    let statements = || -> usize {
        let shown = server.sql("SHOW GLOBAL STATUS LIKE 'Com_stmt_execute'");
        shown.split_once('\t').unwrap().1.parse().unwrap()
    };

    let twin = |n: usize| json!({"player": n, "name": format!("hero {}", n / 2)});
    let mut made = rush("login", (0..2 * PLAYERS).map(twin).collect());
    made.retain(|reply| reply["error"] != "name-taken");
    assert_eq!(made.len(), PLAYERS);
    rush("logout", made.iter().map(leaving).collect());

    let before = statements();
    let back = rush("login", made.iter().map(|it| json!({"player": it["player"]})).collect());
    assert!(back.iter().all(|reply| reply["status"] == true && reply["state"] == reply["player"]));
    assert!(
        rush("logout", back.iter().map(leaving).collect()).iter().all(|it| it["status"] == true)
    );
    let spent = statements() - before;
    assert!(spent < PLAYERS, "{spent} statements");
}
