//! What the daemon tells systemd. Without a notify socket, all of it does nothing.

use std::time::Duration;

use sd_notify::NotifyState;
use tracing::warn;

use crate::model::Moment;

#[derive(Debug)]
pub struct Systemd {
    /// Half the watchdog's interval, if there is a watchdog.
    period: Option<Duration>,
    fed: Moment,
    /// The last message was not delivered, and the log has said so.
    failing: bool,
}

impl Systemd {
    pub fn from_environment() -> Self {
        let interval = sd_notify::watchdog_enabled().filter(|interval| !interval.is_zero());
        Self {
            period: interval.map(|interval| interval / 2),
            fed: Moment::default(),
            failing: false,
        }
    }

    pub fn ready(&mut self) {
        self.notify(NotifyState::Ready);
    }

    pub fn next_feed(&self) -> Option<Moment> {
        Some(self.fed + self.period?)
    }

    /// Does so if it is due. Only the daemon's loop calls this, so a stuck loop starves the watchdog.
    pub fn feed_watchdog(&mut self, now: Moment) {
        if self.next_feed().is_some_and(|due| due <= now) {
            self.fed = now;
            self.notify(NotifyState::Watchdog);
        }
    }

    pub fn stopping(&mut self) {
        self.notify(NotifyState::Stopping);
    }

    fn notify(&mut self, state: NotifyState<'_>) {
        let outcome = sd_notify::notify(&[state]);
        if let (Err(error), false) = (&outcome, self.failing) {
            warn!("cannot reach systemd through NOTIFY_SOCKET: {error}");
        }
        self.failing = outcome.is_err();
    }
}
