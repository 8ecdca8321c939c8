//! The side that wants an instance.
//!
//! A wish is sent to its arbiter again whenever something changes under it: a node goes down, or the
//! instance stops. It is granted only once this node's own atlas has the world, so whatever the asker
//! does next finds it.

use std::time::Duration;

use super::protocol::{Goal, Subject, Verdict};
use super::{Alarm, Order, Packet, Placed, Waiter};
use crate::control::Control;
use crate::model::limits::named;
use crate::model::{Json, Moment, NodeName, TemplateName, WorldName};
use crate::stored::Serial;
use crate::timers::Timer;
use crate::wire::instances::{State, WorldStart};
use crate::wire::{Code, Failure};
use crate::zone::{Caller, Handled};
use crate::{ConnId, Node};

const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(320);

/// Who waits for one of a template's `worlds`. Each looks the world up again once it is there.
#[derive(Debug)]
pub(crate) enum Visitor {
    Resolve(Caller),
    Departure(Serial),
}

#[derive(Debug)]
enum Wisher {
    Waiter(Waiter),
    Visitor(WorldName, Visitor),
}

#[derive(Debug)]
pub(super) struct Wish {
    goal: Goal,
    wisher: Wisher,
    /// The node whose answer it waits for; none while it pauses.
    asked: Option<NodeName>,
    pause: Duration,
    deadline: Moment,
}

impl Node {
    pub(crate) fn world_start(&mut self, caller: &Caller, d: WorldStart) -> Handled {
        let WorldStart { template, key, allow, params } = d;
        let order = Order { template, key, allow, params, here: false };
        self.start_instance(order, Waiter::Caller(caller.clone()))
    }

    pub(super) fn wish_for_private(&mut self, order: Order, waiter: Waiter) -> Handled {
        let (params, allow) = (order.params.as_ref(), order.allow.as_ref());
        Failure::check_size("`params`", params.map_or(0, Json::size), named::PARAMS_BYTES)?;
        Failure::check_body("`params`", params)?;
        Failure::check_size("`allow`", allow.map_or(0, |all| all.len()), named::ALLOW_PLAYERS)?;
        self.wish(Goal::Private(order), Wisher::Waiter(waiter))
    }

    /// Whether a template lists the world, and it is not running, as far as this node knows.
    pub(crate) fn must_start(&self, world: &WorldName) -> bool {
        let Err(failure) = self.atlas.resolve(world) else {
            return false;
        };
        self.template_of(world).is_some()
            && match self.locate(Subject::World(world)) {
                Some((node, entry)) => self.members.has(node) && entry.state != State::Running,
                None => failure.error == Code::NoSuchWorld,
            }
    }

    /// Whether a world's refusal of an offer only means that its instance has just ended.
    pub(crate) fn may_start_again(&self, world: &WorldName, refusal: &Failure) -> bool {
        (refusal.error == Code::NoSuchWorld || refusal.detail.contains_key("stopping"))
            && self.template_of(world).is_some()
    }

    /// Has a world started, unless it is running. On `Ok` the visitor hears of it later.
    pub(crate) fn summon(&mut self, world: &WorldName, visitor: Visitor) -> Handled {
        let unlisted = || Code::NoSuchWorld.because(format!("no template lists {world}"));
        let goal =
            Goal::World(self.template_of(world).ok_or_else(unlisted)?.clone(), world.clone());
        self.wish(goal, Wisher::Visitor(world.clone(), visitor))
    }

    fn wish(&mut self, goal: Goal, wisher: Wisher) -> Handled {
        let count = self.instances.wishes.len() + 1;
        Failure::check_count("requests that wait for a start", count, named::WAITING_STARTS)?;
        let wish = self.serial();
        let asked = self.send_wish(wish, &goal)?;
        let hosts = self.instances.directory.hosts(goal.template());
        let patience = hosts.map(|(_, offering)| offering.patience_ms).max().unwrap_or(0);
        let patience = Duration::from_millis(patience.into()) + self.settings.timeouts.handshake;
        let deadline = self.now.mono + patience;
        self.timers.set(Timer::Instances(Alarm::Wish(wish)), deadline);
        let (asked, pause) = (Some(asked), FIRST_PAUSE);
        self.instances.wishes.insert(wish, Wish { goal, wisher, asked, pause, deadline });
        Ok(())
    }

