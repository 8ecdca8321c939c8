//! The versions of each player that are kept, and how they thin with age.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::archive::{Archive, Filed, number_at, subject};
use super::{Books, DAY, unless_damaged};
use crate::model::limits::{PLAYER_VERSIONS, RECENT_VERSIONS};
use crate::model::{Moment, PlayerId, Record, Stamp, UnixMs, WorldName};
use crate::vault::outcome::{Halt, Outcome};
use crate::vault::{JobContext, Keyspace, Tables, Who};
use crate::wire::Code;
use crate::wire::support::{Cause, PlayerHistory, PlayerVersion};

/// A save is kept if no version of this visit is younger.
const SAVE_INTERVAL: Duration = Duration::from_secs(600);
const HOUR: Duration = Duration::from_secs(3600);

#[derive(Debug, Serialize, Deserialize)]
pub(in crate::vault) struct Version {
    /// Differs from that of every other version of the player.
    pub at: UnixMs,
    pub cause: Cause,
    /// The last entry of the ledger that it reflects.
    pub ledger: u64,
    pub record: Record,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Card {
    at: UnixMs,
    cause: Cause,
    world: Option<WorldName>,
    stamp: Stamp,
}

fn of_player(player: &PlayerId) -> String {
    subject('p', player.as_str())
}

/// A newcomer's record is not worth a version.
fn is_blank(record: &Record) -> bool {
    record.state.is_none() && record.belongings.is_empty()
}

impl Version {
    fn card(&self) -> Card {
        let world = self.record.last.as_ref().map(|last| last.world.clone());
        Card { at: self.at, cause: self.cause, world, stamp: self.record.stamp() }
    }
}

impl Filed for Version {
    const ENTRIES: Keyspace = Keyspace("versions");
    const CARDS: Keyspace = Keyspace("version-cards");
    const LASTS: Duration = DAY.saturating_mul(30);
    type Card = Card;

    fn at(&self) -> UnixMs {
        self.at
    }

    fn cards(&self) -> Vec<(String, Card)> {
        vec![(of_player(&self.record.player), self.card())]
    }
}

/// Of a player's versions, newest first, those that go for one more. The latest stay, and then the last
/// of each hour for a day, and the last of each day.
fn thinned(cards: &[(u64, Card)], now: UnixMs) -> Vec<u64> {
    let span = |card: &Card| {
        let length = if now.since(card.at) < DAY { HOUR } else { DAY };
        (length, u128::from(card.at.0) / length.as_millis())
    };
    let is_surplus =
        |at: &usize| *at >= PLAYER_VERSIONS - 1 || span(&cards[*at].1) == span(&cards[at - 1].1);
    (RECENT_VERSIONS..cards.len()).filter(is_surplus).map(|at| cards[at].0).collect()
}

impl Books {
    pub(in crate::vault) fn end_visit(&mut self, player: &PlayerId) {
        self.last_kept.remove(player);
    }

    fn has_recent_version(&self, player: &PlayerId, now: Moment) -> bool {
        self.last_kept.get(player).is_some_and(|at| now.since(*at) < SAVE_INTERVAL)
    }

    /// Where the cards of a player's versions are, if a change will read them. `in_visit` is the time
    /// of a change that neither begins nor ends a visit.
    pub(in crate::vault) fn cards_to_read(
        &self,
        player: &PlayerId,
        in_visit: Option<Moment>,
    ) -> Option<(Keyspace, String)> {
        let is_due = in_visit.is_none_or(|now| !self.has_recent_version(player, now));
        (is_due && !self.versions.is_off()).then(|| (Version::CARDS, of_player(player)))
    }
}

impl<T: Tables> JobContext<'_, T> {
    fn version_cards(&mut self, player: &PlayerId) -> Result<Vec<(u64, Card)>, T::Error> {
        Archive::<Version>::cards(self.tables, &of_player(player), None, usize::MAX)
    }

    /// Keeps a record as it has just been stored, unless it is the last version already. What has
    /// changed its belongings must have been booked.
    pub(in crate::vault) fn keep_version(
        &mut self,
        record: &Record,
        cause: Cause,
    ) -> Result<(), T::Error> {
        let (books, subject) = (&mut self.vault.books, of_player(&record.player));
        if books.versions.is_off() || is_blank(record) {
            return Ok(());
        }
        let read = |limit, tables: &mut T| {
            unless_damaged(tables, |it| Archive::<Version>::cards(it, &subject, None, limit))
        };
        let is_this = |(_, card): &(u64, Card)| card.stamp == record.stamp();
        if cause == Cause::Login {
            books.last_kept.insert(record.player.clone(), self.mono);
            if read(1, self.tables)?.iter().any(is_this) {
                return Ok(());
            }
        }
        let cards = read(usize::MAX, self.tables)?;
        if cause == Cause::Save && cards.first().is_some_and(is_this) {
            return Ok(());
        }
        for number in thinned(&cards, self.now) {
            books.versions.remove(self.tables, &subject, number)?;
        }
        let at = cards.first().map_or(self.now, |(_, last)| self.now.max(UnixMs(last.at.0 + 1)));
        let version = Version { at, cause, ledger: books.ledger.last(), record: record.clone() };
        books.versions.add(self.tables, &version)
    }

