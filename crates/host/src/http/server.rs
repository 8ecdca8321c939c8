//! The connections to the HTTP port: how many there may be, and how long one may keep silent.
//!
//! A new connection is always served. When there is no room, the oldest one that has shown no token
//! is closed, so a crowd of idle connections locks nobody out. Connections without a token still
//! keep a quarter of the limit: a health check has none, and must not be displaced by the very next
//! zone that connects.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::Router;
use hyper::Request;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpStream;
use tokio::task::JoinHandle;

use crate::Events;
use crate::listener::{Listener, is_spare};
use crate::model::limits::{HTTP_HEAD_BYTES, HTTP_HEAD_TIME, Limit, named};
use crate::patience::HttpTimer;
use crate::wire::Failure;

/// Whether a request of this connection has been signed in. Each request carries it.
#[derive(Debug, Clone, Default)]
pub(super) struct Trust(Arc<AtomicBool>);

impl Trust {
    pub fn grant(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    fn is_trusted(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// The open connections that share a limit, the oldest first.
struct Pool {
    limit: Limit,
    open: Vec<(Trust, JoinHandle<()>)>,
}

impl Pool {
    fn new(limit: Limit) -> Self {
        Self { limit, open: Vec::new() }
    }

    /// Ends a connection if there is no room for one more. Fails if that one had shown a token.
    fn make_room(&mut self) -> Result<(), Failure> {
        self.open.retain(|(_, task)| !task.is_finished());
        let room = Failure::check_count("HTTP connections", self.open.len() + 1, self.limit);
        if room.is_ok() {
            return room;
        }
        let strangers = self.open.iter().filter(|(trust, _)| !trust.is_trusted()).count();
        let spares_trusted = strangers > self.limit.value / 4;
        let oldest = self.open.iter().position(|(it, _)| it.is_trusted() != spares_trusted);
        self.open.remove(oldest.unwrap_or(0)).1.abort();
        if spares_trusted { Ok(()) } else { room }
    }
}

pub(super) async fn serve(listener: Listener, routes: Router, events: Events) {
    let mut usual = Pool::new(named::HTTP_CONNECTIONS);
    let mut on_spares = Pool::new(named::SPARE_CONNECTIONS);
    loop {
        let (stream, _) = listener.accept().await;
        let pool = if is_spare(&stream) { &mut on_spares } else { &mut usual };
        if let Err(failure) = pool.make_room() {
            events.report("a connection", failure);
        }
        let trust = Trust::default();
        pool.open
            .push((trust.clone(), tokio::spawn(serve_connection(stream, routes.clone(), trust))));
    }
}

async fn serve_connection(stream: TcpStream, routes: Router, trust: Trust) {
    let routes = TowerToHyperService::new(routes);
    let service = service_fn(move |mut request: Request<_>| {
        request.extensions_mut().insert(trust.clone());
        routes.call(request)
    });
    let mut http = http1::Builder::new();
    http.timer(HttpTimer).header_read_timeout(HTTP_HEAD_TIME).max_buf_size(HTTP_HEAD_BYTES);
    // A client that breaks off, or speaks no HTTP, is nothing that the operator could mend.
    http.serve_connection(TokioIo::new(stream), service).await.unwrap_or_default();
}
