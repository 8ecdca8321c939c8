//! The task that sends a zone's requests and reads its replies, and reconnects when the connection
//! ends.

use std::collections::HashMap;
use std::future::pending;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Interval, MissedTickBehavior, interval, sleep, timeout};

use super::options::Dial;
use super::state::{Call, Retry, ZoneState};
use super::{Event, locked};
use crate::wire::packet::to_body;
use crate::wire::reply::Done;
use crate::{Connection, Error, Inbox, Incoming, Lost, Refusal, Request, connect};

const FIRST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
const PROBE: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub(super) struct Shared {
    pub state: Mutex<ZoneState>,
    /// Notified when a request has been queued.
    pub queued: Notify,
}

pub(super) async fn run(shared: Arc<Shared>, dial: Dial, mut link: (Connection, Inbox)) {
    let fault = loop {
        match serve(&shared, link, dial.heartbeat).await {
            Lost::Dropped(refusal) if is_final(&refusal) => break refusal,
            cause => locked(&shared.state).disconnected(cause),
        }
        match reconnect(&dial).await {
            Ok(next) => link = next,
            Err(refusal) => break Arc::new(refusal),
        }
        locked(&shared.state).resume();
    };
    locked(&shared.state).close(Some(Lost::Dropped(fault)));
}

/// Tells the game of a frozen node, which ends no connection. To end it here would gain nothing, and
/// could cost the players of a node that is only slow.
pub(super) async fn probe(shared: Arc<Shared>) {
    loop {
        sleep(PROBE).await;
        let ping = Call { command: "ping".into(), body: to_body(&Done {}), retry: Retry::Never };
        let asked = {
            let mut state = locked(&shared.state);
            let now = state.holdings.moment();
            state.online.then(|| state.ask(ping, now))
        };
        let Some(mut answer) = asked else { continue };
        shared.queued.notify_one();
        // Two waits, since a pause of this process itself can use up one.
        if timeout(PROBE, &mut answer).await.is_err() && timeout(PROBE, &mut answer).await.is_err()
        {
            locked(&shared.state).sender.send(Event::NodeSilent);
            if let Ok(Ok(_)) = answer.await {
                locked(&shared.state).sender.send(Event::NodeBack);
            }
        }
    }
}

fn is_final(refusal: &Refusal) -> bool {
    matches!(refusal.code.as_str(), "bad-credentials" | "replaced")
}

async fn reconnect(dial: &Dial) -> Result<(Connection, Inbox), Refusal> {
    let mut pause = FIRST_PAUSE;
    loop {
        sleep(pause.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
        match connect(dial.address.clone(), &dial.sign_in).await {
            Ok(link) => return Ok(link),
            Err(Error::Refused(refusal)) if is_final(&refusal) => return Err(refusal),
            Err(_) => pause = LONGEST_PAUSE.min(2 * pause),
        }
    }
}

/// Serves one connection, and gives the cause of its end.
async fn serve(shared: &Shared, link: (Connection, Inbox), heartbeat: Option<Duration>) -> Lost {
    let (connection, mut inbox) = link;
    let mut pings = heartbeat.map(|heartbeat| interval(heartbeat / 3));
    pings.iter_mut().for_each(|pings| pings.set_missed_tick_behavior(MissedTickBehavior::Delay));
    let mut serials = HashMap::new();
    let next_unsent = || locked(&shared.state).next_unsent();
    loop {
        while let Some((serial, call)) = next_unsent() {
            let (request, op) = (Request::new(&call.command, &call.body), serial.to_string());
            let request = if call.retry == Retry::WithOp { request.op(&op) } else { request };
            // If the connection has ended, the inbox says so after its last replies.
            if let Ok(id) = connection.post(request).await {
                serials.insert(id, serial);
            }
        }
        tokio::select! {
            incoming = inbox.next() => match incoming {
                Ok(Incoming::Event(event)) => locked(&shared.state).hear(event),
                Ok(Incoming::Reply(id, reply)) => {
                    if let Some(serial) = serials.remove(&id) {
                        locked(&shared.state).settle(serial, reply.into_result().map_err(Error::from));
                    }
                }
                Err(cause) => return cause,
            },
            () = shared.queued.notified() => {}
            () = tick(&mut pings) => locked(&shared.state).ping(),
        }
    }
}

async fn tick(pings: &mut Option<Interval>) {
    match pings {
        Some(pings) => _ = pings.tick().await,
        None => pending().await,
    }
}
