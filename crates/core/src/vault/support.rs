//! The operator's requests in the vault, and those of them that read players and the quarantine.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::mailbox::Mailbox;
use super::outcome::{Found, Halt, Outcome, found};
use super::shared::read_page;
use super::{Answer, JobContext, Tables, Who};
use crate::model::limits::{BODY_BYTES, PAGE_PLAYERS};
use crate::model::{Epoch, Json, Letter, PlayerId, Record, UnixMs};
use crate::stored::Serial;
use crate::wire::mail::Owned;
use crate::wire::packet::to_body;
use crate::wire::reply::{Exported, Quarantine, QuarantinedRecord, StoredPlayer};
use crate::wire::request::{Page, PlayerPut};
use crate::wire::shared::{Listed, SharedExport, SharedImport, SharedList};
use crate::wire::support::{AuditRequest, LedgerQuery, OperatorLog, PlayerRollback};
use crate::wire::{Code, Failure};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum SupportRequest {
    Get(Who, Option<Epoch>),
    Belongings(Who),
    Export(Page),
    Put(PlayerPut),
    Delete(PlayerId),
    ListQuarantine(Page),
    ListShared(SharedList),
    ExportShared(SharedExport),
    ImportShared(SharedImport),
    History(Who),
    Version(Who, UnixMs),
    /// With the time for which the player's node must have been away to lose them.
    Rollback(PlayerRollback, Duration),
    Ledger(LedgerQuery),
    Audit(AuditRequest),
    Mail {
        to: PlayerId,
        letter: Letter,
        reason: String,
    },
    Actions(OperatorLog),
}

impl SupportRequest {
    pub fn is_change(&self) -> bool {
        match self {
            Self::Put(_) | Self::Delete(_) | Self::ImportShared(_) | Self::Mail { .. } => true,
            Self::Rollback(d, _) => d.dry_run != Some(true),
            _ => false,
        }
    }
}

fn not_quarantined(player: &PlayerId, epoch: Epoch) -> Failure {
    let message = format!("no record of player {player} with the epoch {epoch} is quarantined");
    Code::NoSuchPlayer.because(message)
}

/// A player as the operator sees them, with all their mail.
pub fn stored_player<T: Tables>(tables: &mut T, record: Record) -> Result<StoredPlayer, T::Error> {
    let resting = tables.holder(&record.player)?.is_none();
    let waiting = Mailbox::open(tables, &record.player)?.all()?;
    Ok(StoredPlayer::new(record, resting, waiting))
}

