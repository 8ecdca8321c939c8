//! The players that this zone holds, as its requests, replies and events show them.
//!
//! A player leaves in one of two ways: their own handoff or logout succeeds, or they are `Lost`.
//! No state of theirs is sent that was read while a commit of theirs was undecided, or before: it
//! fits only one outcome. Nor do they leave with a state that counts on an undecided or refused trade.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::player::{Entry, Held};
use super::{LossReason, Status, locked};
use crate::model::{Json, PlayerId, WorldName};
use crate::wire::Failure;
use crate::wire::packet::to_body;
use crate::{Code, Error, Packet};

/// Something that `ZoneState` must do after the players have changed.
#[derive(Debug)]
pub(super) enum Action {
    Lost(Arc<Held>, LossReason),
    /// A logout that nobody awaits.
    Release(Entry),
}

/// What an autosave finds of a player.
pub(super) enum Change {
    Saved,
    Due(Entry),
    /// They are frozen or gone, or their exchange is unanswered.
    Undecided,
    /// Their state may be half of a refused exchange, so only the game may save it.
    Refused,
}

/// How many commits had succeeded, and states had been set, at some time. Another thread may do either
/// between the reading of a state and the queueing of its request.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Moment(u64);

#[derive(Debug)]
struct Holding {
    held: Arc<Held>,
    /// How many unanswered requests would take the player from this zone, and how many of those are
    /// logouts.
    departures: usize,
    logouts: usize,
    /// The state that the node has or is being sent. It is unknown after a failed save.
    saved: Option<Json>,
    /// The game's unanswered saves of them, and how many of those are together with others.
    saves: usize,
    trades: usize,
    /// A commit of theirs is undecided.
    committing: bool,
    /// When their last commit succeeded.
    committed: Moment,
    /// When the game last set their state.
    set: Moment,
    /// The node no longer has the player for this zone. That is not reported as a loss while a
    /// departure is unanswered, since the departure may be the cause.
    missing: bool,
    /// The last course that the node took. It keeps none across a restart.
    course: Option<(String, Json)>,
    /// How many exchanges have named them, and how many had when their last save was asked. An
    /// exchange is a request with mail, a save of several players, or a commit of the state that the
    /// player has already and that is not saved: that state is only half of it.
    exchanges: u64,
    exchanges_saved: u64,
    /// Their state in the last exchange, if that was a save.
    half: Option<Json>,
}

impl Holding {
    /// The entry for a logout that the library makes by itself. If an exchange is in doubt, the state
    /// is left out, and the last save stands.
    fn logout_entry(&self) -> Entry {
        if self.is_in_doubt() { self.bare_entry() } else { self.held.entry() }
    }

    fn is_in_doubt(&self) -> bool {
        self.committing || self.exchanges > self.exchanges_saved
    }

    /// Whether a trade or mail of theirs may yet be refused.
    fn awaits_exchange(&self) -> bool {
        self.saves > 0 && self.is_in_doubt()
    }

    /// Whether this departure could save half of an exchange.
    fn would_split(&self, command: &str, entry: &Entry) -> bool {
        let is_not_undone =
            command != "logout" && self.saves == 0 && !entry.has_mail() && entry.state == self.half;
        let has_state = departs(command) && entry.state.is_some();
        has_state && self.is_in_doubt() && (self.departures > 0 || is_not_undone)
    }

    fn bare_entry(&self) -> Entry {
        Entry::bare(self.held.id.clone(), Some(self.held.epoch))
    }

    /// Whether this is their state, in whichever order its fields are written, and is not saved.
    fn is_ahead(&self, state: &Json) -> bool {
        let parse = |json: &Json| json.as_str().parse::<Value>().ok();
        let own = locked(&self.held.state);
        *own != self.saved && own.as_ref().is_some_and(|own| parse(own) == parse(state))
    }
}

/// The players of a request, as they were when it was made.
#[derive(Debug, Default)]
pub(super) struct AffectedPlayers(Vec<Affected>);

impl AffectedPlayers {
    pub fn ids(&self) -> Vec<PlayerId> {
        self.0.iter().map(|affected| affected.player.clone()).collect()
    }
}

#[derive(Debug)]
struct Affected {
    player: PlayerId,
    epoch: u64,
    exchanges: u64,
    is_trade: bool,
    /// The state that a commit gives them if it succeeds.
    proposed: Option<Json>,
}

