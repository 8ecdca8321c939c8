//! Lines with `keep`. One goes to its readers at once, like any other. It also goes into the journal,
//! and its reply waits for that as a save's does.

use super::{Chat, Uses};
use crate::context::{Caller, Context, Handled};
use crate::model::limits::named;
use crate::model::{ChannelName, Generation};
use crate::stored::Op;
use crate::vault::Question;
use crate::vault_link::check_room;
use crate::wire::Failure;
use crate::wire::event::Event;
use crate::wire::packet::event_json;
use crate::wire::request::ChannelHistory;

/// Publishes an event, which is made from the id of its line if it is kept. Returns the journal's
/// entry, or 0.
pub(super) fn say<E: Event>(
    cx: &mut Context,
    uses: &mut Uses,
    caller: &Caller,
    channel: &ChannelName,
    keep: Option<bool>,
    speaker: Option<Generation>,
    event: impl FnOnce(Option<u64>) -> E,
) -> Result<u64, Failure> {
    let line = (keep == Some(true)).then(|| cx.serial().0);
    let event = event(line);
    let entry = if line.is_some() { keep_line(cx, channel, &event, speaker)? } else { 0 };
    uses.channels.spread(cx, caller.conn, channel, &event);
    Ok(entry)
}

fn keep_line(
    cx: &mut Context,
    channel: &ChannelName,
    event: &impl Event,
    speaker: Option<Generation>,
) -> Result<u64, Failure> {
    let event = event_json(event);
    Failure::check_size("a line with `keep`", event.len(), named::KEPT_LINE_BYTES)?;
    cx.need_vault()?;
    cx.check_journal_room()?;
    check_room(cx)?;
    Ok(cx.append(Op::Line(channel.clone(), event.parse().expect("an event is JSON"), speaker)))
}

impl Chat {
    pub(super) fn channel_history(
        &mut self,
        cx: &mut Context,
        _: &mut Uses,
        caller: &Caller,
        d: ChannelHistory,
    ) -> Handled {
        cx.ask_vault(caller, |serial| Question::History(serial, d))
    }
}
