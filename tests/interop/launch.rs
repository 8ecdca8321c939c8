//! Launch day and patch day, with zones that are real processes on the Python library.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use zonemesh::client::{Event, Options};

use crate::support::{Mesh, Player, Server, ZONE_TOKEN, Zone, eventually_eq};

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");
const PARTIES: usize = 500;
const PARTY: usize = 4;
const COINS: u64 = 10;

fn template() -> String {
    format!(
        "[[template]]\nname = 'town'\nworlds = ['Town']\ncopies = 30\nports = '10000-14999'\n\
         command = ['python3', '{CHECKOUT}/tests/interop/town.py']\nstart_timeout = '60s'\n\
         env = {{ BUILD = 'first', PYTHONPATH = '{CHECKOUT}/clients/python' }}"
    )
}

fn members(party: usize) -> [String; PARTY] {
    std::array::from_fn(|member| format!("{party}/{member}"))
}

/// The world of each player who is in one.
fn whereabouts(zone: &mut Zone) -> BTreeMap<String, String> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let online = zone.pages("player-list", json!({}), "players");
    online.as_array().unwrap().iter().map(|it| (text(&it["player"]), text(&it["world"]))).collect()
}

/// Logs these parties in, and sends them to the town all at once. Those who are refused log out.
fn send(lobby: &mut Zone, parties: &[usize], meanwhile: impl FnOnce()) {
    let ids = parties.iter().flat_map(|party| members(*party));
    let login = |id| lobby.send("login", json!({"player": id, "kick": true, "force": true}));
    let replies = Vec::from_iter(ids.map(login)).into_iter().map(|id| lobby.reply_ok(id));
    let entry =
        |it: Value| Player::of(&it).with(json!({"state": it["state"].as_u64().unwrap_or(COINS)}));
    let entries = Vec::from_iter(replies.map(entry));
    let depart = |it| (it, lobby.send("handoff-party", json!({"world": "Town", "players": it})));
    let handoffs = Vec::from_iter(entries.chunks(PARTY).map(depart));
    let mut meanwhile = Some(meanwhile);
    for (done, (party, handoff)) in handoffs.into_iter().enumerate() {
        let reply = lobby.reply(handoff);
        let Some(boardings) = reply["players"].as_array().filter(|_| reply["status"] == true)
        else {
            println!("{}", reply["message"]);
            party.iter().for_each(|entry| drop(lobby.ok("logout", entry.clone())));
            continue;
        };
        for boarding in boardings {
            lobby.ok("publish", json!({"channel": reply["address"], "data": boarding["ticket"]}));
        }
        meanwhile.take_if(|_| done >= parties.len() / 2).into_iter().for_each(|it| it());
    }
}

/// The parties that are not all in one copy, once every ticket has been claimed or has expired.
fn strays(mesh: &Mesh, lobby: &mut Zone) -> Vec<usize> {
    for node in mesh.nodes.iter().filter(|node| node.is_running()) {
        let mut zone = node.zone();
        eventually_eq(|| zone.status()["seats"].take(), 0);
    }
    let places = whereabouts(lobby);
    let is_stray = |party: &usize| {
        let copies = BTreeSet::from_iter(members(*party).map(|id| places.get(&id)));
        copies.len() > 1 || copies.contains(&None)
    };
    (0..PARTIES).filter(is_stray).collect()
}

