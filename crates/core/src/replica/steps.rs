//! What the log's entries do, when they are read in order.

use std::mem;

use raft::eraftpb::Entry;

use super::digest::Range;
use super::disk::{Fault, RowChange};
use super::log::unreadable;
use super::members::Membership;
use super::packet::{Content, decode};

pub(super) enum Step {
    Change(Vec<RowChange>),
    Members(Membership),
    Digest(Range),
}

#[derive(Default)]
pub(super) struct Steps {
    /// The pieces of a transaction whose last is still to come.
    pieces: Vec<u8>,
}

impl Steps {
    /// `None` for a piece that is not the last of its transaction.
    pub fn read<E>(&mut self, entry: &Entry) -> Result<Option<Step>, Fault<E>> {
        // Pieces that are left over are of a transaction whose leader did not finish it.
        let mut pieces = mem::take(&mut self.pieces);
        let step = match decode(&entry.context) {
            Some(Content::Piece { is_last }) => {
                pieces.extend_from_slice(&entry.data);
                if !is_last {
                    self.pieces = pieces;
                    return Ok(None);
                }
                decode(&pieces).map(Step::Change)
            }
            Some(Content::Members(next)) => Some(Step::Members(next)),
            Some(Content::Digest) => decode(&entry.data).map(Step::Digest),
            // Raft begins each term with an entry that has no content.
            None => entry.context.is_empty().then(|| Step::Change(Vec::new())),
        };
        step.map(Some).ok_or_else(|| unreadable(entry.index))
    }
}
