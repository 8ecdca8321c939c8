//! Who gets a place when there are too few. A zone can be refused; an operator or a peer never is.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::value::RawValue;

use super::Role;
use crate::ConnId;
use crate::context::Context;
use crate::model::Moment;
use crate::model::limits::{CONNECTIONS, Limit, OPERATOR_CONNECTIONS, SPARE_CONNECTIONS, named};
use crate::wire::packet::{self, to_json};
use crate::wire::{Code, Failure, request};

#[derive(Debug, Default)]
pub(crate) struct Places {
    zones: usize,
    operators: BTreeSet<ConnId>,
    /// The connections, other than links, that use one of the process's last descriptors.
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
            Role::Stranger | Role::PeerSigningIn => {}
        }
    }

    fn is_full(&self) -> bool {
        self.zones + self.operators.len() >= CONNECTIONS + OPERATOR_CONNECTIONS
    }
}

impl Context {
    pub fn handle_spare(&mut self, conn: ConnId) {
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
    pub fn admit(&mut self, conn: ConnId, role: request::Role) -> Result<(), Failure> {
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

    /// Ends the quietest of these connections to make room. A zone that hosts a world is chosen
    /// last.
    fn displace_quietest(&mut self, among: Vec<ConnId>, limit: Limit) {
        let quietest = among.into_iter().min_by_key(|conn| {
            let has_worlds = self.conns.worlds_of(*conn).next().is_some();
            (has_worlds, self.conns.get_mut(*conn).map(|state| state.heard))
        });
        if let Some(conn) = quietest {
            let message = format!("a newer operator has taken this connection's place ({limit})");
            self.fault(conn, Code::OverLimit.because(message).with("limit", limit.name));
        }
    }
}

/// The failure for a connection that is refused because the process has too few descriptors left.
pub fn out_of_descriptors() -> Failure {
    let message = "the node may open no more files, and keeps the last for operators and peers; \
                   raise its `ulimit -n`, or LimitNOFILE under systemd";
    Code::OverLimit.because(message).with("limit", named::SPARE_DESCRIPTORS.name)
}

/// Refused sign-ins are logged at most this often.
const REFUSAL_LOG_INTERVAL: Duration = Duration::from_secs(60);

/// The refused sign-ins that no log line has counted yet.
#[derive(Debug, Default)]
pub(crate) struct Refusals {
    count: u64,
    last: String,
    quiet_until: Moment,
}

impl Context {
    pub fn refuse_sign_in(
        &mut self,
        conn: ConnId,
        from: &str,
        id: Option<&RawValue>,
        failure: &Failure,
    ) {
        self.counters.refused_sign_ins += 1;
        self.refusals.count += 1;
        self.refusals.last.clone_from(&failure.message);
        self.report_refusals();
        let reply = packet::reply_frame(from, id, false, &to_json(failure));
        self.end_with(conn, Some(reply), &failure.message);
    }

    pub(in crate::context) fn report_refusals(&mut self) {
        let Refusals { count, last, .. } = &self.refusals;
        if *count > 0 && self.refusals.quiet_until <= self.now.mono {
            self.warn(format!("sign-ins refused: {count}; the last because {last}"));
            self.refusals.count = 0;
            self.refusals.quiet_until = self.now.mono + REFUSAL_LOG_INTERVAL;
        }
    }
}
