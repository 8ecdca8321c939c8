//! Errands for what lives in the nodes' memory, which a fault may take away but never make wrong.

use serde_json::{Value, json};

use super::{Errand, column};
use crate::chaos::market::list;
use crate::support::{Player, merged};

/// A schedule ticks on another node, and never twice for one time.
pub async fn ticks(Errand { here, there, round, .. }: &mut Errand) -> Option<()> {
    let (channel, name, round) = (json!({"channel": "bell"}), json!({"name": "bell"}), *round);
    there.must("subscribe", &channel).await;
    here.must("schedule", &json!({"name": "bell", "channel": "bell", "every": 100, "data": round}))
        .await;
    let mut times = Vec::new();
    while times.len() < 5 {
        if let Some(tick) = there.hear(|it| it["from"] == "tick" && it["data"] == round).await {
            assert!(!times.contains(&tick["due"]), "{tick} has come twice");
            times.push(tick["due"].clone());
        }
    }
    assert_eq!(there.must("unschedule", &name).await["removed"], true);
    there.must("unsubscribe", &channel).await;
    Some(())
}

/// Another node has each course that was acknowledged, or none after a restart, but no older one.
pub async fn movement(errand: &mut Errand) -> Option<()> {
    let runner = errand.log_in("runner").await?;
    let Errand { here, there, round, .. } = errand;
    there.must("subscribe", &json!({"channel": format!("$moves/{}", here.world)})).await;
    for (command, x) in ["wtl", "d", "d3"].into_iter().zip(*round * 3..) {
        let [from, to] = [0, 9].map(|z| json!({"x": x, "y": 0, "z": z}));
        let course = match command {
            "wtl" => json!({"course": {"startPoint": from, "endPoint": to, "startTime": x}}),
            "d" => json!({"d": format!("{x}~0~{x}~9~N~{x}")}),
            _ => json!({"course": {"points": [from, from, to, to], "startTime": x}}),
        };
        here.ask(command, &merged(json!({"player": runner.id}), course)).await?;
        let seen = there.ask("player-position", &json!({"player": runner.id})).await?;
        let is_it = |it: &Value| it["course"]["startTime"].as_f64() == Some(x as f64);
        assert!(seen["course"].is_null() || is_it(&seen), "after {command} at {x}: {seen}");
        there.hear(is_it).await?;
    }
    let is_here = |it: &Value| it["world"] == here.world;
    there.soon("player-find", &json!({"player": runner.id}), is_here).await?;
    let is_alone = |page: &Value| column(&page["players"], "player") == json!([runner.id]);
    there.soon("player-list", &json!({"world": here.world}), is_alone).await.map(drop)
}

/// A copy with one place never holds two, and whoever waits gets the place when it is free.
pub async fn lines(errand: &mut Errand) -> Option<()> {
    let (first, second) = (errand.log_in("early").await?, errand.log_in("late").await?);
    let Errand { here, there, .. } = errand;
    let hall = json!({"world": "Hall"});
    there
        .ask("world-update", &json!({"world": there.world, "copy_of": "Hall", "capacity": 1}))
        .await?;
    let sent = here.ask("handoff", &first.with(hall.clone())).await?;
    assert_eq!(sent["world"], there.world);
    let first = Player::of(&there.ask("claim", &json!({"ticket": sent["ticket"]})).await?);
    if here.ask("handoff", &second.with(hall.clone())).await.is_some() {
        let held = there.ask("load", &json!({"player": first.id})).await;
        assert_eq!(held, None, "a second player was let in");
        return None;
    }

    let party = json!({"players": [second.held()]});
    let to_hall = merged(party.clone(), hall);
    assert_eq!(here.ask("line-join", &to_hall).await?["position"], 1);
    here.ask("line-leave", &party).await?;
    assert_eq!(here.ask("line-join", &to_hall).await?["position"], 1);
    there.ask("logout", &first.held()).await?;
    here.hear(|event| event["from"] == "line-ready").await?;
    let sent = here.ask("handoff-party", &to_hall).await?;
    there.ask("claim", &json!({"ticket": sent["players"][0]["ticket"]})).await.map(drop)
}

