//! Listening ports. A failure to accept a connection never closes one.

use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::net::{self, SocketAddr};
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::time::Duration;

use rustix::io::Errno;
use rustix::process::{Resource, getrlimit};
use socket2::{Domain, Socket, Type};
use tokio::net::{TcpListener, TcpStream};
use tracing::{info, warn};

use crate::model::limits::{CONNECTIONS, SPARE_DESCRIPTORS};

/// How long to wait for descriptors or memory to come free.
const RETRY_TIME: Duration = Duration::from_millis(50);

#[derive(Debug, thiserror::Error)]
pub enum BindError {
    #[error(
        "cannot listen on {address} (the setting `{setting}`): {}",
        advice(setting, address, error)
    )]
    Port { setting: &'static str, address: SocketAddr, error: io::Error },
    #[error(
        "cannot listen on {0} (the setting `socket`): {1}; name a path of at most 107 bytes that \
         nothing else has, in a folder that the node may write"
    )]
    Path(PathBuf, io::Error),
}

fn advice(setting: &str, address: &SocketAddr, error: &io::Error) -> String {
    let missing = error.kind() == ErrorKind::AddrNotAvailable;
    let no_family = Errno::from_io_error(error) == Some(Errno::AFNOSUPPORT);
    let ip = address.ip();
    let everywhere = ip.is_loopback() || ip.is_unspecified();
    if address.is_ipv6() && (no_family || missing && everywhere) {
        let ipv4 = if ip.is_loopback() || setting == "listen" { "127.0.0.1" } else { "0.0.0.0" };
        let port = address.port();
        return format!("this host has no IPv6; set {setting} = \"{ipv4}:{port}\"");
    }
    match error.kind() {
        ErrorKind::AddrInUse => {
            "the port is in use; stop the program that has it, or set another port".into()
        }
        ErrorKind::AddrNotAvailable => "this host has no such address; set one that it has".into(),
        ErrorKind::PermissionDenied => format!("{error}; set a port of 1024 or above"),
        _ => error.to_string(),
    }
}

#[derive(Debug)]
pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
}

impl Listener {
    /// `setting` is the name that `address` has in `peers.toml`.
    pub fn bind(setting: &'static str, address: SocketAddr) -> Result<Self, BindError> {
        Self::try_bind(address).map_err(|error| BindError::Port { setting, address, error })
    }

    /// Serves a socket that another process has bound to `address`.
    pub fn adopt(
        setting: &'static str,
        address: SocketAddr,
        socket: net::TcpListener,
    ) -> Result<Self, BindError> {
        Self::listen(socket.into()).map_err(|error| BindError::Port { setting, address, error })
    }

    fn try_bind(address: SocketAddr) -> io::Result<Self> {
        let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
        if address.is_ipv6() {
            // `[::]` takes IPv4 too, whatever this host's default.
            socket.set_only_v6(false)?;
        }
        // A restart must not wait for the last run's connections to time out.
        socket.set_reuse_address(true)?;
        socket.bind(&address.into())?;
        Self::listen(socket)
    }

    fn listen(socket: Socket) -> io::Result<Self> {
        // Accepted sockets inherit this.
        socket.set_tcp_nodelay(true)?;
        socket.set_nonblocking(true)?;
        // After a restart every zone connects at once.
        socket.listen(CONNECTIONS as i32)?;
        let socket = TcpListener::from_std(socket.into())?;
        let address = socket.local_addr()?;
        Ok(Self { socket, address })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub async fn accept(&self) -> (TcpStream, SocketAddr) {
        accept_patiently(self.address, || self.socket.accept()).await
    }
}

/// The next connection. A spell of failures is logged once, and waited out.
pub(crate) async fn accept_patiently<T, F: Future<Output = io::Result<T>>>(
    place: impl Display,
    accept: impl Fn() -> F,
) -> T {
    // However fast connections come, those that are here already get their turn.
    tokio::task::yield_now().await;
    let mut failures = 0_u64;
    loop {
        match accept().await {
            Ok(connection) => {
                if failures > 0 {
                    info!("{place} accepts again, after {failures} failures");
                }
                return connection;
            }
            Err(error) if error.kind() == ErrorKind::ConnectionAborted => {}
            Err(error) => {
                if failures == 0 {
                    warn!("{place} cannot accept connections for now: {error}");
                }
                failures += 1;
                tokio::time::sleep(RETRY_TIME).await;
            }
        }
    }
}

/// Whether a connection has one of the last descriptors that this process may open. Each port lets
/// only a few such connections stay, so that an operator, a peer and the stores always find one.
///
/// The kernel hands out the lowest free number, so a high one shows that all below it are in use.
pub fn is_spare(stream: &impl AsRawFd) -> bool {
    getrlimit(Resource::Nofile).current.is_some_and(|limit| {
        let spare = (limit / 2).min(SPARE_DESCRIPTORS as u64);
        u64::from(stream.as_raw_fd().unsigned_abs()) >= limit - spare
    })
}
