//! Carrying events to the readers of a channel, here and on other nodes.
//!
//! An event is encoded once by the node where it is published, and goes only to the nodes that
//! subscribe. Each of those adds `channel` and `seq`, once for all its readers. Channels are keyed
//! by their folded names.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bytes::{Bytes, BytesMut};

use super::replay::{Replay, Run};
use crate::conn::Stall;
use crate::model::{ChannelName, Moment, NodeName, UnixMs};
use crate::movement::is_feed;
use crate::stream::Packets;
use crate::wire::event::{Event, Gap};
use crate::wire::packet::{self, KEPT_BYTES, event_json, put_event, to_json};
use crate::wire::{FrameCodec, put_frame};
use crate::{ConnId, Node, maps};

/// How many values of `seq` one write to the store reserves.
const SEQ_BLOCK: u64 = 1 << 32;

/// More than a `seq` and a frame add to an event.
const STAMP_BYTES: usize = 32;

/// A channel that has readers on this node, or has had until lately.
#[derive(Debug)]
pub(super) struct Channel {
    /// As first written here.
    pub name: ChannelName,
    /// What stands between an event's own fields and its `seq`.
    label: String,
    pub readers: BTreeSet<ConnId>,
    /// Every event after this one can be replayed.
    pub floor: u64,
    /// The other nodes have been told of it, and waited for.
    pub confirmed: bool,
    /// The peers that knew of it by then, and have not restarted since.
    pub aware: BTreeSet<NodeName>,
    /// Until when a reader whose connection has ended may come back for what it missed.
    pub kept_until: Moment,
}

impl Channel {
    pub fn new(name: ChannelName, floor: u64) -> Self {
        Self {
            label: format!(r#","channel":{},"seq":"#, to_json(&name)),
            confirmed: is_local(name.folded()),
            name,
            readers: BTreeSet::new(),
            aware: BTreeSet::new(),
            floor,
            kept_until: Moment::default(),
        }
    }

    /// The parts of an event's frame on this channel.
    pub fn stamped<'a>(&'a self, event: &'a [u8], seq: &'a str) -> [&'a [u8]; 4] {
        let open = event.strip_suffix(b"}").unwrap_or(event);
        [open, self.label.as_bytes(), seq.as_bytes(), b"}"]
    }
}

/// Whether every node makes this channel's events itself, from what it is told anyway.
pub(super) fn is_local(channel: &str) -> bool {
    matches!(channel, "$nodes" | "$worlds" | "$players") || channel.starts_with(maps::CHANNEL)
}

#[derive(Debug, Default)]
pub(crate) struct Channels {
    pub(super) here: BTreeMap<Arc<str>, Channel>,
    /// The peers that subscribe to each channel. One that is down stays, so that chat waits for it.
    pub(super) elsewhere: BTreeMap<Arc<str>, BTreeSet<NodeName>>,
    /// For each peer whose snapshot is coming in: its earlier channels that it has not named yet.
    pub(super) unconfirmed: BTreeMap<NodeName, BTreeSet<Arc<str>>>,
    pub(super) replay: Replay,
    /// The last `seq` given out.
    pub(super) seq: u64,
    /// Room for the event in hand, and for its channel's frame.
    event: Vec<u8>,
    address: BytesMut,
}

impl Channels {
    /// The folded names of this node's channels that start with `prefix`.
    pub fn starting_with(&self, prefix: &str) -> Vec<Arc<str>> {
        self.here.keys().filter(|channel| channel.starts_with(prefix)).cloned().collect()
    }

    /// `seq` goes on from the store's ceiling, or from the clock if the store is new.
    pub fn new(seq_ceiling: u64, now: UnixMs) -> Self {
        const LATEST_CLOCK_MS: u64 = 1 << 42;
        Self { seq: seq_ceiling.max(now.0.min(LATEST_CLOCK_MS) * 1000), ..Self::default() }
    }

    pub fn is_read_here(&self, channel: &str) -> bool {
        self.here.contains_key(channel)
    }

    pub fn readers(&self, channel: &str) -> impl Iterator<Item = ConnId> + use<'_> {
        self.here.get(channel).into_iter().flat_map(|channel| channel.readers.iter().copied())
    }

    pub fn peers(&self, channel: &str) -> impl Iterator<Item = &NodeName> + use<'_> {
        self.elsewhere.get(channel).into_iter().flatten()
    }

    /// Gives an event its `seq`, and frames it without keeping it for a replay.
    pub fn stamp(&mut self, channel: &str, event: &str) -> Bytes {
        self.seq += 1;
        let mut digits = itoa::Buffer::new();
        let (channel, seq) = (self.here.get(channel), digits.format(self.seq));
        channel.map_or_else(Bytes::new, |here| packet::frame(&here.stamped(event.as_bytes(), seq)))
    }
}

impl Node {
    /// Keeps the stored ceiling far ahead, so that giving out a `seq` never waits for the disk.
    pub(crate) fn reserve_seqs(&mut self) {
        if self.channels.seq + SEQ_BLOCK / 2 > self.meta.seq_ceiling {
            self.meta.seq_ceiling = self.channels.seq + SEQ_BLOCK;
            self.write_meta();
        }
    }

