//! A node's copy of the vault, kept in step with the others by Raft.
//!
//! The leader runs the [vault](crate::vault) and replicates the rows that it changes. Nothing that
//! tells of a change leaves before a majority of the voters has that change on its disks.
//!
//! A replica whose disk cannot be trusted, because it was wiped, put back or damaged, starts over
//! with a new id. The leader makes it a learner, and a voter again once it has fetched the rows.

mod comparison;
mod consensus;
mod digest;
mod disk;
mod fetch;
mod io;
mod leader;
mod leading;
mod lineage;
mod log;
mod members;
mod packet;
mod peers;
mod recovery;
mod service;
mod steps;
mod telling;
mod transaction;

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::rc::Rc;

use bytes::Bytes;
use raft::eraftpb::{Message, MessageType};
use rand_chacha::ChaCha12Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use self::comparison::Comparison;
use self::consensus::Consensus;
pub use self::disk::{Disk, Fault, RowChange, Rows, Value, Write};
use self::fetch::Fetch;
pub(crate) use self::io::TICK;
pub use self::io::{Health, Input, Output, View};
use self::leader::{Leader, LeaderView};
use self::lineage::{Lineage, found, is_written, open_log, set_aside};
use self::log::Log;
pub use self::log::ReplicaMeta;
pub use self::members::{copies, seats};
use self::packet::{Header, Packet, decode, encode};
use self::peers::{Hello, Peers, Role, Seen};
use self::service::{Service, changed_at};
pub use self::transaction::{Pending, Transaction};
use crate::Level;
use crate::model::limits::UNSYNCED_BYTES;
use crate::model::{NodeName, UnixMs};

/// After a start, how long a replica waits for those who could tell that its disk has gone back.
const WITNESS_TICKS: u32 = 50;
/// A `Hello` is repeated in case a full buffer has dropped it.
const HELLO_TICKS: u64 = 50;
/// How often a replica that has nothing else to write drops the entries that nobody needs.
const TIDY_TICKS: u64 = 20;

type Done<D, T = ()> = Result<T, Fault<<D as Rows>::Error>>;

/// The packet by which a node excuses its replica's silence.
pub(crate) fn busy() -> Bytes {
    encode(&Packet::Busy).into()
}

/// The driver gives it a thread of its own, since it waits for its disk. It calls [`Self::turn`]
/// with whatever has come, and again for as long as [`Self::has_work`]. An error ends the node.
pub struct Replica<D: Disk> {
    disk: Rc<D>,
    rng: ChaCha12Rng,
    view: View,
    consensus: Consensus<D>,
    /// How the disk stood at the start.
    start: Seen,
    start_changed_at: UnixMs,
    peers: Peers,
    /// The replica takes no part in Raft until these nodes have spoken, or `patience` has run out.
    witnesses: BTreeSet<NodeName>,
    patience: u32,
    /// Some row does not match its checksum.
    damaged: bool,
    /// A game has stored something in this replica's rows.
    is_written: bool,
    fetch: Option<Fetch>,
    /// The nodes that wait for a page of rows, each with its serial and the key that the page
    /// starts after.
    fetchers: BTreeMap<NodeName, (u64, String)>,
    leader: Option<Leader>,
    service: Option<Service>,
    /// A term has one service at most, since jobs are addressed by term.
    last_served: u64,
    /// The first entry that the leader keeps for some replica.
    wanted_from: u64,
    stopping: bool,
    ticks: u64,
    /// What this replica last told its peers and its node.
    hello: Option<Hello>,
    health: Option<Option<Health>>,
    to_greet: BTreeSet<NodeName>,
    outputs: Vec<Output>,
}

impl<D: Disk> Replica<D> {
    /// `seed` is random.
    pub fn open(disk: D, view: View, seed: [u8; 32]) -> Done<D, Self> {
        let (disk, mut rng) = (Rc::new(disk), ChaCha12Rng::from_seed(seed));
        let mut notes = Vec::new();
        let log = match open_log(&disk, &view, &mut rng) {
            Err(Fault::Damaged(finding)) if view.copies() > 1 => {
                notes.push(set_aside(&*disk, &format!("it is damaged ({finding})"))?);
                open_log(&disk, &view, &mut rng)
            }
            opened => opened,
        };
        let mut replica = Self::new(disk, log?, view, rng)?;
        replica.outputs = notes;
        Ok(replica)
    }

