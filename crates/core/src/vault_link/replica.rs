//! A node's care for the replica on its host: its clock, its view of the mesh, and its packets.

use std::collections::BTreeSet;

use bytes::Bytes;

use crate::gate::Effect;
use crate::model::NodeName;
use crate::model::limits::REPLICA_BUFFER_BYTES;
use crate::replica::{self, Health, TICK, View};
use crate::stream::Lane;
use crate::timers::Timer;
use crate::wire::status::VaultCopies;
use crate::{Node, Output};

/// For how many ticks the node tells the other replicas that its own is only busy, as with a large
/// import. After that they may take its disk for stuck.
const BUSY_TICKS: u32 = 300;

#[derive(Debug, Default)]
pub(super) struct ReplicaLink {
    /// What the replica was last told.
    view: Option<View>,
    /// What it last said of its copy, once it has said anything.
    health: Option<Option<Health>>,
    /// The ticks that have passed since one was given that has not been answered.
    overdue: Option<u32>,
    /// The bytes of the packets that were given since then.
    given_bytes: usize,
}

impl ReplicaLink {
    pub fn has_spoken(&self) -> bool {
        self.health.is_some()
    }

    pub fn health(&self) -> Option<&Health> {
        self.health.as_ref()?.as_ref()
    }
}

impl Node {
    fn tell_replica(&mut self, input: replica::Input) {
        self.outputs.push_back(Output::Replica(input));
    }

    pub(super) fn review_replica(&mut self) {
        if !self.settings.has_replica() {
            return;
        }
        let mut view = View::of(&self.settings, &self.meta);
        for (node, profile) in self.partners() {
            let session = self.members.get(node).filter(|_| *node != view.name);
            view.up.extend(session.map(|member| (node.clone(), member.session)));
            view.draining.extend(profile.draining.then(|| node.clone()));
        }
        if self.vault.replica.view.replace(view.clone()).as_ref() != Some(&view) {
            self.tell_replica(replica::Input::View(Box::new(view)));
        }
        if !self.settings.peers.is_empty() {
            self.timers.start(Timer::Replica, self.now.mono + TICK);
        }
    }

    pub(crate) fn tick_replica(&mut self) {
        self.set_timer(Timer::Replica, TICK);
        let link = &mut self.vault.replica;
        let overdue = *link.overdue.insert(link.overdue.map_or(0, |ticks| ticks.saturating_add(1)));
        match overdue {
            0 => self.tell_replica(replica::Input::Tick),
            2..BUSY_TICKS => {
                let up = link.view.iter().flat_map(|view| view.up.keys().cloned());
                Vec::from_iter(up)
                    .iter()
                    .for_each(|to| self.send_for_replica(to, &replica::busy(), false));
            }
            _ => {}
        }
    }

    pub(crate) fn hand_to_replica(&mut self, from: &NodeName, packet: &[u8]) {
        let link = &mut self.vault.replica;
        let is_up = link.view.as_ref().is_some_and(|view| view.up.contains_key(from));
        if is_up && link.given_bytes < REPLICA_BUFFER_BYTES {
            link.given_bytes += packet.len();
            self.tell_replica(replica::Input::Packet(from.clone(), Bytes::copy_from_slice(packet)));
        }
    }

    /// These packets tell of nothing in the node's own store, so they do not wait at its gate.
    fn send_for_replica(&mut self, to: &NodeName, packet: &[u8], bulk: bool) {
        let lane = if bulk { Lane::Log } else { Lane::Votes };
        if let Some(stream) = self.peers.stream(to).filter(|_| self.members.has(to))
            && stream.backlog_of(lane) < REPLICA_BUFFER_BYTES
        {
            stream.push(lane, packet);
        }
    }

    pub(crate) fn handle_replica(&mut self, output: replica::Output) {
        match output {
            replica::Output::Send { to, bytes, bulk } => self.send_for_replica(&to, &bytes, bulk),
            replica::Output::Ticked => {
                (self.vault.replica.overdue, self.vault.replica.given_bytes) = (None, 0);
            }
            replica::Output::Report(report) => self.handle_vault_report(report),
            replica::Output::TermEnded(reports) => {
                reports.into_iter().for_each(|report| self.handle_doubtful_report(report));
                self.handle_vault_away(None);
            }
            replica::Output::Health(health) => {
                self.vault.replica.health = Some(health);
                self.review_vault();
            }
            replica::Output::Notice(text) => self.give_notice(text),
            replica::Output::MayStop => self.finish_stopping(),
            replica::Output::Log(level, text) => {
                self.outputs.push_back(Output::Log { level, text })
            }
        }
    }

    /// A node that leads the vault hands over before it stops.
    pub(crate) fn prepare_to_stop(&mut self) {
        let has_others = self.vault.replica.health().is_some_and(|it| it.voters.len() > 1);
        match self.vault.serving.is_some() && has_others {
            true => self.tell_replica(replica::Input::Stop),
            false => self.finish_stopping(),
        }
    }

    fn finish_stopping(&mut self) {
        self.journal.flush(&mut self.gate);
        self.gate.await_all();
        self.gate.hold(Effect::MayStop);
    }

    /// The reachable nodes that have a copy of the pinned store.
    pub(super) fn copies(&self) -> impl Iterator<Item = (&NodeName, &Health)> {
        let copies = self.partners().filter_map(|(node, it)| Some((node, it.copy.as_ref()?)));
        copies.filter(|(_, copy)| self.meta.vault.is_some_and(|pin| pin.store == copy.store))
    }

    /// Why none of the copies that can be reached serves, if that is not a matter of one node.
    pub(super) fn replica_problem(&self) -> Option<String> {
        if let Some((node, rival)) = self.copies().find_map(|it| Some((it.0, it.1.rival.as_ref()?)))
        {
            return Some(format!(
                "{node} and {rival} have unrelated copies of the vault; start the nodes that shared \
                 {rival}'s, or if that one is out of date, stop {rival} and move its vault.db away"
            ));
        }
        let (_, copy) = self.copies().find(|(_, copy)| copy.voting().len() > 1)?;
        let voters = copy.voting();
        let here: BTreeSet<_> = self.copies().map(|(node, _)| node).collect();
        let missing = Vec::from_iter(voters.difference(&here).map(|node| node.as_str()));
        Some(if copy.has_quorum(&here) {
            "the vault's voters are choosing a leader".into()
        } else {
            format!(
                "the vault needs more than half of its {} voters, and lacks {}; bring them back, or \
                 if their disks are lost, follow the runbook",
                voters.len(),
                missing.join(" and ")
            )
        })
    }

    /// How many copies the vault should have.
    pub(super) fn seats(&self) -> usize {
        replica::copies(self.settings.voters.len())
    }

    /// As the leader has them. `None` while there is none, and for a vault in a database.
    pub(crate) fn vault_copies(&self) -> Option<VaultCopies> {
        let (_, health) = self.copies().find(|(node, _)| Some(*node) == self.vault.node())?;
        Some(VaultCopies {
            voters: health.voting().into_iter().cloned().collect(),
            mirror: health.mirror.clone().filter(|mirror| self.members.has(mirror)),
            behind: health.behind.iter().cloned().collect(),
            seats: self.seats(),
            to_spare: health.to_spare,
        })
    }
}
