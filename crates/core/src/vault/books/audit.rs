//! Checking that each item is in one place, and that all goods add up to what was made less what was
//! destroyed.
//!
//! An audit reads the owners in order, a few in each job, while the game goes on. What is booked to or
//! from an owner that it has passed corrects its sums, so they are those of the moment at which it ends.
//! Then it has the vault's copies compared.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::gains::Gains;
use super::places::is_same;
use super::supply::Counted;
use super::{Action, DAY};
use crate::model::limits::{AUDIT_FINDINGS, named};
use crate::model::{Asset, Goods, Item, Json, Moment, Party, PlayerId, Transfer, UnixMs};
use crate::vault::outcome::{Halt, Outcome, found};
use crate::vault::{JobContext, Keyspace, Tables};
use crate::wire::support::{AuditRequest, Audited, CurrencyTotal};
use crate::wire::{Code, Failure};

/// A row of [`Keyspace::STATE`]. A store without it may have goods from before it had a ledger.
const COUNTED: &str = "counted";

/// About how many rows one job reads, so that logins get their turn.
const ROWS_AT_ONCE: u64 = 256;
/// A large row counts once more for each of these.
const ROW_BYTES: usize = 4096;
/// An audit that nobody has asked about for so long makes room for another.
const PATIENCE: Duration = Duration::from_secs(60);

/// An owner, in the order in which they are read. `None` stands before the first of a sort.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Position {
    Player(Option<PlayerId>),
    Container(Option<String>),
    /// A shop may be large, so each of its rows counts as an owner.
    Stock(Option<String>),
    Offer(Option<String>),
    End,
}

struct Owner {
    party: Party,
    goods: Vec<Goods>,
    /// What had to be read beside the goods.
    state_bytes: usize,
}

impl Owner {
    fn new(party: Party, goods: Goods) -> Self {
        Self { party, goods: vec![goods], state_bytes: 0 }
    }
}

#[derive(Debug)]
struct Count {
    /// The last owner that has been read.
    passed: Position,
    sums: BTreeMap<Counted, i128>,
    report: Audited,
}

impl Count {
    fn new() -> Self {
        Self { passed: Position::Player(None), sums: BTreeMap::new(), report: Audited::default() }
    }

    fn add(&mut self, assets: impl IntoIterator<Item = (Asset, u64)>, sign: i128) {
        for (asset, amount) in assets {
            *self.sums.entry((&asset).into()).or_default() += sign * i128::from(amount);
        }
    }

    fn find(&mut self, finding: String) {
        let findings = &mut self.report.findings;
        match findings.len() {
            ..AUDIT_FINDINGS if !findings.contains(&finding) => findings.push(finding),
            AUDIT_FINDINGS => findings.push("there is more; mend these, and audit again".into()),
            _ => {}
        }
    }
}

#[derive(Debug)]
struct Audit {
    count: Count,
    gains: Gains,
    /// The comparison of the copies that it waits for, once all else is done.
    comparison: Option<u64>,
    asked_at: Moment,
}

/// The audits under way. A new term has none, and those who ask for one start again.
#[derive(Debug)]
pub(super) struct Audits {
    asked: BTreeMap<u64, Audit>,
    last: u64,
    /// The count of a store that is not yet [`COUNTED`]. What it finds is taken as made.
    opening: Option<Count>,
}

impl Audits {
    pub fn open<T: Tables>(tables: &mut T) -> Result<Self, T::Error> {
        let opening = tables.get_row(Keyspace::STATE, COUNTED)?.is_none().then(Count::new);
        Ok(Self { asked: BTreeMap::new(), last: 0, opening })
    }

    pub fn is_opening(&self) -> bool {
        self.opening.is_some()
    }

    pub fn note(&mut self, transfer: &Transfer) {
        if self.asked.is_empty() && self.opening.is_none() {
            return;
        }
        for (party, sign) in [(&transfer.from, -1), (&transfer.to, 1)] {
            let position = match party.clone() {
                Some(Party::Player(player)) => Position::Player(Some(player)),
                Some(Party::Container(name)) => Position::Container(Some(name)),
                Some(Party::Offer(offer)) => Position::Offer(Some(offer.to_string())),
                Some(Party::Shop(..) | Party::Deleted) | None => continue,
            };
            self.correct(&position, &transfer.assets, sign);
        }
    }

