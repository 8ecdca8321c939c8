//! Courses: the moves that set and follow them, and the checks on what a zone then sees.
//!
//! Every course runs along x from 0 at the default speed, and starts at its request's number.

use std::collections::BTreeMap;

use super::commands::next_id;
use super::moves::anyone;
use super::talk::is_changing_subscriptions;
use super::{Avatar, Draft, Zone};
use crate::model::Intent;
use crate::packet::Packet;
use crate::sim::{Env, Sim};

fn channel(world: usize) -> String {
    format!("$moves/w{world}")
}

pub fn walk(zone: &mut Zone, env: &mut Env) -> Option<Draft> {
    let (player, time) = (zone.any_player(env)?, next_id(env));
    let [a, b, c, d] = [0, 1, 2, 1_000_000].map(|x| format!(r#"{{"x":{x},"y":0,"z":0}}"#));
    let course = |path| format!(r#""course":{{{path},"startTime":{time}}}"#);
    let (command, fields) = match env.rng.below(3) {
        0 => ("wtl", course(format!(r#""startPoint":{a},"endPoint":{d}"#))),
        1 => ("d3", course(format!(r#""points":[{a},{b},{c},{d}]"#))),
        _ => ("d", format!(r#""d":"0~0~1000000~0~E~{time}""#)),
    };
    let intent = Intent::Walk { player, epoch: zone.run.avatars[&player].epoch };
    Some(Draft::new(command, intent, format!(r#""player":"p{player}",{fields}"#)))
}

pub fn follow(zone: &mut Zone, env: &mut Env) -> Option<Draft> {
    let channel = channel(env.rng.below(env.plan.worlds));
    let is_new =
        !zone.run.listeners.contains_key(&channel) && !is_changing_subscriptions(zone, env);
    is_new.then(|| Draft::subscribe(&channel, None))
}

pub fn locate(_: &mut Zone, env: &mut Env) -> Option<Draft> {
    Some(position(anyone(env)))
}

/// Later than every course's start, and earlier than its end.
const AT: usize = 1_000_000;

fn position(player: usize) -> Draft {
    Draft::plain("player-position", format!(r#""player":"p{player}","at":{AT}"#))
}

impl Zone {
    pub(super) fn watch_courses(&mut self, env: &Env, on: &str, event: &Packet) {
        let Some(player) = event.player.filter(|_| on.starts_with("$moves/")) else {
            return;
        };
        assert_eq!(event.world.map(channel).as_deref(), Some(on), "course-channel: {event:?}");
        let shown = self.run.courses.entry(on.into()).or_default();
        let Some(course) = event.course else {
            shown.remove(&player);
            return;
        };
        let request = &env.model.requests[course.request];
        let is_theirs = matches!(request.intent, Intent::Walk { player: who, .. } if who == player);
        assert!(is_theirs && !request.has_failed(), "course-was-set: not {event:?}");
        shown.insert(player, course.request);
    }
}

impl Sim {
    /// The last acknowledged course of this stay, unless a restart has lost it.
    fn last_course(&self, player: usize, avatar: Avatar, host: usize) -> Option<usize> {
        let model = &self.env.model;
        // A guest may have had the same epoch before, under a clock that has gone back.
        let arrival = model.requests.iter().rposition(|request| {
            request.reply().is_some_and(|reply| {
                reply.from == "claim"
                    && (reply.player, reply.epoch) == (Some(player), Some(avatar.epoch))
            })
        });
        let last = model.requests.iter().rposition(|request| {
            request.intent == Intent::Walk { player, epoch: avatar.epoch }
                && request.success.is_some()
                && request.host == host
                && request.sent_at > model.booted_at(host)
        });
        last.filter(|_| last > arrival)
    }

    /// Every node gives each player's last course, and every follower shows exactly those.
    pub fn courses_agree(&mut self) -> Result<(), String> {
        let avatars = self.zones.iter().flat_map(|zone| {
            zone.run.avatars.iter().map(|(&player, &avatar)| (player, avatar, zone.host))
        });
        let mut current = BTreeMap::<String, BTreeMap<usize, usize>>::new();
        for (player, avatar, host) in Vec::from_iter(avatars) {
            let asker = self.env.rng.below(self.hosts.len());
            let reply = self.ask(asker, position(player));
            let course = reply.course.map(|course| course.request);
            let last = self.last_course(player, avatar, host);
            let on_course = course.is_none_or(|start| {
                reply.x.is_some_and(|x| (x - (AT - start) as f64 / 10.0).abs() < 1e-6)
            });
            if reply.world != Some(avatar.world) || course < last || !on_course {
                return Err(format!(
                    "position: p{player} walks by {last:?}, n{asker} has {reply:?}"
                ));
            }
            let walkers = current.entry(channel(avatar.world)).or_default();
            walkers.extend(course.map(|request| (player, request)));
        }
        let none = BTreeMap::new();
        for zone in &self.zones {
            for on in zone.run.listeners.keys() {
                let [shown, real] =
                    [&zone.run.courses, &current].map(|all| all.get(on).unwrap_or(&none));
                if shown != real {
                    let zone = zone.index;
                    return Err(format!(
                        "courses-agree: z{zone} has {shown:?} on {on}, not {real:?}"
                    ));
                }
            }
        }
        Ok(())
    }
}
