//! Chat arrives once and in order, or the receiver is told of the gap.
//!
//! This is judged where a zone reads, not where its node writes, since `after` takes up from the
//! last event that the zone has read.

use std::collections::{BTreeMap, BTreeSet};

use super::{Intent, Model, Request};
use crate::agenda::Ms;
use crate::metronome::Ticks;
use crate::net::Socket;
use crate::packet::Packet;

/// One zone's subscription to one channel, across all its connections.
pub struct Listener {
    zone: usize,
    channel: String,
    /// It is owed every line from this request on: those sent after it was told it has subscribed.
    owed_from: usize,
    /// The last that it has seen: what it gives as `after`.
    pub seq: u64,
    heard: BTreeSet<usize>,
    /// The last line from each connection.
    latest: BTreeMap<Socket, usize>,
    /// When it was last told of a gap, by node.
    gaps: BTreeMap<usize, Ms>,
    pub ticks: Ticks,
}

impl Listener {
    pub fn new(model: &Model, zone: usize, channel: String, seq: u64) -> Self {
        let (heard, latest, gaps) = Default::default();
        Self {
            zone,
            channel,
            owed_from: model.requests.len(),
            seq,
            heard,
            latest,
            gaps,
            ticks: Ticks::default(),
        }
    }

    pub fn hear(&mut self, model: &Model, event: &Packet) {
        let (zone, channel) = (self.zone, &self.channel);
        let seq = event.seq.expect("protocol: an event on a channel without `seq`");
        if event.from == "gap" {
            self.ticks.gap();
            self.gaps.insert(event.node.expect("protocol: a gap without `node`"), model.now);
            self.seq = seq;
            return;
        }
        let fresh_store = model.nodes[model.plan.zones[zone].host].store_lost_at.is_some();
        assert!(
            seq > self.seq || fresh_store,
            "seq-rises: z{zone} has {seq} after {} on {channel}",
            self.seq
        );
        self.seq = seq;
        if event.from == "tick" {
            return self.ticks.hear(model, event);
        }
        let Some(id) = event.line().filter(|_| !channel.starts_with('$')) else {
            return;
        };
        let line = &model.requests[id];
        assert!(self.is_on_channel(line), "chat-channel: z{zone} hears request {id} on {channel}");
        assert!(
            !line.has_failed(),
            "failure-changes-nothing: z{zone} hears request {id}, which failed"
        );
        assert!(self.heard.insert(id), "chat-once: z{zone} hears request {id} twice");
        let sender = line.attempts[0].socket;
        let before = self.latest.insert(sender, id);
        assert!(before < Some(id), "chat-in-order: z{zone} hears request {id} after {before:?}");
        for earlier in before.unwrap_or(0).max(self.owed_from)..id {
            let skipped =
                model.requests[earlier].attempts[0].socket == sender && self.misses(model, earlier);
            assert!(
                !skipped,
                "chat-or-gap: z{zone} hears request {id}, but not {earlier}, and no gap"
            );
        }
    }

    /// A line that has neither come nor been covered by a gap.
    pub fn missing(&self, model: &Model) -> Option<usize> {
        (self.owed_from..model.requests.len()).find(|&id| self.misses(model, id))
    }

    fn is_on_channel(&self, request: &Request) -> bool {
        matches!(&request.intent, Intent::Line { channel } if *channel == self.channel)
    }

    fn misses(&self, model: &Model, id: usize) -> bool {
        let line = &model.requests[id];
        let covers = |node| self.gaps.get(&node).is_some_and(|at| *at >= line.sent_at);
        line.success.is_some()
            && self.is_on_channel(line)
            && !self.heard.contains(&id)
            && !covers(line.host)
            && !covers(model.plan.zones[self.zone].host)
    }
}
