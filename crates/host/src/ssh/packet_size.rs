//! How large the SSH packets of a channel are.
//!
//! The other side sees nothing of a packet until all of it has come. On a slow link, a large one holds
//! back every frame in it, and hides from the stream how fast they came. On a fast link, small ones
//! cost time. So a packet holds a small part of what has lately been sent in a second.

use std::time::{Duration, Instant};

const SMALLEST_BYTES: usize = 2 << 10;
const PERIOD: Duration = Duration::from_secs(1);
const PACKETS_A_PERIOD: usize = 32;

pub(super) struct PacketSize {
    largest: usize,
    period_began: Instant,
    /// What was sent in the period before this one, and in this one.
    sent_before: usize,
    sent: usize,
}

impl PacketSize {
    pub fn up_to(largest: u32) -> Self {
        Self { largest: largest as usize, period_began: Instant::now(), sent_before: 0, sent: 0 }
    }

    /// How many of the `waiting` bytes go into the next packet.
    pub fn next(&mut self, waiting: usize) -> usize {
        let age = self.period_began.elapsed();
        if age >= PERIOD {
            self.sent_before = if age < 2 * PERIOD { self.sent } else { 0 };
            (self.period_began, self.sent) = (Instant::now(), 0);
        }
        let fitting = self.sent.max(self.sent_before) / PACKETS_A_PERIOD;
        let fitting = fitting.clamp(SMALLEST_BYTES, self.largest);
        // A small rest is not worth a packet of its own.
        let bytes = if waiting <= self.largest.min(2 * fitting) { waiting } else { fitting };
        self.sent = self.sent.saturating_add(bytes);
        bytes
    }
}
