//! The second half of a run. Every fault has ended, and the mesh must put itself right: agree on
//! who is where, empty its outboxes, and give every player back as they were last acknowledged.

use std::collections::BTreeSet;

use crate::agenda::Ms;
use crate::model::{Holder, Intent, Spot, VaultFate};
use crate::packet::{Packet, State};
use crate::sim::Sim;
use crate::trace::trace;
use crate::zone::Draft;

/// For links to come back and every timer to run out, several times over.
pub const PATIENCE: Ms = 30_000;
/// For the last slow commit to end, and the last silent cut to be noticed: until then, all may look
/// well that is not.
const AFTERMATH: Ms = 3_200;
const POLL: Ms = 400;

/// Nothing, or what is still wrong.
type Verdict = Result<(), String>;

fn require(holds: bool, complaint: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(complaint()) }
}

impl Sim {
    pub fn demand_progress(&mut self) {
        trace!(self.env, Story, "all faults have ended");
        if let Some(host) = self.env.must_stop {
            let stopped = self.run_until(PATIENCE, |sim| sim.hosts[host].stopped.is_some());
            assert!(stopped, "old-store-stops: n{host} runs on a store that was put back");
            if self.env.model.records_void {
                return;
            }
            self.start_afresh(host);
        }
        // Far enough ahead for every ban to have ended.
        self.hosts.iter_mut().for_each(|host| host.suspend(&mut self.env, 1 << 40));
        self.run_for(AFTERMATH);
        self.eventually(Self::is_linked);
        self.eventually(Self::is_quiet);
        if self.env.model.vault == VaultFate::Wiped {
            self.adopt_vault();
        }
        self.eventually(Self::is_at_rest);
        self.eventually(Self::agrees);
        self.everyone_hears();
        self.eventually(Self::no_party_waits);
        self.instances_settle();
        self.eventually(Self::strangers_meet);
        self.eventually(Self::courses_agree);
        if self.env.plan.vault.is_some() {
            self.eventually(Self::all_that_is_due_ticks);
            self.eventually(Self::maps_agree);
            self.eventually(Self::mail_comes_to_rest);
            self.everyone_logs_in();
            self.eventually(Self::is_at_rest);
            self.eventually(Self::mail_comes_to_rest);
            if self.env.plan.standby.is_none() {
                self.eventually(Self::copies_agree);
            }
        }
    }

    /// The operator's answer to a node that has stopped: an empty store.
    fn start_afresh(&mut self, host: usize) {
        self.wipe_node(host);
        self.env.must_stop = None;
        self.hosts[host].stopped = None;
        self.hosts[host].boot(&mut self.env);
        self.zones.iter_mut().for_each(|zone| zone.idle_until = 0);
    }

    pub fn eventually(&mut self, check: fn(&mut Self) -> Verdict) {
        let deadline = self.env.agenda.now + PATIENCE;
        while let Err(complaint) = check(self) {
            assert!(self.env.agenda.now < deadline, "{complaint}");
            self.run_for(POLL);
        }
    }

    pub fn send(&mut self, zone: usize, draft: Draft) -> usize {
        self.zones[zone].send(&mut self.env, draft)
    }

    /// Runs until the zone has read the reply.
    pub fn reply_to(&mut self, id: usize) -> Packet {
        let zone = self.env.model.requests[id].zone;
        self.run_until(PATIENCE, |sim| !sim.zones[zone].run.pending.contains(&id));
        let reply = self.env.model.requests[id].reply();
        reply.unwrap_or_else(|| panic!("every-request-is-answered: not request {id}")).clone()
    }

    pub fn ask(&mut self, zone: usize, draft: Draft) -> Packet {
        let id = self.send(zone, draft);
        self.reply_to(id)
    }

    /// Each node's reply, by host. The first zones are one on each.
    fn ask_all(&mut self, command: &'static str) -> Vec<Packet> {
        let hosts = 0..self.hosts.len();
        let ids: Vec<_> =
            hosts.map(|zone| self.send(zone, Draft::plain(command, String::new()))).collect();
        ids.into_iter().map(|id| self.reply_to(id)).collect()
    }

