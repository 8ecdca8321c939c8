//! The bound on the tables that only the vault's disks bound, such as shared records.
//!
//! Every copy gets the same rows, so a zone that writes without end would fill all their disks, and
//! stop every node at once. The last of that room is kept for the players.

use std::collections::BTreeSet;

use super::VaultLink;
use crate::context::{Context, Handled};
use crate::model::limits::named::DISK_RESERVE_BYTES;
use crate::wire::Code;
use crate::{DiskSpace, LEAST_FREE_BYTES};

impl VaultLink {
    pub fn handle_disk_space(&mut self, cx: &mut Context, space: DiskSpace) {
        let reserve =
            (space.total_bytes / 20).clamp(LEAST_FREE_BYTES, DISK_RESERVE_BYTES.value as u64);
        let is_short = space.free_bytes + space.reusable_bytes < reserve;
        if std::mem::replace(&mut self.is_short_of_room, is_short) != is_short {
            self.review_vault(cx);
        }
    }
}

/// Refuses to add to those tables, unless the vault could do without every copy that is short of
/// room: one host whose disk fills for another reason must cost no more than one that is lost.
pub(crate) fn check_room(cx: &Context) -> Handled {
    let leader = cx.vault.node().and_then(|leader| cx.members.profile(leader));
    let Some(health) = leader.and_then(|profile| profile.copy.as_ref()) else { return Ok(()) };
    let (short, roomy): (BTreeSet<_>, BTreeSet<_>) = (health.voting().into_iter())
        .filter(|node| cx.members.has(node))
        .partition(|node| cx.members.profile(node).is_some_and(|it| it.is_short_of_room));
    if short.is_empty() || health.has_quorum(&roomy) {
        return Ok(());
    }
    let nodes = Vec::from_iter(short.iter().map(|node| node.as_str())).join(" and ");
    let message = format!(
        "the vault's disk on {nodes} is down to the room that is kept for players \
         ({}); make room there, or delete shared data",
        DISK_RESERVE_BYTES.name
    );
    Err(Code::OverLimit.because(message).with("limit", DISK_RESERVE_BYTES.name))
}
