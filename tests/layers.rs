//! The tree keeps its shape: each layer uses only those below it, and the rules do no I/O.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The layers within a crate, bottom up. Between crates, the compiler sees to it.
const LAYERS: [(&str, &[&str]); 2] = [
    ("crates/proto/src", &["model", "game", "wire"]),
    ("src", &["config", "host", "daemon", "cli"]),
];

fn sources(folder: &Path) -> Vec<(PathBuf, String)> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let read = |path: PathBuf| match path.extension() {
        None => sources(&path),
        Some(extension) if extension == "rs" => {
            vec![(path.clone(), fs::read_to_string(path).unwrap())]
        }
        Some(_) => Vec::new(),
    };
    paths.flat_map(read).collect()
}

fn assert_never_mentions(folder: &str, forbidden: &[String]) {
    let files = sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join(folder));
    assert!(!files.is_empty());
    for (path, text) in files {
        let found = forbidden.iter().find(|words| text.contains(*words));
        assert_eq!(found, None, "in {}", path.display());
    }
}

#[test]
fn no_layer_reaches_upward() {
    for (root, layers) in LAYERS {
        for (level, layer) in layers.iter().enumerate().take(layers.len() - 1) {
            // With its ending, so that `cli` is not found in `client`.
            let uses = |above| ["::", ";", " as "].map(|ending| format!("crate::{above}{ending}"));
            // A grouped import would hide its layers from this test.
            let above = layers[level + 1..].iter().flat_map(uses).chain(["crate::{".into()]);
            assert_never_mentions(&format!("{root}/{layer}"), &above.collect::<Vec<_>>());
        }
    }
}

#[test]
fn the_rules_have_no_clock_socket_disk_thread_or_hash_order() {
    let forbidden = [
        "Instant",
        "SystemTime",
        "std::net",
        "std::fs",
        "std::thread",
        "std::process",
        "HashMap",
        "HashSet",
    ];
    for folder in ["crates/proto/src/game", "crates/core/src"] {
        assert_never_mentions(folder, &forbidden.map(String::from));
    }
}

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