    pub fn is_linked(&mut self) -> Verdict {
        let away = self
            .zones
            .iter()
            .find(|zone| !zone.is_ready() || !self.env.net.is_whole(zone.socket()));
        require(away.is_none(), || format!("zones-come-back: not z{}", away.unwrap().index))?;
        let vault_serves = self.env.model.vault != VaultFate::Wiped;
        for (host, status) in self.ask_all("mesh-status").into_iter().enumerate() {
            let down = status.nodes.iter().position(|node| node.route.as_deref() == Some("down"));
            require(down.is_none(), || format!("links-come-back: n{host} has a peer down"))?;
            let problem = status.vault_problem.filter(|_| vault_serves);
            require(problem.is_none(), || format!("vault-serves: n{host} says {problem:?}"))?;
        }
        Ok(())
    }

    fn is_quiet(&mut self) -> Verdict {
        let waiting = self.env.model.unanswered();
        require(waiting.is_none(), || format!("every-request-is-answered: not request {waiting:?}"))
    }

    /// The players go home to the new vault before anyone asks it for them.
    fn adopt_vault(&mut self) {
        self.eventually(|sim| {
            let moving = sim
                .holders()
                .find(|(_, holder)| matches!(holder.spot, Spot::Outbound | Spot::Seat { .. }));
            require(moving.is_none(), || format!("records-come-to-rest: {moving:?}"))
        });
        let operator = self.env.plan.vault.expect("a vault was wiped");
        let reply = self.ask(operator, Draft::new("vault-adopt", Intent::Adopt, String::new()));
        assert!(reply.status, "vault-serves: it cannot be adopted");
        self.eventually(Self::is_linked);
        self.eventually(Self::is_at_rest);
    }

    fn holders(&self) -> impl Iterator<Item = (usize, Holder)> {
        let model = &self.env.model;
        let accounts = model.accounts.iter().enumerate();
        let accounts =
            accounts.filter(|(player, account)| model.vouches_for(*player) && !account.is_lost());
        accounts.filter_map(|(player, account)| Some((player, account.holder()?)))
    }

    /// Each record is in the vault, or with the one zone that thinks so and copied to the vault.
    fn is_at_rest(&mut self) -> Verdict {
        self.is_quiet()?;
        let mut online = BTreeSet::new();
        for (player, holder) in self.holders() {
            let account = &self.env.model.accounts[player];
            match holder.spot {
                Spot::Resting => {}
                Spot::World { host, world } => {
                    online.insert((player, holder.epoch(), host, world));
                }
                _ => return Err(format!("records-come-to-rest: p{player} is {holder}")),
            }
            require(account.fallback == holder.state, || {
                format!("vault-gets-its-copy: p{player} is {holder}")
            })?;
        }
        let model = &self.env.model;
        for (player, account) in
            model.accounts.iter().enumerate().filter(|(player, _)| model.vouches_for(*player))
        {
            let old = account.superseded().next();
            require(old.is_none(), || {
                format!("old-records-are-quarantined: p{player} is also {}", old.unwrap())
            })?;
        }
        let believed = self.zones.iter().flat_map(|zone| {
            zone.run
                .avatars
                .iter()
                .map(|(&player, avatar)| (player, avatar.epoch, zone.host, avatar.world))
        });
        let believed: BTreeSet<_> =
            believed.filter(|(player, ..)| model.vouches_for(*player)).collect();
        require(believed == online, || {
            format!("zones-know-their-players: they have {believed:?}, the disks {online:?}")
        })?;
        for (host, status) in self.ask_all("mesh-status").into_iter().enumerate() {
            require(status.outboxes.is_empty(), || format!("outboxes-empty: not on n{host}"))?;
        }
        Ok(())
    }

