//! Draining: a node's worlds take no new players, so that it can be stopped without disturbing any.
//!
//! It is stored, so only the operator ends it: a crash must not let players back onto a host that
//! is about to be taken away.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::timers::Timer;
use super::zone::{Caller, Handled};
use super::{ConnId, Node};
use crate::model::{PlayerId, UnixMs};
use crate::wire::event::{DrainCancelled, Draining};
use crate::wire::reply::Drained;
use crate::wire::{Code, request};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Drain {
    deadline: Option<UnixMs>,
    /// The deadline has passed, so whoever still arrives is evicted too.
    #[serde(skip)]
    overdue: bool,
}

impl Node {
    pub(super) fn drain(&mut self, caller: &Caller, d: request::Drain) -> Handled {
        let notice = d.deadline.map(|ms| Duration::from_millis(ms.into()));
        let node = self.name();
        if d.cancel == Some(true) {
            if notice.is_some() {
                return Err(Code::BadRequest.because("give either `deadline` or `cancel`"));
            }
            self.timers.cancel(&Timer::Drain);
            if self.draining.take().is_some() {
                self.info("draining is cancelled".into());
                self.tell_zones(&DrainCancelled { node: &node });
            }
        } else if self.draining.is_none() || notice.is_some() {
            let deadline = notice.map(|notice| self.now.wall + notice);
            self.draining = Some(Drain { deadline, overdue: false });
            notice.into_iter().for_each(|notice| self.set_timer(Timer::Drain, notice));
            self.info("draining: the worlds here take no new players".into());
            self.tell_zones(&Draining { node: &node, deadline });
        }
        self.meta.drain = self.draining.map(|drain| Drain { overdue: false, ..drain });
        self.write_meta();
        self.review_vault();
        self.review_instances();
        let (players, journal) = (self.headcount() + self.seats.len(), self.journal.len());
        self.reply(caller, &Drained { players, journal });
        Ok(())
    }

    pub(super) fn restore_drain(&mut self) {
        self.draining = self.meta.drain;
        let Some(Drain { deadline, .. }) = self.draining else { return };
        self.warn("this node is still draining; `zonemesh drain --cancel` ends that".into());
        if let Some(deadline) = deadline {
            self.set_timer(Timer::Drain, deadline.since(self.now.wall));
        }
    }

    /// For a zone that has come since the draining began.
    pub(super) fn remind_of_drain(&mut self, conn: ConnId) {
        if let Some(Drain { deadline, .. }) = self.draining {
            self.tell(conn, &Draining { node: &self.name(), deadline });
        }
    }

    pub(super) fn check_not_draining(&self) -> Handled {
        let message =
            || format!("node {} is draining, and takes no new players", self.settings.name);
        match self.draining {
            Some(_) => Err(Code::WorldUnreachable.because(message()).with("draining", true)),
            None => Ok(()),
        }
    }

    pub(super) fn drain_overdue(&mut self) {
        self.draining.iter_mut().for_each(|drain| drain.overdue = true);
        let players: Vec<_> = self.holdings.records().map(|record| record.player.clone()).collect();
        players.iter().for_each(|player| self.kick(player));
        self.review_instances();
    }

    pub(super) fn is_drain_overdue(&self) -> bool {
        self.draining.is_some_and(|drain| drain.overdue)
    }

    pub(super) fn enforce_drain(&mut self, player: &PlayerId) {
        if self.is_drain_overdue() {
            self.kick(player);
        }
    }
}