    fn new(disk: Rc<D>, log: Log<D>, view: View, mut rng: ChaCha12Rng) -> Done<D, Self> {
        let meta = &log.meta;
        let mut witnesses: BTreeSet<_> = meta.members.voting().map(|it| it.1.clone()).collect();
        let may_be_pinned = disk.store().is_some_and(|own| view.pin.is_none_or(|pin| pin == own));
        if meta.is_sole_voter() && view.copies() > 1 && may_be_pinned {
            // This disk may hold an old copy, and another node may have a newer one.
            witnesses.clone_from(&view.eligible);
        }
        witnesses.remove(&view.name);
        let start = Seen { id: meta.id, boot: rng.next_u64(), syncs: meta.syncs };
        let mut consensus = Consensus::new(log)?;
        consensus.hurry(rng.next_u32());
        Ok(Self {
            start_changed_at: changed_at(&*disk),
            is_written: is_written(&*disk),
            disk,
            rng,
            to_greet: view.up.keys().cloned().collect(),
            view,
            consensus,
            start,
            peers: Peers::default(),
            witnesses,
            patience: WITNESS_TICKS,
            damaged: false,
            fetch: None,
            fetchers: BTreeMap::new(),
            leader: None,
            service: None,
            last_served: 0,
            wanted_from: 0,
            stopping: false,
            ticks: 0,
            hello: None,
            health: None,
            outputs: Vec::new(),
        })
    }

    /// Takes in `inputs`, writes the disk once, and hands each output to `emit` as soon as it may
    /// leave.
    pub fn turn(
        &mut self,
        inputs: impl IntoIterator<Item = Input>,
        emit: &mut impl FnMut(Output),
    ) -> Done<D> {
        inputs.into_iter().try_for_each(|input| self.handle(input))?;
        self.yield_if_outdated()?;
        self.review_role();
        self.review_mirror();
        self.lead()?;
        match self.commit(emit) {
            Err(Fault::Damaged(finding)) if !self.is_only_copy() => {
                self.start_over(Some(&format!("it is damaged ({finding})")))?;
            }
            committed => committed?,
        }
        self.serve()?;
        self.speak();
        self.outputs.drain(..).for_each(emit);
        Ok(())
    }

    pub fn has_work(&self) -> bool {
        self.consensus.raft.has_ready() || self.may_propose() && self.has_proposal()
    }

    pub fn disk(&self) -> &D {
        &self.disk
    }

    /// Ends the replica, and leaves no deleted player in its log or among incoming rows.
    pub fn close(mut self) -> Done<D> {
        let log = self.consensus.raft.mut_store();
        if self.fetch.is_some() {
            log.write(Write::ClearIncoming);
        }
        log.tidy();
        log.flush(self.wanted_from.max(log.meta.deleted_at + 1))
    }

    fn log(&self) -> &Log<D> {
        self.consensus.raft.store()
    }

    fn meta(&self) -> &ReplicaMeta {
        &self.log().meta
    }

    /// The lineage of the rows on the disk.
    fn lineage(&self) -> Option<Lineage> {
        self.meta().lineage.filter(|_| self.log().has_rows())
    }

