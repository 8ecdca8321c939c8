//! Who plays with whom.
//!
//! The party that has waited longest chooses first. It takes the longest waiting of those whom it
//! accepts, in the combination that comes closest to a full match, and no party is ever split.
//! Parties are indexed by size and rating, so a choice costs no more in a long queue than in a short.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::model::{MatchRules, Moment};

/// How often to look again while ratings keep parties apart.
const WIDENING_STEP: Duration = Duration::from_millis(250);

/// Ratings are compared in thousandths.
const RATING_SCALE: f64 = 1000.0;

/// Microseconds. A party that comes from another pool may have waited since before this clock began.
type Micros = i64;

fn micros(time: Duration) -> Micros {
    time.as_micros().try_into().unwrap_or(Micros::MAX)
}

/// Players who stay together. The longest waiting sorts first.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Party<K> {
    since: Micros,
    pub key: K,
    size: usize,
    rating: Option<i64>,
}

impl<K> Party<K> {
    /// A party without a rating accepts anyone, and anyone accepts it.
    pub fn new(key: K, size: usize, rating: Option<f64>, now: Moment, waited: Duration) -> Self {
        let rating = rating.map(|rating| (rating * RATING_SCALE) as i64);
        Self { since: micros(now.0) - micros(waited), key, size: size.max(1), rating }
    }
}

/// The parties of one size.
#[derive(Debug)]
struct Class<K> {
    all: BTreeSet<Party<K>>,
    by_rating: BTreeMap<Option<i64>, BTreeSet<Party<K>>>,
}

/// The parties that wait in one queue.
#[derive(Debug)]
pub struct Pool<K> {
    by_size: BTreeMap<usize, Class<K>>,
}

#[derive(Debug)]
pub struct Round<K> {
    /// The matches that were made. Their parties have been removed from the pool.
    pub matches: Vec<Vec<Party<K>>>,
    /// How soon another match may become possible without a new party joining.
    pub again: Option<Duration>,
}

#[derive(Debug)]
pub struct Latecomers<K> {
    /// The parties that join the match. They have been removed from the pool.
    pub parties: Vec<Party<K>>,
    /// How soon more of the waiting parties may become acceptable.
    pub again: Option<Duration>,
}

/// The best match that one party can have at present.
struct Choice<K> {
    parties: Vec<Party<K>>,
    /// The time from which the match is made as it is, without waiting for more players.
    ripe_at: Micros,
}

impl<K> Default for Pool<K> {
    fn default() -> Self {
        Self { by_size: BTreeMap::new() }
    }
}

impl<K: Ord + Clone> Pool<K> {
    pub fn players(&self) -> usize {
        self.by_size.iter().map(|(size, class)| size * class.all.len()).sum()
    }

    pub fn add(&mut self, party: Party<K>) {
        let empty = || Class { all: BTreeSet::new(), by_rating: BTreeMap::new() };
        let class = self.by_size.entry(party.size).or_insert_with(empty);
        class.by_rating.entry(party.rating).or_default().insert(party.clone());
        class.all.insert(party);
    }

    pub fn remove(&mut self, party: &Party<K>) {
        let Some(class) = self.by_size.get_mut(&party.size) else {
            return;
        };
        let equals = class.by_rating.get_mut(&party.rating);
        if equals.is_some_and(|equals| equals.remove(party) && equals.is_empty()) {
            class.by_rating.remove(&party.rating);
        }
        if class.all.remove(party) && class.all.is_empty() {
            self.by_size.remove(&party.size);
        }
    }

    /// Takes out every match that can be made now.
    pub fn round(&mut self, rules: &MatchRules, now: Moment) -> Round<K> {
        let now = micros(now.0);
        let mut choosers = Vec::from_iter(self.by_size.values().flat_map(|c| &c.all).cloned());
        choosers.sort();
        let (mut matches, mut ripe_at) = (Vec::new(), Micros::MAX);
        for chooser in &choosers {
            let waits = self.by_size.get(&chooser.size).is_some_and(|c| c.all.contains(chooser));
            match waits.then(|| self.choose(chooser, rules, now)).flatten() {
                Some(choice) if choice.ripe_at <= now => {
                    choice.parties.iter().for_each(|party| self.remove(party));
                    matches.push(choice.parties);
                }
                Some(choice) => ripe_at = ripe_at.min(choice.ripe_at),
                None => {}
            }
        }
        let is_rated = |class: &Class<K>| class.by_rating.keys().any(Option::is_some);
        let widens = self.players() >= rules.min && self.by_size.values().any(is_rated);
        let ripens = (ripe_at < Micros::MAX).then(|| Duration::from_micros(ripe_at.abs_diff(now)));
        Round { matches, again: ripens.into_iter().chain(widens.then_some(WIDENING_STEP)).min() }
    }

