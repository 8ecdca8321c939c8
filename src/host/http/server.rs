//! The connections to the HTTP port: how many there may be, and how long one may keep silent.
//!
//! A new connection is always served. When there is no room, the oldest that has shown no token
//! makes way, so a crowd of idle ones locks out neither a health check nor the operator.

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

use crate::host::listener::Listener;
use crate::host::patience::HttpTimer;
use crate::model::limits::{HTTP_CONNECTIONS, HTTP_HEAD_BYTES, HTTP_HEAD_TIME};

/// Whether a request of this connection has been signed in. Each request carries it.
#[derive(Debug, Clone, Default)]
pub(super) struct Standing(Arc<AtomicBool>);

impl Standing {
    pub fn trust(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    fn is_trusted(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

pub(super) async fn serve(listener: Listener, routes: Router) {
    // The oldest first.
    let mut open: Vec<(Standing, JoinHandle<()>)> = Vec::new();
    loop {
        let (stream, _) = listener.accept().await;
        open.retain(|(_, task)| !task.is_finished());
        if open.len() >= HTTP_CONNECTIONS {
            let stranger = open.iter().position(|(standing, _)| !standing.is_trusted());
            let (_, task) = open.remove(stranger.unwrap_or(0));
            task.abort();
        }
        let standing = Standing::default();
        open.push((standing.clone(), tokio::spawn(converse(stream, routes.clone(), standing))));
    }
}

async fn converse(stream: TcpStream, routes: Router, standing: Standing) {
    let routes = TowerToHyperService::new(routes);
    let service = service_fn(move |mut request: Request<_>| {
        request.extensions_mut().insert(standing.clone());
        routes.call(request)
    });
    let mut http = http1::Builder::new();
    http.timer(HttpTimer).header_read_timeout(HTTP_HEAD_TIME).max_buf_size(HTTP_HEAD_BYTES);
    // A client that breaks off, or speaks no HTTP, is nothing that the operator could mend.
    http.serve_connection(TokioIo::new(stream), service).await.unwrap_or_default();
}
