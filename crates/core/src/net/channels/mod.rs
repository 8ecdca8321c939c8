//! Channels: who reads which, and carrying each event to them once and in order.
//!
//! An event is encoded once by the node where it is published, and goes only to the nodes that
//! subscribe. Each of those adds `channel` and `seq`, once for all its readers. Channels are keyed
//! by their folded names.

mod delivery;
mod replay;
mod subscriptions;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bytes::BytesMut;
use serde::{Deserialize, Serialize};

use self::replay::Replay;
use crate::ConnId;
use crate::context::{Context, Handled};
use crate::model::{ChannelName, Moment, NodeName};
use crate::part::{Command, Ended, Networked, NodeEvent, Part, Standalone, Timed, Wake, commands};
use crate::stored::{Serial, Stored};
use crate::wire::event::{NodeDown, NodeUp, WorldDown, WorldOn, WorldUp};
use crate::wire::packet::to_json;
use crate::wire::reply::Subscribed;
use crate::wire::{Code, Failure};

/// A map's channel is this and its name.
pub(crate) const MAP_CHANNEL: &str = "$map/";
/// The channel of a world's courses is this and its name.
pub(crate) const COURSE_CHANNEL: &str = "$moves/";

/// The channel of the records with some prefix is this and the prefix. Its capital is in no folded
/// name, so `subscribe` cannot reach it.
const WATCH_CHANNEL: &str = "$Records/";

pub(crate) fn watch_key(prefix: &str) -> String {
    [WATCH_CHANNEL, prefix].concat()
}

/// Whether every node makes this channel's events itself, from what it is told anyway.
fn is_local(channel: &str) -> bool {
    matches!(channel, "$nodes" | "$worlds" | "$players")
        || [MAP_CHANNEL, WATCH_CHANNEL].iter().any(|start| channel.starts_with(start))
}

/// Whether the channel carries a world's courses, which are never replayed.
pub(crate) fn is_feed(channel: &str) -> bool {
    channel.starts_with(COURSE_CHANNEL)
}

pub(crate) fn check_writable(channel: &ChannelName) -> Handled {
    Failure::check_not_blank("channel", channel)?;
    if channel.folded().starts_with('$') {
        let message = format!("only nodes publish on {channel}; use a name without the `$`");
        return Err(Code::Forbidden.because(message));
    }
    Ok(())
}

/// A channel that has readers on this node, or has had until lately.
#[derive(Debug)]
struct Channel {
    /// The channel's name as it was first written on this node.
    name: ChannelName,
    /// The bytes that go between an event's own fields and its `seq`.
    label: String,
    readers: BTreeSet<ConnId>,
    /// Every event after this one can be replayed.
    floor: u64,
    /// The other nodes have been told of it, and waited for.
    confirmed: bool,
    /// The peers that knew of it by then, and have not restarted since.
    aware: BTreeSet<NodeName>,
    /// Until when a reader whose connection has ended may come back for what it missed.
    kept_until: Moment,
}

