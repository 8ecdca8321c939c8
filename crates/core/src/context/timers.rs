//! Deadlines by name: setting one again moves it, and each can be cancelled.
//!
//! A key has at most one deadline, so a timer that is set twice fires once.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::model::Moment;
use crate::node::AnyTimer;

#[derive(Debug, Default)]
pub(crate) struct Timers {
    due: BTreeMap<AnyTimer, Moment>,
    order: BTreeSet<(Moment, AnyTimer)>,
}

impl Timers {
    pub fn set(&mut self, timer: impl Into<AnyTimer>, at: Moment) {
        let timer = timer.into();
        if let Some(earlier) = self.due.insert(timer.clone(), at) {
            self.order.remove(&(earlier, timer.clone()));
        }
        self.order.insert((at, timer));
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
        if let Some(at) = self.due.get(&timer) {
            self.set(timer, Moment(at.0.saturating_sub(by)));
        }
    }

    pub fn cancel(&mut self, timer: impl Into<AnyTimer>) {
        if let Some((timer, at)) = self.due.remove_entry(&timer.into()) {
            self.order.remove(&(at, timer));
        }
    }

    pub fn next(&self) -> Option<Moment> {
        self.order.first().map(|(at, _)| *at)
    }

    pub fn pop_due(&mut self, now: Moment) -> Option<AnyTimer> {
        self.next().filter(|at| *at <= now)?;
        let (_, timer) = self.order.pop_first()?;
        self.due.remove(&timer);
        Some(timer)
    }
}
