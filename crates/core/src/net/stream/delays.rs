//! When each lane was last slow to deliver, so that a request which waits for it is not given up.

use std::time::Duration;

use super::lane::{Lane, PerLane};
use super::outgoing::Segment;
use crate::model::Moment;

/// A lane is slow once it has had a backlog for this long. A fast path clears a burst sooner.
const SLOW: Duration = Duration::from_millis(250);

/// The lanes of one direction.
#[derive(Debug, Default)]
pub(super) struct Delays {
    backlog_since: PerLane<Option<Moment>>,
    last: PerLane<Option<Moment>>,
}

impl Delays {
    /// A segment is known to have arrived.
    pub(super) fn note(&mut self, now: Moment, segment: &Segment) {
        let since = &mut self.backlog_since[segment.lane];
        if since.is_some_and(|since| now.since(since) >= SLOW) {
            self.last[segment.lane] = Some(now);
        }
        *since = segment.more.then(|| since.unwrap_or(now));
    }

    pub(super) fn last(&self, lane: Lane) -> Option<Moment> {
        self.last[lane]
    }
}
