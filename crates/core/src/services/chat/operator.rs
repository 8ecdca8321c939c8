//! The `#` commands of players who are logged in with `operator`.

use std::time::Duration;

use super::speak::split_name;
use super::tasks::Task;
use super::{Chat, Packet, Uses};
use crate::context::{Caller, Context, Handled};
use crate::model::{PlayerName, UnixMs};
use crate::vault::{Penalty, Who};
use crate::wire::reply::Text;
use crate::wire::{Code, Failure};

const HELP: &str = "#who, #whereis NAME, #wall TEXT, #kick NAME, #mute NAME DURATION, #unmute NAME, \
                    #ban NAME DURATION, #unban NAME, #help. \
                    A NAME with a space goes in quotation marks; a DURATION is like 10m or 7d.";

/// The most players that `#who` names: it is read in a chat window.
const WHO_NAMES: usize = 100;
/// A penalty of this length is as good as permanent, and still ends at a time that every client can
/// represent.
const LONGEST_PENALTY: Duration = Duration::from_secs(1000 * 365 * 86_400);

/// A name that is all the rest of a line, and so needs no quotation marks.
fn whole_name(rest: &str) -> Result<PlayerName, Failure> {
    if rest.starts_with('"') {
        return split_name(rest).map(|(name, _)| name);
    }
    rest.parse().map_err(|_| Code::BadRequest.because("name a player; see #help"))
}

/// The word for a player who is under a penalty, and the function that makes that penalty from its
/// end time.
type Kind = (&'static str, fn(UnixMs) -> Penalty);
const MUTE: Kind = ("muted", Penalty::Mute);
const BAN: Kind = ("banned", Penalty::Ban);

/// Whom a penalty is for, and for how long from now.
type Target = Result<(PlayerName, Option<Duration>), Failure>;

fn imposed(rest: &str) -> Target {
    let (name, length) = split_name(rest)?;
    let length = humantime::parse_duration(length.trim()).map_err(|_| {
        Code::BadRequest.because("give a name and then a duration, such as 10m or 7d; see #help")
    })?;
    Ok((name, Some(length)))
}

fn lifted(rest: &str) -> Target {
    Ok((whole_name(rest)?, None))
}

impl Chat {
    /// Runs the command in `line`, unless it is none of the mesh's own.
    pub(super) fn operator_command(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        caller: &Caller,
        line: &str,
    ) -> Option<Handled> {
        let (command, rest) = line.split_once(' ').unwrap_or((line, ""));
        let rest = rest.trim();
        let said = match command.to_ascii_lowercase().as_str() {
            "help" => Ok(HELP.into()),
            "who" => Ok(self.who(uses)),
            "whereis" => self.whereis(uses, rest),
            "wall" => self.wall(cx, rest),
            "kick" => return Some(self.kick_by_name(cx, uses, caller, rest)),
            "mute" => return Some(self.penalise(cx, uses, caller, MUTE, imposed(rest))),
            "ban" => return Some(self.penalise(cx, uses, caller, BAN, imposed(rest))),
            "unmute" => return Some(self.penalise(cx, uses, caller, MUTE, lifted(rest))),
            "unban" => return Some(self.penalise(cx, uses, caller, BAN, lifted(rest))),
            _ => return None,
        };
        Some(said.map(|text| cx.reply(caller, &Text { text })))
    }

    fn who(&self, uses: &Uses) -> String {
        let count = uses.players.roster().online(None).count();
        let named = uses.players.roster().online(None).take(WHO_NAMES).map(|seen| &seen.presence);
        let named = named.map(|seen| format!("{} ({})", seen.name.as_str(), seen.world.as_str()));
        let more = if count > WHO_NAMES { ", …" } else { "" };
        format!("{count} online: {}{more}", named.collect::<Vec<_>>().join(", "))
    }

    fn whereis(&self, uses: &Uses, rest: &str) -> Result<String, Failure> {
        let seen = uses.players.roster().locate(&Who::Name(whole_name(rest)?))?;
        let (name, world) = (seen.presence.name.as_str(), seen.presence.world.as_str());
        let is = if seen.travelling { "has just left" } else { "is in" };
        Ok(format!("{name} {is} {world}, on {}.", seen.node))
    }

    fn wall(&self, cx: &mut Context, speech: &str) -> Result<String, Failure> {
        if speech.is_empty() {
            return Err(Code::BadRequest.because("give the text: #wall TEXT"));
        }
        cx.check_lanes()?;
        cx.broadcast(Packet::Wall(speech.into()));
        Ok("Sent to every zone.".into())
    }

    fn kick_by_name(
        &mut self,
        cx: &mut Context,
        uses: &Uses,
        caller: &Caller,
        rest: &str,
    ) -> Handled {
        let seen = uses.players.roster().locate(&Who::Name(whole_name(rest)?))?;
        self.start_task(cx, uses, caller, seen.presence.player.clone(), Task::Kick {})
    }

    /// Imposes a penalty, or lifts it.
    fn penalise(
        &self,
        cx: &mut Context,
        uses: &mut Uses,
        caller: &Caller,
        kind: Kind,
        target: Target,
    ) -> Handled {
        let ((state, penalty), (name, length)) = (kind, target?);
        let (shown, length) = (name.as_str(), length.map(|length| length.min(LONGEST_PENALTY)));
        let text = match length.map(humantime::format_duration) {
            Some(length) => format!("{shown} is {state} for {length}."),
            None => format!("{shown} is not {state} any more."),
        };
        let penalty = penalty(length.map_or(UnixMs(0), |length| cx.now.wall + length));
        uses.moderation.change(cx, caller, name, penalty, text)
    }
}
