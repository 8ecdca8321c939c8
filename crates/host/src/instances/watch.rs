//! The task that stays with one instance until nothing of it is left.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::process::Child;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, sleep, timeout};
use tracing::warn;

use super::launch::{Launched, Launcher};
use super::logs::{Log, Search};
use super::procfs::{self, Family};
use super::{aside, lock};
use crate::config::Config;
use crate::mesh::Input;
use crate::mesh::process::{Launch, News, Process, Report, Signal};
use crate::mesh::stored::Serial;
use crate::model::{Ready, WorldName};
use crate::{Event, Events};

/// How often an adopted process is looked at, which is no child to wait for.
const ROUND: Duration = Duration::from_millis(250);

/// How long a relay gets to write the last output, once nothing of its instance is left.
const RELAY_PATIENCE: Duration = Duration::from_secs(5);

/// The bounds of the pause between two looks for something that is about to happen.
const SHORTEST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(25);

pub(super) enum Order {
    Signal(Signal),
    Quote,
}

pub(super) struct Watch {
    id: Serial,
    launcher: Arc<Launcher>,
    orders: UnboundedReceiver<Order>,
    events: Events,
    /// The last signal, and when it was sent.
    signalled: Option<(Signal, Instant)>,
}

/// A process that is being watched.
struct Watched {
    process: Process,
    family: Family,
    /// Absent if an earlier run of the node started it.
    child: Option<Child>,
    /// Absent if an earlier run of the node started the process, or if the relay has ended.
    relay: Option<Child>,
    /// Absent if it cannot be opened again.
    log: Option<Log>,
    search: Option<Arc<Mutex<Search>>>,
    /// The sign of readiness that has not been seen yet.
    awaited: Ready,
}

impl Watch {
    pub fn new(
        id: Serial,
        launcher: Arc<Launcher>,
        orders: UnboundedReceiver<Order>,
        events: Events,
    ) -> Self {
        Self { id, launcher, orders, events, signalled: None }
    }

    pub async fn launch(mut self, launch: Launch, config: Arc<Config>) {
        let (world, awaited) = (launch.world.clone(), launch.template.recipe.ready.clone());
        let (id, launcher) = (self.id, self.launcher.clone());
        let Launched { child, relay, process, log } =
            match aside(move || launcher.launch(id, &launch, &config)).await {
                Ok(launched) => launched,
                Err(failure) => return self.report(News::Unlaunched(failure)),
            };
        self.report(News::Launched(process.clone()));
        let family = self.family(&process, true);
        let search = match &awaited {
            Ready::Log(text) => Some(Arc::new(Mutex::new(log.search(text)))),
            _ => None,
        };
        let (child, relay, log) = (Some(child), Some(relay), Some(log));
        let mut watched = Watched { process, family, child, relay, log, search, awaited };
        self.follow(&mut watched).await;
        self.finish(watched, world).await;
    }

    pub async fn adopt(mut self, world: WorldName, process: Process) {
        let is_running = procfs::boot_id().is_ok_and(|boot| boot == process.boot)
            && procfs::is_running(&process);
        let family = self.family(&process, is_running);
        let log = self.launcher.logs.open(&world).inspect_err(|error| {
            warn!("cannot open the log of {world}: {error}");
        });
        let (log, awaited) = (log.ok(), Ready::Register);
        let mut watched =
            Watched { process, family, child: None, relay: None, log, search: None, awaited };
        if is_running {
            self.report(News::Adopted { age: procfs::age(&watched.process) });
            self.follow(&mut watched).await;
        } else {
            self.signalled = Some((Signal::Kill, Instant::now()));
        }
        self.finish(watched, world).await;
    }

    fn family(&self, process: &Process, leads: bool) -> Family {
        let mark = self.launcher.mark(self.id);
        Family { group: leads.then_some(process.pid), mark, since: process.ticks }
    }

    fn report(&self, news: News) {
        self.events.send(Event::Input(Input::Process(Report::Of(self.id, news))));
    }

