//! Who may serve the vault.
//!
//! The lease only says when a standby should step in, and so the database's clock can make a
//! takeover early or late, but never unsafe. What keeps two nodes from serving is the term.

use std::time::{Duration, Instant};

use super::ahead::Ahead;
use super::buffer::Buffer;
use super::schema::TABLES;
use super::{Fault, Session};
use crate::mesh::stored::StoreId;
use crate::model::NodeName;
use crate::model::limits::FRAME_BYTES;

/// How often the serving node renews its lease.
const RENEWAL: Duration = Duration::from_secs(1);
const LEASE_MS: u64 = 4000;

/// The database's time, in Unix milliseconds.
const NOW: &str = "CAST(UNIX_TIMESTAMP(NOW(3)) * 1000 AS SIGNED)";

/// A node that freezes in a transaction would keep its lock, and a standby out, for hours.
const DROP_ME_IF_FROZEN: &str =
    "SET SESSION wait_timeout = 3, net_read_timeout = 3, net_write_timeout = 3";

/// Room for the largest row, and for a statement of an import.
const LEAST_PACKET_BYTES: usize = 2 * FRAME_BYTES;

/// A connection whose node has taken the lease.
pub struct Term {
    pub(super) session: Session,
    pub(super) buffer: Buffer,
    pub(super) ahead: Ahead,
    pub(super) id: StoreId,
    pub number: u64,
    renewed: Instant,
}

impl Session {
    /// Makes the store if there is none, and tries all that serving it will need.
    pub fn prepare_to_serve(&mut self) -> Result<(), Fault> {
        self.check_packets()?;
        self.ensure_store()?;
        self.check_grants()?;
        self.run(DROP_ME_IF_FROZEN)
    }

    /// Also shows that every table is there.
    pub(super) fn check_grants(&mut self) -> Result<(), Fault> {
        for (table, _) in TABLES {
            self.run(&format!("EXPLAIN REPLACE INTO ${table} SELECT * FROM ${table} WHERE FALSE"))?;
        }
        self.run("EXPLAIN UPDATE $store SET term = term WHERE FALSE")
    }

    pub(super) fn check_packets(&mut self) -> Result<(), Fault> {
        let (found, least) = (self.one("SELECT @@max_allowed_packet")?, LEAST_PACKET_BYTES);
        if found < least as u64 { Err(Fault::SmallPackets { found, least }) } else { Ok(()) }
    }

    /// The node whose lease has not lapsed. One that ends too far ahead is from before the clock was
    /// set back.
    fn holder(&mut self, locking: &str) -> Result<Option<String>, Fault> {
        let lasts = format!("leased_until - {NOW} BETWEEN 0 AND 2 * {LEASE_MS}");
        self.one(&format!("SELECT IF({lasts}, holder, NULL) FROM $store {locking}"))
    }

    pub(super) fn check_unleased(&mut self) -> Result<(), Fault> {
        self.holder("")?.map_or(Ok(()), |holder| Err(Fault::Leased(holder)))
    }

    /// Takes the lease, unless another node has it. Returns the number of the term that begins.
    ///
    /// The lock waits for the end of any transaction of the term before. So what became of a commit
    /// that got no answer is settled by then, and is read from the store like everything else.
    pub fn take_lease(&mut self, node: &NodeName) -> Result<Option<u64>, Fault> {
        let is_free = |holder: Option<String>| holder.is_none_or(|holder| holder == node.as_str());
        if !is_free(self.holder("")?) {
            return Ok(None);
        }
        self.run("START TRANSACTION")?;
        let free = self.holder("FOR UPDATE").map(is_free);
        match free.and_then(|free| free.then(|| self.begin_term(node)).transpose()) {
            // Another node is at work: on this server, or on another member of its cluster.
            Ok(None) | Err(Fault::Locked | Fault::Conflict(_)) => {
                self.run("ROLLBACK").map(|()| None)
            }
            taken => taken,
        }
    }

    fn begin_term(&mut self, node: &NodeName) -> Result<u64, Fault> {
        // A newer release may have changed the tables while this node stood by.
        self.has_store()?;
        // The number is also at least the clock's time, so that a database restored from a backup
        // does not use one twice.
        let take = format!(
            "UPDATE $store
             SET term = GREATEST(term + 1, {NOW}), holder = ?, leased_until = {NOW} + {LEASE_MS}"
        );
        self.execute(&take, (node.as_str(),))?;
        let term = self.one("SELECT term FROM $store")?;
        self.run("COMMIT").map(|()| term)
    }
}

impl Term {
    /// `number` is what [`Session::take_lease`] has given. Tables of an older schema are upgraded
    /// now, when no node of the older release can be serving.
    pub fn begin(mut session: Session, number: u64) -> Result<Self, Fault> {
        let (id, (buffer, ahead)) = (session.id()?, Default::default());
        let mut term = Self { session, buffer, ahead, id, number, renewed: Instant::now() };
        if term.session.is_outdated()? {
            for notice in term.transaction(Self::upgrade)? {
                tracing::warn!("{notice}");
            }
        }
        if let Err(fault) = term.session.drop_leftovers() {
            tracing::warn!("the unused tables of schema 1 cannot be dropped: {fault}");
        }
        Ok(term)
    }

    /// Runs `work` and commits, if this is still the latest term; and renews the lease, if that is
    /// due. After an error the term is over, and the work may or may not have been done.
    pub fn transaction<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        self.session.run("START TRANSACTION")?;
        if self.session.one::<u64>("SELECT term FROM $store FOR UPDATE")? != self.number {
            return Err(Fault::Fenced);
        }
        let outcome = work(self)?;
        self.buffer.send_all(&mut self.session)?;
        // Galera holds only changed rows against a takeover on another member, so there the row
        // changes in every transaction, even in two of the same millisecond.
        if self.session.is_galera || self.until_renewal().is_zero() {
            self.renewed = Instant::now();
            let end = format!("{NOW} + {LEASE_MS}");
            self.session
                .run(&format!("UPDATE $store SET leased_until = {end} + (leased_until = {end})"))?;
        }
        self.session.run("COMMIT").map(|()| outcome)
    }

    pub fn until_renewal(&self) -> Duration {
        RENEWAL.saturating_sub(self.renewed.elapsed())
    }

    /// Lets a standby take over at once.
    pub fn end(mut self) -> Result<(), Fault> {
        self.session.execute("UPDATE $store SET leased_until = 0 WHERE term = ?", (self.number,))
    }
}
