//! Whispers and kicks: things done in whichever world holds a player, who may be on the move.
//!
//! Tasks for one player go one at a time, so that whispers keep their order across a handoff. One
//! that may have been done is never tried again.

use std::collections::VecDeque;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Chat, Packet, Timer, Uses};
use crate::context::{Caller, Context, Handled};
use crate::model::limits::named;
use crate::model::{Moment, NodeName, PlayerId};
use crate::net::stream::Lane;
use crate::picking::keys_where;
use crate::stored::Serial;
use crate::vault::Who;
use crate::wire::event::{Traveller, Whisper};
use crate::wire::reply::{Done, Text};
use crate::wire::request::PlayerOrName;
use crate::wire::{Code, Failure};

/// How soon to look again for a player who is between worlds.
const RETRY: Duration = Duration::from_millis(25);

/// Something to be done in the world that holds a player, wherever that is.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Task {
    Whisper { from: Traveller, speech: String },
    Kick {},
}

#[derive(Debug)]
pub(super) struct QueuedTask {
    serial: Serial,
    task: Task,
    deadline: Moment,
    /// The node whose answer is awaited.
    sent_to: Option<NodeName>,
}

impl Task {
    fn size(&self) -> usize {
        match self {
            Self::Whisper { speech, .. } => 256 + speech.len(),
            Self::Kick {} => 256,
        }
    }
}

impl Chat {
    fn first(&mut self, player: &PlayerId) -> Option<&mut QueuedTask> {
        self.tasks.get_mut(player)?.front_mut()
    }

    pub(super) fn start_task(
        &mut self,
        cx: &mut Context,
        uses: &Uses,
        caller: &Caller,
        player: PlayerId,
        task: Task,
    ) -> Handled {
        let bytes = self.task_bytes + task.size();
        Failure::check_count("bytes of undelivered whispers", bytes, named::WHISPER_BYTES)?;
        self.task_bytes = bytes;
        let timeouts = cx.settings.timeouts;
        let serial = cx.defer(caller);
        self.targets.insert(serial, player.clone());
        let queued = QueuedTask {
            serial,
            task,
            deadline: cx.now.mono + timeouts.ticket + timeouts.handshake,
            sent_to: None,
        };
        let queue = self.tasks.entry(player.clone()).or_default();
        queue.push_back(queued);
        if queue.len() == 1 {
            self.pursue_tasks(cx, uses, &player);
        }
        Ok(())
    }

    /// Moves the first task for a player on, and the next if that one ends.
    pub(super) fn pursue_tasks(&mut self, cx: &mut Context, uses: &Uses, player: &PlayerId) {
        let timer = Timer::Task(player.clone());
        self.extend_task(cx, player);
        while let Some(queued) = self.first(player) {
            let overdue = cx.now.mono >= queued.deadline;
            let failure = match uses.players.roster().get(player) {
                _ if queued.sent_to.is_some() && !overdue => {
                    return cx.timers.set(timer, queued.deadline);
                }
                _ if queued.sent_to.is_some() => undecided(),
                Some(seen) if !overdue && seen.travelling => return cx.set_timer(timer, RETRY),
                Some(seen) if !overdue => {
                    let packet = Packet::Task {
                        request: queued.serial,
                        player: player.clone(),
                        task: queued.task.clone(),
                    };
                    let node = queued.sent_to.insert(seen.node.clone()).clone();
                    cx.timers.set(timer, queued.deadline);
                    return cx.send_at_once(&node, packet);
                }
                _ => Code::NotOnline.because(format!("player {player} is no longer in any world")),
            };
            self.end_task(cx, player, Err(failure));
        }
        cx.timers.cancel(timer);
    }

