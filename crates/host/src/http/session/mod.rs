//! Sessions, for zones that cannot hold a socket.
//!
//! A session is one connection to the node, kept open here while HTTP requests come and go. So the
//! node treats such a zone like any other, and the end of a session is the end of a connection.

mod handle;
mod mailbox;
mod routes;
mod task;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, OwnedSemaphorePermit, Semaphore, mpsc, oneshot, watch};

use self::mailbox::Mailbox;
pub(super) use self::routes::routes;
use super::connection::{NodeConnection, Reply};
use crate::Events;
use crate::client::Role;
use crate::model::limits::named::HTTP_SESSIONS;
use crate::model::{Token, TokenHash};
use crate::wire::{Code, Failure};

/// Tells a session from a token, so that one which has ended is not logged as a wrong token.
const PREFIX: &str = "session.";

/// What a session's task shares with the HTTP requests that use the session.
#[derive(Default)]
struct State {
    mailbox: Mailbox,
    /// The callers that wait for a reply, by the `id` that their request was given here.
    awaited: HashMap<u64, oneshot::Sender<Reply>>,
    last_id: u64,
    /// The HTTP requests so far, and those of them that are under way.
    requests_begun: u64,
    requests_open: usize,
    /// Why the session is over.
    ended: Option<String>,
}

#[derive(Clone)]
struct Session {
    state: watch::Sender<State>,
    requests: mpsc::Sender<String>,
}

impl Session {
    /// Changes the state, and wakes whoever waits on it.
    fn edit<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut outcome = None;
        self.state.send_modify(|state| outcome = Some(change(state)));
        outcome.expect("`send_modify` calls its argument")
    }

    /// Ends the session. If it has ended already, the earlier cause is kept.
    fn end(&self, cause: String) {
        self.edit(|state| {
            state.ended.get_or_insert(cause);
            state.awaited.clear();
        });
    }

    async fn until(&self, holds: impl FnMut(&State) -> bool) {
        // The wait fails only without a sender, and this is one.
        self.state.subscribe().wait_for(holds).await.map(drop).unwrap_or_default();
    }
}

#[derive(Clone)]
pub(super) struct Sessions {
    /// By the SHA-256 of their secrets, so that a look-up's time tells nothing of them.
    open: Arc<Mutex<BTreeMap<TokenHash, Session>>>,
    /// Each role has its own, so that zones cannot keep the operator out.
    zones_room: Arc<Semaphore>,
    operators_room: Arc<Semaphore>,
    events: Events,
}

impl Sessions {
    pub fn new(events: Events) -> Self {
        let room = || Arc::new(Semaphore::new(HTTP_SESSIONS.value));
        Self { open: Arc::default(), zones_room: room(), operators_room: room(), events }
    }

    /// Whether a bearer is meant as a session.
    pub fn claims(bearer: &str) -> bool {
        bearer.starts_with(PREFIX)
    }

    fn reserve(&self, role: Role) -> Result<OwnedSemaphorePermit, Failure> {
        let room = if role == Role::Operator { &self.operators_room } else { &self.zones_room };
        room.clone().try_acquire_owned().map_err(|_| {
            let message = format!("too many sessions ({HTTP_SESSIONS}); keep one, or sign out");
            let failure = Code::OverLimit.because(message).with("limit", HTTP_SESSIONS.name);
            self.events.report("sign-in", failure.clone());
            failure
        })
    }

    /// Starts a session on a connection that has signed in, and returns its secret.
    async fn start(
        &self,
        connection: NodeConnection,
        mailbox: Mailbox,
        heartbeat: Duration,
        place: OwnedSemaphorePermit,
    ) -> Token {
        let mut bits = [0; 16];
        getrandom::fill(&mut bits).expect("the system gave random bytes when the node started");
        let secret = Token::new(format!("{PREFIX}{}", hex::encode(bits)));
        let (requests, queued) = mpsc::channel(1);
        let session =
            Session { state: watch::Sender::new(State { mailbox, ..State::default() }), requests };
        let (open, key) = (self.open.clone(), secret.hash());
        open.lock().await.insert(key, session.clone());
        let events = self.events.clone();
        tokio::spawn(async move {
            session.keep(connection, queued, heartbeat, &events).await;
            open.lock().await.remove(&key);
            drop(place);
        });
        secret
    }

    async fn find(&self, secret: &str) -> Result<Session, Failure> {
        let key = Token::new(secret).hash();
        self.open.lock().await.get(&key).cloned().ok_or_else(|| {
            ended("its `heartbeat` passed, it was replaced, or the node has restarted")
        })
    }
}

/// The failure for a session that has ended. Every cause has the same code, since the remedy is
/// always to sign in again.
fn ended(cause: &str) -> Failure {
    Code::BadCredentials.because(format!("the session has ended: {cause}; sign in again"))
}
