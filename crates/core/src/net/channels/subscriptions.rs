//! Who reads which channel.
//!
//! From the reply to `subscribe` on, a reader gets every event or a `gap`. A node that learns of a
//! subscription marks in its chat lane where the channel starts. Unless that node was known to be
//! in time for the reply, the mark becomes a gap: it was down or slow, or has restarted since.
//!
//! Until the reply, events may be lost without a mark. So the gap of a reader who has come back with
//! `after` waits for the reply: what the zone then reloads lacks nothing.

use std::sync::Arc;
use std::time::Duration;

use super::{
    Channel, Channels, Packet, Subscribing, Timer, WATCH_CHANNEL, is_feed, is_local, watch_key,
};
use crate::ConnId;
use crate::context::{Caller, Context, Handled};
use crate::model::limits::named;
use crate::model::{ChannelName, NodeName};
use crate::part::{NodeEvent, Standalone};
use crate::picking::keys_where;
use crate::stored::Serial;
use crate::wire::Failure;
use crate::wire::event::Gap;
use crate::wire::packet::{self, event_json};
use crate::wire::reply::{Done, Subscribed};
use crate::wire::request::{Subscribe, Unsubscribe};

/// How long a `subscribe` waits for a node that is slow.
const SYNC_TIME: Duration = Duration::from_millis(2900);

impl Channels {
    pub(super) fn remove_peer(&mut self, node: &NodeName, channel: &str) {
        let nodes = self.elsewhere.get_mut(channel);
        if nodes.is_some_and(|nodes| nodes.remove(node) && nodes.is_empty()) {
            self.elsewhere.remove(channel);
        }
    }

    /// Drops the subscriptions of a peer that has restarted, or is no longer listed.
    pub(super) fn forget_peer(&mut self, node: &NodeName) {
        self.begin_snapshot(node);
        self.end_snapshot(node);
        for channel in self.here.values_mut() {
            channel.aware.remove(node);
        }
    }

    /// A peer has taken in the subscription.
    pub(super) fn handle_aware(&mut self, node: &NodeName, channel: &ChannelName) {
        if let Some(channel) = self.here.get_mut(channel.folded()).filter(|c| !c.confirmed) {
            channel.aware.insert(node.clone());
        }
    }

    fn begin_snapshot(&mut self, node: &NodeName) {
        let known = self.elsewhere.iter().filter(|(_, nodes)| nodes.contains(node));
        self.unconfirmed.insert(node.clone(), known.map(|(channel, _)| channel.clone()).collect());
    }

    pub(super) fn end_snapshot(&mut self, node: &NodeName) {
        for channel in self.unconfirmed.remove(node).unwrap_or_default() {
            self.remove_peer(node, &channel);
        }
    }

    /// Opens the exchange of subscriptions with a peer whose session has just begun.
    pub(super) fn tell_subscriptions(&mut self, cx: &mut Context, to: &NodeName) {
        self.begin_snapshot(to);
        let shared = self.here.iter().filter(|(key, _)| !is_local(key));
        for name in shared.map(|(_, channel)| channel.name.clone()).collect::<Vec<_>>() {
            cx.send(to, Packet::Subscribe(name));
        }
    }

    pub(super) fn handle_peer_subscribe(
        &mut self,
        cx: &mut Context,
        node: &NodeName,
        channel: &ChannelName,
    ) {
        let key = channel.folded();
        let is_new = self.elsewhere.entry(key.into()).or_default().insert(node.clone());
        if let Some(unconfirmed) = self.unconfirmed.get_mut(node) {
            unconfirmed.remove(key);
        }
        if is_feed(key) {
            cx.emit(NodeEvent::NodeSubscribed(node.clone(), channel.clone()));
        } else if is_new {
            self.mark_start(cx, node, key);
        }
    }

    pub(super) fn subscribe(
        &mut self,
        cx: &mut Context,
        _: &mut Standalone,
        caller: &Caller,
        d: Subscribe,
    ) -> Handled {
        Failure::check_not_blank("channel", &d.channel)?;
        let key = d.channel.folded();
        let is_new = !self.here.contains_key(key);
        let key = self.open_channel(cx, caller.conn, key.into(), &d.channel)?;
        let confirmed = self.here[&key].confirmed;
        let after = d.after.filter(|_| !confirmed && !is_feed(&key));
        if after.is_none() {
            self.add_reader(cx, caller.conn, &key, d.after);
        }
        cx.emit(match is_new {
            true => NodeEvent::NodeSubscribed(cx.name(), d.channel.clone()),
            false => NodeEvent::ZoneSubscribed(caller.conn, d.channel.clone()),
        });
        // The reply comes behind whatever those events have sent to the reader.
        let request = cx.defer(caller);
        self.subscribing
            .insert(request, Subscribing { conn: caller.conn, channel: d.channel, after });
        if confirmed {
            cx.wake(request)
        } else {
            cx.sync_peers(request, SYNC_TIME)
        }
        Ok(())
    }

    /// Makes a connection a reader of the records with a prefix.
    pub fn add_watcher(
        &mut self,
        cx: &mut Context,
        conn: ConnId,
        prefix: &str,
        after: Option<u64>,
    ) -> Handled {
        let name = ChannelName::fixed("$records");
        let key = self.open_channel(cx, conn, watch_key(prefix).into(), &name)?;
        self.add_reader(cx, conn, &key, after);
        Ok(())
    }

