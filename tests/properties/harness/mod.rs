//! What must hold for any bytes at all. The property tests and the fuzzer both call the
//! [`TARGETS`], which panic if it does not.

pub mod files;
#[path = "../../../crates/sim/src/memory_disk.rs"]
#[allow(dead_code)]
pub mod memory_disk;
pub mod pair;
pub mod script;
mod servers;
pub mod texts;
pub mod vault;
pub mod wire;

use bytes::{Bytes, BytesMut};
use tokio_util::codec::Decoder;
use zonemesh::config::{PeersFile, items, parse_url, tokens};
use zonemesh::wire::FrameCodec;

use self::pair::Pair;

pub type Target = fn(&[u8]);

/// By the names of their folders in `fuzz/seeds`.
pub const TARGETS: [(&str, Target); 13] = [
    ("backup", |bytes| _ = files::backup(bytes)),
    ("config", config),
    ("dialect", texts::dialect),
    ("frames", frames),
    ("http", |bytes| _ = texts::http(bytes)),
    ("lines", |bytes| _ = files::lines(bytes)),
    ("log", vault::log),
    ("maps", |bytes| _ = files::maps(bytes)),
    ("node-rows", |bytes| _ = texts::node_rows(bytes)),
    ("peer", peer),
    ("replica", vault::replica),
    ("rows", vault::rows),
    ("zone", zone),
];

/// The frames in a stream that comes in these reads, and the fault that ends it.
pub fn decode<'a>(
    mut codec: FrameCodec,
    reads: impl IntoIterator<Item = &'a [u8]>,
) -> (Vec<Bytes>, Option<String>) {
    let (mut buffer, mut frames) = (BytesMut::new(), Vec::new());
    for read in reads {
        buffer.extend_from_slice(read);
        loop {
            match codec.decode(&mut buffer) {
                Ok(Some(frame)) => frames.push(frame),
                Ok(None) => break,
                Err(fault) => return (frames, Some(fault.to_string())),
            }
        }
    }
    (frames, None)
}

/// A stream decodes the same however it is split, and any bytes survive being framed.
pub fn frames(bytes: &[u8]) {
    let read_size = 2 + usize::from(bytes.last().copied().unwrap_or_default());
    for codec in [FrameCodec::default(), FrameCodec::with_limit(40)] {
        let whole = decode(codec, [bytes]);
        assert_eq!(decode(codec, bytes.chunks(1)), whole);
        assert_eq!(decode(codec, bytes.chunks(read_size)), whole);
    }
    let framed = wire::frame(bytes);
    let expected = (vec![Bytes::copy_from_slice(bytes)], None);
    assert_eq!(decode(FrameCodec::default(), [&framed[..]]), expected);
}

/// Whatever comes to the peering port, both nodes go on serving, and say nothing but JSON.
pub fn zone(script: &[u8]) {
    let mut pair = Pair::with_players();
    script::play(&mut pair, script, script::ZONE_VERBS);
    assert_eq!(pair.stopped, None, "a zone has stopped a node");
    pair.check_serving();
    for packet in pair.heard.iter().flatten() {
        let parsed = serde_json::from_slice::<&serde_json::value::RawValue>(packet);
        assert!(parsed.is_ok(), "a zone was sent {packet:?}");
    }
}

/// Whatever a peer says, both nodes go on serving, or stop with a reason: a peer's word can condemn
/// a store.
pub fn peer(script: &[u8]) {
    let mut pair = Pair::with_players();
    script::play(&mut pair, script, script::ALL_VERBS);
    if pair.stopped.is_none() {
        pair.check_serving();
    }
}

/// Any text is a configuration or a problem, and the same one as Windows would save it.
pub fn config(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let peers = |text: &str| {
        let file = PeersFile::parse(text).ok()?;
        Some((file.check_vault().is_ok(), file.peers.len()))
    };
    let read = |text: &str| {
        let hosts = parse_url(text).ok().map(|hosts| hosts.len());
        (peers(text), tokens::parse(text).ok(), items::parse(text).is_ok(), hosts)
    };
    let clean = read(&text);
    if !text.contains(['\r', '\u{feff}']) {
        let saved = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(read(&saved), clean);
    }
}
