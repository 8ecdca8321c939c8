//! Errands for what the vault stores. A change that has succeeded shows on every node, and shows once.

use serde_json::{Value, json};

use super::{Errand, column};
use crate::chaos::market::list;
use crate::support::merged;

/// A sum that counts the rounds, and a board that comes and goes.
pub async fn scores(Errand { here, there, operator, round }: &mut Errand) -> Option<()> {
    let entry = |board, player| json!({"board": board, "player": player});
    let one_more = |board, player| merged(entry(board, player), json!({"score": 1, "keep": "sum"}));
    assert_eq!(here.must("score-set", &one_more("rounds", "ann")).await["score"], *round);
    assert_eq!(there.must("score-rank", &entry("rounds", "ann")).await["score"], *round);

    for player in ["ann", "bob", "bob"] {
        there.must("score-set", &one_more("heat", player)).await;
    }
    let heat = json!({"board": "heat"});
    let top = here.must("score-top", &heat).await["scores"].take();
    assert_eq!(
        [column(&top, "player"), column(&top, "score")],
        [json!(["bob", "ann"]), json!([2, 1])]
    );
    assert_eq!(here.must("score-remove", &entry("heat", "bob")).await["removed"], true);
    assert_eq!(there.must("board-remove", &heat).await["removed"], true);
    let boards = operator.must("shared-list", &json!({"of": "boards"})).await;
    assert_eq!(boards["names"], json!(["rounds"]));
    Some(())
}

/// The history has each round's line once, in order.
pub async fn kept_chat(Errand { here, there, round, .. }: &mut Errand) -> Option<()> {
    here.must("publish", &json!({"channel": "diary", "data": round, "keep": true})).await;
    let history = there.must("channel-history", &json!({"channel": "diary", "limit": 5})).await;
    let lines = Value::from_iter(round.saturating_sub(4).max(1)..=*round);
    assert_eq!(column(&history["events"], "data"), lines);
    Some(())
}

/// A watcher hears of each change, or gets a `gap`. An old version writes nothing.
pub async fn records(Errand { here, there, round, .. }: &mut Errand) -> Option<()> {
    let (prefix, round) = (json!({"prefix": "notes/"}), *round);
    there.must("record-watch", &prefix).await;
    let read = here.must("record-get", &json!({"keys": ["notes/1"]})).await["records"][0].take();
    assert_eq!(read["value"].as_u64().unwrap_or(0), round - 1);
    let write =
        json!({"records": [{"key": "notes/1", "version": read["version"], "value": round}]});
    here.must("commit", &write).await;
    while there.hear(|event| event["value"] == round || event["from"] == "gap").await.is_none() {}
    assert_eq!(there.insist("commit", &write).await, Err("conflict".into()));
    assert_eq!(
        column(&there.must("record-list", &prefix).await["records"], "value"),
        json!([round])
    );
    there.must("record-unwatch", &prefix).await;
    Some(())
}

/// Changes reach another node's cache, one of two takers gets a thing, and an export can be imported.
pub async fn maps(Errand { here, there, operator, round }: &mut Errand) -> Option<()> {
    let land = |more| merged(json!({"map": "land"}), more);
    let (whole, origin) = (land(json!({})), land(json!({"x": 0, "y": 0, "radius": 0})));
    let name = format!("round {round}");
    here.must("map-create", &whole).await;
    here.must("map-terrain", &land(json!({"x": 0, "y": 0, "width": 2, "types": [2, 2]}))).await;
    here.must("map-set", &land(json!({"cells": [{"x": 0, "y": 0, "name": name}]}))).await;
    here.must("map-place", &land(json!({"thing": "axe", "x": 0, "y": 0, "data": round}))).await;
    let is_new = |view: &Value| view["cells"][0][0]["name"] == name;
    let view = here.must("map-view", &origin).await;
    assert!(
        view["stale"] == true || is_new(&view) && view["things"][0]["data"] == *round,
        "{view}"
    );
    while there.soon("map-view", &origin, is_new).await.is_none() {}

    let axe = land(json!({"thing": "axe"}));
    let (ours, theirs) =
        tokio::join!(here.must("map-remove", &axe), there.must("map-remove", &axe));
    assert_ne!(ours["removed"], theirs["removed"]);

    let world = land(json!({"world": "Meadow"}));
    here.must(
        "map-region",
        &merged(world.clone(), json!({"x": 0, "y": 0, "width": 2, "height": 2})),
    )
    .await;
    let has_region = |info: &Value| column(&info["regions"], "world") == json!(["Meadow"]);
    while there.soon("map-info", &whole, has_region).await.is_none() {}
    there.must("map-unregion", &world).await;

    let cells = operator.must("map-export", &whole).await["super_cells"].take();
    operator.must("map-delete", &whole).await;
    let is_gone = |reply: &Value| !list(&reply["maps"]).contains(&json!("land"));
    while there.soon("map-list", &json!({}), is_gone).await.is_none() {}
    operator.must("map-import", &land(json!({"super_cells": cells, "commit": {}}))).await;
    assert!(operator.must("map-locate", &whole).await["cell"].is_object());
    while there.soon("map-view", &origin, is_new).await.is_none() {}
    Some(())
}