impl<T: Tables> JobContext<'_, T> {
    pub(super) fn support(
        &mut self,
        serial: Serial,
        request: SupportRequest,
    ) -> Result<(), T::Error> {
        // A page of an audit moves that audit on, so its reply is never refused.
        let only_reads = !request.is_change() && !matches!(request, SupportRequest::Audit(_));
        match self.serve_support(request) {
            Ok(fields) if only_reads => self.answer(Answer::Read(serial, fields)),
            Err(Halt::Later(failure)) => self.answer(Answer::Later(serial, failure)),
            outcome => self.reply(serial, found(outcome)?),
        }
        Ok(())
    }

    fn serve_support(&mut self, request: SupportRequest) -> Outcome<T> {
        use SupportRequest as R;
        Ok(match request {
            R::Get(who, epoch) => {
                self.read(|it| Ok(it.get(&who, epoch).map_err(Halt::Store)??))?
            }
            R::Belongings(who) => {
                self.read(|it| Ok(it.belongings(&who).map_err(Halt::Store)??))?
            }
            R::Export(page) => self.read_books(|it| it.export(page).map_err(Halt::Store))?,
            R::Put(d) => to_body(&self.put(d)?),
            R::Delete(player) => to_body(&self.delete(player).map_err(Halt::Store)??),
            R::ListQuarantine(page) => self.list_quarantine(page).map_err(Halt::Store)??,
            R::ListShared(SharedList { of: Listed::Boards, after }) => {
                to_body(&self.list_boards(after.as_deref()).map_err(Halt::Store)?)
            }
            R::ListShared(SharedList { of: Listed::Markets, after }) => {
                to_body(&self.list_markets(after).map_err(Halt::Store)?)
            }
            R::ExportShared(d) => self.read(|it| read_page(it.tables, d.after.as_deref()))?,
            R::ImportShared(d) => to_body(&self.import_shared(d.entries)?),
            R::History(who) => self.read_books(|it| it.player_history(&who))?,
            R::Version(who, at) => self.read_books(|it| it.get_version(&who, at))?,
            R::Rollback(d, resume) => to_body(&self.roll_back(&d, resume)?),
            R::Ledger(d) => self.read_books(|it| Ok(it.ledger(&d).map_err(Halt::Store)??))?,
            R::Audit(d) => to_body(&self.audit(&d)?),
            R::Mail { to, letter, reason } => to_body(&self.mail(&to, letter, reason)?),
            R::Actions(d) => self.read_books(|it| it.operator_log(&d).map_err(Halt::Store))?,
        })
    }

    fn read_books<V: Serialize>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Outcome<T, V>,
    ) -> Outcome<T> {
        self.read(|it| it.reading_books(read))
    }

    fn get_version(&mut self, who: &Who, at: UnixMs) -> Outcome<T, StoredPlayer> {
        let Record { player, .. } = self.find(who).map_err(Halt::Store)??;
        let record = self.version(&player, at)?.record;
        let unsent = record.belongings.mail.unsent();
        Ok(StoredPlayer::new(record, false, unsent))
    }

    fn get(&mut self, who: &Who, epoch: Option<Epoch>) -> Found<Json, T> {
        let found = self.find(who)?;
        let player = match (&found, who) {
            (Ok(record), _) if epoch == Some(record.epoch) => None,
            (Ok(Record { player, .. }), _) | (_, Who::Player(player)) => Some(player),
            (Err(_), Who::Name(_)) => None,
        };
        match (player.cloned().zip(epoch), found) {
            (Some((player, epoch)), _) => self.get_quarantined(&player, epoch),
            (None, Ok(record)) => Ok(Ok(to_body(&stored_player(self.tables, record)?))),
            (None, Err(failure)) => Ok(Err(failure)),
        }
    }

    fn get_quarantined(&mut self, player: &PlayerId, epoch: Epoch) -> Found<Json, T> {
        let mut records = self.tables.quarantined(player)?.into_iter().map(|kept| kept.record);
        let found = records.rfind(|record| record.epoch == epoch).map(|record| {
            let unsent = record.belongings.mail.unsent();
            to_body(&StoredPlayer::new(record, false, unsent))
        });
        Ok(found.ok_or_else(|| not_quarantined(player, epoch)))
    }

    fn belongings(&mut self, who: &Who) -> Found<Json, T> {
        let stored = match self.find(who)? {
            Ok(record) => stored_player(self.tables, record)?,
            Err(failure) => return Ok(Err(failure)),
        };
        let sanction = self.sanction_of(&stored.player)?;
        let (ban, mute) = (sanction.ban(self.now), sanction.mute(self.now));
        Ok(Ok(to_body(&Owned { inventory: stored.inventory, inbox: stored.inbox, ban, mute })))
    }

    fn export(&mut self, page: Page) -> Result<Json, T::Error> {
        let limit = page.limit.map_or(PAGE_PLAYERS, usize::from).min(PAGE_PLAYERS);
        let total = page.after.is_none().then(|| self.tables.count_records()).transpose()?;
        let mut reply = Exported { players: Vec::new(), next: page.after, total };
        let mut bytes = 0;
        while let Some(record) = self.tables.record_after(reply.next.as_ref())? {
            bytes += record.size();
            let stored = stored_player(self.tables, record)?;
            bytes += stored.inbox.iter().map(Letter::size).sum::<usize>();
            if reply.players.len() == limit || bytes > BODY_BYTES && !reply.players.is_empty() {
                return Ok(to_body(&reply));
            }
            reply.next = Some(stored.player.clone());
            reply.players.push(stored);
        }
        Ok(to_body(&Exported { next: None, ..reply }))
    }

    fn list_quarantine(&mut self, page: Page) -> Found<Json, T> {
        let limit = page.limit.map_or(PAGE_PLAYERS, usize::from).min(PAGE_PLAYERS);
        let mut reply = Quarantine { records: Vec::new(), next: page.after };
        while let Some(player) = self.tables.quarantined_after(reply.next.as_ref())? {
            if reply.records.len() >= limit {
                return Ok(Ok(to_body(&reply)));
            }
            for held in self.tables.quarantined(&player)? {
                let Record { player, name, epoch, saved_at, .. } = held.record;
                reply.records.push(QuarantinedRecord {
                    player,
                    name,
                    epoch,
                    saved_at,
                    since: held.since,
                });
            }
            reply.next = Some(player);
        }
        Ok(Ok(to_body(&Quarantine { next: None, ..reply })))
    }
}
