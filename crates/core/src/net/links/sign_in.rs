//! A peer's sign-in, which makes a connection a link.
//!
//! Through the host's own SSH server a peer looks like any local process, so sign-in proves identity
//! by itself, on every route: each side signs a transcript that has the other's fresh nonce, both
//! names, the protocol version and its own role.
//!
//! A probe is the same sign-in, after which the listener hangs up and keeps the link that it has.

use std::ops::RangeInclusive;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::Links;
use crate::context::Context;
use crate::context::conn::Role;
use crate::model::{NodeName, UnixMs};
use crate::wire::packet::{self, Request, to_json};
use crate::wire::{Code, Failure};
use crate::{ConnId, Keyring, Origin, VERSION};

/// The versions of the peer protocol that this release speaks.
const PROTOCOLS: RangeInclusive<u32> = 2..=2;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Nonce(#[serde(with = "hex")] [u8; 32]);

/// The dialler's first request.
#[derive(Debug, Serialize, Deserialize)]
struct Hello {
    role: String,
    node: NodeName,
    nonce: Nonce,
    /// The lowest and the highest version of the protocol that the dialler speaks.
    protocols: (u32, u32),
    version: String,
    boot: u64,
    #[serde(default)]
    probe: bool,
}

/// The listener's reply to [`Hello`].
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
pub enum SignInError {
    #[error("{0}")]
    Version(String),
    #[error("{0}")]
    Other(String),
}

impl From<&str> for SignInError {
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
pub(super) struct PeerSignIn {
    peer: NodeName,
    step: Step,
}

#[derive(Debug, Clone)]
enum Step {
    /// We dialled, and have said hello.
    SentHello(Dialler),
    /// We dialled, the listener has proved itself, and our response is on its way.
    Responded(Proof),
    /// The peer dialled, and must now sign `transcript`.
    Challenged { transcript: Vec<u8>, boot: u64, probe: bool },
}

/// A probe signs under a role of its own, so that its signature can never make a link.
fn dialler_role(probe: bool) -> &'static str {
    if probe { "prober" } else { "dialler" }
}

/// The dialler's side of a sign-in, as pure functions.
#[derive(Debug, Clone)]
pub struct Dialler {
    me: NodeName,
    peer: NodeName,
    nonce: Nonce,
    boot: u64,
    probe: bool,
}

/// A listener that has proved itself.
#[derive(Debug)]
pub struct VerifiedListener {
    /// The frame to send it next. [`accepted`] reads the reply.
    pub response: Bytes,
    pub version: String,
    pub time: UnixMs,
    proof: Proof,
}

impl Dialler {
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
    pub fn verify_challenge(
        &self,
        keyring: &dyn Keyring,
        frame: &[u8],
    ) -> Result<VerifiedListener, SignInError> {
        accepted(frame)?;
        let Challenge { node, nonce, protocol, signature, boot, version, time } =
            serde_json::from_slice(frame).map_err(|_| NOT_A_NODE)?;
        let (peer, refuse) = (&self.peer, |reason| Err(SignInError::Other(reason)));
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
        Ok(VerifiedListener { response, version, time, proof })
    }
}

fn sign_in_frame(d: &impl Serialize) -> Bytes {
    packet::frame(&[br#"{"c":"sign-in","d":"#, to_json(d).as_bytes(), b"}"])
}

impl Links {
    pub fn begin_sign_in(&mut self, cx: &mut Context, conn: ConnId, peer: NodeName) {
        let (nonce, boot) = (Nonce(cx.random()), self.boot);
        let dialler = Dialler { me: cx.name(), peer: peer.clone(), nonce, boot, probe: false };
        cx.watch_link(conn);
        self.request_sign_in(cx, conn, &dialler.hello(), peer, Step::SentHello(dialler));
    }

    fn request_sign_in(
        &mut self,
        cx: &mut Context,
        conn: ConnId,
        frame: &Bytes,
        peer: NodeName,
        step: Step,
    ) {
        cx.conns.send(cx.now.mono, conn, frame);
        cx.conns.cast(conn, Role::PeerSigningIn);
        self.sign_ins.insert(conn, PeerSignIn { peer, step });
    }

    pub fn challenge(
        &mut self,
        cx: &mut Context,
        conn: ConnId,
        request: &Request,
    ) -> Result<(), Failure> {
        let hello: Hello = request.fields()?;
        let (me, peer, probe) = (cx.name(), hello.node, hello.probe);
        let origin = cx.conns.origin(conn);
        if let Some(Origin::Tunnel(owner)) = origin
            && *owner != peer
        {
            return Err(Code::BadCredentials.because(format!(
                "{me} lists this key for {owner}, not for {peer}; correct peers.toml on {me}"
            )));
        }
        if !cx.settings.peers.contains_key(&peer) {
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
                self.explain(cx, &peer, reason.clone());
            }
            return Err(Code::BadCredentials.because(reason).with("version", VERSION));
        }
        let nonce = Nonce(cx.random());
        let transcript = Transcript { nonces: [hello.nonce, nonce], names: [&peer, &me], protocol };
        let challenge = Challenge {
            node: me.clone(),
            nonce,
            protocol,
            signature: cx.settings.keyring.sign(&transcript.signed_by("listener")),
            boot: self.boot,
            version: VERSION.into(),
            time: cx.now.wall,
        };
        let transcript = transcript.signed_by(dialler_role(probe));
        let step = Step::Challenged { transcript, boot: hello.boot, probe };
        let reply = packet::reply_frame("sign-in", request.id, true, &to_json(&challenge));
        cx.conns.send(cx.now.mono, conn, &reply);
        cx.conns.cast(conn, Role::PeerSigningIn);
        self.sign_ins.insert(conn, PeerSignIn { peer, step });
        Ok(())
    }

    pub fn handle_sign_in_frame(&mut self, cx: &mut Context, conn: ConnId, frame: &[u8]) {
        let PeerSignIn { peer, step } = self.sign_ins[&conn].clone();
        let outcome = match step {
            Step::SentHello(dialler) => {
                dialler.verify_challenge(&*cx.settings.keyring, frame).map(|listener| {
                    self.request_sign_in(
                        cx,
                        conn,
                        &listener.response,
                        peer,
                        Step::Responded(listener.proof),
                    );
                })
            }
            Step::Responded(proof) if !self.holds(cx, &peer, &proof) => {
                Err("its key is no longer listed".into())
            }
            Step::Responded(proof) => {
                accepted(frame).map(|()| self.link_up(cx, conn, &peer, proof))
            }
            Step::Challenged { transcript, boot, probe } => {
                return match self.check_response(cx, &peer, transcript, boot, frame) {
                    Ok(proof) => {
                        let reply = packet::reply_frame("sign-in", None, true, "{}");
                        cx.conns.send(cx.now.mono, conn, &reply);
                        match probe {
                            true => cx.end(conn, "it was a probe"),
                            false => self.link_up(cx, conn, &peer, proof),
                        }
                    }
                    Err(failure) => cx.refuse_sign_in(conn, "sign-in", None, &failure),
                };
            }
        };
        if let Err(cause) = outcome {
            cx.end(conn, &cause.to_string());
        }
    }

    fn check_response(
        &self,
        cx: &Context,
        peer: &NodeName,
        transcript: Vec<u8>,
        boot: u64,
        frame: &[u8],
    ) -> Result<Proof, Failure> {
        let Response { signature, .. } = Request::parse(frame)?.fields()?;
        let proof = Proof { transcript, signature, boot };
        let me = &cx.settings.name;
        self.holds(cx, peer, &proof).then_some(proof).ok_or_else(|| {
            Code::BadCredentials
                .because(format!("{me} lists another key for {peer}; correct peers.toml on {me}"))
        })
    }

    pub(super) fn holds(&self, cx: &Context, peer: &NodeName, proof: &Proof) -> bool {
        let keyring = &cx.settings.keyring;
        keyring.verify(peer, &proof.transcript, &proof.signature)
    }

    pub(super) fn sign_in_ended(&mut self, cx: &mut Context, conn: ConnId, cause: &str) {
        if let Some(PeerSignIn { peer, step: Step::SentHello(_) | Step::Responded(_) }) =
            self.sign_ins.remove(&conn)
        {
            self.dial_failed(cx, &peer, format!("SSH is up, but sign-in failed: {cause}"));
        }
    }
}

pub const NOT_A_NODE: &str =
    "what answers behind the tunnel is not a zonemesh node; check `listen` there";

/// Whether a reply to a sign-in request says yes.
pub fn accepted(frame: &[u8]) -> Result<(), SignInError> {
    match serde_json::from_slice(frame).map_err(|_| NOT_A_NODE)? {
        Verdict { status: true, .. } => Ok(()),
        Verdict { message, version: Some(_), .. } => Err(SignInError::Version(message)),
        Verdict { message, .. } => Err(SignInError::Other(message)),
    }
}
