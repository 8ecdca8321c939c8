//! A trial of the way to a peer: a dial and a sign-in, which the peer does not take for a link.

use std::sync::Arc;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use tokio::time::{Instant, timeout};
use tokio_util::codec::Decoder;

use super::conn::{Sink, Source};
use super::process::Clock;
use super::ssh::{self, DialError, SshKeyring, Tunnel};
use crate::config::{Address, Config, Peer};
use crate::mesh::{Dialler, NOT_A_NODE, SignInError, accepted};
use crate::model::limits::{SIGN_IN_FRAME_BYTES, SIGN_IN_TIME};
use crate::wire::FrameCodec;

/// What a peer that would take a link says of itself.
#[derive(Debug)]
pub struct PeerInfo {
    pub version: String,
    pub round_trip: Duration,
    /// How far its clock is ahead of this host's, give or take half the round trip.
    pub ahead_ms: i128,
}

#[derive(Debug, thiserror::Error)]
pub enum ProbeError {
    #[error(transparent)]
    Dial(#[from] DialError),
    #[error(transparent)]
    SignIn(#[from] SignInError),
}

pub async fn probe(
    config: &Arc<Config>,
    peer: &Peer,
    address: &Address,
) -> Result<PeerInfo, ProbeError> {
    let mut tunnel = ssh::dial(&config.key, peer, address).await?;
    let signed_in = timeout(SIGN_IN_TIME, sign_in(config, peer, &mut tunnel)).await;
    let silent = "nothing answers behind the tunnel; the node there is frozen, or another program \
                  has its `listen` port";
    Ok(signed_in.unwrap_or_else(|_| Err(SignInError::Other(silent.into())))?)
}

async fn sign_in(
    config: &Arc<Config>,
    peer: &Peer,
    tunnel: &mut Tunnel,
) -> Result<PeerInfo, SignInError> {
    let mut nonce = [0; 32];
    getrandom::fill(&mut nonce).map_err(|error| SignInError::Other(error.to_string()))?;
    let dialler = Dialler::probe(config.name.clone(), peer.name.clone(), nonce);
    let (asked, asked_at) = (Instant::now(), Clock::wall());
    let challenge = exchange(tunnel, dialler.hello()).await?;
    let round_trip = asked.elapsed();
    let listener = dialler.verify_challenge(&SshKeyring(config.clone()), &challenge)?;
    accepted(&exchange(tunnel, listener.response).await?)?;
    let ahead_ms = i128::from(listener.time.0) - i128::from((asked_at + round_trip / 2).0);
    Ok(PeerInfo { version: listener.version, round_trip, ahead_ms })
}

async fn exchange(tunnel: &mut Tunnel, request: Bytes) -> Result<Bytes, SignInError> {
    let ended = || {
        SignInError::Other(
            "what is behind the tunnel hung up; check `listen` and the log there".into(),
        )
    };
    tunnel.sink.send(request).await.map_err(|_| ended())?;
    let (mut codec, mut received) = (FrameCodec::with_limit(SIGN_IN_FRAME_BYTES), BytesMut::new());
    loop {
        if let Some(reply) =
            codec.decode(&mut received).map_err(|_| SignInError::from(NOT_A_NODE))?
        {
            return Ok(reply);
        }
        let more = tunnel.source.receive().await.ok().filter(|more| !more.is_empty());
        received.extend_from_slice(&more.ok_or_else(ended)?);
    }
}
