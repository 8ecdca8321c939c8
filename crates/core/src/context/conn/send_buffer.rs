//! What is to be sent on one connection, until the next flush.
//!
//! Bytes leave in the order in which they were queued, whether they were copied in or are shared.

use bytes::{Bytes, BytesMut};

/// From this size on, bytes that go to several connections are shared instead of copied, although
/// that costs a separate write.
const SHARED_BYTES: usize = 16 << 10;

#[derive(Debug, Default)]
pub(super) struct SendBuffer {
    sealed: Vec<Bytes>,
    open: BytesMut,
}

impl SendBuffer {
    pub fn is_empty(&self) -> bool {
        self.open.is_empty() && self.sealed.is_empty()
    }

    /// The end, to be written to.
    pub fn end(&mut self) -> &mut BytesMut {
        &mut self.open
    }

    pub fn share(&mut self, bytes: &Bytes) {
        if bytes.len() < SHARED_BYTES {
            return self.open.extend_from_slice(bytes);
        }
        let before = std::mem::take(&mut self.open).freeze();
        self.sealed.extend([before, bytes.clone()]);
    }

    /// Leaves no buffer behind, so that an idle connection holds none.
    pub fn take(&mut self) -> impl Iterator<Item = Bytes> + use<> {
        let Self { sealed, open } = std::mem::take(self);
        sealed.into_iter().chain([open.freeze()]).filter(|bytes| !bytes.is_empty())
    }
}
