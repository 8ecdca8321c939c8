//! Does what the conformance runner asks, with the Rust client.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::mpsc::unbounded_channel;
use tokio::task::JoinHandle;
use zonemesh::client::{Course, Error, Event, Events, Lost, Options, Packet, Player, Record, Zone};

use crate::support::{ZONE_TOKEN, merged};

struct Driver {
    node: SocketAddr,
    say: mpsc::Sender<Value>,
    zone: OnceLock<Zone>,
    known: Mutex<HashMap<String, Player>>,
    tasks: Mutex<HashMap<String, JoinHandle<()>>>,
}

/// Gives what takes the steps. The driver ends when that is dropped.
pub fn start(node: SocketAddr, say: mpsc::Sender<Value>) -> impl FnMut(Value) {
    let (send, mut steps) = unbounded_channel::<Value>();
    let (zone, known, tasks) = Default::default();
    let driver = Arc::new(Driver { node, say, zone, known, tasks });
    thread::spawn(move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async {
            while let Some(step) = steps.recv().await {
                let id = text(&step["id"]).into();
                let task = tokio::spawn(driver.clone().answer(step));
                driver.tasks.lock().unwrap().insert(id, task);
            }
        });
    });
    move |step| send.send(step).unwrap()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

impl Driver {
    async fn answer(self: Arc<Self>, step: Value) {
        let result = match self.perform(&step).await {
            Ok(Value::Null) => json!({}),
            Ok(result) => result,
            Err(error @ Error::Refused(_)) => {
                let code = error.code();
                let Error::Refused(refusal) = error else { unreachable!() };
                merged(refusal.fields.into(), json!({"error": code}))
            }
            Err(Error::Lost(_) | Error::Connect { .. }) => json!({"error": "disconnected"}),
            Err(other) => json!({"error": other.to_string()}),
        };
        self.say.send(json!({"id": step["id"], "result": result})).ok();
    }

    async fn connect(&self, step: &Value) -> Result<Value, Error> {
        let token = step["token"].as_str().unwrap_or(ZONE_TOKEN);
        let mut options = Options::default().address(self.node).token(token);
        if let Some(heartbeat) = step["heartbeat"].as_u64() {
            options = options.heartbeat(Duration::from_millis(heartbeat));
        }
        let (zone, events) = Zone::connect(options).await?;
        tokio::spawn(report(events, self.say.clone()));
        Ok(json!({"node": self.zone.get_or_init(|| zone).node()}))
    }

    fn remember(&self, player: Player) -> Result<Value, Error> {
        self.known.lock().unwrap().insert(player.id().into(), player.clone());
        Ok(player.arrival().parse()?)
    }

    async fn update(&self, step: &Value, payer: Option<Player>) -> Result<Value, Error> {
        let keys = Vec::from_iter(step["keys"].as_array().unwrap().iter().map(text));
        let mut tries = 0;
        let decide = |read: &[Record]| {
            tries += 1;
            let (mut records, mut players, mut price) = (Vec::new(), Vec::new(), 0);
            for (key, coins) in step["add"].as_object().unwrap() {
                let had = keys.iter().position(|it| it == key).map(|at| read[at].value::<i64>());
                let value = had.transpose()?.flatten().unwrap_or(0) + coins.as_i64().unwrap();
                if value < 0 {
                    return Ok(None);
                }
                price += coins.as_i64().unwrap();
                records.push(json!({"key": key, "value": value}));
            }
            if let Some(payer) = &payer {
                let coins = payer.state::<Value>()?.unwrap()["coins"].as_i64().unwrap();
                players.push(payer.entry(json!({"state": {"coins": coins - price}}))?);
            }
            let more = step.get("d").cloned().unwrap_or(json!({}));
            Ok(Some(merged(more, json!({"records": records, "players": players}))))
        };
        let reply = self.zone.get().unwrap().update(&keys, decide).await?;
        let fields = reply.as_ref().map_or(Ok(json!({})), Packet::parse)?;
        Ok(merged(fields, json!({"committed": reply.is_some(), "tries": tries})))
    }

    async fn perform(&self, step: &Value) -> Result<Value, Error> {
        let (zone, d) = (|| self.zone.get().unwrap(), &step["d"]);
        let known = |id: &Value| self.known.lock().unwrap()[text(id)].clone();
        let player = || known(&step["player"]);
        let party = Vec::from_iter(step["players"].as_array().into_iter().flatten().map(known));
        let field = |name: &str| text(&step[name]);
        Ok(match field("do") {
            "connect" => self.connect(step).await?,
            "close" => zone().close().await?.into(),
            "cancel" => {
                let task = self.tasks.lock().unwrap().remove(field("request")).unwrap();
                task.abort();
                assert!(task.await.unwrap_err().is_cancelled());
                Value::Null
            }
            "call" if step["durable"] == true => {
                zone().call_durably(field("c"), d).await?.parse()?
            }
            "call" => zone().call(field("c"), d).await?.parse()?,
            "register" => zone().register(field("world"), field("address"), d).await?.into(),
            "subscribe" => zone().subscribe(field("channel")).await?.into(),
            "publish" => zone().publish(field("channel"), &step["data"]).await?.into(),
            "login" => self.remember(zone().login(field("player"), d).await?)?,
            "claim" => self.remember(zone().claim(field("ticket")).await?)?,
            "set" => player().set_state(&step["state"])?.into(),
            "change" => player().set_fields(&json!({field("field"): step["value"]}))?.into(),
            "autosave" => {
                zone().autosave(Duration::from_millis(step["every"].as_u64().unwrap()));
                Value::Null
            }
            "look" => json!({"status": player().status(), "state": player().state::<Value>()?}),
            "players" => {
                let players = zone().players();
                let ids = Vec::from_iter(players.iter().map(Player::id));
                json!({"players": ids, "connected": zone().is_connected()})
            }
            "save" => player().save(d).await?.into(),
            "trade" => zone().save(&Vec::from_iter(&party)).await?.into(),
            "handoff" => json!(player().handoff(field("world"), d).await?),
            "party" => {
                json!({"players": zone().handoff_party(&Vec::from_iter(&party), field("world"), d).await?})
            }
            "hand-over" => {
                zone().hand_over(field("world"), |_, _| {}).await;
                Value::Null
            }
            "logout" => player().logout(d).await?.into(),
            "speak" => player().speak(field("speech"), ()).await?.parse()?,
            "update" => self.update(step, step.get("player").map(known)).await?,
            "position" => {
                let course: Course = serde_json::from_str(&step["course"].to_string())?;
                json!(course.position_at(step["at"].as_f64().unwrap()))
            }
            other => panic!("no verb {other}"),
        })
    }
}

async fn report(mut events: Events, say: mpsc::Sender<Value>) {
    while let Some(event) = events.next().await {
        let event = match event {
            Event::Node(packet) => packet.parse().unwrap(),
            Event::PlayerLost { player, reason, .. } => {
                json!({"from": "player-lost", "player": player, "reason": reason})
            }
            Event::WorldLost { world, refusal, .. } => {
                json!({"from": "world-lost", "world": world, "error": refusal.code})
            }
            Event::Disconnected(_) => json!({"from": "disconnected"}),
            Event::Resumed => json!({"from": "resumed"}),
            Event::NodeSilent => json!({"from": "node-silent"}),
            Event::NodeBack => json!({"from": "node-back"}),
            Event::Closed(Lost::Dropped(refusal)) => {
                json!({"from": "closed", "error": refusal.code})
            }
            other => json!({"from": "fault", "error": format!("{other:?}")}),
        };
        say.send(json!({"event": event})).ok();
    }
}
