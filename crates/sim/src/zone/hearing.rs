//! What a zone does about replies, events and the end of its connection.

use std::mem;

use super::{Avatar, Draft, Phase, Zone};
use crate::model::{Intent, Listener, Watcher};
use crate::net::Chunk;
use crate::packet::{Packet, State};
use crate::sim::Env;
use crate::trace::trace;

impl Zone {
    pub fn receive(&mut self, env: &mut Env, chunk: Chunk) {
        match chunk {
            Chunk::Packet(packet) => match packet.id {
                Some(id) => self.reply(env, id, &packet),
                None => self.event(env, *packet),
            },
            Chunk::End => self.disconnected(env),
            Chunk::Bytes(_) => unreachable!("the host decodes what is for a zone"),
        }
    }

    pub fn disconnected(&mut self, env: &mut Env) {
        trace!(env, Story, "z{} is disconnected", self.index);
        self.hang_up(env);
        if !env.plan.zones[self.index].resumes {
            return self.restart();
        }
        let run = &mut self.run;
        run.worlds.clear();
        run.superseded.clear();
        run.replaced.clear();
        run.avatars.clear();
        run.backlog.clear();
        run.courses.clear();
        run.pending.retain(|&id| {
            let request = &env.model.requests[id];
            match &request.intent {
                Intent::Unsubscribe { channel } => drop(run.listeners.remove(channel)),
                _ => {
                    return request.op
                        && request.members.iter().all(|member| run.latest[&member.player] == id);
                }
            }
            false
        });
    }

    /// Its worlds are registered again: it repeats what it may, and asks about the rest.
    fn resume(&mut self, env: &mut Env) {
        self.run.phase = Phase::Ready;
        for id in self.run.pending.clone() {
            if env.model.requests[id].op {
                self.transmit(env, id);
            }
        }
        for player in self.run.avatars.keys().copied().collect::<Vec<_>>() {
            self.send(env, Draft::load(player));
        }
        let listeners = self.run.listeners.iter();
        let mut drafts: Vec<_> = listeners
            .map(|(channel, listener)| Draft::subscribe(channel, Some(listener.seq)))
            .collect();
        for (prefix, watcher) in &mut self.run.watchers {
            watcher.resume();
            drafts.push(Draft::watch(prefix, Some(watcher.seq)));
        }
        for draft in drafts {
            self.send(env, draft);
        }
    }

    /// Lets in the players at its door, and gives the answers that it has put off.
    pub(super) fn catch_up(&mut self, env: &mut Env) {
        for ticket in mem::take(&mut env.clients[self.index]) {
            self.claim(env, ticket);
        }
        for question in mem::take(&mut self.run.backlog) {
            self.answer(env, question);
        }
    }

    pub(super) fn claim(&mut self, env: &mut Env, ticket: String) {
        let op = env.rng.percent(env.plan.chances.op);
        self.run.spent_tickets.push(ticket.clone());
        self.send(env, Draft::claim(ticket).with_op(op));
    }

    fn reply(&mut self, env: &mut Env, id: usize, reply: &Packet) {
        self.run.pending.remove(&id);
        if self.run.handovers.remove(&id) {
            self.handed_over(env, id, reply);
        }
        match (env.model.requests[id].intent.clone(), reply.status) {
            (Intent::SignIn, _) => {
                let worlds = env.plan.zones[self.index].worlds.clone();
                self.run.phase = Phase::Registering(worlds.len());
                for world in worlds {
                    let draft = self.registration(env, world, false);
                    self.send(env, draft);
                }
            }
            (Intent::Register { world, .. }, _) => self.registered(env, world, reply),
            (Intent::Unregister { world }, true) => {
                self.run.avatars.retain(|_, avatar| avatar.world != world)
            }
            (Intent::Login { .. } | Intent::Claim { .. }, true) => self.admit(env, id, reply),
            (Intent::Claim { ticket }, false)
                if reply.failed_with("in-transit") && !env.is_calm() =>
            {
                env.clients[self.index].push(ticket);
            }
            (Intent::Load { player }, true) => {
                if let Some(avatar) = self.avatar(player, reply.tenure().1) {
                    avatar.coins = Some(State::coins(reply.state));
                }
            }
            (Intent::Save | Intent::Commit(_), true) => {
                for member in &env.model.requests[id].members {
                    if let Some((avatar, state)) =
                        self.avatar(member.player, member.epoch).zip(member.state)
                    {
                        avatar.coins = avatar.coins.and(Some(state.coins));
                    }
                }
            }
            (Intent::Handoff { .. } | Intent::Logout | Intent::Issue { .. }, true) => {
                self.see_off(env, id, reply)
            }
            // Its node was fenced while it waited, or it never had them.
            (Intent::Handoff { .. } | Intent::Logout, false) if reply.failed_with("not-yours") => {
                let members = env.model.requests[id].members.iter();
                let named = members.filter(|member| reply.names(member.player));
                named.for_each(|member| self.drop_player(member.player, member.epoch));
            }
            (Intent::Subscribe { channel, after: None }, true) => {
                let seq = reply.seq.expect("protocol: `subscribe` without `seq`");
                let listener = Listener::new(&env.model, self.index, channel.clone(), seq);
                self.run.listeners.insert(channel, listener);
            }
            (Intent::Watch { prefix, after: None }, true) => {
                let seq = reply.seq.expect("protocol: `record-watch` without `seq`");
                self.run.watchers.insert(prefix, Watcher::new(&env.model, prefix.into(), seq));
            }
            (Intent::Watch { prefix, after: Some(_) }, true) => {
                self.run.watchers.get_mut(prefix).into_iter().for_each(|it| it.resumed(&env.model))
            }
            (Intent::Watch { prefix, .. }, false) => drop(self.run.watchers.remove(prefix)),
            (Intent::Whisper { .. }, true) => {
                let delivered = env.model.requests[id].deliveries > 0;
                assert!(delivered, "whisper-arrives: request {id} reached no one");
            }
            (Intent::Unsubscribe { channel }, true) => {
                self.run.listeners.remove(&channel);
                self.run.courses.remove(&channel);
            }
            _ => {}
        }
    }

