//! What an operator's command needs to reach the node on this host. That is less than the node
//! needs, so it works for a user who may not read the node's key or the zones' tokens.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use super::{ConfigError, Peer, PeersFile, Problem, keys, tokens};
use crate::model::Token;

#[derive(Debug, Clone)]
pub struct Access {
    pub listen: SocketAddr,
    pub http_listen: Option<SocketAddr>,
    /// All of them: a node that started before a rotation knows only the older ones.
    pub tokens: Vec<Token>,
    pub token_file: PathBuf,
}

impl Access {
    pub fn load(path: &Path) -> Result<Self, ConfigError> {
        let file = PeersFile::read(path)?;
        let folder = file.keys_folder(path);
        let token_file = folder.join(tokens::OPERATOR_FILE);
        let tokens = tokens::read(&token_file)?;
        let listen_of = |peer: &Peer| peer.overrides.or(&file.node).listen();
        let this = file.this_node(path);
        let listen = match this.or(file.peers.first()) {
            Some(peer) => listen_of(peer),
            None => file.node.listen(),
        };
        if this.is_none() && file.peers.iter().any(|p| listen_of(p) != listen) {
            let cause = "the nodes differ in `listen`, and no readable key says which one this is";
            let public = folder.join(keys::PUBLIC_FILE);
            let remedy = format!("put this node's public key in {}", public.display());
            return Err(Problem::new(cause, remedy).at(path));
        }
        let settings = this.map(|peer| peer.overrides.or(&file.node));
        let http_listen = settings.as_ref().unwrap_or(&file.node).http_listen();
        Ok(Self { listen, http_listen, tokens, token_file })
    }
}
