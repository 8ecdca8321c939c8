//! How much a Cupid port serves in a second, to one source and to all.
//!
//! A source is noted only when it is served, so the bound for all bounds this table too.

use std::collections::HashMap;
use std::net::IpAddr;
use std::time::Duration;

use tokio::time::Instant;

use crate::model::limits::{CUPID_REQUESTS, CUPID_SOURCE_REQUESTS};

#[derive(Default)]
pub(super) struct Rates {
    second_ends: Option<Instant>,
    served: usize,
    spent: HashMap<IpAddr, usize>,
}

impl Rates {
    pub fn charge(&mut self, now: Instant, source: IpAddr, cost: usize) -> bool {
        if self.second_ends.is_none_or(|end| end <= now) {
            *self = Self { second_ends: Some(now + Duration::from_secs(1)), ..Self::default() };
        }
        let spent = self.spent.get(&source).copied().unwrap_or(0);
        let allowed = spent < CUPID_SOURCE_REQUESTS && self.served < CUPID_REQUESTS;
        if allowed {
            self.served += 1;
            self.spent.insert(source, spent + cost);
        }
        allowed
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use super::*;

    fn source(number: u32) -> IpAddr {
        Ipv4Addr::from_bits(Ipv4Addr::LOCALHOST.to_bits() + number).into()
    }

    #[test]
    fn a_source_that_floods_costs_the_others_nothing_and_is_served_again_a_second_later() {
        let (mut rates, now) = (Rates::default(), Instant::now());
        let served = (0..2 * CUPID_REQUESTS).filter(|_| rates.charge(now, source(0), 1)).count();
        assert_eq!(served, CUPID_SOURCE_REQUESTS);
        assert!(rates.charge(now, source(1), 1));
        assert!(rates.charge(now + Duration::from_secs(1), source(0), 1));
    }

    #[test]
    fn many_sources_cannot_grow_the_table() {
        let (mut rates, now) = (Rates::default(), Instant::now());
        let served = (0..2 * CUPID_REQUESTS as u32).filter(|n| rates.charge(now, source(*n), 1));
        assert_eq!((served.count(), rates.spent.len()), (CUPID_REQUESTS, CUPID_REQUESTS));
    }
}
