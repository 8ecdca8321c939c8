//! A node, as its driver sees it. It has no rule of its own: it hands each input to the context or to
//! the part that it is for, and then lets the parts hear of what that has caused.

mod parts;
mod reading;
mod routing;

use self::parts::Parts;
pub(crate) use self::parts::{AnyPacket, AnyTimer};
pub use self::routing::{DIALECT, command_names, is_change, schema};
use crate::context::{Context, SessionPacket};
use crate::cupid::{Answer, Poller};
use crate::model::{Moment, NodeName, Now};
use crate::part::NodeEvent;
use crate::stored::Stored;
use crate::wire::publishing::PublishReader;
use crate::wire::status::Status;
use crate::{Input, Origin, Output, Settings};

/// The driver hands in whatever has happened, with `handle` and `handle_timeout`, then calls
/// `poll_output` until it gives nothing, and sleeps until the next input or `poll_timeout`.
/// The more it hands in at once, the more shares one commit and one write to a socket.
pub struct Node {
    cx: Context,
    parts: Parts,
    publish_reader: PublishReader,
    /// Something has happened since the last flush.
    needs_flush: bool,
}

impl Node {
    /// `seed` is secret and random: tickets and nonces come from it. `boot` names this boot of
    /// the host: the driver's monotonic time must run on through all processes of one boot.
    pub fn new(
        settings: Settings,
        mut stored: Stored,
        seed: [u8; 32],
        boot: &str,
        now: Now,
    ) -> Self {
        let cx = Context::new(settings, &mut stored, seed, boot, now);
        let (parts, publish_reader) = Default::default();
        let mut node = Self { cx, parts, publish_reader, needs_flush: true };
        node.parts.restore(&mut node.cx, &mut stored);
        node.announce(NodeEvent::Started);
        node.open_session(&node.cx.name());
        node.settle();
        node
    }

    pub fn handle(&mut self, now: Now, input: Input) {
        self.keep_time(now);
        self.needs_flush = true;
        let (cx, parts) = (&mut self.cx, &mut self.parts);
        match input {
            Input::Opened { conn, origin } => {
                cx.handle_opened(conn, &origin);
                if let Origin::Dialled(peer) = origin {
                    parts.links().0.begin_sign_in(cx, conn, peer);
                }
            }
            Input::Spare { conn } => cx.handle_spare(conn),
            Input::Received { conn, bytes } => {
                cx.conns.receive(cx.now.mono, conn, bytes);
                self.read(conn);
            }
            Input::Sent { conn, bytes } => cx.conns.handle_sent(cx.now.mono, conn, bytes),
            Input::Ended { conn, cause } => {
                cx.conns.note_end(conn, cause);
                self.read(conn);
            }
            Input::DialFailed { peer, reason } => parts.links().0.dial_failed(cx, &peer, reason),
            Input::Committed => cx.handle_committed(),
            Input::DiskSpace(space) => {
                cx.handle_disk_space(space);
                parts.vault_link().0.handle_disk_space(cx, space);
            }
            Input::Failed(what, failure) => cx.count_failure(what, &failure),
            Input::Replica(output) => parts.vault_link().0.handle_replica(cx, output),
            Input::Stop => parts.vault_link().0.prepare_to_stop(cx),
            Input::Vault(report) => parts.vault_link().0.handle_vault_report(cx, report),
            Input::VaultInDoubt(report) => parts.vault_link().0.handle_doubtful_report(cx, report),
            Input::VaultAway(trouble) => parts.vault_link().0.handle_vault_away(cx, trouble),
            Input::Process(report) => {
                let (instances, mut uses) = parts.instances();
                instances.handle_process_report(cx, &mut uses, report);
            }
            Input::Reload(settings) => {
                cx.settings = *settings;
                cx.emit(NodeEvent::Reloaded);
            }
            Input::Reloaded { request, outcome } => {
                parts.zones().0.answer_reload(cx, request, outcome)
            }
        }
        self.settle();
    }

    pub fn handle_timeout(&mut self, now: Now) {
        self.keep_time(now);
        while let Some(timer) = self.cx.timers.pop_due(self.cx.now.mono) {
            self.needs_flush = true;
            self.parts.on_timer(&mut self.cx, timer);
            self.settle();
        }
    }

    pub fn poll_output(&mut self) -> Option<Output> {
        if !self.cx.has_output() && std::mem::take(&mut self.needs_flush) {
            self.resume_reading();
            self.announce(NodeEvent::Flush);
            self.settle();
            self.parts.links().0.flush_streams(&mut self.cx);
            self.cx.flush();
        }
        self.cx.poll_output()
    }

    pub fn poll_timeout(&self) -> Option<Moment> {
        self.cx.next_timeout()
    }

    /// What `mesh-status` replies.
    pub fn status(&self) -> Status {
        self.parts.report(&self.cx)
    }

    /// How often each thing has happened since the start, by the names that `mesh-status` uses.
    pub fn counters(&self) -> impl Iterator<Item = (&'static str, u64)> + use<> {
        self.cx.counters.iter()
    }

    pub fn handle_cupid_poll(&mut self, now: Now, poller: Poller) -> Answer {
        self.keep_time(now);
        let (matchmaker, uses) = self.parts.matchmaker();
        matchmaker.handle_cupid_poll(&mut self.cx, &uses, poller)
    }

    pub fn handle_cupid_cancel(&mut self, poller: &Poller) {
        self.parts.matchmaker().0.handle_cupid_cancel(poller);
    }

    /// Why Cupid ports are not open, for `status`.
    pub fn handle_cupid_troubles(&mut self, troubles: Vec<String>) {
        self.parts.matchmaker().0.handle_cupid_troubles(troubles);
    }

    fn keep_time(&mut self, now: Now) {
        self.needs_flush |= self.cx.keep_time(now);
        self.handle_events();
    }

    fn handle_events(&mut self) {
        self.parts.handle_events(&mut self.cx);
    }

    fn announce(&mut self, event: NodeEvent) {
        self.cx.emit(event);
        self.handle_events();
    }

    /// Ends the handling of one input or request. Packets that this node has sent to itself are
    /// handled on the spot, and may bring more.
    fn settle(&mut self) {
        loop {
            self.handle_events();
            match self.cx.pass_gate() {
                Some(packet) => self.handle_packet(&self.cx.name(), packet),
                None if self.cx.has_events() => {}
                None => return,
            }
        }
    }

    /// A session opens with a snapshot, to which every part adds what this node is the one writer of.
    fn open_session(&mut self, node: &NodeName) {
        self.cx.open_session(node.clone());
        self.handle_events();
        self.cx.send(node, SessionPacket::Ready {});
    }

    fn handle_packet(&mut self, from: &NodeName, packet: AnyPacket) {
        let (cx, parts) = (&mut self.cx, &mut self.parts);
        if !cx.members.has(from) {
            return;
        }
        match parts.on_packet(cx, from, packet) {
            None => {}
            Some(SessionPacket::Profile(profile)) => cx.handle_profile(from, profile),
            Some(SessionPacket::Ready {}) => cx.handle_ready(from),
            Some(SessionPacket::Sync(serial)) => {
                cx.send_at_once(from, SessionPacket::Synced(serial))
            }
            Some(SessionPacket::Synced(serial)) => cx.handle_synced(from, serial),
            Some(SessionPacket::ToVault(question)) => {
                parts.vault_link().0.hand_to_vault(cx, from, question)
            }
            Some(SessionPacket::FromVault(answer)) => cx.handle_vault_answer(from, answer),
        }
        self.handle_events();
    }
}
