//! The task of one session: it writes the requests, sorts what the node sends, and times silence.

use std::time::Duration;

use bytes::Bytes;
use futures_util::{Sink, SinkExt, Stream, StreamExt};
use serde::Deserialize;
use tokio::sync::mpsc;

use super::{Session, State};
use crate::http::connection::{NodeConnection, Reply};
use crate::model::limits::named::HTTP_EVENT_BYTES;
use crate::wire::{Code, FrameError};
use crate::{Events, patience};

const STOPPING: &str = "the node is stopping";

/// The fields that tell a reply, an error and an event apart.
#[derive(Deserialize)]
struct Head {
    id: Option<u64>,
    error: Option<Code>,
    message: Option<String>,
}

impl Session {
    /// Runs until the session ends, and then hangs up.
    pub(super) async fn keep(
        &self,
        connection: NodeConnection,
        requests: mpsc::Receiver<String>,
        heartbeat: Duration,
        events: &Events,
    ) {
        let (sink, packets) = connection.into_frames().split();
        tokio::select! {
            () = write(requests, sink) => self.end(STOPPING.into()),
            cause = self.read(packets, events) => self.end(cause),
            () = self.fall_silent(heartbeat) => {
                let cause = format!("no request came for {heartbeat:?}");
                events.report("an HTTP session", Code::HeartbeatTimeout.because(cause));
                self.end("its `heartbeat` passed".into());
            }
            () = self.until(|state| state.ended.is_some()) => {}
        }
    }

    /// Reads the node's packets, and returns why the session is over. It pauses while the mailbox
    /// is full and no reply is awaited, so that the node sees a zone that does not poll as a slow
    /// reader.
    async fn read(
        &self,
        mut packets: impl Stream<Item = Result<Bytes, FrameError>> + Unpin,
        events: &Events,
    ) -> String {
        loop {
            self.until(|state| state.mailbox.has_room() || !state.awaited.is_empty()).await;
            let Some(Ok(packet)) = packets.next().await else {
                return STOPPING.into();
            };
            if let Err(cause) = self.edit(|state| state.sort(packet, events)) {
                return cause;
            }
        }
    }

    /// Silence counts from the end of the last request, so a long poll keeps the session.
    async fn fall_silent(&self, heartbeat: Duration) {
        loop {
            self.until(|state| state.requests_open == 0).await;
            let requests_begun = self.state.borrow().requests_begun;
            let next = self.until(|state| state.requests_begun != requests_begun);
            if patience::timeout(heartbeat, next).await.is_err() {
                return;
            }
        }
    }
}

async fn write(mut requests: mpsc::Receiver<String>, mut sink: impl Sink<String> + Unpin) {
    while let Some(request) = requests.recv().await
        && sink.send(request).await.is_ok()
    {}
}

impl State {
    fn sort(&mut self, packet: Bytes, events: &Events) -> Result<(), String> {
        match serde_json::from_slice(&packet).map_err(|error| error.to_string())? {
            Head { id: Some(id), error, .. } => {
                if let Some(caller) = self.awaited.remove(&id) {
                    // A caller that has hung up gets the reply by repeating its `op`.
                    caller.send(Reply::without_id(&packet, id, error)).unwrap_or_default();
                }
            }
            Head { error: Some(_), message, .. } => return Err(message.unwrap_or_default()),
            Head { .. } => self.mailbox.push(&packet),
        }
        if self.mailbox.bytes() > HTTP_EVENT_BYTES.value {
            let cause = format!("too many events were left unconfirmed ({HTTP_EVENT_BYTES})");
            let failure = Code::SlowConsumer.because(&cause).with("limit", HTTP_EVENT_BYTES.name);
            events.report("an HTTP session", failure);
            return Err(cause);
        }
        Ok(())
    }
}
