//! Dialling a peer, through its built-in server or its host's own OpenSSH.
//!
//! Each step has its own time and its own error. A dial that fails leaves no socket and no task.

use std::io;
use std::net::{self, Shutdown, SocketAddr};
use std::os::fd::AsFd;
use std::slice;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::select_ok;
use russh::keys::{
    Algorithm, HashAlg, PrivateKey, PrivateKeyWithHashAlg, PublicKey, PublicKeyOrCertificate,
};
use russh::{AlgorithmKind, ChannelOpenFailure, client};
use tokio::net::{TcpStream, lookup_host};
use tokio::time::sleep;

use super::dial_error::{DialError, Failure, Step};
use super::socket::Socket;
use super::{PACKET_BYTES, PEERING_PORT, Tunnel, algorithms, identification};
use crate::config::{Address, Peer};
use crate::conn::Activity;
use crate::model::limits::{DIAL_STEP_TIME, SSH_WINDOW_BYTES};
use crate::patience::timeout;

/// How long each of a name's addresses has to itself before the next is tried beside it.
const HEAD_START: Duration = Duration::from_millis(150);

/// A node behind the host's OpenSSH sees nothing of a packet until all of it has come. One of this
/// size gets through in time even if a fast link drops to 32 kbit/s.
const SSHD_PACKET_BYTES: u32 = 8 << 10;

/// Opens a channel to the peering port of `peer`, which is at `address`, with this node's `key`.
pub async fn dial(key: &PrivateKey, peer: &Peer, address: &Address) -> Result<Tunnel, DialError> {
    take_steps(key, peer, address).await.map_err(|(step, failure)| DialError {
        peer: peer.name.clone(),
        address: address.clone(),
        sshd: peer.sshd.clone().map(Box::new),
        step,
        failure,
    })
}

async fn take_steps(
    key: &PrivateKey,
    peer: &Peer,
    address: &Address,
) -> Result<Tunnel, (Step, Failure)> {
    let (user, host_keys, forward, packet_bytes) = match &peer.sshd {
        Some(sshd) => {
            (&*sshd.user, slice::from_ref(&sshd.host_key), sshd.forward.clone(), SSHD_PACKET_BYTES)
        }
        None => ("zonemesh", &peer.keys[..], PEERING_PORT.into(), PACKET_BYTES),
    };
    let addresses = take(Step::Resolve, resolve(address)).await?;
    let stream = take(Step::Connect, connect(addresses)).await?;
    let mut session =
        take(Step::Handshake, Session::start(stream, host_keys, packet_bytes)).await?;
    take(Step::Authenticate, session.authenticate(user, key)).await?;
    take(Step::Forward, session.forward(forward)).await
}

async fn take<T>(
    step: Step,
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, (Step, Failure)> {
    let outcome = timeout(DIAL_STEP_TIME, work).await;
    outcome.unwrap_or(Err(Failure::TimedOut)).map_err(|failure| (step, failure))
}

/// Resolves the name to at least one address, or fails.
async fn resolve(address: &Address) -> Result<Vec<SocketAddr>, Failure> {
    let addresses = Vec::from_iter(lookup_host((&*address.host, address.port)).await?);
    if addresses.is_empty() {
        return Err(Failure::Other("it has no address".into()));
    }
    Ok(addresses)
}

async fn connect(addresses: Vec<SocketAddr>) -> Result<TcpStream, Failure> {
    let attempts = (0..).zip(addresses).map(|(place, address)| {
        Box::pin(async move {
            sleep(HEAD_START * place).await;
            TcpStream::connect(address).await
        })
    });
    let (stream, _) = select_ok(attempts).await?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

/// An SSH session of ours. Dropping it ends the session, whatever state that is in.
pub(crate) struct Session {
    handle: client::Handle<PinnedKeys>,
    activity: Activity,
    largest_packet: u32,
    _hang_up: HangUp,
}

impl Session {
    async fn start(
        stream: TcpStream,
        host_keys: &[PublicKey],
        largest_packet: u32,
    ) -> Result<Self, Failure> {
        let _hang_up = HangUp(stream.as_fd().try_clone_to_owned()?.into());
        let mut config = client::Config::default();
        config.client_id = identification();
        config.window_size = SSH_WINDOW_BYTES as u32;
        config.maximum_packet_size = largest_packet;
        config.preferred = algorithms();
        // A host has keys of several types, and shows the first type that we ask for.
        config.preferred.key = host_keys.iter().flat_map(signatures_of).collect();

        let (socket, read_ahead) = Socket::new(stream);
        let activity = socket.activity();
        let pinned = PinnedKeys(host_keys.into());
        let handle = client::connect_stream(Arc::new(config), socket, pinned).await?;
        read_ahead.grant();
        Ok(Self { handle, activity, largest_packet, _hang_up })
    }

    pub(super) fn largest_packet(&self) -> u32 {
        self.largest_packet
    }

    pub(super) fn activity(&self) -> Activity {
        self.activity.clone()
    }

    async fn authenticate(&mut self, user: &str, key: &PrivateKey) -> Result<(), Failure> {
        let key = PrivateKeyWithHashAlg::new(Arc::new(key.clone()), None);
        match self.handle.authenticate_publickey(user, key).await? {
            client::AuthResult::Success => Ok(()),
            // This is also how russh reports a session that ended meanwhile.
            _ if self.handle.is_closed() => Err(russh::Error::Disconnect.into()),
            _ => Err(Failure::Refused),
        }
    }

    async fn forward(self, to: Address) -> Result<Tunnel, Failure> {
        let opening = self.handle.channel_open_direct_tcpip(to.host, to.port.into(), "::1", 0);
        Ok(Tunnel::dialled(opening.await?, self))
    }
}

fn signatures_of(key: &PublicKey) -> Vec<Algorithm> {
    let rsa = |hash| Algorithm::Rsa { hash: Some(hash) };
    match key.algorithm() {
        Algorithm::Rsa { .. } => vec![rsa(HashAlg::Sha512), rsa(HashAlg::Sha256)],
        other => vec![other],
    }
}

/// russh runs a client's session as a task that it gives no way to end, and that waits for ever on
/// a stalled network. Shutting its socket down, through this second descriptor, ends it.
struct HangUp(net::TcpStream);

impl Drop for HangUp {
    fn drop(&mut self) {
        // This fails only if the connection has ended already.
        self.0.shutdown(Shutdown::Both).unwrap_or_default();
    }
}

struct PinnedKeys(Vec<PublicKey>);

impl client::Handler for PinnedKeys {
    type Error = Failure;

    async fn check_server_key(&mut self, shown: &PublicKeyOrCertificate) -> Result<bool, Failure> {
        let PublicKeyOrCertificate::PublicKey { key, .. } = shown else {
            return Ok(false);
        };
        if self.0.iter().any(|pinned| pinned.key_data() == key.key_data()) {
            return Ok(true);
        }
        Err(Failure::WrongHostKey(Some(key.fingerprint(HashAlg::Sha256))))
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::ConnectionRefused => Self::NothingListens,
            _ => Self::Other(error.to_string()),
        }
    }
}

impl From<russh::Error> for Failure {
    fn from(error: russh::Error) -> Self {
        use russh::Error;
        match error {
            Error::NoCommonAlgo { kind: AlgorithmKind::Key, .. } => Self::WrongHostKey(None),
            Error::ChannelOpenFailure(ChannelOpenFailure::ConnectFailed) => Self::NothingListens,
            Error::ChannelOpenFailure(_) => Self::Refused,
            other => Self::Other(other.to_string()),
        }
    }
}
