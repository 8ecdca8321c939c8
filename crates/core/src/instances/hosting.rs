//! The host's answer to an arbiter: the instance that it has, a warm one, or a new one.
//!
//! Each question is answered once. One that meets an instance that is starting or stopping waits
//! with it, and is put again when that has changed.

use std::sync::Arc;
use std::time::Duration;

use super::life::{Phase, Running};
use super::process::{Command, Instance, Launch, Purpose};
use super::protocol::{Goal, Subject, Verdict};
use super::{Alarm, Order, Packet, Placed};
use crate::control::Control;
use crate::model::limits::named;
use crate::model::{Json, NodeName, Ready, Template, TemplateName, Token, WorldName};
use crate::stored::Serial;
use crate::wire::{Code, Failure};
use crate::{Node, Output};

/// An arbiter's question.
#[derive(Debug)]
pub(super) struct Asker {
    node: NodeName,
    case: Serial,
    goal: Goal,
}

impl Node {
    pub(super) fn own_templates(&self) -> impl Iterator<Item = &Arc<Template>> {
        self.settings.templates.iter().filter(|template| template.runs_on(&self.settings.name))
    }

    pub(super) fn own_template(&self, name: &TemplateName) -> Result<&Arc<Template>, Failure> {
        self.own_templates().find(|template| template.name == *name).ok_or_else(|| {
            let node = &self.settings.name;
            Code::NoSuchTemplate.because(format!("{node} does not run the template {name}"))
        })
    }

    pub(super) fn instances_of(
        &self,
        template: &TemplateName,
    ) -> impl Iterator<Item = (Serial, &Running)> {
        let here = self.instances.here.iter().map(|(id, running)| (*id, running));
        here.filter(move |(_, running)| running.instance.template == *template)
    }

    pub(super) fn instance_named(&self, world: &WorldName) -> Option<Serial> {
        let mut here = self.instances.here.iter();
        here.find(|(_, running)| running.instance.world == *world).map(|(id, _)| *id)
    }

    pub(super) fn ensure(&mut self, node: NodeName, case: Serial, goal: Goal) {
        self.consider_asker(Asker { node, case, goal });
    }

    pub(super) fn consider_asker(&mut self, asker: Asker) {
        let verdict = match self.instance_for(&asker.goal) {
            Ok(id) => match self.instances.here.get_mut(&id) {
                Some(running) if running.phase != Phase::Serving => {
                    return running.askers.push(asker);
                }
                _ => self.give_out(id),
            },
            Err(verdict) => *verdict,
        };
        self.answer_asker(asker, verdict);
    }

    /// Behind the instance's entry and its write.
    pub(super) fn answer_asker(&mut self, asker: Asker, verdict: Verdict) {
        self.send(&asker.node, Control::Instances(Packet::Ensured(asker.case, verdict)));
    }

    /// The instance that is the answer, or whose change is worth waiting for.
    fn instance_for(&mut self, goal: &Goal) -> Result<Serial, Box<Verdict>> {
        let mut here = self.instances.directory.on(&self.settings.name);
        if let Some((id, _)) = here.find(|(_, entry)| entry.is(goal.subject())) {
            return Ok(id);
        }
        drop(here);
        if let Subject::World(world) = goal.subject()
            && (self.atlas.claimants(world).next().is_some() || self.has_rival(world, None))
        {
            return Err(Verdict::Again {}.into());
        }
        self.provide(goal).map_err(|refusal| Verdict::Declined(refusal).into())
    }

