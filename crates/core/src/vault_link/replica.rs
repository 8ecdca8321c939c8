//! A node's care for the replica on its host: its clock, its view of the mesh, and its packets.

use std::collections::BTreeSet;

use bytes::Bytes;

use super::{Timer, VaultLink};
use crate::Output;
use crate::context::Context;
use crate::model::NodeName;
use crate::model::limits::REPLICA_BUFFER_BYTES;
use crate::net::stream::Lane;
use crate::replica::{self, Health, TICK, View};
use crate::wire::status::VaultCopies;

/// For how many ticks the node tells the other replicas that its own is only busy, as with a large
/// import. After that they may take its disk for stuck.
const BUSY_TICKS: u32 = 300;

#[derive(Debug, Default)]
pub(super) struct ReplicaLink {
    /// What the replica was last told.
    view: Option<View>,
    /// What the replica last said of its copy, once it has said anything.
    health: Option<Option<Health>>,
    /// The ticks that have passed since one was given that has not been answered.
    overdue: Option<u32>,
    /// The bytes of the packets that were given since then.
    given_bytes: usize,
}

impl ReplicaLink {
    pub(super) fn has_spoken(&self) -> bool {
        self.health.is_some()
    }

    pub(super) fn health(&self) -> Option<&Health> {
        self.health.as_ref()?.as_ref()
    }
}

impl VaultLink {
    fn tell_replica(&self, cx: &mut Context, input: replica::Input) {
        cx.output(Output::Replica(input));
    }

    pub(super) fn review_replica(&mut self, cx: &mut Context) {
        if !cx.settings.has_replica() {
            return;
        }
        let mut view = View::of(&cx.settings, &cx.meta);
        for (node, profile) in self.partners(cx) {
            let session = cx.members.get(node).filter(|_| *node != view.name);
            view.up.extend(session.map(|member| (node.clone(), member.session)));
            view.draining.extend(profile.draining.then(|| node.clone()));
        }
        if self.replica.view.replace(view.clone()).as_ref() != Some(&view) {
            self.tell_replica(cx, replica::Input::View(Box::new(view)));
        }
        if !cx.settings.peers.is_empty() {
            cx.timers.start(Timer::Replica, cx.now.mono + TICK);
        }
    }

    pub(super) fn tick_replica(&mut self, cx: &mut Context) {
        cx.set_timer(Timer::Replica, TICK);
        let link = &mut self.replica;
        let overdue = *link.overdue.insert(link.overdue.map_or(0, |ticks| ticks.saturating_add(1)));
        match overdue {
            0 => self.tell_replica(cx, replica::Input::Tick),
            2..BUSY_TICKS => {
                let up = link.view.iter().flat_map(|view| view.up.keys().cloned());
                Vec::from_iter(up)
                    .iter()
                    .for_each(|to| self.send_for_replica(cx, to, &replica::busy(), false));
            }
            _ => {}
        }
    }

    pub fn hand_to_replica(&mut self, cx: &mut Context, from: &NodeName, packet: &[u8]) {
        let link = &mut self.replica;
        let is_up = link.view.as_ref().is_some_and(|view| view.up.contains_key(from));
        if is_up && link.given_bytes < REPLICA_BUFFER_BYTES {
            link.given_bytes += packet.len();
            self.tell_replica(
                cx,
                replica::Input::Packet(from.clone(), Bytes::copy_from_slice(packet)),
            );
        }
    }

    /// Sends a replica's packet. Such packets tell of nothing in the node's own store, so they do
    /// not wait at its gate.
    fn send_for_replica(&self, cx: &mut Context, to: &NodeName, packet: &[u8], bulk: bool) {
        let lane = if bulk { Lane::Log } else { Lane::Votes };
        if cx.members.has(to)
            && let Some(stream) = cx.members.stream_mut(to)
            && stream.backlog_of(lane) < REPLICA_BUFFER_BYTES
        {
            stream.push(lane, packet);
        }
    }

    pub fn handle_replica(&mut self, cx: &mut Context, output: replica::Output) {
        match output {
            replica::Output::Send { to, bytes, bulk } => {
                self.send_for_replica(cx, &to, &bytes, bulk)
            }
            replica::Output::Ticked => {
                (self.replica.overdue, self.replica.given_bytes) = (None, 0);
            }
            replica::Output::Report(report) => self.handle_vault_report(cx, report),
            replica::Output::TermEnded(reports) => {
                reports.into_iter().for_each(|report| self.handle_doubtful_report(cx, report));
                self.handle_vault_away(cx, None);
            }
            replica::Output::Health(health) => {
                self.replica.health = Some(health);
                self.review_vault(cx);
            }
            replica::Output::Notice(text) => self.give_notice(cx, text),
            replica::Output::MayStop => cx.finish_stopping(),
            replica::Output::Log(level, text) => cx.output(Output::Log { level, text }),
        }
    }

    /// A node that leads the vault hands over before it stops.
    pub fn prepare_to_stop(&self, cx: &mut Context) {
        let has_others = self.replica.health().is_some_and(|it| it.voters.len() > 1);
        match self.serving.is_some() && has_others {
            true => self.tell_replica(cx, replica::Input::Stop),
            false => cx.finish_stopping(),
        }
    }

    /// The reachable nodes that have a copy of the pinned store.
    pub(super) fn copies<'a>(
        &self,
        cx: &'a Context,
    ) -> impl Iterator<Item = (&'a NodeName, &'a Health)> + use<'a> {
        let copies = self.partners(cx).filter_map(|(node, it)| Some((node, it.copy.as_ref()?)));
        copies.filter(|(_, copy)| cx.meta.vault.is_some_and(|pin| pin.store == copy.store))
    }

    /// Why none of the copies that can be reached serves, if that is not a matter of one node.
    pub(super) fn replica_problem(&self, cx: &Context) -> Option<String> {
        if let Some((node, rival)) =
            self.copies(cx).find_map(|it| Some((it.0, it.1.rival.as_ref()?)))
        {
            return Some(format!(
                "{node} and {rival} have unrelated copies of the vault; start the nodes that shared \
                 {rival}'s, or if that one is out of date, stop {rival} and move its vault.db away"
            ));
        }
        let (_, copy) = self.copies(cx).find(|(_, copy)| copy.voting().len() > 1)?;
        let voters = copy.voting();
        let here: BTreeSet<_> = self.copies(cx).map(|(node, _)| node).collect();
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
    pub(super) fn seats(&self, cx: &Context) -> usize {
        replica::copies(cx.settings.voters.len())
    }

    /// The vault's copies as the leader sees them. `None` while there is no leader, and for a vault
    /// in a database.
    pub fn vault_copies(&self, cx: &Context) -> Option<VaultCopies> {
        let (_, health) = self.copies(cx).find(|(node, _)| Some(*node) == cx.vault.node())?;
        Some(VaultCopies {
            voters: health.voting().into_iter().cloned().collect(),
            mirror: health.mirror.clone().filter(|mirror| cx.members.has(mirror)),
            behind: health.behind.iter().cloned().collect(),
            seats: self.seats(cx),
            to_spare: health.to_spare,
        })
    }
}
