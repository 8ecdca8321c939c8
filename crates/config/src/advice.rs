//! What a node can run with, though it is probably not what the operator meant.

use super::{Config, ConfigError, PeersFile, Problem, keys, sharing, tokens};
use crate::model::{NodeName, SHORT_TOKEN_BYTES};

impl Config {
    pub fn warnings(&self) -> Result<Vec<ConfigError>, ConfigError> {
        let file = PeersFile::read(&self.path)?;
        let folder = file.keys_folder(&self.path);
        let route = file.route_warning(&self.name);
        let mut warnings = Vec::from_iter(route.map(|p| p.at(&self.path)));
        warnings.extend(file.check_vault().err().map(|problem| problem.at(&self.path)));
        warnings.extend(self.template_warnings().into_iter().map(|problem| problem.at(&self.path)));
        warnings.extend(file.queue_warnings().map(|problem| problem.at(&self.path)));
        let replace = "delete the file and run `zonemesh init` for a random one";
        for (name, tokens) in
            [(tokens::ZONE_FILE, &self.zone_tokens), (tokens::OPERATOR_FILE, &self.operator_tokens)]
        {
            let path = folder.join(name);
            warnings.extend(keys::exposure(&path)?.map(|problem| problem.at(&path)));
            if tokens.iter().any(|t| t.expose().len() < SHORT_TOKEN_BYTES) {
                let cause = "a token is short enough to guess";
                warnings.push(Problem::new(cause, replace).at(&path));
            }
            if tokens.iter().any(|t| t.expose().trim_matches(['"', '\'']) != t.expose()) {
                let cause =
                    "a token has a quotation mark at one end only, which counts as part of it";
                warnings.push(Problem::new(cause, "remove the mark").at(&path));
            }
        }
        for name in [keys::NODE_FILE, tokens::ZONE_FILE, tokens::OPERATOR_FILE] {
            let path = folder.join(name);
            warnings.extend(sharing::fault(&path).map(|problem| problem.at(&path)));
        }
        let is_operator = |token| self.operator_tokens.contains(token);
        if self.zone_tokens.iter().any(is_operator) {
            let cause = "a token is also a zone's, so zones can sign in as the operator";
            warnings.push(Problem::new(cause, replace).at(&folder.join(tokens::OPERATOR_FILE)));
        }
        Ok(warnings)
    }
}

impl PeersFile {
    /// Why the node `name` may never get a link.
    pub fn route_warning(&self, name: &NodeName) -> Option<Problem> {
        let this = self.peer(name)?;
        let Some(address) = &this.address else {
            let is_stuck = self.peers.len() > 1 && self.peers.iter().all(|p| p.address.is_none());
            let cause = "no node has an `address`, so none dials another";
            return is_stuck.then(|| Problem::new(cause, "give at least one node an address"));
        };
        let dialled = format!("peers dial this node at {address}");
        match this.overrides.or(&self.node).ssh_listen() {
            _ if this.sshd.is_some() => None,
            None => Some(Problem::new(
                format!("{dialled}, but its `ssh_listen` is off"),
                "turn that on, add an `sshd` table, or remove the address",
            )),
            Some(listen) => (listen.port() != address.port).then(|| {
                Problem::new(
                    format!("{dialled}, but its `ssh_listen` is {listen}"),
                    "make the ports the same, unless a router forwards one to the other",
                )
            }),
        }
    }
}
