//! The stream between two nodes: two lanes of ordered, acknowledged packets, which outlive links.
//!
//! A *session* binds one [`End`] of each node, and every header names both, so nothing late can
//! touch a newer session. An end is used for one session only. A node that has none sends its next
//! end alone; the other answers with its own next end; and whoever sees its next end named binds.
//!
//! The control lane lasts one session, since each starts with a snapshot. The chat lane lasts for
//! as long as both nodes do, so that chat crosses an outage.

mod lane;

use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

pub use self::lane::Packets;
use self::lane::{Receiver, Sender};
use crate::model::Moment;
use crate::model::limits::{CHAT_BUFFER_BYTES, CONTROL_BUFFER_BYTES};
use crate::wire::FrameError;

/// Longer than a link's silence, so that a stream can move to a relay before it is given up.
const SILENCE: Duration = Duration::from_secs(6);
/// With no acknowledgement for this long, what was sent is taken for lost.
const RESEND_AFTER: Duration = Duration::from_millis(1500);
/// Publishers wait for a lane only if it has made progress this recently.
const HEALTHY_WITHIN: Duration = Duration::from_secs(1);

const CONTROL_WINDOW_BYTES: usize = 2 << 20;
/// Small, because control packets queue on the link behind the chat that is in flight. A long
/// path adds what it can hold.
const CHAT_WINDOW_BYTES: usize = 256 << 10;
const CHAT_WINDOW_BYTES_PER_MS: usize = 8 << 10;
const CHAT_WINDOW_MOST_BYTES: usize = 2 << 20;
/// Receiving this much is acknowledged at once; less waits for a ride.
const ACK_EVERY_BYTES: usize = 56 << 10;

/// One node's end of one session: its boot id, and the session's incarnation in that boot.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct End(u64, u64);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Lane {
    Control,
    Chat,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Header {
    source: End,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    target: Option<End>,
    /// The next segment that the sender expects, on the control and on the chat lane.
    acks: (u64, u64),
    /// The oldest chat segment that the sender still has.
    floor: u64,
    /// The lane and number of the segment that follows the header.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    segment: Option<(Lane, u64)>,
    /// The sender's clock in microseconds, to be returned at once as `echo`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    ping: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    echo: Option<u64>,
}

/// What a header means for the session.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Admission {
    /// It belongs to no session.
    Outside,
    Current,
    /// It begins a session, in place of any other.
    Opened {
        peer_restarted: bool,
    },
}

/// What a header and its segment brought.
#[derive(Debug, Default)]
pub struct Delivery {
    /// Chat was lost before `chat`.
    pub gap: bool,
    pub control: Packets,
    pub chat: Packets,
}

#[derive(Debug)]
struct Session {
    ours: End,
    theirs: End,
    heard: Moment,
    control: Sender,
    control_in: Receiver,
    /// The shortest round trip seen: the path's own, without the queues on it.
    least_rtt: Option<Duration>,
    rtt: Option<Duration>,
    echo: Option<u64>,
    unacknowledged_bytes: usize,
}

#[derive(Debug)]
pub struct Stream {
    next: End,
    session: Option<Session>,
    /// The end to answer with `next`.
    offer_to: Option<End>,
    peer_boot: Option<u64>,
    chat: Sender,
    chat_in: Receiver,
    /// While set, chat is acknowledged only this far, which slows the other node's publishers.
    chat_held_at: Option<u64>,
    rewound: Moment,
    beat_due: bool,
    ack_due: bool,
}

impl Stream {
    /// `boot` is random.
    pub fn new(boot: u64) -> Self {
        Self {
            next: End(boot, 0),
            session: None,
            offer_to: None,
            peer_boot: None,
            chat: Sender::default(),
            chat_in: Receiver::default(),
            chat_held_at: None,
            rewound: Moment::default(),
            beat_due: false,
            ack_due: false,
        }
    }

