//! The vault at work on the leader, for one term.
//!
//! Jobs read clocks, so it is their changes that are replicated, not the jobs. The next jobs run
//! while those changes are on their way. A report leaves only once a majority has all that its jobs
//! wrote or read.

use std::collections::VecDeque;

use raft::RawNode;

use super::comparison::Comparison;
use super::disk::{Disk, Fault};
use super::log::Log;
use super::packet::{Content, encode};
use super::peers::Peers;
use super::transaction::{Pending, Transaction};
use crate::model::UnixMs;
use crate::model::limits::UNSYNCED_BYTES;
use crate::stored::StoreId;
use crate::vault::{Job, Keyspace, Report, Vault};

/// A transaction is cut into entries of this size, so that every entry fits a packet.
pub(super) const PIECE_BYTES: usize = 256 << 10;

/// A transaction takes no more jobs past either of these, so that a long queue is answered bit by bit.
const TRANSACTION_JOBS: usize = 256;
const TRANSACTION_BYTES: usize = 2 << 20;

/// Reports that wait for a majority. Those of jobs that only read are bounded by nothing else.
const WAITING_REPORTS: usize = 64;

/// The row of [`Keyspace::STATE`] that has the time of the last change, to a second.
const CHANGED_AT: &str = "changed-at";

/// Zero for rows that have never been changed, or that cannot be read.
pub(super) fn changed_at<D: Disk>(disk: &D) -> UnixMs {
    let row = disk.row(&Keyspace::STATE.row(CHANGED_AT)).ok().flatten();
    row.and_then(|row| serde_json::from_slice(&row.bytes).ok()).unwrap_or_default()
}

/// A report that waits for a majority.
struct Waiting {
    report: Report,
    transaction: u64,
    bytes: usize,
    /// The last entry at the time.
    index: u64,
    /// The jobs wrote nothing, so nothing shows yet that this replica still led when they ran.
    unconfirmed: bool,
}

pub(super) struct Service {
    store: StoreId,
    vault: Vault,
    jobs: VecDeque<Job>,
    pending: Pending,
    waiting: VecDeque<Waiting>,
    /// The second that [`CHANGED_AT`] was last set to.
    dated: Option<u64>,
    pub comparison: Option<Comparison>,
}

impl Service {
    /// Opens the vault for a term. The rows must have every entry of earlier terms.
    pub fn open<D: Disk>(
        disk: &D,
        store: StoreId,
        term: u64,
    ) -> Result<(Self, Report), Fault<D::Error>> {
        let mut pending = Pending::default();
        let mut tables = Transaction::new(disk, store, &mut pending);
        let mut vault = Vault::open(&mut tables)?.in_term(term);
        vault.comparisons.enable();
        let report = vault.take_report();
        let (jobs, waiting) = Default::default();
        Ok((Self { store, vault, jobs, pending, waiting, dated: None, comparison: None }, report))
    }

    /// Queues a job. The node bounds their number.
    pub fn take(&mut self, job: Job) {
        self.jobs.push_back(job);
    }

    pub fn can_work(&self) -> bool {
        !self.jobs.is_empty()
            && self.waiting.len() < WAITING_REPORTS
            && self.waiting.iter().map(|waiting| waiting.bytes).sum::<usize>() < UNSYNCED_BYTES
    }

    /// Whether every job that has run has been answered.
    pub fn is_idle(&self) -> bool {
        self.waiting.is_empty()
    }

    /// Runs the next jobs as one transaction, and proposes it. After an error the term is over.
    pub fn work<D: Disk>(
        &mut self,
        disk: &D,
        raft: &mut RawNode<Log<D>>,
        is_only_copy: bool,
    ) -> Result<(), Fault<D::Error>> {
        let tables = Transaction::new(disk, self.store, &mut self.pending);
        let (mut tables, mut now) = (tables.of_only_copy(is_only_copy), UnixMs::default());
        for _ in 0..TRANSACTION_JOBS {
            let Some(job) = self.jobs.pop_front() else { break };
            now = job.now.wall;
            self.vault.handle(&mut tables, job)?;
            if tables.bytes() >= TRANSACTION_BYTES {
                break;
            }
        }
        if tables.bytes() > 0 && self.dated.replace(now.0 / 1000) != Some(now.0 / 1000) {
            Keyspace::STATE.put(&mut tables, CHANGED_AT, &now)?;
        }
        let (bytes, (transaction, changes)) = (tables.bytes(), tables.finish());
        if changes.is_empty() {
            raft.read_index(transaction.to_be_bytes().into());
        } else {
            let data = encode(&changes);
            let mut pieces = data.chunks(PIECE_BYTES).peekable();
            while let Some(piece) = pieces.next() {
                let content = Content::Piece { is_last: pieces.peek().is_none() };
                raft.propose(encode(&content), piece.into())
                    .expect("jobs run only on a leader that is not handing over");
            }
        }
        self.waiting.push_back(Waiting {
            report: self.vault.take_report(),
            transaction,
            bytes,
            index: raft.raft.raft_log.last_index(),
            unconfirmed: changes.is_empty(),
        });
        Ok(())
    }

    /// Ends the comparison of the copies if it is complete, and begins one if an audit has asked.
    pub fn review_comparison<D: Disk>(&mut self, log: &Log<D>, peers: &Peers) {
        loop {
            if self.vault.comparisons.begin() {
                self.comparison = Some(Comparison::new(log.meta.id, &log.meta.members));
            }
            let Some(outcome) = self.comparison.as_mut().and_then(|it| it.review(peers)) else {
                return;
            };
            self.comparison = None;
            self.vault.comparisons.end(outcome);
        }
    }

    /// A majority has followed this replica since the transaction that `context` names.
    pub fn confirm(&mut self, context: &[u8]) {
        let confirmed = context.try_into().map_or(0, u64::from_be_bytes);
        for waiting in self.waiting.iter_mut().take_while(|it| it.transaction <= confirmed) {
            waiting.unconfirmed = false;
        }
    }

    /// The next report that may leave, now that the disk's rows have all up to `applied`.
    pub fn poll_report(&mut self, applied: u64) -> Option<Report> {
        let is_done = |it: &Waiting| it.index + u64::from(it.unconfirmed) <= applied;
        self.waiting.front().filter(|it| is_done(it))?;
        let Waiting { report, transaction, .. } = self.waiting.pop_front()?;
        self.pending.forget(transaction);
        Some(report)
    }

    /// Ends the term. What these reports tell of may yet be committed by another leader, or not.
    pub fn end(self) -> impl Iterator<Item = Report> {
        self.waiting.into_iter().map(|waiting| waiting.report)
    }
}
