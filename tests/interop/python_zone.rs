//! `examples/zone.py`, the README's zone, and what only the Python library can get wrong.

use std::fs::{self, File};
use std::process::{Command, Output};

use crate::support::{Mesh, Node, ZONE_TOKEN, code_blocks, frame};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/zone.py");

fn visit(node: &Node, players: &str) -> Output {
    let input = node.folder().join("visitors");
    fs::write(&input, players).unwrap();
    Command::new("python3")
        .args([SCRIPT, "127.0.0.1", &node.address().port().to_string()])
        .current_dir(node.folder())
        .env("PYTHONUTF8", "1")
        .stdin(File::open(input).unwrap())
        .output()
        .expect("python3 is installed")
}

fn run_with_library(node: &Node, program: &str) -> Output {
    Command::new("python3")
        .args(["-B", "-c", program])
        .env("PYTHONPATH", concat!(env!("CARGO_MANIFEST_DIR"), "/clients/python"))
        .env("ZONEMESH_ADDRESS", node.address().to_string())
        .env("ZONEMESH_TOKEN", ZONE_TOKEN)
        .output()
        .expect("python3 is installed")
}

#[test]
#[ignore = "needs python3"]
fn the_readmes_zone_hands_ann_off_and_keeps_her_coins() {
    let [zone] = code_blocks(include_str!("../../README.md"), "python")[..] else {
        panic!("the README has a block that no test runs");
    };
    let mesh = Mesh::start(&["alpha"]);
    for coins in 1..=2 {
        let output = run_with_library(&mesh["alpha"], zone);
        assert!(output.status.success(), "{output:?}");
        let printed = String::from_utf8(output.stdout).unwrap();
        assert_eq!(printed, format!("Ann is in the Cave with {coins} coin(s)\n"));
    }
}

#[test]
#[ignore = "needs python3"]
fn the_python_zone_keeps_coins_from_one_run_to_the_next() {
    let mesh = Mesh::start(&["alpha"]);
    for (players, printed) in [
        ("ann\nzoë\n", "ann has 1 coin(s)\nzoë has 1 coin(s)\n"),
        ("ann\r\nann\r\n", "ann has 2 coin(s)\nann has 3 coin(s)\n"),
    ] {
        let output = visit(&mesh["alpha"], players);
        assert!(output.status.success(), "{output:?}");
        assert_eq!(String::from_utf8(output.stdout).unwrap(), printed);
    }
}

#[test]
#[ignore = "needs python3"]
fn the_python_zone_stops_with_the_nodes_message() {
    let mesh = Mesh::start(&["alpha"]);
    let mut cave = mesh["alpha"].world("Cave");
    cave.login("ann");
    let output = visit(&mesh["alpha"], "ann\n");
    assert_eq!(output.status.code(), Some(1));
    let refusal = cave.err("login", serde_json::json!({"player": "ann"}), "already-online");
    assert_eq!(String::from_utf8(output.stderr).unwrap().trim(), refusal["message"]);
}

#[test]
#[ignore = "needs python3"]
fn the_python_library_reads_a_number_that_is_too_long_for_int() {
    const LOGIN: &str = "
import asyncio, zonemesh
async def main():
    async with zonemesh.Zone() as zone:
        await zone.register('Forest', '127.0.0.1:7777')
        print((await zone.login('ann')).state, flush=True)
        zone.players['ann'].state = 0
asyncio.run(asyncio.wait_for(main(), 30))";
    let mesh = Mesh::start(&["alpha"]);
    let mut cave = mesh["alpha"].world("Cave");
    let (epoch, state) = (cave.login("ann").epoch, "9".repeat(5000));
    let fields = format!(r#"{{"player":"ann","epoch":{epoch},"state":{state}}}"#);
    cave.write(frame(format!(r#"{{"c":"logout","id":99,"d":{fields}}}"#)));
    cave.reply_ok(99);
    let output = run_with_library(&mesh["alpha"], LOGIN);
    assert!(output.status.success() && output.stdout == b"inf\n", "{output:?}");
}
