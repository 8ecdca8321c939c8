//! `login`: fetching a record from the vault, and calling it home first if it is out.
//!
//! While the vault says that a record is out, the login recalls it from its holder and asks again.
//! A holder that does not have it says nothing: "not here" would prove nothing, for it may be moving.
//!
//! In a storm, only some logins are with the vault, and the others wait their turn. Were all sent at
//! once, each answer would come too late, and its record would have to travel home again.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::control::{Control, Recall};
use crate::model::limits::LOGINS_AT_ONCE;
use crate::model::{Generation, Moment, NodeName, Position, Record, UnixMs, WorldName};
use crate::picking::keys_where;
use crate::stored::{Custody, Serial};
use crate::stream::Lane;
use crate::timers::Timer;
use crate::vault::{Application, Out, Question};
use crate::wire::reply::Player;
use crate::wire::{Code, Failure, request};
use crate::zone::{Caller, Handled};
use crate::{ConnId, Node};

/// A record is usually just on its way home from a logout, so the first pause is short.
const FIRST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);
/// For a holder that is down, whose players may all be asking.
const DOWN_PAUSE: Duration = Duration::from_secs(1);

#[derive(Debug)]
struct Login {
    caller: Caller,
    world: WorldName,
    application: Application,
    kick: bool,
    force: bool,
    deadline: Moment,
    /// Its place in the line, while its question is with the vault or waits to be. No other is asked
    /// meanwhile, so a slow vault gets no pile.
    turn: Option<u64>,
    search: Option<Search>,
}

/// The recall of a record that is out.
#[derive(Debug)]
struct Search {
    /// The generation that was out when the search began: the only one that `force` may replace.
    generation: Generation,
    saved_at: UnixMs,
    pause: Duration,
    /// Its time is up, and the vault has the last word: the record may have just come home.
    expired: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Logins {
    all: BTreeMap<Serial, Login>,
    /// By their turns: those whose question is with the vault, and those that wait to ask theirs.
    asked: BTreeMap<u64, Serial>,
    waiting: BTreeMap<u64, Serial>,
    turns: u64,
    /// When the vault last answered the one that had waited longest.
    moved: Moment,
}

impl Logins {
    fn join_line(&mut self, serial: Serial) {
        if let Some(login) = self.all.get_mut(&serial).filter(|login| login.turn.is_none()) {
            self.turns += 1;
            login.turn = Some(self.turns);
            self.waiting.insert(self.turns, serial);
        }
    }

    fn leave_line(&mut self, serial: Serial) {
        if let Some(turn) = self.all.get_mut(&serial).and_then(|login| login.turn.take()) {
            self.asked.remove(&turn);
            self.waiting.remove(&turn);
        }
    }

    fn note_answer(&mut self, now: Moment, serial: Serial) {
        if self.asked.values().next() == Some(&serial) {
            self.moved = now;
        }
        self.leave_line(serial);
    }

    fn poll_turn(&mut self) -> Option<Serial> {
        let next = (self.asked.len() < LOGINS_AT_ONCE).then(|| self.waiting.pop_first())??;
        self.asked.insert(next.0, next.1);
        Some(next.1)
    }
}

impl Node {
    pub(crate) fn login(&mut self, caller: &Caller, d: request::Login) -> Handled {
        self.need_vault()?;
        let world = match d.world {
            Some(world) => world,
            None => self.sole_world(caller.conn).ok_or_else(|| {
                Code::BadRequest
                    .because("give `world`, unless this connection has registered just one")
            })?,
        };
        self.check_login_world(caller.conn, &world)?;
        self.check_room(self.logins.all.len() + 1)?;
        let serial = self.serial();
        let login = Login {
            caller: caller.clone(),
            world,
            application: Application {
                player: d.player,
                name: d.name,
                operator: d.operator == Some(true),
                force: None,
                resume: self.settings.timeouts.resume,
            },
            kick: d.kick == Some(true),
            force: d.force == Some(true),
            deadline: self.now.mono + self.settings.timeouts.handshake,
            turn: None,
            search: None,
        };
        self.logins.all.insert(serial, login);
        self.ask_for_record(serial);
        Ok(())
    }

