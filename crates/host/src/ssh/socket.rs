//! The TCP socket under an SSH session, which goes on reading while a write is blocked.
//!
//! russh does not read until its write is done. Two nodes that each send more than the kernel
//! buffers would so wait for each other for ever. Reading ahead undoes that, and saves russh's
//! several system calls a packet too.
//!
//! The socket also tells that bytes are arriving. SSH hands on only whole packets, and on a slow link
//! one of those can take longer than a link may be silent.

use std::io;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use bytes::{Buf, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::sync::watch;

use crate::conn::Activity;
use crate::model::limits::SSH_WINDOW_BYTES;

const READ_BYTES: usize = 16 << 10;
/// The shortest time between two reports that bytes have arrived.
const ACTIVITY_GAP: Duration = Duration::from_millis(250);

/// How far a socket may read ahead of a blocked write. It is zero until the other side has
/// authenticated.
#[derive(Clone, Default)]
pub(super) struct ReadAhead(Arc<AtomicUsize>);

impl ReadAhead {
    /// Allows all that a peer may have in flight: its window, and as much again for SSH's own bytes.
    pub fn grant(&self) {
        self.0.store(2 * SSH_WINDOW_BYTES, Ordering::Relaxed);
    }
}

pub(super) struct Socket {
    stream: TcpStream,
    ahead: BytesMut,
    read_ahead: ReadAhead,
    activity: watch::Sender<()>,
    last_pulse: Instant,
}

impl Socket {
    pub fn new(stream: TcpStream) -> (Self, ReadAhead) {
        let read_ahead = ReadAhead::default();
        let socket = Self {
            stream,
            ahead: BytesMut::new(),
            read_ahead: read_ahead.clone(),
            activity: watch::Sender::new(()),
            last_pulse: Instant::now(),
        };
        (socket, read_ahead)
    }

    pub fn activity(&self) -> Activity {
        self.activity.subscribe()
    }

    fn note_arrival(&mut self) {
        if self.last_pulse.elapsed() >= ACTIVITY_GAP {
            self.last_pulse = Instant::now();
            self.activity.send_replace(());
        }
    }

    fn poll_read_ahead(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<usize>> {
        ready!(self.stream.poll_read_ready(cx))?;
        self.ahead.reserve(READ_BYTES);
        let read = ready!(pin!(self.stream.read_buf(&mut self.ahead)).poll(cx));
        self.note_arrival();
        Poll::Ready(read)
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.ahead.is_empty() {
            if buffer.remaining() >= READ_BYTES {
                let read = ready!(Pin::new(&mut self.stream).poll_read(cx, buffer));
                self.note_arrival();
                return Poll::Ready(read);
            }
            ready!(self.poll_read_ahead(cx))?;
        }
        let count = self.ahead.len().min(buffer.remaining());
        buffer.put_slice(&self.ahead[..count]);
        self.ahead.advance(count);
        if self.ahead.is_empty() {
            self.ahead = BytesMut::new();
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write(cx, bytes);
        while written.is_pending() && self.ahead.len() < self.read_ahead.0.load(Ordering::Relaxed) {
            if ready!(self.poll_read_ahead(cx))? == 0 {
                break;
            }
        }
        written
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
