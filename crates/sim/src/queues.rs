//! Matchmaking: the queues, the moves that join and leave them, and the checks.
//!
//! A party is its leader, `j` and the number of the request, and perhaps some of a few regulars,
//! `q0` to `q2`, whom all zones compete for. None of them is ever sent to the match.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::Deserialize;
use zonemesh_core::process::Purpose;
use zonemesh_proto::model::{MatchRules, Queue};

use crate::agenda::Ms;
use crate::net::Socket;
use crate::packet::{Packet, number};
use crate::plan::Plan;
use crate::progress::PATIENCE;
use crate::rng::Rng;
use crate::sim::{Env, Sim};
use crate::zone::{Draft, Zone};

const QUEUES: [&str; 2] = ["duel", "brawl"];
const REGULARS: usize = 3;
const MIN: usize = 2;

/// What a seed decides of the queues.
#[derive(Debug, Clone)]
pub struct Rules {
    /// Those whose file has them.
    hosts: Vec<usize>,
    max: usize,
    wait: Ms,
    late_join: Ms,
    timeout: Ms,
}

impl Rules {
    pub fn draw(rng: &mut Rng, nodes: usize) -> Self {
        let first = rng.below(nodes);
        Self {
            hosts: (0..nodes).filter(|host| *host == first || rng.percent(70)).collect(),
            max: rng.one_of(&[2, 3, 5]),
            wait: rng.one_of(&[0, 50, 400]),
            late_join: rng.one_of(&[0, 300, 3000]),
            timeout: rng.one_of(&[1500, 5000]),
        }
    }

    pub fn calm() -> Self {
        Self { hosts: vec![0], max: MIN, wait: 0, late_join: 0, timeout: 5000 }
    }
}

fn rules(plan: &Plan) -> Option<&Rules> {
    plan.templates.as_ref().map(|templates| &templates.queues)
}

pub fn queues(plan: &Plan, host: usize) -> Vec<Queue> {
    let Some(rules) = rules(plan).filter(|rules| rules.hosts.contains(&host)) else {
        return Vec::new();
    };
    let (max, wait) = (rules.max, Duration::from_millis(rules.wait));
    let queue = |name: &str| Queue {
        name: name.parse().unwrap(),
        template: "arena".parse().unwrap(),
        rules: MatchRules { min: MIN, max, wait, rating_spread: 100, rating_growth: 500 },
        timeout: Duration::from_millis(rules.timeout),
        late_join: Some(Duration::from_millis(rules.late_join)),
    };
    QUEUES.map(queue).into()
}

