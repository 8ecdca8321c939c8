//! Reads any bytes as things that happen to a [`Pair`], one a line: a verb, a space and a text.
//!
//! A lower-case verb acts on alpha and a capital on beta. In a text, `$field` stands for the value
//! that a node last sent under that name, so that a script can use tickets, epochs and serials.
//!
//! | verb | what happens |
//! |---|---|
//! | `a`, `b` | alpha's or beta's zone sends the text as a request |
//! | `o` | an operator does |
//! | `s` | a connection that has not signed in does |
//! | `r` | that connection sends the text as it is, with no frame round it |
//! | `z` | the zone hangs up |
//! | `k` | the node is killed, and starts again |
//! | `w` | as many seconds pass as the text has bytes, and a little more |
//! | `x` | the link ends |
//! | `p` | the network parts, or heals |
//! | `t`, `d` | a frame comes on a new tunnel of the peer's, or on a connection dialled to it |
//! | `l` | a frame comes on the link; `\|` stands for the line's end |
//! | `c`, `h` | a packet comes on the control lane, or on the chat lane |
//! | `f` | from now on, in all that comes, the value behind the text's first word is its rest |

use std::time::Duration;

use memchr::memmem;
use zonemesh::mesh::Origin;

use super::pair::{ALPHA, BETA, Pair, Remote, name};
use super::wire::{frame, leading_value, split_at_first};

pub const ZONE_VERBS: &[u8] = b"abosrzkwxp";
pub const ALL_VERBS: &[u8] = b"abosrzkwxptdlchf";

/// Enough for every timeout to run out twice; more only makes a run slow.
const MOST_SECONDS: usize = 70;

pub fn play(pair: &mut Pair, script: &[u8], verbs: &[u8]) {
    let mut seconds_left = MOST_SECONDS;
    for line in script.split(|byte| *byte == b'\n') {
        let Some(verb) = line.first().filter(|verb| verbs.contains(&verb.to_ascii_lowercase()))
        else {
            continue;
        };
        let side = if verb.is_ascii_uppercase() || *verb == b'b' { BETA } else { ALPHA };
        let other = 1 - side;
        let mut text = fill_in(pair, line.get(2..).unwrap_or_default());
        match verb.to_ascii_lowercase() {
            b'a' | b'b' => pair.send(side, &Remote::Zone, frame(&text)),
            b'o' => pair.send(side, &Remote::Operator, frame(&text)),
            b's' => pair.send(side, &Remote::Stranger(Origin::Local), frame(&text)),
            b'r' => pair.send(side, &Remote::Stranger(Origin::Local), text[..].into()),
            b'z' => pair.hang_up(side, &Remote::Zone),
            b'k' => pair.restart(side),
            b'w' => {
                let seconds = text.len().min(seconds_left);
                seconds_left -= seconds;
                pair.wait(Duration::from_millis(seconds as u64 * 1000 + 200));
            }
            b'x' => pair.hang_up(side, &Remote::Link),
            b'p' => pair.parted = !pair.parted,
            b't' => pair.send(side, &Remote::Stranger(Origin::Tunnel(name(other))), frame(&text)),
            b'd' => pair.send(side, &Remote::Stranger(Origin::Dialled(name(other))), frame(&text)),
            b'l' => {
                text.iter_mut().filter(|byte| **byte == b'|').for_each(|byte| *byte = b'\n');
                pair.send(side, &Remote::Link, frame(&text));
            }
            // Each makes the other node send a segment for the packet to ride on.
            b'c' => {
                pair.wires[other].control.extend(frame(&text));
                let new = pair.said.len();
                let request = format!(r#"{{"c":"subscribe","d":{{"channel":"{new}"}}}}"#);
                pair.send(other, &Remote::Operator, frame(request.as_bytes()));
            }
            b'h' => {
                pair.wires[other].chat.extend(frame(&text));
                let request = br#"{"c":"publish","d":{"channel":"global","data":0}}"#;
                pair.send(other, &Remote::Operator, frame(request));
            }
            _ => {
                let (anchor, value) = split_at_first(&text, b' ');
                pair.wires[other].forgery = Some((anchor.to_vec(), value.to_vec()));
            }
        }
    }
}

fn fill_in(pair: &Pair, text: &[u8]) -> Vec<u8> {
    let mut pieces = text.split(|byte| *byte == b'$');
    let mut filled = pieces.next().unwrap_or_default().to_vec();
    for piece in pieces {
        let (field, rest) =
            piece.split_at(piece.iter().take_while(|b| b.is_ascii_lowercase()).count());
        // A value may hold what was filled in before, and must not double with every line.
        match last_said(pair, field).filter(|value| value.len() < 100) {
            Some(value) => filled.extend([value, rest].concat()),
            None => filled.extend([b"$", piece].concat()),
        }
    }
    filled
}

/// The last value of a field that a zone was sent, or else that a peer was.
pub fn last_said<'a>(pair: &'a Pair, field: &[u8]) -> Option<&'a [u8]> {
    let last = |on_link: bool| {
        let said = pair.said.iter().rev().filter(|(side, _)| side.is_some() == on_link);
        said.map(|(_, frame)| frame).find_map(|frame| value_in(frame, field))
    };
    last(false).or_else(|| last(true))
}

/// The last value of a field in a frame; of an array, the first element.
fn value_in<'a>(frame: &'a [u8], field: &[u8]) -> Option<&'a [u8]> {
    let key = [b"\"", field, b"\":"].concat();
    let value = &frame[memmem::rfind(frame, &key)? + key.len()..];
    leading_value(value.strip_prefix(b"[").unwrap_or(value))
}
