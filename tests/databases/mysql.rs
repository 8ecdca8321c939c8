//! MySQL's own ways. The tests in `e2e` that need MariaDB run on MySQL too.

use std::env;

use crate::support::{MariaDb, Mesh, PASSWORD, database_url};

fn mysql() -> MariaDb {
    MariaDb::start_as(Some(env::var("TEST_MYSQLD").expect("TEST_MYSQLD names a mysqld")))
}

#[test]
#[ignore = "needs MySQL"]
fn a_servers_own_certificate_is_trusted_by_its_own_authority_and_no_other() {
    let (server, other) = (mysql(), mysql());
    server.sql("ALTER USER zonemesh REQUIRE SSL");
    let [own, others] = [&server, &other].map(|it| format!("{:?}", it.data().join("ca.pem")));
    let mut mesh = Mesh::plan(&["alpha"]).build();
    mesh.use_database(&format!("{}?require_ssl=true", database_url(server.address())), &[]);
    mesh["alpha"].edit_config("standby", &format!("ca_file = {others}\nstandby"));
    mesh["alpha"].doctor_fails("database", "TLS has failed");
    mesh["alpha"].edit_config(&others, &own);
    mesh.start_all();
    mesh["alpha"].world("Forest").login("ann");
}

#[test]
#[ignore = "needs MySQL"]
fn a_password_that_the_driver_cannot_send_is_named_and_ends_no_node() {
    let (server, long) = (mysql(), "x".repeat(250));
    server.sql(&format!("ALTER USER zonemesh IDENTIFIED BY '{long}'"));
    let url = database_url(server.address()).replace(&PASSWORD.replace('/', "%2F"), &long);
    let mut mesh = Mesh::plan(&["alpha"]).build();
    mesh.use_database(&url, &[]);
    mesh["alpha"].start();
    mesh["alpha"].wait_for_log("a password of under 200 bytes");
    assert!(mesh["alpha"].terminate().success());
}