    /// Watches the instance until its main process ends.
    async fn follow(&mut self, watched: &mut Watched) {
        let started = Instant::now();
        let (how, is_clean) = loop {
            let pause = match (self.signalled, &watched.awaited) {
                (Some((_, since)), _) => pause_after(since),
                (None, Ready::Register) => ROUND,
                (None, _) => pause_after(started),
            };
            tokio::select! {
                Some(how) = exit_of(watched.child.as_mut()) => break how,
                Some(order) = self.orders.recv() => self.obey(order, watched).await,
                () = sleep(pause) => {}
            }
            if watched.child.is_none() && !procfs::is_running(&watched.process) {
                break ("with a status that only its parent could know".into(), false);
            }
            if watched.has_got_ready().await {
                (watched.awaited, watched.search) = (Ready::Register, None);
                self.report(News::Ready);
            }
        };
        // Children that live on keep the relay at work, so it then only gets a moment.
        let family = watched.family.clone();
        let is_gone = aside(move || family.is_gone()).await;
        watched.wait_for_relay(if is_gone { RELAY_PATIENCE } else { 4 * LONGEST_PAUSE }).await;
        self.report(News::Exited { how, is_clean, output: watched.quote().await });
    }

    /// Waits until every process that the instance started has ended too.
    async fn finish(mut self, mut watched: Watched, world: WorldName) {
        let ended = Instant::now();
        loop {
            let (family, signalled) = (watched.family.clone(), self.signalled);
            // A child that was born as the others were killed must not get away.
            let is_gone = aside(move || {
                let is_gone = family.is_gone();
                if let (false, Some((Signal::Kill, _))) = (is_gone, signalled) {
                    family.signal(Signal::Kill);
                }
                is_gone
            });
            if is_gone.await {
                break;
            }
            tokio::select! {
                Some(order) = self.orders.recv() => self.obey(order, &watched).await,
                () = sleep(ended.elapsed().clamp(SHORTEST_PAUSE, ROUND)) => {}
            }
        }
        watched.wait_for_relay(RELAY_PATIENCE).await;
        let (id, launcher, ports) = (self.id, self.launcher.clone(), watched.process.ports());
        drop(watched);
        aside(move || launcher.clean_up(id, &world, ports)).await;
        self.report(News::Gone);
    }

    async fn obey(&mut self, order: Order, watched: &Watched) {
        match order {
            Order::Quote => self.report(News::Quoted(watched.quote().await)),
            Order::Signal(signal) => {
                if !matches!(self.signalled, Some((Signal::Kill, _))) {
                    self.signalled = Some((signal, Instant::now()));
                }
                let family = watched.family.clone();
                aside(move || family.signal(signal)).await;
            }
        }
    }
}

impl Watched {
    async fn has_got_ready(&self) -> bool {
        let port = self.process.port;
        match (&self.awaited, self.search.clone()) {
            (Ready::Tcp, _) => aside(move || procfs::listens_on_tcp(port)).await,
            (Ready::Udp, _) => aside(move || procfs::is_bound_on_udp(port)).await,
            // A log that cannot be read says so when the start has failed.
            (Ready::Log(_), Some(search)) => {
                aside(move || lock(&search).has_found().unwrap_or(false)).await
            }
            (Ready::Log(_) | Ready::Register, _) => false,
        }
    }

    async fn quote(&self) -> String {
        let log = self.log.clone();
        aside(move || log.map(|log| log.quote()).unwrap_or_default()).await
    }

    async fn wait_for_relay(&mut self, patience: Duration) {
        if let Some(relay) = &mut self.relay
            && timeout(patience, relay.wait()).await.is_ok()
        {
            self.relay = None;
        }
    }
}

/// The pause before the next check. It grows with the time waited so far, since a short delay
/// matters less by then.
fn pause_after(start: Instant) -> Duration {
    (start.elapsed() / 10).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)
}

/// How a child has ended, and whether that was with success.
async fn exit_of(child: Option<&mut Child>) -> Option<(String, bool)> {
    let how = |status: ExitStatus| match (status.code(), status.signal()) {
        (Some(code), _) => format!("with exit status {code}"),
        (None, signal) => format!("on signal {}", signal.unwrap_or_default()),
    };
    Some(match child?.wait().await {
        Ok(status) => (how(status), status.success()),
        Err(error) => (format!("unseen ({error})"), false),
    })
}
