//! The processes of instances: starting them, watching them, and leaving nothing of them behind.
//!
//! Each has a task, and a session of its own. Its input and output are with a relay, and it holds
//! nothing of the node's, so it outlives the node. Whatever may wait for a disk runs off the loop's thread.

mod connections;
mod exec;
mod helper;
mod isolation;
mod launch;
mod logs;
mod ports;
mod procfs;
mod relay;
mod watch;

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use tokio::sync::mpsc::{self, UnboundedSender};
use tokio::task::spawn_blocking;
use tracing::warn;

use self::connections::Connections;
pub use self::helper::run_as_helper;
use self::launch::Launcher;
use self::procfs::Family;
use self::watch::{Order, Watch};
use super::{Event, Events};
use crate::config::Config;
use crate::mesh::Input;
use crate::mesh::process::{Command, Report, Signal};
use crate::mesh::stored::Serial;

pub struct Processes {
    launcher: Arc<Launcher>,
    /// The queue to each instance's task. It needs no bound, since an instance gets three orders at
    /// most.
    watches: BTreeMap<Serial, UnboundedSender<Order>>,
    connections: Arc<Mutex<Connections>>,
    events: Events,
}

impl Processes {
    pub fn new(config: &Config, events: Events) -> io::Result<Self> {
        let launcher = Arc::new(Launcher::new(config)?);
        Ok(Self { launcher, watches: BTreeMap::new(), connections: Arc::default(), events })
    }

    pub fn carry_out(&mut self, command: Command, config: &Arc<Config>) {
        match command {
            Command::Adopt(known) => {
                self.kill_strays(&Vec::from_iter(known.iter().map(|(id, ..)| *id)));
                for (id, world, process) in known {
                    lock(&self.launcher.ports).keep(process.ports());
                    tokio::spawn(self.watch(id).adopt(world, process));
                }
            }
            Command::Launch(id, launch) => {
                tokio::spawn(self.watch(id).launch(*launch, config.clone()));
            }
            Command::Signal(id, signal) => self.order(id, Order::Signal(signal)),
            Command::Quote(id) => self.order(id, Order::Quote),
            Command::Count(instances) => {
                let (connections, events) = (self.connections.clone(), self.events.clone());
                spawn_blocking(move || {
                    let counts = lock(&connections).count(&instances).unwrap_or_else(|error| {
                        warn!("cannot count the connections of instances: {error}");
                        Vec::new()
                    });
                    events.send(Event::Input(Input::Process(Report::Counted(counts))));
                });
            }
            Command::ReadLog { request, world, lines } => {
                let (launcher, events) = (self.launcher.clone(), self.events.clone());
                spawn_blocking(move || {
                    let read = launcher.logs.read(&world, lines).map_err(|error| error.to_string());
                    events.send(Event::Input(Input::Process(Report::Log(request, read))));
                });
            }
        }
    }

    fn watch(&mut self, id: Serial) -> Watch {
        let (sender, orders) = mpsc::unbounded_channel();
        self.watches.retain(|_, watch| !watch.is_closed());
        self.watches.insert(id, sender);
        Watch::new(id, self.launcher.clone(), orders, self.events.clone())
    }

    fn order(&self, id: Serial, order: Order) {
        // If the task has ended, its report of that is already on the way to the node.
        self.watches.get(&id).and_then(|watch| watch.send(order).ok()).unwrap_or_default();
    }

    /// Ends what was started just before a crash, or before the store was replaced. It comes before
    /// any launch, which it could not tell from those.
    fn kill_strays(&self, known: &[Serial]) {
        for (id, group) in procfs::marked(&self.launcher.owner) {
            if !known.contains(&id) {
                warn!("killing the process group {group}: this node started it, and has no record");
                Family { group: Some(group), mark: self.launcher.mark(id), since: 0 }
                    .signal(Signal::Kill);
            }
        }
    }
}

/// Tells one file from another. A new file may get the inode of a deleted one, but is born later.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Identity(u64, Option<Duration>);

impl Identity {
    fn of(file: &Metadata) -> Self {
        Self(file.ino(), file.created().ok().and_then(|it| it.duration_since(UNIX_EPOCH).ok()))
    }
}

/// Locks `mutex` even if it is poisoned. What these locks guard is consistent after every step.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work` off the loop's thread.
async fn aside<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(outcome) => outcome,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is ending, and this task with it.
        Err(Err(_)) => std::future::pending().await,
    }
}
