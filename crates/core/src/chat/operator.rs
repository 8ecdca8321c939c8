//! The `#` commands of players who are logged in with `operator`.

use std::time::Duration;

use super::speak::split_name;
use crate::Node;
use crate::control::{Control, Task};
use crate::model::{PlayerName, UnixMs};
use crate::vault::{Penalty, Question, Who};
use crate::wire::reply::Text;
use crate::wire::{Code, Failure};
use crate::zone::{Caller, Handled};

const HELP: &str = "#who, #whereis NAME, #wall TEXT, #kick NAME, #mute NAME DURATION, #unmute NAME, \
                    #ban NAME DURATION, #unban NAME, #help. \
                    A NAME with a space goes in quotation marks; a DURATION is like 10m or 7d.";

/// The most players that `#who` names: it is read in a chat window.
const WHO_NAMES: usize = 100;
/// As good as for ever, and still a time that every client can count.
const LONGEST_PENALTY: Duration = Duration::from_secs(1000 * 365 * 86_400);

/// A name that is all the rest of a line, and so needs no quotation marks.
fn whole_name(rest: &str) -> Result<PlayerName, Failure> {
    if rest.starts_with('"') {
        return split_name(rest).map(|(name, _)| name);
    }
    rest.parse().map_err(|_| Code::BadRequest.because("name a player; see #help"))
}

/// What a player is under a penalty, and that penalty until a time.
type Kind = (&'static str, fn(UnixMs) -> Penalty);
const MUTE: Kind = ("muted", Penalty::Mute);
const BAN: Kind = ("banned", Penalty::Ban);

/// Whom a penalty is for, and for how long from now.
type Term = Result<(PlayerName, Option<Duration>), Failure>;

fn imposed(rest: &str) -> Term {
    let (name, length) = split_name(rest)?;
    let length = humantime::parse_duration(length.trim()).map_err(|_| {
        Code::BadRequest.because("give a name and then a duration, such as 10m or 7d; see #help")
    })?;
    Ok((name, Some(length)))
}

fn lifted(rest: &str) -> Term {
    Ok((whole_name(rest)?, None))
}

impl Node {
    /// Runs the command in `line`, unless it is none of the mesh's own.
    pub(super) fn operator_command(&mut self, caller: &Caller, line: &str) -> Option<Handled> {
        let (command, rest) = line.split_once(' ').unwrap_or((line, ""));
        let rest = rest.trim();
        let said = match command.to_ascii_lowercase().as_str() {
            "help" => Ok(HELP.into()),
            "who" => Ok(self.who()),
            "whereis" => self.whereis(rest),
            "wall" => self.wall(rest),
            "kick" => return Some(self.kick_by_name(caller, rest)),
            "mute" => return Some(self.sentence(caller, MUTE, imposed(rest))),
            "ban" => return Some(self.sentence(caller, BAN, imposed(rest))),
            "unmute" => return Some(self.sentence(caller, MUTE, lifted(rest))),
            "unban" => return Some(self.sentence(caller, BAN, lifted(rest))),
            _ => return None,
        };
        Some(said.map(|text| self.reply(caller, &Text { text })))
    }

    fn who(&self) -> String {
        let count = self.roster.online(None).count();
        let named = self.roster.online(None).take(WHO_NAMES).map(|seen| &seen.presence);
        let named = named.map(|seen| format!("{} ({})", seen.name.as_str(), seen.world.as_str()));
        let more = if count > WHO_NAMES { ", …" } else { "" };
        format!("{count} online: {}{more}", named.collect::<Vec<_>>().join(", "))
    }

    fn whereis(&self, rest: &str) -> Result<String, Failure> {
        let seen = self.roster.locate(&Who::Name(whole_name(rest)?))?;
        let (name, world) = (seen.presence.name.as_str(), seen.presence.world.as_str());
        let is = if seen.travelling { "has just left" } else { "is in" };
        Ok(format!("{name} {is} {world}, on {}.", seen.node))
    }

    fn wall(&mut self, speech: &str) -> Result<String, Failure> {
        if speech.is_empty() {
            return Err(Code::BadRequest.because("give the text: #wall TEXT"));
        }
        self.check_lanes()?;
        self.broadcast(&Control::Wall(speech.into()));
        Ok("Sent to every zone.".into())
    }

    fn kick_by_name(&mut self, caller: &Caller, rest: &str) -> Handled {
        let seen = self.roster.locate(&Who::Name(whole_name(rest)?))?;
        self.start_errand(caller, seen.presence.player.clone(), Task::Kick {})
    }

    /// Imposes a penalty, or lifts it.
    fn sentence(&mut self, caller: &Caller, kind: Kind, term: Term) -> Handled {
        let ((state, penalty), (name, length)) = (kind, term?);
        let (shown, length) = (name.as_str(), length.map(|length| length.min(LONGEST_PENALTY)));
        let text = match length.map(humantime::format_duration) {
            Some(length) => format!("{shown} is {state} for {length}."),
            None => format!("{shown} is not {state} any more."),
        };
        let penalty = penalty(length.map_or(UnixMs(0), |length| self.now.wall + length));
        self.inquire(caller, text, |serial| Question::Sanction(serial, name, penalty))
    }
}
