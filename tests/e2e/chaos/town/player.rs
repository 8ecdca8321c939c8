//! A game's client, which sends its zone lines of words, and gets a line of JSON for each.
//!
//! It numbers its steps, which a zone keeps in the state and does not save at once. Wherever it
//! arrives, it must find the last step before its last trade, commit, handoff or logout, or a later one.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fastrand::Rng;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::WORLDS;
use crate::chaos::oracle::EVERYDAY;
use crate::chaos::stall::STUCK;
use crate::chaos::tally::Tally;

pub const PLAYERS: usize = 60;
/// The others only walk, so that nothing but an autosave can keep their steps through a crash.
const TRADERS: usize = 30;
const LONGEST_PAUSE: Duration = Duration::from_millis(800);
/// What must succeed in each language.
pub const FEATS: [&str; 9] =
    ["login", "ticket", "step", "pay", "bank", "go", "quit", "hand-over", "autosave"];
/// The zone's own refusals, and that of a login at a replaced one.
const REFUSALS: [&str; 3] = ["cannot", "gone", "world-taken"];

/// Where each world's newest build listens.
pub type Doors = Arc<Mutex<Vec<SocketAddr>>>;

pub fn name(number: usize) -> String {
    format!("citizen{number}")
}

pub struct Player {
    pub name: String,
    number: usize,
    tally: Tally,
    rng: Rng,
    epoch: u64,
    /// The last step that must have been saved, the last that a zone has taken, and the last sent.
    saved: u64,
    taken: u64,
    sent: u64,
    /// The language of a zone that has died between two steps, until the next arrival.
    crashed: Option<String>,
}

impl Player {
    pub fn new(number: usize, tally: &Tally, rng: Rng) -> Self {
        let (name, tally) = (name(number), tally.clone());
        Self { name, number, tally, rng, epoch: 0, saved: 0, taken: 0, sent: 0, crashed: None }
    }

    pub async fn live(mut self, doors: Doors, halt: CancellationToken) -> Self {
        let mut boarding = None;
        while !halt.is_cancelled() {
            if boarding.is_none() {
                self.pause().await;
            }
            let (address, hello) = boarding.unwrap_or_else(|| {
                let door = doors.lock().unwrap()[self.rng.usize(..WORLDS.len())];
                (door, format!("login {}", self.name))
            });
            boarding = self.visit(address, &hello, &halt).await;
        }
        self
    }

    /// Plays in one zone. Gives the next, and what to say there, unless it must log in again.
    async fn visit(
        &mut self,
        address: SocketAddr,
        hello: &str,
        halt: &CancellationToken,
    ) -> Option<(SocketAddr, String)> {
        let mut zone = BufReader::new(TcpStream::connect(address).await.ok()?);
        let welcome = self.say(&mut zone, hello).await?;
        let Some(language) = welcome["language"].as_str() else {
            self.count("town", verb(hello), &welcome);
            return None;
        };
        self.count(language, verb(hello), &welcome);
        self.arrive(&welcome);
        while !halt.is_cancelled() {
            self.pause().await;
            let line = self.choose()?;
            let Some(answer) = self.say(&mut zone, &line).await else {
                let only_walked = self.number >= TRADERS && verb(&line) == "step";
                self.crashed = only_walked.then(|| language.into());
                return None;
            };
            let feat = if answer["unasked"] == true { "hand-over" } else { verb(&line) };
            self.count(language, feat, &answer);
            match (answer["error"].as_str(), feat) {
                (Some("gone"), _) => break,
                (Some(_), _) => {}
                (None, "step") => self.taken = self.sent,
                (None, _) => self.saved = self.taken,
            }
            if let Some(ticket) = answer["ticket"].as_str() {
                let address = answer["address"].as_str().unwrap().parse().unwrap();
                return Some((address, format!("ticket {ticket}")));
            }
        }
        None
    }

    /// `None` is a crash of the client.
    fn choose(&mut self) -> Option<String> {
        let (trades, rng) = (self.number < TRADERS, &mut self.rng);
        Some(match rng.u8(..100) {
            0 => return None,
            1..4 => "quit".into(),
            4..20 => format!("go {}", rng.choice(WORLDS)?),
            20..30 if trades => format!("bank {}", rng.choice([-7, -2, 3, 8])?),
            30..70 if trades => {
                let other = (self.number + rng.usize(1..TRADERS)) % TRADERS;
                format!("pay {} {}", rng.u8(1..=9), name(other))
            }
            _ => {
                self.sent += 1;
                format!("step {}", self.sent)
            }
        })
    }

    /// Holds what a login or a claim has brought against what the player knows.
    pub fn arrive(&mut self, arrival: &Value) {
        let Self { name, epoch, saved, sent, .. } = &*self;
        let (now, steps) = (arrival["epoch"].as_u64().unwrap(), &arrival["state"]["steps"]);
        let steps = steps.as_u64().unwrap_or(0);
        assert!(now > *epoch, "{name} has had the epoch {epoch}, and now {arrival}");
        assert!(
            (*saved..=*sent).contains(&steps),
            "{name} has had step {saved} saved and has sent {sent}, and now {arrival}"
        );
        if let Some(language) = self.crashed.take().filter(|_| steps > self.saved) {
            self.tally.add(&format!("{language} autosave"), None);
        }
        (self.epoch, self.saved, self.taken) = (now, steps, steps);
    }

    /// `None` if the zone has ended.
    async fn say(&mut self, zone: &mut BufReader<TcpStream>, line: &str) -> Option<Value> {
        zone.write_all(format!("{line}\n").as_bytes()).await.ok()?;
        let mut answer = String::new();
        let Ok(read) = timeout(STUCK, zone.read_line(&mut answer)).await else {
            panic!("{} has no answer to `{}`", self.name, verb(line));
        };
        (read.ok()? > 0).then(|| serde_json::from_str(&answer).unwrap())
    }

    fn count(&mut self, language: &str, feat: &str, answer: &Value) {
        let error = answer["error"].as_str();
        let is_expected = |code| EVERYDAY.contains(&code) || REFUSALS.contains(&code);
        assert!(error.is_none_or(is_expected), "{}: {language} {feat}: {answer}", self.name);
        self.tally.add(&format!("{language} {feat}"), error);
    }

    async fn pause(&mut self) {
        sleep(LONGEST_PAUSE.mul_f64(self.rng.f64())).await;
    }
}

fn verb(line: &str) -> &str {
    line.split_once(' ').map_or(line, |(verb, _)| verb)
}
