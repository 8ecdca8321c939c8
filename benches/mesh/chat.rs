//! The chat workloads. Every subscriber must get every message, once and in order.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread::{self, ScopedJoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::broker::Broker;
use crate::stamp;
use crate::table::Delays;

const MESSAGE_BYTES: usize = 128;
/// Messages in one write of a flood.
const BATCH: u32 = 256;
/// How far a flood may run ahead of its slowest subscriber. Every system drops a subscriber that
/// falls far behind, and that is not what is measured here.
const WINDOW: u32 = 16_384;
const READ_BYTES: usize = 256 << 10;
/// The number of the message that follows the last.
const END: u32 = u32::MAX;

/// Publishes as fast as the messages arrive, while `go_on` says so. Gives messages a second.
pub fn flood(
    broker: &dyn Broker,
    channel: &str,
    subscribers: usize,
    go_on: impl Fn(Duration) -> bool,
) -> Result<f64> {
    let sockets = (0..subscribers).map(|_| broker.subscriber(channel));
    let sockets = sockets.collect::<Result<Vec<_>>>()?;
    let mut publisher = Publisher::new(broker, channel)?;
    let counts = Vec::from_iter(sockets.iter().map(|_| AtomicU32::new(0)));
    let (start, this_thread) = (Instant::now(), &thread::current());
    thread::scope(|scope| {
        let readers = sockets.into_iter().zip(&counts).map(|(socket, count)| {
            scope.spawn(move || {
                read(broker, socket, |received| {
                    count.store(received, Ordering::Relaxed);
                    this_thread.unpark();
                })
            })
        });
        let readers = Vec::from_iter(readers);
        while go_on(start.elapsed()) && !readers.iter().any(ScopedJoinHandle::is_finished) {
            let slowest = counts.iter().map(|c| c.load(Ordering::Relaxed)).min();
            if publisher.sent + BATCH - slowest.unwrap_or(0) > WINDOW {
                thread::park_timeout(Duration::from_millis(100));
            } else {
                publisher.send(BATCH)?;
            }
        }
        publisher.finish(readers)
    })?;
    Ok(f64::from(publisher.sent) / start.elapsed().as_secs_f64())
}

/// Publishes `rate` messages a second, one a write, and times each from its write to its read.
pub fn paced(broker: &dyn Broker, channel: &str, rate: u32, time: Duration) -> Result<Delays> {
    let socket = broker.subscriber(channel)?;
    let mut publisher = Publisher::new(broker, channel)?;
    let (mut written, mut arrived) = (Vec::new(), Vec::new());
    thread::scope(|scope| {
        let note = |received| arrived.resize(received as usize, Instant::now());
        let reader = scope.spawn(|| read(broker, socket, note));
        let start = Instant::now();
        while start.elapsed() < time {
            let due = start + Duration::from_secs(1) * publisher.sent / rate;
            thread::sleep(due.saturating_duration_since(Instant::now()));
            written.push(Instant::now());
            publisher.send(1)?;
        }
        publisher.finish(vec![reader])
    })?;
    Ok(written.into_iter().zip(arrived).map(|(from, to)| to - from).collect())
}

struct Publisher<'a> {
    broker: &'a dyn Broker,
    channel: &'a str,
    socket: TcpStream,
    out: Vec<u8>,
    sent: u32,
}

impl<'a> Publisher<'a> {
    fn new(broker: &'a dyn Broker, channel: &'a str) -> Result<Self> {
        Ok(Self { broker, channel, socket: broker.publisher()?, out: Vec::new(), sent: 0 })
    }

    fn send(&mut self, count: u32) -> Result<()> {
        self.sent += count;
        self.write(self.sent - count..self.sent)
    }

    fn write(&mut self, numbers: impl IntoIterator<Item = u32>) -> Result<()> {
        let mut payload = [b'x'; MESSAGE_BYTES];
        self.out.clear();
        for number in numbers {
            stamp::put(&mut payload, number);
            self.broker.publish(self.channel, &payload, &mut self.out);
        }
        self.socket.write_all(&self.out).context("cannot publish")
    }

    fn finish(&mut self, readers: Vec<ScopedJoinHandle<Result<u32>>>) -> Result<()> {
        self.write([END])?;
        for reader in readers {
            let (received, sent) = (join(reader)?, self.sent);
            ensure!(received == sent, "{received} of {sent} messages arrived");
        }
        Ok(())
    }
}

/// Reads up to [`END`], and gives the count of messages so far to `progress` after each read.
fn read(broker: &dyn Broker, mut socket: TcpStream, mut progress: impl FnMut(u32)) -> Result<u32> {
    let mut buffer = vec![0; READ_BYTES];
    let (mut filled, mut received) = (0, 0);
    loop {
        let read = socket.read(&mut buffer[filled..]);
        let read = read.with_context(|| format!("nothing came after {received} messages"))?;
        ensure!(read > 0, "a subscriber was dropped after {received} messages");
        filled += read;
        let mut at = 0;
        while let Some((length, payload)) = broker.message(&buffer[at..filled])? {
            at += length;
            let Some(payload) = payload else { continue };
            if !stamp::carries(payload, MESSAGE_BYTES, received) {
                let ended = stamp::carries(payload, MESSAGE_BYTES, END);
                ensure!(ended, "message {received} is lost, repeated or damaged");
                progress(received);
                return Ok(received);
            }
            received += 1;
        }
        progress(received);
        buffer.copy_within(at..filled, 0);
        filled -= at;
    }
}

pub fn join<T>(thread: ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| resume_unwind(panic))
}
