//! What the node knows of its disk, so that the operator hears of trouble before a write fails.

use std::time::Duration;

use super::Context;
use crate::model::Moment;
use crate::model::limits::{STORE_LOG_BYTES, UNSYNCED_BYTES};

/// Room for the largest commit of each store, in its log and again in its file. A commit that
/// deletes much needs more, since the zeros that replace its rows go through the log too.
pub const LEAST_FREE_BYTES: u64 = 4 * (UNSYNCED_BYTES + STORE_LOG_BYTES) as u64;

/// This much is enough on a disk of any size.
const AMPLE_BYTES: u64 = 2 << 30;

/// A commit that takes longer keeps zones waiting for longer than they expect.
const STALL_TIME: Duration = Duration::from_secs(5);

/// The space on the file system that has the state folder.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct DiskSpace {
    pub free_bytes: u64,
    pub total_bytes: u64,
    /// What deletions have freed within the vault's file. It is measured only when little is free.
    pub reusable_bytes: u64,
}

#[derive(Debug, Default)]
pub(crate) struct Disk {
    free_bytes: Option<u64>,
    is_nearly_full: bool,
    commit_began: Option<Moment>,
}

impl Disk {
    pub fn free_bytes(&self) -> Option<u64> {
        self.free_bytes
    }

    pub fn begin_commit(&mut self, now: Moment) {
        self.commit_began = Some(now);
    }

    pub fn end_commit(&mut self) {
        self.commit_began = None;
    }

    /// For how long a commit has waited, if that is too long.
    pub fn stall(&self, now: Moment) -> Option<Duration> {
        self.commit_began.map(|began| now.since(began)).filter(|wait| *wait >= STALL_TIME)
    }

    pub fn attention(&self, now: Moment) -> impl Iterator<Item = String> {
        let stall = self.stall(now).map(|wait| {
            let seconds = wait.as_secs();
            format!(
                "a write has waited {seconds} s for the disk, and so do all saves; check the disk"
            )
        });
        self.shortage().into_iter().chain(stall)
    }

    fn shortage(&self) -> Option<String> {
        let free = self.free_bytes.filter(|_| self.is_nearly_full)? >> 20;
        Some(format!(
            "the disk of the state folder is nearly full, with {free} MiB free; make room, since \
             the node stops when a write fails"
        ))
    }

    /// Returns whether the disk has become nearly full, or has ceased to be.
    fn measure(&mut self, space: DiskSpace) -> bool {
        let wanted = (space.total_bytes / 10).clamp(LEAST_FREE_BYTES, AMPLE_BYTES);
        // Ending the warning takes a little more space than starting it, so that the log does not
        // flap.
        let wanted = if self.is_nearly_full { wanted + wanted / 10 } else { wanted };
        self.free_bytes = Some(space.free_bytes);
        std::mem::replace(&mut self.is_nearly_full, space.free_bytes < wanted)
            != self.is_nearly_full
    }
}

impl Context {
    pub fn handle_disk_space(&mut self, space: DiskSpace) {
        if self.disk.measure(space) {
            match self.disk.shortage() {
                Some(text) => self.warn(text),
                None => self.info("the disk of the state folder has room again".into()),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_disk_is_nearly_full_at_a_tenth_within_bounds() {
        let is_nearly_full = |(free, total): (u64, u64)| {
            let (free_bytes, total_bytes) = (free << 20, total << 20);
            Disk::default().measure(DiskSpace { free_bytes, total_bytes, reusable_bytes: 0 })
        };
        assert_eq!([(150, 500), (900, 10_000), (2000, 1 << 20)].map(is_nearly_full), [true; 3]);
        assert_eq!([(170, 500), (1100, 10_000), (2100, 1 << 20)].map(is_nearly_full), [false; 3]);
    }

    #[test]
    fn a_commit_needs_attention_only_while_it_is_stalled() {
        let (mut disk, start) = (Disk::default(), Moment::default());
        disk.begin_commit(start);
        assert_eq!([start, start + STALL_TIME].map(|now| disk.attention(now).count()), [0, 1]);
        disk.end_commit();
        assert_eq!(disk.attention(start + STALL_TIME).count(), 0);
    }
}
