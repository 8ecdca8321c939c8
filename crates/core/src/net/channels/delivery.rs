//! Carrying events to the readers of a channel, here and on other nodes.

use std::sync::Arc;

use bytes::{Bytes, BytesMut};

use super::replay::Run;
use super::{Channel, Channels, is_feed, is_local};
use crate::ConnId;
use crate::context::Context;
use crate::context::conn::Stall;
use crate::model::{ChannelName, NodeName};
use crate::net::stream::{Lane, Packets, ReceivedPackets};
use crate::wire::event::{Event, Gap};
use crate::wire::packet::{self, KEPT_BYTES, event_json, put_event};
use crate::wire::{FrameCodec, put_frame};

/// How many values of `seq` one write to the store reserves.
const SEQ_BLOCK: u64 = 1 << 32;

/// More than a `seq` and a frame add to an event.
const STAMP_BYTES: usize = 32;

impl Channels {
    /// The folded names of this node's channels that start with `prefix`.
    pub fn starting_with(&self, prefix: &str) -> Vec<Arc<str>> {
        self.here.keys().filter(|channel| channel.starts_with(prefix)).cloned().collect()
    }

    pub fn is_read_here(&self, channel: &str) -> bool {
        self.here.contains_key(channel)
    }

    pub fn readers(&self, channel: &str) -> impl Iterator<Item = ConnId> + use<'_> {
        self.here.get(channel).into_iter().flat_map(|channel| channel.readers.iter().copied())
    }

    pub fn is_reader(&self, conn: ConnId, channel: &str) -> bool {
        self.here.get(channel).is_some_and(|channel| channel.readers.contains(&conn))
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

    /// Keeps the stored ceiling far ahead, so that giving out a `seq` never waits for the disk.
    pub(super) fn reserve_seqs(&self, cx: &mut Context) {
        if self.seq + SEQ_BLOCK / 2 > cx.meta.seq_ceiling {
            cx.meta.seq_ceiling = self.seq + SEQ_BLOCK;
            cx.write_meta();
        }
    }

    /// Sends an event to every subscriber in the mesh. If any cannot keep up for the moment, the
    /// connection that it came from is not read until they can.
    pub fn spread(
        &mut self,
        cx: &mut Context,
        from: ConnId,
        channel: &ChannelName,
        event: &impl Event,
    ) {
        cx.counters.messages += 1;
        if self.fan_out(cx, channel, event) {
            cx.conns.stall(from, Stall::Chat(channel.clone()));
        }
    }

    /// Sends an event to every subscriber in the mesh, and says whether any cannot keep up.
    pub fn fan_out(&mut self, cx: &mut Context, channel: &ChannelName, event: &impl Event) -> bool {
        let (now, key) = (cx.now.mono, channel.folded());
        let mut json = std::mem::take(&mut self.event);
        put_event(&mut json, event);
        let mut congested = self.deliver(cx, key, [&json[..]]).is_some();
        if let Some(nodes) = self.elsewhere.get(key) {
            let address = &mut self.address;
            address.clear();
            put_frame(address, &[key.as_bytes()]);
            for node in nodes {
                if let Some(stream) = cx.members.stream_mut(node) {
                    stream.push_chat(now, &[address, &json]);
                    congested |= stream.is_congested(now);
                }
            }
        }
        json.clear();
        json.shrink_to(KEPT_BYTES);
        self.event = json;
        congested
    }

    /// Tells a peer that it gets the channel's events from here on.
    pub(super) fn mark_start(&self, cx: &mut Context, to: &NodeName, channel: &str) {
        let mut address = BytesMut::new();
        put_frame(&mut address, &[channel.as_bytes()]);
        if let Some(stream) = cx.members.stream_mut(to) {
            stream.push_chat(cx.now.mono, &[&address]);
        }
    }

    /// Takes packets of a chat lane. Each is a frame with the channel, and then the event, or nothing
    /// to mark the channel's start. Returns a channel of which a reader is behind.
    fn receive_packets(
        &mut self,
        cx: &mut Context,
        node: &NodeName,
        packets: &Packets,
    ) -> Option<Arc<str>> {
        let packets = Vec::from_iter(packets.iter().filter_map(|packet| {
            let (channel, size) = FrameCodec::split(packet).next()?;
            Some((channel, &packet[size..]))
        }));
        let mut behind = None;
        for run in packets.chunk_by(|a, b| a.0 == b.0 && !a.1.is_empty() && !b.1.is_empty()) {
            let Ok(channel) = str::from_utf8(run[0].0) else { continue };
            let is_surprised = |here: &Channel| here.confirmed && !here.aware.contains(node);
            if !run[0].1.is_empty() {
                behind = self.deliver(cx, channel, run.iter().map(|(_, event)| *event)).or(behind);
            } else if self.here.get(channel).is_some_and(is_surprised) {
                cx.counters.gaps += 1;
                self.notify(cx, channel, &Gap { node });
            }
        }
        behind
    }

    /// Gives events to the readers on this node, which share one copy of them. Returns the channel if
    /// one of those is behind.
    fn deliver<'a>(
        &mut self,
        cx: &mut Context,
        channel: &str,
        events: impl IntoIterator<Item = &'a [u8], IntoIter: Clone>,
    ) -> Option<Arc<str>> {
        let Channels { here, replay, seq, .. } = self;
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
            behind |= cx.conns.send_chat(cx.now.mono, *reader, &frames);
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
    pub fn notify(&mut self, cx: &mut Context, channel: &str, event: &impl Event) {
        if self.here.contains_key(channel) {
            self.deliver(cx, channel, [event_json(event).as_bytes()]);
        }
    }

    /// Chat from `node` may have been lost, and nobody knows on which channels.
    fn announce_gap(&mut self, cx: &mut Context, node: &NodeName) {
        let channels = self.here.keys().filter(|key| !is_local(key) && !is_feed(key));
        for channel in channels.cloned().collect::<Vec<_>>() {
            cx.counters.gaps += 1;
            self.notify(cx, &channel, &Gap { node });
        }
    }

    fn has_reader_behind(&self, cx: &Context, channel: &str) -> bool {
        self.readers(channel).any(|reader| cx.conns.holds_back(cx.now.mono, reader))
    }

    pub fn is_congested(&self, cx: &Context, channel: &ChannelName) -> bool {
        let mut peers = self.peers(channel.folded()).filter_map(|node| cx.members.stream(node));
        peers.any(|stream| stream.is_congested(cx.now.mono))
            || self.has_reader_behind(cx, channel.folded())
    }

    /// Takes what a peer has sent on its chat lane. If a reader here is behind, the peer is told to
    /// wait.
    pub fn receive_chat(&mut self, cx: &mut Context, from: &NodeName, delivery: &ReceivedPackets) {
        if delivery.gap {
            self.announce_gap(cx, from);
        }
        if let Some(channel) = self.receive_packets(cx, from, &delivery.packets)
            && let Some(stream) = cx.members.stream_mut(from)
        {
            stream.hold(Lane::Chat, true);
            self.held.insert(from.clone(), channel);
        }
    }

    /// Asks again for the chat of the peers whose readers here have caught up.
    pub(super) fn release_held_streams(&mut self, cx: &mut Context) {
        for (peer, channel) in std::mem::take(&mut self.held) {
            if self.has_reader_behind(cx, &channel) {
                self.held.insert(peer, channel);
                cx.recheck_pressure();
            } else if let Some(stream) = cx.members.stream_mut(&peer) {
                stream.hold(Lane::Chat, false);
            }
        }
    }
}
