//! Deadlines by name: setting one again moves it, and each can be cancelled.
//!
//! A key has at most one deadline, so a timer that is set twice fires once.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::model::Moment;
use crate::node::AnyTimer;

/// When a timer is due. Of two that are due together, the one that was set first fires first.
type Turn = (Moment, u64);

#[derive(Debug, Default)]
pub(crate) struct Timers {
    due: BTreeMap<AnyTimer, Turn>,
    order: BTreeMap<Turn, AnyTimer>,
    count: u64,
}

impl Timers {
    pub fn set(&mut self, timer: impl Into<AnyTimer>, at: Moment) {
        self.count += 1;
        let (timer, turn) = (timer.into(), (at, self.count));
        if let Some(earlier) = self.due.insert(timer.clone(), turn) {
            self.order.remove(&earlier);
        }
        self.order.insert(turn, timer);
    }

    /// Sets the timer unless it is running.
    pub fn start(&mut self, timer: impl Into<AnyTimer>, at: Moment) {
        let timer = timer.into();
        if !self.due.contains_key(&timer) {
            self.set(timer, at);
        }
    }

    /// Makes the timer due that much sooner, if it is running.
    pub fn bring_forward(&mut self, timer: impl Into<AnyTimer>, by: Duration) {
        let timer = timer.into();
        if let Some((at, _)) = self.due.get(&timer) {
            self.set(timer, Moment(at.0.saturating_sub(by)));
        }
    }

    pub fn cancel(&mut self, timer: impl Into<AnyTimer>) {
        if let Some(turn) = self.due.remove(&timer.into()) {
            self.order.remove(&turn);
        }
    }

    pub fn next(&self) -> Option<Moment> {
        self.order.first_key_value().map(|((at, _), _)| *at)
    }

    pub fn pop_due(&mut self, now: Moment) -> Option<AnyTimer> {
        self.next().filter(|at| *at <= now)?;
        let (_, timer) = self.order.pop_first()?;
        self.due.remove(&timer);
        Some(timer)
    }
}
