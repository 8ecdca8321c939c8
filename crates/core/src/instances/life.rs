//! The life of one instance on its host, from its launch or adoption until nothing of it is left.
//!
//! An instance has one timer. Whatever may bear on it only rings that, and [`Node::review_instance`]
//! works out from the present state what is due. It keeps its name and its token until it is gone.

use std::collections::BTreeMap;
use std::mem;
use std::time::Duration;

use humantime::format_duration;

use super::Alarm;
use super::hosting::Asker;
use super::process::{Clients, Command, Instance, News, Purpose, Report, Signal};
use super::protocol::{Entry, Verdict};
use super::standby::start_failed;
use crate::model::{Moment, WorldName};
use crate::stored::{Serial, Write};
use crate::timers::Timer;
use crate::wire::instances::State;
use crate::wire::{Code, Failure};
use crate::{Node, Output};

/// How soon to look again at an empty instance whose players may still be on their way.
const CATCH_UP_PAUSE: Duration = Duration::from_millis(250);

/// Many servers quit when nobody comes, so a warm instance that ends is only replaced. It counts as
/// a failed start, and so slows the next, if it quits or crashes within these times of getting ready.
const EARLY_QUIT: Duration = Duration::from_millis(500);
const EARLY_CRASH: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    /// The node has restarted, and has not heard yet whether the process is still there.
    Adopting,
    Starting {
        timeout: Duration,
        /// The driver has yet to see its port or its line.
        probing: bool,
    },
    /// It was not ready in time, and its output is being read.
    Overdue(Duration),
    Serving,
    /// That signal is due then.
    Stopping(Signal, Moment),
    Killed,
}

#[derive(Debug)]
pub(super) struct Running {
    pub instance: Instance,
    pub phase: Phase,
    pub askers: Vec<Asker>,
    /// It has had a player, a seat or a client, since this node started.
    pub visited: bool,
    /// What the last count of its connections found.
    pub clients: Option<Clients>,
    /// Its age at that moment.
    aged: (Duration, Moment),
}

impl Running {
    pub fn new(instance: Instance, phase: Phase, now: Moment) -> Self {
        let aged = (Duration::ZERO, now);
        Self { instance, phase, askers: Vec::new(), visited: false, clients: None, aged }
    }

    pub fn age(&self, now: Moment) -> Duration {
        self.aged.0 + now.since(self.aged.1)
    }

    /// For a warm instance, the time since it got ready.
    pub fn unused_for(&self, now: Moment) -> Duration {
        self.age(now).saturating_sub(self.instance.used_at)
    }

    pub fn is_stopping(&self) -> bool {
        matches!(self.phase, Phase::Stopping(..) | Phase::Killed)
    }
}

