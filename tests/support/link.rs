//! The network between two nodes: a TCP proxy that a test can break.

use std::io;
use std::net::SocketAddr;
use std::thread;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, mpsc, watch};
use tokio::time::{Instant, sleep, sleep_until};

use super::Port;

const CHUNK_BYTES: usize = 32 << 10;
/// What the network holds in one direction before the sender has to wait.
const BYTES_IN_FLIGHT: usize = 2 << 20;
/// What a throttled link passes on at once: about an IP packet.
const PIECE_BYTES: usize = 1400;

#[derive(Debug, Clone, Copy, PartialEq)]
enum State {
    Up { delay: Duration, bytes_per_s: Option<u32> },
    Stalled,
    Cut,
}

/// Proxies that work and fail together: one for each direction in which a pair of nodes dials.
#[derive(Debug)]
pub struct Link {
    state: watch::Sender<State>,
    ports: Vec<Port>,
}

impl Default for Link {
    fn default() -> Self {
        let state = watch::Sender::new(State::Up { delay: Duration::ZERO, bytes_per_s: None });
        Self { state, ports: Vec::new() }
    }
}

impl Link {
    /// Opens a proxy to `target`, and returns the address to dial in its place.
    pub fn forward(&mut self, target: SocketAddr) -> SocketAddr {
        let port = Port::reserve();
        let address = port.address();
        self.ports.push(port);
        let listener = std::net::TcpListener::bind(address).unwrap();
        listener.set_nonblocking(true).unwrap();
        let state = self.state.subscribe();
        thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.unwrap().block_on(serve(listener, target, state));
        });
        address
    }

    /// Closes every connection, and each new one at once.
    pub fn cut(&self) {
        self.state.send_replace(State::Cut);
    }

    /// Passes nothing on, not even a close, until the link is healed.
    pub fn stall(&self) {
        self.state.send_replace(State::Stalled);
    }

    /// Passes everything on, `delay` late in each direction.
    pub fn delay(&self, delay: Duration) {
        self.state.send_replace(State::Up { delay, bytes_per_s: None });
    }

    /// Passes everything on, in small pieces at this rate in each direction.
    pub fn throttle(&self, bytes_per_s: u32) {
        self.state
            .send_replace(State::Up { delay: Duration::ZERO, bytes_per_s: Some(bytes_per_s) });
    }

    /// Ends a cut, a stall, a delay or a throttle.
    pub fn heal(&self) {
        self.delay(Duration::ZERO);
    }
}

/// Accepts connections until the [`Link`] is dropped.
async fn serve(listener: std::net::TcpListener, target: SocketAddr, state: watch::Receiver<State>) {
    let listener = TcpListener::from_std(listener).unwrap();
    let mut dropped = state.clone();
    loop {
        let (near, _) = tokio::select! {
            accepted = listener.accept() => accepted.unwrap(),
            _ = dropped.wait_for(|_| false) => return,
        };
        let (state, mut cut) = (state.clone(), state.clone());
        tokio::spawn(async move {
            tokio::select! {
                biased;
                _ = cut.wait_for(|state| *state == State::Cut) => {}
                // The nodes see an error here as the end of their connection.
                _ = join(near, target, state) => {}
            }
        });
    }
}

async fn join(
    near: TcpStream,
    target: SocketAddr,
    mut state: watch::Receiver<State>,
) -> io::Result<()> {
    passable(&mut state).await?;
    let far = TcpStream::connect(target).await?;
    near.set_nodelay(true)?;
    far.set_nodelay(true)?;
    let (near_in, near_out) = near.into_split();
    let (far_in, far_out) = far.into_split();
    tokio::select! {
        ended = carry(near_in, far_out, state.clone()) => ended,
        ended = carry(far_in, near_out, state) => ended,
    }
}

/// Carries one direction. Its end travels like any chunk, so a stall hides that too.
async fn carry(
    mut from: OwnedReadHalf,
    mut to: OwnedWriteHalf,
    mut state: watch::Receiver<State>,
) -> io::Result<()> {
    let room = &Semaphore::new(BYTES_IN_FLIGHT);
    let (sender, mut in_flight) = mpsc::unbounded_channel();
    let read = async move {
        let mut buffer = vec![0; CHUNK_BYTES];
        loop {
            let length = from.read(&mut buffer).await.unwrap_or(0);
            let (chunk, taken) =
                (buffer[..length].to_vec(), room.acquire_many(length as u32).await);
            if sender.send((Instant::now(), chunk, taken)).is_err() || length == 0 {
                return Ok(());
            }
        }
    };
    let write = async move {
        while let Some((sent, chunk, _taken)) = in_flight.recv().await {
            let (delay, _) = passable(&mut state).await?;
            if !delay.is_zero() {
                sleep_until(sent + delay).await;
            }
            let mut rest = &chunk[..];
            while !rest.is_empty()
                && let (_, Some(bytes_per_s)) = passable(&mut state).await?
            {
                let piece;
                (piece, rest) = rest.split_at(rest.len().min(PIECE_BYTES));
                sleep(Duration::from_secs(piece.len() as u64) / bytes_per_s).await;
                to.write_all(piece).await?;
            }
            to.write_all(rest).await?;
        }
        Ok(())
    };
    tokio::try_join!(read, write).map(drop)
}

/// Waits until the link is up, and returns its delay and its rate.
async fn passable(state: &mut watch::Receiver<State>) -> io::Result<(Duration, Option<u32>)> {
    loop {
        if let State::Up { delay, bytes_per_s } = *state.borrow_and_update() {
            return Ok((delay, bytes_per_s));
        }
        state.changed().await.map_err(io::Error::other)?;
    }
}
