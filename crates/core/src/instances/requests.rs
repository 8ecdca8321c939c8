//! The requests that an instance's host carries out, from any node: stop, log and restart.

use std::collections::BTreeMap;
use std::time::Duration;

use super::process::Command;
use super::protocol::Request;
use super::{Alarm, Instances, Packet};
use crate::control::Control;
use crate::model::limits::named;
use crate::model::{Json, NodeName, WorldName};
use crate::stored::Serial;
use crate::timers::Timer;
use crate::wire::instances::{InstanceLog, Log, State, TemplateRestart};
use crate::wire::packet::to_body;
use crate::wire::reply::Done;
use crate::wire::request::OneWorld;
use crate::wire::{Code, Failure};
use crate::zone::{Caller, Handled};
use crate::{ConnId, Node, Output};

const LOG_LINES: usize = 200;

#[derive(Debug, Default)]
pub(super) struct Requests {
    /// Those of zones here, with the node that each went to.
    made: BTreeMap<Serial, (Caller, NodeName)>,
    /// Logs that the driver is reading, with whom each is for.
    reading: BTreeMap<Serial, (NodeName, Serial)>,
}

impl Instances {
    /// The node whose answer to a request this alarm waits for.
    pub fn awaited(&self, alarm: &Alarm) -> Option<&NodeName> {
        let Alarm::Request(serial) = alarm else { return None };
        self.requests.made.get(serial).map(|(_, host)| host)
    }
}

impl Requests {
    pub fn abandon(&mut self, conn: ConnId) {
        self.made.retain(|_, (caller, _)| caller.conn != conn);
    }
}

fn no_instance(world: &WorldName) -> Failure {
    Code::NoSuchWorld.because(format!("no instance runs as {world}; see `zonemesh instances`"))
}

impl Node {
    /// Of several with one name, after a partition, the one that has the name comes first.
    fn host_of(&self, world: &WorldName) -> Option<NodeName> {
        let named = self.instances.directory.all().filter(|(_, entry)| entry.world == *world);
        let best = named.min_by_key(|(node, entry)| {
            (!self.members.has(node), entry.state == State::Stopping, entry.state)
        });
        best.map(|(node, _)| node.clone())
    }

    pub(crate) fn world_stop(&mut self, caller: &Caller, d: OneWorld) -> Handled {
        // An instance that stops itself means itself, even if another has won its name.
        let own = self.conns.zone(caller.conn).and_then(|zone| zone.instance);
        let is_own = own.is_some() && own == self.instance_named(&d.world);
        let host = is_own.then(|| self.name()).or_else(|| self.host_of(&d.world));
        self.request(caller, host.ok_or_else(|| no_instance(&d.world))?, Request::Stop(d.world))
    }

    pub(crate) fn instance_log(&mut self, caller: &Caller, d: InstanceLog) -> Handled {
        let host = d.node.or_else(|| self.host_of(&d.world)).unwrap_or_else(|| self.name());
        let lines = d.lines.unwrap_or(LOG_LINES);
        self.request(caller, host, Request::Log { world: d.world, lines })
    }

    pub(crate) fn template_restart(&mut self, caller: &Caller, d: TemplateRestart) -> Handled {
        let request = Request::Restart { template: d.template, deadline_ms: d.deadline };
        self.request(caller, d.node.unwrap_or_else(|| self.name()), request)
    }

    fn request(&mut self, caller: &Caller, host: NodeName, request: Request) -> Handled {
        if !self.members.has(&host) {
            return Err(Code::NodeUnreachable.because(format!("{host} is down, or is not listed")));
        }
        let serial = self.serial();
        self.send_at_once(&host, Control::Instances(Packet::Request(serial, request)));
        self.instances.requests.made.insert(serial, (caller.clone(), host));
        self.set_timer(Timer::Instances(Alarm::Request(serial)), self.settings.timeouts.handshake);
        Ok(())
    }

    pub(super) fn serve_request(&mut self, from: &NodeName, serial: Serial, request: Request) {
        let outcome = match request {
            Request::Stop(world) => {
                self.instance_named(&world).ok_or_else(|| no_instance(&world)).map(|id| {
                    self.stop_instance(id, "`world-stop` asks for it");
                    to_body(&Done {})
                })
            }
            Request::Restart { template, deadline_ms } => {
                let notice = Duration::from_millis(deadline_ms.into());
                self.restart_template(&template, notice).map(|restarted| to_body(&restarted))
            }
            Request::Log { world, lines } => match self.read_log(from, serial, world, lines) {
                Ok(()) => return,
                Err(failure) => Err(failure),
            },
        };
        self.send(from, Control::Instances(Packet::Served(serial, outcome)));
    }

    fn read_log(
        &mut self,
        to: &NodeName,
        serial: Serial,
        world: WorldName,
        lines: usize,
    ) -> Handled {
        let count = self.instances.requests.reading.len() + 1;
        Failure::check_count("logs that are being read", count, named::LOG_READS)?;
        self.check_lane(to)?;
        let request = self.serial();
        self.instances.requests.reading.insert(request, (to.clone(), serial));
        self.outputs.push_back(Output::Process(Command::ReadLog { request, world, lines }));
        Ok(())
    }

    pub(super) fn finish_log(&mut self, request: Serial, read: Result<(String, String), String>) {
        let Some((to, serial)) = self.instances.requests.reading.remove(&request) else {
            return;
        };
        let node = self.name();
        let outcome = match read {
            Ok((file, text)) => Ok(to_body(&Log { node, file, text })),
            Err(cause) => Err(Code::NoSuchWorld.because(format!(
                "{node} has no log of that world: {cause}; name the node that ran it"
            ))),
        };
        self.send_at_once(&to, Control::Instances(Packet::Served(serial, outcome)));
    }

    pub(super) fn finish_request(&mut self, serial: Serial, outcome: Result<Json, Failure>) {
        self.timers.cancel(&Timer::Instances(Alarm::Request(serial)));
        match (self.instances.requests.made.remove(&serial), outcome) {
            (Some((caller, _)), Ok(reply)) => self.reply(&caller, &reply),
            (Some((caller, _)), Err(failure)) => self.fail(&caller, failure),
            (None, _) => {}
        }
    }

    pub(super) fn request_timed_out(&mut self, serial: Serial) {
        let message = "the instance's node did not answer; it may have carried the request out";
        self.finish_request(serial, Err(Code::NodeUnreachable.because(message)));
    }

    pub(super) fn lose_requests(&mut self, node: &NodeName) {
        let lost = self.instances.requests.made.iter().filter(|(_, (_, host))| host == node);
        for serial in Vec::from_iter(lost.map(|(serial, _)| *serial)) {
            self.request_timed_out(serial);
        }
    }
}