impl Channel {
    fn new(key: &str, name: ChannelName, floor: u64) -> Self {
        let prefix =
            key.strip_prefix(WATCH_CHANNEL).map(|it| format!(r#","prefix":{}"#, to_json(&it)));
        Self {
            label: format!(r#","channel":{}{},"seq":"#, to_json(&name), prefix.unwrap_or_default()),
            confirmed: is_local(key),
            name,
            readers: BTreeSet::new(),
            aware: BTreeSet::new(),
            floor,
            kept_until: Moment::default(),
        }
    }

    /// The parts of an event's frame on this channel.
    fn stamped<'a>(&'a self, event: &'a [u8], seq: &'a str) -> [&'a [u8]; 4] {
        let open = event.strip_suffix(b"}").unwrap_or(event);
        [open, self.label.as_bytes(), seq.as_bytes(), b"}"]
    }
}

#[derive(Debug, Clone)]
struct Subscribing {
    conn: ConnId,
    channel: ChannelName,
    /// Present if the reader is to begin only with the reply, and from here.
    after: Option<u64>,
}

#[derive(Debug, Default)]
pub(crate) struct Channels {
    here: BTreeMap<Arc<str>, Channel>,
    /// The peers that subscribe to each channel. One that is down stays, so that chat waits for it.
    elsewhere: BTreeMap<Arc<str>, BTreeSet<NodeName>>,
    /// For each peer whose snapshot is coming in: its earlier channels that it has not named yet.
    unconfirmed: BTreeMap<NodeName, BTreeSet<Arc<str>>>,
    replay: Replay,
    /// The last `seq` given out.
    seq: u64,
    /// Room for the event in hand, and for its channel's frame.
    event: Vec<u8>,
    address: BytesMut,
    /// The channels that each connection reads.
    by_reader: BTreeMap<ConnId, BTreeSet<Arc<str>>>,
    /// The `subscribe` requests that wait for the other nodes.
    subscribing: BTreeMap<Serial, Subscribing>,
    /// The peers whose chat is held back, each with the channel whose readers are behind.
    held: BTreeMap<NodeName, Arc<str>>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Timer {
    /// A channel has had no reader for the `resume` time.
    Linger(Arc<str>),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Packet {
    Subscribe(ChannelName),
    Unsubscribe(ChannelName),
}

impl Part for Channels {
    type Uses<'a> = Standalone;

    const COMMANDS: &'static [Command<Self>] = commands! {
        "subscribe" => subscribe [at_once, waits] -> Subscribed,
        "unsubscribe" => unsubscribe [at_once],
    };

    /// `seq` goes on from the store's ceiling, or from the clock if the store is new.
    fn restore(&mut self, cx: &mut Context, _: &mut Standalone, _: &mut Stored) {
        const LATEST_CLOCK_MS: u64 = 1 << 42;
        self.seq = cx.meta.seq_ceiling.max(cx.now.wall.0.min(LATEST_CLOCK_MS) * 1000);
        self.reserve_seqs(cx);
    }

    fn clean_up(&mut self, cx: &mut Context, _: &mut Standalone, ended: &Ended) {
        match ended {
            Ended::Conn(conn, _) => {
                for channel in self.by_reader.remove(conn).unwrap_or_default() {
                    self.leave_channel(cx, *conn, &channel, cx.settings.timeouts.resume);
                }
            }
            Ended::Request(request) => drop(self.subscribing.remove(request)),
            // A peer that is down stays subscribed, so that its chat waits for it.
            Ended::Session(_) => {}
        }
    }

    fn resume(&mut self, cx: &mut Context, _: &mut Standalone, request: Serial, wake: &Wake) {
        let Some(subscribing) = self.subscribing.get(&request).cloned() else { return };
        match wake {
            Wake::Synced(node) => self.handle_aware(node, &subscribing.channel),
            _ => self.confirm_subscription(cx, request, subscribing),
        }
    }

    fn on_event(&mut self, cx: &mut Context, _: &mut Standalone, event: &NodeEvent) {
        match event {
            NodeEvent::Beat => self.reserve_seqs(cx),
            NodeEvent::Flush => self.release_held_streams(cx),
            NodeEvent::SessionOpened(node) if *node != cx.settings.name => {
                self.tell_subscriptions(cx, node)
            }
            NodeEvent::PeerReset(node) => self.forget_peer(node),
            NodeEvent::PeerUp(node) => {
                self.end_snapshot(node);
                self.notify(cx, "$nodes", &NodeUp { node });
            }
            NodeEvent::PeerDown(node) => self.notify(cx, "$nodes", &NodeDown { node }),
            NodeEvent::WorldUp(world, node) => {
                self.notify(cx, "$worlds", &WorldUp { about: WorldOn { world, node } })
            }
            NodeEvent::WorldDown(world, node) => {
                self.notify(cx, "$worlds", &WorldDown { about: WorldOn { world, node } })
            }
            _ => {}
        }
    }
}

impl Timed<Timer> for Channels {
    fn on_timer(&mut self, cx: &mut Context, _: &mut Standalone, Timer::Linger(channel): Timer) {
        self.drop_channel(cx, &channel);
    }
}

impl Networked<Packet> for Channels {
    fn on_packet(&mut self, cx: &mut Context, _: &mut Standalone, from: &NodeName, packet: Packet) {
        match packet {
            Packet::Subscribe(channel) => self.handle_peer_subscribe(cx, from, &channel),
            Packet::Unsubscribe(channel) => self.remove_peer(from, channel.folded()),
        }
    }
}
