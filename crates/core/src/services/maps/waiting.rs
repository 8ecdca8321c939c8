//! Reading the maps for a request, which waits if the cache lacks a piece.
//!
//! Such a request is woken when its pieces have come, and then simply reads again, so it must have
//! changed nothing until then. Those about one player keep their order.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::cache::{Cache, Trust};
use super::{Maps, Timer};
use crate::context::{Caller, Context};
use crate::game::map::Fault;
use crate::model::limits::{MAP_FETCHES, named};
use crate::model::{Moment, PlayerId};
use crate::net::stream::Lane;
use crate::stored::Serial;
use crate::vault::{MapQuestion, Piece, Question};
use crate::wire::Failure;
use crate::wire::map::no_such_map;

/// What a waiting request is reckoned to take, and again each piece that it waits for.
const OVERHEAD_BYTES: usize = 256;

/// The cache, as one reading sees it.
pub(crate) struct Snapshot<'a> {
    pub(super) cache: &'a Cache,
    pub(super) trust: Trust,
}

pub(crate) struct Reading<'a> {
    pub by: Requester<'a>,
    /// The reading waits behind earlier readings for this player.
    pub player: Option<&'a PlayerId>,
    /// What the request keeps in memory while it waits.
    pub bytes: usize,
}

#[derive(Clone, Copy)]
pub(crate) enum Requester<'a> {
    /// A new request, which is deferred only if it has to wait.
    New(&'a Caller),
    Deferred(Serial),
}

impl Requester<'_> {
    pub fn reply(self, cx: &mut Context, fields: &impl Serialize) {
        match self {
            Self::New(caller) => cx.reply(caller, fields),
            Self::Deferred(request) => cx.reply_to(request, fields),
        }
    }
}

pub(crate) enum Progress<T> {
    Done(T),
    /// The request will get [`Wake::Ready`](crate::part::Wake::Ready), and must then read again.
    Waiting(Serial),
}

/// Why a read has no result.
#[derive(Debug)]
pub(crate) enum ReadError {
    Refused(Failure),
    Lacks(BTreeSet<Piece>),
}

impl From<Failure> for ReadError {
    fn from(failure: Failure) -> Self {
        Self::Refused(failure)
    }
}

impl From<Fault> for ReadError {
    fn from(fault: Fault) -> Self {
        Self::Refused(fault.into())
    }
}

#[derive(Debug, Default)]
struct Reader {
    player: Option<PlayerId>,
    lacks: BTreeSet<Piece>,
    size: usize,
    /// A chart that it has waited for, of a map that does not exist.
    missing: Option<Piece>,
    deadline: Moment,
    is_overdue: bool,
}

#[derive(Debug, Default)]
pub(super) struct Waiting {
    readers: BTreeMap<Serial, Reader>,
    by_piece: BTreeMap<Piece, BTreeSet<Serial>>,
    by_player: BTreeSet<(PlayerId, Serial)>,
    /// The pieces that the vault has been asked for, and when.
    asked: BTreeMap<Piece, Moment>,
    bytes: usize,
}

impl Waiting {
    fn insert(
        &mut self,
        request: Serial,
        reading: &Reading,
        lacks: BTreeSet<Piece>,
        deadline: Moment,
    ) {
        for piece in &lacks {
            self.by_piece.entry(piece.clone()).or_default().insert(request);
        }
        let (player, size) =
            (reading.player.cloned(), reading.bytes + OVERHEAD_BYTES * (1 + lacks.len()));
        self.by_player.extend(player.clone().map(|player| (player, request)));
        self.bytes += size;
        self.readers.insert(request, Reader { player, lacks, size, deadline, ..Reader::default() });
    }

    fn remove(&mut self, request: Serial) -> Option<Reader> {
        let mut reader = self.readers.remove(&request)?;
        for piece in &reader.lacks {
            let readers = self.by_piece.get_mut(piece);
            if readers.is_some_and(|readers| readers.remove(&request) && readers.is_empty()) {
                self.by_piece.remove(piece);
            }
        }
        if let Some(player) = reader.player.take() {
            self.by_player.remove(&(player, request));
        }
        self.bytes -= reader.size;
        Some(reader)
    }

    /// What the last earlier request about the same player waits for.
    fn ahead_of(&self, request: Serial, player: &PlayerId) -> Option<BTreeSet<Piece>> {
        let (of, earlier) = self.by_player.range(..(player.clone(), request)).next_back()?;
        let earlier =
            self.readers.get(earlier).filter(|it| of == player && !it.lacks.is_empty())?;
        Some(earlier.lacks.clone())
    }
}