/// It must be the next request that is sent.
fn join(env: &mut Env, queue: &'static str, regulars: BTreeSet<usize>, more: &str) -> Draft {
    let id = env.model.requests.len();
    let players = [format!("j{id}")].into_iter().chain(regulars.iter().map(|it| format!("q{it}")));
    let players = Vec::from_iter(players);
    let fields = format!(r#""queue":"{queue}","players":{players:?}{more}"#);
    env.queues.parties.insert(id, Party { queue, players, fate: Fate::Joining, is_matched: false });
    Draft::plain("match-join", fields)
}

pub fn any_move(_: &mut Zone, env: &mut Env) -> Option<Draft> {
    let max = rules(&env.plan)?.max;
    if env.rng.percent(20) {
        let (id, party) = env.rng.pick(env.queues.parties.iter().rev().take(3))?;
        let fields = format!(r#""queue":"{}","player":"j{id}""#, party.queue);
        return Some(Draft::plain("match-cancel", fields));
    }
    let count = env.rng.one_of(&[0, 0, 1, 1, 2]).min(max - 1);
    let regulars = (0..count).map(|_| env.rng.below(REGULARS)).collect();
    let queue = QUEUES[usize::from(env.rng.percent(20))];
    let rating = env.rng.one_of(&["", "", r#","rating":1000"#, r#","rating":1400"#]);
    Some(join(env, queue, regulars, rating))
}

struct Party {
    queue: &'static str,
    /// The leader first.
    players: Vec<String>,
    fate: Fate,
    /// A match lists it, whether its own connection has heard of that or not.
    is_matched: bool,
}

/// What a party's own connection has been told.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Fate {
    Joining,
    Waiting,
    Found,
    /// It has no match, and will get none.
    Out,
    /// Its maker has gone down, and others may hear of a match that lists it.
    Stranded,
    /// Its connection has cancelled a lone player, which may have given up a match just formed.
    Excused,
}

/// A match or, with late joining, one party of it.
struct Game {
    world: String,
    players: Vec<String>,
    /// When the first and the last of its parties asked to join.
    joined: (Ms, Ms),
}

/// The fields of the matchmaker's packets that a [`Packet`] does not keep.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Words {
    queue: String,
    world: String,
    players: Vec<String>,
    yours: Vec<String>,
    reason: String,
}

/// An entry of `queues` in `mesh-status`.
#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Load {
    waiting: usize,
    starting: usize,
}

/// What the simulator knows of every party and match.
#[derive(Default)]
pub struct Queues {
    /// By the request that joined.
    parties: BTreeMap<usize, Party>,
    games: Vec<Game>,
    /// By world: all who are known to have that match, and when a zone first heard of it.
    rosters: BTreeMap<String, (Vec<String>, Ms)>,
    /// The instances that a node has begun to stop.
    stopping: BTreeSet<String>,
    /// How long hosts have been frozen, which their own clocks leave out.
    pub frozen_for: Ms,
}

fn leaders(players: &[String]) -> impl Iterator<Item = usize> {
    players.iter().filter(|player| player.starts_with('j')).filter_map(|player| number(player))
}

impl Queues {
    pub fn logged(&mut self, line: &str) {
        let world = line.strip_prefix("stopping the instance \"").and_then(|it| it.split_once('"'));
        self.stopping.extend(world.map(|(world, _)| world.to_owned()));
    }

    fn party(&mut self, id: usize) -> &mut Party {
        self.parties.get_mut(&id).expect("protocol: a party that never joined")
    }

    fn decide(&mut self, id: usize, from: &[Fate], fate: Fate) {
        let party = self.party(id);
        let before = std::mem::replace(&mut party.fate, fate);
        assert!(from.contains(&before), "a-party-ends-once: j{id} is {before:?}, then {fate:?}");
        let is_in_vain = fate == Fate::Out && party.is_matched;
        assert!(!is_in_vain, "told-means-out: j{id} is told that it has no match, and has one");
    }

    fn players_of(&self, parties: impl Iterator<Item = usize>) -> Vec<String> {
        parties.flat_map(|id| self.parties[&id].players.clone()).collect()
    }
}

/// Judges a packet at the moment that a node lets it go to a zone.
pub fn said(env: &mut Env, socket: Socket, packet: &Packet, frame: &[u8]) {
    if !packet.from.starts_with("match-") {
        return;
    }
    let words: Words = serde_json::from_slice(frame).unwrap();
    let requests = &env.model.requests;
    let is_own = |id: &usize| requests[*id].attempts[0].socket == socket;
    let queues = &mut env.queues;
    match (packet.from.as_str(), packet.id) {
        ("match-join", Some(id)) => {
            let fate = if packet.status { Fate::Waiting } else { Fate::Out };
            queues.decide(id, &[Fate::Joining], fate);
        }
        ("match-cancel", _) => {
            for id in leaders(&words.players) {
                let party = queues.party(id);
                // To give a match up is for one player, so the whole of a larger party has left.
                let has_left = words.players.len() > 1;
                if has_left {
                    assert!(!party.is_matched, "told-means-out: j{id} cancels, and has a match");
                }
                if party.fate == Fate::Waiting && is_own(&id) && party.players == words.players {
                    party.fate = if has_left { Fate::Out } else { Fate::Excused };
                }
            }
        }
        ("match-failed", _) => {
            let id = leaders(&words.players).next().expect("protocol: a party without its leader");
            assert!(is_own(&id), "protocol: j{id}'s failure goes to another connection");
            assert_eq!(words.players, queues.party(id).players, "parties-stay-whole");
            let fate = if words.reason == "node-unreachable" { Fate::Stranded } else { Fate::Out };
            queues.decide(id, &[Fate::Waiting], fate);
            env.model.stats.add("stranded parties", u64::from(fate == Fate::Stranded));
        }
        _ => {
            // With late joining, a connection hears of its other parties in events of their own.
            let is_whole = rules(&env.plan).is_some_and(|rules| rules.late_join == 0);
            let is_told = |id: &usize| is_whole || words.yours.contains(&format!("j{id}"));
            let own = Vec::from_iter(leaders(&words.players).filter(is_own).filter(is_told));
            let owned = BTreeSet::from_iter(queues.players_of(own.iter().copied()));
            assert_eq!(BTreeSet::from_iter(words.yours.clone()), owned, "protocol: `yours`");
            for id in own {
                queues.decide(id, &[Fate::Waiting, Fate::Excused], Fate::Found);
            }
            found(env, words);
        }
    }
}

/// A zone hears of a match. One may hear of a latecomer before another hears of the first players.
fn found(env: &mut Env, Words { queue, world, players, .. }: Words) {
    let Rules { max, late_join, .. } = *rules(&env.plan).expect("a queue");
    let (queues, now) = (&mut env.queues, env.agenda.now);
    assert_eq!(players, queues.players_of(leaders(&players)), "parties-stay-whole");
    let count = BTreeSet::from_iter(&players).len();
    assert!(count == players.len(), "no-player-is-matched-twice: {world} has {players:?}");
    assert!((MIN..=max).contains(&count), "a-match-has-its-size: {world} has {players:?}");

    // A store that is put back may have an instance as warm that has had its match.
    let is_sound = env.plan.disaster.is_none();
    let name = if is_sound { world.clone() } else { format!("{world} of {}", players[0]) };
    let (roster, heard_at) = queues.rosters.entry(name).or_insert((Vec::new(), now));
    let agrees = roster.iter().zip(&players).all(|(one, other)| one == other);
    assert!(agrees, "one-match-an-instance: {world} has {roster:?} and {players:?}");
    let (new, closes_at) = (
        players.get(roster.len()..).unwrap_or_default(),
        *heard_at + late_join + queues.frozen_for,
    );
    let is_late = !roster.is_empty() && !new.is_empty();
    assert!(!is_late || late_join > 0, "late-joining-is-off: {new:?} join {world}");
    env.model.stats.add("late joins", is_late.into());
    env.model.stats.add("matches found", roster.is_empty().into());
    roster.extend_from_slice(new);

    for id in leaders(new) {
        let party = queues.party(id);
        assert!(!party.is_matched, "no-party-is-matched-twice: j{id}");
        party.is_matched = true;
        assert!(party.fate != Fate::Out, "told-means-out: j{id} is in {world}");
        assert_eq!(party.queue, queue, "protocol: the queue of j{id}");
        assert!(env.model.requests[id].sent_at <= closes_at, "late-joining-ends: j{id}, {world}");
    }
    let stored = env.disks.nodes.iter().flat_map(|store| store.instances.values());
    for instance in stored.filter(|instance| is_sound && instance.world.as_str() == world) {
        let is_allowed = |player: &String| {
            matches!(&instance.purpose, Purpose::Private { allow: Some(allow), .. }
                if allow.contains(&player.parse().unwrap()))
        };
        assert!(players.iter().all(is_allowed), "the-matched-are-allowed: {players:?}, {world}");
    }
    if late_join > 0 {
        leaders(new).for_each(|id| hold(env, &world, env.queues.parties[&id].players.clone()));
    } else if !new.is_empty() {
        hold(env, &world, players);
    }
}

/// These players have got a match at one moment, and must have no other for a while.
fn hold(env: &mut Env, world: &str, players: Vec<String>) {
    let (queues, world) = (&mut env.queues, world.to_owned());
    let times = Vec::from_iter(leaders(&players).map(|id| env.model.requests[id].sent_at));
    let joined = (*times.iter().min().unwrap(), *times.iter().max().unwrap());
    let game = Game { world, players, joined };
    // A match formed after its last party had joined, and keeps its players for the `ticket` time.
    let holds = |game: &Game| {
        env.instances.is_whole_at(game.joined.0)
            && env.agenda.now < game.joined.1 + env.plan.ticket
            && !queues.stopping.contains(&game.world)
    };
    for other in &queues.games {
        if let Some(player) = game.players.iter().find(|player| other.players.contains(player)) {
            let worlds = [&other.world, &game.world];
            let is_twice = holds(other) && holds(&game);
            assert!(!is_twice, "no-player-is-matched-twice: {player} is in {worlds:?}");
        }
    }
    queues.games.push(game);
}

impl Sim {
    /// Every party whose connection lasts has been told its end, and no maker holds anyone.
    pub fn no_party_waits(&mut self) -> Result<(), String> {
        if rules(&self.env.plan).is_none() {
            return Ok(());
        }
        for (&id, party) in &self.env.queues.parties {
            let request = &self.env.model.requests[id];
            let lasts = self.zones[request.zone].socket().far() == request.attempts[0].socket;
            if lasts && [Fate::Joining, Fate::Waiting].contains(&party.fate) {
                return Err(format!("none-waits-for-ever: j{id} is {:?}", party.fate));
            }
        }
        for zone in 0..self.hosts.len() {
            let queues = self.ask(zone, Draft::plain("mesh-status", String::new())).queues;
            let held: usize = queues.iter().map(|queue| queue.waiting + queue.starting).sum();
            if queues.len() != QUEUES.len() || held > 0 {
                let count = queues.len();
                return Err(format!("queues-empty: n{zone} has {held} players in {count} queues"));
            }
        }
        Ok(())
    }

    /// Two players who join on two nodes meet in one match.
    pub fn strangers_meet(&mut self) -> Result<(), String> {
        if rules(&self.env.plan).is_none() {
            return Ok(());
        }
        let pair = [0, self.hosts.len() - 1].map(|zone| {
            let draft = join(&mut self.env, QUEUES[0], BTreeSet::new(), "");
            self.send(zone, draft)
        });
        let fates = |sim: &Self| pair.map(|id| sim.env.queues.parties[&id].fate);
        let waits = |fate: &Fate| [Fate::Joining, Fate::Waiting].contains(fate);
        let has_ended = self.run_until(PATIENCE, |sim| !fates(sim).iter().any(waits));
        assert!(has_ended, "none-waits-for-ever: requests {pair:?} are {:?}", fates(self));
        match fates(self) {
            [Fate::Found, Fate::Found] => Ok(()),
            fates => Err(format!("strangers-meet: requests {pair:?} end as {fates:?}")),
        }
    }
}