    /// Gives an overdue task more time if it, or its player, may be on a slow link.
    fn extend_task(&mut self, cx: &Context, player: &PlayerId) {
        let queued = self.first(player).filter(|queued| queued.deadline <= cx.now.mono);
        let Some(node) = queued.map(|queued| queued.sent_to.clone()) else {
            return;
        };
        let lane = if node.is_some() { Lane::Calls } else { Lane::Records };
        let later = cx.extended_deadline(node.as_ref(), lane, cx.settings.timeouts.handshake);
        if let Some((queued, later)) = self.first(player).zip(later) {
            queued.deadline = later;
        }
    }

    fn end_task(&mut self, cx: &mut Context, player: &PlayerId, outcome: Handled) {
        let Some(queue) = self.tasks.get_mut(player) else {
            return;
        };
        let Some(QueuedTask { serial, task, .. }) = queue.pop_front() else {
            return;
        };
        if queue.is_empty() {
            self.tasks.remove(player);
        }
        self.task_bytes -= task.size();
        self.targets.remove(&serial);
        match (outcome, task) {
            (Err(failure), _) => cx.fail_request(serial, failure),
            (Ok(()), Task::Whisper { .. }) => cx.reply_to(serial, &Done {}),
            (Ok(()), Task::Kick {}) => cx.reply_to(serial, &Text { text: "Kicked.".into() }),
        }
    }

    pub(super) fn run_task(
        &self,
        cx: &mut Context,
        uses: &mut Uses,
        from: &NodeName,
        request: Serial,
        player: PlayerId,
        task: &Task,
    ) {
        let holding = uses.players.get(&player);
        // A player who is frozen for a handoff may be gone before they could read it.
        let reader = holding
            .filter(|it| it.frozen_for.is_none())
            .and_then(|it| uses.players.zone_of(cx, it))
            .map(|(conn, _)| conn);
        let done = match (task, reader) {
            (Task::Whisper { from, speech }, Some(conn)) => {
                let (to, name) = (&player, &from.name);
                cx.tell(conn, &Whisper { to, player: &from.player, name, speech });
                true
            }
            (Task::Kick {}, _) if holding.is_some_and(|it| it.world().is_some()) => {
                uses.players.kick(cx, &player);
                true
            }
            _ => false,
        };
        cx.send(from, Packet::Ran { request, player, done });
    }

    pub(super) fn handle_ran(
        &mut self,
        cx: &mut Context,
        uses: &Uses,
        serial: Serial,
        player: &PlayerId,
        done: bool,
    ) {
        let Some(queued) = self.first(player).filter(|queued| queued.serial == serial) else {
            return;
        };
        queued.sent_to = None;
        if done {
            self.end_task(cx, player, Ok(()));
            self.pursue_tasks(cx, uses, player);
        } else {
            cx.set_timer(Timer::Task(player.clone()), RETRY);
        }
    }

    pub(super) fn lose_tasks(&mut self, cx: &mut Context, uses: &Uses, node: &NodeName) {
        let with_node = |queue: &VecDeque<QueuedTask>| {
            queue.front().is_some_and(|e| e.sent_to.as_ref() == Some(node))
        };
        for player in keys_where(&self.tasks, with_node) {
            self.end_task(cx, &player, Err(undecided()));
            self.pursue_tasks(cx, uses, &player);
        }
    }

    pub(super) fn abandon_task(&mut self, cx: &mut Context, request: Serial) {
        let Some(player) = self.targets.remove(&request) else { return };
        let queue = self.tasks.get_mut(&player).expect("each target has a queue");
        let place = queue.iter().position(|it| it.serial == request);
        self.task_bytes -= place.and_then(|at| queue.remove(at)).map_or(0, |it| it.task.size());
        if queue.is_empty() {
            self.tasks.remove(&player);
        }
        cx.set_timer(Timer::Task(player), RETRY);
    }

    pub(super) fn player_kick(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        caller: &Caller,
        d: PlayerOrName,
    ) -> Handled {
        let player = uses.players.roster().locate(&Who::try_from(d)?)?.presence.player.clone();
        self.start_task(cx, uses, caller, player, Task::Kick {})
    }
}

fn undecided() -> Failure {
    Code::Timeout.because("the player's node stopped answering; it may have arrived, or not")
}