    /// Asks the vault for those whose turn has come.
    pub(crate) fn start_logins(&mut self) {
        while let Some(serial) = self.logins.poll_turn() {
            self.send_login(serial);
        }
    }

    pub(super) fn sole_world(&mut self, conn: ConnId) -> Option<WorldName> {
        let worlds = &self.conns.zone(conn)?.worlds;
        let world = worlds.first().filter(|_| worlds.len() == 1)?;
        Some(self.hosted.get(world)?.name.clone())
    }

    fn check_login_world(&self, conn: ConnId, world: &WorldName) -> Handled {
        if self.world_of(conn, world)?.superseded {
            let message =
                format!("an older world has the name {world}, so this one gets no players");
            return Err(Code::WorldTaken.because(message));
        }
        self.check_not_draining()
    }

    fn ask_for_record(&mut self, serial: Serial) {
        if let Some(login) = self.logins.all.get(&serial) {
            self.timers.set(Timer::Login(serial), login.deadline);
            self.logins.join_line(serial);
            self.start_logins();
        }
    }

    fn send_login(&mut self, serial: Serial) {
        if let Some(login) = self.logins.all.get(&serial).filter(|_| self.journal.is_flowing()) {
            self.ask_vault(Question::Login(serial, login.application.clone()));
        }
    }

    pub(crate) fn handle_out(&mut self, serial: Serial, out: Out) {
        let Out { holder, generation, saved_at } = out;
        self.logins.note_answer(self.now.mono, serial);
        let Some(login) = self.logins.all.get_mut(&serial) else {
            return;
        };
        let search = login.search.get_or_insert_with(|| {
            login.deadline = self.now.mono + self.settings.timeouts.recall;
            Search { generation, saved_at, pause: FIRST_PAUSE, expired: false }
        });
        search.saved_at = saved_at;
        if search.expired {
            let failure = unreachable_player(login, holder.as_ref(), saved_at);
            return self.fail_login(serial, failure);
        }
        let is_down = holder.as_ref().is_some_and(|holder| !self.members.has(holder));
        let pause = if is_down { DOWN_PAUSE } else { search.pause };
        let next = (self.now.mono + pause).min(login.deadline);
        search.pause = (search.pause * 2).min(LONGEST_PAUSE);
        self.timers.set(Timer::Login(serial), next);
        let late = login.deadline.since(self.now.mono) < self.settings.timeouts.recall / 2;
        let (player, kick) = (login.application.player.clone(), login.kick);
        if let Some(holder) = holder {
            let recall = Recall { login: serial, player, generation, kick, late };
            self.send(&holder, Control::Recall(recall));
        }
    }

    /// The record is on a slow link, so its search begins afresh. `force` would lose its last save.
    pub(crate) fn handle_coming(&mut self, serial: Serial) {
        let is_searching = |login: &&mut Login| login.search.as_ref().is_some_and(|it| !it.expired);
        if let Some(login) = self.logins.all.get_mut(&serial).filter(is_searching) {
            login.deadline = self.now.mono + self.settings.timeouts.recall;
        }
    }

    pub(crate) fn pursue_login(&mut self, serial: Serial) {
        let line_stands = self.logins.moved + self.settings.timeouts.handshake;
        let extended = self.extended_vault_deadline(Lane::Records);
        let Some(login) = self.logins.all.get_mut(&serial) else {
            return;
        };
        if let Some(later) = extended.filter(|_| self.now.mono >= login.deadline) {
            login.deadline = later;
        }
        let in_line_until = login.deadline.max(line_stands);
        if login.turn.is_some() && self.now.mono < in_line_until {
            return self.timers.set(Timer::Login(serial), in_line_until);
        }
        if self.now.mono < login.deadline {
            return self.ask_for_record(serial);
        }
        match &mut login.search {
            Some(search) if !search.expired => {
                search.expired = true;
                if login.force {
                    login.application.force = Some(search.generation);
                    self.counters.forced_logins += 1;
                }
                login.deadline = self.now.mono + self.settings.timeouts.handshake;
                self.logins.leave_line(serial);
                self.ask_for_record(serial);
            }
            _ => self.fail_login(serial, self.vault_unreachable()),
        }
    }