    fn correct(&mut self, position: &Position, assets: &[(Asset, u64)], sign: i128) {
        let counts = self.asked.values_mut().map(|audit| &mut audit.count).chain(&mut self.opening);
        for count in counts.filter(|count| *position <= count.passed) {
            count.add(assets.iter().cloned(), sign);
        }
    }
}

fn described(party: &Party) -> String {
    match party {
        Party::Player(player) => format!("player {player}"),
        Party::Container(name) => format!("the container {name:?}"),
        Party::Shop(_, name) => format!("the shop {name:?}"),
        Party::Offer(offer) => format!("the offer {offer}"),
        Party::Deleted => "a deleted player".into(),
    }
}

impl<T: Tables> JobContext<'_, T> {
    /// Tells the audits that a row of a shop has come, or with a `sign` of -1 gone.
    pub(in crate::vault) fn note_stock(&mut self, key: &str, item: &Item, sign: i128) {
        self.vault.books.audits.correct(
            &Position::Stock(Some(key.into())),
            &[Asset::of(item)],
            sign,
        );
    }

    /// Has a request wait that needs to know where each item is.
    pub(in crate::vault) fn check_counted(&self) -> Outcome<T, ()> {
        let message = "the vault is counting all items after an upgrade; try again shortly";
        match self.vault.books.audits.opening {
            Some(_) => Err(Halt::Later(Code::Busy.because(message))),
            None => Ok(()),
        }
    }

    pub(super) fn continue_opening(&mut self) -> Result<(), T::Error> {
        let Some(mut count) = self.vault.books.audits.opening.take() else { return Ok(()) };
        // A damaged row ends the count early. An audit completes it, once that row is mended.
        let counted = self.reading_books(|it| it.count_on(&mut count, true).map_err(Halt::Store));
        if found(counted)?.is_ok() && count.passed != Position::End {
            self.vault.books.audits.opening = Some(count);
            return Ok(());
        }
        Keyspace::STATE.put(self.tables, COUNTED, &true)
    }

    pub(in crate::vault) fn audit(&mut self, d: &AuditRequest) -> Outcome<T, Audited> {
        self.check_counted()?;
        let (audits, mono) = (&mut self.vault.books.audits, self.mono);
        let known = d.after.and_then(|after| audits.asked.remove(&after));
        audits.asked.retain(|_, audit| mono.since(audit.asked_at) < PATIENCE);
        Failure::check_count("audits under way", audits.asked.len() + 1, named::AUDITS)?;
        let mut audit = known.unwrap_or_else(|| {
            let until = d.until.unwrap_or(self.now);
            let day_before = UnixMs(until.0.saturating_sub(DAY.as_millis() as u64));
            let gains = Gains::new(d.since.unwrap_or(day_before)..=until);
            Audit { count: Count::new(), gains, comparison: None, asked_at: mono }
        });
        let accept = d.accept == Some(true);
        let mut step = |it: &mut Self| {
            if audit.count.passed == Position::End {
                return it.sum_gains(&mut audit.gains);
            }
            it.count_on(&mut audit.count, accept)?;
            let has_accepted = accept && audit.count.passed == Position::End;
            let action = Action::new("audit", r#"{"accept":true}"#).filter(|_| has_accepted);
            action.map_or(Ok(()), |action| it.record_action(action)).map(|()| None)
        };
        if audit.comparison.is_none()
            && let Some(gains) = self.reading_books(|it| step(it).map_err(Halt::Store))?
        {
            audit.count.report.gains = gains;
            audit.comparison = Some(self.vault.comparisons.ask());
        }
        if let Some(compared) = audit.comparison.and_then(|it| self.vault.comparisons.outcome(it)) {
            audit.count.report.checked.copies = compared.copies;
            compared.findings.iter().for_each(|finding| audit.count.find(finding.clone()));
            return Ok(audit.count.report);
        }
        let (audits, checked) = (&mut self.vault.books.audits, audit.count.report.checked);
        // An audit keeps its number, so that a request whose reply was lost can be repeated.
        let number = d.after.unwrap_or_else(|| {
            audits.last = audits.last.max(self.now.0) + 1;
            audits.last
        });
        audits.asked.insert(number, Audit { asked_at: mono, ..audit });
        Ok(Audited { next: Some(number), checked, ..Audited::default() })
    }

    /// Reads the next owners, and after the last compares the sums with the supplies.
    fn count_on(&mut self, count: &mut Count, accept: bool) -> Result<(), T::Error> {
        let mut rows = 0;
        while rows < ROWS_AT_ONCE && count.passed != Position::End {
            let (position, owner) = self.next_owner(&count.passed)?;
            if let Some(Owner { party, goods, state_bytes }) = owner {
                let checked = &mut count.report.checked;
                match (&party, &count.passed) {
                    (Party::Player(_), _) => checked.players += 1,
                    (Party::Container(_), _) => checked.containers += 1,
                    (Party::Shop(shop, _), Position::Stock(Some(last)))
                        if last.starts_with(shop) => {}
                    (Party::Shop(..), _) => checked.shops += 1,
                    _ => checked.offers += 1,
                }
                rows += 1 + goods.len() as u64 + self.check_items(count, &party, &goods)?;
                let bytes = state_bytes + goods.iter().map(Goods::size).sum::<usize>();
                rows += (bytes / ROW_BYTES) as u64;
                count.add(goods.iter().flat_map(Asset::all_of), 1);
            }
            count.passed = position;
        }
        if count.passed == Position::End { self.compare(count, accept) } else { Ok(()) }
    }

    /// The next position, and the owner there with all that it has.
    fn next_owner(&mut self, passed: &Position) -> Result<(Position, Option<Owner>), T::Error> {
        Ok(match passed {
            Position::Player(last) => match self.tables.record_after(last.as_ref())? {
                Some(record) => {
                    let owner = Owner {
                        party: Party::Player(record.player.clone()),
                        goods: self.goods_of(&record)?,
                        state_bytes: record.state.as_ref().map_or(0, Json::size),
                    };
                    (Position::Player(Some(record.player)), Some(owner))
                }
                None => (Position::Container(None), None),
            },
            Position::Container(last) => match self.container_after(last.as_deref())? {
                Some((name, goods)) => {
                    let owner = Owner::new(Party::Container(name.clone()), goods);
                    (Position::Container(Some(name)), Some(owner))
                }
                None => (Position::Stock(None), None),
            },
            Position::Stock(last) => match self.stock_after(last.as_deref())? {
                Some((key, shop, goods)) => {
                    (Position::Stock(Some(key)), Some(Owner::new(shop, goods)))
                }
                None => (Position::Offer(None), None),
            },
            Position::Offer(last) => match self.escrow_after(last.as_deref())? {
                Some((offer, goods)) => {
                    let owner = Owner::new(Party::Offer(offer), goods);
                    (Position::Offer(Some(offer.to_string())), Some(owner))
                }
                None => (Position::End, None),
            },
            Position::End => (Position::End, None),
        })
    }

    /// Names the items that another owner has too, and mends the places of the others. Returns their
    /// number.
    fn check_items(
        &mut self,
        count: &mut Count,
        party: &Party,
        goods: &[Goods],
    ) -> Result<u64, T::Error> {
        let mut seen = BTreeSet::new();
        for Item { id, kind, .. } in goods.iter().flat_map(|goods| &goods.items) {
            let other = match self.place_of(*id)? {
                _ if !seen.insert(*id) => Some(party.clone()),
                Some(place) if is_same(&place, party) => None,
                Some(place) if self.has_item(&place, kind, *id)? => Some(place),
                _ => self.put_place(*id, Some(party)).map(|()| None)?,
            };
            if let Some(other) = other {
                let (one, other) = (described(party), described(&other));
                count.find(format!("the {kind} {id} is with {one}, and also with {other}"));
            }
        }
        count.report.checked.items += seen.len() as u64;
        Ok(seen.len() as u64)
    }

    fn compare(&mut self, count: &mut Count, accept: bool) -> Result<(), T::Error> {
        let mut supplies = self.all_supplies()?;
        count.sums.keys().for_each(|counted| _ = supplies.entry(counted.clone()).or_default());
        for (counted, supply) in supplies {
            let (found, left) = (count.sums.get(&counted).copied().unwrap_or(0), supply.left());
            let (made, destroyed) = (supply.made, supply.destroyed);
            let (Counted::Currency(name) | Counted::Kind(name)) = counted.clone();
            if found != left {
                count.find(format!(
                    "there are {found} of {name}, and there should be {left}: {made} were made, and \
                     {destroyed} destroyed"
                ));
            }
            if let Counted::Currency(_) = counted {
                let total = CurrencyTotal { currency: name, made, destroyed, found };
                count.report.totals.push(total);
            }
            if accept && found != left {
                self.change_supply(counted, found - left);
            }
        }
        Ok(())
    }
}