    /// Keeps some of the versions of a player who is online. Most cost only a look into memory.
    pub(in crate::vault) fn consider_version(&mut self, record: &Record) -> Result<(), T::Error> {
        let books = &mut self.vault.books;
        if books.has_recent_version(&record.player, self.mono) || is_blank(record) {
            return Ok(());
        }
        books.last_kept.insert(record.player.clone(), self.mono);
        self.keep_version(record, Cause::Save)
    }

    /// The ledger has never heard of what happened in a quarantined version.
    fn quarantined_versions(&mut self, player: &PlayerId) -> Result<Vec<Version>, T::Error> {
        let versions = self.tables.quarantined(player)?.into_iter().map(|kept| {
            let (at, ledger) = (kept.since, number_at(kept.record.saved_at));
            Version { at, cause: Cause::Quarantined, ledger, record: kept.record }
        });
        Ok(versions.collect())
    }

    pub(in crate::vault) fn player_history(&mut self, who: &Who) -> Outcome<T, PlayerHistory> {
        let Record { player, name, .. } = self.find(who).map_err(Halt::Store)??;
        let kept = self.version_cards(&player).map_err(Halt::Store)?;
        let quarantined = self.quarantined_versions(&player).map_err(Halt::Store)?;
        let cards = kept.into_iter().map(|it| it.1).chain(quarantined.iter().map(Version::card));
        let mut cards = Vec::from_iter(cards);
        cards.sort_by_key(|card| std::cmp::Reverse(card.at));
        let versions =
            cards.into_iter().map(|Card { at, cause, world, stamp: Stamp(epoch, _) }| {
                PlayerVersion { at, world, cause, epoch }
            });
        Ok(PlayerHistory { player, name, versions: versions.collect() })
    }

    /// The last version at that time or before. A quarantined one is found only by its very time.
    pub(in crate::vault) fn version(
        &mut self,
        player: &PlayerId,
        at: UnixMs,
    ) -> Outcome<T, Version> {
        let mut find = || {
            let cards = self.version_cards(player)?;
            let card = cards.iter().find(|(_, card)| card.at <= at);
            let mut quarantined = self.quarantined_versions(player)?.into_iter();
            match quarantined.find(|it| it.at == at && card.is_none_or(|(_, card)| card.at < at)) {
                None => card.map_or(Ok(None), |(number, _)| Archive::get(self.tables, *number)),
                found => Ok(found),
            }
        };
        let message = || format!("no version of player {player} is that old; see `player-history`");
        find().map_err(Halt::Store)?.ok_or_else(|| Code::NoSuchVersion.because(message()).into())
    }

    pub(super) fn erase_versions(&mut self, player: &PlayerId) -> Result<(), T::Error> {
        let subject = of_player(player);
        let read = |tables: &mut T| Archive::<Version>::cards(tables, &subject, None, usize::MAX);
        for (number, _) in unless_damaged(self.tables, read)? {
            self.vault.books.versions.remove(self.tables, &subject, number)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Epoch;

    #[test]
    fn a_player_who_logs_out_every_minute_keeps_every_hour_of_a_day_and_every_day() {
        let (mut cards, minutes) = (Vec::new(), 29 * 24 * 60);
        for minute in 0..minutes {
            let at = UnixMs(minute * 60_000);
            let gone = thinned(&cards, at);
            cards.retain(|(number, _)| !gone.contains(number));
            let card = Card { at, cause: Cause::Logout, world: None, stamp: Stamp(Epoch(0), 0) };
            cards.insert(0, (minute, card));
        }
        let ages = Vec::from_iter(cards.iter().map(|(minute, _)| minutes - 1 - minute));
        assert_eq!(ages[..RECENT_VERSIONS], Vec::from_iter(0..RECENT_VERSIONS as u64));
        assert!((1..24).all(|hour| ages.contains(&(hour * 60))), "{ages:?}");
        assert!((1..29).all(|day| ages.contains(&(day * 24 * 60))), "{ages:?}");
        assert!(ages.len() <= RECENT_VERSIONS + 1 + 24 + 29, "{ages:?}");
    }
}
