//! How much a stream may have in flight: enough to fill its path, and little more.
//!
//! Whatever has been handed to a link waits in the buffers of SSH, TCP, routers and relays, where
//! nothing can pass it. The window keeps that queue short, by measuring it from end to end. It
//! measures the way there only, so that traffic in the other direction does not shrink it.

use std::time::Duration;

/// About TCP's own first window.
const FIRST_BYTES: usize = 16 << 10;
const LEAST_BYTES: usize = 2 * SMALLEST_SEGMENT_BYTES;

/// The most that a short path gets. A longer one adds what it holds at a gigabit a second.
const NEARBY_BYTES: usize = 256 << 10;
const GIGABIT: f64 = 125e6;
const MOST_BYTES: usize = 4 << 20;

const SMALLEST_SEGMENT_BYTES: usize = 2 << 10;
pub(super) const LARGEST_SEGMENT_BYTES: usize = 30 << 10;

/// The window aims at a queue of this length plus one round trip, which TCP needs to double its own
/// window.
const SHORTEST_QUEUE: Duration = Duration::from_millis(100);
const LONGEST_QUEUE: Duration = Duration::from_millis(600);
/// With no queue in sight, the window grows by this factor each round trip: faster than TCP's.
const GROWTH: usize = 3;
/// How long a queue stays in sight. With traffic both ways, it comes and goes in waves.
const FULL_BEATS: u8 = 5;
/// A round trip that is this much longer than the shortest, with nothing of ours ahead of it, means
/// that the path has changed.
const JITTER: Duration = Duration::from_millis(10);

/// What an acknowledgement tells of the path.
#[derive(Debug, Clone, Copy)]
pub(super) struct Sample {
    pub round_trip: Duration,
    /// The time for the way there, plus the unknown difference between the two nodes' clocks.
    pub lag_us: i64,
}

#[derive(Debug)]
pub(super) struct Window {
    bytes: usize,
    /// The path's own figures, without a queue.
    base: Option<Sample>,
    /// At least half of the window has been in use since the last beat.
    used: bool,
    /// The path counts as full for this many more beats.
    full_for: u8,
    /// In bytes a second, for each of the last beats, the newest first.
    best_rates: [f64; 4],
}

impl Default for Window {
    fn default() -> Self {
        Self { bytes: FIRST_BYTES, base: None, used: false, full_for: 0, best_rates: [0.0; 4] }
    }
}

impl Window {
    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    /// Small on a slow path, so that each segment soon makes way for other lanes and heartbeats.
    pub(super) fn segment_bytes(&self) -> usize {
        (self.bytes / 8).clamp(SMALLEST_SEGMENT_BYTES, LARGEST_SEGMENT_BYTES)
    }

    /// What the path can be expected to take within a round trip or two.
    pub(super) fn capacity(&self) -> usize {
        if self.full_for > 0 { self.bytes } else { self.burst() }
    }

    /// What a sender may queue at once without counting as too fast.
    pub(super) fn burst(&self) -> usize {
        self.bytes.max(NEARBY_BYTES)
    }

    /// Takes a sample that had nothing of ours ahead of it. Since it may raise the base, the window
    /// follows a path that gets longer, clocks that drift, and a queue that others keep full.
    pub(super) fn calibrate(&mut self, sample: Sample) {
        let known = self.base.map(|base| base.round_trip);
        let unchanged = known.filter(|known| sample.round_trip < *known + JITTER);
        let round_trip = unchanged.unwrap_or(Duration::MAX).min(sample.round_trip);
        self.base = Some(Sample { round_trip, ..sample });
    }

    /// Segments have arrived. The last left with `ahead` bytes in flight and brought them to `flight`,
    /// so the path has carried that many in the sample's round trip.
    pub(super) fn handle_ack(&mut self, sample: Sample, ahead: usize, flight: usize) {
        if ahead < LEAST_BYTES && flight <= FIRST_BYTES {
            self.calibrate(sample);
        }
        let base = self.base.get_or_insert(sample);
        base.round_trip = base.round_trip.min(sample.round_trip);
        base.lag_us = base.lag_us.min(sample.lag_us);
        let queue = Duration::from_micros(sample.lag_us.abs_diff(base.lag_us));
        let (base, aim) = (base.round_trip, (SHORTEST_QUEUE + base.round_trip).min(LONGEST_QUEUE));

        let round_trip = sample.round_trip.max(queue).max(Duration::from_micros(1));
        let rate = flight as f64 / round_trip.as_secs_f64();
        self.best_rates[0] = self.best_rates[0].max(rate);
        let fitting = bytes_in(round_trip - queue + aim, rate).min(GROWTH * flight);
        let is_used = 2 * flight >= self.bytes;
        let bytes = if queue < aim / 8 && self.full_for == 0 {
            self.bytes.max(GROWTH * flight)
        } else if queue < aim {
            self.bytes.max(fitting)
        } else {
            // Neither a stall in which TCP mends a loss, nor a few bytes that were late, show that
            // the path has become slower.
            let proven = bytes_in(base + aim, self.best_rates.into_iter().fold(0.0, f64::max));
            self.bytes.min(fitting.max(proven).max(if is_used { 0 } else { FIRST_BYTES }))
        };
        let most = NEARBY_BYTES.saturating_add(bytes_in(base, GIGABIT)).min(MOST_BYTES);
        self.bytes = bytes.clamp(LEAST_BYTES, most);
        self.used |= is_used;
        if queue > aim / 2 {
            self.full_for = FULL_BEATS;
        }
    }

    /// Shrinks a window that goes unused, since the path may have changed. Call this once a second.
    pub(super) fn handle_beat(&mut self, flight: usize) {
        self.full_for = self.full_for.saturating_sub(1);
        self.best_rates.rotate_right(1);
        self.best_rates[0] = 0.0;
        if !std::mem::take(&mut self.used) && 2 * flight < self.bytes {
            self.bytes = self.bytes.min(FIRST_BYTES.max(self.bytes / 2));
        }
    }
}

fn bytes_in(time: Duration, bytes_per_s: f64) -> usize {
    (time.as_secs_f64() * bytes_per_s) as usize
}
