//! Queues on real nodes, whose matches are real processes. Each ends by itself within two minutes.

mod cupid;
mod failures;
mod late;
mod queueing;
mod settings;

use serde_json::{Value, json};

use crate::support::{Mesh, Plan, Zone, code_blocks, eventually_eq};

/// A server that knows nothing of the mesh, and is ready at once.
pub const ARENA: &str = "[[template]]\nname = 'arena'\nports = '10000-14999'\nttl = '2m'\n\
                         ready = { log = 'up' }\ncommand = ['sh', '-c', 'echo up; exec sleep 120']\n";

/// A server whose zone the test plays, so that it is ready when the test says.
const PLAYED: &str =
    "[[template]]\nname = 'arena'\nports = '10000-14999'\ncommand = ['sleep', '120']\n";

/// The samples of `peers.toml` on the page: two queues, and a template with a Cupid queue.
pub fn samples() -> Vec<String> {
    let page = include_str!("../../../docs/matchmaking.md");
    code_blocks(page, "toml").into_iter().map(String::from).collect()
}

fn queue(name: &str, more: &str) -> String {
    format!("[[queue]]\nname = '{name}'\ntemplate = 'arena'\n{more}\n")
}

fn mesh_with(nodes: &[&str], template: &str, duel: &str) -> Mesh {
    Mesh::plan(nodes).build().start_with(&format!("{template}{}", queue("duel", duel)))
}

/// Only `maker` has the queue at first, so it is the one that makes the matches.
fn mesh_led_by(maker: &str, plan: Plan, template: &str, duel: &str) -> Mesh {
    let (mesh, duel) = (plan.build(), queue("duel", duel));
    mesh[maker].add_to_config(&duel);
    let mesh = mesh.start_with(template);
    for node in mesh.nodes.iter().filter(|node| node.name != maker) {
        node.add_to_config(&duel);
        node.cli(&["reload"]).ok();
    }
    mesh
}

fn party(players: &[&str]) -> Value {
    json!({"queue": "duel", "players": players})
}

fn one(player: &str) -> Value {
    json!({"queue": "duel", "player": player})
}

fn join(zone: &mut Zone, players: &[&str]) {
    zone.ok("match-join", party(players));
}

#[track_caller]
fn wait_for_queue(zone: &mut Zone, field: &str, expected: impl Into<Value>) {
    eventually_eq(|| zone.status()["queues"][0][field].take(), expected.into());
}
