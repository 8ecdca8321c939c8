//! The thread of a host's replica. A turn takes as long as its write, and what it says before that
//! write leaves at once.

use std::mem;

use zonemesh_core::Input;
use zonemesh_core::replica::{self, Replica, View};

use super::Host;
use crate::agenda::Due;
use crate::memory_disk::{MemoryDisk, Step};
use crate::sim::Env;

pub struct ReplicaThread {
    replica: Replica<MemoryDisk>,
    pub disk: MemoryDisk,
    pub inputs: Vec<replica::Input>,
    /// While a write is under way: what waits for it.
    held: Option<Vec<replica::Output>>,
    has_turned: bool,
}

impl ReplicaThread {
    pub fn open(env: &mut Env, host: usize, view: View) -> Self {
        let disk = MemoryDisk::default();
        disk.contents.replace(env.disks.copies[host].open());
        let replica = Replica::open(disk.clone(), view, env.rng.bytes());
        let replica =
            replica.unwrap_or_else(|fault| panic!("damage-is-mended: n{host}: {fault:?}"));
        Self { replica, disk, inputs: Vec::new(), held: None, has_turned: false }
    }

    /// Of the steps under way, the first few have happened.
    pub fn crash(self, env: &mut Env, host: usize) {
        let mut steps = self.disk.steps.take();
        steps.truncate(env.rng.below(steps.len() + 1));
        steps.into_iter().for_each(|step| env.land(host, step));
    }
}

impl Host {
    /// Returns whether it has anything for the node.
    pub(super) fn run_replica(&mut self, env: &mut Env) -> bool {
        let (host, process) = (self.index, self.process());
        let Some(thread) = process.replica.as_mut().filter(|thread| thread.held.is_none()) else {
            return false;
        };
        let is_first = !mem::replace(&mut thread.has_turned, true);
        if thread.inputs.is_empty() && !thread.replica.has_work() && !is_first {
            return false;
        }
        let (steps, mut held) = (thread.disk.steps.clone(), Vec::new());
        let mut emit = |output| match steps.borrow().is_empty() {
            true => process.inbox.push(Input::Replica(output)),
            false => held.push(output),
        };
        let turned = thread.replica.turn(thread.inputs.drain(..), &mut emit);
        turned.unwrap_or_else(|fault| panic!("damage-is-mended: n{host}: {fault:?}"));
        thread.held = Some(held);
        if steps.borrow().iter().all(|step| matches!(step, Step::Write { sync: false, .. })) {
            self.finish_turn(env);
        } else {
            self.plan_sync(env, Due::ReplicaSynced);
        }
        true
    }

    fn finish_turn(&mut self, env: &mut Env) {
        let (host, process) = (self.index, self.process());
        let thread = process.replica.as_mut().expect("a turn is under way");
        thread.disk.steps.take().into_iter().for_each(|step| env.land(host, step));
        process.inbox.extend(thread.held.take().into_iter().flatten().map(Input::Replica));
    }

    pub fn replica_synced(&mut self, env: &mut Env) {
        self.finish_turn(env);
        self.step(env);
    }

    pub fn replica_disk(&self) -> Option<&MemoryDisk> {
        Some(&self.process.as_ref()?.replica.as_ref()?.disk)
    }
}
