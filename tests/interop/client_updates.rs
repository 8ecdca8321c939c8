//! The Rust client's `update`, as `docs/clients.md` shows it, on several threads and nodes at once.

use std::thread;
use std::time::Duration;

use serde::{Serialize, Serializer};
use serde_json::json;
use tokio::runtime::{Builder, Handle};
use tokio::task::{JoinSet, spawn_blocking};
use zonemesh::client::{Code, Error, Options, Player, Zone};

use crate::support::{Mesh, ZONE_TOKEN, code_blocks};

async fn deposit(zone: &Zone, ann: &Player) -> Result<bool, Error> {
    let reply = zone.update(&["guild/bank"], |records| {
        let (bank, coins) = (records[0].value()?.unwrap_or(0), ann.state()?.unwrap_or(0));
        if coins < 4 {
            return Ok(None);
        }
        Ok(Some(json!({
            "records": [{"key": "guild/bank", "value": bank + 4}],
            "players": [ann.entry(json!({"state": coins - 4}))?],
        })))
    });
    Ok(reply.await?.is_some())
}

#[test]
fn the_page_shows_the_function_that_is_tested() {
    let shown = code_blocks(include_str!("../../docs/clients.md"), "rust")[0];
    assert!(include_str!("client_updates.rs").contains(shown));
}

/// Pays in all that the player has, while another thread keeps saving them.
async fn spend(zone: Zone, player: Player) {
    let (saved, runtime) = (player.clone(), Handle::current());
    let autosave = spawn_blocking(move || {
        loop {
            match runtime.block_on(saved.save(())) {
                Err(error) if error.code() != Some(Code::Busy) => return error,
                _ => thread::sleep(Duration::from_millis(1)),
            }
        }
    });
    while deposit(&zone, &player).await.unwrap() {}
    player.logout(()).await.unwrap();
    assert_eq!(autosave.await.unwrap().code(), Some(Code::NotYours));
}

#[test]
fn players_on_three_nodes_pay_into_one_record_while_they_are_saved_and_no_coin_is_doubled() {
    let nodes = ["alpha", "beta", "gamma"];
    let mesh = Mesh::start(&nodes);
    let players = |node: &str| [1, 2, 3].map(|number| format!("{node}{number}"));
    Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        let mut spenders = JoinSet::new();
        for node in nodes {
            let options = Options::default().address(mesh[node].address()).token(ZONE_TOKEN);
            let (zone, _) = Zone::connect(options).await.unwrap();
            zone.register(node, "127.0.0.1:7777", ()).await.unwrap();
            for id in players(node) {
                let player = zone.login(&id, ()).await.unwrap();
                player.set_state(&81).unwrap();
                spenders.spawn(spend(zone.clone(), player));
            }
        }
        spenders.join_all().await;
    });

    let mut operator = mesh["alpha"].operator();
    let bank = operator.ok("record-get", json!({"keys": ["guild/bank"]}));
    assert_eq!(bank["records"][0]["value"], 9 * 80);
    for id in nodes.into_iter().flat_map(players) {
        assert_eq!(operator.ok("player-get", json!({"player": id}))["state"], 1);
    }
}

#[tokio::test]
async fn a_save_undoes_no_later_state_and_a_trade_sets_both_at_once() {
    /// Stands for another thread, which acts after `save` has read the state.
    struct Meanwhile<'a>(&'a Player);
    impl Serialize for Meanwhile<'_> {
        fn serialize<S: Serializer>(&self, fields: S) -> Result<S::Ok, S::Error> {
            self.0.set_state(&2).unwrap();
            fields.serialize_unit()
        }
    }

    let mesh = Mesh::start(&["alpha"]);
    let options = Options::default().address(mesh["alpha"].address()).token(ZONE_TOKEN);
    let (zone, _events) = Zone::connect(options).await.unwrap();
    zone.register("Town", "town:1", ()).await.unwrap();
    let (ann, bob) = (zone.login("ann", ()).await.unwrap(), zone.login("bob", ()).await.unwrap());
    ann.set_state(&1).unwrap();
    ann.save(Meanwhile(&ann)).await.unwrap();
    assert_eq!(ann.state().unwrap(), Some(2));

    zone.trade(&[(&ann, 0), (&bob, 2)]).await.unwrap();
    for (player, coins) in [(ann, 0), (bob, 2)] {
        assert_eq!(player.state().unwrap(), Some(coins));
        mesh["alpha"].wait_for_stored(player.id(), &json!(coins), false);
    }
}
