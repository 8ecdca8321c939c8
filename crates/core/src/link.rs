//! A peer's sign-in, which makes a connection a link.
//!
//! Through the host's own SSH server a peer looks like any local process, so sign-in proves identity
//! by itself, on every route: each side signs a transcript that has the other's fresh nonce, both
//! names, the protocol version and its own role.
//!
//! A probe is the same sign-in, after which the listener hangs up and keeps the link that it has.

use std::ops::RangeInclusive;
use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::conn::Role;
use super::timers::Timer;
use super::{ConnId, Keyring, Node, Origin, VERSION};
use crate::model::{NodeName, UnixMs};
use crate::wire::packet::{self, Request, to_json};
use crate::wire::{Code, Failure};

/// The versions of the peer protocol that this release speaks.
const PROTOCOLS: RangeInclusive<u32> = 2..=2;

/// Heartbeats come each second; a link without a byte for this long is dead.
pub(super) const LINK_SILENCE: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Nonce(#[serde(with = "hex")] [u8; 32]);

/// The dialler's first request.
#[derive(Debug, Serialize, Deserialize)]
struct Hello {
    role: String,
    node: NodeName,
    nonce: Nonce,
    /// The lowest and the highest that it speaks.
    protocols: (u32, u32),
    version: String,
    boot: u64,
    #[serde(default)]
    probe: bool,
}

/// The listener's reply to it.
#[derive(Debug, Serialize, Deserialize)]
struct Challenge {
    node: NodeName,
    nonce: Nonce,
    protocol: u32,
    signature: String,
    boot: u64,
    version: String,
    time: UnixMs,
}

/// The dialler's second request.
#[derive(Debug, Serialize, Deserialize)]
struct Response {
    role: String,
    signature: String,
}

#[derive(Debug, Deserialize)]
struct Verdict {
    status: bool,
    #[serde(default)]
    message: String,
    /// The listener's release, if it refuses for want of a protocol in common.
    version: Option<String>,
}

/// Why a dialler's sign-in has failed, with the remedy.
#[derive(Debug, thiserror::Error)]
pub enum Rebuff {
    #[error("{0}")]
    Version(String),
    #[error("{0}")]
    Other(String),
}

impl From<&str> for Rebuff {
    fn from(reason: &str) -> Self {
        Self::Other(reason.into())
    }
}

struct Transcript<'a> {
    nonces: [Nonce; 2],
    names: [&'a NodeName; 2],
    protocol: u32,
}

impl Transcript<'_> {
    /// What the side in `role` signs. Each field has its length before it, so no two differ only in
    /// where one field ends.
    fn signed_by(&self, role: &str) -> Vec<u8> {
        let fields: [&[u8]; 6] = [
            &self.nonces[0].0,
            &self.nonces[1].0,
            self.names[0].as_str().as_bytes(),
            self.names[1].as_str().as_bytes(),
            &self.protocol.to_be_bytes(),
            role.as_bytes(),
        ];
        let prefixed = fields.map(|field| [&(field.len() as u32).to_be_bytes(), field].concat());
        prefixed.concat()
    }
}

/// How a peer showed who it is. It is kept, to be checked again when the keys change.
#[derive(Debug, Clone)]
pub(super) struct Proof {
    pub transcript: Vec<u8>,
    pub signature: String,
    pub boot: u64,
}

#[derive(Debug, Clone)]
pub(super) struct Greeting {
    peer: NodeName,
    step: Step,
}

#[derive(Debug, Clone)]
enum Step {
    /// We dialled, and have said hello.
    Hailed(Hail),
    /// We dialled, the listener has proved itself, and our response is on its way.
    Responded(Proof),
    /// They dialled, and must now sign this.
    Challenged { transcript: Vec<u8>, boot: u64, probe: bool },
}

/// A probe signs under a role of its own, so that its signature can never make a link.
fn dialler_role(probe: bool) -> &'static str {
    if probe { "prober" } else { "dialler" }
}

/// The dialler's side of a sign-in, as pure functions.
#[derive(Debug, Clone)]
pub struct Hail {
    me: NodeName,
    peer: NodeName,
    nonce: Nonce,
    boot: u64,
    probe: bool,
}

