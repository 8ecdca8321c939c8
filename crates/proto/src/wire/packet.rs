//! The envelopes of requests, replies and events.

use std::borrow::Cow;
use std::sync::LazyLock;

use bytes::{Bytes, BytesMut};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use super::dialect::Dialect;
use super::event::Event;
use super::{Code, Failure, put_frame};
use crate::model::Json;
use crate::model::limits::{NAME_CHARS, TEXT_BYTES, named};

/// A request. As a rule its `d` has not been looked into yet.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Request<'a, D = &'a RawValue> {
    #[serde(borrow)]
    pub c: Cow<'a, str>,
    #[serde(borrow)]
    pub id: Option<&'a RawValue>,
    pub d: Option<D>,
    #[serde(default, deserialize_with = "switch")]
    pub quiet: Option<bool>,
    pub op: Option<String>,
}

/// What can be saved of a request that does not parse, to address the refusal.
#[derive(Debug, Default, Deserialize)]
pub struct Salvage<'a> {
    pub c: Option<String>,
    #[serde(borrow)]
    pub id: Option<&'a RawValue>,
}

/// Some languages have no booleans.
fn switch<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<bool>, D::Error> {
    match <&RawValue>::deserialize(deserializer)?.get() {
        "true" | "1" => Ok(Some(true)),
        "false" | "0" | "null" => Ok(Some(false)),
        _ => Err(serde::de::Error::custom("expected a boolean")),
    }
}

fn is_id(id: &RawValue) -> bool {
    let number_or_string = |first: char| matches!(first, '"' | '-' | '0'..='9');
    id.get().len() <= TEXT_BYTES && id.get().starts_with(number_or_string)
}

impl<'a> Request<'a> {
    pub fn parse(frame: &'a [u8]) -> Result<Self, Failure> {
        let text = str::from_utf8(frame)
            .map_err(|error| Code::BadRequest.because(format!("not UTF-8: {error}")))?;
        let request: Self = parse_object("the request", text)?;
        request.check()?;
        Ok(request)
    }

    /// Reads `d` as the fields of one command. No `d` is the same as `{}`.
    pub fn fields<T: Deserialize<'a>>(&self) -> Result<T, Failure> {
        parse_object("`d`", self.d.map_or("{}", RawValue::get))
    }

    /// As [`Self::fields`], but a `d` that is refused is read again as it is respelt into `plain`.
    pub fn fields_in<T: Deserialize<'a>>(
        &self,
        dialect: &LazyLock<Dialect>,
        plain: &'a mut String,
    ) -> Result<T, Failure> {
        self.fields().or_else(|failure| {
            let respelt = self.d.map_or(Ok(None), |d| dialect.respell(&self.c, d))?;
            *plain = respelt.ok_or(failure)?;
            parse_object("`d`", plain)
        })
    }
}

impl<D> Request<'_, D> {
    pub(super) fn check(&self) -> Result<(), Failure> {
        if let Some(id) = self.id.filter(|id| !is_id(id)) {
            Failure::check_text("`id`", Some(id.get()))?;
            return Err(Code::BadRequest.because("`id` must be a number or a string"));
        }
        Failure::check_size("`c`", self.c.len(), named::NAME_CHARS)?;
        let op_chars = self.op.as_ref().map(|op| op.chars().count());
        if op_chars.is_some_and(|chars| !(1..=NAME_CHARS).contains(&chars)) {
            let message = format!("`op` must have 1 to {NAME_CHARS} characters");
            return Err(Code::BadRequest.because(message));
        }
        Ok(())
    }
}

impl<'a> Salvage<'a> {
    pub fn of(frame: &'a [u8]) -> Self {
        let found: Self = serde_json::from_slice(frame).unwrap_or_default();
        Self { c: found.c.filter(|c| c.len() <= NAME_CHARS), id: found.id.filter(|id| is_id(id)) }
    }
}

fn parse_object<'a, T: Deserialize<'a>>(what: &str, text: &'a str) -> Result<T, Failure> {
    /// A message quotes the bad value, which may be megabytes long.
    const MESSAGE_CHARS: usize = 500;

    // serde would also take an array for a struct, field by field.
    if !text.trim_ascii_start().starts_with('{') {
        return Err(Code::BadRequest.because(format!("{what} must be a JSON object")));
    }
    serde_json::from_str(text).map_err(|error| {
        // Tracking the path costs, so only a request that has failed is read again with it.
        let again = &mut serde_json::Deserializer::from_str(text);
        let message = match serde_path_to_error::deserialize::<_, T>(again) {
            Err(located) => format!("in {what}: {located}"),
            Ok(_) => format!("in {what}: {error}"),
        };
        Code::BadRequest.because(message.chars().take(MESSAGE_CHARS).collect::<String>())
    })
}

/// How much of a buffer for one packet is kept for the next.
pub const KEPT_BYTES: usize = 16 << 10;

const SERIALISES: &str = "our packets have only text keys, and so serialise";

/// The JSON of one of our own packets.
pub fn to_json(packet: &impl Serialize) -> String {
    serde_json::to_string(packet).expect(SERIALISES)
}

/// The same, appended to a buffer.
pub fn put_json(buffer: &mut Vec<u8>, packet: &impl Serialize) {
    serde_json::to_writer(buffer, packet).expect(SERIALISES);
}

/// The same, to be carried inside another.
pub fn to_body(packet: &impl Serialize) -> Json {
    to_raw_value(packet).expect(SERIALISES).into()
}

/// What joins the fields of the JSON `object` to an object that is still open, and closes it.
fn joined(object: &str) -> [&str; 2] {
    let fields = object.strip_prefix('{').unwrap_or("}");
    [if fields == "}" { "" } else { "," }, fields]
}

/// The frame of a reply. `fields` is a JSON object.
pub fn reply_frame(from: &str, id: Option<&RawValue>, status: bool, fields: &str) -> Bytes {
    let [comma, fields] = joined(fields);
    let parts = [
        r#"{"from":"#,
        &to_json(&from),
        r#","id":"#,
        id.map_or("null", RawValue::get),
        r#","status":"#,
        if status { "true" } else { "false" },
        comma,
        fields,
    ];
    frame(&parts.map(str::as_bytes))
}

/// Appends the JSON of an event.
pub fn put_event<E: Event>(buffer: &mut Vec<u8>, event: &E) {
    for part in [r#"{"from":""#, E::NAME, r#"","status":true"#] {
        buffer.extend_from_slice(part.as_bytes());
    }
    let brace = buffer.len();
    put_json(buffer, event);
    if buffer[brace..] == *b"{}" {
        buffer.remove(brace);
    } else {
        buffer[brace] = b',';
    }
}

/// The JSON of an event.
pub fn event_json(event: &impl Event) -> String {
    let mut json = Vec::with_capacity(256);
    put_event(&mut json, event);
    String::from_utf8(json).expect("JSON is UTF-8")
}

/// The same, to be carried inside another packet.
pub fn event_body(event: &impl Event) -> Json {
    RawValue::from_string(event_json(event)).expect("an event is JSON").into()
}

/// The frame of the `error` event that ends a connection.
pub fn error_frame(failure: &Failure) -> Bytes {
    let fields = to_json(failure);
    let [comma, fields] = joined(&fields);
    frame(&[r#"{"from":"error","status":false"#, comma, fields].map(str::as_bytes))
}

pub fn frame(parts: &[&[u8]]) -> Bytes {
    let mut buffer = BytesMut::new();
    put_frame(&mut buffer, parts);
    buffer.freeze()
}
