//! The loop. A turn hands the node all that has happened, and then carries out all that it asks.
//!
//! Nothing in a turn waits. The busier the host, the more events one turn takes in, and so the more
//! work shares one commit and one write to a socket.

use std::ops::ControlFlow::{self, Break, Continue};
use std::pin::pin;
use std::time::Duration;

use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, sleep_until};
use tracing::{info, warn};

use super::Error;
use super::live::LiveConfig;
use super::stores::Stores;
use crate::config::Config;
use crate::host::conn::{Connections, Pipe};
use crate::host::instances::Processes;
use crate::host::process::{Clock, Signal};
use crate::host::systemd::Systemd;
use crate::host::{Event, Events, ssh};
use crate::mesh::{Input, Level, Node, Origin, Output};
use crate::model::{Moment, NodeName, Now};

/// How long a stopping node waits for its connections to take what is queued for them.
const FAREWELL_TIME: Duration = Duration::from_millis(250);

/// How long a node that leads the vault takes at most to hand that over, before it stops.
const HANDOVER_TIME: Duration = Duration::from_secs(2);

/// The longest sleep, for a node that has no timer.
const LONGEST_SLEEP: Duration = Duration::from_secs(3600);

/// Breaks with the outcome of the whole run.
type Flow = ControlFlow<Result<(), Error>>;

pub(super) struct Driver {
    node: Node,
    live: LiveConfig,
    stores: Stores,
    processes: Processes,
    connections: Connections,
    systemd: Systemd,
    events: Events,
    stop_by: Option<Moment>,
}

impl Driver {
    pub fn new(
        node: Node,
        live: LiveConfig,
        stores: Stores,
        processes: Processes,
        events: Events,
    ) -> Self {
        Self {
            node,
            live,
            stores,
            processes,
            connections: Connections::new(events.clone()),
            systemd: Systemd::from_environment(),
            events,
            stop_by: None,
        }
    }

    pub async fn run(mut self, mut queue: UnboundedReceiver<Event>) -> Result<(), Error> {
        self.systemd.ready();
        let mut happened = Vec::new();
        let mut wake = Moment::default();
        let mut timer = pin!(sleep_until(Instant::now()));
        let outcome = loop {
            tokio::select! {
                biased;
                // Timers that are always due must not keep the connections from their turn.
                () = &mut timer => tokio::task::yield_now().await,
                _ = queue.recv_many(&mut happened, usize::MAX) => {}
            }
            happened.extend(std::iter::from_fn(|| queue.try_recv().ok()));
            let now = Clock::now();
            if let Break(outcome) = self.turn(now, happened.drain(..)) {
                break outcome;
            }
            let next = self.next_turn(now);
            if std::mem::replace(&mut wake, next) != next || timer.is_elapsed() {
                timer.as_mut().reset(Instant::now() + next.since(Clock::uptime()));
            }
        };
        self.systemd.stopping();
        drop(queue);
        self.connections.close_all(FAREWELL_TIME).await;
        self.stores.close();
        outcome
    }

    fn turn(&mut self, now: Now, mut happened: impl Iterator<Item = Event>) -> Flow {
        happened.try_for_each(|event| self.hand_in(now, event))?;
        if self.node.poll_timeout().is_some_and(|due| due <= now.mono) {
            self.node.handle_timeout(now);
        }
        while let Some(output) = self.node.poll_output() {
            self.carry_out(output)?;
        }
        self.systemd.feed_watchdog(now.mono);
        if self.stop_by.is_some_and(|time| time <= now.mono) { Break(Ok(())) } else { Continue(()) }
    }

    fn next_turn(&self, now: Now) -> Moment {
        let timers = [self.node.poll_timeout(), self.systemd.next_feed(), self.stop_by];
        timers.into_iter().flatten().fold(now.mono + LONGEST_SLEEP, Moment::min)
    }

    fn hand_in(&mut self, now: Now, event: Event) -> Flow {
        let input = match event {
            Event::Input(input) => input,
            Event::Opened(pipe, origin) => {
                let is_spare = pipe.is_spare();
                let conn = self.connections.open(pipe);
                let overtaken = match &origin {
                    Origin::Dialled(peer) => self.live.end_dial(peer, conn),
                    Origin::Local | Origin::Tunnel(_) => None,
                };
                self.node.handle(now, Input::Opened { conn, origin });
                if is_spare {
                    self.node.handle(now, Input::Spare { conn });
                }
                let Some(end) = overtaken else { return Continue(()) };
                end
            }
            Event::Received { conn, bytes, turn } => {
                drop(turn);
                Input::Received { conn, bytes }
            }
            Event::Cupid(call) => {
                call.make(&mut self.node, now);
                return Continue(());
            }
            Event::Status(reply) => {
                // Whoever asked may have hung up.
                reply.send(self.node.status()).unwrap_or_default();
                return Continue(());
            }
            Event::Signal(Signal::Reload) => {
                self.live.files.ask(None, None);
                return Continue(());
            }
            Event::Reread(reading) => {
                self.live
                    .apply(*reading)
                    .into_iter()
                    .for_each(|input| self.node.handle(now, input));
                return Continue(());
            }
            Event::Signal(Signal::Stop) => {
                info!("node {} is stopping on a signal", self.live.config().name);
                self.stop_by.get_or_insert(now.mono + HANDOVER_TIME);
                Input::Stop
            }
            Event::StoreFailed(error) => return Break(Err(error.into())),
        };
        self.node.handle(now, input);
        Continue(())
    }

    fn carry_out(&mut self, output: Output) -> Flow {
        match output {
            Output::Send { conn, bytes } => self.connections.send(conn, bytes),
            Output::Pause { conn, paused } => self.connections.pause(conn, paused),
            Output::Close { conn } => self.connections.close(conn),
            Output::Dial { peer } => {
                let (config, events) = (self.live.begin_dial(&peer), self.events.clone());
                tokio::spawn(async move { events.send(dial(&config, peer).await) });
            }
            Output::Commit(writes) => self.stores.node.submit(writes),
            Output::Replica(input) => {
                let replica = self.stores.replica.as_ref();
                replica.expect("only a node with a replica has anything for it").submit(input);
            }
            Output::Vault(job) => {
                let database_vault = self.stores.database_vault.as_ref();
                database_vault.expect("only a node with a database has work for it").submit(job);
            }
            Output::MayStop => return Break(Ok(())),
            Output::Process(command) => self.processes.carry_out(command, &self.live.config()),
            Output::Reload { request, if_listed } => self.live.files.ask(Some(request), if_listed),
            Output::Log { level, text } => match level {
                Level::Info => info!("{text}"),
                Level::Warn => warn!("{text}"),
            },
            Output::Stop { reason } => return Break(Err(Error::Stopped(reason))),
        }
        Continue(())
    }
}

async fn dial(config: &Config, name: NodeName) -> Event {
    let listed = config.peers.get(&name);
    let reason = match listed.and_then(|peer| Some((peer, peer.address.as_ref()?))) {
        Some((peer, address)) => match ssh::dial(&config.key, peer, address).await {
            Ok(tunnel) => return Event::Opened(Pipe::Ssh(tunnel), Origin::Dialled(name)),
            Err(error) => error.to_string(),
        },
        None => format!("{name} has no `address` in peers.toml"),
    };
    Event::Input(Input::DialFailed { peer: name, reason })
}
