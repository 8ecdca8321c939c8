//! The HTTP API of the Cupid matchmaker, for its Unity client. These ports face the internet.
//!
//! The ports follow the configuration: one that a reload adds is opened, one that it removes is
//! closed, and one that cannot be bound is tried again while the node goes on.

mod api;
mod rates;

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tokio::sync::{oneshot, watch};
use tokio::task::JoinHandle;
use tokio::time::Instant;
use tracing::{info, warn};

use self::rates::Rates;
use super::listener::Listener;
use super::slots::{Slot, Slots, source};
use super::{Event, Events};
use crate::config::Config;
use crate::listener;
use crate::mesh::Node;
use crate::mesh::cupid::{Answer, Poller};
use crate::mesh::out_of_descriptors;
use crate::model::Now;
use crate::model::limits::{CUPID_CONNECTIONS, CUPID_HEAD_BYTES, HTTP_HEAD_TIME};
use crate::patience::HttpTimer;

const REBIND_TIME: Duration = Duration::from_secs(1);

/// A request from a Cupid port to the node. The rate limits bound how many can be queued.
pub enum Call {
    Poll(Poller, oneshot::Sender<Answer>),
    Cancel(Poller),
    Troubles(Vec<String>),
}

impl Call {
    pub fn make(self, node: &mut Node, now: Now) {
        match self {
            // A client that has hung up polls again, or is forgotten.
            Self::Poll(poller, reply) => {
                reply.send(node.handle_cupid_poll(now, poller)).unwrap_or_default();
            }
            Self::Cancel(poller) => node.handle_cupid_cancel(&poller),
            Self::Troubles(troubles) => node.handle_cupid_troubles(troubles),
        }
    }
}

/// What every request to one port has at hand.
struct Port {
    address: SocketAddr,
    config: watch::Receiver<Arc<Config>>,
    events: Events,
    rates: Mutex<Rates>,
}

impl Port {
    /// Counts `cost` requests against `source`, and says whether it had any left.
    fn charge(&self, source: IpAddr, cost: usize) -> bool {
        let mut rates = self.rates.lock().unwrap_or_else(PoisonError::into_inner);
        rates.charge(Instant::now(), source, cost)
    }
}

pub async fn serve(mut config: watch::Receiver<Arc<Config>>, events: Events) {
    let mut open = BTreeMap::<SocketAddr, JoinHandle<()>>::new();
    let mut known_troubles = Vec::new();
    loop {
        let wanted = config.borrow_and_update().cupids.clone();
        let is_wanted = |address: &SocketAddr| wanted.iter().any(|cupid| cupid.listen == *address);
        open.extract_if(.., |address, _| !is_wanted(address)).for_each(|(_, task)| task.abort());
        let mut troubles = Vec::new();
        for cupid in &wanted {
            let (address, queue) = (cupid.listen, &cupid.queue.name);
            if open.contains_key(&address) {
                continue;
            }
            match Listener::bind("cupid.listen", address) {
                Ok(listener) => {
                    info!("the queue {queue} takes Cupid's clients on {address}");
                    let (config, events) = (config.clone(), events.clone());
                    let port = Port { address, config, events, rates: Mutex::default() };
                    open.insert(address, tokio::spawn(accept(listener, Arc::new(port))));
                }
                Err(error) => troubles.push(format!("the queue {queue} {error}")),
            }
        }
        if troubles != known_troubles {
            troubles.iter().for_each(|trouble| warn!("{trouble}"));
            events.send(Event::Cupid(Call::Troubles(troubles.clone())));
            known_troubles = troubles;
        }
        tokio::select! {
            changed = config.changed() => if changed.is_err() { return },
            () = tokio::time::sleep(REBIND_TIME), if !known_troubles.is_empty() => {}
        }
    }
}

/// Accepts connections. Dropping this future drops their slots, which closes them all.
async fn accept(listener: Listener, port: Arc<Port>) {
    let mut slots = Slots::new(CUPID_CONNECTIONS);
    loop {
        let (stream, from) = listener.accept().await;
        let source = source(from.ip());
        if listener::is_spare(&stream) {
            port.events.report("a Cupid port", out_of_descriptors());
        } else if port.charge(source, 1) {
            tokio::spawn(serve_connection(stream, port.clone(), source, slots.admit(source)));
        }
    }
}

async fn serve_connection(stream: TcpStream, port: Arc<Port>, source: IpAddr, slot: Slot) {
    let service = service_fn(move |request| {
        let port = port.clone();
        async move { Ok::<_, Infallible>(port.answer(source, request.into_parts().0).await) }
    });
    let mut http = http1::Builder::new();
    http.timer(HttpTimer).header_read_timeout(HTTP_HEAD_TIME).max_buf_size(CUPID_HEAD_BYTES);
    // A client that breaks off, or speaks no HTTP, is nothing that the operator could mend.
    tokio::select! {
        _ = http.serve_connection(TokioIo::new(stream), service) => {}
        _ = slot => {}
    }
}