/// A call gets its own answer, a guest's ticket works once, and a world's state outlasts the world.
pub async fn worlds(Errand { here, there, round, .. }: &mut Errand) -> Option<()> {
    let (world, round) = (json!({"world": there.world}), *round);
    let about = |more| merged(world.clone(), more);
    there.must("world-register", &about(json!({"address": round.to_string()}))).await;
    let is_new = |it: &Value| it["address"].as_str() == Some(&round.to_string());
    here.soon("world-resolve", &world, is_new).await?;
    here.soon("world-list", &json!({}), |page| list(&page["worlds"]).iter().any(is_new)).await?;

    let question = about(json!({"data": round}));
    let answer = async {
        let call = there.hear(|it| it["from"] == "call" && it["data"] == round).await?;
        there.ask("world-answer", &json!({"call": call["call"], "data": [round]})).await
    };
    assert_eq!(tokio::join!(here.ask("world-call", &question), answer).0?["data"], json!([round]));

    let issued = here.ask("ticket-issue", &about(json!({"player": "visitor"}))).await?;
    let ticket = json!({"ticket": issued["ticket"]});
    assert_eq!(there.ask("claim", &ticket).await?["player"], "visitor");
    assert_eq!(there.ask("claim", &ticket).await, None, "a ticket has worked twice");

    let version = there.must("world-load", &world).await["version"].take();
    there.ask("world-save", &about(json!({"state": round, "version": version}))).await?;
    there.ask("world-unregister", &world).await;
    assert_eq!(here.must("world-load", &world).await["state"], round);
    Some(())
}

/// The muted cannot speak, the banned log in on no node, and the operators' log says who did it.
pub async fn moderation(errand: &mut Errand) -> Option<()> {
    let troll = errand.log_in("troll").await?;
    let Errand { here, there, operator, round } = errand;
    let (who, reason) = (json!({"player": troll.id}), format!("round {round}"));
    let with = |more| merged(who.clone(), more);
    let (sanction, line) = (with(json!({"reason": reason})), with(json!({"speech": "boo"})));

    operator.must("player-mute", &sanction).await;
    assert_eq!(here.ask("speak", &line).await, None, "a muted player has spoken");
    operator.must("player-unmute", &who).await;
    here.ask("speak", &line).await?;
    operator.ask("player-kick", &who).await?;
    here.hear(|event| event["from"] == "evict" && event["epoch"] == troll.epoch).await?;

    operator.must("player-ban", &sanction).await;
    let login = there.call("login", &with(json!({"kick": true}))).await;
    let log = operator.must("operator-log", &with(json!({"limit": 10}))).await;
    operator.must("player-unban", &who).await;
    let is_the_ban = |it: &Value| it["command"] == "player-ban" && it["d"]["reason"] == reason;
    assert!(list(&log["actions"]).iter().any(is_the_ban), "{reason} is not in {log}");
    (login.expect_err("a banned player has logged in") == "banned").then_some(())
}

/// Two nodes get one instance for one key, which admits no stranger.
pub async fn instances(Errand { here, there, operator, round }: &mut Errand) -> Option<()> {
    let start = json!({"template": "cell", "key": round.to_string(), "allow": ["friend"]});
    let (ours, theirs) =
        tokio::join!(here.ask("world-start", &start), there.ask("world-start", &start));
    let (ours, theirs) = (ours?, theirs?);
    let world = json!({"world": ours["world"]});
    let ticket = |player| merged(world.clone(), json!({"player": player}));
    assert_eq!(there.ask("ticket-issue", &ticket("stranger")).await, None, "{ours} admits all");
    there.soon("ticket-issue", &ticket("friend"), |_| true).await?;

    let (cells, name) = (json!({"template": "cell"}), &ours["world"]);
    let has_it = |page: &Value| list(&page["instances"]).iter().any(|it| it["world"] == *name);
    here.soon("instance-list", &cells, has_it).await?;
    let says_up = |log: &Value| log["text"].as_str().is_some_and(|text| text.contains("up"));
    operator.soon("instance-log", &world, says_up).await?;
    let restart = merged(cells, json!({"node": ours["node"], "deadline": 0}));
    operator.ask("template-restart", &restart).await?;
    // Each side of a partition may start its own.
    (ours["world"] == theirs["world"]).then_some(())
}

/// Players who queue on two nodes meet in one match, without the one who has cancelled.
pub async fn matches(Errand { here, there, round, .. }: &mut Errand) -> Option<()> {
    let [ann, bob, cat] = ["ann", "bob", "cat"].map(|name| json!(format!("{name}{round}")));
    let join = |player: &Value| json!({"queue": "duel", "players": [player]});
    here.ask("match-join", &join(&cat)).await?;
    let left = there.ask("match-cancel", &json!({"queue": "duel", "player": cat})).await?;
    assert_eq!(left["players"], json!([cat]));

    here.ask("match-join", &join(&ann)).await?;
    there.ask("match-join", &join(&bob)).await?;
    let mut worlds = Vec::new();
    for (stall, player) in [(&mut *here, &ann), (&mut *there, &bob)] {
        let found = stall.hear(|event| event["yours"] == json!([player])).await?;
        let players = list(&found["players"]);
        assert!(
            players.len() == 2 && players[0] != players[1] && players.contains(player),
            "{found}"
        );
        (!players.contains(&cat)).then_some(())?;
        worlds.push(found["world"].clone());
    }
    here.ask("world-stop", &json!({"world": worlds[0]})).await?;
    (worlds[0] == worlds[1]).then_some(())
}
