//! The task of one connection.
//!
//! It reads once a turn of the daemon's loop, so a connection that floods gets no more of a turn
//! than any other. It ends a bounded time after the node has closed the connection.

use std::sync::Arc;

use bytes::{Bytes, BytesMut};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::sync::{Semaphore, watch};

use super::{Activity, Sink, Source};
use crate::mesh::{ConnId, Input};
use crate::model::limits::CLOSING_TIME;
use crate::{Event, Events, patience};

/// Sends under this size are joined into larger writes.
const SMALL_BYTES: usize = 16 << 10;
const GATHER_BYTES: usize = 64 << 10;

/// Large sends are cut into writes of this size, so that the node sees them progress.
const WRITE_BYTES: usize = 256 << 10;

pub(super) struct Pump {
    pub conn: ConnId,
    pub events: Events,
    /// The sender of this is dropped when the node closes the connection.
    pub paused: watch::Receiver<bool>,
    /// A permit for each connection that may take its time over closing.
    pub closing: Arc<Semaphore>,
}

impl Pump {
    pub async fn run(
        self,
        mut source: impl Source,
        mut sink: impl Sink,
        queued: UnboundedReceiver<Bytes>,
    ) {
        let activity = source.activity();
        let both_ways =
            async { tokio::join!(self.read(&mut source), self.write(&mut sink, queued)) };
        tokio::select! {
            // Even a connection that gets no time writes what it can without waiting.
            biased;
            _ = both_ways => {}
            () = self.out_of_time() => {}
            () = self.report_pulse(activity) => {}
        }
    }

    /// Never ends.
    async fn report_pulse(&self, mut activity: Option<Activity>) {
        while let Some(activity) = &mut activity
            && activity.changed().await.is_ok()
        {
            let (conn, bytes) = (self.conn, BytesMut::new());
            self.events.send(Event::Input(Input::Received { conn, bytes }));
        }
        std::future::pending().await
    }

    /// Reads to the end, even after the close. A socket that is closed with bytes unread is reset,
    /// and the reset can discard our last packets before the other side has read them.
    async fn read(&self, source: &mut impl Source) {
        let conn = self.conn;
        let mut paused = self.paused.clone();
        let turns = Arc::new(Semaphore::new(1));
        while let Ok(turn) = turns.clone().acquire_owned().await {
            let open = paused.wait_for(|paused| !paused).await.is_ok();
            let cause = match source.receive().await {
                Ok(bytes) if bytes.is_empty() => "the other side closed the connection".into(),
                Ok(bytes) => {
                    if open {
                        self.events.send(Event::Received { conn, bytes, turn });
                    }
                    continue;
                }
                Err(error) => error.to_string(),
            };
            return self.events.send(Event::Input(Input::Ended { conn, cause }));
        }
    }

    /// A pipe that cannot be written is left for the reader to report, after what it still holds.
    /// Until then sends are dropped, and count as sent, so that no pause waits for them.
    async fn write(&self, sink: &mut impl Sink, mut queued: UnboundedReceiver<Bytes>) {
        let conn = self.conn;
        let mut sound = true;
        while let Some(first) = queued.recv().await {
            for mut rest in gather(first, &mut queued) {
                while !rest.is_empty() {
                    let bytes = rest.len().min(WRITE_BYTES);
                    let part = rest.split_to(bytes);
                    sound = sound && sink.send(part).await.is_ok();
                    self.events.send(Event::Input(Input::Sent { conn, bytes }));
                }
            }
        }
        // If this fails, the other side has gone already.
        sink.finish().await.unwrap_or_default();
    }

    async fn out_of_time(&self) {
        let mut paused = self.paused.clone();
        while paused.changed().await.is_ok() {}
        if let Ok(_closing) = self.closing.try_acquire() {
            patience::sleep(CLOSING_TIME).await;
        }
    }
}

/// Joins the small sends that wait, and gives them with the large one that follows, if any does.
/// A send that is large, or alone, is not copied.
fn gather(first: Bytes, queued: &mut UnboundedReceiver<Bytes>) -> [Bytes; 2] {
    if first.len() >= SMALL_BYTES || queued.is_empty() {
        return [first, Bytes::new()];
    }
    let mut joined = BytesMut::from(first);
    while joined.len() < GATHER_BYTES {
        match queued.try_recv() {
            Ok(small) if small.len() < SMALL_BYTES => joined.extend_from_slice(&small),
            large => return [joined.freeze(), large.unwrap_or_default()],
        }
    }
    [joined.freeze(), Bytes::new()]
}
