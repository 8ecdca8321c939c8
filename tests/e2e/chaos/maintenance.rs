//! The jobs of `docs/maintenance.md`, as written, while players walk and chat flows.

use std::collections::BTreeMap;
use std::fs;
use std::time::Duration;

use zonemesh::cli::demo::cluster::World;
use zonemesh::model::Token;

use super::{Chat, Game, host, with_runtime};
use crate::support::{Mesh, Node, code_blocks, eventually};

const PLAYERS: usize = 100;
const HANDOFFS_BETWEEN_JOBS: u64 = 50;

#[test]
fn no_routine_job_loses_a_player_or_drops_a_link_between_others() {
    with_runtime(run);
}

/// How often each node has lost its link to each other, leaving out the node `but`.
fn drops(mesh: &Mesh, but: &str) -> BTreeMap<(String, String), usize> {
    let others = || mesh.nodes.iter().filter(|node| node.name != but);
    let pairs = others().flat_map(|node| others().map(move |peer| (node, &peer.name)));
    let count = |(node, peer): (&Node, &String)| {
        let ends = node.log().matches(&format!("no link to {peer}: the link ended")).count();
        ((node.name.clone(), peer.clone()), ends)
    };
    pairs.map(count).collect()
}

fn paste_on_others(mesh: &Mesh, but: &str, lines: &str) {
    for node in mesh.nodes.iter().filter(|node| node.name != but) {
        node.paste(lines).ok();
    }
}

fn worlds_on(game: &Game, node: &'static str) -> impl Iterator<Item = World> + use<> {
    game.worlds().into_iter().filter(move |world| world.host.node.as_str() == node)
}

fn run() {
    let blocks = code_blocks(include_str!("../../../docs/maintenance.md"), "sh");
    let [reload, add_token, drop_token, rotate, finish, drain, cancel, doctor] = blocks[..] else {
        panic!("the page has a block that no test runs");
    };
    let drain = &drain.replace("10m", "1s");
    let mut mesh = Mesh::plan(&["alpha", "beta", "gamma", "delta"]).timeout("recall", "4s").build();
    paste_on_others(&mesh, "delta", "zonemesh peer remove delta");
    mesh.nodes[..3].iter_mut().for_each(Node::start);
    for (node, peer) in [("alpha", "beta"), ("alpha", "gamma"), ("beta", "gamma")] {
        mesh[node].wait_for_route(peer, "direct");
    }

    let hosts = Vec::from_iter(mesh.nodes.iter().map(host));
    let mut game = Game::start(&hosts, PLAYERS, Duration::from_millis(300), 1);
    let chat = Chat::start(&hosts[..2], 1);

    let play_on = |game: &Game| {
        let handoffs = || game.oracle().handoffs();
        let goal = handoffs() + HANDOFFS_BETWEEN_JOBS;
        eventually("handoffs go on", || handoffs() >= goal);
        game.oracle().assert_sound();
        chat.assert_sound();
    };
    play_on(&game);
    let mut job = |on: &str, work: &mut dyn FnMut(&mut Mesh, &mut Game)| {
        let before = drops(&mesh, on);
        work(&mut mesh, &mut game);
        play_on(&game);
        assert_eq!(drops(&mesh, on), before, "a job on {on} has dropped a link between others");
    };

    job("delta", &mut |mesh, _| {
        mesh["delta"].start();
        let printed = mesh["delta"].paste("zonemesh init").ok();
        paste_on_others(mesh, "delta", &printed);
        mesh.settle();
    });
    job("beta", &mut |mesh, _| {
        let downs = |mesh: &Mesh| -> usize {
            mesh.nodes.iter().map(|node| node.log().matches(" is down").count()).sum()
        };
        let before = downs(mesh);
        paste_on_others(mesh, "beta", &mesh["beta"].paste(rotate).ok());
        let removal = mesh["beta"].paste(finish).ok();
        for other in ["alpha", "gamma", "delta"] {
            mesh[other].paste(&removal).ok();
            mesh.settle();
        }
        assert_eq!(downs(mesh), before, "a node was taken for down");
    });
    job("nobody", &mut |mesh, game| {
        let delta = &mesh["delta"];
        assert!(delta.paste(add_token).ok().contains("added a token"));
        let tokens = fs::read_to_string(delta.folder().join("keys/zone.token")).unwrap();
        for mut world in worlds_on(game, "delta") {
            world.host.token = Token::new(tokens.lines().last().unwrap());
            game.restart(world);
        }
        assert!(delta.paste(drop_token).ok().contains("removed a token"));
        assert!(delta.paste(reload).ok().contains("nothing has changed"));
        delta.paste(doctor).ok();
    });
    job("nobody", &mut |mesh, _| {
        assert!(mesh["beta"].paste(drain).ok().contains("beta is drained"));
        assert_eq!(mesh["beta"].operator().status()["players"], 0);
        mesh["beta"].paste(cancel).ok();
        eventually("players return", || mesh["beta"].operator().status()["players"] != 0);
    });
    for name in ["alpha", "beta", "gamma", "delta"] {
        job(name, &mut |mesh, _| {
            assert!(mesh[name].terminate().success());
            mesh[name].start();
            mesh.settle();
        });
    }
    job("gamma", &mut |mesh, game| {
        mesh["gamma"].paste(drain).ok();
        worlds_on(game, "gamma").for_each(|world| game.stop(&world));
        paste_on_others(mesh, "gamma", "zonemesh peer remove gamma");
        mesh.nodes.retain(|node| node.name != "gamma");
        mesh.settle();
    });

    game.halt();
    println!("{}", chat.finish());
    game.assert_all_there();
}
