//! A connection from within this process, as the two halves of a pipe.

use std::io;

use bytes::{Bytes, BytesMut};
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream, ReadHalf, WriteHalf};

use super::{Sink, Source};

/// Nothing says when such a pipe is readable, so it waits with a buffer, and that is a small one.
const PART_BYTES: usize = 8 << 10;

impl Source for ReadHalf<DuplexStream> {
    async fn receive(&mut self) -> io::Result<BytesMut> {
        let mut buffer = BytesMut::with_capacity(PART_BYTES);
        self.read_buf(&mut buffer).await?;
        Ok(buffer)
    }
}

impl Sink for WriteHalf<DuplexStream> {
    async fn send(&mut self, bytes: Bytes) -> io::Result<()> {
        self.write_all(&bytes).await
    }

    async fn finish(&mut self) -> io::Result<()> {
        self.shutdown().await
    }
}
