//! Requests that read a map, and wait if the cache lacks a piece of it.
//!
//! Such a request is simply tried again when its pieces have come, so it has changed nothing until
//! then. Those about one player keep their order, and a handoff keeps its players from changing.

use std::collections::{BTreeMap, BTreeSet};

use super::cache::Trust;
use super::passage::Journey;
use super::{MapQuestion, Piece};
use crate::game::course::Course;
use crate::game::map::{Fault, MapName};
use crate::model::limits::{MAP_FETCHES, named};
use crate::model::{Epoch, Moment, PlayerId};
use crate::movement::Proposal;
use crate::stored::Serial;
use crate::stream::Lane;
use crate::timers::Timer;
use crate::vault::Question;
use crate::wire::Failure;
use crate::wire::map::{MapView, no_such_map};
use crate::zone::{Caller, Handled};
use crate::{ConnId, Node};

/// What a waiting request is reckoned to take, and again each piece that it waits for.
const OVERHEAD_BYTES: usize = 256;

#[derive(Debug)]
pub(super) enum Read {
    View(MapView),
    Info(MapName),
    Journey(Journey),
    Course(Proposal),
}

impl Read {
    fn player(&self) -> Option<&PlayerId> {
        match self {
            Self::View(_) | Self::Info(_) => None,
            Self::Journey(journey) => journey.player(),
            Self::Course(proposal) => Some(&proposal.player),
        }
    }

    fn records(&self) -> Vec<(PlayerId, Epoch)> {
        match self {
            Self::Journey(journey) => journey.records(),
            Self::View(_) | Self::Info(_) | Self::Course(_) => Vec::new(),
        }
    }

    fn size(&self) -> usize {
        match self {
            Self::View(_) | Self::Info(_) => 0,
            Self::Journey(journey) => journey.size(),
            Self::Course(proposal) => match proposal.course() {
                Course::Line(_) => 0,
                Course::Curve(curve) => size_of_val(curve.points()),
            },
        }
    }
}

/// Why a read has no result.
#[derive(Debug)]
pub(super) enum Snag {
    Refused(Failure),
    Lacks(BTreeSet<Piece>),
}

impl From<Failure> for Snag {
    fn from(failure: Failure) -> Self {
        Self::Refused(failure)
    }
}

impl From<Fault> for Snag {
    fn from(fault: Fault) -> Self {
        Self::Refused(fault.into())
    }
}

/// A read that cannot go on without these pieces.
type Stuck = (Read, BTreeSet<Piece>);

#[derive(Debug)]
pub(super) struct Reader {
    caller: Caller,
    read: Read,
    lacks: BTreeSet<Piece>,
    size: usize,
}

#[derive(Debug, Default)]
pub(super) struct Waiting {
    readers: BTreeMap<Serial, Reader>,
    by_piece: BTreeMap<Piece, BTreeSet<Serial>>,
    by_player: BTreeSet<(PlayerId, Serial)>,
    by_record: BTreeSet<((PlayerId, Epoch), Serial)>,
    /// The pieces that the vault has been asked for, and when.
    asked: BTreeMap<Piece, Moment>,
    bytes: usize,
}

impl Waiting {
    pub fn of_connection(&self, conn: ConnId) -> Vec<Serial> {
        let readers = self.readers.iter().filter(|(_, reader)| reader.caller.conn == conn);
        readers.map(|(serial, _)| *serial).collect()
    }

    fn insert(&mut self, serial: Serial, caller: Caller, (read, lacks): Stuck) {
        for piece in &lacks {
            self.by_piece.entry(piece.clone()).or_default().insert(serial);
        }
        self.by_player.extend(read.player().map(|player| (player.clone(), serial)));
        self.by_record.extend(read.records().into_iter().map(|record| (record, serial)));
        let size = read.size() + OVERHEAD_BYTES * (1 + lacks.len());
        self.bytes += size;
        self.readers.insert(serial, Reader { caller, read, lacks, size });
    }

    fn remove(&mut self, serial: Serial) -> Option<Reader> {
        let reader = self.readers.remove(&serial)?;
        for piece in &reader.lacks {
            let readers = self.by_piece.get_mut(piece);
            if readers.is_some_and(|readers| readers.remove(&serial) && readers.is_empty()) {
                self.by_piece.remove(piece);
            }
        }
        if let Some(player) = reader.read.player() {
            self.by_player.remove(&(player.clone(), serial));
        }
        for record in reader.read.records() {
            self.by_record.remove(&(record, serial));
        }
        self.bytes -= reader.size;
        Some(reader)
    }

    /// What the last earlier request about the same player waits for.
    fn ahead_of(&self, serial: Serial, read: &Read) -> Option<BTreeSet<Piece>> {
        let player = read.player()?;
        let (of, earlier) = self.by_player.range(..(player.clone(), serial)).next_back()?;
        self.readers.get(earlier).filter(|_| of == player).map(|reader| reader.lacks.clone())
    }
}

impl Node {
    /// Whether a handoff of that record waits for a map.
    pub(crate) fn is_setting_out(&self, player: &PlayerId, epoch: Epoch) -> bool {
        let (waiting, record) = (&self.maps.waiting.by_record, (player.clone(), epoch));
        waiting.range((record.clone(), Serial(0))..).next().is_some_and(|(next, _)| *next == record)
    }

