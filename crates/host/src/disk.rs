//! Tells the node how much room its disk has left, and removes leftovers from its state folder.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{io, thread};

use rustix::fs::statvfs;

use super::store::{Store, remove_leftovers};
use super::{Event, Events};
use crate::mesh::{DiskSpace, Input};
use crate::model::limits::DISK_RESERVE_BYTES;

const PERIOD: Duration = Duration::from_secs(1);
const PERIODS_BETWEEN_SWEEPS: u64 = 3600;

/// Measures until the process ends, on a thread of its own, since a sick file system may not answer.
pub fn watch(state: PathBuf, events: Events) -> io::Result<()> {
    let measure = move || {
        let mut last = None;
        for period in 0_u64.. {
            if period.is_multiple_of(PERIODS_BETWEEN_SWEEPS)
                && let Err(error) = remove_leftovers(&state)
            {
                let state = state.display();
                tracing::warn!("cannot remove old copies from {state} ({error}); delete them");
            }
            if let Some(space) =
                space_of(&state).filter(|space| last.replace(*space) != Some(*space))
            {
                events.send(Event::Input(Input::DiskSpace(space)));
            }
            thread::sleep(PERIOD);
        }
    };
    thread::Builder::new().name("disk".into()).spawn(measure).map(drop)
}

fn space_of(state: &Path) -> Option<DiskSpace> {
    // A file system that has no fixed size gives it as zero.
    let disk = statvfs(state).ok().filter(|disk| disk.f_blocks > 0)?;
    let [free_bytes, total_bytes] =
        [disk.f_bavail, disk.f_blocks].map(|blocks| blocks.saturating_mul(disk.f_frsize));
    let is_short = free_bytes < DISK_RESERVE_BYTES as u64;
    let reusable = is_short.then(|| Store::Vault.reusable_bytes(state).ok()).flatten();
    Some(DiskSpace { free_bytes, total_bytes, reusable_bytes: reusable.unwrap_or(0) })
}
