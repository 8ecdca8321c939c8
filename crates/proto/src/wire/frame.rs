//! Frames: `SOH`, the length in base 36, `STX`, that many bytes, `ETX`.
//!
//! How the bytes are split into reads never changes what is decoded, and a frame that is too large
//! is refused on its length alone, before any of it is buffered.

use std::io;

use bytes::{Buf, BufMut, Bytes, BytesMut};

use crate::model::limits::FRAME_BYTES;

const SOH: u8 = 0x01;
const STX: u8 = 0x02;
const ETX: u8 = 0x03;
/// End of medium: the last byte of a connection that the node closes for a fault.
pub const EM: u8 = 0x19;

/// Enough digits for any 64-bit length, so that leading zeros cannot go on for ever.
const MAX_DIGITS: usize = 13;

/// Why a stream of frames cannot go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FrameError {
    /// The bytes are not a frame.
    #[error("found the byte {found:#04x} where {expected} belongs")]
    Broken {
        /// What a frame has at that place.
        expected: &'static str,
        /// What came instead.
        found: u8,
    },
    /// The length is past the limit.
    #[error("the frame is longer than the limit of {limit} bytes")]
    TooLarge {
        /// The most that a frame may hold.
        limit: usize,
    },
    /// The other side sent `EM`: it has found a fault, and closes the connection.
    #[error("the other side ended the connection with EM")]
    Ended,
    /// The connection failed.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Reads and writes frames. An item is the bytes between `STX` and `ETX`.
#[derive(Debug, Clone, Copy)]
pub struct FrameCodec {
    limit: usize,
}

impl FrameCodec {
    /// A codec that refuses to read a frame of more than `limit` bytes.
    pub const fn with_limit(limit: usize) -> Self {
        Self { limit }
    }

    /// Takes the first frame out of `buffer`, if all of it is there, and gives what it holds.
    pub fn take(self, buffer: &mut BytesMut) -> Result<Option<Bytes>, FrameError> {
        buffer.advance(buffer.len() - buffer.trim_ascii_start().len());
        let Some((payload, size)) = self.peek(buffer)? else {
            return Ok(None);
        };
        let length = payload.len();
        buffer.advance(size - length - 1);
        let payload = buffer.split_to(length).freeze();
        buffer.advance(1);
        Ok(Some(payload))
    }

    /// Finds the frame at the start of `bytes`: what it holds, and how many bytes it takes in all.
    #[doc(hidden)]
    pub fn peek(self, bytes: &[u8]) -> Result<Option<(&[u8], usize)>, FrameError> {
        let broken = |expected, &found| Err(FrameError::Broken { expected, found });
        match bytes.first() {
            None => return Ok(None),
            Some(&SOH) => {}
            Some(&EM) => return Err(FrameError::Ended),
            Some(other) => return broken("SOH (0x01)", other),
        }
        let mut length = 0_usize;
        for (at, byte) in bytes.iter().enumerate().skip(1) {
            match char::from(*byte).to_digit(36) {
                Some(digit) if at <= MAX_DIGITS => {
                    length = length.saturating_mul(36).saturating_add(digit as usize);
                    if length > self.limit {
                        return Err(FrameError::TooLarge { limit: self.limit });
                    }
                }
                _ if at == 1 => return broken("the length in base 36", byte),
                _ if *byte != STX => return broken("STX (0x02), after the length,", byte),
                _ => {
                    let end = (at + 1).saturating_add(length);
                    return match bytes.get(end) {
                        None => Ok(None),
                        Some(&ETX) => Ok(Some((&bytes[at + 1..end], end + 1))),
                        Some(other) => {
                            broken("ETX (0x03), after as many bytes as promised,", other)
                        }
                    };
                }
            }
        }
        Ok(None)
    }

    /// Goes through frames that are known to be whole, and gives what [`Self::peek`] does of each.
    #[doc(hidden)]
    pub fn split(mut frames: &[u8]) -> impl Iterator<Item = (&[u8], usize)> {
        std::iter::from_fn(move || {
            let (payload, size) = Self::with_limit(usize::MAX).peek(frames).ok()??;
            frames = &frames[size..];
            Some((payload, size))
        })
    }
}

impl Default for FrameCodec {
    /// A codec with the protocol's limit of 4 MiB.
    fn default() -> Self {
        Self::with_limit(FRAME_BYTES)
    }
}

#[cfg(feature = "tokio")]
impl tokio_util::codec::Decoder for FrameCodec {
    type Item = Bytes;
    type Error = FrameError;

    fn decode(&mut self, buffer: &mut BytesMut) -> Result<Option<Bytes>, FrameError> {
        self.take(buffer)
    }
}

#[cfg(feature = "tokio")]
impl<T: AsRef<[u8]>> tokio_util::codec::Encoder<T> for FrameCodec {
    type Error = FrameError;

    fn encode(&mut self, payload: T, buffer: &mut BytesMut) -> Result<(), FrameError> {
        put_frame(buffer, &[payload.as_ref()]);
        Ok(())
    }
}

/// Appends one frame that holds `parts`, one after the other.
pub fn put_frame(buffer: &mut BytesMut, parts: &[&[u8]]) {
    let length: usize = parts.iter().map(|part| part.len()).sum();
    let mut head = [STX; MAX_DIGITS + 2];
    let (mut start, mut rest) = (MAX_DIGITS, length);
    loop {
        head[start] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[rest % 36];
        start -= 1;
        rest /= 36;
        if rest == 0 {
            break;
        }
    }
    head[start] = SOH;
    buffer.reserve(head.len() + length + 1);
    buffer.extend_from_slice(&head[start..]);
    for part in parts {
        buffer.extend_from_slice(part);
    }
    buffer.put_u8(ETX);
}
