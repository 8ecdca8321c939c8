//! A world's `link`, filled in for a player who is on their way there.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::protocol::Welcome;
use crate::model::{PlayerId, Position, Ticket};

impl Welcome {
    /// What is put in is percent-encoded, so it has no braces,
    /// and can neither be taken for a placeholder nor add a parameter.
    pub(super) fn link_for(
        &self,
        ticket: &Ticket,
        player: &PlayerId,
        at: &Position,
    ) -> Option<String> {
        const ESCAPED: &AsciiSet =
            &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
        let mut link = self.link.clone()?;
        let [x, y, z] =
            [&at.x, &at.y, &at.z].map(|n| n.as_ref().map(ToString::to_string).unwrap_or_default());
        let values = [
            ("{ticket}", ticket.expose()),
            ("{player}", player.as_str()),
            ("{x}", &x),
            ("{y}", &y),
            ("{z}", &z),
        ];
        for (placeholder, value) in values {
            link = link.replace(placeholder, &utf8_percent_encode(value, ESCAPED).to_string());
        }
        Some(link.replace("{address}", &self.address))
    }
}
