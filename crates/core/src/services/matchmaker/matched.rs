//! Matches that have formed: telling the connections, and keeping their players out of the queues
//! until they have arrived. Every node keeps that list, so it outlives a maker.

use std::collections::BTreeMap;
use std::time::Duration;

use super::protocol::Formed;
use super::{Matchmaker, Timer, Uses};
use crate::ConnId;
use crate::context::{Context, Handled};
use crate::model::{Moment, PlayerId, QueueName, WorldName};
use crate::stored::Serial;
use crate::wire::Code;
use crate::wire::matchmaker::MatchFound;
use crate::worlds::Placed;

/// How soon to look again for a world that its host has not told this node of yet.
const LISTING_PAUSE: Duration = Duration::from_millis(5);

#[derive(Debug)]
struct Expected {
    queue: QueueName,
    world: WorldName,
    until: Moment,
}

#[derive(Debug)]
struct Announcement {
    formed: Formed,
    /// The players whom each connection has queued.
    audience: BTreeMap<ConnId, Vec<PlayerId>>,
    latest: Moment,
}

#[derive(Debug, Default)]
pub(super) struct Matched {
    expected: BTreeMap<PlayerId, Expected>,
    announcements: BTreeMap<Serial, Announcement>,
}

impl Matched {
    /// Says whether a match of that queue was expecting the player.
    pub(super) fn excuse(&mut self, queue: &QueueName, player: &PlayerId) -> bool {
        self.expected.get(player).is_some_and(|expected| expected.queue == *queue)
            && self.expected.remove(player).is_some()
    }
}

impl Matchmaker {
    pub(super) fn handle_formed(&mut self, cx: &mut Context, uses: &Uses, formed: Formed) {
        let until = cx.now.mono + cx.settings.timeouts.ticket;
        for player in &formed.players {
            let (queue, world) = (formed.queue.clone(), formed.instance.world.clone());
            if uses.players.roster().get(player).is_none_or(|seen| seen.presence.world != world) {
                let expected = Expected { queue, world, until };
                self.matched.expected.insert(player.clone(), expected);
            }
        }
        let (here, mut audience) = (cx.name(), BTreeMap::<_, Vec<_>>::new());
        for (_, serial) in formed.parties.iter().filter(|(origin, _)| *origin == here) {
            if let Some(party) = self.take_party(cx, *serial) {
                audience.entry(party.conn).or_default().extend(party.players);
            }
        }
        if !audience.is_empty() {
            let (serial, latest) = (cx.serial(), cx.now.mono + cx.settings.timeouts.handshake);
            let announcement = Announcement { formed, audience, latest };
            self.matched.announcements.insert(serial, announcement);
            self.announce_match(cx, uses, serial);
        }
    }

    /// A zone hands its players off as soon as it hears, so it hears once the world is known here.
    pub(super) fn announce_match(&mut self, cx: &mut Context, uses: &Uses, serial: Serial) {
        let Some(announcement) = self.matched.announcements.remove(&serial) else {
            return;
        };
        let Formed { queue, instance, earlier, players, .. } = &announcement.formed;
        let Placed { world, address, node, .. } = instance;
        if uses.worlds.resolve(world).is_err() && cx.now.mono < announcement.latest {
            self.matched.announcements.insert(serial, announcement);
            return cx.set_timer(Timer::Announce(serial), LISTING_PAUSE);
        }
        let players = &[earlier.as_slice(), players].concat();
        for (conn, yours) in &announcement.audience {
            cx.tell(*conn, &MatchFound { queue, world, address, node, players, yours });
        }
    }

    pub(super) fn check_unmatched(&self, uses: &Uses, player: &PlayerId) -> Handled {
        match self.matched.expected.get(player) {
            Some(Expected { queue, world, .. }) if uses.worlds.resolve(world).is_ok() => {
                let message = format!(
                    "player {player} has a match in {world}; send them there, or use `match-cancel`"
                );
                let failure = Code::AlreadyMatched.because(message).with("player", player);
                Err(failure.with("queue", queue).with("world", world))
            }
            _ => Ok(()),
        }
    }

    /// Notes that a matched player has arrived. From here on they may queue for the next match.
    pub(super) fn note_arrival(&mut self, player: &PlayerId, world: &WorldName) {
        let expected = &mut self.matched.expected;
        if expected.get(player).is_some_and(|expected| expected.world == *world) {
            expected.remove(player);
        }
    }

    pub(super) fn expire_matches(&mut self, cx: &Context) {
        self.matched.expected.retain(|_, expected| expected.until > cx.now.mono);
    }
}