    fn provide(&mut self, goal: &Goal) -> Result<Serial, Failure> {
        let (template, node) = (self.own_template(goal.template())?.clone(), self.name());
        let name = &template.name;
        if self.draining.is_some() {
            return Err(Code::NoRoom.because(format!("{node} is draining, and starts nothing")));
        }
        let (world, purpose, params) = match goal {
            Goal::World(_, world) => {
                if self.instance_named(world).is_some() {
                    let message = format!("a superseded instance of {world} still runs on {node}");
                    return Err(Code::NoRoom.because(message + "; end it with `world-stop`"));
                }
                // Only the file's own spelling of a name reaches a command.
                let listed = template.worlds.iter().find(|listed| *listed == world).cloned();
                let unlisted = format!("the template {name} on {node} does not list {world}");
                (Some(listed.ok_or(Code::NoSuchWorld.because(unlisted))?), Purpose::Listed, None)
            }
            Goal::Private(Order { key, allow, params, .. }) => {
                (None, Purpose::Private { key: key.clone(), allow: allow.clone() }, params.clone())
            }
        };
        let warm = self.best_warm(&template);
        let will_last = |id: &Serial| !self.is_about_to_quit(&self.instances.here[id]);
        if let Some(id) = warm.filter(|id| world.is_none() && params.is_none() && will_last(id)) {
            self.alter(id, |instance| instance.purpose = purpose);
            self.soon(Alarm::Tend);
            return Ok(id);
        }
        self.check_not_backing_off(name)?;
        if let Err(full) = self.check_room_for(&template) {
            let stopping = self.instances_of(name).find(|(_, running)| running.is_stopping());
            let leaving = stopping.map(|(id, _)| id).or(warm).ok_or(full)?;
            self.stop_instance(leaving, "its room is needed");
            return Ok(leaving);
        }
        Ok(self.launch(template, world, purpose, params))
    }

    pub(super) fn check_room_for(&self, template: &Template) -> Result<(), Failure> {
        let (node, name, max) = (&self.settings.name, &template.name, template.max);
        let limit = named::INSTANCES;
        let message = if self.instances_of(name).count() >= max {
            format!(
                "{node} runs {max} instances of {name}, which is its `max`; raise that, or wait"
            )
        } else if self.instances.here.len() >= limit.value {
            format!("{node} runs as many instances as a node may: {limit}")
        } else {
            return Ok(());
        };
        Err(Code::NoRoom.because(message))
    }

    /// Without a `world`, it gets a name of its own.
    pub(super) fn launch(
        &mut self,
        template: Arc<Template>,
        world: Option<WorldName>,
        purpose: Purpose,
        params: Option<Json>,
    ) -> Serial {
        let id = self.serial();
        let world = world.unwrap_or_else(|| WorldName::of_instance(&template.name, self.random()));
        let token = Token::new(hex::encode(self.random::<32>()));
        let mute = template.recipe.ready != Ready::Register;
        let instance = Instance {
            world: world.clone(),
            template: template.name.clone(),
            purpose,
            started: self.now.wall,
            token: token.hash(),
            recipe: template.recipe.digest(),
            lifetimes: template.lifetimes,
            process: None,
            serving: false,
            mute,
            was_empty: false,
            used_at: Duration::ZERO,
            retires_at: None,
        };
        let phase = Phase::Starting { timeout: template.start_timeout, probing: mute };
        self.instances.here.insert(id, Running::new(instance, phase, self.now.mono));
        self.publish_instance(id);
        self.soon(Alarm::Review(id));
        let launch = Box::new(Launch { template, world, token, params });
        self.outputs.push_back(Output::Process(Command::Launch(id, launch)));
        id
    }

    /// Someone is about to be sent there, so its idle time starts again.
    fn give_out(&mut self, id: Serial) -> Verdict {
        self.note_use(id);
        let placed = self.instances.here.get(&id).and_then(|Running { instance, .. }| {
            let hosted = self.hosted.get(&instance.world).filter(|hosted| hosted.is_open())?;
            Some(Placed {
                world: instance.world.clone(),
                address: hosted.terms.address.clone(),
                node: self.name(),
                port: instance.process.as_ref()?.port,
            })
        });
        let away = "the instance runs, but its zone is away; try again shortly";
        placed
            .map_or_else(|| Verdict::Failed(Code::WorldUnreachable.because(away)), Verdict::Placed)
    }
}