/// A listener that has proved itself.
#[derive(Debug)]
pub struct Met {
    /// The frame to send it next. [`accepted`] reads the reply.
    pub response: Bytes,
    pub version: String,
    pub time: UnixMs,
    proof: Proof,
}

impl Hail {
    pub fn probe(me: NodeName, peer: NodeName, nonce: [u8; 32]) -> Self {
        Self { me, peer, nonce: Nonce(nonce), boot: 0, probe: true }
    }

    /// The first frame.
    pub fn hello(&self) -> Bytes {
        sign_in_frame(&Hello {
            role: "peer".into(),
            node: self.me.clone(),
            nonce: self.nonce,
            protocols: PROTOCOLS.into_inner(),
            version: VERSION.into(),
            boot: self.boot,
            probe: self.probe,
        })
    }

    /// Checks the reply to [`Self::hello`].
    pub fn meet(&self, keyring: &dyn Keyring, frame: &[u8]) -> Result<Met, Rebuff> {
        accepted(frame)?;
        let Challenge { node, nonce, protocol, signature, boot, version, time } =
            serde_json::from_slice(frame).map_err(|_| NOT_A_NODE)?;
        let (peer, refuse) = (&self.peer, |reason| Err(Rebuff::Other(reason)));
        if node != *peer {
            return refuse(format!("{node} answers there; correct {peer}'s `address`"));
        }
        if !PROTOCOLS.contains(&protocol) {
            return refuse(format!("it chose protocol {protocol}, which was not offered"));
        }
        let transcript =
            Transcript { nonces: [self.nonce, nonce], names: [&self.me, peer], protocol };
        let proof = Proof { transcript: transcript.signed_by("listener"), signature, boot };
        if !keyring.verify(peer, &proof.transcript, &proof.signature) {
            return refuse(format!("it signed with a key that is not {peer}'s; correct its `key`"));
        }
        let signature = keyring.sign(&transcript.signed_by(dialler_role(self.probe)));
        let response = sign_in_frame(&Response { role: "peer".into(), signature });
        Ok(Met { response, version, time, proof })
    }
}

