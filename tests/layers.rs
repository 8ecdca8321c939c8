//! The client library and the rules stay free of the dependencies that they must not have.
//!
//! The order of the layers needs no test, since each is a crate. Clippy keeps I/O out of the rules:
//! see `crates/core/clippy.toml`.

use std::process::Command;

fn dependencies(package: &str) -> Vec<String> {
    let tree = ["tree", "--frozen", "--edges=normal", "--prefix=none", "--format={lib}", "-p"];
    let output = Command::new(env!("CARGO")).args(tree).arg(package).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().split_whitespace().map(Into::into).collect()
}

#[test]
fn the_client_needs_no_ssh_sql_or_http_and_the_rules_no_runtime() {
    for (package, forbidden) in [
        ("zonemesh-client", ["russh", "rusqlite", "mysql_async", "hyper"].as_slice()),
        ("zonemesh-core", &["tokio", "tracing"]),
    ] {
        let tree = dependencies(package);
        assert!(tree.contains(&"serde".into()), "{package} has {tree:?}");
        assert_eq!(tree.iter().find(|name| forbidden.contains(&name.as_str())), None, "{package}");
    }
}
