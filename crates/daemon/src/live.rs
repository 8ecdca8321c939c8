//! The configuration in force, and all that must follow it when it changes.
//!
//! It is replaced whole, in one turn of the loop, or not at all.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use tokio::sync::watch;
use tracing::{info, warn};

use super::settings;
use crate::config::Config;
use crate::host::Events;
use crate::host::presence::Presence;
use crate::host::reread::{Reading, RereadError, Rereader};
use crate::mesh::{ConnId, Input};
use crate::model::NodeName;
use crate::model::limits::named::WAITING_RELOADS;
use crate::wire::reply::Reloaded;
use crate::wire::{Code, Failure};

const REROUTED: &str = "its `address` or `sshd` has changed";

/// The latest dial of a peer. The node makes one at a time, and none while it has a link.
struct Dial {
    by: Arc<Config>,
    conn: Option<ConnId>,
}

pub(super) struct LiveConfig {
    config: watch::Sender<Arc<Config>>,
    pub files: Rereader,
    presence: Presence,
    dials: BTreeMap<NodeName, Dial>,
}

impl LiveConfig {
    pub fn new(config: Arc<Config>, events: &Events) -> io::Result<Self> {
        let mut presence = Presence::default();
        presence.show(&config.keys);
        let files = Rereader::spawn(config.path.clone(), events.clone())?;
        Ok(Self { config: watch::Sender::new(config), files, presence, dials: BTreeMap::new() })
    }

    pub fn config(&self) -> Arc<Config> {
        self.config.borrow().clone()
    }

    /// For a server that has to follow keys or tokens.
    pub fn watch(&self) -> watch::Receiver<Arc<Config>> {
        self.config.subscribe()
    }

    /// The configuration to dial `peer` by.
    pub fn begin_dial(&mut self, peer: &NodeName) -> Arc<Config> {
        self.dials.insert(peer.clone(), Dial { by: self.config(), conn: None });
        self.config()
    }

    /// Notes the connection that a dial has opened. It is closed if a reload has changed the peer's
    /// entry meanwhile.
    pub fn end_dial(&mut self, peer: &NodeName, conn: ConnId) -> Option<Input> {
        self.dials.get_mut(peer)?.conn = Some(conn);
        self.end_stale_dials().pop()
    }

    /// Puts what was read in force, if it is good, and returns what the node has to hear.
    pub fn apply(&mut self, Reading { request, found }: Reading) -> Vec<Input> {
        let cause = if request.is_some() { "the operator's request" } else { "SIGHUP" };
        let next = found.and_then(|next| self.config().reloaded(next).map_err(RereadError::Bad));
        let (outcome, mut inputs) = match next {
            Ok((config, reloaded)) => {
                log(cause, &reloaded);
                (Ok(reloaded), self.replace(Arc::new(config)))
            }
            Err(unread) => {
                let failure = refusal(unread);
                // The node counts refused tokens, so that a stranger cannot fill the log.
                if failure.error == Code::BadConfig || request.is_none() {
                    warn!("nothing was reloaded on {cause}: {}", failure.message);
                }
                (Err(failure), Vec::new())
            }
        };
        if let Some(request) = request {
            // The answer goes first, since the new settings may cut off the one who asked.
            inputs.insert(0, Input::Reloaded { request, outcome });
        }
        inputs
    }

    fn replace(&mut self, config: Arc<Config>) -> Vec<Input> {
        self.presence.show(&config.keys);
        let mut inputs = vec![Input::Reload(Box::new(settings(&config)))];
        self.config.send_replace(config);
        inputs.extend(self.end_stale_dials());
        inputs
    }

    /// Closes the links that were dialled with settings which have changed. Such a link would hide
    /// a wrong address until the next outage, and would keep trusting a host key that was removed.
    fn end_stale_dials(&mut self) -> Vec<Input> {
        let now = self.config();
        let mut ends = Vec::new();
        self.dials.retain(|name, dial| {
            let entries = dial.by.peers.get(name).zip(now.peers.get(name));
            let stands = entries.is_some_and(|(then, now)| then.is_dialled_as(now));
            let stale = dial.conn.filter(|_| !stands);
            ends.extend(stale.map(|conn| Input::Ended { conn, cause: REROUTED.into() }));
            stale.is_none()
        });
        ends
    }
}

fn refusal(unread: RereadError) -> Failure {
    match unread {
        RereadError::UnknownToken => Code::BadCredentials.because(
            "the token is not in force, and this node cannot find it in its operator.token",
        ),
        RereadError::Busy => {
            let message =
                format!("earlier reloads wait for the disk ({WAITING_RELOADS}); try again");
            Code::Busy.because(message).with("limit", WAITING_RELOADS.name)
        }
        RereadError::Bad(error) => Code::BadConfig.because(error.to_string()),
    }
}

fn log(cause: &str, Reloaded { changes, needs_restart }: &Reloaded) {
    match &changes[..] {
        [] => info!("reloaded on {cause}: nothing has changed"),
        changes => info!("reloaded on {cause}: {}", changes.join("; ")),
    }
    for setting in needs_restart {
        warn!("the new `{setting}` needs a restart; until then the old one stays in force");
    }
}