#[derive(Debug, Default)]
pub(super) struct Holdings {
    pub actions: VecDeque<Action>,
    players: BTreeMap<PlayerId, Holding>,
    /// Players that the node lists for this zone, and the zone does not know. They are logged out
    /// once no login or claim is unanswered, since the reply to one may be for them.
    unknown: BTreeMap<PlayerId, Option<u64>>,
    grants: usize,
    now: Moment,
}

fn grants(command: &str) -> bool {
    matches!(command, "login" | "claim")
}

fn departs(command: &str) -> bool {
    matches!(command, "handoff" | "handoff-party" | "logout")
}

fn is_trade(command: &str, entries: &[Entry]) -> bool {
    command == "save" && entries.len() > 1
}

fn disowns(error: &Error, player: &PlayerId) -> bool {
    let Error::Refused(refusal) = error else { return false };
    let ids = refusal.fields.get("players").and_then(Value::as_array);
    error.code() == Some(Code::NotYours)
        && ids.into_iter().flatten().any(|id| id == player.as_str())
}

/// The entries in `players`, or the one that a packet is itself. A malformed one names nobody.
fn entries(json: &str) -> Vec<Entry> {
    #[derive(Deserialize)]
    struct Party {
        players: Vec<Entry>,
    }
    let party = serde_json::from_str(json).map(|Party { players }| players);
    party.or_else(|_| serde_json::from_str(json).map(|entry| vec![entry])).unwrap_or_default()
}

impl Holdings {
    pub fn get(&self, player: &PlayerId) -> Option<&Arc<Held>> {
        self.players.get(player).map(|holding| &holding.held)
    }

    pub fn all(&self) -> impl Iterator<Item = &Arc<Held>> {
        self.players.values().map(|holding| &holding.held)
    }

    pub fn courses(&self) -> impl Iterator<Item = (String, Json)> {
        self.players.values().filter_map(|holding| holding.course.clone())
    }

    pub fn logout_entries(&self) -> Vec<Entry> {
        self.players.values().map(Holding::logout_entry).collect()
    }

    /// The entry with which a hand-over may send them now. `can_wait` gives the game time to undo a
    /// refused exchange, and to save them.
    pub fn hand_over_entry(&self, player: &PlayerId, can_wait: bool) -> Option<Entry> {
        let holding = self.players.get(player)?;
        let waits = holding.awaits_exchange() || can_wait && holding.is_in_doubt();
        (!waits && holding.departures == 0 && !holding.committing).then(|| holding.logout_entry())
    }

    fn at(&mut self, player: &PlayerId, epoch: Option<u64>) -> Option<&mut Holding> {
        let holding = self.players.get_mut(player)?;
        epoch.is_none_or(|epoch| epoch == holding.held.epoch).then_some(holding)
    }

    /// A state that is due counts as saved from here on, until `save_failed`.
    pub fn take_change(&mut self, held: &Held) -> Change {
        let holding = self.at(&held.id, Some(held.epoch));
        let Some(holding) = holding.filter(|it| it.departures == 0 && !it.committing) else {
            return Change::Undecided;
        };
        if holding.is_in_doubt() {
            return if holding.saves == 0 { Change::Refused } else { Change::Undecided };
        }
        let entry = held.entry();
        if entry.state == holding.saved {
            return Change::Saved;
        }
        holding.saved.clone_from(&entry.state);
        Change::Due(entry)
    }

    pub fn save_failed(&mut self, player: &PlayerId, epoch: u64, error: &Error) {
        let Some(holding) = self.at(player, Some(epoch)) else { return };
        holding.saved = None;
        self.review(player, disowns(error, player));
    }

    pub fn moment(&self) -> Moment {
        self.now
    }

    pub fn note_set(&mut self, held: &Held) {
        self.now.0 += 1;
        let now = self.now;
        self.at(&held.id, Some(held.epoch)).into_iter().for_each(|holding| holding.set = now);
    }

    /// Gives the fields that a request may be sent with now, or refuses it.
    pub fn screen(&mut self, command: &str, body: Json, made: Moment) -> Result<Json, Failure> {
        let is_frozen = |it: &Holding, entry: &Entry| {
            // If the refusal of a trade or a departure is lost, its repeat could follow a commit.
            let is_behind = command == "commit" && it.trades + it.departures > 0;
            it.committing || it.committed > made || is_behind || it.would_split(command, entry)
        };
        let writes = departs(command) || matches!(command, "save" | "commit");
        let entries = if writes { entries(body.as_str()) } else { Vec::new() };
        for entry @ Entry { player, epoch, .. } in &entries {
            let Some(holding) = self.at(player, *epoch).filter(|it| is_frozen(it, entry)) else {
                continue;
            };
            if command == "logout" && !entry.has_mail() {
                return Ok(to_body(&holding.bare_entry()));
            }
            self.note_exchange(command, &entries);
            return Err(Code::Busy.because(format!(
                "player {player} has a commit, trade or handoff that is undecided, or refused and not undone"
            )));
        }
        Ok(body)
    }