    fn avatar(&mut self, player: usize, epoch: u64) -> Option<&mut Avatar> {
        self.run.avatars.get_mut(&player).filter(|avatar| avatar.epoch == epoch)
    }

    fn registered(&mut self, env: &mut Env, world: usize, reply: &Packet) {
        self.run.worlds.extend(reply.status.then_some(world));
        self.run.has_had.extend(reply.status.then_some(world));
        for (player, epoch) in reply.players.iter().map(Packet::tenure) {
            self.run.avatars.insert(player, Avatar { world, epoch, coins: None });
            if self.is_ready() {
                self.send(env, Draft::load(player));
            }
        }
        match self.run.phase {
            Phase::Registering(1) => self.resume(env),
            Phase::Registering(left) => self.run.phase = Phase::Registering(left - 1),
            _ => {}
        }
    }

    fn admit(&mut self, env: &mut Env, id: usize, reply: &Packet) {
        let (player, epoch) = reply.tenure();
        // A repeated reply may be history: the player may have been saved, or have left, since.
        let repeated = env.model.requests[id].attempts.len() > 1;
        if repeated && self.run.avatars.get(&player).is_some_and(|avatar| avatar.epoch >= epoch) {
            return;
        }
        let world = reply.world.expect("protocol: a player without a world");
        let coins = (!repeated).then(|| State::coins(reply.state));
        self.run.avatars.insert(player, Avatar { world, epoch, coins });
        if repeated {
            self.send(env, Draft::load(player));
        }
    }

    fn see_off(&mut self, env: &mut Env, id: usize, reply: &Packet) {
        for member in &env.model.requests[id].members {
            self.drop_player(member.player, member.epoch);
            self.run.former.push((member.player, member.epoch));
        }
        for (_, ticket) in reply.tickets() {
            // No server that a node has started claims a ticket.
            let is_on_demand = reply.world >= Some(env.plan.worlds);
            if !is_on_demand && !env.rng.percent(env.plan.chances.unused_ticket) {
                env.clients[reply.address.expect("protocol: a ticket without an address")]
                    .push(ticket.into());
            }
        }
    }

    fn drop_player(&mut self, player: usize, epoch: u64) {
        if self.avatar(player, epoch).is_some() {
            self.run.avatars.remove(&player);
        }
    }

    fn event(&mut self, env: &mut Env, event: Packet) {
        if let Some(prefix) = &event.prefix {
            let watcher = self.run.watchers.get_mut(prefix.as_str());
            watcher.into_iter().for_each(|watcher| watcher.hear(&mut env.model, &event));
        } else if event.from == "task" && self.is_ready() {
            self.do_task(env, &event);
        } else if let Some(channel) = &event.channel {
            self.watch_courses(env, channel, &event);
            if let Some(listener) = self.run.listeners.get_mut(channel) {
                listener.hear(&env.model, &event);
            }
        } else if event.from == "evict" {
            self.evicted(env, &event);
        } else if event.from == "world-superseded" {
            self.run.superseded.extend(event.world);
        } else if event.from == "world-replaced" {
            for world in event.world.into_iter().filter(|it| self.run.worlds.contains(it)) {
                self.run.superseded.remove(&world);
                self.run.replaced.insert(world);
            }
        } else if event.from == "line-ready" {
            self.line_ready(env, &event);
        } else if event.handoff.is_some() || event.call.is_some() {
            if env.chance(30) {
                self.run.backlog.push(event);
            } else {
                self.answer(env, event);
            }
        }
    }

    fn evicted(&mut self, env: &mut Env, event: &Packet) {
        let (player, epoch) = event.tenure();
        if event.deadline.is_some() && self.avatar(player, epoch).is_some() && self.is_ready() {
            let member = self.member(env, player, Some(0));
            let draft = match env.rng.below(5) {
                0 => None,
                1 => Some(Draft::save(env, vec![member])),
                2 => Some(Draft::handoff(env, vec![member], 0)),
                _ => Some(Draft::logout(env, member)),
            };
            if let Some(draft) = draft {
                self.send(env, draft);
            }
        }
        self.drop_player(player, epoch);
    }

    fn answer(&mut self, env: &mut Env, question: Packet) {
        let asker = question.data.expect("the model has seen its data");
        let draft = match (question.handoff, question.call) {
            _ if env.chance(10) => return,
            (Some(handoff), _) => {
                let accept = !env.chance(20);
                let fields = format!(r#""handoff":{handoff},"accept":{accept},"reason":"closed""#);
                Draft::new("handshake-answer", Intent::Verdict { handoff: asker, accept }, fields)
            }
            (_, Some(call)) => {
                Draft::plain("world-answer", format!(r#""call":{call},"data":{asker}"#))
            }
            _ => return,
        };
        self.send(env, draft);
    }
}
