//! An autosave of more players than one request takes. The conformance scenarios have the rest.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::runtime::Builder;
use tokio::task::JoinSet;
use zonemesh::client::{Options, Zone};

use crate::client_values::run_script;
use crate::support::{Mesh, PATIENCE, ZONE_TOKEN};

#[test]
#[ignore = "needs python3, and node after `npm ci`"]
fn javascript_and_python_autosave_1100_players() {
    let javascript = r#"import("zonemesh").then(async ({ connect }) => {
        const zone = await connect();
        await zone.register({ world: "Forest", address: "forest:1" });
        const ids = Array.from({ length: 1100 }, (_, id) => id);
        for (const player of await Promise.all(ids.map((player) => zone.login({ player })))) player.state = "js";
        zone.autosave(500);
        setTimeout(() => process.exit(1), 30_000).unref();
        const loaded = () => Promise.all(ids.map((player) => zone.call("load", { player })));
        while ((await loaded()).some(({ state }) => state !== "js"));
        await zone.close();
    })"#;
    let python = r#"
import asyncio, zonemesh
async def main():
    async with zonemesh.Zone() as zone:
        await zone.register("Forest", "forest:1")
        for player in await asyncio.gather(*map(zone.login, range(1100))):
            player.state = "py"
        zone.autosave(0.5)
        loads = lambda: (zone.call("load", {"player": player}) for player in range(1100))
        async with asyncio.timeout(30):
            while any(it["state"] != "py" for it in await asyncio.gather(*loads())):
                pass
asyncio.run(main())"#;
    let mesh = Mesh::start(&["alpha"]);
    for program in [["node", "-e", javascript], ["python3", "-Bc", python]] {
        assert_eq!(run_script(program, &mesh["alpha"].address().to_string()), "");
    }
}

#[test]
fn rust_autosaves_1100_players() {
    let mesh = Mesh::start(&["alpha"]);
    let options = Options::default().address(mesh["alpha"].address()).token(ZONE_TOKEN);
    Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        let (zone, _events) = Zone::connect(options).await.unwrap();
        zone.register("Forest", "forest:1", ()).await.unwrap();
        let logins = JoinSet::from_iter((0..1100).map(|id| {
            let zone = zone.clone();
            async move { zone.login(&id.to_string(), ()).await?.set_state(&"rs") }
        }));
        logins.join_all().await.into_iter().for_each(Result::unwrap);
        zone.autosave(Duration::from_millis(500));
        let load = async |id| zone.call("load", json!({"player": id})).await.unwrap();
        let all_saved = async {
            for id in 0..1100 {
                while load(id).await.parse::<Value>().unwrap()["state"] != "rs" {}
            }
        };
        tokio::time::timeout(PATIENCE, all_saved).await.unwrap();
    });
}
