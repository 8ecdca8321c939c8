//! Who reads which channel.
//!
//! From the reply to `subscribe` on, a reader gets every event or a `gap`. A node that learns of a
//! subscription marks in its chat lane where the channel starts. Unless that node was known to be
//! in time for the reply, the mark becomes a gap: it was down or slow, or has restarted since.

use std::sync::Arc;
use std::time::Duration;

use super::channels::{Channel, Channels, is_local};
use crate::barrier::Then;
use crate::control::Control;
use crate::model::limits::named;
use crate::model::{ChannelName, NodeName};
use crate::movement::{followed_world, is_feed};
use crate::timers::Timer;
use crate::wire::Failure;
use crate::wire::event::Gap;
use crate::wire::packet::{self, event_json};
use crate::wire::reply::{Done, Subscribed};
use crate::wire::request::{Subscribe, Unsubscribe};
use crate::zone::{Caller, Handled};
use crate::{ConnId, Node};

impl Channels {
    pub fn unsubscribe_peer(&mut self, node: &NodeName, channel: &ChannelName) {
        self.remove_peer(node, channel.folded());
    }

    fn remove_peer(&mut self, node: &NodeName, channel: &str) {
        let nodes = self.elsewhere.get_mut(channel);
        if nodes.is_some_and(|nodes| nodes.remove(node) && nodes.is_empty()) {
            self.elsewhere.remove(channel);
        }
    }

    /// For a peer that has restarted, or is no longer listed.
    pub fn forget_peer(&mut self, node: &NodeName) {
        self.begin_snapshot(node);
        self.end_snapshot(node);
        for channel in self.here.values_mut() {
            channel.aware.remove(node);
        }
    }

    /// A peer has taken in the subscription.
    pub fn handle_aware(&mut self, node: &NodeName, channel: &ChannelName) {
        if let Some(channel) = self.here.get_mut(channel.folded()).filter(|c| !c.confirmed) {
            channel.aware.insert(node.clone());
        }
    }

    fn begin_snapshot(&mut self, node: &NodeName) {
        let known = self.elsewhere.iter().filter(|(_, nodes)| nodes.contains(node));
        self.unconfirmed.insert(node.clone(), known.map(|(channel, _)| channel.clone()).collect());
    }

    pub fn end_snapshot(&mut self, node: &NodeName) {
        for channel in self.unconfirmed.remove(node).unwrap_or_default() {
            self.remove_peer(node, &channel);
        }
    }
}

impl Node {
    /// Opens the exchange of subscriptions with a peer whose session has just begun.
    pub(crate) fn tell_subscriptions(&mut self, to: &NodeName) {
        self.channels.begin_snapshot(to);
        let shared = self.channels.here.iter().filter(|(key, _)| !is_local(key));
        for name in shared.map(|(_, channel)| channel.name.clone()).collect::<Vec<_>>() {
            self.send(to, Control::Subscribe(name));
        }
    }

    pub(crate) fn handle_peer_subscribe(&mut self, node: &NodeName, channel: &ChannelName) {
        let key = channel.folded();
        let is_new = self.channels.elsewhere.entry(key.into()).or_default().insert(node.clone());
        if let Some(unconfirmed) = self.channels.unconfirmed.get_mut(node) {
            unconfirmed.remove(key);
        }
        if let Some(world) = followed_world(channel) {
            self.start_feed(node, &world);
        } else if is_new {
            self.mark_start(node, key);
        }
    }

    pub(crate) fn subscribe(&mut self, caller: &Caller, d: Subscribe) -> Handled {
        Failure::check_not_blank("channel", &d.channel)?;
        let key: Arc<str> = d.channel.folded().into();
        let Some(zone) = self.conns.zone(caller.conn) else {
            return Ok(());
        };
        let is_new = !self.channels.here.contains_key(&key);
        let count = zone.channels.len() + usize::from(!zone.channels.contains(&key));
        Failure::check_count("subscriptions of this connection", count, named::SUBSCRIPTIONS)?;
        let count = self.channels.here.len() + usize::from(is_new);
        Failure::check_count("channels on this node", count, named::CHANNELS)?;

        zone.channels.insert(key.clone());
        self.timers.cancel(&Timer::Linger(key.clone()));
        if is_new && !is_local(&key) {
            self.send_to_peers(&Control::Subscribe(d.channel.clone()));
        }
        let Channels { here, seq, .. } = &mut self.channels;
        let channel = here.entry(key.clone()).or_insert_with(|| {
            // The channel's start takes a `seq`, so that any `after` from before it is below its floor.
            *seq += 1;
            Channel::new(d.channel.clone(), *seq)
        });
        channel.readers.insert(caller.conn);
        let confirmed = channel.confirmed;
        if let Some(after) = d.after {
            self.replay_to(caller.conn, &key, after);
        }
        match followed_world(&d.channel) {
            Some(world) if is_new => self.start_feed(&self.name(), &world),
            Some(world) => self.show_courses(caller.conn, &world),
            None => {}
        }
        if confirmed {
            self.confirm_subscription(caller, &d.channel);
        } else {
            self.raise_barrier(caller, Then::Subscribed(d.channel));
        }
        Ok(())
    }

    fn replay_to(&mut self, conn: ConnId, key: &str, after: u64) {
        let Channels { here, replay, seq, .. } = &self.channels;
        let Some(channel) = here.get(key) else {
            return;
        };
        let complete = (channel.floor..=*seq).contains(&after) && !is_feed(key);
        if !complete {
            self.counters.gaps += 1;
            let gap = event_json(&Gap { node: &self.settings.name });
            let frame = packet::frame(&channel.stamped(gap.as_bytes(), &channel.floor.to_string()));
            self.conns.send(self.now.mono, conn, &frame);
        }
        for frame in replay.after(key, if complete { after } else { channel.floor }) {
            self.conns.send(self.now.mono, conn, frame);
        }
    }

    /// Replies to `subscribe`.
    pub(crate) fn confirm_subscription(&mut self, caller: &Caller, channel: &ChannelName) {
        if let Some(channel) = self.channels.here.get_mut(channel.folded()) {
            channel.confirmed = true;
        }
        let seq = self.channels.seq;
        self.reply(caller, &Subscribed { seq });
    }

    pub(crate) fn unsubscribe(&mut self, caller: &Caller, d: Unsubscribe) -> Handled {
        for earlier in self.overtake_barriers(caller.conn, &Then::Subscribed(d.channel.clone())) {
            self.reply(&earlier, &Subscribed { seq: self.channels.seq });
        }
        let zone = self.conns.zone(caller.conn);
        if let Some(key) = zone.and_then(|zone| zone.channels.take(d.channel.folded())) {
            self.leave_channel(caller.conn, &key, Duration::ZERO);
        }
        self.reply(caller, &Done {});
        Ok(())
    }

    /// Takes a reader off a channel. The channel is kept for `linger` at least, for it to come back.
    pub(crate) fn leave_channel(&mut self, conn: ConnId, key: &Arc<str>, linger: Duration) {
        if let Some(channel) = self.channels.here.get_mut(key) {
            channel.readers.remove(&conn);
            channel.kept_until = channel.kept_until.max(self.now.mono + linger);
            if channel.readers.is_empty() {
                self.timers.set(Timer::Linger(key.clone()), channel.kept_until);
            }
        }
    }

    pub(crate) fn drop_channel(&mut self, key: &str) {
        if let Some(channel) = self.channels.here.remove(key).filter(|_| !is_local(key)) {
            self.movement.unfollow(&channel.name);
            self.send_to_peers(&Control::Unsubscribe(channel.name));
        }
    }
}
