//! The recent events of all channels, for `subscribe` with `after`.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use bytes::{Bytes, BytesMut};

use crate::model::limits::REPLAY_BYTES;
use crate::wire::FrameCodec;

/// Runs are cut from blocks of this size, so that a short one costs no allocation of its own.
const BLOCK_BYTES: usize = 64 << 10;

/// Events of one channel that came together: a frame for each `seq`.
#[derive(Debug)]
pub(super) struct Run {
    pub channel: Arc<str>,
    pub seqs: Range<u64>,
    pub frames: Bytes,
}

impl Run {
    fn size(&self) -> usize {
        self.frames.len() + size_of::<Self>()
    }

    fn after(&self, seq: u64) -> &[u8] {
        let seen = FrameCodec::split(&self.frames).zip(self.seqs.start..=seq);
        &self.frames[seen.map(|((_, size), _)| size).sum()..]
    }
}

#[derive(Debug, Default)]
pub(super) struct Replay {
    /// The recent runs, by rising `seq`.
    runs: VecDeque<Run>,
    bytes: usize,
    block: BytesMut,
}

impl Replay {
    /// An empty buffer with room for a run of `bytes`.
    pub(super) fn room(&mut self, bytes: usize) -> &mut BytesMut {
        if self.block.capacity() < bytes {
            self.block = BytesMut::with_capacity(bytes.max(BLOCK_BYTES));
        }
        &mut self.block
    }

    pub(super) fn keep(&mut self, run: Run) {
        self.bytes += run.size();
        self.runs.push_back(run);
    }

    /// The oldest run, if it must go to keep the bound.
    pub(super) fn pop_excess(&mut self) -> Option<Run> {
        let oldest = (self.bytes > REPLAY_BYTES).then(|| self.runs.pop_front())??;
        self.bytes -= oldest.size();
        Some(oldest)
    }

    /// The frames of a channel's events after `seq`.
    pub(super) fn after<'a>(
        &'a self,
        channel: &'a str,
        seq: u64,
    ) -> impl Iterator<Item = &'a [u8]> {
        let later = self.runs.range(self.runs.partition_point(|run| run.seqs.end - 1 <= seq)..);
        later.filter(move |run| *run.channel == *channel).map(move |run| run.after(seq))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replay_may_start_in_the_middle_of_a_run() {
        let mut replay = Replay::default();
        let frames = Bytes::from_static(b"\x011\x02a\x03\x012\x02bb\x03\x011\x02c\x03");
        replay.keep(Run { channel: "news".into(), seqs: 5..8, frames: frames.clone() });
        let after = |seq| Vec::from_iter(replay.after("news", seq));
        assert_eq!(after(4), [&frames[..]]);
        assert_eq!(after(5), [&frames[5..]]);
        assert_eq!(after(6), [&frames[11..]]);
        assert!(after(7).is_empty());
    }
}
