//! Holds what the nodes give to the zones against what they have acknowledged.
//!
//! A player's life is a row of stays, one an epoch. Each stay must begin with the last sheet that
//! was acknowledged in the one before, or with a later one whose reply never came. Zones
//! report in any order, so a pair of stays is checked whenever either changes.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use zonemesh::cli::demo::count::STARTING_COINS;
use zonemesh::client::{Error, Packet};

use super::tally::Tally;

/// The refusals that a zone with no mistake in it must expect.
pub const EVERYDAY: [&str; 9] = [
    "already-online",
    "bad-ticket",
    "busy",
    "no-such-world",
    "not-yours",
    "player-unreachable",
    "timeout",
    "vault-unreachable",
    "world-unreachable",
];
/// Far more stays than a player gets through while one reply is late.
const STAYS_KEPT: usize = 64;

/// A player's `state`: the demo's purse, and a number that tells one write from another.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sheet {
    pub coins: u64,
    #[serde(default)]
    pub revision: u64,
}

#[derive(Debug)]
struct Stay {
    world: String,
    first: Sheet,
    acknowledged: Sheet,
    refused: Vec<Sheet>,
}

impl Stay {
    fn new(world: &str, sheet: Sheet) -> Self {
        Self { world: world.into(), first: sheet, acknowledged: sheet, refused: Vec::new() }
    }

    /// What is wrong with the node giving out `sheet` after this stay, or during it.
    fn objection(&self, sheet: Sheet) -> Option<&'static str> {
        if self.refused.contains(&sheet) {
            Some("a refused write took effect")
        } else if sheet != self.acknowledged && sheet.revision <= self.acknowledged.revision {
            Some("an acknowledged state was rolled back")
        } else {
            None
        }
    }
}

#[derive(Default)]
pub struct Oracle {
    lives: BTreeMap<String, BTreeMap<u64, Stay>>,
    pub tally: Tally,
    violations: Vec<String>,
}

impl Oracle {
    /// Takes note of a reply to `login`, `claim` or `load`, and gives the sheet in it.
    pub fn given(&mut self, world: &str, reply: &Packet) -> Option<Sheet> {
        #[derive(Deserialize)]
        struct Record {
            player: String,
            epoch: u64,
            state: Option<Sheet>,
        }
        let Record { player, epoch, state } = reply.parse().unwrap();
        match state {
            Some(sheet) => self.holds(world, &player, epoch, sheet, reply.from() == "load"),
            None => self.object(world, format!("{player} has come without a state")),
        }
        state
    }

    /// The node has acknowledged, or refused, a request that carried this sheet.
    pub fn wrote(&mut self, player: &str, epoch: u64, sheet: Sheet, acknowledged: bool) {
        let stay = self.life(player).get_mut(&epoch).expect("an unknown stay");
        match acknowledged {
            true => stay.acknowledged = sheet,
            false => stay.refused.push(sheet),
        }
        self.check_around(player, epoch);
    }

    pub fn answered(&mut self, world: &str, command: &str, error: Option<&Error>) {
        match error {
            None => self.tally.add(command, None),
            Some(Error::Refused(refusal)) if EVERYDAY.contains(&refusal.code.as_str()) => {
                self.tally.add(command, Some(&refusal.code));
            }
            // The library repeats all other requests until they have a reply.
            Some(Error::Lost(_)) if matches!(command, "speak" | "handshake-answer") => {}
            Some(error) => self.object(world, format!("{command} failed: {error}")),
        }
    }

    /// For what neither a sound node nor a sound library brings about.
    pub fn object(&mut self, world: &str, fault: impl fmt::Display) {
        self.violations.push(format!("{world}: {fault}"));
    }

    pub fn handoffs(&self) -> u64 {
        self.tally.successes("handoff")
    }

    #[track_caller]
    pub fn assert_sound(&self) {
        let first = &self.violations[..self.violations.len().min(5)];
        assert!(first.is_empty(), "{}", first.join("\n"));
    }

    fn holds(&mut self, world: &str, who: &str, epoch: u64, sheet: Sheet, is_load: bool) {
        let life = self.life(who);
        let objection = match life.get(&epoch) {
            Some(stay) if stay.world != world => Some("two worlds hold one epoch"),
            Some(stay) if is_load => stay.objection(sheet),
            // A repeated `login` or `claim`.
            Some(stay) => (sheet != stay.first).then_some("a repeated request gave another state"),
            None => {
                life.insert(epoch, Stay::new(world, sheet));
                if life.len() > STAYS_KEPT {
                    life.pop_first();
                }
                return self.check_around(who, epoch);
            }
        };
        if let Some(objection) = objection {
            let stay = &life[&epoch];
            let violation = format!("{who}: {objection}: {sheet:?} in {world}, {epoch}: {stay:?}");
            self.violations.push(violation);
        }
    }

    fn check_around(&mut self, player: &str, epoch: u64) {
        let life = &self.lives[player];
        let before = life.range(..epoch).next_back();
        let row = Vec::from_iter(before.into_iter().chain(life.range(epoch..).take(2)));
        for pair in row.windows(2) {
            if let Some(objection) = pair[0].1.objection(pair[1].1.first) {
                let violation = format!("{player}: {objection}: {pair:?}");
                self.violations.push(violation);
            }
        }
    }

    fn life(&mut self, player: &str) -> &mut BTreeMap<u64, Stay> {
        self.lives.entry(player.into()).or_insert_with(|| {
            let (coins, revision) = (STARTING_COINS, 0);
            let created = Stay::new("nowhere", Sheet { coins, revision });
            BTreeMap::from([(0, created)])
        })
    }
}

/// An oracle that never objected would pass every run.
#[test]
fn oracle_objects_to_each_broken_promise() {
    enum Step {
        Gets(&'static str, u64, u64),
        Writes(u64, u64, bool),
    }
    use Step::{Gets, Writes};
    let verdict = |steps: &[Step]| {
        let mut oracle = Oracle::default();
        let sheet = |revision| Sheet { coins: STARTING_COINS, revision };
        for step in [Gets("a", 1, 0)].iter().chain(steps) {
            match *step {
                Gets(world, epoch, revision) => {
                    oracle.holds(world, "ann", epoch, sheet(revision), true)
                }
                Writes(epoch, revision, acknowledged) => {
                    oracle.wrote("ann", epoch, sheet(revision), acknowledged)
                }
            }
        }
        oracle.violations.concat()
    };
    assert_eq!(verdict(&[Writes(1, 1, true), Gets("b", 2, 1)]), "");
    assert_eq!(verdict(&[Gets("b", 2, 1), Writes(1, 1, true)]), "");
    assert!(verdict(&[Writes(1, 1, true), Gets("b", 2, 0)]).contains("rolled back"));
    assert!(verdict(&[Writes(1, 1, true), Gets("a", 1, 0)]).contains("rolled back"));
    assert!(verdict(&[Gets("b", 2, 0), Writes(1, 1, true)]).contains("rolled back"));
    assert!(verdict(&[Writes(1, 1, false), Gets("b", 2, 1)]).contains("refused write"));
    assert!(verdict(&[Gets("b", 1, 0)]).contains("two worlds"));
}
