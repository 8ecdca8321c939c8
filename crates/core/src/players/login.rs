//! `login`: fetching a record from the vault, and calling it home first if it is out.
//!
//! While the vault says that a record is out, the login recalls it from every node and asks again.
//! A node that does not have it says nothing: "not here" would prove nothing, for it may be moving.
//!
//! In a storm, only some logins are with the vault, and the others wait their turn. Were all sent at
//! once, each answer would come too late, and its record would have to travel home again.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::control::{Control, Recall};
use crate::model::limits::LOGINS_AT_ONCE;
use crate::model::{Generation, Moment, NodeName, PlayerId, Position, Record, UnixMs, WorldName};
use crate::picking::keys_where;
use crate::stored::{Custody, Serial};
use crate::stream::Lane;
use crate::timers::Timer;
use crate::vault::{Application, Question};
use crate::wire::reply::Player;
use crate::wire::{Code, Failure, request};
use crate::zone::{Caller, Handled};
use crate::{ConnId, Node};

/// A record is usually just on its way home from a logout, so the first pause is short.
const FIRST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

#[derive(Debug)]
struct Login {
    caller: Caller,
    world: WorldName,
    application: Application,
    kick: bool,
    force: bool,
    deadline: Moment,
    /// A question is with the vault, or waits its turn. No other is asked meanwhile, so a slow vault
    /// gets no pile.
    asking: bool,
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
    /// Those whose first question is with the vault, and those that wait to ask theirs.
    asked: BTreeSet<Serial>,
    waiting: BTreeSet<Serial>,
    /// When the vault last answered the one that had waited longest.
    moved: Moment,
}

impl Logins {
    fn note_answer(&mut self, now: Moment, serial: Serial) {
        if self.asked.first() == Some(&serial) {
            self.moved = now;
        }
        self.asked.remove(&serial);
    }

    fn poll_turn(&mut self) -> Option<Serial> {
        let serial = (self.asked.len() < LOGINS_AT_ONCE).then(|| self.waiting.pop_first())??;
        self.asked.insert(serial);
        Some(serial)
    }

