//! The census: finding the records that nobody holds, so that their copies can become resting records.
//!
//! Records move while nodes are asked, so one round of questions could miss one. The vault's host
//! first has every node start noting each record that it has or gets; only when all have started does
//! it collect the notes. A record that existed at the moment between is in somebody's.
//!
//! A census runs by itself after a vault is adopted, and when the operator asks for one.

mod notes;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use self::notes::Notes;
use super::Node;
use super::control::Control;
use super::stored::Serial;
use super::timers::Timer;
use super::vault::{Answer, Question, Settlement, Work};
use super::zone::{Caller, Handled};
use crate::model::{Generation, Json, NodeName, PlayerId};
use crate::wire::request::{DryRun, PeerForget};
use crate::wire::{Code, Failure};

pub(super) const CENSUS_TIME: Duration = Duration::from_secs(120);

/// What a census is to do.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Purpose {
    /// A node that is gone for good: what was sent to it counts as held by nobody.
    pub forget: Option<NodeName>,
    pub dry_run: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Step {
    Note(Purpose),
    Noting {},
    /// The node that is to be forgotten is up, as this one sees it.
    Object {},
    Cancel {},
    /// `with_copies` is for a vault that may never have heard of the players who are held.
    Report {
        with_copies: bool,
    },
    Seen(Vec<(PlayerId, Generation)>),
    Reported {},
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Phase {
    Starting,
    Collecting,
    Settling,
}

/// A census, as the vault's host leads it.
#[derive(Debug)]
struct Round {
    serial: Serial,
    purpose: Purpose,
    /// The node and request of the operator who asked for it.
    asker: Option<(NodeName, Serial)>,
    phase: Phase,
    nodes: BTreeSet<NodeName>,
    awaited: BTreeSet<NodeName>,
    seen: BTreeMap<PlayerId, Generation>,
}

#[derive(Debug, Default)]
pub(super) struct Census {
    round: Option<Round>,
    /// By leader: a host that has lost its term leads its census until it finds that out.
    notes: BTreeMap<NodeName, Notes>,
}

impl Node {
    pub(super) fn vault_settle(&mut self, caller: &Caller, d: DryRun) -> Handled {
        let purpose = Purpose { forget: None, dry_run: d.dry_run == Some(true) };
        self.inquire(caller, String::new(), |serial| Question::Census(serial, purpose))
    }

    pub(super) fn peer_forget(&mut self, caller: &Caller, d: PeerForget) -> Handled {
        let purpose = Purpose { forget: Some(d.node), dry_run: d.dry_run == Some(true) };
        self.inquire(caller, String::new(), |serial| Question::Census(serial, purpose))
    }

    /// Starts the census that an adopted vault needs, if this node hosts one and all are there.
    pub(super) fn review_census(&mut self) {
        if self.census.round.is_none() && self.is_unsettled() {
            let purpose = Purpose { forget: None, dry_run: false };
            if let Ok(nodes) = self.census_takers(&purpose) {
                self.begin_census(purpose, nodes, None);
            }
        }
    }

    pub(super) fn request_census(&mut self, from: &NodeName, request: Serial, purpose: Purpose) {
        match self.census_takers(&purpose) {
            Ok(nodes) => self.begin_census(purpose, nodes, Some((from.clone(), request))),
            Err(failure) => self.send(from, Control::FromVault(Answer::Failed(request, failure))),
        }
    }

    /// The nodes that must report, if a census can begin.
    fn census_takers(&self, purpose: &Purpose) -> Result<BTreeSet<NodeName>, Failure> {
        if self.census.round.is_some() {
            return Err(
                Code::Busy.because("the nodes are being counted already; try again shortly")
            );
        }
        if let Some(node) = &purpose.forget {
            if self.members.has(node) {
                // `mesh-status` shows it as down already, but its session may yet go on.
                if self.peers.get(node).is_some_and(|peer| peer.hop.is_none()) {
                    let message = format!("{node} has only just gone; try again shortly");
                    return Err(Code::Busy.because(message));
                }
                return Err(still_up(node));
            }
            if !self.settings.peers.contains_key(node) && !self.post.has_met(node) {
                let message = format!("no node {node} is listed, or has ever linked to the vault");
                return Err(Code::BadRequest.because(message));
            }
        }
        let listed = self.settings.peers.keys().chain([&self.settings.name]);
        let counts = |node: &&NodeName| {
            purpose.forget.as_ref() != Some(node) && !self.post.has_forgotten(node)
        };
        let nodes: BTreeSet<_> = listed.filter(counts).cloned().collect();
        let takes_part =
            |node| self.members.profile(node).is_some() && self.embargo(node).is_none();
        match nodes.iter().find(|node| !takes_part(node)) {
            Some(node) => Err(unreachable(node)),
            None => Ok(nodes),
        }
    }

    fn begin_census(
        &mut self,
        purpose: Purpose,
        nodes: BTreeSet<NodeName>,
        asker: Option<(NodeName, Serial)>,
    ) {
        let serial = self.serial();
        self.give_work(Work::Note(purpose.clone()));
        self.set_timer(Timer::Census, CENSUS_TIME);
        self.census.round = Some(Round {
            serial,
            purpose: purpose.clone(),
            asker,
            phase: Phase::Starting,
            nodes,
            awaited: BTreeSet::new(),
            seen: BTreeMap::new(),
        });
        self.ask_all(&Step::Note(purpose));
    }

    fn ask_all(&mut self, step: &Step) {
        if let Some(round) = &mut self.census.round {
            round.awaited.clone_from(&round.nodes);
            let packet = Control::Census(round.serial, step.clone());
            round.nodes.clone().iter().for_each(|node| self.send(node, packet.clone()));
        }
    }

    pub(super) fn handle_census(&mut self, from: &NodeName, serial: Serial, step: Step) {
        let round = self.census.round.as_mut().filter(|round| round.serial == serial);
        match (step, round) {
            (Step::Note(purpose), _) => self.start_noting(from, serial, &purpose),
            (Step::Report { with_copies }, _) => self.close_notes(from, serial, with_copies),
            (Step::Cancel {}, _) => drop(self.census.notes.remove(from)),
            (Step::Object {}, Some(round)) => {
                if let Some(failure) = round.purpose.forget.as_ref().map(still_up) {
                    self.abort_census(failure);
                }
            }
            (Step::Seen(players), Some(round)) => {
                for (player, generation) in players {
                    let latest = round.seen.entry(player).or_default();
                    *latest = generation.max(*latest);
                }
            }
            (Step::Noting {} | Step::Reported {}, Some(round)) => {
                if round.awaited.remove(from) && round.awaited.is_empty() {
                    self.advance_census();
                }
            }
            (_, None) => {}
        }
    }

    fn advance_census(&mut self) {
        let (with_copies, pin) = (self.is_unsettled(), self.meta.vault);
        let Some(round) = &mut self.census.round else {
            return;
        };
        if round.phase == Phase::Starting {
            round.phase = Phase::Collecting;
            return self.ask_all(&Step::Report { with_copies });
        }
        round.phase = Phase::Settling;
        let settlement = Settlement {
            seen: std::mem::take(&mut round.seen),
            adoption: pin.map_or(0, |pin| pin.adoption),
            purpose: round.purpose.clone(),
        };
        self.timers.cancel(&Timer::Census);
        self.give_work(Work::Settle(settlement));
    }

    /// The vault has settled `count` records; `reply` tells the operator which.
    pub(super) fn finish_census(&mut self, count: usize, reply: Json) {
        let Some(round) = self.census.round.take() else {
            return;
        };
        if !round.purpose.dry_run {
            self.warn(format!("{count} records that nobody holds have gone back to their copies"));
        }
        if let Some((node, request)) = round.asker {
            self.send(&node, Control::FromVault(Answer::Reply(request, reply)));
        }
    }

    pub(super) fn census_timed_out(&mut self) {
        let round = self.census.round.as_ref();
        if let Some(node) = round.and_then(|round| round.awaited.first().cloned()) {
            self.lose_census_taker(&node);
        }
    }

    /// A node that goes down may lose its notes, so the census is given up.
    pub(super) fn lose_census_taker(&mut self, node: &NodeName) {
        self.census.notes.remove(node);
        let round = self.census.round.as_ref();
        if round.is_some_and(|round| round.phase != Phase::Settling && round.nodes.contains(node)) {
            self.abort_census(unreachable(node));
        }
    }

    pub(super) fn abort_census(&mut self, mut failure: Failure) {
        self.ask_all(&Step::Cancel {});
        self.give_work(Work::StopNoting);
        self.timers.cancel(&Timer::Census);
        let Some(Round { asker: Some((asker, request)), purpose, phase, .. }) =
            self.census.round.take()
        else {
            return;
        };
        if let Some(gone) =
            purpose.forget.filter(|_| phase == Phase::Collecting && !purpose.dry_run)
        {
            failure.message +=
                &format!("; some nodes have given {gone} up already, so do it again");
        }
        self.send(&asker, Control::FromVault(Answer::Failed(request, failure)));
    }
}

fn unreachable(node: &NodeName) -> Failure {
    Code::NodeUnreachable.because(format!(
        "node {node} may hold players, and does not answer or names another vault; \
         bring it back, or if it is gone for good too, `zonemesh peer remove` it on the vault's \
         host and `zonemesh peer forget` it afterwards"
    ))
}

fn still_up(node: &NodeName) -> Failure {
    Code::NotAllowed.because(format!(
        "{node} is up, and only a node that is gone can be forgotten; to take it out of service, \
         use `zonemesh drain` there"
    ))
}