    /// If a departure must wait for a trade or mail, this freezes its players, and gives them.
    pub fn defer(&mut self, command: &str, body: &Json) -> Option<Vec<Arc<Held>>> {
        let mut entries = departs(command).then(|| entries(body.as_str()))?;
        entries.retain(|entry| entry.state.is_some());
        let awaits =
            |it: &Entry| self.at(&it.player, it.epoch).is_some_and(|it| it.awaits_exchange());
        entries.iter().any(awaits).then_some(())?;
        let freeze = |entry: &Entry| {
            let holding = self.at(&entry.player, entry.epoch)?;
            holding.departures += 1;
            holding.held.status.send_replace(Status::Frozen);
            Some(Arc::clone(&holding.held))
        };
        Some(entries.iter().filter_map(freeze).collect())
    }

    /// Ends the freeze of `defer`. Each of them needs a `review`.
    pub fn thaw(&mut self, party: &[Arc<Held>]) {
        for held in party {
            self.at(&held.id, Some(held.epoch)).into_iter().for_each(|it| it.departures -= 1);
        }
    }

    fn note_exchange(&mut self, command: &str, entries: &[Entry]) {
        let is_trade = is_trade(command, entries);
        for entry in entries {
            let Some(holding) = self.at(&entry.player, entry.epoch) else { continue };
            let is_ahead =
                command == "commit" && entry.state.as_ref().is_some_and(|it| holding.is_ahead(it));
            if is_trade || is_ahead || entry.has_mail() {
                holding.exchanges += 1;
                holding.half = entry.state.clone().filter(|_| command == "save");
            }
        }
    }

    /// Notes a request that has been queued.
    pub fn asked(&mut self, command: &str, body: &Json, made: Moment) -> AffectedPlayers {
        let mut affected = AffectedPlayers::default();
        if grants(command) {
            self.grants += 1;
            return affected;
        }
        let entries = entries(body.as_str());
        self.note_exchange(command, &entries);
        let is_trade = is_trade(command, &entries);
        for Entry { player, epoch, mut state, .. } in entries {
            let Some(holding) = self.at(&player, epoch) else { continue };
            if state.is_some() && command == "save" {
                holding.saved.clone_from(&state);
            }
            // Remember this state, or the logout after an eviction would save an older one over it.
            let sent = state.take_if(|_| departs(command) || command == "save");
            if sent.is_some() && holding.set <= made {
                *locked(&holding.held.state) = sent;
            }
            if departs(command) || command == "commit" {
                holding.departures += usize::from(departs(command));
                holding.logouts += usize::from(command == "logout");
                holding.committing |= command == "commit";
                holding.held.status.send_replace(Status::Frozen);
            }
            holding.saves += usize::from(command == "save");
            holding.trades += usize::from(is_trade);
            let (epoch, exchanges) = (holding.held.epoch, holding.exchanges);
            affected.0.push(Affected { player, epoch, exchanges, is_trade, proposed: state });
        }
        affected
    }

    /// Notes the outcome of a request, and gives the player whom it grants.
    pub fn answered(
        &mut self,
        (command, body): (&str, &Json),
        affected: AffectedPlayers,
        outcome: &Result<Packet, Error>,
    ) -> Option<Arc<Held>> {
        if grants(command) {
            return self.granted(outcome.as_ref().ok());
        }
        self.now.0 += u64::from(command == "commit" && outcome.is_ok());
        let now = self.now;
        for Affected { player, epoch, exchanges, is_trade, proposed } in affected.0 {
            let Some(holding) = self.at(&player, Some(epoch)) else { continue };
            holding.saves -= usize::from(command == "save");
            holding.trades -= usize::from(is_trade);
            holding.committing &= command != "commit";
            holding.departures -= usize::from(departs(command));
            holding.logouts -= usize::from(command == "logout");
            if let Err(error) = outcome {
                match command {
                    "save" => self.save_failed(&player, epoch, error),
                    _ => self.review(&player, disowns(error, &player)),
                }
            } else if departs(command) {
                self.forget(&player);
            } else if matches!(command, "wtl" | "d" | "d3") {
                holding.course = Some((command.into(), body.clone()));
            } else if command == "save" {
                holding.exchanges_saved = exchanges;
            } else if command == "commit" {
                (holding.exchanges_saved, holding.committed) = (exchanges, now);
                if proposed.is_some() {
                    holding.saved.clone_from(&proposed);
                    *locked(&holding.held.state) = proposed;
                }
                self.review(&player, false);
            }
        }
        None
    }