/// The age at which an instance stops, and why.
type End = (Duration, &'static str);

fn first_of(ends: impl IntoIterator<Item = (Option<Duration>, &'static str)>) -> Option<End> {
    ends.into_iter().filter_map(|(due, cause)| Some((due?, cause))).min()
}

impl Node {
    pub(crate) fn restore_instances(&mut self, stored: BTreeMap<Serial, Instance>) {
        if !stored.is_empty() || self.own_templates().next().is_some() {
            let known = stored.iter().filter_map(|(id, instance)| {
                Some((*id, instance.world.clone(), instance.process.clone()?))
            });
            self.outputs.push_back(Output::Process(Command::Adopt(known.collect())));
        }
        for (id, instance) in stored {
            let serving = instance.serving;
            self.reclaim_world(&instance.world, id);
            self.instances.here.insert(id, Running::new(instance, Phase::Adopting, self.now.mono));
            self.publish_instance(id);
            if !serving {
                self.stop_instance(id, "it was starting or stopping when the node went down");
            }
        }
        self.review_instances();
    }

    pub(super) fn entry_of(&self, id: Serial) -> Option<Entry> {
        let Running { instance, phase, .. } = self.instances.here.get(&id)?;
        let superseded = self.hosted.get(&instance.world).is_some_and(|hosted| hosted.superseded);
        Some(Entry {
            world: instance.world.clone(),
            template: instance.template.clone(),
            key: match &instance.purpose {
                Purpose::Private { key, .. } => Some(key.clone()),
                Purpose::Listed | Purpose::Warm => None,
            },
            state: match phase {
                Phase::Stopping(..) | Phase::Killed => State::Stopping,
                _ if superseded => State::Superseded,
                Phase::Serving if instance.purpose == Purpose::Warm => State::Warm,
                Phase::Serving => State::Running,
                Phase::Adopting | Phase::Starting { .. } | Phase::Overdue(_) => State::Starting,
            },
            started: instance.started,
            port: instance.process.as_ref().map(|process| process.port),
            pid: instance.process.as_ref().map(|process| process.pid),
        })
    }

    /// Changes an instance, here, in the store and for the other nodes.
    pub(super) fn alter(&mut self, id: Serial, change: impl FnOnce(&mut Instance)) {
        if let Some(Running { instance, .. }) = self.instances.here.get_mut(&id) {
            change(instance);
            if instance.process.is_some() {
                self.gate.write(Write::Instance(id, Some(Box::new(instance.clone()))));
            }
            self.publish_instance(id);
            self.soon(Alarm::Review(id));
        }
    }

    fn enter(&mut self, id: Serial, phase: Phase) {
        if let Some(running) = self.instances.here.get_mut(&id) {
            running.phase = phase;
            self.soon(Alarm::Review(id));
        }
    }

    pub(crate) fn handle_process_report(&mut self, report: Report) {
        match report {
            Report::Of(id, news) => self.handle_news(id, news),
            Report::Log(request, read) => self.finish_log(request, read),
            Report::Counted(counts) => self.handle_counts(counts),
        }
    }

    fn handle_news(&mut self, id: Serial, news: News) {
        let Some(running) = self.instances.here.get_mut(&id) else {
            return;
        };
        let (world, phase) = (running.instance.world.clone(), running.phase);
        let who = format!("{world} of {} on {}", running.instance.template, self.settings.name);
        match (news, phase) {
            (News::Launched(process), _) => {
                self.counters.starts += 1;
                self.info(format!("started {who}: pid {}, port {}", process.pid, process.port));
                self.alter(id, |instance| instance.process = Some(process));
            }
            (News::Unlaunched(mut failure), _) => {
                failure.message = format!("cannot start {who}: {}", failure.message);
                self.fail_start(id, failure, Verdict::Declined);
                self.bury(id);
            }
            (News::Adopted { age }, Phase::Adopting) => {
                running.aged = (age, self.now.mono);
                self.info(format!("adopted {who}, which has outlived the node"));
                self.serve(id);
            }
            (News::Ready, Phase::Starting { timeout, .. }) => {
                self.enter(id, Phase::Starting { timeout, probing: false });
            }
            (News::Quoted(output), Phase::Overdue(timeout)) => {
                let what = format!("{who} was not ready within {}", format_duration(timeout));
                let what = what + " (see `ready` and `start_timeout`)";
                self.fail_start(id, start_failed(what, &output), Verdict::Failed);
                self.stop_instance(id, "it did not get ready");
            }
            (News::Exited { how, output, .. }, Phase::Starting { .. } | Phase::Overdue(_)) => {
                let what = format!("{who} ended {how} before it was ready");
                self.fail_start(id, start_failed(what, &output), Verdict::Failed);
                self.stop_instance(id, "its process has ended");
            }
            (News::Exited { how, is_clean, output }, Phase::Serving) => {
                let Instance { purpose, template, .. } = &running.instance;
                let (is_warm, span) =
                    (*purpose == Purpose::Warm, running.unused_for(self.now.mono));
                if is_warm && span < if is_clean { EARLY_QUIT } else { EARLY_CRASH } {
                    let what = format!("{who} ended {how} just after it got ready");
                    self.fail_start(id, start_failed(what, &output), Verdict::Failed);
                } else if is_warm && is_clean {
                    self.instances.warm_spans.insert(template.clone(), span);
                }
                self.stop_instance(id, &format!("its process has ended {how}"));
            }
            (News::Gone, _) => self.bury(id),
            (News::Adopted { .. } | News::Ready | News::Quoted(_) | News::Exited { .. }, _) => {}
        }
    }

    fn fail_start(&mut self, id: Serial, failure: Failure, verdict: fn(Failure) -> Verdict) {
        let Some(running) = self.instances.here.get_mut(&id) else {
            return;
        };
        let (askers, template) =
            (mem::take(&mut running.askers), running.instance.template.clone());
        // A full range is no fault of the template's, but a warm instance must not spin on it.
        if failure.error == Code::StartFailed || running.instance.purpose == Purpose::Warm {
            self.note_failure(&template, failure.clone());
        }
        self.warn(format!("{:?}", failure.message));
        askers.into_iter().for_each(|asker| self.answer_asker(asker, verdict(failure.clone())));
    }

    fn serve(&mut self, id: Serial) {
        self.enter(id, Phase::Serving);
        self.alter(id, |instance| instance.serving = true);
        self.stand_in_for(id);
        self.plan_count();
        let waiting = self.instances.here.get_mut(&id).map(|it| mem::take(&mut it.askers));
        waiting.into_iter().flatten().for_each(|asker| self.consider_asker(asker));
    }

    /// Whether another node's instance has the better right to a name than one `started` here.
    pub(super) fn has_rival(&self, world: &WorldName, own: Option<&Instance>) -> bool {
        let me = &self.settings.name;
        self.instances.directory.all().any(|(node, entry)| {
            let is_older = own.is_none_or(|own| (entry.started, node) < (own.started, me));
            let is_better = match entry.state {
                State::Running => true,
                State::Starting => is_older,
                State::Warm | State::Stopping | State::Superseded => false,
            };
            entry.world == *world && node != me && self.members.has(node) && is_better
        })
    }

    pub(super) fn review_instance(&mut self, id: Serial) {
        let Some(running @ Running { instance, .. }) = self.instances.here.get(&id) else {
            return;
        };
        let (now, world) = (self.now.mono, &instance.world);
        let age = running.age(now);
        let hosted = self.hosted.get(world);
        let wait = match running.phase {
            Phase::Adopting | Phase::Overdue(_) | Phase::Killed => None,
            Phase::Starting { .. }
                if hosted.is_none()
                    && (self.atlas.resolve(world).is_ok()
                        || self.has_rival(world, Some(instance))) =>
            {
                return self.stop_instance(id, "its world has started elsewhere");
            }
            Phase::Starting { .. }
                if instance.purpose == Purpose::Warm && instance.retires_at.is_some() =>
            {
                return self.stop_instance(id, "its template is being restarted");
            }
            Phase::Starting { probing: false, .. }
                if instance.process.is_some()
                    && (instance.mute || hosted.is_some_and(|hosted| hosted.is_confirmed())) =>
            {
                self.note_use(id);
                return self.serve(id);
            }
            Phase::Starting { timeout, .. } if age < timeout => Some(timeout - age),
            Phase::Starting { timeout, .. } => {
                self.outputs.push_back(Output::Process(Command::Quote(id)));
                return self.enter(id, Phase::Overdue(timeout));
            }
            Phase::Serving => match self.end_of(id, running) {
                Some((due, cause)) if due <= age => return self.stop_instance(id, cause),
                end => end.map(|(due, _)| due - age),
            },
            Phase::Stopping(_, due) if now < due => Some(due.since(now)),
            Phase::Stopping(signal, _) => {
                let next = match signal {
                    Signal::Terminate => {
                        Phase::Stopping(Signal::Kill, now + instance.lifetimes.stop_timeout)
                    }
                    Signal::Kill => Phase::Killed,
                };
                self.outputs.push_back(Output::Process(Command::Signal(id, signal)));
                return self.enter(id, next);
            }
        };
        if let Some(wait) = wait {
            self.set_timer(Timer::Instances(Alarm::Review(id)), wait);
        }
    }

    /// The age at which a serving instance stops if nothing changes, and why.
    fn end_of(&self, id: Serial, running: &Running) -> Option<End> {
        const NOW: Option<Duration> = Some(Duration::ZERO);
        let instance = &running.instance;
        if !self.hosted.contains_key(&instance.world) {
            return Some((Duration::ZERO, "its world has closed"));
        }
        let (ttl, retires_at) = (running.ttl(), instance.retires_at);
        let mut ends = vec![
            (ttl, "it has reached its `ttl`"),
            (retires_at, "its template is being restarted"),
            (
                NOW.filter(|_| self.is_drain_overdue()),
                "the node's draining has reached its deadline",
            ),
        ];
        if instance.purpose == Purpose::Warm {
            ends.push((retires_at.and(NOW), "its template is being restarted"));
            ends.push((ttl.map(|ttl| ttl / 2), "half its `ttl` has passed unused"));
        } else if !instance.mute {
            ends.extend(self.end_when_empty(id, running).map(|(due, cause)| (Some(due), cause)));
        }
        first_of(ends)
    }

    /// The age at which an instance stops for having no player and no seat, and why.
    pub(super) fn end_when_empty(&self, id: Serial, running: &Running) -> Option<End> {
        let instance = &running.instance;
        let hosted = self.hosted.get(&instance.world).filter(|_| !self.is_occupied(id))?;
        // The players of a private instance may not have set out yet.
        let is_free = instance.purpose == Purpose::Listed || running.visited;
        let age = running.age(self.now.mono);
        let may_fill = !instance.mute && self.records_may_come();
        let earliest = if may_fill { age + CATCH_UP_PAUSE } else { age };
        let when = |holds: bool| holds.then_some(earliest);
        let idle = instance.lifetimes.idle.map(|idle| earliest.max(instance.used_at + idle));
        first_of([
            (idle, "it has been empty for its `idle` time"),
            (when(hosted.superseded), "an older world has its name"),
            (when(is_free && instance.retires_at.is_some()), "its template is being restarted"),
            (when(is_free && self.draining.is_some()), "the node is draining"),
        ])
    }

    /// Closes an instance to new players, and begins its end, unless that has begun.
    pub(super) fn stop_instance(&mut self, id: Serial, cause: &str) {
        let Some(running) = self.instances.here.get(&id).filter(|it| !it.is_stopping()) else {
            return;
        };
        let Instance { world, lifetimes, .. } = running.instance.clone();
        let has_zone = !self.zones_of(id).is_empty();
        let notice = if has_zone { lifetimes.stop_timeout } else { Duration::ZERO };
        self.info(format!("stopping the instance {world}: {cause}"));
        self.enter(id, Phase::Stopping(Signal::Terminate, self.now.mono + notice));
        self.alter(id, |instance| instance.serving = false);
        self.shut_doors(id);
        self.warn_zones_of(id);
        self.soon(Alarm::Tend);
    }

    fn bury(&mut self, id: Serial) {
        self.evict_instance(id);
        let Some(Running { instance, askers, .. }) = self.instances.here.remove(&id) else {
            return;
        };
        self.timers.cancel(&Timer::Instances(Alarm::Review(id)));
        if instance.process.is_some() {
            self.info(format!("the instance {} has ended", instance.world));
            self.gate.write(Write::Instance(id, None));
        }
        self.publish_instance(id);
        askers.into_iter().for_each(|asker| self.consider_asker(asker));
        self.soon(Alarm::Tend);
    }
}
