//! The replies to a node's latest requests with an `op`, for the case that it loses its own store while
//! its zones live on. They would otherwise take a change that was made for one that was refused.
//!
//! Only a request whose reply may not have left yet can be in doubt. So they are kept by batch, in a
//! ring of rows, and nothing has to expire.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::{JobContext, Keyspace, Tables};
use crate::model::UnixMs;
use crate::model::limits::{KEPT_BATCHES, OP_STATE_BYTES};
use crate::stored::{OpKey, Receipt};

/// The receipts that come with one batch of a node's journal.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct ReceiptBatch {
    /// When the batch was sent, by the node's clock.
    pub sent_at: UnixMs,
    pub all: Vec<(OpKey, Receipt)>,
}

impl<T: Tables> JobContext<'_, T> {
    /// Stores a batch's receipts. `count` is how many such batches the node's account has had.
    pub(super) fn keep_receipts(&mut self, count: u64, new: &ReceiptBatch) -> Result<(), T::Error> {
        let key = format!("{} {}", self.node, count % KEPT_BATCHES as u64);
        Keyspace::RECEIPTS.put(self.tables, &key, new)
    }

    /// The newest receipts of the node that asks, as many as it is safe to send at once.
    pub(super) fn latest_receipts(&mut self) -> Result<Vec<ReceiptBatch>, T::Error> {
        let rows =
            Keyspace::RECEIPTS.page(self.tables, &format!("{} ", self.node), None, KEPT_BATCHES)?;
        let (mut all, mut bytes) = (Vec::from_iter(rows.into_iter().map(|(_, row)| row)), 0);
        all.sort_by_key(|receipts: &ReceiptBatch| Reverse(receipts.sent_at));
        all.retain(|receipts| {
            bytes += receipts.all.iter().map(|(op, receipt)| receipt.size(op)).sum::<usize>();
            bytes < OP_STATE_BYTES
        });
        Ok(all)
    }
}