    /// Brings a world's players in step with the reply to `world-register`, or with none.
    pub fn reconcile(&mut self, world: &WorldName, reply: Option<&Packet>) {
        let listed = reply.into_iter().flat_map(|reply| entries(reply.as_str()));
        let mut epochs: BTreeMap<_, _> = listed.map(|entry| (entry.player, entry.epoch)).collect();
        for held in self.in_world(world) {
            if epochs.get(&held.id) == Some(&Some(held.epoch)) {
                epochs.remove(&held.id);
            } else {
                self.review(&held.id, true);
            }
        }
        self.unknown.extend(epochs);
        self.release_unknown();
    }

    pub fn evict(&mut self, event: &Packet) -> serde_json::Result<()> {
        #[derive(Deserialize)]
        struct Evict {
            player: PlayerId,
            epoch: u64,
            reason: String,
            deadline: Option<u64>,
        }
        let Evict { player, epoch, reason, deadline } = event.parse()?;
        if let Some(holding) = self.at(&player, Some(epoch)) {
            let logout_entry =
                (deadline.is_some() && holding.logouts == 0).then(|| holding.logout_entry());
            self.actions.extend(logout_entry.map(Action::Release));
            let kicked = reason == "kicked";
            self.lose(&player, if kicked { LossReason::Kicked } else { LossReason::Superseded });
        }
        Ok(())
    }

    pub fn unregistered(&mut self, world: &WorldName) {
        self.in_world(world).iter().for_each(|held| self.lose(&held.id, LossReason::Unregistered));
    }

    pub fn closed(&mut self) {
        for player in Vec::from_iter(self.players.keys().cloned()) {
            self.lose(&player, LossReason::Missing);
        }
    }

    fn in_world(&self, world: &WorldName) -> Vec<Arc<Held>> {
        self.all().filter(|held| held.world == *world).cloned().collect()
    }

    fn granted(&mut self, reply: Option<&Packet>) -> Option<Arc<Held>> {
        self.grants -= 1;
        let granted = reply.and_then(|reply| Held::granted_by(reply.clone()).ok()).map(Arc::new);
        if let Some(held) = granted.clone() {
            self.lose(&held.id, LossReason::Superseded);
            if self.unknown.get(&held.id) == Some(&Some(held.epoch)) {
                self.unknown.remove(&held.id);
            }
            let holding = Holding {
                saved: held.entry().state,
                held,
                departures: 0,
                logouts: 0,
                saves: 0,
                trades: 0,
                committing: false,
                committed: Moment::default(),
                set: Moment::default(),
                missing: false,
                course: None,
                exchanges: 0,
                exchanges_saved: 0,
                half: None,
            };
            self.players.insert(holding.held.id.clone(), holding);
        }
        self.release_unknown();
        granted
    }

    fn release_unknown(&mut self) {
        while self.grants == 0
            && let Some((player, epoch)) = self.unknown.pop_first()
        {
            self.actions.push_back(Action::Release(Entry::bare(player, epoch)));
        }
    }

    pub fn review(&mut self, player: &PlayerId, missing: bool) {
        let Some(holding) = self.players.get_mut(player) else { return };
        holding.missing |= missing;
        match (holding.departures, holding.missing) {
            (0, true) => self.lose(player, LossReason::Missing),
            (0, false) if !holding.committing => _ = holding.held.status.send_replace(Status::Held),
            _ => {}
        }
    }

    fn lose(&mut self, player: &PlayerId, reason: LossReason) {
        let lost = self.forget(player).map(|held| Action::Lost(held, reason));
        self.actions.extend(lost);
    }

    fn forget(&mut self, player: &PlayerId) -> Option<Arc<Held>> {
        let Holding { held, .. } = self.players.remove(player)?;
        held.status.send_replace(Status::Gone);
        Some(held)
    }
}