    pub(super) fn read_map(&mut self, caller: &Caller, read: Read) -> Handled {
        let serial = self.serial();
        if let Some(stuck) = self.attempt_in_turn(serial, caller, read)? {
            self.need_vault()?;
            let bytes = self.maps.waiting.bytes + stuck.0.size();
            Failure::check_count("bytes that wait for a map", bytes, named::REQUEST_BACKLOG_BYTES)?;
            self.maps.waiting.insert(serial, caller.clone(), stuck);
            self.set_timer(Timer::MapReader(serial), self.settings.timeouts.handshake);
            self.fetch_pieces();
        }
        Ok(())
    }

    fn attempt_in_turn(
        &mut self,
        serial: Serial,
        caller: &Caller,
        read: Read,
    ) -> Result<Option<Stuck>, Failure> {
        let trust = if self.vault.is_open() { Trust::Current } else { Trust::Stale };
        match self.maps.waiting.ahead_of(serial, &read) {
            Some(lacks) if trust == Trust::Current => Ok(Some((read, lacks))),
            _ => self.attempt(caller, read, trust),
        }
    }

    fn attempt(
        &mut self,
        caller: &Caller,
        read: Read,
        trust: Trust,
    ) -> Result<Option<Stuck>, Failure> {
        let (read, snag) = match read {
            Read::View(d) => match self.view(&d, trust) {
                Ok(view) => return self.reply_with(caller, &view),
                Err(snag) => (Read::View(d), snag),
            },
            Read::Info(map) => match self.describe_map(&map, trust) {
                Ok(info) => return self.reply_with(caller, &info),
                Err(snag) => (Read::Info(map), snag),
            },
            Read::Journey(journey) => match self.destination(&journey, trust) {
                Ok(world) => return self.set_out(caller, journey, world).map(|()| None),
                Err(snag) => (Read::Journey(journey), snag),
            },
            Read::Course(proposal) => match self.check_way(&proposal, trust) {
                Ok(()) => return self.accept_course(caller, proposal).map(|()| None),
                Err(snag) => (Read::Course(proposal), snag),
            },
        };
        match snag {
            Snag::Refused(failure) => Err(failure),
            Snag::Lacks(pieces) => Ok(Some((read, pieces))),
        }
    }

    fn reply_with(
        &mut self,
        caller: &Caller,
        fields: &impl serde::Serialize,
    ) -> Result<Option<Stuck>, Failure> {
        self.reply(caller, fields);
        Ok(None)
    }

    /// Asks for a few pieces at a time, so that the answers cannot fill the vault's lane.
    fn fetch_pieces(&mut self) {
        if !self.vault.is_open() {
            return;
        }
        let (now, patience) = (self.now.mono, self.settings.timeouts.handshake);
        let is_link_slow = self.extended_vault_deadline(Lane::Data).is_some();
        let Waiting { readers, asked, .. } = &mut self.maps.waiting;
        // A vault that is swamped drops questions.
        asked.retain(|_, since| is_link_slow || now.since(*since) < patience);
        let mut fetches = Vec::new();
        for piece in readers.values().take(8 * MAP_FETCHES).flat_map(|reader| &reader.lacks) {
            if asked.len() >= MAP_FETCHES {
                break;
            } else if !asked.contains_key(piece) {
                asked.insert(piece.clone(), now);
                fetches.push(Question::Map(MapQuestion::Fetch(piece.clone())));
            }
        }
        fetches.into_iter().for_each(|fetch| self.ask_vault(fetch));
    }

    /// A piece has come, or word that its map does not exist.
    pub(super) fn handle_piece(&mut self, piece: &Piece, exists: bool) {
        self.maps.waiting.asked.remove(piece);
        for serial in self.maps.waiting.by_piece.remove(piece).unwrap_or_default() {
            let Some(reader) = self.maps.waiting.readers.get_mut(&serial) else {
                continue;
            };
            reader.lacks.remove(piece);
            if reader.lacks.is_empty() {
                self.retry_reader(serial, Some(piece).filter(|_| !exists));
            }
        }
        self.fetch_pieces();
    }

    pub(super) fn retry_map_readers(&mut self) {
        self.maps.waiting.asked.clear();
        for serial in Vec::from_iter(self.maps.waiting.readers.keys().copied()) {
            self.retry_reader(serial, None);
        }
        self.fetch_pieces();
    }

    fn retry_reader(&mut self, serial: Serial, missing: Option<&Piece>) {
        let Some(Reader { caller, read, .. }) = self.maps.waiting.remove(serial) else {
            return;
        };
        match (self.attempt_in_turn(serial, &caller, read), missing) {
            (Ok(Some((_, lacks))), Some(piece)) if lacks.contains(piece) => {
                self.fail(&caller, no_such_map(&piece.map));
            }
            (Ok(Some(stuck)), _) => return self.maps.waiting.insert(serial, caller, stuck),
            (Ok(None), _) => {}
            (Err(failure), _) => self.fail(&caller, failure),
        }
        self.timers.cancel(&Timer::MapReader(serial));
    }

    pub(super) fn take_reader(&mut self, serial: Serial) -> Option<Reader> {
        self.timers.cancel(&Timer::MapReader(serial));
        self.maps.waiting.remove(serial)
    }

    /// A vault that is too slow is treated as one that is away.
    pub(crate) fn map_reader_timed_out(&mut self, serial: Serial) {
        if let Some(Reader { caller, read, .. }) = self.take_reader(serial) {
            match self.attempt(&caller, read, Trust::Stale) {
                Ok(None) => {}
                Ok(Some(_)) => self.fail(&caller, self.vault_unreachable()),
                Err(failure) => self.fail(&caller, failure),
            }
            self.fetch_pieces();
        }
    }
}