    fn send_wish(&mut self, wish: Serial, goal: &Goal) -> Result<NodeName, Failure> {
        let seen_on = self.locate(goal.subject()).map(|(node, _)| node.clone());
        if let Some(node) = seen_on.as_ref().filter(|node| !self.members.has(node)) {
            let message = format!("the instance is on {node}, which is away; try again shortly");
            return Err(Code::WorldUnreachable.because(message));
        }
        let arbiter = match goal {
            Goal::Private(Order { here: true, .. }) => self.name(),
            // An instance outlives its template, and its key must still find it.
            _ => (self.arbiter_of(goal).or(seen_on.as_ref()).cloned())
                .ok_or_else(|| self.no_host(goal.template()))?,
        };
        self.check_lane(&arbiter)?;
        let packet = Packet::Seek { wish, goal: goal.clone(), seen_on };
        self.send_at_once(&arbiter, Control::Instances(packet));
        Ok(arbiter)
    }

    pub(super) fn no_host(&self, template: &TemplateName) -> Failure {
        if self.settings.templates.iter().any(|written| written.name == *template) {
            return Code::NoRoom.because(format!(
                "no node that runs the template {template} is up; see `zonemesh status`"
            ));
        }
        Code::NoSuchTemplate.because(format!(
            "no node that is up has a [[template]] named {template}; add it to peers.toml"
        ))
    }

    pub(super) fn handle_verdict(&mut self, from: &NodeName, wish: Serial, verdict: Verdict) {
        if self.instances.wishes.get(&wish).is_none_or(|wish| wish.asked.as_ref() != Some(from)) {
            return;
        }
        match verdict {
            Verdict::Placed(placed) if self.atlas.resolve(&placed.world).is_ok() => {
                self.end_wish(wish, Ok(placed));
            }
            Verdict::Placed(_) | Verdict::Again {} => self.pause_wish(wish),
            Verdict::Declined(failure) | Verdict::Failed(failure) => {
                self.end_wish(wish, Err(failure));
            }
        }
    }

    fn pause_wish(&mut self, serial: Serial) {
        if let Some(wish) = self.instances.wishes.get_mut(&serial) {
            self.timers.set(Timer::Instances(Alarm::Wish(serial)), self.now.mono + wish.pause);
            (wish.asked, wish.pause) = (None, LONGEST_PAUSE.min(2 * wish.pause));
        }
    }

    /// A wish's pause has ended, or its time.
    pub(super) fn pursue_wish(&mut self, serial: Serial) {
        let Some(mut wish) = self.instances.wishes.remove(&serial) else {
            return;
        };
        let asked = match wish.wisher {
            Wisher::Visitor(world, visitor) if !self.must_start(&world) => {
                return self.tell_visitor(&world, visitor, Ok(()));
            }
            _ if wish.deadline <= self.now.mono => {
                let template = wish.goal.template();
                let message = format!("no node got an instance of {template} ready in time");
                Err(Code::StartFailed.because(message + "; see `zonemesh instances`"))
            }
            _ => self.send_wish(serial, &wish.goal),
        };
        wish.asked = asked.as_ref().ok().cloned();
        self.timers.set(Timer::Instances(Alarm::Wish(serial)), wish.deadline);
        self.instances.wishes.insert(serial, wish);
        if let Err(failure) = asked {
            self.end_wish(serial, Err(failure));
        }
    }

    fn end_wish(&mut self, serial: Serial, outcome: Result<Placed, Failure>) {
        self.timers.cancel(&Timer::Instances(Alarm::Wish(serial)));
        match self.instances.wishes.remove(&serial).map(|wish| wish.wisher) {
            Some(Wisher::Waiter(waiter)) => self.tell_waiter(waiter, outcome),
            Some(Wisher::Visitor(world, visitor)) => {
                self.tell_visitor(&world, visitor, outcome.map(drop));
            }
            None => {}
        }
    }

    fn tell_visitor(&mut self, world: &WorldName, visitor: Visitor, started: Handled) {
        match visitor {
            Visitor::Departure(serial) => self.resume_departure(serial, started),
            Visitor::Resolve(caller) => {
                if let Err(failure) = started.and_then(|()| self.reply_with_world(&caller, world)) {
                    self.fail(&caller, failure);
                }
            }
        }
    }

    pub(super) fn lose_wishes(&mut self, node: &NodeName) {
        let wishes = self.instances.wishes.iter();
        let lost = wishes.filter(|(_, wish)| wish.asked.as_ref() == Some(node));
        for serial in Vec::from_iter(lost.map(|(serial, _)| *serial)) {
            self.pause_wish(serial);
        }
    }

    pub(super) fn abandon_wishes(&mut self, conn: ConnId) {
        let abandoned = self.instances.wishes.extract_if(.., |_, wish| match &wish.wisher {
            Wisher::Waiter(Waiter::Caller(caller))
            | Wisher::Visitor(_, Visitor::Resolve(caller)) => caller.conn == conn,
            _ => false,
        });
        for (serial, _) in abandoned {
            self.timers.cancel(&Timer::Instances(Alarm::Wish(serial)));
        }
    }
}