    pub fn rtt(&self) -> Option<Duration> {
        self.session.as_ref()?.rtt
    }

    pub fn close(&mut self) {
        self.session = None;
        self.beat_due = true;
    }

    /// Queues a control packet, and says whether the lane is still within its bound.
    #[must_use]
    pub fn push_control(&mut self, now: Moment, packet: &[u8]) -> bool {
        self.session.as_mut().is_none_or(|session| {
            session.control.push(now, &[packet]);
            session.control.backlog() <= CONTROL_BUFFER_BYTES
        })
    }

    pub fn control_backlog(&self) -> usize {
        self.session.as_ref().map_or(0, |session| session.control.backlog())
    }

    /// Whether the control lane holds less than the path carries in one round trip.
    pub fn has_room_for_courses(&self) -> bool {
        self.control_backlog() < self.chat_window()
    }

    pub fn push_chat(&mut self, now: Moment, packet: &[&[u8]]) {
        self.chat.push(now, packet);
        self.chat.shed(CHAT_BUFFER_BYTES);
    }

    /// Whether chat comes faster than a working path takes it. A dead path is never congested:
    /// nobody waits for it.
    pub fn is_congested(&self, now: Moment) -> bool {
        self.session.is_some()
            && self.chat.backlog() > 2 * self.chat_window()
            && now.since(self.chat.progress) < HEALTHY_WITHIN
    }

    pub fn hold_chat(&mut self, held: bool) {
        if held {
            self.chat_held_at.get_or_insert(self.chat_in.expected());
        } else if self.chat_held_at.take().is_some() {
            self.ack_due = true;
        }
    }

    fn chat_window(&self) -> usize {
        let least_rtt = self.session.as_ref().and_then(|session| session.least_rtt);
        let rtt_ms = least_rtt.map_or(0, |rtt| rtt.min(SILENCE).as_millis() as usize);
        (CHAT_WINDOW_BYTES + rtt_ms * CHAT_WINDOW_BYTES_PER_MS).min(CHAT_WINDOW_MOST_BYTES)
    }

    /// The first step with every header. If it opens a session, the caller starts that before it
    /// goes on to [`Self::handle_header`].
    pub fn admit(&mut self, now: Moment, header: &Header) -> Admission {
        let bound = self.session.as_ref().map(|s| (s.ours, s.theirs));
        match header.target {
            Some(target) if bound == Some((target, header.source)) => Admission::Current,
            Some(target) if target == self.next => self.bind(now, header.source),
            Some(_) => Admission::Outside,
            None => {
                if bound.is_none_or(|(_, theirs)| theirs != header.source) {
                    self.offer_to = Some(header.source);
                }
                Admission::Outside
            }
        }
    }

    fn bind(&mut self, now: Moment, theirs: End) -> Admission {
        let before = self.peer_boot.replace(theirs.0);
        let peer_restarted = before.is_some_and(|boot| boot != theirs.0);
        if peer_restarted {
            (self.chat, self.chat_in) = Default::default();
        }
        self.chat.rewind();
        self.chat.progress = now;
        self.session = Some(Session {
            ours: self.next,
            theirs,
            heard: now,
            control: Sender::default(),
            control_in: Receiver::default(),
            least_rtt: None,
            rtt: None,
            echo: None,
            unacknowledged_bytes: 0,
        });
        self.next.1 += 1;
        (self.offer_to, self.chat_held_at, self.beat_due) = (None, None, true);
        Admission::Opened { peer_restarted }
    }

