//! A small zone with one world, or an operator. The library repeats each request until it has a reply,
//! so its owner knows of everything that has taken effect.

use std::time::Duration;

use serde_json::Value;
use tokio::time::{sleep, timeout};
use zonemesh::cli::demo::cluster::Host;
use zonemesh::client::{Error, Event, Events, Options, Role, Zone};

use super::tally::Tally;
use crate::support::OPERATOR_TOKEN;

pub const PAUSE: Duration = Duration::from_millis(100);
/// No run of faults explains a wait as long as this.
pub const STUCK: Duration = Duration::from_secs(120);
/// What a sound mesh needs, at the very most, to pass something on.
const SOON: Duration = Duration::from_secs(5);
/// The refusals that end with the fault that caused them.
const PASSING: [&str; 5] =
    ["busy", "node-unreachable", "player-unreachable", "timeout", "vault-unreachable"];

/// Where stalls can stand, and what they count in.
#[derive(Clone)]
pub struct Stalls {
    pub hosts: Vec<Host>,
    pub tally: Tally,
}

impl Stalls {
    /// One on each of two nodes.
    pub fn pair(&self, kind: &str, number: usize) -> [Stall; 2] {
        [0, 1].map(|step| {
            let host = self.hosts[(number + step) % self.hosts.len()].clone();
            Stall {
                world: format!("{}-{kind}{number}", host.node),
                host,
                tally: self.tally.clone(),
                role: Role::Zone,
                listens: false,
                zone: None,
                events: None,
                requests: 0,
                last: String::new(),
            }
        })
    }
}

pub struct Stall {
    pub world: String,
    host: Host,
    tally: Tally,
    role: Role,
    listens: bool,
    zone: Option<Zone>,
    events: Option<Events>,
    pub requests: u64,
    /// What it has last waited for, and what came of that.
    pub last: String,
}

impl Stall {
    /// Keeps its events, which its owner must then read.
    pub fn listening(self) -> Self {
        Self { listens: true, ..self }
    }

    pub fn into_operator(self) -> Self {
        Self { role: Role::Operator, ..self }
    }

    /// The reply, or the code of a refusal.
    pub async fn call(&mut self, command: &str, body: &Value) -> Result<Value, String> {
        self.requests += 1;
        self.last = format!("{command} {body}");
        let outcome = match self.open().await.call_durably(command, body).await {
            Ok(reply) => Ok(reply.parse().unwrap()),
            Err(Error::Refused(refusal)) if refusal.code != "bad-request" => Err(refusal.code),
            Err(error) => panic!("{command} {body}: {error}"),
        };
        let refusal = outcome.as_ref().err().map(String::as_str);
        self.last += &format!(": {}", refusal.unwrap_or("succeeded"));
        self.tally.add(command, refusal);
        outcome
    }

    /// The reply, or `None` for a refusal.
    pub async fn ask(&mut self, command: &str, body: &Value) -> Option<Value> {
        self.call(command, body).await.ok()
    }

    /// Asks until the answer is not the doing of a fault.
    pub async fn insist(&mut self, command: &str, body: &Value) -> Result<Value, String> {
        loop {
            match self.call(command, body).await {
                Err(code) if PASSING.contains(&code.as_str()) => sleep(PAUSE).await,
                outcome => return outcome,
            }
        }
    }

    /// Insists, and accepts no refusal.
    pub async fn must(&mut self, command: &str, body: &Value) -> Value {
        let outcome = self.insist(command, body).await;
        outcome.unwrap_or_else(|code| panic!("{}: {command} {body}: {code}", self.world))
    }

    /// Repeats a read that may lag, for a while, until its reply fits.
    pub async fn soon(
        &mut self,
        command: &str,
        body: &Value,
        fits: impl Fn(&Value) -> bool,
    ) -> Option<Value> {
        let ask = async {
            loop {
                match self.ask(command, body).await {
                    Some(reply) if fits(&reply) => return reply,
                    _ => sleep(PAUSE).await,
                }
            }
        };
        timeout(SOON, ask).await.ok()
    }

    /// Waits a while for an event that fits, and drops the others.
    pub async fn hear(&mut self, fits: impl Fn(&Value) -> bool) -> Option<Value> {
        self.open().await;
        self.last += ", and listened";
        let listen = async {
            loop {
                match self.next_event().await {
                    Some(event) if fits(&event) => return event,
                    _ => {}
                }
            }
        };
        timeout(SOON, listen).await.ok()
    }

    /// Waits for a time, and drops the events that come.
    pub async fn idle(&mut self, time: Duration) {
        self.open().await;
        let listen = async {
            loop {
                self.next_event().await;
            }
        };
        _ = timeout(time, listen).await;
    }

    /// `None` for one of the library's own.
    async fn next_event(&mut self) -> Option<Value> {
        match self.events.as_mut().expect("the stall listens").next().await {
            Some(Event::Node(event)) => Some(event.parse().unwrap()),
            Some(Event::PlayerLost { .. } | Event::Disconnected(_) | Event::Resumed) => None,
            Some(Event::NodeSilent | Event::NodeBack) => None,
            other => panic!("{}: {other:?}", self.world),
        }
    }

    pub async fn open(&mut self) -> &Zone {
        while self.zone.is_none() {
            match self.connect().await {
                Ok((zone, events)) => {
                    (self.zone, self.events) = (Some(zone), self.listens.then_some(events));
                }
                Err(Error::Connect { .. } | Error::Lost(_)) => sleep(PAUSE).await,
                Err(error) => panic!("{}: {error}", self.world),
            }
        }
        self.zone.as_ref().unwrap()
    }

    async fn connect(&self) -> Result<(Zone, Events), Error> {
        if matches!(self.role, Role::Operator) {
            let options = Options::default().address(self.host.address).token(OPERATOR_TOKEN);
            return Zone::connect(options.role(Role::Operator)).await;
        }
        let (zone, events) = self.host.connect().await?;
        zone.register(&self.world, "stall", ()).await?;
        Ok((zone, events))
    }
}
