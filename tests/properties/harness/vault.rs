//! The vault's rows, its log and its replicas' packets, each with one change behind a good checksum.
//!
//! An input is an [`Edit`] of what a real game has left, so no seed goes stale with a format.

use std::time::Duration;

use zonemesh::mesh::replica::{Input, Value};

use super::memory_disk::Contents;
use super::pair::{Pair, name, open_replica};
use super::script::{ZONE_VERBS, play};
use super::wire::values;

const GAME: [&str; 8] = [
    include_str!("../../../fuzz/seeds/zone/commits"),
    include_str!("../../../fuzz/seeds/zone/items"),
    include_str!("../../../fuzz/seeds/zone/trade"),
    include_str!("../../../fuzz/seeds/zone/mail"),
    include_str!("../../../fuzz/seeds/zone/maps"),
    include_str!("../../../fuzz/seeds/zone/scores"),
    include_str!("../../../fuzz/seeds/zone/metronome"),
    include_str!("../../../fuzz/seeds/zone/shared"),
];

/// Beta is cut off, so that alpha's log keeps these entries.
const ENDING: &str = r#"
p
w 1234
o {"c":"player-put","d":{"player":"di","name":"Di","state":1}}
o {"c":"player-ban","d":{"player":"di","reason":"bots"}}
w 1
"#;

/// Between them, these read every kind of row that an operator can ask about.
pub const READS: &str = r#"
o {"c":"shared-export"}
o {"c":"player-export"}
o {"c":"player-search","d":{"text":"n"}}
o {"c":"player-history","d":{"player":"ann"}}
o {"c":"player-rollback","d":{"player":"bob","at":4102444800000,"dry_run":true}}
o {"c":"ledger","d":{"player":"bob"}}
o {"c":"audit"}
o {"c":"operator-log"}
o {"c":"record-list","d":{"prefix":""}}
o {"c":"channel-history","d":{"channel":"guild"}}
o {"c":"score-rank","d":{"board":"arena","player":"ann","around":2}}
o {"c":"schedule-list"}
o {"c":"shop-list","d":{"shop":"smithy"}}
o {"c":"offer-list","d":{"market":"Bazaar"}}
o {"c":"map-view","d":{"map":"land","x":0,"y":0}}
o {"c":"map-export","d":{"map":"land"}}
"#;

thread_local! {
    static PLAYED: Pair = {
        let mut pair = Pair::with_players();
        let removals = ["map-delete", "board-remove", "score-remove", "unschedule"];
        let is_kept = |line: &&str| line.len() > 1 && !removals.iter().any(|it| line.contains(it));
        for line in GAME.iter().flat_map(|seed| seed.lines()).filter(is_kept) {
            play(&mut pair, line.as_bytes(), ZONE_VERBS);
        }
        play(&mut pair, ENDING.as_bytes(), ZONE_VERBS);
        pair
    };
}

/// Two bytes choose a target, two a place in it, and one a length. The rest goes there.
struct Edit<'a> {
    target: usize,
    place: usize,
    length: usize,
    new: &'a [u8],
}

impl<'a> Edit<'a> {
    fn read(bytes: &'a [u8]) -> Option<Self> {
        let (&[a, b, c, d, length], new) = bytes.split_first_chunk()?;
        let [target, place] = [[a, b], [c, d]].map(|pair| u16::from_le_bytes(pair).into());
        Some(Self { target, place, length: usize::from(length % 16), new })
    }

    fn choose<T>(&self, mut all: impl ExactSizeIterator<Item = T>) -> T {
        all.nth(self.target % all.len()).unwrap()
    }

    /// In JSON, a whole value is replaced.
    fn apply(&self, old: &[u8]) -> Vec<u8> {
        let json = str::from_utf8(old).map(values).unwrap_or_default();
        let start = self.place % (old.len() + 1);
        let range = match json.len() {
            0 => start..old.len().min(start + self.length),
            count => json[self.place % count].clone(),
        };
        [&old[..range.start], self.new, &old[range.end..]].concat()
    }
}

/// Restarts both nodes after a change to the leader's disk, and reads all that the vault has.
pub fn read_after(change: impl FnOnce(&mut Contents)) -> Pair {
    let mut pair = PLAYED.with(|played| played.restarted(change));
    pair.wait(Duration::from_millis(1500));
    play(&mut pair, READS.as_bytes(), ZONE_VERBS);
    pair.check_serving();
    pair
}

/// Whatever a row holds, the nodes go on serving, or stop with a reason.
pub fn rows(bytes: &[u8]) {
    let Some(edit) = Edit::read(bytes) else { return };
    read_after(|disk| {
        let (key, row) = edit.choose(disk.rows.iter_mut());
        *row = Value::new(key, edit.apply(&row.bytes));
    });
}

/// The same for the contents of the log's entries. Raft must be able to trust what comes before them.
pub fn log(bytes: &[u8]) {
    const INDEX_AND_TERM_BYTES: usize = 3;
    let Some(edit) = Edit::read(bytes) else { return };
    read_after(|disk| {
        let (index, entry) = edit.choose(disk.log.iter_mut());
        let key = format!("the log's entry {index}");
        entry.check::<()>(&key).expect("the log's entries have other keys now");
        let (head, contents) = entry.bytes.split_at(INDEX_AND_TERM_BYTES);
        *entry = Value::new(&key, [head, &edit.apply(contents)].concat());
    });
}

/// A replica reads any packet from a node that has yet to greet it. From then on, Raft trusts that node.
pub fn replica(bytes: &[u8]) {
    let Some(edit) = Edit::read(bytes) else { return };
    PLAYED.with(|played| {
        let (side, packet) = edit.choose(played.replica_packets.iter());
        let mut replica = open_replica(*side, &played.copy_of_vault(*side), 9);
        for input in [Input::Packet(name(1 - side), edit.apply(packet).into()), Input::Tick] {
            replica.turn([input], &mut drop).unwrap();
        }
    });
}
