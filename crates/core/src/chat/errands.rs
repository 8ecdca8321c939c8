//! Whispers and kicks: things done in whichever world holds a player, who may be on the move.
//!
//! Errands for one player go one at a time, so that whispers keep their order across a handoff. One
//! that may have been done is never tried again.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use crate::control::{Control, Task};
use crate::model::limits::named;
use crate::model::{Moment, NodeName, PlayerId};
use crate::picking::keys_where;
use crate::stored::Serial;
use crate::stream::Lane;
use crate::timers::Timer;
use crate::wire::event::Whisper;
use crate::wire::reply::{Done, Text};
use crate::wire::{Code, Failure};
use crate::zone::{Caller, Handled};
use crate::{ConnId, Node};

/// How soon to look again for a player who is between worlds.
const RETRY: Duration = Duration::from_millis(25);

#[derive(Debug)]
struct Errand {
    serial: Serial,
    caller: Caller,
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

#[derive(Debug, Default)]
pub(crate) struct Errands {
    queues: BTreeMap<PlayerId, VecDeque<Errand>>,
    bytes: usize,
}

impl Errands {
    fn first(&mut self, player: &PlayerId) -> Option<&mut Errand> {
        self.queues.get_mut(player)?.front_mut()
    }
}

impl Node {
    pub(crate) fn start_errand(
        &mut self,
        caller: &Caller,
        player: PlayerId,
        task: Task,
    ) -> Handled {
        let bytes = self.errands.bytes + task.size();
        Failure::check_count("bytes of undelivered whispers", bytes, named::WHISPER_BYTES)?;
        self.errands.bytes = bytes;
        let timeouts = self.settings.timeouts;
        let errand = Errand {
            serial: self.serial(),
            caller: caller.clone(),
            task,
            deadline: self.now.mono + timeouts.ticket + timeouts.handshake,
            sent_to: None,
        };
        let queue = self.errands.queues.entry(player.clone()).or_default();
        queue.push_back(errand);
        if queue.len() == 1 {
            self.pursue_errands(&player);
        }
        Ok(())
    }

    /// Moves the first errand for a player on, and the next if that one ends.
    pub(crate) fn pursue_errands(&mut self, player: &PlayerId) {
        let timer = Timer::Errand(player.clone());
        self.extend_errand(player);
        while let Some(errand) = self.errands.first(player) {
            let overdue = self.now.mono >= errand.deadline;
            let failure = match self.roster.get(player) {
                _ if errand.sent_to.is_some() && !overdue => {
                    return self.timers.set(timer, errand.deadline);
                }
                _ if errand.sent_to.is_some() => undecided(),
                Some(seen) if !overdue && seen.travelling => return self.set_timer(timer, RETRY),
                Some(seen) if !overdue => {
                    let packet = Control::Errand {
                        errand: errand.serial,
                        player: player.clone(),
                        task: errand.task.clone(),
                    };
                    let node = errand.sent_to.insert(seen.node.clone()).clone();
                    self.timers.set(timer, errand.deadline);
                    return self.send_at_once(&node, packet);
                }
                _ => Code::NotOnline.because(format!("player {player} is no longer in any world")),
            };
            self.end_errand(player, Err(failure));
        }
        self.timers.cancel(&timer);
    }

    /// Gives an overdue errand more time if it, or its player, may be on a slow link.
    fn extend_errand(&mut self, player: &PlayerId) {
        let errand = self.errands.first(player).filter(|errand| errand.deadline <= self.now.mono);
        let Some(node) = errand.map(|errand| errand.sent_to.clone()) else {
            return;
        };
        let lane = if node.is_some() { Lane::Calls } else { Lane::Records };
        let later = self.extended_deadline(node.as_ref(), lane, self.settings.timeouts.handshake);
        if let Some((errand, later)) = self.errands.first(player).zip(later) {
            errand.deadline = later;
        }
    }

    fn end_errand(&mut self, player: &PlayerId, outcome: Handled) {
        let Some(queue) = self.errands.queues.get_mut(player) else {
            return;
        };
        let Some(Errand { caller, task, .. }) = queue.pop_front() else {
            return;
        };
        if queue.is_empty() {
            self.errands.queues.remove(player);
        }
        self.errands.bytes -= task.size();
        match (outcome, task) {
            (Err(failure), _) => self.fail(&caller, failure),
            (Ok(()), Task::Whisper { .. }) => self.reply(&caller, &Done {}),
            (Ok(()), Task::Kick {}) => self.reply(&caller, &Text { text: "Kicked.".into() }),
        }
    }

    pub(crate) fn run_errand(
        &mut self,
        from: &NodeName,
        errand: Serial,
        player: PlayerId,
        task: &Task,
    ) {
        let holding = self.holdings.get(&player);
        let hosted = holding.and_then(|holding| self.hosted.get(holding.world()?));
        // A player who is frozen for a handoff may be gone before they could read it.
        let reader = hosted
            .and_then(|hosted| hosted.conn)
            .filter(|_| holding.is_some_and(|h| h.departure.is_none()));
        let done = match (task, reader) {
            (Task::Whisper { from, speech }, Some(conn)) => {
                let (to, name) = (&player, &from.name);
                self.tell(conn, &Whisper { to, player: &from.player, name, speech });
                true
            }
            (Task::Kick {}, _) if hosted.is_some() => {
                self.kick(&player);
                true
            }
            _ => false,
        };
        self.send(from, Control::Ran { errand, player, done });
    }

    pub(crate) fn handle_ran(&mut self, serial: Serial, player: &PlayerId, done: bool) {
        let Some(errand) = self.errands.first(player).filter(|errand| errand.serial == serial)
        else {
            return;
        };
        errand.sent_to = None;
        if done {
            self.end_errand(player, Ok(()));
            self.pursue_errands(player);
        } else {
            self.set_timer(Timer::Errand(player.clone()), RETRY);
        }
    }

    pub(crate) fn lose_errands(&mut self, node: &NodeName) {
        let with_node = |queue: &VecDeque<Errand>| {
            queue.front().is_some_and(|e| e.sent_to.as_ref() == Some(node))
        };
        for player in keys_where(&self.errands.queues, with_node) {
            self.end_errand(&player, Err(undecided()));
            self.pursue_errands(&player);
        }
    }

    pub(crate) fn abandon_errands(&mut self, conn: ConnId) {
        let Errands { queues, bytes } = &mut self.errands;
        queues.retain(|player, queue| {
            let abandoned = queue.iter().filter(|errand| errand.caller.conn == conn);
            *bytes -= abandoned.map(|errand| errand.task.size()).sum::<usize>();
            queue.retain(|errand| errand.caller.conn != conn);
            self.timers.set(Timer::Errand(player.clone()), self.now.mono + RETRY);
            !queue.is_empty()
        });
    }
}

fn undecided() -> Failure {
    Code::Timeout.because("the player's node stopped answering; it may have arrived, or not")
}