#[test]
#[ignore = "needs python3"]
fn a_crowd_fills_a_town_while_a_node_dies_and_then_plays_through_three_builds() {
    let plan = Mesh::plan(&["alpha", "beta", "gamma"]).timeout("recall", "1s");
    let mut mesh = plan.timeout("ticket", "20s").build().start_with(&template());
    let mut lobby = mesh["alpha"].zone();
    lobby.register("Lobby", json!({"login": true}));
    send(&mut lobby, &Vec::from_iter(0..PARTIES), || {
        mesh["gamma"].kill();
        mesh["gamma"].servers().iter().for_each(Server::kill);
    });
    let first = strays(&mesh, &mut lobby);
    println!("{} parties were on the lost node, or on their way there", first.len());
    assert!(!first.is_empty());
    send(&mut lobby, &first, || {});
    assert_eq!(strays(&mesh, &mut lobby), [0; 0]);
    let (places, mut counts) = (whereabouts(&mut lobby), BTreeMap::<_, usize>::new());
    places.values().for_each(|copy| *counts.entry(copy).or_default() += 1);
    println!("{counts:?}");
    assert!(counts.values().all(|count| *count <= 100));
    let held = ["alpha", "beta"].map(|it| mesh[it].zone().status()["players"].as_u64().unwrap());
    assert_eq!(held[0] + held[1], (PARTIES * PARTY) as u64);

    mesh["gamma"].start();
    mesh.settle();
    let [mut arrivals, mut logouts] = ["arrivals", "$players"].map(|channel| {
        let mut zone = mesh["beta"].zone();
        zone.subscribe(channel);
        zone
    });
    let mut before = "first";
    for build in ["second", "broken", "third"] {
        for node in &mesh.nodes {
            node.edit_config(&format!("'{before}'"), &format!("'{build}'"));
            node.cli(&["reload"]).ok();
        }
        before = build;
        let restart = mesh["alpha"].command(&["restart", "town"]).output().unwrap();
        let said = String::from_utf8([restart.stdout, restart.stderr].concat()).unwrap();
        if build == "broken" {
            assert!(!restart.status.success() && said.contains("this build has no map"), "{said}");
            continue;
        }
        assert!(restart.status.success(), "{said}");
        let arrived = (0..PARTIES * PARTY).map(|_| arrivals.event("message")["data"].take());
        let arrived = arrived.inspect(|it| assert_eq!(it["build"], build));
        assert_eq!(
            BTreeSet::from_iter(arrived.map(|it| it["player"].to_string())).len(),
            places.len()
        );
        eventually_eq(|| mesh.servers().iter().all(|it| it.env["BUILD"] == build), true);
        eventually_eq(|| whereabouts(&mut lobby) == places, true);
    }
    arrivals.expect_no("message");
    logouts.expect_no("player-offline");

    for instance in mesh["alpha"].instances() {
        lobby.ok("world-stop", json!({"world": instance["world"]}));
    }
    eventually_eq(|| mesh.servers().len(), 0);
    let players = mesh["alpha"].operator().pages("player-export", json!({}), "players");
    let fountain = |copy| lobby.ok("world-load", json!({"world": format!("Town#{copy}")}));
    let coins = |all: &[Value]| all.iter().filter_map(|it| it["state"].as_u64()).sum::<u64>();
    let paid = coins(&Vec::from_iter((1..=30).map(fountain)));
    assert!(paid > 0);
    assert_eq!(paid + coins(players.as_array().unwrap()), COINS * (PARTIES * PARTY) as u64);
}

#[tokio::test]
async fn the_rust_library_hands_over_those_who_are_there_and_those_who_come_late() {
    let mesh = Mesh::plan(&["alpha"]).timeout("ticket", "3s").start();
    let options = Options::default().address(mesh["alpha"].address()).token(ZONE_TOKEN);
    let (old, mut events) = zonemesh::client::Zone::connect(options).await.unwrap();
    old.register("Town", "old:1", json!({"replace": true})).await.unwrap();
    old.login("ann", ()).await.unwrap().set_state(&7).unwrap();
    let (mut lobby, mut new) = (mesh["alpha"].world("Lobby"), mesh["alpha"].zone());
    let bob = lobby.login("bob");
    let late = lobby.handoff(&bob, "Town");
    new.send("world-register", json!({"world": "Town", "address": "new:1", "replace": true}));
    assert!(matches!(events.next().await, Some(Event::Node(it)) if it.from() == "world-replaced"));
    let mut tickets = Vec::new();
    let handed = old.hand_over("Town", |_, to| tickets.push(new.claim(&to.ticket.into())));
    let ((), claimed) = tokio::join!(handed, old.claim(late.as_str().unwrap()));
    claimed.unwrap();
    let arrived = Vec::from_iter(tickets.iter().map(|it| json!([it["player"], it["state"]])));
    assert_eq!(arrived, [json!(["ann", 7]), json!(["bob", null])]);
}
