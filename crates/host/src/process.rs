//! What the daemon asks of the operating system for its own process: signals, descriptors, clocks.

use std::time::{Duration, SystemTime, UNIX_EPOCH};
use std::{fs, io};

use rustix::process::{Resource, getrlimit, setrlimit};
use rustix::time::{ClockId, clock_gettime};
use tokio::signal::unix::{SignalKind, signal};
use tracing::warn;

use super::{Event, Events};
use crate::model::limits::{
    CLOSING_CONNECTIONS, CONNECTIONS, CUPID_CONNECTIONS, HTTP_CONNECTIONS, INSTANCES, NODES,
    OPERATOR_CONNECTIONS, SPARE_DESCRIPTORS, SSH_SESSIONS, UNFINISHED_SIGN_INS,
    UNFINISHED_SSH_SIGN_INS,
};
use crate::model::{Moment, Now, UnixMs};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Signal {
    /// SIGTERM or SIGINT.
    Stop,
    /// SIGHUP.
    Reload,
}

/// Runs `work` to its end on this thread, with all that it spawns.
pub fn block_on<T, E: From<io::Error>>(work: impl Future<Output = Result<T, E>>) -> Result<T, E> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(work);
    // A name lookup cannot be called off, and is not worth waiting for.
    runtime.shutdown_background();
    outcome
}

/// Turns signals into events, from now on.
pub fn catch_signals(events: &Events) -> io::Result<()> {
    for (kind, meaning) in [
        (SignalKind::terminate(), Signal::Stop),
        (SignalKind::interrupt(), Signal::Stop),
        (SignalKind::hangup(), Signal::Reload),
    ] {
        let (mut signals, events) = (signal(kind)?, events.clone());
        tokio::spawn(async move {
            while signals.recv().await.is_some() {
                events.send(Event::Signal(meaning));
            }
        });
    }
    // A write past `ulimit -f` is to fail like any other, not to kill the process without a word.
    // The handler outlives the stream that this returns.
    let file_too_large = rustix::process::Signal::XFSZ.as_raw();
    signal(SignalKind::from_raw(file_too_large)).map(drop)
}

/// Raises the limit on descriptors to what a node at all its bounds needs, as far as is allowed.
pub fn raise_descriptor_limit() {
    // A dialled link and an instance have two each, and the rest is for stores, listeners and the runtime.
    const NEEDED: u64 = (CONNECTIONS
        + OPERATOR_CONNECTIONS
        + SPARE_DESCRIPTORS
        + UNFINISHED_SIGN_INS
        + CLOSING_CONNECTIONS
        + UNFINISHED_SSH_SIGN_INS
        + HTTP_CONNECTIONS
        + CUPID_CONNECTIONS
        + INSTANCES * 2
        + NODES * (SSH_SESSIONS + 2)
        + 64) as u64;
    let mut limit = getrlimit(Resource::Nofile);
    if limit.current.is_none_or(|current| current >= NEEDED) {
        return;
    }
    let allowed = limit.maximum.map_or(NEEDED, |most| most.min(NEEDED));
    limit.current = Some(allowed);
    match setrlimit(Resource::Nofile, limit) {
        Ok(()) if allowed == NEEDED => {}
        Ok(()) => warn!(
            "this process may open {allowed} files, and a full node needs {NEEDED}; raise \
             `ulimit -n`, or LimitNOFILE under systemd"
        ),
        Err(error) => warn!("cannot raise the limit on open files to {allowed}: {error}"),
    }
}

/// The host's clocks, as they are. The node makes its own time of them.
#[derive(Debug)]
pub struct Clock;

impl Clock {
    pub fn now() -> Now {
        loop {
            let now = Now { mono: Self::uptime(), wall: Self::wall() };
            // A pause between the two readings would look like a jump of the wall clock.
            if Self::uptime().since(now.mono) < Duration::from_millis(20) {
                return now;
            }
        }
    }

    /// It counts on through a suspension of the host, and from one process to the next.
    pub fn uptime() -> Moment {
        Moment(clock_gettime(ClockId::Boottime).try_into().unwrap_or_default())
    }

    pub fn wall() -> UnixMs {
        let since_1970 = SystemTime::now().duration_since(UNIX_EPOCH);
        UnixMs(0) + since_1970.unwrap_or_default()
    }
}

/// The kernel's id of this boot of the host.
pub fn boot_id() -> io::Result<String> {
    Ok(fs::read_to_string("/proc/sys/kernel/random/boot_id")?.trim().into())
}
