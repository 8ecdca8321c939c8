//! Raft itself, from the `raft` crate: its settings, its clock, and the way from a committed entry to
//! the rows.

use std::mem;

use raft::eraftpb::{Entry, Message};
use raft::{Config, INVALID_ID, RawNode, StateRole};

use super::digest::Digest;
use super::disk::{Disk, Fault};
use super::log::{self, Log};
use super::members::{Membership, ReplicaId};
use super::packet::{Base, Content, encode};
use super::service::PIECE_BYTES;
use super::steps::{Step, Steps};

const HEARTBEAT_TICKS: usize = 2;
/// A follower that has not heard from a leader for a random time in this range stands for election.
/// It is several round trips also between hosts that are 150 ms apart.
const ELECTION_TICKS: std::ops::Range<usize> = 12..22;
/// Messages with entries that are on their way to one replica, each of about `PIECE_BYTES` at most.
const MESSAGES_IN_FLIGHT: usize = 48;

/// What Raft has to say after a turn.
#[derive(Debug, Default)]
pub(super) struct Outcome {
    /// A leader's messages, which need not wait for its own disk.
    pub at_once: Vec<Message>,
    /// The messages that may leave only after the turn's write.
    pub after_write: Vec<Message>,
    /// The contexts of reads that a majority has confirmed.
    pub confirmed: Vec<Vec<u8>>,
    /// What entries have asked of this replica, by their indexes.
    pub digests: Vec<(u64, Digest)>,
}

pub(super) struct Consensus<D: Disk> {
    pub raft: RawNode<Log<D>>,
    timeout: usize,
    steps: Steps,
}

impl<D: Disk> Consensus<D> {
    pub fn new(log: Log<D>) -> Result<Self, Fault<D::Error>> {
        let config = Config {
            id: log.meta.id,
            applied: log.meta.applied,
            heartbeat_tick: HEARTBEAT_TICKS,
            election_tick: ELECTION_TICKS.start,
            max_election_tick: ELECTION_TICKS.end,
            max_size_per_msg: PIECE_BYTES as u64,
            max_inflight_msgs: MESSAGES_IN_FLIGHT,
            check_quorum: true,
            pre_vote: true,
            ..Config::default()
        };
        let raft = RawNode::new(&config, log, &slog::Logger::root(slog::Discard, slog::o!()));
        let raft = raft.map_err(|error| Fault::Damaged(format!("the vault's voters: {error}")))?;
        Ok(Self { raft, timeout: ELECTION_TICKS.start, steps: Steps::default() })
    }

    pub fn term(&self) -> u64 {
        self.raft.raft.term
    }

    pub fn leads(&self) -> bool {
        self.raft.raft.state == StateRole::Leader
    }

    pub fn leader(&self) -> Option<ReplicaId> {
        Some(self.raft.raft.leader_id).filter(|id| *id != INVALID_ID)
    }

    /// The crate would draw its timeouts from the operating system. `random` takes that place, so
    /// that a seed replays a run.
    pub fn tick(&mut self, random: u32) {
        if self.raft.raft.election_elapsed == 0 {
            self.draw_timeout(random);
        }
        self.raft.raft.set_randomized_election_timeout(self.timeout);
        self.raft.tick();
    }

    fn draw_timeout(&mut self, random: u32) {
        self.timeout = ELECTION_TICKS.start + random as usize % ELECTION_TICKS.len();
    }

    /// Skips the fixed part of the election timeout, on a follower that has reason to think that
    /// there is no leader. If the follower is wrong, the others refuse its pre-vote, and nothing is
    /// disturbed.
    pub fn hurry(&mut self, random: u32) {
        if !self.leads() {
            self.draw_timeout(random);
            self.raft.raft.election_elapsed = ELECTION_TICKS.start;
        }
    }

    /// Notes that a replica is alive, though too busy to speak.
    pub fn excuse(&mut self, id: ReplicaId) {
        if !self.leads() && self.leader() == Some(id) {
            self.raft.raft.election_elapsed = 0;
        } else if let Some(progress) = self.raft.raft.mut_prs().get_mut(id) {
            progress.recent_active = true;
        }
    }