    /// Sends an event to every subscriber in the mesh. If any cannot keep up for the moment, the
    /// connection that it came from is not read until they can.
    pub(super) fn spread(&mut self, from: ConnId, channel: &ChannelName, event: &impl Event) {
        self.counters.messages += 1;
        if self.fan_out(channel, event) {
            self.conns.stall(from, Stall::Chat(channel.clone()));
        }
    }

    /// Sends an event to every subscriber in the mesh, and says whether any cannot keep up.
    pub(crate) fn fan_out(&mut self, channel: &ChannelName, event: &impl Event) -> bool {
        let (now, key) = (self.now.mono, channel.folded());
        let mut json = std::mem::take(&mut self.channels.event);
        put_event(&mut json, event);
        let mut congested = self.deliver(key, [&json[..]]).is_some();
        if let Some(nodes) = self.channels.elsewhere.get(key) {
            let address = &mut self.channels.address;
            address.clear();
            put_frame(address, &[key.as_bytes()]);
            for node in nodes {
                if let Some(stream) = self.peers.stream(node) {
                    stream.push_chat(now, &[address, &json]);
                    congested |= stream.is_congested(now);
                }
            }
        }
        json.clear();
        json.shrink_to(KEPT_BYTES);
        self.channels.event = json;
        congested
    }

    /// Tells a peer that it gets the channel's events from here on.
    pub(super) fn mark_start(&mut self, to: &NodeName, channel: &str) {
        let mut address = BytesMut::new();
        put_frame(&mut address, &[channel.as_bytes()]);
        if let Some(stream) = self.peers.stream(to) {
            stream.push_chat(self.now.mono, &[&address]);
        }
    }

    /// Takes packets of a chat lane. Each is a frame with the channel, and then the event, or nothing
    /// to mark the channel's start. Returns a channel of which a reader is behind.
    pub(crate) fn receive_chat(&mut self, node: &NodeName, packets: &Packets) -> Option<Arc<str>> {
        let packets = Vec::from_iter(packets.iter().filter_map(|packet| {
            let (channel, size) = FrameCodec::split(packet).next()?;
            Some((channel, &packet[size..]))
        }));
        let mut behind = None;
        for run in packets.chunk_by(|a, b| a.0 == b.0 && !a.1.is_empty() && !b.1.is_empty()) {
            let Ok(channel) = str::from_utf8(run[0].0) else { continue };
            let is_surprised = |here: &Channel| here.confirmed && !here.aware.contains(node);
            if !run[0].1.is_empty() {
                behind = self.deliver(channel, run.iter().map(|(_, event)| *event)).or(behind);
            } else if self.channels.here.get(channel).is_some_and(is_surprised) {
                self.counters.gaps += 1;
                self.notify(channel, &Gap { node });
            }
        }
        behind
    }

    /// Gives events to the readers on this node, which share one copy of them. Returns the channel if
    /// one of those is behind.
    fn deliver<'a>(
        &mut self,
        channel: &str,
        events: impl IntoIterator<Item = &'a [u8], IntoIter: Clone>,
    ) -> Option<Arc<str>> {
        let Channels { here, replay, seq, .. } = &mut self.channels;
        let (key, channel) = here.get_key_value(channel)?;
        let (events, first) = (events.into_iter(), *seq + 1);
        let sizes = events.clone().map(|event| event.len() + channel.label.len() + STAMP_BYTES);
        let frames = replay.room(sizes.sum());
        for event in events {
            *seq += 1;
            put_frame(frames, &channel.stamped(event, itoa::Buffer::new().format(*seq)));
        }
        let frames = frames.split().freeze();
        let mut behind = false;
        for reader in &channel.readers {
            behind |= self.conns.send_chat(self.now.mono, *reader, &frames);
        }
        let behind = behind.then(|| key.clone());
        replay.keep(Run { channel: key.clone(), seqs: first..*seq + 1, frames });
        while let Some(dropped) = replay.pop_excess() {
            if let Some(channel) = here.get_mut(&dropped.channel) {
                channel.floor = channel.floor.max(dropped.seqs.end - 1);
            }
        }
        behind
    }

    /// Publishes on one of the channels that each node feeds by itself.
    pub(crate) fn notify(&mut self, channel: &str, event: &impl Event) {
        if self.channels.here.contains_key(channel) {
            self.deliver(channel, [event_json(event).as_bytes()]);
        }
    }

    /// Chat from `node` may have been lost, and nobody knows on which channels.
    pub(crate) fn announce_gap(&mut self, node: &NodeName) {
        let channels = self.channels.here.keys().filter(|key| !is_local(key) && !is_feed(key));
        for channel in channels.cloned().collect::<Vec<_>>() {
            self.counters.gaps += 1;
            self.notify(&channel, &Gap { node });
        }
    }

    pub(crate) fn has_reader_behind(&self, channel: &str) -> bool {
        self.channels.readers(channel).any(|reader| self.conns.holds_back(self.now.mono, reader))
    }

    pub(crate) fn is_congested(&self, channel: &ChannelName) -> bool {
        let mut peers =
            self.channels.peers(channel.folded()).filter_map(|node| self.peers.get(node));
        peers.any(|peer| peer.stream.is_congested(self.now.mono))
            || self.has_reader_behind(channel.folded())
    }
}