    /// Takes in a header of the current session, and the segment behind it.
    pub fn handle_header(
        &mut self,
        now: Moment,
        header: &Header,
        segment: Bytes,
    ) -> Result<Delivery, FrameError> {
        let mut delivery = Delivery::default();
        let Some(session) = &mut self.session else {
            return Ok(delivery);
        };
        session.heard = now;
        session.control.handle_ack(now, header.acks.0);
        self.chat.handle_ack(now, header.acks.1);
        session.echo = header.ping.or(session.echo);
        if let Some(sent_us) = header.echo {
            let rtt = now.since(Moment(Duration::from_micros(sent_us)));
            session.rtt = Some(rtt);
            session.least_rtt = Some(session.least_rtt.map_or(rtt, |least| least.min(rtt)));
        }
        delivery.gap = self.chat_in.skip_to(header.floor);
        session.unacknowledged_bytes += segment.len();
        self.ack_due |= session.unacknowledged_bytes >= ACK_EVERY_BYTES;
        match header.segment {
            Some((Lane::Control, number)) => {
                delivery.control = session.control_in.handle_segment(number, segment)?;
            }
            Some((Lane::Chat, number)) => {
                delivery.chat = self.chat_in.handle_segment(number, segment)?;
            }
            None => {}
        }
        Ok(delivery)
    }

    /// Whether something has come that no header has acknowledged yet.
    pub fn owes_ack(&self) -> bool {
        self.session.as_ref().is_some_and(|s| s.unacknowledged_bytes > 0)
    }

    pub fn acknowledge(&mut self) {
        self.ack_due |= self.owes_ack();
    }

    pub fn is_silent(&self, now: Moment) -> bool {
        self.session.as_ref().is_some_and(|s| now.since(s.heard) > SILENCE)
    }

    /// Call it once a second. Says whether it went back to resend.
    pub fn handle_beat(&mut self, now: Moment) -> bool {
        self.beat_due = true;
        let stuck = |lane: &Sender| {
            lane.is_waiting() && now.since(lane.progress.max(self.rewound)) > RESEND_AFTER
        };
        let session = self.session.as_ref();
        session.is_some_and(|s| stuck(&s.control) || stuck(&self.chat)) && self.rewind(now)
    }

    /// Sends again all that is not acknowledged, as after a change of route. Says whether there
    /// was any.
    pub fn rewind(&mut self, now: Moment) -> bool {
        (self.rewound, self.beat_due) = (now, true);
        let Some(session) = &mut self.session else {
            return false;
        };
        let waiting = session.control.is_waiting() || self.chat.is_waiting();
        session.control.rewind();
        self.chat.rewind();
        waiting
    }

    /// The next header to send, and its segment. Control goes first.
    pub fn poll_transmit(&mut self, now: Moment) -> Option<(Header, Bytes)> {
        let bare = |source, target| Header {
            source,
            target,
            acks: (0, 0),
            floor: 0,
            segment: None,
            ping: None,
            echo: None,
        };
        if let Some(target) = self.offer_to.take() {
            return Some((bare(self.next, Some(target)), Bytes::new()));
        }
        let beat = std::mem::take(&mut self.beat_due);
        let chat_window = self.chat_window();
        let Some(session) = &mut self.session else {
            return beat.then(|| (bare(self.next, None), Bytes::new()));
        };
        let control = session.control.poll_segment(CONTROL_WINDOW_BYTES);
        let next = control.map(|next| (Lane::Control, next)).or_else(|| {
            let chat = self.chat.poll_segment(chat_window);
            chat.map(|next| (Lane::Chat, next))
        });
        let ack = std::mem::take(&mut self.ack_due);
        if next.is_none() && !beat && !ack && session.echo.is_none() {
            return None;
        }
        session.unacknowledged_bytes = 0;
        let chat_ack = self.chat_held_at.unwrap_or(self.chat_in.expected());
        let header = Header {
            acks: (session.control_in.expected(), chat_ack),
            floor: self.chat.floor(),
            segment: next.as_ref().map(|(lane, (number, _))| (*lane, *number)),
            ping: beat.then_some(now.0.as_micros() as u64),
            echo: session.echo.take(),
            ..bare(session.ours, Some(session.theirs))
        };
        Some((header, next.map(|(_, (_, bytes))| bytes).unwrap_or_default()))
    }
}