    pub(crate) fn handle_occupied(&mut self, serial: Serial, world: &WorldName) {
        let message = format!("the player is in {world}; log in with `kick` to take over");
        self.fail_login(serial, Code::AlreadyOnline.because(message).with("world", world));
    }

    fn take_login(&mut self, serial: Serial) -> Option<Login> {
        self.timers.cancel(&Timer::Login(serial));
        self.logins.leave_line(serial);
        self.logins.all.remove(&serial)
    }

    pub(crate) fn handle_refusal(&mut self, serial: Serial, failure: Failure) {
        self.logins.note_answer(self.now.mono, serial);
        self.fail_login(serial, failure);
    }

    fn fail_login(&mut self, serial: Serial, failure: Failure) {
        if let Some(login) = self.take_login(serial) {
            self.fail(&login.caller, failure);
        }
    }

    /// The vault's grant has come. If the login has been given up, the record goes back.
    pub(super) fn complete_login(&mut self, serial: Serial, mut record: Record) {
        self.logins.note_answer(self.now.mono, serial);
        if let Some(login) = self.logins.all.get(&serial)
            && let Err(failure) = self.check_login_world(login.caller.conn, &login.world)
        {
            self.fail_login(serial, failure);
        }
        let hosted = self.logins.all.get(&serial).and_then(|login| self.hosted.get(&login.world));
        let Some((world, is_place)) = hosted.map(|h| (h.name.clone(), h.terms.is_place())) else {
            self.return_to_vault(record);
            return;
        };
        self.supersede(&record.player);
        let granted = (record.last.clone(), record.recovered, record.saves);
        let (player, gifts) = (record.player.clone(), self.open_gifts_in(&mut record));
        if let Some(login) = self.take_login(serial) {
            self.reply(&login.caller, &Player::new(&record, &world));
        }
        if std::mem::take(&mut record.recovered) {
            let saved_at = record.saved_at.0;
            self.warn(format!("player {player} has gone back to the save of {saved_at}"));
        }
        if is_place {
            record.place(&world, Position::default());
        }
        let has_changed = granted != (record.last.clone(), record.recovered, record.saves);
        record.saves = record.saves.saturating_add(has_changed.into());
        self.hold(record, Custody::World(world), 0);
        if has_changed {
            self.keep([(&player, 0)]);
        }
        self.tell_gifts(&player, &gifts);
        self.counters.logins += 1;
    }

    pub(crate) fn repeat_logins(&mut self) {
        for serial in Vec::from_iter(self.logins.asked.values().copied()) {
            self.send_login(serial);
        }
    }

    /// The vault has gone. A record cannot come home meanwhile, so a search's failure would prove
    /// nothing, and must not lead to `force`. Each begins afresh if the vault is back in time.
    pub(crate) fn interrupt_logins(&mut self) {
        let deadline = self.now.mono + self.settings.timeouts.handshake;
        for serial in keys_where(&self.logins.all, |login| login.search.is_some()) {
            self.logins.all.entry(serial).and_modify(|login| {
                (login.search, login.application.force, login.deadline) = (None, None, deadline);
            });
            self.ask_for_record(serial);
        }
    }

    pub(crate) fn cancel_logins(&mut self, world: &WorldName) {
        for serial in keys_where(&self.logins.all, |login| login.world == *world) {
            self.fail_login(serial, Code::NoSuchWorld.because(format!("{world} has closed")));
        }
    }

    pub(crate) fn abandon_logins(&mut self, conn: ConnId) {
        for serial in keys_where(&self.logins.all, |login| login.caller.conn == conn) {
            self.take_login(serial);
        }
    }
}

fn unreachable_player(login: &Login, holder: Option<&NodeName>, saved_at: UnixMs) -> Failure {
    let player = &login.application.player;
    let message = match holder {
        None => format!("player {player} may be on a node that has yet to be upgraded; start it"),
        Some(node) if login.force => {
            format!("player {player} is on {node}, which is up and has not let them go; try again")
        }
        Some(node) => format!(
            "player {player} is on {node}, which does not answer; try again later, or log in with \
             `force` to go on from the save of `saved_at`. If {node} is gone for good, run \
             `zonemesh peer forget {node}`"
        ),
    };
    Code::PlayerUnreachable.because(message).with("saved_at", saved_at)
}
