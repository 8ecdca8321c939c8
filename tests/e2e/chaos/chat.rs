//! Numbered lines from every node to a subscriber on every node: each arrives once and in order, or
//! a `gap` stands in its place.
//!
//! Order is promised for one connection, so each connection of a publisher is a voice of its own.
//! A gap excuses only lines of the node that it names, or any lines if that is the subscriber's own
//! node, and only those that are missing at that point.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use fastrand::Rng;
use serde::Deserialize;
use serde_json::json;
use tokio::task::JoinSet;
use tokio::time::{interval, sleep, timeout};
use zonemesh::cli::demo::cluster::Host;
use zonemesh::client::{self, Connection, Error, Inbox, Incoming, Request, Role, SignIn};
use zonemesh::model::NodeName;

use crate::support::{eventually, eventually_eq};

const CHANNEL: &str = "numbers";
const LINE_PAUSE: Duration = Duration::from_millis(20);
const RECONNECT_PAUSE: Duration = Duration::from_millis(200);

struct Voice {
    node: NodeName,
    since: Instant,
    acknowledged: u64,
}

#[derive(Default)]
struct Ear {
    /// The last `seq`, which is `None` until the first subscription.
    after: Option<u64>,
    /// For each voice, the number of its last line, and when that came.
    heard: BTreeMap<usize, (u64, Instant)>,
    last_gap: BTreeMap<NodeName, Instant>,
}

#[derive(Default)]
struct Ledger {
    voices: Vec<Voice>,
    ears: BTreeMap<NodeName, Ear>,
    lines: u64,
    gaps: u64,
    resubscriptions: u64,
    violations: Vec<String>,
}

type Shared = Arc<Mutex<Ledger>>;

#[derive(Deserialize)]
#[serde(tag = "from", rename_all = "lowercase")]
enum Heard {
    Subscribe {
        seq: u64,
    },
    Message {
        seq: u64,
        data: (usize, u64),
    },
    Gap {
        seq: u64,
        node: NodeName,
    },
    #[serde(alias = "drain-cancelled", alias = "vault-away", alias = "vault-back")]
    Draining,
}

impl Ledger {
    fn take_in(&mut self, at: &NodeName, heard: Heard) {
        let ear = self.ears.get_mut(at).unwrap();
        match heard {
            Heard::Draining => {}
            Heard::Subscribe { seq } => {
                self.resubscriptions += u64::from(ear.after.is_some());
                ear.after.get_or_insert(seq);
            }
            Heard::Gap { seq, node } => {
                self.gaps += 1;
                ear.after = Some(seq);
                ear.last_gap.insert(node, Instant::now());
            }
            Heard::Message { seq, data } => {
                let (voice, number) = data;
                self.lines += 1;
                let rose = ear.after.replace(seq) < Some(seq);
                if !rose || ear.heard.get(&voice).is_some_and(|last| last.0 >= number) {
                    let violation = format!("{at} got {data:?}, seq {seq}, again or out of order");
                    self.violations.push(violation);
                }
                self.violations.extend(self.missing(at, voice, number - 1));
                let ear = self.ears.get_mut(at).unwrap();
                ear.heard.insert(voice, (number, Instant::now()));
            }
        }
    }

    /// The lines of a voice, up to `due`, that a subscriber has neither got nor been told of.
    fn missing(&self, at: &NodeName, voice: usize, due: u64) -> Option<String> {
        let (ear, Voice { node, since, .. }) = (&self.ears[at], &self.voices[voice]);
        let (last, when) = ear.heard.get(&voice).copied().unwrap_or((0, *since));
        let told = |node| ear.last_gap.get(node).is_some_and(|gap| *gap > when);
        (last < due && !told(node) && !told(at))
            .then(|| format!("{at} missed lines {} to {due} of voice {voice} on {node}", last + 1))
    }

    fn all_missing(&self) -> Vec<String> {
        let voices = self.voices.iter().enumerate();
        let missing = voices.flat_map(|(index, voice)| {
            let ears = self.ears.keys();
            ears.filter_map(move |at| self.missing(at, index, voice.acknowledged))
        });
        missing.collect()
    }

    /// Whether every subscriber has had a line from every node since `then`.
    fn flows_since(&self, then: Instant) -> bool {
        self.ears.values().all(|ear| {
            self.ears.keys().all(|node| {
                let mut heard = ear.heard.iter();
                heard.any(|(&voice, &(_, when))| self.voices[voice].node == *node && when > then)
            })
        })
    }
}

