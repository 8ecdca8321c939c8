//! An instance as a zone: its token, its worlds, and who is in them.

use super::Alarm;
use super::life::{Phase, Running};
use super::process::Purpose;
use crate::model::limits::ALLOW_PLAYERS;
use crate::model::{PlayerId, Token, WorldName};
use crate::stored::{Serial, Write};
use crate::wire::Code;
use crate::wire::event::{WorldRestarting, WorldStopping};
use crate::zone::Handled;
use crate::{ConnId, Node};

impl Node {
    pub(crate) fn instance_with(&self, token: &Token) -> Option<Serial> {
        let hash = token.hash();
        let mut here = self.instances.here.iter();
        here.find(|(_, running)| running.instance.token == hash).map(|(id, _)| *id)
    }

    pub(super) fn zones_of(&self, id: Serial) -> Vec<ConnId> {
        let zones = self.conns.zones().filter(|(_, zone)| zone.instance == Some(id));
        zones.map(|(conn, _)| conn).collect()
    }

    /// Its own world, and any other that it has registered.
    fn worlds_of(&self, id: Serial) -> Vec<WorldName> {
        let worlds = self.hosted.values().filter(|hosted| hosted.instance == Some(id));
        worlds.map(|hosted| hosted.name.clone()).collect()
    }

    pub(super) fn is_occupied(&self, id: Serial) -> bool {
        self.worlds_of(id).iter().any(|world| self.occupancy(world) > 0)
    }

    /// An instance's name is its own from its launch.
    pub(crate) fn check_not_reserved(
        &self,
        world: &WorldName,
        instance: Option<Serial>,
    ) -> Handled {
        match self.instance_named(world) {
            Some(id) if Some(id) != instance => Err(Code::WorldTaken.because(format!(
                "an instance on {} has the name {world}; it signs in with its ZONEMESH_TOKEN",
                self.settings.name
            ))),
            _ => Ok(()),
        }
    }

    pub(crate) fn is_instance_stopping(&self, id: Serial) -> bool {
        self.instances.here.get(&id).is_some_and(Running::is_stopping)
    }

    /// The first of `players` that the world's instance was not started for.
    pub(crate) fn uninvited<'a>(
        &self,
        world: &WorldName,
        mut players: impl Iterator<Item = &'a PlayerId>,
    ) -> Option<&'a PlayerId> {
        let id = self.hosted.get(world)?.instance?;
        match &self.instances.here.get(&id)?.instance.purpose {
            Purpose::Listed | Purpose::Private { allow: None, .. } => None,
            Purpose::Warm => players.next(),
            Purpose::Private { allow: Some(allow), .. } => {
                players.find(|player| !allow.contains(player))
            }
        }
    }

    /// Adds players to the `allow` of a private instance, unless it is on its way out.
    pub(crate) fn invite(&mut self, world: &WorldName, players: Vec<PlayerId>) -> bool {
        let takes_them = |id: &Serial| {
            let Running { instance, phase, .. } = &self.instances.here[id];
            let has_room = matches!(&instance.purpose, Purpose::Private { allow: Some(allow), .. }
                if allow.len() + players.len() <= ALLOW_PLAYERS);
            let stays = instance.retires_at.is_none() && self.draining.is_none();
            let is_open = self.hosted.get(world).is_some_and(|hosted| hosted.is_open());
            has_room && stays && is_open && *phase == Phase::Serving
        };
        let Some(id) = self.instance_named(world).filter(takes_them) else {
            return false;
        };
        self.note_use(id);
        self.alter(id, |instance| {
            if let Purpose::Private { allow: Some(allow), .. } = &mut instance.purpose {
                allow.extend(players);
            }
        });
        true
    }

    /// A world of an instance has been registered, has been superseded, or has closed.
    pub(crate) fn note_tenancy(&mut self, id: Serial, world: &WorldName) {
        let Some(Running { instance, .. }) = self.instances.here.get(&id) else {
            return;
        };
        let has_zone = self.hosted.get(world).is_some_and(|hosted| hosted.conn.is_some());
        if instance.mute && instance.world == *world && has_zone {
            self.alter(id, |instance| instance.mute = false);
        }
        if self.hosted.get(world).is_some_and(|hosted| hosted.superseded) {
            self.publish_instance(id);
        }
        self.soon(Alarm::Review(id));
    }

    /// A player or a seat has left a world.
    pub(crate) fn note_leaving(&mut self, world: &WorldName) {
        if let Some(id) = self.hosted.get(world).and_then(|hosted| hosted.instance)
            && self.occupancy(world) == 0
            && let Some(running) = self.instances.here.get_mut(&id)
        {
            running.visited = true;
            self.note_use(id);
        }
    }

    /// Starts an instance's idle time again. One that is in use shows that its template works.
    pub(super) fn note_use(&mut self, id: Serial) {
        let Some(running) =
            self.instances.here.get_mut(&id).filter(|it| it.phase != Phase::Adopting)
        else {
            return;
        };
        running.instance.used_at = running.age(self.now.mono);
        if running.instance.process.is_some() {
            self.gate.write_lazily(Write::Instance(id, Some(Box::new(running.instance.clone()))));
        }
        if running.instance.purpose != Purpose::Warm && !running.visited {
            self.instances.troubles.remove(&running.instance.template);
        }
        self.soon(Alarm::Review(id));
    }

    /// Registers the world of an instance that cannot do so itself.
    pub(super) fn stand_in_for(&mut self, id: Serial) {
        if let Some(Running { instance, .. }) = self.instances.here.get(&id)
            && let Some(process) = instance.process.as_ref().filter(|_| instance.mute)
        {
            let address = format!("{}:{}", self.settings.public_host, process.port);
            self.register_mute(instance.world.clone(), id, address, instance.started);
        }
    }

    pub(super) fn shut_doors(&mut self, id: Serial) {
        self.worlds_of(id).iter().for_each(|world| self.shut_door(world));
    }

    pub(super) fn warn_zones_of(&mut self, id: Serial) {
        self.zones_of(id).into_iter().for_each(|conn| self.warn_zone(conn, id));
    }

    /// Tells an instance's zone of the end that is ahead of it, if one is.
    pub(crate) fn warn_zone(&mut self, conn: ConnId, id: Serial) {
        let Some(running) = self.instances.here.get(&id) else {
            return;
        };
        let (world, now) = (&running.instance.world.clone(), self.now);
        match (running.phase, running.instance.retires_at) {
            (Phase::Stopping(_, due), _) => {
                self.tell(conn, &WorldStopping { world, deadline: now.wall + due.since(now.mono) });
            }
            (Phase::Serving | Phase::Starting { .. }, Some(due)) => {
                let deadline = now.wall + due.saturating_sub(running.age(now.mono));
                self.tell(conn, &WorldRestarting { world, deadline });
            }
            _ => {}
        }
    }

    /// For an instance whose processes are gone: its players go home, and its token dies.
    pub(super) fn evict_instance(&mut self, id: Serial) {
        for world in self.worlds_of(id) {
            self.close_world(&world, "its instance has ended");
        }
        for conn in self.zones_of(id) {
            self.fault(conn, Code::BadCredentials.because("the token's instance has ended"));
        }
    }
}