    /// Does nothing while an earlier change is under way.
    pub fn propose_members(&mut self, next: Membership) {
        if !self.raft.raft.has_pending_conf() {
            let step = self.raft.store().meta.members.step_to(&next);
            self.raft
                .propose_conf_change(encode(&Content::Members(next)), step)
                .expect("members are proposed only by a leader that is not handing over");
        }
    }

    /// Moves Raft's changes into the log, and applies what is committed, up to the index `limit`.
    /// Raft is told that all this is on the disk, so the log must be flushed before anything else
    /// happens.
    pub fn advance(&mut self, limit: u64) -> Result<Outcome, Fault<D::Error>> {
        let (mut outcome, mut is_first) = (Outcome::default(), true);
        loop {
            self.apply(limit, &mut outcome)?;
            if !self.raft.has_ready() {
                return Ok(outcome);
            }
            let mut ready = self.raft.ready();
            let log = self.raft.mut_store();
            if let Some(base) = Base::of(ready.snapshot()) {
                log.restart_from(base);
                self.steps = Steps::default();
            }
            log.append(ready.take_entries());
            let promised = (log.meta.term, log.meta.vote);
            if let Some(now) = ready.hs().map(|it| (it.term, it.vote)).filter(|it| *it != promised)
            {
                (log.meta.term, log.meta.vote) = now;
                log.sync();
                is_first = false;
            }
            match mem::take(&mut is_first) {
                true => outcome.at_once = ready.take_messages(),
                false => outcome.after_write.extend(ready.take_messages()),
            }
            outcome.after_write.extend(ready.take_persisted_messages());
            outcome.confirmed.extend(ready.take_read_states().into_iter().map(|it| it.request_ctx));
            outcome.after_write.extend(self.raft.advance_append(ready).take_messages());
        }
    }

    /// Applies the whole log, for a replica that is about to leave its lineage. What is not known to
    /// be committed there has either been acknowledged, or may yet turn out either way.
    pub fn apply_all(&mut self) -> Result<(), Fault<D::Error>> {
        let last = self.raft.raft.raft_log.last_index();
        self.raft.raft.raft_log.commit_to(last);
        self.advance(last).map(drop)
    }

    fn apply(&mut self, limit: u64, outcome: &mut Outcome) -> Result<(), Fault<D::Error>> {
        if self.raft.snap().is_some() {
            return Ok(());
        }
        let log = &self.raft.raft.raft_log;
        let (mut applied, limit) = (log.applied, limit.min(log.committed).min(log.persisted));
        applied = applied.max(self.raft.store().meta.applied);
        while applied < limit {
            applied += 1;
            let entry = self.raft.store().unapplied(applied).cloned();
            self.apply_entry(
                &entry.expect("the log keeps every entry until it is applied"),
                outcome,
            )?;
        }
        self.raft.advance_apply_to(applied);
        Ok(())
    }

    fn apply_entry(&mut self, entry: &Entry, outcome: &mut Outcome) -> Result<(), Fault<D::Error>> {
        let changes = match self.steps.read(entry)? {
            None => return Ok(()),
            Some(Step::Change(changes)) => changes,
            Some(Step::Members(next)) => {
                let step = self.raft.store().meta.members.step_to(&next);
                self.raft.apply_conf_change(&step).map_err(|_| log::unreadable(entry.index))?;
                let log = self.raft.mut_store();
                (log.meta.members, log.meta.members_since) = (next, entry.index);
                // A replica that went back to earlier members could count a majority that is none.
                log.sync();
                Vec::new()
            }
            Some(Step::Digest(range)) => {
                if range.of.contains(&self.raft.raft.id) {
                    let digest = self.raft.store().digest(&range)?;
                    outcome.digests.extend(digest.map(|digest| (entry.index, digest)));
                }
                Vec::new()
            }
        };
        self.raft.mut_store().apply(entry.index, changes);
        Ok(())
    }
}