pub struct Chat {
    ledger: Shared,
    publishers: JoinSet<()>,
    _subscribers: JoinSet<()>,
}

impl Chat {
    pub fn start(hosts: &[Host], seed: u64) -> Self {
        let ledger = Shared::default();
        let ears = hosts.iter().map(|host| (host.node.clone(), Ear::default()));
        ledger.lock().unwrap().ears = ears.collect();
        let mut rng = Rng::with_seed(seed);
        let hosts = || hosts.iter().cloned();
        let subscribers = hosts().map(|host| subscriber(host, Arc::clone(&ledger), rng.fork()));
        let _subscribers = subscribers.collect();
        eventually("all have subscribed", || {
            let ledger = ledger.lock().unwrap();
            ledger.ears.values().all(|ear| ear.after.is_some())
        });
        let publishers = hosts().map(|host| publisher(host, Arc::clone(&ledger)));
        Self { publishers: publishers.collect(), _subscribers, ledger }
    }

    #[track_caller]
    pub fn assert_sound(&self) {
        let violations = self.ledger.lock().unwrap().violations.clone();
        assert_eq!(violations, [""; 0]);
    }

    /// On a healed mesh, waits until every line is accounted for, and gives the figures.
    pub fn finish(mut self) -> String {
        let (healed, ledger) = (Instant::now(), || self.ledger.lock().unwrap());
        eventually("chat flows again", || ledger().flows_since(healed));
        self.publishers.abort_all();
        eventually_eq(|| ledger().all_missing(), [""; 0]);
        self.assert_sound();
        let ledger = ledger();
        let published: u64 = ledger.voices.iter().map(|voice| voice.acknowledged).sum();
        format!(
            "chat: {published} lines published, {} delivered of {} due, {} gaps, {} times `after`",
            ledger.lines,
            published * ledger.ears.len() as u64,
            ledger.gaps,
            ledger.resubscriptions,
        )
    }
}

/// A plain connection, since the promise is about connections, which the library hides.
async fn connect(host: &Host, run_id: &str) -> Result<(Connection, Inbox), Error> {
    client::connect(host.address, &SignIn::new(Role::Zone, host.token.clone()).run_id(run_id)).await
}

async fn publisher(host: Host, ledger: Shared) {
    loop {
        let Err(error) = publish(&host, &ledger).await;
        connection_ended(error, &ledger);
        sleep(RECONNECT_PAUSE).await;
    }
}

async fn publish(host: &Host, ledger: &Shared) -> Result<Infallible, Error> {
    let (connection, mut inbox) = connect(host, "publisher").await?;
    let voice = {
        let voices = &mut ledger.lock().unwrap().voices;
        voices.push(Voice { node: host.node.clone(), since: Instant::now(), acknowledged: 0 });
        voices.len() - 1
    };
    let (mut ticks, mut number) = (interval(LINE_PAUSE), 0_u64);
    loop {
        tokio::select! {
            _ = ticks.tick() => {
                number += 1;
                let body = json!({"channel": CHANNEL, "data": (voice, number)});
                connection.post(Request::new("publish", body)).await?;
            }
            incoming = inbox.next() => if let Incoming::Reply(_, reply) = incoming? {
                reply.into_result()?;
                ledger.lock().unwrap().voices[voice].acknowledged += 1;
            }
        }
    }
}

/// Hangs up every few seconds, so that `after` has something to replay.
async fn subscriber(host: Host, ledger: Shared, mut rng: Rng) {
    loop {
        let stay = Duration::from_millis(rng.u64(2000..10_000));
        if let Ok(Err(error)) = timeout(stay, listen(&host, &ledger)).await {
            connection_ended(error, &ledger);
        }
        sleep(RECONNECT_PAUSE).await;
    }
}

async fn listen(host: &Host, ledger: &Shared) -> Result<Infallible, Error> {
    let (connection, mut inbox) = connect(host, "subscriber").await?;
    let mut body = json!({"channel": CHANNEL});
    if let Some(after) = ledger.lock().unwrap().ears[&host.node].after {
        body["after"] = after.into();
    }
    connection.post(Request::new("subscribe", body)).await?;
    loop {
        let (Incoming::Reply(_, packet) | Incoming::Event(packet)) = inbox.next().await?;
        let heard = packet.into_result()?.parse()?;
        ledger.lock().unwrap().take_in(&host.node, heard);
    }
}

fn connection_ended(error: Error, ledger: &Shared) {
    if !matches!(error, Error::Connect { .. } | Error::Lost(_)) {
        ledger.lock().unwrap().violations.push(error.to_string());
    }
}
