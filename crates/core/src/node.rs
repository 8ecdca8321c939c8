//! A node: all its rules behind one set of verbs.
//!
//! This file holds the state and routes what happens to the module whose rule it is. Those modules
//! each add an `impl Node`, and keep their own part of the state private.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use rand_chacha::ChaCha12Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use super::barrier::Barrier;
use super::chat::{Channels, Errands};
use super::clock::Clock;
use super::conn::Conns;
use super::counters::Counters;
use super::disk::Disk;
use super::drain::Drain;
use super::failures::Failures;
use super::gate::{Effect, Gate};
use super::instances::Instances;
use super::journal::{Journal, Promises};
use super::mail::{Collection, Orders};
use super::maps::Maps;
use super::matchmaker::Matchmaker;
use super::members::Members;
use super::metronome::Metronome;
use super::movement::Movement;
use super::peers::Peers;
use super::players::{Departures, Holdings, Logins, Seats};
use super::registry::{Atlas, Calls, Hosted, Roster};
use super::stored::{Meta, Sanction, Serial, Stored, Write};
use super::timers::{Timer, Timers};
use super::vault_link::VaultLink;
use super::zone::{Receipts, Refusals, Reloads, Tracers};
use super::{ConnId, Input, Level, Output, Settings};
use crate::model::{Moment, NodeName, Now, PlayerId, RunId, WorldName};
use crate::wire::event::Direction;

const BEAT: Duration = Duration::from_secs(1);

/// The driver hands in whatever has happened, with `handle` and `handle_timeout`, then calls
/// `poll_output` until it gives nothing, and sleeps until the next input or `poll_timeout`.
/// The more it hands in at once, the more shares one commit and one write to a socket.
pub struct Node {
    pub(super) settings: Settings,
    pub(super) peers_digest: u32,
    pub(super) clock: Clock,
    /// By the node's own clock, as of the input in hand.
    pub(super) now: Now,
    pub(super) booted: Moment,
    pub(super) rng: ChaCha12Rng,
    pub(super) timers: Timers,
    pub(super) counters: Counters,
    pub(super) failures: Failures,
    pub(super) disk: Disk,
    pub(super) outputs: VecDeque<Output>,
    last_serial: Serial,
    /// Something has happened since the last flush.
    pub(super) stirred: bool,

    pub(super) gate: Gate,
    pub(super) meta: Meta,
    pub(super) journal: Journal,
    pub(super) promises: Promises,

    pub(super) conns: Conns,
    pub(super) runs: BTreeMap<RunId, ConnId>,
    pub(super) refusals: Refusals,
    pub(super) receipts: Receipts,
    pub(super) reloads: Reloads,
    pub(super) peers: Peers,
    pub(super) members: Members,
    pub(super) barriers: BTreeMap<Serial, Barrier>,
    pub(super) vault: VaultLink,
    pub(super) matchmaker: Matchmaker,
    pub(super) metronome: Metronome,
    pub(super) draining: Option<Drain>,
    pub(super) tracers: Tracers,

    pub(super) hosted: BTreeMap<WorldName, Hosted>,
    pub(super) atlas: Atlas,
    pub(super) roster: Roster,
    pub(super) calls: Calls,
    pub(super) instances: Instances,
    pub(super) maps: Maps,

    pub(super) holdings: Holdings,
    pub(super) seats: Seats,
    pub(super) logins: Logins,
    pub(super) departures: Departures,
    pub(super) collection: Collection,
    pub(super) orders: Orders,

    pub(super) channels: Channels,
    pub(super) errands: Errands,
    pub(super) movement: Movement,
    pub(super) sanctions: BTreeMap<PlayerId, Sanction>,
}

