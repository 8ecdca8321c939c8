//! A quick way to read `publish`, since reading it is most of what a flood of chat costs.
//!
//! It takes only a flawless request that names its command first, and leaves all others to
//! [`Request::parse`].

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::packet::Request;
use super::request::Publish;
use crate::model::ChannelName;

/// The longest [`Head`] that is worth keeping.
const HEAD_BYTES: usize = 1 << 10;

/// What has come before the `data` of a `publish` that had no `id`, and nothing after its `data`.
#[derive(Debug)]
struct Head {
    bytes: Vec<u8>,
    channel: ChannelName,
    quiet: Option<bool>,
    keep: Option<bool>,
}

#[derive(Debug, Default)]
pub struct PublishReader {
    last: Option<Head>,
}

impl PublishReader {
    pub fn read<'a>(&mut self, frame: &'a [u8]) -> Option<(Request<'a, ()>, Publish<'a>)> {
        frame.strip_prefix(br#"{"c":"publish","#)?;
        self.read_data(frame).or_else(|| self.read_whole(frame))
    }

    /// For a request that differs from the last only in its `data`.
    fn read_data<'a>(&self, frame: &'a [u8]) -> Option<(Request<'a, ()>, Publish<'a>)> {
        let &Head { ref bytes, ref channel, quiet, keep } = self.last.as_ref()?;
        let data = frame.strip_prefix(&bytes[..])?.strip_suffix(b"}}")?;
        let data = serde_json::from_str(str::from_utf8(data).ok()?).ok()?;
        let request = Request { c: "publish".into(), id: None, d: None, quiet, op: None };
        Some((request, Publish { channel: channel.clone(), data, keep }))
    }

    /// Takes one pass, where other commands take two.
    fn read_whole<'a>(&mut self, frame: &'a [u8]) -> Option<(Request<'a, ()>, Publish<'a>)> {
        let request: Request<Object<Publish>> =
            serde_json::from_str(str::from_utf8(frame).ok()?).ok()?;
        request.check().ok()?;
        let Request { c, id, d, quiet, op } = request;
        let Object(d) = d?;
        let (open, data) = (frame.strip_suffix(b"}}").unwrap_or_default(), d.data.get().as_bytes());
        if open.as_ptr_range().end == data.as_ptr_range().end
            && open.len() - data.len() <= HEAD_BYTES
            && id.is_none()
            && op.is_none()
        {
            let bytes = open[..open.len() - data.len()].into();
            self.last = Some(Head { bytes, channel: d.channel.clone(), quiet, keep: d.keep });
        }
        Some((Request { c, id, d: None, quiet, op }, d))
    }
}

/// A struct that was written as an object, not as an array of its fields.
struct Object<T>(T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Object<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Fields<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Fields<T> {
            type Value = T;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<T, A::Error> {
                T::deserialize(MapAccessDeserializer::new(fields))
            }
        }

        deserializer.deserialize_map(Fields(PhantomData)).map(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_means_the_same_whatever_has_come_before_it() {
        let frames = [
            r#""quiet":true,"d":{"channel":"a","data":1}}"#,
            r#""quiet":true,"d":{"channel":"a","data": {"b":{}} }}"#,
            r#""quiet":true,"d":{"channel":"a","data":1,"keep":true}}"#,
            r#""quiet":true,"d":{"channel":"a","data":1},"id":{}}"#,
            r#""quiet":true,"d":{"channel":"a","data":1},"op":"1"}"#,
            r#""quiet":true,"d":{"channel":"a","data":}}"#,
            r#""d":{"data":"a","channel":"a"}}"#,
            r#""d":{"data":"b","channel":"a"}}"#,
            r#""d":{"keep":true,"channel":"b","data":null}}"#,
            r#""id":1,"d":{"channel":"a","data":1}}"#,
            r#""op":"1","d":{"channel":"a","data":1}}"#,
        ]
        .map(|rest| format!(r#"{{"c":"publish",{rest}"#));
        let meaning = |reader: &mut PublishReader, frame: &String| {
            let (request, Publish { channel, data, keep }) = reader.read(frame.as_bytes())?;
            Some(format!("{request:?} {channel} {data} {keep:?}"))
        };
        for (first, second) in frames.iter().flat_map(|a| frames.iter().map(move |b| (a, b))) {
            let mut reader = PublishReader::default();
            meaning(&mut reader, first);
            let alone = meaning(&mut PublishReader::default(), second);
            assert_eq!(meaning(&mut reader, second), alone, "{second} after {first}");
        }
    }
}
