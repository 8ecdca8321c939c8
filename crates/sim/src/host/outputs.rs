//! Carrying out what a node asks of its driver, and holding the node to its side of the contract.

use std::mem;

use bytes::Bytes;
use tokio_util::codec::Decoder;
use zonemesh_core::{ConnId, Input, Origin, Output};
use zonemesh_proto::wire::{FrameCodec, FrameError};

use super::{Commit, Host, conn};
use crate::agenda::Due;
use crate::net::{Chunk, Party, Socket};
use crate::packet::{Packet, number};
use crate::settings::node_name;
use crate::sim::Env;
use crate::trace::trace;

impl Host {
    pub(super) fn carry_out(&mut self, env: &mut Env, output: Output) {
        let (host, now) = (self.index, env.agenda.now);
        let socket = |conn: ConnId| Socket(conn.0 as usize);
        let Some(output) = self.intercept(env, output) else {
            return;
        };
        match output {
            Output::Send { conn, bytes } => self.send(env, socket(conn), bytes),
            Output::Pause { conn, paused } => env.net.pause(&mut env.agenda, socket(conn), paused),
            Output::Close { conn } => {
                let was_open = self.process().conns.remove(&socket(conn)).is_some();
                assert!(was_open, "driver-contract: n{host} closes {conn:?} twice");
                trace!(
                    env,
                    Wire,
                    "n{host} closes {conn:?}, to {:?}",
                    env.net.owner(socket(conn).far())
                );
                env.net.close(&mut env.agenda, socket(conn));
                env.model.closed(socket(conn));
            }
            Output::Dial { peer } => {
                let peer = number(peer.as_str()).expect("a listed peer");
                assert!(
                    env.plan.hosts[peer].has_address,
                    "driver-contract: n{peer} has no address"
                );
                let blocked =
                    env.net.blocked_until(host, peer).max(env.net.blocked_until(peer, host));
                let time =
                    blocked.clamp(now, now + 2000) + env.rng.within(1..=4 * env.plan.latency);
                self.plan(env, time, Due::Dial { peer });
            }
            Output::Commit(writes) => {
                let process = self.process();
                let made_since = mem::replace(&mut process.unwritten_since, now).min(now);
                let earlier = process.commit.replace(Commit { writes, made_since });
                assert!(earlier.is_none(), "driver-contract: n{host} has two commits under way");
                self.plan_sync(env, Due::Synced);
            }
            Output::Replica(input) => {
                let thread = self.process().replica.as_mut();
                thread.expect("driver-contract: there is no replica").inputs.push(input);
            }
            Output::MayStop => {
                env.model.stats.add("clean stops", 1);
                let back_at = env.outage();
                self.crash(env, back_at);
            }
            Output::Vault(job) => match &mut self.process().vault {
                Some(thread) => thread.jobs.push(job),
                None => assert!(env.plan.standby.is_some(), "driver-contract: a job, but no vault"),
            },
            Output::Process(command) => self.command(env, command),
            Output::Reload { .. } => unreachable!("no zone here sends `reload`"),
            Output::Log { level, text } => {
                trace!(env, Story, "n{host} logs {level:?}: {text}");
                env.instances.logged(now, env.plan.hosts.len(), host, &text);
                env.queues.logged(&text);
                env.model.logged(&text);
                crate::instances::judge_stop(env, &text);
            }
            Output::Stop { reason } => {
                trace!(env, Story, "n{host} stops: {reason}");
                assert!(env.must_stop == Some(host), "no-stop-without-cause: n{host}: {reason}");
                env.model.stats.add("stops", 1);
                self.stopped = Some(reason);
                self.crash(env, now);
            }
        }
    }

    fn send(&mut self, env: &mut Env, socket: Socket, bytes: Bytes) {
        let host = self.index;
        let process = self.process();
        let unread = process.conns.get_mut(&socket);
        let unread = unread.expect("driver-contract: a send on a closed connection");
        if env.net.held_until(socket.far()) > env.agenda.now {
            env.net.end(socket.far()).backlog += bytes.len();
        } else {
            process.inbox.push(Input::Sent { conn: conn(socket), bytes: bytes.len() });
        }
        let zone = match env.net.owner(socket.far()) {
            Party::Zone(zone) => zone,
            Party::Node(peer) => {
                trace!(env, Wire, "n{host} => n{peer} {}", String::from_utf8_lossy(&bytes));
                return env.net.send(&mut env.agenda, socket, Chunk::Bytes(bytes));
            }
        };
        unread.extend_from_slice(&bytes);
        loop {
            let frame = match FrameCodec::default().decode(unread) {
                Ok(Some(frame)) => frame,
                Ok(None) | Err(FrameError::Ended) => return,
                Err(error) => panic!("protocol: n{host} to z{zone}: {error}"),
            };
            trace!(env, Story, "n{host} -> z{zone} {}", String::from_utf8_lossy(&frame));
            let packet = Packet::parse(&frame);
            env.model.said(&env.disks, socket, &packet);
            env.instances.said(&packet, &frame, env.plan.disaster.is_none());
            crate::scores::said(env, &packet);
            crate::queues::said(env, socket, &packet, &frame);
            if packet.id.is_some() && env.chance(env.plan.chances.lost_reply) {
                trace!(env, Story, "z{zone} loses its connection, and that reply");
                env.model.stats.add("lost replies", 1);
                let noticed = env.agenda.now + env.rng.within(0..=50);
                env.net.sever(&mut env.agenda, socket.far(), Some(noticed));
            }
            env.net.send(&mut env.agenda, socket, Chunk::Packet(Box::new(packet)));
        }
    }
}

/// Ends a dial: with a connection if `peer` answers, or else with a failure.
pub fn finish_dial(hosts: &mut [Host], env: &mut Env, host: usize, peer: usize) {
    let blocked = env.net.blocked_until(host, peer).max(env.net.blocked_until(peer, host));
    if !hosts[peer].is_up() || blocked.max(hosts[peer].frozen_until) > env.agenda.now {
        let failure = Input::DialFailed { peer: node_name(peer), reason: "no answer".into() };
        return hosts[host].input(env, failure);
    }
    let socket = env.net.connect(Party::Node(host), Party::Node(peer));
    let origin =
        if env.plan.hosts[peer].sshd { Origin::Local } else { Origin::Tunnel(node_name(host)) };
    hosts[peer].open(env, socket.far(), origin);
    hosts[host].open(env, socket, Origin::Dialled(node_name(peer)));
}