impl Node {
    /// `seed` is secret and random: tickets and nonces come from it. `boot` names this boot of
    /// the host: the driver's monotonic time must run on through all processes of one boot.
    pub fn new(settings: Settings, stored: Stored, seed: [u8; 32], boot: &str, now: Now) -> Self {
        let mut rng = ChaCha12Rng::from_seed(seed);
        let mut node = Self {
            peers_digest: settings.peers_digest(),
            clock: Clock::start(stored.meta.clock.clone(), boot, now),
            now: Now { mono: Moment::default(), wall: now.wall },
            booted: Moment::default(),
            timers: Timers::default(),
            counters: Counters::default(),
            failures: Failures::default(),
            disk: Disk::default(),
            outputs: VecDeque::new(),
            // Zones see serials, and JavaScript counts exactly only up to 2^53.
            last_serial: Serial(rng.next_u64() >> 12),
            stirred: true,
            gate: Gate::default(),
            journal: Journal::new(stored.bookmark, stored.journal, rng.next_u32()),
            promises: Promises::default(),
            conns: Conns::default(),
            runs: BTreeMap::new(),
            refusals: Refusals::default(),
            receipts: Receipts::default(),
            reloads: Reloads::default(),
            peers: Peers::new(rng.next_u64()),
            members: Members::default(),
            barriers: BTreeMap::new(),
            vault: VaultLink::default(),
            matchmaker: Matchmaker::default(),
            metronome: Metronome::default(),
            draining: None,
            tracers: Tracers::default(),
            hosted: BTreeMap::new(),
            atlas: Atlas::default(),
            roster: Roster::default(),
            calls: Calls::default(),
            instances: Instances::default(),
            maps: Maps::default(),
            holdings: Holdings::default(),
            seats: Seats::default(),
            logins: Logins::default(),
            departures: Departures::default(),
            collection: Collection::default(),
            orders: Orders::default(),
            channels: Channels::new(stored.meta.seq_ceiling, now.wall),
            errands: Errands::default(),
            movement: Movement::default(),
            sanctions: stored.sanctions,
            meta: stored.meta,
            settings,
            rng,
        };
        node.keep_time(now);
        node.store_belief();
        node.reserve_seqs();
        node.restore_drain();
        node.restore_receipts(stored.receipts);
        node.restore_worlds(stored.worlds);
        node.restore_records(stored.held, stored.passes);
        node.restore_instances(stored.instances);
        node.restore_vault_link();
        node.open_session(node.name());
        node.review_peers();
        node.review_queues();
        node.set_timer(Timer::Beat, BEAT);
        node.settle();
        node
    }

    pub fn handle(&mut self, now: Now, input: Input) {
        self.keep_time(now);
        self.stirred = true;
        match input {
            Input::Opened { conn, origin } => self.handle_opened(conn, origin),
            Input::Spare { conn } => self.handle_spare(conn),
            Input::Received { conn, bytes } => self.handle_received(conn, bytes),
            Input::Sent { conn, bytes } => self.conns.handle_sent(self.now.mono, conn, bytes),
            Input::Ended { conn, cause } => self.handle_ended(conn, cause),
            Input::DialFailed { peer, reason } => self.dial_failed(&peer, reason),
            Input::Committed => {
                self.disk.end_commit();
                self.gate.handle_committed();
                self.journal.end_commit();
            }
            Input::DiskSpace(space) => self.handle_disk_space(space),
            Input::Failed(what, failure) => self.count_failure(what, &failure),
            Input::Replica(output) => self.handle_replica(output),
            Input::Stop => self.prepare_to_stop(),
            Input::Vault(report) => self.handle_vault_report(report),
            Input::VaultInDoubt(report) => self.handle_doubtful_report(report),
            Input::VaultAway(trouble) => self.handle_vault_away(trouble),
            Input::Process(report) => self.handle_process_report(report),
            Input::Reload(settings) => self.reload(*settings),
            Input::Reloaded { request, outcome } => self.answer_reload(request, outcome),
        }
        self.settle();
    }

    pub fn handle_timeout(&mut self, now: Now) {
        self.keep_time(now);
        while let Some(timer) = self.timers.pop_due(self.now.mono) {
            self.stirred = true;
            match self.postponement(&timer) {
                Some(later) => self.timers.set(timer, later),
                None => self.fire(timer),
            }
            self.settle();
        }
    }

    pub fn poll_output(&mut self) -> Option<Output> {
        if self.outputs.is_empty() && std::mem::take(&mut self.stirred) {
            self.relieve_pressure();
            self.flush_courses();
            self.flush_streams();
            self.conns.flush(&mut self.outputs);
            if self.gate.has_commit() {
                self.journal.flush(&mut self.gate);
            }
            if let Some(writes) = self.gate.poll_commit() {
                self.journal.begin_commit();
                self.disk.begin_commit(self.now.mono);
                self.outputs.push_back(Output::Commit(writes));
            }
        }
        self.outputs.pop_front()
    }

    pub fn poll_timeout(&self) -> Option<Moment> {
        self.timers.next().map(|due| self.clock.wake_for(due))
    }

    /// How often each thing has happened since the start, by the names that `mesh-status` uses.
    pub fn counters(&self) -> impl Iterator<Item = (&'static str, u64)> + use<> {
        self.counters.iter()
    }

