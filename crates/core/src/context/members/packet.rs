//! The packets that belong to no part. Their JSON is the peer protocol: variants and fields may be
//! added, and a node ignores those that it does not know.

use serde::{Deserialize, Serialize};

use crate::model::NodeName;
use crate::net::stream::Lane;
use crate::stored::{Pin, Serial, StoreId};
use crate::vault::{Answer, Question, VaultState};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum SessionPacket {
    /// The first packet of a session, and again whenever it changes.
    Profile(Profile),
    /// The snapshot that opens a session is complete.
    Ready {},
    /// Asks for `Synced`, which proves that all before it has been taken in.
    Sync(Serial),
    Synced(Serial),
    ToVault(Question),
    FromVault(Answer),
}

impl SessionPacket {
    pub fn lane(&self) -> Lane {
        match self {
            Self::ToVault(question) => question.lane(),
            Self::FromVault(answer) => answer.lane(),
            Self::Profile(_) | Self::Ready {} | Self::Sync(_) | Self::Synced(_) => Lane::Control,
        }
    }
}

/// What a node says of itself.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Profile {
    pub version: String,
    /// The node that its file names as the vault.
    pub vault: Option<NodeName>,
    pub pin: Option<Pin>,
    /// The vault that runs on it.
    pub serves: Option<VaultState>,
    /// The health of the node's copy of a vault.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copy: Option<crate::replica::Health>,
    /// The node may have a vault that `copy` does not show: it has a database, has yet to read its
    /// disk, or is giving its copy a new id.
    pub may_have_vault: bool,
    /// Why the node cannot serve the vault from the database.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trouble: Option<String>,
    /// The vault's term for which its questions are meant, from here on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub asks_in: Option<u64>,
    /// A digest of the names that its file lists.
    pub peers: u32,
    pub draining: bool,
    /// The disk of its state folder is down to its reserve.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_short_of_room: bool,
    /// A digest of its catalogue.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub items: Option<u32>,
}

/// The part of a profile that says which stores and terms the packets after it are about.
#[derive(Debug, PartialEq)]
pub(crate) struct VaultBinding {
    vault: Option<NodeName>,
    pin: Option<Pin>,
    serves: Option<(StoreId, Option<u64>)>,
    asks_in: Option<u64>,
}

impl Profile {
    pub fn vault_binding(&self) -> VaultBinding {
        let serves = self.serves.map(|vault| (vault.store, vault.term));
        VaultBinding { vault: self.vault.clone(), pin: self.pin, serves, asks_in: self.asks_in }
    }
}