    /// Takes out latecomers for the `room` that is left in a match which `chooser` has made. It
    /// accepts whom it would if it were still waiting, and the longest waiting go first.
    pub fn fill(
        &mut self,
        chooser: &Party<K>,
        mut room: usize,
        rules: &MatchRules,
        now: Moment,
        is_welcome: impl Fn(&K) -> bool,
    ) -> Latecomers<K> {
        let mut parties = Vec::new();
        for party in self.candidates(chooser, room, rules, micros(now.0), is_welcome) {
            if party.size <= room {
                room -= party.size;
                parties.push(party.clone());
            }
        }
        parties.iter().for_each(|party| self.remove(party));
        let widens = chooser.rating.is_some() && self.by_size.range(..=room).next().is_some();
        Latecomers { parties, again: widens.then_some(WIDENING_STEP) }
    }

    fn choose(&self, chooser: &Party<K>, rules: &MatchRules, now: Micros) -> Option<Choice<K>> {
        let room = rules.max.checked_sub(chooser.size)?;
        let needed = rules.min.saturating_sub(chooser.size);
        let candidates = self.candidates(chooser, room, rules, now, |key| *key != chooser.key);
        if candidates.iter().map(|party| party.size).sum::<usize>() < needed {
            return None;
        }
        // For each number of seats, the youngest party of the oldest combination that fills them.
        let mut fills: Vec<Option<&Party<K>>> = vec![None; room + 1];
        fills[0] = Some(chooser);
        let (mut most, mut enough_since) = (0, chooser.since);
        for party in candidates {
            if most == room {
                break;
            }
            if most < needed {
                enough_since = enough_since.max(party.since);
            }
            for seats in (party.size..=room.min(most + party.size)).rev() {
                if fills[seats].is_none() && fills[seats - party.size].is_some() {
                    fills[seats] = Some(party);
                    most = most.max(seats);
                }
            }
        }
        if most < needed {
            return None;
        }
        let held_out = enough_since.saturating_add(micros(rules.wait));
        let ripe_at = if most == room { now } else { held_out };
        let mut parties = vec![chooser.clone()];
        while let Some(party) = fills[most].filter(|_| most > 0) {
            parties.push(party.clone());
            most -= party.size;
        }
        parties.sort();
        Some(Choice { parties, ripe_at })
    }

    /// Those whom `chooser` accepts, the longest waiting first. Of each size there are no more than
    /// could fill the `room`, from each side of its rating and from the unrated.
    fn candidates(
        &self,
        chooser: &Party<K>,
        room: usize,
        rules: &MatchRules,
        now: Micros,
        is_welcome: impl Fn(&K) -> bool,
    ) -> Vec<&Party<K>> {
        let waited_seconds = now.saturating_sub(chooser.since) as f64 / 1e6;
        let accepted =
            f64::from(rules.rating_spread) + f64::from(rules.rating_growth) * waited_seconds;
        let reach = (accepted * RATING_SCALE).max(0.0) as i64;
        let mut found = Vec::new();
        for (size, class) in self.by_size.range(..=room) {
            let (is_welcome, count) = (|party: &&Party<K>| is_welcome(&party.key), room / size);
            let Some(rating) = chooser.rating else {
                found.extend(class.all.iter().filter(is_welcome).take(count));
                continue;
            };
            let (least, most) = (rating.saturating_sub(reach), rating.saturating_add(reach));
            let below = class.by_rating.range(Some(least)..Some(rating)).rev();
            let above = class.by_rating.range(Some(rating)..=Some(most));
            found.extend(below.flat_map(|(_, equals)| equals).filter(is_welcome).take(count));
            found.extend(above.flat_map(|(_, equals)| equals).filter(is_welcome).take(count));
            let unrated = class.by_rating.get(&None).into_iter().flatten();
            found.extend(unrated.filter(is_welcome).take(count));
        }
        found.sort();
        found
    }
}