    fn leader_view(&self) -> LeaderView<'_, D> {
        LeaderView { raft: &self.consensus.raft, peers: &self.peers, view: &self.view }
    }

    /// Whether no other replica is known to have all that this one has reported.
    fn is_only_copy(&self) -> bool {
        let mirror = self.leader.as_ref().and_then(|leader| leader.mirror(&self.leader_view()));
        self.meta().is_sole_voter() && mirror.is_none()
    }

    fn review_mirror(&mut self) {
        let leader_view =
            LeaderView { raft: &self.consensus.raft, peers: &self.peers, view: &self.view };
        self.leader.iter_mut().for_each(|leader| leader.review_mirror(&leader_view));
    }

    fn handle(&mut self, input: Input) -> Done<D> {
        match input {
            Input::View(view) => self.handle_view(*view),
            Input::Tick => self.tick(),
            Input::Job(job) => {
                self.service.iter_mut().zip([job]).for_each(|(it, job)| it.take(job))
            }
            Input::Inherit { from, to } => return self.inherit(from, to),
            Input::Stop => self.stopping = true,
            Input::Packet(node, bytes) => {
                return decode(&bytes).map_or(Ok(()), |packet| self.handle_packet(&node, packet));
            }
        }
        Ok(())
    }

    fn handle_view(&mut self, view: View) {
        let before = mem::replace(&mut self.view, view);
        let has_changed = |node: &&NodeName| before.up.get(*node) != self.view.up.get(*node);
        let changed = before.up.keys().chain(self.view.up.keys()).filter(has_changed);
        for node in changed.cloned().collect::<BTreeSet<_>>() {
            if let Some(id) = self.peers.forget(&node).map(|hello| hello.start.id) {
                self.consensus.raft.report_unreachable(id);
                self.leader.iter_mut().for_each(|leader| leader.lose(id));
                if self.consensus.leader() == Some(id) {
                    self.consensus.hurry(self.rng.next_u32());
                }
            }
            self.to_greet.insert(node);
        }
    }

    fn tick(&mut self) {
        self.outputs.push(Output::Ticked);
        self.ticks += 1;
        if self.ticks.is_multiple_of(HELLO_TICKS) {
            self.hello = None;
        }
        if self.ticks.is_multiple_of(TIDY_TICKS) {
            self.consensus.raft.mut_store().tidy();
        }
        self.patience = self.patience.saturating_sub(1);
        if self.patience == 0 {
            self.witnesses.clear();
        }
        if self.witnesses.is_empty() {
            self.consensus.tick(self.rng.next_u32());
        }
        self.fetch.iter_mut().for_each(Fetch::tick);
        self.comparison().into_iter().for_each(Comparison::tick);
        let offers = self.leader.as_mut().map(|leader| leader.tick(&self.consensus.raft));
        self.send_messages(offers.unwrap_or_default());
    }

    fn handle_packet(&mut self, node: &NodeName, packet: Packet) -> Done<D> {
        match (packet, self.peers.get(node)) {
            (Packet::Hello(hello), _) => return self.meet(node, hello),
            (_, None) => {}
            (Packet::Busy, Some(hello)) => self.consensus.excuse(hello.start.id),
            (Packet::Raft(header, message), Some(hello)) => {
                let (start, lineage) = (hello.start, hello.lineage);
                let message = message.into_message().filter(|message| {
                    (header.boot, message.from, message.to) == (start.boot, start.id, self.start.id)
                });
                if let Some(message) = message.filter(|_| self.witnesses.is_empty()) {
                    let seen = &mut self.consensus.raft.mut_store().meta.seen;
                    seen.entry(node.clone()).and_modify(|it| it.syncs = it.syncs.max(header.syncs));
                    return self.handle_message(lineage, header, message);
                }
            }
            (Packet::Fetch { serial, lineage, base, after }, _) => {
                if self.lineage() == Some(lineage) && self.meta().applied >= base {
                    self.fetchers.insert(node.clone(), (serial, after));
                }
            }
            (Packet::Rows { serial, at, rows }, _) => self.handle_rows(serial, at, rows),
            (Packet::Digest(index, digest), Some(hello)) => {
                let from = hello.start.id;
                if let Some(comparison) = self.comparison() {
                    comparison.take(from, index, digest);
                }
            }
        }
        Ok(())
    }

    fn meet(&mut self, node: &NodeName, hello: Hello) -> Done<D> {
        if self.claim().is_disproved_by(&hello, self.start, self.log().last()) {
            let is_voter = hello.members.voters.contains_key(&hello.start.id);
            let is_mirror = hello.lineage == self.lineage() && hello.role == Role::Following;
            if is_voter || is_mirror || !self.meta().is_sole_voter() {
                self.start_over(Some(&format!("{node} shows that it has gone back in time")))?;
            } else if let Some(lineage) = self.lineage() {
                // There is no better copy. The nodes find out whether it has lost any of their records.
                let log = found(&self.disk, lineage.store, &self.view.name, &mut self.rng);
                self.restart(log)?;
            }
        }
        self.witnesses.remove(node);
        if self.peers.meet(&mut self.consensus.raft.mut_store().meta, node, hello) {
            self.to_greet.insert(node.clone());
            self.fetch.iter_mut().for_each(Fetch::ask_again);
            self.consensus.raft.ping();
        } else if self.peers.get(node).is_none() {
            // The peer's disk has gone back in time. The `Hello` that told it so may have come
            // before it listened.
            self.to_greet.insert(node.clone());
        }
        Ok(())
    }

    /// `lineage` is that of the sender's rows.
    fn handle_message(
        &mut self,
        lineage: Option<Lineage>,
        header: Header,
        message: Message,
    ) -> Done<D> {
        match (self.meta().lineage, lineage) {
            (Some(ours), theirs) if theirs.is_none_or(|theirs| theirs == ours) => {}
            (None, Some(theirs)) if Some(theirs.store) == self.view.pin => {
                self.consensus.raft.mut_store().meta.lineage = lineage;
            }
            _ => return Ok(()),
        }
        let raft = &self.consensus.raft.raft;
        let is_current = message.term >= raft.term;
        match message.msg_type {
            // A leader names no entry in a heartbeat that this replica has not acknowledged.
            MessageType::MsgHeartbeat if message.commit > raft.raft_log.last_index() => {
                return self.start_over(Some("it lacks entries that it has acknowledged"));
            }
            MessageType::MsgHeartbeat | MessageType::MsgAppend if is_current => {
                self.wanted_from = header.wanted_from;
                if self.fetch.is_some() && self.log().unapplied_bytes() > UNSYNCED_BYTES {
                    self.consensus.excuse(message.from);
                    return Ok(());
                }
            }
            MessageType::MsgSnapshot => {
                let base = message.get_snapshot().get_metadata().index;
                if base > raft.raft_log.committed && is_current {
                    let source = (message.from, message.term);
                    if self.fetch.as_ref().is_none_or(|it| (it.source, it.base) != (source, base)) {
                        self.start_fetch(source, base, Some(message))?;
                    }
                    return Ok(());
                }
            }
            _ => {}
        }
        self.leader.iter_mut().for_each(|leader| leader.hear(message.from));
        // Raft refuses only messages from a replica that is not a member.
        self.consensus.raft.step(message).unwrap_or_default();
        Ok(())
    }

    /// The turn's one write, with the messages that go before it and after it.
    fn commit(&mut self, emit: &mut impl FnMut(Output)) -> Done<D> {
        let limit = self.fetch.as_ref().map_or(u64::MAX, |fetch| fetch.base);
        let members = self.meta().members.clone();
        let outcome = self.consensus.advance(limit)?;
        if let Some(leader) = &self.leader {
            self.wanted_from = leader.wanted_from(&self.consensus.raft);
        }
        self.send_messages(outcome.at_once);
        self.outputs.drain(..).for_each(emit);
        self.consensus.raft.mut_store().flush(self.wanted_from)?;
        self.send_messages(outcome.after_write);
        for (index, digest) in outcome.digests {
            self.hand_in_digest(index, digest);
        }
        if let Some(service) = &mut self.service {
            outcome.confirmed.iter().for_each(|context| service.confirm(context));
            service.review_comparison(self.consensus.raft.store(), &self.peers);
        }
        let voters = &self.meta().members.voters;
        if members.voters != *voters && self.consensus.leads() {
            let names = BTreeSet::from_iter(voters.values().map(NodeName::as_str));
            let text = format!("the vault's voters are {}", Vec::from_iter(names).join(", "));
            self.outputs.push(Output::Log(Level::Info, text));
        }
        Ok(())
    }

    /// Does what needs the rows as they now are on the disk.
    fn serve(&mut self) -> Done<D> {
        let (term, meta) = (self.consensus.term(), self.meta());
        let (applied, at) = (meta.applied, meta.applied.max(meta.whole_from));
        if let Some(lineage) = self.lineage()
            && self.consensus.leads()
            && self.consensus.raft.raft.apply_to_current_term()
            && self.last_served < term
            && !self.damaged
            && self.claim().rival().is_none()
        {
            self.last_served = term;
            let opened = Service::open(&*self.disk, lineage.store, term);
            if let Some((service, report)) = self.bear(opened)? {
                self.service = Some(service);
                self.outputs.push(Output::Report(report));
            }
        }
        let mirrored = self.leader.as_ref().and_then(|leader| leader.mirrored(&self.leader_view()));
        let kept = applied.min(mirrored.unwrap_or(applied));
        while let Some(report) = self.service.as_mut().and_then(|it| it.poll_report(kept)) {
            self.outputs.push(Output::Report(report));
        }
        for (node, (serial, after)) in mem::take(&mut self.fetchers) {
            if !self.damaged
                && let Some(rows) = self.bear(fetch::page(&*self.disk, &after))?
            {
                self.send(node, &Packet::Rows { serial, at, rows }, true);
            }
        }
        let source = self.consensus.leader().filter(|id| {
            self.peers.find(*id).is_some_and(|it| matches!(it.1.role, Role::Serving { .. }))
        });
        match source.filter(|_| self.damaged && self.fetch.is_none()) {
            Some(source) => self.start_fetch((source, term), applied, None),
            None => Ok(()),
        }
    }
}
