//! Whether anyone plays on a server that knows nothing of the mesh, judged by its TCP connections.
//!
//! Such a server is stopped for being empty only at the moment that a count has found it so, and
//! only if the count before did too. So no pause of the node, and no single misreading, ends a match.

use std::time::Duration;

use super::life::{Phase, Running};
use super::{Instances, Timer, Uses};
use crate::Output;
use crate::context::Context;
use crate::process::{Clients, Command, Purpose};
use crate::stored::Serial;

const COUNT_PAUSE: Duration = Duration::from_secs(1);

impl Running {
    fn is_counted(&self) -> bool {
        self.instance.zoneless && self.phase == Phase::Serving
    }

    /// The instance's own `ttl`, or the default for a private instance that nothing else would ever
    /// stop.
    pub fn ttl(&self) -> Option<Duration> {
        let (instance, lifetimes) = (&self.instance, self.instance.lifetimes);
        let never_idles = lifetimes.idle.is_none() || self.clients == Some(Clients::Unknown);
        let is_unbounded = instance.zoneless && instance.purpose != Purpose::Listed && never_idles;
        lifetimes.ttl.or(lifetimes.default_ttl.filter(|_| is_unbounded))
    }
}

impl Instances {
    pub(super) fn plan_count(&self, cx: &mut Context) {
        if self.here.values().any(Running::is_counted) {
            cx.timers.start(Timer::Count, cx.now.mono + COUNT_PAUSE);
        }
    }

    pub(super) fn count_clients(&self, cx: &mut Context) {
        let counted = self.here.iter().filter(|(_, running)| running.is_counted());
        let ports =
            counted.filter_map(|(id, it)| Some((*id, it.instance.process.as_ref()?.ports())));
        cx.output(Output::Process(Command::Count(ports.collect())));
    }

    pub(super) fn handle_counts(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        counts: Vec<(Serial, Clients)>,
    ) {
        counts.into_iter().for_each(|(id, clients)| self.handle_count(cx, uses, id, clients));
        self.plan_count(cx);
    }

    fn handle_count(&mut self, cx: &mut Context, uses: &mut Uses, id: Serial, clients: Clients) {
        let Some(running) = self.here.get_mut(&id).filter(|it| it.is_counted()) else {
            return;
        };
        let is_news = running.clients.replace(clients) != Some(clients);
        if running.instance.purpose != Purpose::Warm {
            running.visited |= clients == Clients::Present;
            let is_empty = clients == Clients::Absent;
            if std::mem::replace(&mut running.instance.was_empty, is_empty) != is_empty {
                self.note_use(cx, id);
            } else if is_empty {
                self.stop_if_unneeded(cx, uses, id);
            }
        }
        if is_news {
            self.soon(cx, Timer::Review(id));
        }
    }

    fn stop_if_unneeded(&mut self, cx: &mut Context, uses: &mut Uses, id: Serial) {
        if let Some(running) = self.here.get(&id)
            && let Some((due, cause)) = self.end_when_empty(cx, uses, id, running)
            && due <= running.age(cx.now.mono)
        {
            self.stop_instance(cx, uses, id, cause);
        }
    }
}