    fn fire(&mut self, timer: Timer) {
        match timer {
            Timer::Beat => {
                self.set_timer(Timer::Beat, BEAT);
                self.beat_streams();
                self.expire_receipts();
                self.review_stall();
                self.reserve_seqs();
                self.report_refusals();
                self.review_metronome();
                self.expire_matches();
                self.send_journal(true);
                self.journal.flush(&mut self.gate);
                self.gate.hurry();
            }
            Timer::Silence(conn) => self.check_silence(conn),
            // Waking is enough: every flush looks at the pressure.
            Timer::Pressure => {}
            Timer::Dial(peer) => self.dial(&peer),
            Timer::Advertise => self.advertise_links(),
            Timer::Acknowledge(peer) => self.peers.acknowledge(&peer),
            Timer::Unrouted(peer) => self.drop_session(&peer, "no route is left"),
            Timer::Absent(node) => self.forget_lost_worlds(&node),
            Timer::Resume(world) => self.close_world(&world, "its zone did not come back"),
            Timer::Barrier(serial) => self.lift_barrier(serial),
            Timer::Call(serial) => self.call_timed_out(serial),
            Timer::Inquiry(serial) => self.pursue_inquiry(serial),
            Timer::Ring(serial) => self.ring_timed_out(serial),
            Timer::Login(serial) => self.pursue_login(serial),
            Timer::Question(serial) => self.question_timed_out(serial),
            Timer::MapReader(serial) => self.map_reader_timed_out(serial),
            Timer::Departure(serial) => self.departure_timed_out(serial),
            Timer::Handshake(serial) => self.handshake_timed_out(serial),
            Timer::Seat(ticket) => self.expire_seat(ticket),
            Timer::Claim(ticket, serial) => self.claim_timed_out(ticket, serial),
            Timer::Evict(player) => _ = self.send_home(&player),
            Timer::Traveller(player) => self.lose_traveller(&player),
            Timer::Errand(player) => self.pursue_errands(&player),
            Timer::Replica => self.tick_replica(),
            Timer::VaultAway => self.miss_vault(),
            Timer::Matchmaker(alarm) => self.wake_matchmaker(alarm),
            Timer::Metronome => self.review_metronome(),
            Timer::Drain => self.drain_overdue(),
            Timer::Instances(alarm) => self.ring(alarm),
            Timer::Mail(timer) => self.fire_mail_timer(timer),
            Timer::Linger(channel) => self.drop_channel(&channel),
        }
    }

    /// Ends the handling of one input or request: lets through the gate all that may pass. Packets
    /// for this node itself are handled on the spot, and may bring more.
    pub(super) fn settle(&mut self) {
        loop {
            self.start_logins();
            self.send_journal(false);
            while let Some((conn, packet)) = self.conns.poll_tapped() {
                self.show_to_tracers(conn, Direction::Out, &packet);
            }
            if let Some((conn, limit)) = self.conns.poll_overflowed() {
                self.drop_slow_consumer(conn, limit);
                continue;
            }
            match self.gate.poll_effect() {
                Some(Effect::Frame(conn, frame)) => self.conns.send(self.now.mono, conn, &frame),
                Some(Effect::Close(conn)) => self.conns.close(conn, &mut self.outputs),
                Some(Effect::Control(to, session, packet)) => self.transmit(&to, session, *packet),
                Some(Effect::Replica(input)) => self.outputs.push_back(Output::Replica(input)),
                Some(Effect::MayStop) => self.outputs.push_back(Output::MayStop),
                None => return,
            }
        }
    }

    fn reload(&mut self, settings: Settings) {
        self.peers_digest = settings.peers_digest();
        self.settings = settings;
        self.review_zones();
        self.review_queues();
        self.review_instances();
        self.review_gifts();
        self.review_peers();
        self.review_terms();
        self.review_vault();
    }

    pub(super) fn name(&self) -> NodeName {
        self.settings.name.clone()
    }

    pub(super) fn serial(&mut self) -> Serial {
        self.last_serial.0 += 1;
        self.last_serial
    }

    pub(super) fn random<const BYTES: usize>(&mut self) -> [u8; BYTES] {
        let mut bytes = [0; BYTES];
        self.rng.fill_bytes(&mut bytes);
        bytes
    }

    pub(super) fn set_timer(&mut self, timer: Timer, after: Duration) {
        self.timers.set(timer, self.now.mono + after);
    }

    pub(super) fn write_meta(&mut self) {
        self.gate.write(Write::Meta(self.meta.clone()));
    }

    pub(super) fn info(&mut self, text: String) {
        let level = Level::Info;
        self.outputs.push_back(Output::Log { level, text });
    }

    pub(super) fn warn(&mut self, text: String) {
        let level = Level::Warn;
        self.outputs.push_back(Output::Log { level, text });
    }
}
