//! Who gets a place when there are too few. A zone can be refused; an operator or a peer never is.

use std::collections::BTreeSet;

use super::Role;
use crate::model::limits::{CONNECTIONS, Limit, OPERATOR_CONNECTIONS, SPARE_CONNECTIONS, named};
use crate::wire::{Code, Failure, request};
use crate::{ConnId, Node};

#[derive(Debug, Default)]
pub(crate) struct Places {
    zones: usize,
    operators: BTreeSet<ConnId>,
    /// Those that have one of the process's last descriptors, and are not links.
    spare: BTreeSet<ConnId>,
}

impl Places {
    pub fn zones(&self) -> usize {
        self.zones
    }

    pub(super) fn recast(&mut self, conn: ConnId, old: &Role, new: &Role) {
        if matches!(old, Role::Zone(_)) && !self.operators.remove(&conn) {
            self.zones -= 1;
        }
        match new {
            Role::Zone(zone) if zone.role == request::Role::Zone => self.zones += 1,
            Role::Zone(_) => drop(self.operators.insert(conn)),
            Role::Link(_) | Role::Ended => drop(self.spare.remove(&conn)),
            Role::Stranger | Role::Greeting(_) => {}
        }
    }

    fn is_full(&self) -> bool {
        self.zones + self.operators.len() >= CONNECTIONS + OPERATOR_CONNECTIONS
    }
}

impl Node {
    pub(crate) fn handle_spare(&mut self, conn: ConnId) {
        if !matches!(self.conns.role(conn), Some(Role::Stranger)) {
            return;
        }
        let Places { spare, operators, .. } = &mut self.conns.places;
        spare.insert(conn);
        let unsigned = Vec::from_iter(spare.difference(operators).copied());
        if unsigned.len() > SPARE_CONNECTIONS {
            self.fault(unsigned[0], out_of_descriptors());
        }
    }

    /// Finds a place for a connection that has shown a good token.
    pub(crate) fn admit(&mut self, conn: ConnId, role: request::Role) -> Result<(), Failure> {
        let places = &self.conns.places;
        let is_spare = places.spare.contains(&conn);
        if role == request::Role::Zone {
            if is_spare {
                return Err(out_of_descriptors());
            }
            let count = if places.is_full() { usize::MAX } else { places.zones + 1 };
            return Failure::check_count("connections", count, named::CONNECTIONS);
        }
        let on_spares = Vec::from_iter(places.spare.intersection(&places.operators).copied());
        if is_spare && on_spares.len() >= SPARE_CONNECTIONS {
            self.displace_quietest(on_spares, named::SPARE_CONNECTIONS);
        } else if places.is_full() {
            self.displace_quietest(
                places.operators.iter().copied().collect(),
                named::OPERATOR_CONNECTIONS,
            );
        }
        Ok(())
    }

    /// One that hosts a world goes last.
    fn displace_quietest(&mut self, among: Vec<ConnId>, limit: Limit) {
        let quietest = among.into_iter().min_by_key(|conn| {
            let has_worlds = self.conns.zone(*conn).is_some_and(|zone| !zone.worlds.is_empty());
            (has_worlds, self.conns.get_mut(*conn).map(|state| state.heard))
        });
        if let Some(conn) = quietest {
            let message = format!("a newer operator has taken this connection's place ({limit})");
            self.fault(conn, Code::OverLimit.because(message).with("limit", limit.name));
        }
    }
}

/// For whoever is turned away from the last descriptors.
pub fn out_of_descriptors() -> Failure {
    let message = "the node may open no more files, and keeps the last for operators and peers; \
                   raise its `ulimit -n`, or LimitNOFILE under systemd";
    Code::OverLimit.because(message).with("limit", named::SPARE_DESCRIPTORS.name)
}
