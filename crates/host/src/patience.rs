//! Timeouts for waiting on others. Like the node's own, they do not count a pause of this process.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use super::process::Clock;
use crate::mesh::Stopwatch;
use crate::model::Moment;

/// The error of a wait that has timed out.
#[derive(Debug)]
pub struct TimedOut;

pub async fn timeout<T>(time: Duration, work: impl Future<Output = T>) -> Result<T, TimedOut> {
    tokio::select! {
        biased;
        outcome = work => Ok(outcome),
        () = sleep(time) => Err(TimedOut),
    }
}

pub async fn sleep(time: Duration) {
    let (mut stopwatch, due) = (Stopwatch::start(Clock::uptime()), Moment(time));
    while stopwatch.now() < due {
        tokio::time::sleep(stopwatch.next_reading(due).since(Clock::uptime())).await;
        stopwatch.read(Clock::uptime(), due);
    }
}

/// The same for the timeouts of the HTTP library.
pub struct HttpTimer;

impl hyper::rt::Timer for HttpTimer {
    fn sleep(&self, time: Duration) -> Pin<Box<dyn hyper::rt::Sleep>> {
        Box::pin(HttpSleep(Box::pin(sleep(time))))
    }

    fn sleep_until(&self, deadline: Instant) -> Pin<Box<dyn hyper::rt::Sleep>> {
        self.sleep(deadline.saturating_duration_since(self.now()))
    }
}

struct HttpSleep(Pin<Box<dyn Future<Output = ()> + Send + Sync>>);

impl hyper::rt::Sleep for HttpSleep {}

impl Future for HttpSleep {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        self.0.as_mut().poll(context)
    }
}