    /// Counts a channel among a connection's own, and makes it if it is new. Gives the key back.
    fn open_channel(
        &mut self,
        cx: &mut Context,
        conn: ConnId,
        key: Arc<str>,
        name: &ChannelName,
    ) -> Result<Arc<str>, Failure> {
        let own = self.by_reader.entry(conn).or_default();
        let is_new = !self.here.contains_key(&key);
        let count = own.len() + usize::from(!own.contains(&key));
        Failure::check_count("subscriptions of this connection", count, named::SUBSCRIPTIONS)?;
        let count = self.here.len() + usize::from(is_new);
        Failure::check_count("channels on this node", count, named::CHANNELS)?;

        own.insert(key.clone());
        cx.timers.cancel(Timer::Linger(key.clone()));
        if is_new && !is_local(&key) {
            cx.send_to_peers(Packet::Subscribe(name.clone()));
        }
        let Channels { here, seq, .. } = self;
        here.entry(key.clone()).or_insert_with(|| {
            // The channel's start takes a `seq`, so that any `after` from before it is below its floor.
            *seq += 1;
            Channel::new(&key, name.clone(), *seq)
        });
        Ok(key)
    }

    fn add_reader(&mut self, cx: &mut Context, conn: ConnId, key: &str, after: Option<u64>) {
        self.here.get_mut(key).expect("the channel is open").readers.insert(conn);
        after.into_iter().for_each(|after| self.replay_to(cx, conn, key, after));
    }

    /// The reply for a reader that gets every event from now on.
    pub fn subscribed(&self) -> Subscribed {
        Subscribed { seq: self.seq }
    }

    fn replay_to(&mut self, cx: &mut Context, conn: ConnId, key: &str, after: u64) {
        let Channels { here, replay, seq, .. } = &*self;
        let Some(channel) = here.get(key) else {
            return;
        };
        let complete = (channel.floor..=*seq).contains(&after) && !is_feed(key);
        if !complete {
            cx.counters.gaps += 1;
            let gap = event_json(&Gap { node: &cx.settings.name });
            let frame = packet::frame(&channel.stamped(gap.as_bytes(), &channel.floor.to_string()));
            cx.conns.send(cx.now.mono, conn, &frame);
        }
        for frame in replay.after(key, if complete { after } else { channel.floor }) {
            cx.conns.send(cx.now.mono, conn, frame);
        }
    }

    /// Replies to `subscribe`.
    pub(super) fn confirm_subscription(
        &mut self,
        cx: &mut Context,
        request: Serial,
        Subscribing { conn, channel, after }: Subscribing,
    ) {
        if after.is_some() {
            // The channel may have gone meanwhile, with its last reader.
            match self.open_channel(cx, conn, channel.folded().into(), &channel) {
                Ok(key) => self.add_reader(cx, conn, &key, after),
                Err(failure) => return cx.fail_request(request, failure),
            }
        }
        if let Some(channel) = self.here.get_mut(channel.folded()) {
            channel.confirmed = true;
        }
        cx.reply_to(request, &self.subscribed());
    }

    pub(super) fn unsubscribe(
        &mut self,
        cx: &mut Context,
        _: &mut Standalone,
        caller: &Caller,
        d: Unsubscribe,
    ) -> Handled {
        // A zone that acts on each reply in turn must not end up with the older request in force.
        for earlier in
            keys_where(&self.subscribing, |it| it.conn == caller.conn && it.channel == d.channel)
        {
            cx.reply_to(earlier, &self.subscribed());
        }
        self.remove_reader(cx, caller.conn, d.channel.folded());
        cx.reply(caller, &Done {});
        Ok(())
    }

    pub fn remove_reader(&mut self, cx: &mut Context, conn: ConnId, key: &str) {
        if let Some(key) = self.by_reader.get_mut(&conn).and_then(|own| own.take(key)) {
            self.leave_channel(cx, conn, &key, Duration::ZERO);
        }
    }

    /// Takes a reader off a channel. The channel is kept for `linger` at least, for it to come back.
    pub(super) fn leave_channel(
        &mut self,
        cx: &mut Context,
        conn: ConnId,
        key: &Arc<str>,
        linger: Duration,
    ) {
        if let Some(channel) = self.here.get_mut(key) {
            channel.readers.remove(&conn);
            channel.kept_until = channel.kept_until.max(cx.now.mono + linger);
            if channel.readers.is_empty() {
                cx.timers.set(Timer::Linger(key.clone()), channel.kept_until);
            }
        }
    }

    pub(super) fn drop_channel(&mut self, cx: &mut Context, key: &str) {
        let Some(channel) = self.here.remove(key) else { return };
        if let Some(prefix) = key.strip_prefix(WATCH_CHANNEL) {
            cx.emit(NodeEvent::WatchDropped(prefix.into()));
        } else if !is_local(key) {
            cx.emit(NodeEvent::ChannelDropped(channel.name.clone()));
            cx.send_to_peers(Packet::Unsubscribe(channel.name));
        }
    }
}
