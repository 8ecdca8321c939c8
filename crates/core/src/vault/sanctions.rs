//! Mutes and bans. The vault is their one writer, and every node keeps a copy.

use super::{Answer, JobContext, Penalty, Tables, Vault, Who};
use crate::model::PlayerName;
use crate::model::limits::named;
use crate::stored::Serial;
use crate::wire::Failure;

impl Vault {
    pub(super) fn all_sanctions(&self) -> Answer {
        Answer::Sanctions(self.sanctions.clone().into_iter().collect())
    }
}

impl<T: Tables> JobContext<'_, T> {
    pub(super) fn sanction(
        &mut self,
        serial: Serial,
        name: PlayerName,
        penalty: Penalty,
    ) -> Result<(), T::Error> {
        let record = match self.find(&Who::Name(name))? {
            Ok(record) => record,
            Err(failure) => {
                self.answer(Answer::Failed(serial, failure));
                return Ok(());
            }
        };
        self.forget_lapsed()?;
        let (player, sanctions) = (record.player, &mut self.vault.sanctions);
        let count = sanctions.len() + usize::from(!sanctions.contains_key(&player));
        if let Err(failure) = Failure::check_count("mutes and bans", count, named::SANCTIONS) {
            self.answer(Answer::Failed(serial, failure));
            return Ok(());
        }
        let sanction = sanctions.entry(player.clone()).or_default();
        match penalty {
            Penalty::Mute(until) => sanction.muted_until = until,
            Penalty::Ban(until) => sanction.banned_until = until,
        }
        // The version follows the clock too, since a lapsed sanction is forgotten with its version.
        sanction.version = (sanction.version + 1).max(self.now.0);
        let sanction = *sanction;
        self.tables.put_sanction(&player, Some(sanction))?;
        self.vault.answer_all(&Answer::Sanction(player.clone(), sanction));
        self.answer(Answer::Sanctioned(serial, player, sanction));
        Ok(())
    }

    pub(super) fn tell_sanctions(&mut self) -> Result<(), T::Error> {
        self.forget_lapsed()?;
        self.answer(self.vault.all_sanctions());
        Ok(())
    }

    fn forget_lapsed(&mut self) -> Result<(), T::Error> {
        let sanctions = &mut self.vault.sanctions;
        for (player, _) in sanctions.extract_if(.., |_, sanction| sanction.has_lapsed(self.now)) {
            self.tables.put_sanction(&player, None)?;
        }
        Ok(())
    }
}