    fn is_in_line(&self, serial: Serial) -> bool {
        self.asked.contains(&serial) || self.waiting.contains(&serial)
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
                adoption: 0,
            },
            kick: d.kick == Some(true),
            force: d.force == Some(true),
            deadline: self.now.mono + self.settings.timeouts.handshake,
            asking: true,
            search: None,
        };
        self.timers.set(Timer::Login(serial), login.deadline);
        self.logins.all.insert(serial, login);
        self.logins.waiting.insert(serial);
        self.start_logins();
        Ok(())
    }

    /// Asks the vault for those whose turn has come.
    pub(crate) fn start_logins(&mut self) {
        while let Some(serial) = self.logins.poll_turn() {
            self.ask_for_record(serial);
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
        let adoption = self.adoption();
        if let Some(login) = self.logins.all.get_mut(&serial) {
            login.asking = true;
            login.application.adoption = adoption;
            self.timers.set(Timer::Login(serial), login.deadline);
            let question = Question::Login(serial, login.application.clone());
            self.ask_vault(question);
        }
    }

    pub(crate) fn handle_out(&mut self, serial: Serial, generation: Generation, saved_at: UnixMs) {
        self.logins.note_answer(self.now.mono, serial);
        let Some(login) = self.logins.all.get_mut(&serial) else {
            return;
        };
        login.asking = false;
        let search = login.search.get_or_insert_with(|| {
            login.deadline = self.now.mono + self.settings.timeouts.recall;
            Search { generation, saved_at, pause: FIRST_PAUSE, expired: false }
        });
        search.saved_at = saved_at;
        if search.expired && !login.force {
            let failure = unreachable_player(&login.application.player, saved_at);
            return self.fail_login(serial, failure);
        }
        let next = (self.now.mono + search.pause).min(login.deadline);
        search.pause = (search.pause * 2).min(LONGEST_PAUSE);
        self.timers.set(Timer::Login(serial), next);
        let late = login.deadline.since(self.now.mono) < self.settings.timeouts.recall / 2;
        let recall = login.recall(serial, generation, late);
        self.broadcast(&recall);
    }

    pub(crate) fn recall_later(&mut self, from: &NodeName, serial: Serial, later: Generation) {
        if let Some(login) = self.logins.all.get(&serial) {
            self.send(from, login.recall(serial, later, false));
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
        let in_line = self.logins.moved + self.settings.timeouts.handshake;
        let in_line = self.logins.is_in_line(serial).then_some(in_line);
        let extended = self.extended_vault_deadline(Lane::Records).max(in_line);
        let Some(login) = self.logins.all.get_mut(&serial) else {
            return;
        };
        if let Some(later) = extended.filter(|_| self.now.mono >= login.deadline) {
            login.deadline = later;
        }
        if self.now.mono < login.deadline && login.asking {
            return self.timers.set(Timer::Login(serial), login.deadline);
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
                self.ask_for_record(serial);
            }
            Some(search) if !login.asking => {
                let failure = unreachable_player(&login.application.player, search.saved_at);
                self.fail_login(serial, failure);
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
        self.logins.asked.remove(&serial);
        self.logins.waiting.remove(&serial);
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

    /// The vault's parcel has come. If the login has been given up, the record goes back.
    pub(super) fn complete_login(&mut self, serial: Serial, record: Record) {
        self.logins.note_answer(self.now.mono, serial);
        if let Some(login) = self.logins.all.get(&serial)
            && let Err(failure) = self.check_login_world(login.caller.conn, &login.world)
        {
            self.fail_login(serial, failure);
        }
        let hosted = self.logins.all.get(&serial).and_then(|login| self.hosted.get(&login.world));
        let Some((world, is_place)) = hosted.map(|h| (h.name.clone(), h.terms.is_place())) else {
            return self.return_to_vault(record);
        };
        // If a later record is here already, the next question finds that one out.
        let Some(mut record) = self.make_way(record) else {
            return self.ask_for_record(serial);
        };
        let (player, gifts) = (record.player.clone(), self.open_gifts_in(&mut record));
        if let Some(login) = self.take_login(serial) {
            self.reply(&login.caller, &Player::new(&record, &world));
        }
        if std::mem::take(&mut record.recovered) {
            let saved_at = record.saved_at.0;
            self.warn(format!("player {player} is recovered from the copy saved at {saved_at}"));
        }
        if is_place {
            record.place(&world, Position::default());
        }
        // Counted as a save, so that the vault's copy learns where the player is.
        record.saves = record.saves.saturating_add(1);
        self.copy(vec![record.clone()]);
        self.hold(record, Custody::World(world));
        self.tell_gifts(&player, &gifts);
        self.counters.logins += 1;
    }

    pub(crate) fn repeat_logins(&mut self) {
        for serial in keys_where(&self.logins.all, |_| true) {
            if !self.logins.waiting.contains(&serial) {
                self.ask_for_record(serial);
            }
        }
    }

    /// The vault has gone. A record cannot come home meanwhile, so a search's failure would prove
    /// nothing, and must not lead to `force`.
    pub(crate) fn interrupt_logins(&mut self) {
        for serial in keys_where(&self.logins.all, |login| login.search.is_some()) {
            self.fail_login(serial, self.vault_unreachable());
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

fn unreachable_player(player: &PlayerId, saved_at: UnixMs) -> Failure {
    let message = if saved_at == UnixMs::default() {
        format!(
            "the adopted vault has no copy of player {player}, and a node that may hold them has \
             not reported yet; see `zonemesh status`"
        )
    } else {
        format!(
            "the record of player {player} is out, and no node answers for it; try again later, or \
             log in with `force` to go back to the copy from `saved_at`"
        )
    };
    Code::PlayerUnreachable.because(message).with("saved_at", saved_at)
}

impl Login {
    fn recall(&self, login: Serial, generation: Generation, late: bool) -> Control {
        Control::Recall(Recall {
            login,
            player: self.application.player.clone(),
            generation,
            kick: self.kick,
            late,
        })
    }
}
