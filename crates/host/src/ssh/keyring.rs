//! The signatures with which peers sign in: SSHSIG, as `ssh-keygen -Y sign` makes them.

use std::fmt;
use std::sync::Arc;

use russh::keys::HashAlg;
use russh::keys::ssh_key::{LineEnding, SshSig};

use crate::config::Config;
use crate::mesh::Keyring;
use crate::model::NodeName;

/// Keeps a signature that the same key made for another purpose from counting here.
const NAMESPACE: &str = "zonemesh-peer";

pub struct SshKeyring(pub Arc<Config>);

impl Keyring for SshKeyring {
    fn sign(&self, transcript: &[u8]) -> String {
        let signature = self.0.key.sign(NAMESPACE, HashAlg::Sha512, transcript);
        signature
            .and_then(|signature| signature.to_pem(LineEnding::LF))
            .expect("the configuration takes only an unencrypted Ed25519 key, which always signs")
    }

    fn verify(&self, node: &NodeName, transcript: &[u8], signature: &str) -> bool {
        let (Some(peer), Ok(signature)) = (self.0.peers.get(node), SshSig::from_pem(signature))
        else {
            return false;
        };
        let mut keys = peer.keys.iter();
        keys.any(|key| key.verify(NAMESPACE, transcript, &signature).is_ok())
    }
}

impl fmt::Debug for SshKeyring {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<keyring of {}>", self.0.name)
    }
}
