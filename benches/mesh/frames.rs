//! zonemesh's frames on a bare socket, for the paths where a JSON tree would slow the generator.

use std::io::{Read, Write};
use std::net::TcpStream;

use anyhow::{Context, Result, bail, ensure};
use memchr::memmem::Finder;
use serde_json::{Value, json};

/// Finds a value by the text before it. A packet without it, such as a refusal or a `gap`, fails.
pub struct Key(Finder<'static>);

impl Key {
    pub fn new(before: &'static str) -> Self {
        Self(Finder::new(before))
    }

    fn rest<'a>(&self, packet: &'a [u8]) -> Result<&'a [u8]> {
        match self.0.find(packet) {
            Some(at) => Ok(&packet[at + self.0.needle().len()..]),
            None => bail!("the node sent {}", String::from_utf8_lossy(packet)),
        }
    }

    pub fn text<'a>(&self, packet: &'a [u8]) -> Result<&'a [u8]> {
        let rest = self.rest(packet)?;
        Ok(&rest[..memchr::memchr(b'"', rest).context("a text has no end")?])
    }

    pub fn number(&self, packet: &[u8]) -> Result<u64> {
        let rest = self.rest(packet)?;
        let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        Ok(str::from_utf8(&rest[..digits])?.parse()?)
    }
}

pub fn call(socket: &TcpStream, command: &str, body: Value) -> Result<Value> {
    send(socket, command, body)?;
    reply(socket, command)
}

pub fn send(mut socket: &TcpStream, command: &str, body: Value) -> Result<()> {
    let mut bytes = Vec::new();
    put_frame(&mut bytes, &[json!({"c": command, "d": body}).to_string().as_bytes()]);
    Ok(socket.write_all(&bytes)?)
}

/// The next packet, read byte by byte so that nothing after it is taken.
pub fn reply(mut socket: &TcpStream, command: &str) -> Result<Value> {
    let mut bytes = Vec::new();
    loop {
        let mut byte = [0];
        socket.read_exact(&mut byte)?;
        bytes.extend(byte);
        if let Some((_, reply)) = cut_frame(&bytes)? {
            let reply: Value = serde_json::from_slice(reply)?;
            ensure!(reply["status"] == true, "{command} failed: {reply}");
            return Ok(reply);
        }
    }
}

pub fn put_frame(out: &mut Vec<u8>, parts: &[&[u8]]) {
    const DIGITS: &[u8; 36] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    let length: usize = parts.iter().map(|part| part.len()).sum();
    let places = (0..=length.ilog(36)).rev();
    out.push(0x01);
    out.extend(places.map(|place| DIGITS[length / 36_usize.pow(place) % 36]));
    out.push(0x02);
    parts.iter().for_each(|part| out.extend_from_slice(part));
    out.push(0x03);
}

/// The first frame's whole length, and what it holds.
pub fn cut_frame(bytes: &[u8]) -> Result<Option<(usize, &[u8])>> {
    let mut length = 0;
    for (at, &byte) in bytes.iter().enumerate().skip(1) {
        if byte == 0x02 {
            let end = at + 1 + length;
            return Ok((end < bytes.len()).then(|| (end + 1, &bytes[at + 1..end])));
        }
        let digit = char::from(byte).to_digit(36).context("a frame is broken")?;
        length = length * 36 + digit as usize;
    }
    Ok(None)
}
