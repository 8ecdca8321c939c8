//! The host's answer to an arbiter: the instance that it has, a warm one, or a new one.
//!
//! Each question is answered once. A question about an instance that is starting or stopping waits
//! with that instance, and is considered again when the instance has changed.

use std::sync::Arc;
use std::time::Duration;

use super::life::{Phase, Running};
use super::protocol::{Goal, Packet, Subject, Verdict};
use super::{Instances, Order, Timer, Uses};
use crate::Output;
use crate::context::Context;
use crate::model::limits::{INSTANCES, named};
use crate::model::{Json, NodeName, Ready, Template, TemplateName, Token, UnixMs, WorldName};
use crate::process::{Command, Instance, Launch, Purpose};
use crate::stored::Serial;
use crate::wire::{Code, Failure};
use crate::worlds::Placed;

/// An arbiter's question.
#[derive(Debug)]
pub(super) struct Asker {
    node: NodeName,
    placement: Serial,
    goal: Goal,
}

/// What an instance is launched as.
pub(super) struct Role {
    /// Without one, it gets a name of its own.
    world: Option<WorldName>,
    copy_of: Option<WorldName>,
    succeeds: Option<UnixMs>,
    purpose: Purpose,
    params: Option<Json>,
}

impl Role {
    pub fn unlisted(purpose: Purpose, params: Option<Json>) -> Self {
        Self { world: None, copy_of: None, succeeds: None, purpose, params }
    }

    /// Only the file's own spelling of a name reaches a command.
    fn listed(template: &Template, world: &WorldName, succeeds: Option<UnixMs>) -> Option<Self> {
        let (world, copy_of) = template.worlds.find(world)?;
        Some(Self { world: Some(world), copy_of, succeeds, purpose: Purpose::Listed, params: None })
    }
}