/// A task comes until it is done, and is done once.
pub async fn tasks(Errand { here, there, round, .. }: &mut Errand) -> Option<()> {
    let (round, all) = (*round, json!({}));
    let schedule = json!({"name": "chore", "world": there.world, "at": round, "data": round});
    let is_listed = |page: Value| list(&page["schedules"]).iter().any(|it| it["name"] == "chore");
    here.must("schedule", &schedule).await;
    let done = loop {
        assert!(is_listed(here.must("schedule-list", &all).await), "a task has vanished");
        if let Some(event) = there.hear(|it| it["from"] == "task" && it["data"] == round).await {
            break json!({"done": [event["task"]]});
        }
    };
    there.must("commit", &done).await;
    assert_eq!(there.insist("commit", &done).await, Err("conflict".into()));
    assert!(!is_listed(here.must("schedule-list", &all).await), "a task that is done is open");
    Some(())
}

/// A ticket from its first search to the player's erasure: history, ledger, rollback and search.
pub async fn support(Errand { there, operator, round, .. }: &mut Errand) -> Option<()> {
    let (id, name) = ("customer", format!("Customer No {round}"));
    let about = |more| merged(json!({"player": id}), more);
    let (who, search) = (about(json!({})), json!({"text": "customer no"}));
    operator.must("player-put", &about(json!({"name": name, "state": round}))).await;
    let found = operator.must("player-search", &search).await;
    assert_eq!(column(&found["players"], "name"), json!([name]));
    assert_eq!(there.must("player-lookup", &json!({"name": name})).await["player"], id);
    let at = operator.must("player-history", &who).await["versions"][0]["at"].take();

    operator.must("mail-send", &about(json!({"give": [{"coins": round}]}))).await;
    let ledger = operator.must("ledger", &who).await;
    assert_eq!(column(&ledger["entries"], "amount"), json!([round]));
    let belongings = operator.must("player-belongings", &who).await;
    assert_eq!(column(&belongings["inbox"], "coins"), json!([round]));

    operator.must("player-put", &about(json!({"state": "spoilt"}))).await;
    operator.must("player-rollback", &about(json!({"at": at}))).await;
    assert_eq!(operator.must("player-get", &who).await["state"], *round);
    let page = operator.must("player-export", &json!({"after": "custom", "limit": 1})).await;
    assert_eq!(column(&page["players"], "state"), json!([round]));

    operator.must("player-delete", &who).await;
    assert_eq!(operator.must("player-search", &search).await["players"], json!([]));
    Some(())
}

/// An audit in the midst of play finds nothing but copies of the vault that are away.
pub async fn audit(Errand { operator, .. }: &mut Errand) -> Option<()> {
    for command in ["ping", "mesh-status", "quarantine-list", "shared-export"] {
        operator.must(command, &json!({})).await;
    }
    assert_eq!(operator.must("reload", &json!({})).await["changes"], json!([]));
    let mut page = operator.ask("audit", &json!({})).await?;
    while !page["next"].is_null() {
        page = operator.ask("audit", &json!({"after": page["next"]})).await?;
    }
    let findings = list(&page["findings"]);
    let is_excused = |finding: &Value| finding.as_str().unwrap().contains("was not checked");
    assert!(findings.iter().all(is_excused), "{findings:?}");
    findings.is_empty().then_some(())
}
