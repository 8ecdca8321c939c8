//! One direction of the link between two nodes, which can make the sender say what no node would.
//!
//! It changes real traffic rather than making up its own, so that sessions, segment numbers and
//! serials stay right, and what is changed gets past the checks on them to the rules.

use std::ops::Range;

use bytes::BytesMut;
use serde_json::value::RawValue;
use tokio_util::codec::Encoder;
use zonemesh::wire::FrameCodec;

use super::decode;

pub fn frame(payload: &[u8]) -> BytesMut {
    let mut framed = BytesMut::new();
    FrameCodec::default().encode(payload, &mut framed).unwrap();
    framed
}

/// The JSON value that `bytes` begin with.
pub fn leading_value(bytes: &[u8]) -> Option<&[u8]> {
    let mut values = serde_json::Deserializer::from_slice(bytes).into_iter::<&RawValue>();
    values.next()?.ok()?;
    Some(&bytes[..values.byte_offset()])
}

/// Where a JSON value stands behind a colon, a bracket or a comma.
pub fn values(text: &str) -> Vec<Range<usize>> {
    let starts = text.match_indices([':', '[', ',']).map(|(at, _)| at + 1);
    let value = |at| Some(at..at + leading_value(&text.as_bytes()[at..])?.len());
    starts.filter_map(value).filter(|value| !text[value.end..].starts_with(':')).collect()
}

/// What comes before the first `byte`, and what comes after it.
pub fn split_at_first(bytes: &[u8], byte: u8) -> (&[u8], &[u8]) {
    memchr::memchr(byte, bytes).map_or((bytes, &[]), |at| (&bytes[..at], &bytes[at + 1..]))
}

/// Edits the line of a link's frame, and its segment's packets unless one of them is cut.
fn rewrite(payload: &[u8], edit: impl Fn(&[u8]) -> Vec<u8>) -> Vec<u8> {
    let (line, segment) = split_at_first(payload, b'\n');
    let mut edited = edit(line);
    edited.extend(payload.get(line.len()));
    let (packets, _) = decode(FrameCodec::default(), [segment]);
    if packets.iter().map(|packet| frame(packet).len()).sum::<usize>() == segment.len() {
        edited.extend(packets.iter().flat_map(|packet| frame(&edit(packet))));
    } else {
        edited.extend(segment);
    }
    edited
}

#[derive(Default)]
pub struct Wire {
    /// In every line and packet, the JSON value behind this text becomes that.
    pub forgery: Option<(Vec<u8>, Vec<u8>)>,
    /// These ride behind the packets of the next segment of the control lane.
    pub control: Vec<u8>,
    /// The same for the chat lane.
    pub chat: Vec<u8>,
}

impl Wire {
    /// What arrives of a frame that was sent.
    pub fn carry(&mut self, payload: &[u8]) -> BytesMut {
        let mut carried = rewrite(payload, |json| self.forge(json));
        let (line, segment) = split_at_first(payload, b'\n');
        let is_on =
            |lane: &str| memchr::memmem::find(line, format!("[\"{lane}\",").as_bytes()).is_some();
        if !segment.is_empty() && !is_on("votes") && !is_on("log") {
            carried.append(if is_on("chat") { &mut self.chat } else { &mut self.control });
        }
        frame(&carried)
    }

    fn forge(&self, json: &[u8]) -> Vec<u8> {
        let forged = self.forgery.as_ref().and_then(|(anchor, value)| {
            let (head, rest) = json.split_at(memchr::memmem::find(json, anchor)? + anchor.len());
            Some([head, value, &rest[leading_value(rest)?.len()..]].concat())
        });
        forged.unwrap_or_else(|| json.to_vec())
    }
}