fn sign_in_frame(d: &impl Serialize) -> Bytes {
    packet::frame(&[br#"{"c":"sign-in","d":"#, to_json(d).as_bytes(), b"}"])
}

impl Node {
    pub(super) fn greet(&mut self, conn: ConnId, peer: NodeName) {
        let (nonce, boot) = (Nonce(self.random()), self.peers.boot);
        let hail = Hail { me: self.name(), peer: peer.clone(), nonce, boot, probe: false };
        self.timers.set(Timer::Silence(conn), self.now.mono + LINK_SILENCE);
        self.request_sign_in(conn, &hail.hello(), peer, Step::Hailed(hail));
    }

    fn request_sign_in(&mut self, conn: ConnId, frame: &Bytes, peer: NodeName, step: Step) {
        self.conns.send(self.now.mono, conn, frame);
        self.conns.cast(conn, Role::Greeting(Box::new(Greeting { peer, step })));
    }

    pub(super) fn challenge(&mut self, conn: ConnId, request: &Request) -> Result<(), Failure> {
        let hello: Hello = request.fields()?;
        let (me, peer, probe) = (self.name(), hello.node, hello.probe);
        let origin = self.conns.get_mut(conn).map(|state| &state.origin);
        if let Some(Origin::Tunnel(owner)) = origin
            && *owner != peer
        {
            return Err(Code::BadCredentials.because(format!(
                "{me} lists this key for {owner}, not for {peer}; correct peers.toml on {me}"
            )));
        }
        if !self.settings.peers.contains_key(&peer) {
            return Err(Code::BadCredentials.because(format!(
                "{me} does not list {peer}; run `zonemesh peer add {peer} …` on {me}"
            )));
        }
        let (lowest, highest) = hello.protocols;
        let protocol = highest.min(*PROTOCOLS.end());
        if protocol < lowest.max(*PROTOCOLS.start()) {
            let theirs: String = hello.version.chars().take(32).collect();
            let reason = format!(
                "no protocol in common: {peer} runs {theirs:?}, which speaks versions {lowest} to \
                 {highest}, and {me} runs {VERSION:?}, which speaks {} to {}; upgrade the older",
                PROTOCOLS.start(),
                PROTOCOLS.end()
            );
            if !probe {
                self.explain(&peer, reason.clone());
            }
            return Err(Code::BadCredentials.because(reason).with("version", VERSION));
        }
        let nonce = Nonce(self.random());
        let transcript = Transcript { nonces: [hello.nonce, nonce], names: [&peer, &me], protocol };
        let challenge = Challenge {
            node: me.clone(),
            nonce,
            protocol,
            signature: self.settings.keyring.sign(&transcript.signed_by("listener")),
            boot: self.peers.boot,
            version: VERSION.into(),
            time: self.now.wall,
        };
        let transcript = transcript.signed_by(dialler_role(probe));
        let step = Step::Challenged { transcript, boot: hello.boot, probe };
        let reply = packet::reply_frame("sign-in", request.id, true, &to_json(&challenge));
        self.conns.send(self.now.mono, conn, &reply);
        self.conns.cast(conn, Role::Greeting(Box::new(Greeting { peer, step })));
        Ok(())
    }

    pub(super) fn handle_greeting(&mut self, conn: ConnId, frame: &[u8]) {
        let Some(Role::Greeting(greeting)) = self.conns.role(conn) else {
            return;
        };
        let Greeting { peer, step } = (**greeting).clone();
        let outcome = match step {
            Step::Hailed(hail) => hail.meet(&*self.settings.keyring, frame).map(|met| {
                self.request_sign_in(conn, &met.response, peer, Step::Responded(met.proof));
            }),
            Step::Responded(proof) if !self.holds(&peer, &proof) => {
                Err("its key is no longer listed".into())
            }
            Step::Responded(proof) => accepted(frame).map(|()| self.link_up(conn, &peer, proof)),
            Step::Challenged { transcript, boot, probe } => {
                return match self.check_response(&peer, transcript, boot, frame) {
                    Ok(proof) => {
                        let reply = packet::reply_frame("sign-in", None, true, "{}");
                        self.conns.send(self.now.mono, conn, &reply);
                        match probe {
                            true => self.end(conn, "it was a probe"),
                            false => self.link_up(conn, &peer, proof),
                        }
                    }
                    Err(failure) => self.refuse_sign_in(conn, "sign-in", None, &failure),
                };
            }
        };
        if let Err(cause) = outcome {
            self.end(conn, &cause.to_string());
        }
    }

    fn check_response(
        &self,
        peer: &NodeName,
        transcript: Vec<u8>,
        boot: u64,
        frame: &[u8],
    ) -> Result<Proof, Failure> {
        let Response { signature, .. } = Request::parse(frame)?.fields()?;
        let proof = Proof { transcript, signature, boot };
        let me = &self.settings.name;
        self.holds(peer, &proof).then_some(proof).ok_or_else(|| {
            Code::BadCredentials
                .because(format!("{me} lists another key for {peer}; correct peers.toml on {me}"))
        })
    }

    pub(super) fn holds(&self, peer: &NodeName, proof: &Proof) -> bool {
        let keyring = &self.settings.keyring;
        keyring.verify(peer, &proof.transcript, &proof.signature)
    }

    pub(super) fn greeting_ended(&mut self, greeting: &Greeting, cause: &str) {
        if !matches!(greeting.step, Step::Challenged { .. }) {
            self.dial_failed(&greeting.peer, format!("SSH is up, but sign-in failed: {cause}"));
        }
    }
}

pub const NOT_A_NODE: &str =
    "what answers behind the tunnel is not a zonemesh node; check `listen` there";

/// Whether a reply to a sign-in request says yes.
pub fn accepted(frame: &[u8]) -> Result<(), Rebuff> {
    match serde_json::from_slice(frame).map_err(|_| NOT_A_NODE)? {
        Verdict { status: true, .. } => Ok(()),
        Verdict { message, version: Some(_), .. } => Err(Rebuff::Version(message)),
        Verdict { message, .. } => Err(Rebuff::Other(message)),
    }
}
