//! The ports of instances. They are an instance's from its launch, before they are bound, to its end.
//!
//! Many servers also bind a port or two after the one that they are given, so instances get ports
//! as far apart as their range allows.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use socket2::{Domain, Socket, Type};

use crate::wire::{Code, Failure};

/// Keeping this distance from every other instance has priority over all other preferences.
const NEEDED_DISTANCE: u16 = 8;

/// Beyond this distance chance decides, which keeps two nodes on one host out of each other's way.
const AMPLE_DISTANCE: u16 = 64;

/// How long a freed port is avoided, so that a late client does not reach a new match, and a new
/// server does not meet a closing connection.
const REST: Duration = Duration::from_secs(60);

type Span = RangeInclusive<u16>;

#[derive(Debug, Default)]
pub(super) struct Ports {
    taken: BTreeSet<u16>,
    /// When each span was freed, by its first port.
    resting: BTreeMap<u16, Instant>,
}

impl Ports {
    /// Takes `count` ports in a row.
    pub fn take(&mut self, range: Span, count: u16) -> Result<Span, Failure> {
        let (first, last) = range.clone().into_inner();
        self.take_if(range, count, is_free).ok_or_else(|| {
            let what = if count == 1 { "port".into() } else { format!("span of {count} ports") };
            Code::NoRoom.because(format!(
                "no {what} from {first} to {last} is free on both TCP and UDP; widen `ports`"
            ))
        })
    }

    fn take_if(&mut self, range: Span, count: u16, is_free: fn(u16) -> bool) -> Option<Span> {
        self.resting.retain(|_, since| since.elapsed() < REST);
        // The range is cut into whole spans, so that no remnant between two instances is wasted.
        let firsts = range.clone().step_by(count.into());
        let spans = firsts.filter_map(|first| Some(first..=first.checked_add(count - 1)?));
        let mut spans = Vec::from_iter(spans.filter(|span| span.end() <= range.end()));
        fastrand::shuffle(&mut spans);
        spans.sort_by_cached_key(|span| {
            let (distance, freed) = (self.distance(span), self.resting.get(span.start()).copied());
            (Reverse(distance.min(NEEDED_DISTANCE)), freed, Reverse(distance))
        });
        let is_usable = |port| !self.taken.contains(&port) && is_free(port);
        let span = spans.into_iter().find(|span| span.clone().all(is_usable))?;
        self.keep(span.clone());
        Some(span)
    }

    /// To the nearest port that is taken, up to [`AMPLE_DISTANCE`].
    fn distance(&self, span: &Span) -> u16 {
        let below = self.taken.range(..span.start()).next_back().map(|port| span.start() - port);
        let above =
            self.taken.range(span.start()..).next().map(|it| it.saturating_sub(*span.end()));
        below.into_iter().chain(above).fold(AMPLE_DISTANCE, u16::min)
    }

    pub fn keep(&mut self, span: Span) {
        self.taken.extend(span);
    }

    pub fn free(&mut self, span: Span) {
        self.resting.insert(*span.start(), Instant::now());
        self.taken.retain(|port| !span.contains(port));
    }
}

fn is_free(port: u16) -> bool {
    let is_free_on = |ip: IpAddr, kind| match bind(SocketAddr::new(ip, port), kind) {
        Ok(()) => true,
        // Any other failure on IPv6 means that the host has none.
        Err(error) => ip.is_ipv6() && error.kind() != ErrorKind::AddrInUse,
    };
    [Type::STREAM, Type::DGRAM].into_iter().all(|kind| {
        is_free_on(Ipv4Addr::UNSPECIFIED.into(), kind)
            && is_free_on(Ipv6Addr::UNSPECIFIED.into(), kind)
    })
}

fn bind(address: SocketAddr, kind: Type) -> io::Result<()> {
    let socket = Socket::new(Domain::for_address(address), kind, None)?;
    // On TCP this overlooks connections that have closed; on UDP it would overlook a live socket.
    socket.set_reuse_address(kind == Type::STREAM)?;
    socket.bind(&address.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first port of each of up to `most` spans, in rising order.
    fn take(ports: &mut Ports, range: Span, count: u16, most: usize) -> Vec<u16> {
        let spans = std::iter::from_fn(|| ports.take_if(range.clone(), count, |_| true));
        BTreeSet::from_iter(spans.take(most).map(|span| *span.start())).into_iter().collect()
    }

    #[test]
    fn instances_stay_apart_while_they_come_and_go() {
        let (mut ports, mut running) = (Ports::default(), Vec::new());
        for _ in 0..200 {
            running.extend(take(&mut ports, 7000..=7999, 1, 50 - running.len()));
            running.sort();
            assert!(running.windows(2).all(|pair| pair[1] - pair[0] >= 8), "{running:?}");
            let ended = running.swap_remove(fastrand::usize(..50));
            ports.free(ended..=ended);
        }
    }

    #[test]
    fn a_range_fills_to_its_last_whole_span() {
        assert_eq!(take(&mut Ports::default(), 7000..=7003, 1, 9), [7000, 7001, 7002, 7003]);
        assert_eq!(take(&mut Ports::default(), 7000..=7010, 3, 9), [7000, 7003, 7006]);
        assert_eq!(take(&mut Ports::default(), 65531..=65535, 2, 9), [65531, 65533]);
    }

    #[test]
    fn a_span_is_passed_over_if_any_of_its_ports_is_in_use() {
        let mut ports = Ports::default();
        ports.keep(7002..=7002);
        let mut take = || ports.take_if(7000..=7008, 3, |port| port != 7007);
        assert_eq!([take(), take()], [Some(7003..=7005), None]);
    }

    #[test]
    fn a_port_that_was_freed_is_the_last_to_be_used_again() {
        let (mut ports, mut used) = (Ports::default(), BTreeSet::new());
        for _ in 0..20 {
            let port = take(&mut ports, 7000..=7019, 1, 1)[0];
            assert!(used.insert(port));
            ports.free(port..=port);
        }
    }
}