impl Maps {
    /// Runs `look` on the cache. While the vault is away or too slow, stale pieces will do.
    pub fn read<T>(
        &mut self,
        cx: &mut Context,
        reading: Reading,
        look: impl FnOnce(&Snapshot) -> Result<T, ReadError>,
    ) -> Result<Progress<T>, Failure> {
        let place = match reading.by {
            Requester::New(_) => Serial(u64::MAX),
            Requester::Deferred(request) => request,
        };
        let earlier = self.take_reader(cx, place);
        let is_overdue = earlier.as_ref().is_some_and(|reader| reader.is_overdue);
        let trust = if cx.vault.is_open() && !is_overdue { Trust::Current } else { Trust::Stale };
        let ahead = reading.player.and_then(|player| self.waiting.ahead_of(place, player));
        let outcome = match ahead.filter(|_| trust == Trust::Current) {
            Some(lacks) => Err(ReadError::Lacks(lacks)),
            None => look(&Snapshot { cache: &self.cache, trust }),
        };
        let lacks = match outcome {
            Ok(result) => return Ok(Progress::Done(result)),
            Err(ReadError::Refused(failure)) => return Err(failure),
            Err(ReadError::Lacks(pieces)) => pieces,
        };
        let (request, deadline) = match earlier {
            Some(Reader { missing: Some(piece), .. }) if lacks.contains(&piece) => {
                return Err(no_such_map(&piece.map));
            }
            Some(Reader { is_overdue: true, .. }) => return Err(cx.vault_unreachable()),
            Some(Reader { deadline, .. }) => (place, deadline),
            None => {
                (self.begin_waiting(cx, &reading)?, cx.now.mono + cx.settings.timeouts.handshake)
            }
        };
        self.waiting.insert(request, &reading, lacks, deadline);
        cx.timers.set(Timer::Reader(request), deadline);
        Ok(Progress::Waiting(request))
    }

    fn begin_waiting(&self, cx: &mut Context, reading: &Reading) -> Result<Serial, Failure> {
        cx.need_vault()?;
        let bytes = self.waiting.bytes + reading.bytes;
        Failure::check_count("bytes that wait for a map", bytes, named::REQUEST_BACKLOG_BYTES)?;
        Ok(match reading.by {
            Requester::New(caller) => cx.defer(caller),
            Requester::Deferred(request) => request,
        })
    }

    /// Asks for a few pieces at a time, so that the answers cannot fill the vault's lane.
    pub(super) fn fetch_pieces(&mut self, cx: &mut Context) {
        if !cx.vault.is_open() || self.waiting.readers.is_empty() {
            return;
        }
        let (now, patience) = (cx.now.mono, cx.settings.timeouts.handshake);
        let is_link_slow = cx.extended_vault_deadline(Lane::Data).is_some();
        let Waiting { readers, asked, .. } = &mut self.waiting;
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
        fetches.into_iter().for_each(|fetch| cx.send_to_vault(fetch));
    }

    /// A piece has come, or word that its map does not exist.
    pub(super) fn handle_piece(&mut self, cx: &mut Context, piece: &Piece, exists: bool) {
        self.waiting.asked.remove(piece);
        for request in self.waiting.by_piece.remove(piece).unwrap_or_default() {
            let reader =
                self.waiting.readers.get_mut(&request).expect("the index names readers only");
            reader.lacks.remove(piece);
            if reader.lacks.is_empty() {
                reader.missing = (!exists).then(|| piece.clone());
                cx.wake(request);
            }
        }
    }

    pub(super) fn retry_map_readers(&mut self, cx: &mut Context) {
        self.waiting.asked.clear();
        self.waiting.readers.keys().for_each(|request| cx.wake(*request));
    }

    pub(super) fn forget_reader(&mut self, cx: &mut Context, request: Serial) {
        self.take_reader(cx, request);
    }

    fn take_reader(&mut self, cx: &mut Context, request: Serial) -> Option<Reader> {
        let reader = self.waiting.remove(request)?;
        cx.timers.cancel(Timer::Reader(request));
        Some(reader)
    }

    pub(super) fn map_reader_timed_out(&mut self, cx: &mut Context, request: Serial) {
        let Some(reader) = self.waiting.readers.get_mut(&request) else { return };
        match cx.extended_vault_deadline(Lane::Data) {
            Some(later) => cx.timers.set(Timer::Reader(request), later),
            None => {
                reader.is_overdue = true;
                cx.wake(request);
            }
        }
    }
}
