//! What goes before each segment, or alone as a heartbeat or an acknowledgement.

use std::ops::Not;

use serde::{Deserialize, Serialize};

use super::lane::Lane;

/// One node's end of one session: its boot id, and the session's incarnation in that boot.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct End(pub u64, pub u64);

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Header {
    pub(super) source: End,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) target: Option<End>,
    /// The sender's clock, in microseconds.
    pub(super) clock: u64,
    /// The `clock` of the last header that the sender got, and its own clock when it did. With a new
    /// `ack`, it is of the last header that had a segment.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) echo: Option<(u64, u64)>,
    /// The number of the segment that the sender expects.
    pub(super) ack: u64,
    /// The number of the segment behind this header, or of the next if there is none.
    pub(super) number: u64,
    /// How often the sender has gone back to resend in this session.
    pub(super) round: u64,
    /// The receiver's round in which the sender has found a segment missing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) missed: Option<u64>,
    /// The lanes on which the sender wants nothing for now.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) hold: Vec<Lane>,
    /// The lane of the segment behind this header, and its index there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) segment: Option<(Lane, u64)>,
    /// More waits on that lane.
    #[serde(skip_serializing_if = "Not::not")]
    pub(super) more: bool,
    /// The sender's window is filling, so it wants an acknowledgement at once.
    #[serde(skip_serializing_if = "Not::not")]
    pub(super) hurry: bool,
}
