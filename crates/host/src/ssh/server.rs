//! The built-in SSH server. A listed key opens channels to the peering port, and nothing else.
//!
//! russh refuses every way of signing in, kind of channel and global request for which [`SessionHandler`]
//! has no method. A session is a future that its task owns, so to drop it is to close its socket.

use std::collections::HashMap;
use std::future::pending;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use russh::keys::PublicKey;
use russh::server::{
    self, Auth, ChannelOpenHandle, Msg, PublicKeyOffer, Session, VerifiedPublicKey,
};
use russh::{Channel, Limits, MethodKind};
use tokio::net::TcpStream;
use tokio::sync::{oneshot, watch};

use super::socket::{ReadAhead, Socket};
use super::{PACKET_BYTES, PEERING_PORT, Tunnel, algorithms, identification};
use crate::config::Config;
use crate::conn::{Activity, Pipe};
use crate::listener::{Listener, is_spare};
use crate::mesh::Origin;
use crate::model::NodeName;
use crate::model::limits::{
    SIGN_IN_TIME, SPARE_CONNECTIONS, SSH_CHANNELS, SSH_SESSIONS, SSH_WINDOW_BYTES,
    UNFINISHED_SSH_SIGN_INS,
};
use crate::patience::timeout;
use crate::slots::{Slot, Slots, source};
use crate::{Event, Events};

pub struct Server {
    /// The current configuration. A reload changes the host key of new sessions, and ends the
    /// sessions of removed keys.
    config: watch::Receiver<Arc<Config>>,
    pub(super) rekeying: Limits,
    events: Events,
    sessions: Mutex<HashMap<NodeName, Slots<()>>>,
}

impl Server {
    pub fn new(config: watch::Receiver<Arc<Config>>, events: Events) -> Self {
        Self { config, rekeying: Limits::default(), events, sessions: Mutex::default() }
    }

    fn ssh_config(&self) -> Arc<server::Config> {
        let mut ssh = server::Config::default();
        ssh.server_id = identification();
        ssh.keys = vec![self.config.borrow().key.clone()];
        ssh.methods = [MethodKind::PublicKey][..].into();
        // A key cannot be guessed, so a delay would only use up a real client's time.
        ssh.auth_rejection_time = Duration::ZERO;
        ssh.preferred = algorithms();
        ssh.limits = self.rekeying.clone();
        ssh.window_size = SSH_WINDOW_BYTES as u32;
        ssh.maximum_packet_size = PACKET_BYTES;
        ssh.max_channels = SSH_CHANNELS;
        Arc::new(ssh)
    }

    pub async fn serve(self, listener: Listener) {
        let shared = Arc::new(self);
        let mut anonymous = Slots::new(UNFINISHED_SSH_SIGN_INS);
        let mut on_spares = Slots::new(SPARE_CONNECTIONS);
        loop {
            let (stream, from) = listener.accept().await;
            let slots = if is_spare(&stream) { &mut on_spares } else { &mut anonymous };
            let slot = slots.admit(source(from.ip()));
            tokio::spawn(run_session(shared.clone(), stream, slot));
        }
    }
}

/// Runs one session until it ends. The session is cut off if it does not authenticate in time,
/// loses its slot, has its key removed, or stays without a channel.
async fn run_session(shared: Arc<Server>, stream: TcpStream, anonymous_slot: Slot) {
    let (socket, read_ahead) = Socket::new(stream);
    let (welcome, welcomed) = oneshot::channel();
    let (channels, open_channels) = watch::channel(0);
    let (ssh, config) = (shared.ssh_config(), shared.config.clone());
    let activity = socket.activity();
    let handler = SessionHandler {
        shared,
        peer: None,
        welcome: Some(welcome),
        read_ahead,
        activity,
        channels,
    };
    let session = async { server::start_stream(ssh, socket, handler).await?.1.await };
    let expired = async {
        let authenticated = tokio::select! {
            welcomed = timeout(SIGN_IN_TIME, welcomed) => welcomed.ok().and_then(Result::ok),
            _ = anonymous_slot => None,
        };
        if let Some((peer_key, displaced)) = authenticated {
            tokio::select! {
                _ = displaced => {}
                () = peer_key.unlisted(config) => {}
                () = left_unused(open_channels) => {}
            }
        }
    };
    // Nothing is logged here: scanners fail all day on a public port, and the node itself reports
    // the end of a peer's link.
    tokio::select! {
        _ = session => {}
        () = expired => {}
    }
}

