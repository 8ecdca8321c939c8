//! A connection to the peering port, as the two halves of a pipe.

use std::future::poll_fn;
use std::io;

use bytes::{Bytes, BytesMut};
use futures_util::FutureExt;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};

use super::{READ_BYTES, Sink, Source};

const SMALLEST_READ_BYTES: usize = 2 << 10;

pub(super) fn split(stream: TcpStream) -> (Reader, OwnedWriteHalf) {
    let (socket, sink) = stream.into_split();
    let expected_bytes = SMALLEST_READ_BYTES;
    (Reader { socket, expected_bytes }, sink)
}

pub(super) struct Reader {
    socket: OwnedReadHalf,
    /// The node may keep a buffer for the sake of a few bytes in it, so a buffer is sized by the
    /// read before it.
    expected_bytes: usize,
}

impl Source for Reader {
    async fn receive(&mut self) -> io::Result<BytesMut> {
        loop {
            // Unlike `readable`, this yields when the task has used up its budget, as its writes
            // may have. The read below then gives nothing, and the loop would spin for ever.
            let stream: &TcpStream = self.socket.as_ref();
            poll_fn(|context| stream.poll_read_ready(context)).await?;
            let mut buffer = BytesMut::with_capacity(self.expected_bytes);
            // Unlike `try_read_buf`, this takes a short read for an empty socket, and saves the
            // system call that would find that out.
            if let Some(read) = self.socket.read_buf(&mut buffer).now_or_never() {
                self.expected_bytes = match read? {
                    full if full >= self.expected_bytes => READ_BYTES,
                    short => (2 * short).clamp(SMALLEST_READ_BYTES, READ_BYTES),
                };
                return Ok(buffer);
            }
        }
    }
}

impl Sink for OwnedWriteHalf {
    async fn send(&mut self, bytes: Bytes) -> io::Result<()> {
        self.write_all(&bytes).await
    }

    async fn finish(&mut self) -> io::Result<()> {
        self.shutdown().await
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;
    use std::thread;
    use std::time::Duration;

    use tokio::net::TcpListener;
    use tokio::runtime::Builder;
    use tokio::task::coop;

    use super::*;

    async fn read_with_no_budget() -> io::Result<BytesMut> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let mut zone = TcpStream::connect(listener.local_addr()?).await?;
        zone.write_all(b"ping").await?;
        let (stream, _) = listener.accept().await?;
        stream.readable().await?;
        let (mut reader, _sink) = split(stream);
        while coop::has_budget_remaining() {
            coop::consume_budget().await;
        }
        reader.receive().await
    }

    #[test]
    fn a_task_that_has_used_up_its_budget_reads_in_its_next_turn() {
        let (done, read) = mpsc::channel();
        // On a thread of its own, since a task that spins stops its runtime's timers too.
        thread::spawn(move || {
            let runtime = Builder::new_current_thread().enable_all().build().unwrap();
            done.send(runtime.block_on(read_with_no_budget())).unwrap();
        });
        let bytes = read.recv_timeout(Duration::from_secs(30)).unwrap().unwrap();
        assert_eq!(&bytes[..], b"ping");
    }
}