impl Instances {
    pub(super) fn own_templates<'a>(
        &self,
        cx: &'a Context,
    ) -> impl Iterator<Item = &'a Arc<Template>> + use<'a> {
        cx.settings.templates.iter().filter(|template| template.runs_on(&cx.settings.name))
    }

    pub(super) fn own_template<'a>(
        &self,
        cx: &'a Context,
        name: &TemplateName,
    ) -> Result<&'a Arc<Template>, Failure> {
        self.own_templates(cx).find(|template| template.name == *name).ok_or_else(|| {
            let node = &cx.settings.name;
            Code::NoSuchTemplate.because(format!("{node} does not run the template {name}"))
        })
    }

    pub(super) fn instances_of(
        &self,
        template: &TemplateName,
    ) -> impl Iterator<Item = (Serial, &Running)> {
        let here = self.here.iter().map(|(id, running)| (*id, running));
        here.filter(move |(_, running)| running.instance.template == *template)
    }

    /// Of several, it is the one that serves the name, or else its successor, before any that it has
    /// replaced.
    pub(super) fn instance_named(&self, world: &WorldName) -> Option<Serial> {
        let named = self.here.iter().filter(|(_, running)| running.instance.world == *world);
        let best =
            named.min_by_key(|(_, it)| (it.instance.replaced.is_some(), !it.instance.serving));
        best.map(|(id, _)| *id)
    }

    pub(super) fn ensure(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        node: NodeName,
        placement: Serial,
        goal: Goal,
    ) {
        self.consider_asker(cx, uses, Asker { node, placement, goal });
    }

    pub(super) fn consider_asker(&mut self, cx: &mut Context, uses: &mut Uses, asker: Asker) {
        let verdict = match self.instance_for(cx, uses, &asker.goal) {
            Ok(id) => match self.here.get_mut(&id) {
                Some(running) if running.phase != Phase::Serving => {
                    return running.askers.push(asker);
                }
                _ => self.give_out(cx, uses, id),
            },
            Err(verdict) => *verdict,
        };
        self.answer_asker(cx, asker, verdict);
    }

    /// Sends the answer, which arrives after the instance's directory entry and waits for its
    /// write.
    pub(super) fn answer_asker(&self, cx: &mut Context, asker: Asker, verdict: Verdict) {
        cx.send(&asker.node, Packet::Ensured(asker.placement, verdict));
    }

    /// The instance that is the answer, or whose change is worth waiting for.
    fn instance_for(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        goal: &Goal,
    ) -> Result<Serial, Box<Verdict>> {
        let mut here = self.directory.on(&cx.settings.name);
        if let Some((id, _)) = here.find(|(_, entry)| entry.is(goal.subject())) {
            return Ok(id);
        }
        drop(here);
        if let Subject::World(world) = goal.subject()
            && (uses.worlds.claimants(world).next().is_some() || self.has_rival(cx, world, None))
        {
            return Err(Verdict::Again {}.into());
        }
        self.provide(cx, uses, goal).map_err(|refusal| Verdict::Declined(refusal).into())
    }

    fn provide(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        goal: &Goal,
    ) -> Result<Serial, Failure> {
        let (template, node) = (self.own_template(cx, goal.template())?.clone(), cx.name());
        let name = &template.name;
        if cx.is_draining() {
            return Err(Code::NoRoom.because(format!("{node} is draining, and starts nothing")));
        }
        let incumbent = |world| {
            let running = &self.here[&self.instance_named(world)?];
            running.instance.replaced.is_none().then_some(running)
        };
        let listed = |world, succeeds| {
            let unlisted = || format!("the template {name} on {node} does not list {world}");
            let role = Role::listed(&template, world, succeeds);
            role.ok_or_else(|| Code::NoSuchWorld.because(unlisted()))
        };
        // A successor needs no room beside the instance that it is about to end.
        let (role, needs_room) = match goal {
            Goal::World(_, world) if incumbent(world).is_some() => {
                let message = format!("a superseded instance of {world} still runs on {node}");
                return Err(Code::NoRoom.because(message + "; end it with `world-stop`"));
            }
            Goal::World(_, world) => (listed(world, None)?, true),
            Goal::Successor(_, world, of) => {
                let is_here = incumbent(world).is_some_and(|it| it.instance.started == *of);
                (listed(world, Some(*of))?, !is_here || self.here.len() >= INSTANCES)
            }
            Goal::Private(Order { key, allow, params, .. }) => {
                let purpose = Purpose::Private { key: key.clone(), allow: allow.clone() };
                (Role::unlisted(purpose, params.clone()), true)
            }
        };
        let warm = self.best_warm(cx, uses, &template);
        let will_last = |id: &Serial| !self.is_about_to_quit(cx, &self.here[id]);
        let takes_any = role.world.is_none() && role.params.is_none();
        if let Some(id) = warm.filter(|id| takes_any && will_last(id)) {
            self.alter(cx, uses, id, |instance| instance.purpose = role.purpose);
            self.soon(cx, Timer::Tend);
            return Ok(id);
        }
        self.check_not_backing_off(cx, name)?;
        if needs_room && let Err(full) = self.check_room_for(cx, &template) {
            let stopping = self.instances_of(name).find(|(_, running)| running.is_stopping());
            let leaving = stopping.map(|(id, _)| id).or(warm).ok_or(full)?;
            self.stop_instance(cx, uses, leaving, "its room is needed");
            return Ok(leaving);
        }
        Ok(self.launch(cx, uses, template, role))
    }

    pub(super) fn check_room_for(&self, cx: &Context, template: &Template) -> Result<(), Failure> {
        let (node, name, max) = (&cx.settings.name, &template.name, template.max);
        let limit = named::INSTANCES;
        if self.instances_of(name).count() >= max {
            return Err(Code::NoRoom.because(format!(
                "{node} runs {max} instances of {name}, which is its `max`; raise that, or wait"
            )));
        }
        if self.here.len() >= limit.value {
            let message = format!("{node} runs as many instances as a node may: {limit}");
            return Err(Code::NoRoom.because(message + "; add a node").with("limit", limit.name));
        }
        Ok(())
    }

    pub(super) fn launch(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        template: Arc<Template>,
        Role { world, copy_of, succeeds, purpose, params }: Role,
    ) -> Serial {
        let id = cx.serial();
        let world = world.unwrap_or_else(|| WorldName::of_instance(&template.name, cx.random()));
        let token = Token::new(hex::encode(cx.random::<32>()));
        uses.zones.accept_token(token.hash(), id);
        let zoneless = template.recipe.ready != Ready::Register;
        let instance = Instance {
            world: world.clone(),
            template: template.name.clone(),
            purpose,
            started: cx.now.wall,
            token: token.hash(),
            recipe: template.recipe.digest(),
            lifetimes: template.lifetimes,
            process: None,
            serving: false,
            zoneless,
            was_empty: false,
            used_at: Duration::ZERO,
            retires_at: None,
            copy_of: copy_of.clone(),
            succeeds,
            replaced: None,
        };
        let phase = Phase::Starting { timeout: template.start_timeout, probing: zoneless };
        self.here.insert(id, Running::new(instance, phase, cx.now.mono));
        self.publish_instance(cx, uses, id);
        self.soon(cx, Timer::Review(id));
        let launch = Box::new(Launch { template, world, copy_of, token, params });
        cx.output(Output::Process(Command::Launch(id, launch)));
        id
    }

    /// Restarts an instance's idle time, because someone is about to be sent there.
    fn give_out(&mut self, cx: &mut Context, uses: &Uses, id: Serial) -> Verdict {
        self.note_use(cx, id);
        let placed = self.here.get(&id).and_then(|Running { instance, .. }| {
            let hosted = uses.worlds.get(&instance.world).filter(|hosted| hosted.is_open())?;
            Some(Placed {
                world: instance.world.clone(),
                address: hosted.options.address.clone(),
                node: cx.name(),
                port: instance.process.as_ref()?.port,
            })
        });
        let away = "the instance runs, but its zone is away; try again shortly";
        placed
            .map_or_else(|| Verdict::Failed(Code::WorldUnreachable.because(away)), Verdict::Placed)
    }
}