/// Resolves once the session's last channel has gone, and no other has soon followed. A peer hangs
/// up by itself before that, unless its host or the network has stalled.
async fn left_unused(mut channels: watch::Receiver<usize>) {
    while channels.changed().await.is_ok() {
        let in_use = channels.wait_for(|open| *open > 0);
        if timeout(SIGN_IN_TIME, in_use).await.is_err() {
            return;
        }
    }
    pending().await
}

/// Counts as one of a session's channels until it is dropped.
pub(crate) struct OpenChannel(watch::Sender<usize>);

impl OpenChannel {
    fn new(channels: &watch::Sender<usize>) -> Self {
        channels.send_modify(|open| *open += 1);
        Self(channels.clone())
    }
}

impl Drop for OpenChannel {
    fn drop(&mut self) {
        self.0.send_modify(|open| *open -= 1);
    }
}

/// A key that a session has proved to have, and the peer that was listed with it.
#[derive(Clone)]
struct PeerKey {
    name: NodeName,
    key: PublicKey,
}

impl PeerKey {
    /// Resolves once a reload has taken the key from that peer.
    async fn unlisted(self, mut config: watch::Receiver<Arc<Config>>) {
        let lists = |config: &Config| {
            config.peers.get(&self.name).is_some_and(|peer| peer.has_key(&self.key))
        };
        let is_final = config.wait_for(|config| !lists(config)).await.is_err();
        if is_final {
            pending().await
        }
    }
}

/// Answers the SSH requests of one client.
struct SessionHandler {
    shared: Arc<Server>,
    peer: Option<PeerKey>,
    /// Tells [`run_session`] that the client has authenticated, and hands over its slot among that
    /// peer's sessions.
    welcome: Option<oneshot::Sender<(PeerKey, Slot)>>,
    read_ahead: ReadAhead,
    activity: Activity,
    channels: watch::Sender<usize>,
}

impl SessionHandler {
    fn owner_of(&self, key: &PublicKey) -> Option<PeerKey> {
        let config = self.shared.config.borrow();
        let owner = config.peers.values().find(|peer| peer.has_key(key))?;
        Some(PeerKey { name: owner.name.clone(), key: key.clone() })
    }

    fn is_peering_port(&self, host: &str, port: u32) -> bool {
        let (Ok(ip), Ok(port)) = (host.parse(), port.try_into()) else {
            return false;
        };
        [PEERING_PORT, self.shared.config.borrow().listen].contains(&SocketAddr::new(ip, port))
    }
}

fn verdict(listed: bool) -> Result<Auth, russh::Error> {
    Ok(if listed { Auth::Accept } else { Auth::reject() })
}

impl server::Handler for SessionHandler {
    type Error = russh::Error;

    async fn auth_publickey_offered(
        &mut self,
        _user: &str,
        offer: PublicKeyOffer<'_>,
    ) -> Result<Auth, Self::Error> {
        verdict(self.owner_of(offer.public_key).is_some())
    }

    async fn auth_publickey(
        &mut self,
        _user: &str,
        key: VerifiedPublicKey<'_>,
    ) -> Result<Auth, Self::Error> {
        self.peer = self.owner_of(key.public_key);
        verdict(self.peer.is_some())
    }

    async fn auth_succeeded(&mut self, _: &mut Session) -> Result<(), Self::Error> {
        let (Some(peer), Some(welcome)) = (self.peer.clone(), self.welcome.take()) else {
            return Err(russh::Error::Inconsistent);
        };
        self.read_ahead.grant();
        let sessions = self.shared.sessions.lock();
        let mut sessions = sessions.unwrap_or_else(PoisonError::into_inner);
        let its_own = sessions.entry(peer.name.clone()).or_insert_with(|| Slots::new(SSH_SESSIONS));
        welcome.send((peer, its_own.admit(()))).map_err(|_| russh::Error::Disconnect)
    }

    async fn channel_open_direct_tcpip(
        &mut self,
        channel: Channel<Msg>,
        host: &str,
        port: u32,
        _from_host: &str,
        _from_port: u32,
        reply: ChannelOpenHandle,
        _: &mut Session,
    ) -> Result<(), Self::Error> {
        // A `reply` that is dropped refuses.
        if let Some(peer) = &self.peer
            && self.is_peering_port(host, port)
        {
            reply.accept().await;
            let tunnel =
                Tunnel::accepted(channel, self.activity.clone(), OpenChannel::new(&self.channels));
            let origin = Origin::Tunnel(peer.name.clone());
            self.shared.events.send(Event::Opened(Pipe::Ssh(tunnel), origin));
        }
        Ok(())
    }
}
