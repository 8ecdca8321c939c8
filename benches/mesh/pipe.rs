//! A connection as a good client keeps it: requests do not wait for each other, and all that are
//! ready go out in one write.

use std::sync::LazyLock;

use anyhow::{Context, Result};
use bytes::{Buf, BytesMut};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::{mpsc, oneshot};
use tokio::task::unconstrained;

const READ_BYTES: usize = 256 << 10;

/// Runs `work`, and every [`Pipe`] meanwhile, on this thread. Tokio would interrupt it after 128
/// replies, which splits the batches.
pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<Runtime> =
        LazyLock::new(|| Builder::new_current_thread().enable_all().build().expect("a runtime"));
    RUNTIME.block_on(unconstrained(work))
}

/// A request, and where its reply goes.
pub type Call<W> = (<W as Wire>::Request, oneshot::Sender<<W as Wire>::Reply>);

/// A protocol, with the calls that have had no reply.
pub trait Wire: Default + Send + 'static {
    type Request: Send;
    type Reply: Send;

    fn put(&mut self, batch: impl Iterator<Item = Call<Self>>, out: &mut Vec<u8>);

    /// Deals with the first packet and returns its length, or `None` if it is not whole yet.
    fn take(&mut self, bytes: &[u8]) -> Result<Option<usize>>;
}

/// Each caller has one call open, so the callers bound the queue.
pub struct Pipe<W: Wire>(mpsc::UnboundedSender<Call<W>>);

impl<W: Wire> Pipe<W> {
    pub fn over(socket: std::net::TcpStream) -> Result<Self> {
        socket.set_nonblocking(true)?;
        let (sender, calls) = mpsc::unbounded_channel();
        block_on(async {
            let socket = TcpStream::from_std(socket)?;
            tokio::spawn(async {
                if let Err(error) = carry::<W>(socket, calls).await {
                    eprintln!("a connection has ended: {error:#}");
                }
            });
            Ok(Self(sender))
        })
    }

    pub async fn call(&self, request: W::Request) -> Result<W::Reply> {
        let (sender, reply) = oneshot::channel();
        self.0.send((request, sender)).ok().context("the connection has ended")?;
        reply.await.context("the connection ended before the reply")
    }
}

async fn carry<W: Wire>(
    mut socket: TcpStream,
    mut calls: mpsc::UnboundedReceiver<Call<W>>,
) -> Result<()> {
    let (mut reader, mut writer) = socket.split();
    let (mut wire, mut batch) = (W::default(), Vec::new());
    let (mut unread, mut unsent) = (BytesMut::with_capacity(READ_BYTES), Vec::new());
    loop {
        tokio::select! {
            biased;
            count = calls.recv_many(&mut batch, usize::MAX) => match count {
                0 => return Ok(()),
                _ => wire.put(batch.drain(..), &mut unsent),
            },
            sent = writer.write(&unsent), if !unsent.is_empty() => drop(unsent.drain(..sent?)),
            read = reader.read_buf(&mut unread) => {
                if read? == 0 {
                    return Ok(());
                }
                while let Some(length) = wire.take(&unread)? {
                    unread.advance(length);
                }
                unread.reserve(READ_BYTES / 2);
            }
        }
    }
}
