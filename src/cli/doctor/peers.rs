//! The steps on the way to one peer.

use std::sync::Arc;
use std::time::Duration;

use super::Finding;
use crate::config::{Address, Config, Peer};
use crate::host::probe::{PeerInfo, ProbeError, probe};
use crate::host::ssh::Step;
use crate::mesh::{SignInError, VERSION};
use crate::wire::status::{Route, Status};

/// Clocks that are kept by NTP differ by far less.
const CLOCK_TOLERANCE: Duration = Duration::from_secs(2);

pub(super) async fn examine(
    config: &Arc<Config>,
    peer: &Peer,
    status: Option<&Status>,
) -> Vec<Finding> {
    let Some(address) = &peer.address else {
        return vec![undialled(peer, status)];
    };
    let outcome = probe(config, peer, address).await;
    let mut findings = Vec::new();
    for (step, name, success) in dial_steps(peer, address) {
        if let Err(ProbeError::Dial(error)) = &outcome
            && error.step == step
        {
            findings.push(Finding::fault(name, error.to_string()));
            return findings;
        }
        findings.push(Finding::good(name, success));
    }
    match outcome {
        Ok(sighting) => findings.extend([
            Finding::good("sign-in", format!("a round trip took {:.1?}", sighting.round_trip)),
            version(&sighting),
            clock(&sighting),
        ]),
        Err(ProbeError::SignIn(SignInError::Version(why))) => {
            findings.push(Finding::fault("version", why));
        }
        Err(error) => findings.push(Finding::fault("sign-in", error.to_string())),
    }
    findings
}

fn dial_steps(peer: &Peer, address: &Address) -> [(Step, &'static str, String); 5] {
    let (accepted, forward) = match &peer.sshd {
        Some(sshd) => (format!("OpenSSH takes it for {}", sshd.user), sshd.forward.to_string()),
        None => ("accepted".into(), "the peering port".into()),
    };
    [
        (Step::Resolve, "name", address.host.clone()),
        (Step::Connect, "TCP", format!("port {} is open", address.port)),
        (Step::Handshake, "host key", "as pinned".into()),
        (Step::Authenticate, "our key", accepted),
        (Step::Forward, "forward", format!("to {forward}")),
    ]
}

fn version(PeerInfo { version, .. }: &PeerInfo) -> Finding {
    if version == VERSION {
        return Finding::good("version", version);
    }
    let text = format!("it runs {version}, and this host has {VERSION}; the two can link");
    Finding::note("version", text)
}

fn clock(sighting: &PeerInfo) -> Finding {
    let apart_ms = sighting.ahead_ms.unsigned_abs();
    if apart_ms <= (CLOCK_TOLERANCE + sighting.round_trip / 2).as_millis() {
        return Finding::good("clock", format!("{apart_ms} ms from this host's"));
    }
    let side = if sighting.ahead_ms > 0 { "ahead of" } else { "behind" };
    let text = format!(
        "it is {} s {side} this host's, which shifts the ends of bans and the times of saves; \
         keep both by NTP, as with `timedatectl set-ntp true`",
        (apart_ms + 500) / 1000
    );
    Finding::fault("clock", text)
}

/// Only its own host can try the way from a peer that dials, but a running node knows the outcome.
fn undialled(peer: &Peer, status: Option<&Status>) -> Finding {
    let name = &peer.name;
    let entry = status.and_then(|status| status.nodes.iter().find(|node| node.name == *name));
    let there = format!("run `zonemesh doctor` on {name}");
    match entry.map(|node| node.route) {
        None => Finding::note("route", format!("it has no `address`, so it dials; {there}")),
        Some(Route::Down) => {
            Finding::fault("route", format!("it has no `address`, and has not dialled; {there}"))
        }
        Some(Route::Relayed) => Finding::good("route", "through a relay"),
        Some(_) => Finding::good("route", "it has dialled this node"),
    }
}
