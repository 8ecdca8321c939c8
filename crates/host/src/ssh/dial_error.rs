//! Why a dial failed: the step, what happened in it, and the `reason` that `status` shows.

use std::fmt;

use russh::keys::ssh_key::Fingerprint;

use crate::config::{Address, Sshd};
use crate::model::NodeName;
use crate::model::limits::DIAL_STEP_TIME;

/// The steps of a dial, in their order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    Resolve,
    Connect,
    /// SSH's key exchange, and the check of the host key.
    Handshake,
    Authenticate,
    Forward,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Failure {
    TimedOut,
    NothingListens,
    /// The key that the host showed, unless it has none of the pinned type.
    WrongHostKey(Option<Fingerprint>),
    /// The server understood, and said no.
    Refused,
    Other(String),
}

/// Prints as the cause, and then the remedy.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DialError {
    pub peer: NodeName,
    pub address: Address,
    pub sshd: Option<Box<Sshd>>,
    pub step: Step,
    pub failure: Failure,
}

impl DialError {
    pub fn cause(&self) -> String {
        let address = &self.address;
        let detail = match &self.failure {
            Failure::TimedOut => format!("no answer in {} s", DIAL_STEP_TIME.as_secs()),
            Failure::NothingListens => "connection refused".into(),
            Failure::WrongHostKey(Some(shown)) => format!("it showed {shown}"),
            Failure::WrongHostKey(None) => "it has no key of the pinned type".into(),
            Failure::Refused => "not permitted".into(),
            Failure::Other(detail) => detail.clone(),
        };
        match (self.step, &self.failure) {
            (Step::Resolve, _) => format!("the name {} does not resolve ({detail})", address.host),
            (Step::Connect, Failure::NothingListens) => {
                format!("the port {address} is closed ({detail})")
            }
            (Step::Connect, _) => format!("cannot connect to {address} ({detail})"),
            (_, Failure::WrongHostKey(_)) => format!("{address} has the wrong host key ({detail})"),
            (Step::Handshake, _) => format!("the SSH handshake with {address} failed ({detail})"),
            (Step::Authenticate, Failure::Refused) => format!("{address} refused this node's key"),
            (Step::Authenticate, _) => {
                format!("{address} gave no verdict on this node's key ({detail})")
            }
            (Step::Forward, Failure::NothingListens) => {
                format!("SSH is up at {address}, but nothing listens behind it")
            }
            (Step::Forward, _) => {
                format!(
                    "SSH is up at {address}, but the forward to the peering port failed ({detail})"
                )
            }
        }
    }

    pub fn remedy(&self) -> String {
        let peer = &self.peer;
        match (self.step, &self.failure, self.sshd.as_deref()) {
            (Step::Resolve, ..) => format!("check {peer}'s `address`, and this host's DNS"),
            (Step::Connect, Failure::NothingListens, None) => format!(
                "start zonemesh on {peer}, or make its `address` and its `ssh_listen` agree"
            ),
            (Step::Connect, Failure::NothingListens, Some(_)) => {
                format!("start sshd on {peer}, or correct the port in its `address`")
            }
            (Step::Connect, ..) => {
                format!("check that {peer}'s host is up, and that firewalls let this port through")
            }
            (_, Failure::WrongHostKey(_), None) => format!(
                "check that {peer}'s `address` is its node's SSH port, and that its `key` in this \
                 host's peers.toml is the one that `zonemesh init` prints there"
            ),
            (_, Failure::WrongHostKey(_), Some(_)) => format!(
                "check {peer}'s `address`, and that its `host_key` is one of that host's \
                 /etc/ssh/ssh_host_*_key.pub"
            ),
            (Step::Handshake, ..) => {
                format!("check that {peer}'s `address` is its SSH port, and that its host is well")
            }
            (Step::Authenticate, Failure::Refused, None) => {
                format!("list this node on {peer} with `zonemesh peer add`")
            }
            (Step::Authenticate, Failure::Refused, Some(Sshd { user, .. })) => format!(
                "add it to the authorized_keys of {user:?} on {peer}, as `zonemesh sshd-config` \
                 prints them there, and check that this account is not locked"
            ),
            (Step::Forward, Failure::NothingListens, Some(Sshd { forward, .. })) => format!(
                "start zonemesh on {peer}, or make its `listen` and its `forward`, {forward}, agree"
            ),
            (Step::Forward, Failure::Refused, Some(Sshd { forward, .. })) => format!(
                "give the key permitopen=\"{forward}\" on {peer}, and its user \
                 `AllowTcpForwarding local`"
            ),
            (Step::Authenticate | Step::Forward, ..) => format!("see the log on {peer}"),
        }
    }
}

impl fmt::Display for DialError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}; {}", self.cause(), self.remedy())
    }
}

impl std::error::Error for DialError {}