    /// Every node lists the worlds and the players that the zones have.
    fn agrees(&mut self) -> Verdict {
        let worlds: BTreeSet<_> = self
            .zones
            .iter()
            .flat_map(|zone| zone.run.worlds.iter().map(|world| (*world, zone.index)))
            .collect();
        let lists = self.ask_all("world-list").into_iter().map(|list| {
            list.worlds
                .iter()
                .filter_map(|world| world.world.zip(world.address))
                .collect::<BTreeSet<_>>()
        });
        let lists: Vec<_> = lists.collect();
        let superseded: BTreeSet<_> = self
            .zones
            .iter()
            .flat_map(|zone| zone.run.superseded.iter().map(|world| (*world, zone.index)))
            .collect();
        let winners = &worlds - &superseded;
        for (host, list) in lists.iter().enumerate() {
            let agreed = *list == lists[0] && list.is_subset(&worlds) && list.is_superset(&winners);
            require(agreed, || {
                format!(
                    "worlds-agree: n{host} lists {list:?}, n0 {:?}, the zones have {worlds:?}",
                    lists[0]
                )
            })?;
        }
        let players = self.zones.iter().flat_map(|zone| {
            zone.run
                .avatars
                .iter()
                .map(|(&player, avatar)| (Some(player), Some(avatar.world), Some(zone.host)))
        });
        let players: BTreeSet<_> = players.collect();
        for (host, list) in self.ask_all("player-list").into_iter().enumerate() {
            let list: BTreeSet<_> =
                list.players.iter().map(|entry| (entry.player, entry.world, entry.node)).collect();
            require(list == players, || {
                format!("players-agree: n{host} lists {list:?}, the zones have {players:?}")
            })?;
        }
        Ok(())
    }

    /// Subscriptions work again, from every node, and nothing from before is missing in silence.
    fn everyone_hears(&mut self) {
        for zone in 0..self.hosts.len() {
            let draft = Draft::publish(&self.env, "c0");
            self.send(zone, draft);
        }
        self.eventually(|sim| {
            sim.run_for(4 * sim.env.plan.latency);
            sim.is_quiet()?;
            for zone in &sim.zones {
                let missing = zone
                    .run
                    .listeners
                    .values()
                    .find_map(|listener| listener.missing(&sim.env.model));
                require(missing.is_none(), || {
                    format!("chat-or-gap: z{} never hears request {missing:?}", zone.index)
                })?;
                let mut listeners = zone.run.listeners.values();
                listeners.find_map(|listener| listener.ticks.skipped()).map_or(Ok(()), Err)?;
            }
            Ok(())
        });
    }

    fn everyone_logs_in(&mut self) {
        let doors: Vec<_> = self
            .zones
            .iter()
            .flat_map(|zone| {
                let open = zone.run.worlds.difference(&zone.run.superseded);
                open.map(|world| (zone.index, *world))
            })
            .collect();
        let players = 0..self.env.plan.players;
        let doors: Vec<_> =
            players.clone().map_while(|_| self.env.rng.pick(doors.iter().copied())).collect();
        let before: Vec<_> = self
            .env
            .model
            .accounts
            .iter()
            .map(|account| account.holder().filter(|_| !account.is_lost()))
            .collect();

        // With the mesh whole, `force` alone must not take a player from a zone.
        let online = before
            .iter()
            .position(|holder| holder.is_some_and(|holder| holder.spot != Spot::Resting));
        if let Some((player, &(zone, world))) =
            online.filter(|&player| self.env.model.vouches_for(player)).zip(doors.first())
        {
            let reply = self.ask(zone, Draft::login(player, world, false, true));
            assert!(
                reply.failed_with("already-online"),
                "already-online: a second login of p{player} gets {:?}",
                reply.error
            );
        }

        let logins = doors.iter().enumerate().map(|(player, &(zone, world))| {
            let force =
                self.env.model.accounts[player].is_lost() || !self.env.model.vouches_for(player);
            self.send(zone, Draft::login(player, world, true, force))
        });
        let logins: Vec<_> = logins.collect();
        let mut coins = 0;
        for (player, &id) in logins.iter().enumerate() {
            let reply = self.reply_to(id);
            assert!(reply.status, "everyone-logs-in: p{player} gets {:?}", reply.error);
            coins += State::coins(reply.state);
            if let Some(holder) = before[player].filter(|_| self.env.model.vouches_for(player)) {
                let age = |state: Option<State>| state.map(|state| state.request);
                // A zone that is kicked may save once more.
                let kept = age(reply.state) >= age(holder.state)
                    && State::coins(reply.state) == State::coins(holder.state);
                assert!(
                    kept,
                    "no-rollback: p{player} was {holder}, and logs in with {:?}",
                    reply.state
                );
            }
        }
        let went_back =
            self.env.model.accounts.iter().any(|account| account.was_forced || account.forgotten);
        let minted = coins - State::FIRST_COINS * logins.len() as i64;
        assert!(
            went_back || minted == 0,
            "coins-add-up: the players have {minted} more than they started with"
        );
    }
}
