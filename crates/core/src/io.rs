//! Everything that passes between a node and its driver. To the driver, a connection is a pipe of
//! bytes: framing, sign-in, limits and timeouts are all rules, and so they are in the machine.

use bytes::{Bytes, BytesMut};

use super::stored::{Serial, Write};
use super::vault::{Job, Report};
use super::{DiskSpace, Settings};
use super::{process, replica};
use crate::model::{NodeName, Token};
use crate::wire::Failure;
use crate::wire::reply::Reloaded;

/// The driver's name for a connection. It rises, and is never used twice.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConnId(pub u64);

/// Where a connection comes from, and so what is known of it before it signs in.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Origin {
    /// The peering port: a zone, an operator, or a peer behind the host's own SSH server.
    Local,
    /// A channel of the built-in SSH server, opened with this node's key.
    Tunnel(NodeName),
    /// The outcome of [`Output::Dial`].
    Dialled(NodeName),
}

#[derive(Debug)]
pub enum Input {
    Opened {
        conn: ConnId,
        origin: Origin,
    },
    /// Follows `Opened`, if the connection has one of the last descriptors that the process may open.
    Spare {
        conn: ConnId,
    },
    /// Bytes have arrived. Empty `bytes` mean that some are arriving which cannot be handed in yet.
    Received {
        conn: ConnId,
        bytes: BytesMut,
    },
    /// This many more bytes of [`Output::Send`] have left the driver's queue.
    Sent {
        conn: ConnId,
        bytes: usize,
    },
    /// Nothing more will be received. The node answers with [`Output::Close`].
    Ended {
        conn: ConnId,
        cause: String,
    },
    /// `reason` is shown to the operator: the cause, and its remedy.
    DialFailed {
        peer: NodeName,
        reason: String,
    },
    /// The last [`Output::Commit`] is durable. A driver whose commit fails ends the process.
    Committed,
    Replica(replica::Output),
    /// What the vault in a database has to say, once its commit is durable.
    Vault(Report),
    /// The vault's store is a database, and this host does not serve it, or no longer: because of
    /// this trouble, or else because another does. Jobs that had no report may have been done.
    VaultAway(Option<String>),
    /// Comes before `VaultAway`, with the report of a commit that may have landed or not.
    VaultInDoubt(Report),
    Process(process::Report),
    DiskSpace(DiskSpace),
    /// The driver has itself refused or ended something, which is named first.
    Failed(&'static str, Failure),
    /// The process is to end. Answered by [`Output::MayStop`], for which a driver need not wait long.
    Stop,
    /// New settings for the same node.
    Reload(Box<Settings>),
    /// The answer to [`Output::Reload`]. It comes just before the new settings, if there are any.
    Reloaded {
        request: Serial,
        outcome: Result<Reloaded, Failure>,
    },
}

#[derive(Debug)]
pub enum Output {
    /// The node bounds what is queued for a connection, by counting [`Input::Sent`].
    Send {
        conn: ConnId,
        bytes: Bytes,
    },
    /// Stops or resumes reading. A read or two that were under way may still be handed in.
    Pause {
        conn: ConnId,
        paused: bool,
    },
    /// Sends what is queued, for a few seconds at most, and closes. Every connection gets exactly
    /// one; the node ignores what it hears of that connection afterwards.
    Close {
        conn: ConnId,
    },
    /// Answered by [`Input::Opened`] or [`Input::DialFailed`] within seconds; one at a time a peer.
    Dial {
        peer: NodeName,
    },
    /// Applies the writes in order, in one transaction, and syncs. One at a time.
    Commit(Vec<Write>),
    /// An input for the replica on this host. The driver keeps these in order.
    Replica(replica::Input),
    /// Work for the vault in a database, in order.
    Vault(Job),
    /// Work on the processes of instances, in order.
    Process(process::Command),
    /// Reads the configuration again. Given a token, only if that is an operator's in the files.
    Reload {
        request: Serial,
        if_listed: Option<Token>,
    },
    Log {
        level: Level,
        text: String,
    },
    /// The node has handed over what it could.
    MayStop,
    /// The node cannot go on safely. The driver ends the process with this message.
    Stop {
        reason: String,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Level {
    Info,
    Warn,
}

impl Origin {
    /// The peer at the other end, where SSH has shown it.
    pub(super) fn peer(&self) -> Option<&NodeName> {
        match self {
            Self::Local => None,
            Self::Tunnel(peer) | Self::Dialled(peer) => Some(peer),
        }
    }
}
