//! Every bound of the product, with its reason. `docs/limits.md` lists them for users, and a test
//! holds that page to [`ALL`].

use std::fmt;
use std::time::Duration;

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

/// A bound as the reference and the errors name it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limit {
    pub name: &'static str,
    pub value: usize,
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} = {}", self.name, self.value)
    }
}

macro_rules! limits {
    ($($(#[$why:meta])* $name:ident = $value:expr;)*) => {
        $($(#[$why])* pub const $name: usize = $value;)*

        /// The same bounds with their names, for errors.
        pub mod named {
            use super::Limit;
            $(pub const $name: Limit = Limit { name: stringify!($name), value: super::$name };)*
        }

        pub const ALL: &[Limit] = &[$(named::$name),*];
    };
}

limits! {
    /// A frame: room for the largest party and its envelope.
    FRAME_BYTES = 4 * MIB;
    /// A frame before sign-in, so that a stranger costs little.
    SIGN_IN_FRAME_BYTES = 16 * KIB;
    /// A `state`, `data`, `value`, `meta`, `key` or `speech`.
    BODY_BYTES = MIB;
    /// Nesting in a body: below what makes common JSON parsers give up.
    BODY_LEVELS = 100;
    /// The states of one `save` or `handoff-party` together, all of a `commit`, or of a `record-get`.
    PARTY_BYTES = 3 * MIB;
    /// The players of one `save` or `handoff-party`: more than any raid.
    PARTY_PLAYERS = 1024;
    /// A world, player or channel name, a player id, a record's key, a `run_id` or an `op`.
    NAME_CHARS = 128;
    /// A node's name: as long as a host name's label may be, and one more.
    NODE_NAME_CHARS = 64;
    /// An `id`, `address`, `link` or `reason`.
    TEXT_BYTES = 2 * KIB;
    /// The ids in a world's `allow`.
    ALLOW_PLAYERS = 10_000;
    /// The points of a `d3`: 85 segments.
    COURSE_POINTS = 256;
    /// The records, things, scores, tasks and moves of one `commit` together.
    COMMIT_CHANGES = 1000;
    /// By how much the values in a `conflict` may be larger than the commit that it answers.
    CONFLICT_BYTES = 64 * KIB;
    /// One page of `record-list`, and the `keys` of `record-get`.
    PAGE_RECORDS = 1000;
    /// The `ttl` of a record or an offer: ten years. A longer one is a time of day, given by mistake.
    TTL_MS = 315_576_000_000;
    /// The kept lines of one channel, and so one page of `channel-history`. The oldest makes room.
    KEPT_LINES = 1000;
    /// One of those, as an event.
    KEPT_LINE_BYTES = 16 * KIB;
    /// One page of `player-list`, and the `players` of `player-find`.
    PAGE_PLAYERS = 1000;
    /// One page of `shared-export`, and the `entries` of `shared-import`.
    PAGE_SHARED = 1000;
    /// One page of `shared-list`.
    PAGE_NAMES = 100;
    /// One page of `score-top`.
    PAGE_SCORES = 1000;
    /// The `around` of `score-rank`: a page in all.
    AROUND_SCORES = 500;
    /// A score's distance from zero. Every whole number up to it is exact in any language.
    SCORE = (1 << 53) - 1;
    /// Leaderboards. Deleting a player may change each.
    BOARDS = 10_000;
    /// The scores on one leaderboard, which its index is deep enough for.
    BOARD_SCORES = 10_000_000;
    /// The nodes in `peers.toml`.
    NODES = 256;
    /// Each of the `[timeouts]`: a day. A longer one is a slip of the unit.
    TIMEOUT_SECONDS = 86_400;
    /// Signed-in zones on a node.
    CONNECTIONS = 4096;
    /// Places beside those, which only operators get. A new operator displaces the quietest.
    OPERATOR_CONNECTIONS = 256;
    /// The last descriptors that the process may open, which no zone or Cupid client gets.
    SPARE_DESCRIPTORS = 128;
    /// Connections to one port that have one of those and have not signed in, and again those that have.
    SPARE_CONNECTIONS = 8;
    /// Connections to the peering port that have not signed in. A new one displaces the oldest.
    UNFINISHED_SIGN_INS = 1024;
    /// SSH channels of one peer that have not signed in. They have a bound of their own, so that
    /// local connections cannot displace them.
    UNFINISHED_PEER_SIGN_INS = 8;
    /// Connections to the SSH port that have not authenticated.
    UNFINISHED_SSH_SIGN_INS = 256;
    /// SSH sessions of one peer. A new one displaces the oldest, which may be dead.
    SSH_SESSIONS = 8;
    /// Channels of one SSH session. A node uses one.
    SSH_CHANNELS = 8;
    /// What a peer may send on an SSH channel before the node has read it.
    SSH_WINDOW_BYTES = 4 * MIB;
    /// Connections to the HTTP port. A new one displaces an old one.
    HTTP_CONNECTIONS = 256;
    /// The request line and the headers of an HTTP request.
    HTTP_HEAD_BYTES = 32 * KIB;
    /// Events that a session has not confirmed, or that a `/watch` keeps while it is subscribing.
    HTTP_EVENT_BYTES = 8 * MIB;
    /// Sessions: few enough that a script which signs in for each page locks out no other zone.
    HTTP_SESSIONS = 1024;
    /// Closed connections that are given time to take their last bytes. Any more are dropped at once.
    CLOSING_CONNECTIONS = 1024;
    /// Unanswered requests that a client library keeps, as while its node is away.
    CLIENT_REQUESTS = 16_384;
    /// The size of those together.
    CLIENT_REQUEST_BYTES = 64 * MIB;
    /// Events that the Rust client keeps for a game that has not read them.
    CLIENT_EVENT_BYTES = 16 * MIB;
    /// SQLite's cache for each store. The kernel's cache does the rest.
    STORE_CACHE_BYTES = 2 * MIB;
    /// What a store's write-ahead log is cut back to after a larger commit.
    STORE_LOG_BYTES = 8 * MIB;
    /// Requests of one connection that wait for another zone, node or the vault.
    REQUESTS_IN_FLIGHT = 16_384;
    /// Channels that one connection subscribes to.
    SUBSCRIPTIONS = 16_384;
    /// Channels that a node's zones subscribe to.
    CHANNELS = 65_536;
    /// Worlds on a node.
    WORLDS = 10_000;
    /// The templates in `peers.toml`.
    TEMPLATES = 256;
    /// Instances on a node, of all templates together.
    INSTANCES = 1000;
    /// A template's `port_span`: far more than any known server needs.
    PORT_SPAN = 256;
    /// The `params` of a `world-start`: well within what Linux takes for one variable.
    PARAMS_BYTES = 64 * KIB;
    /// Requests on a node that wait for an instance to start.
    WAITING_STARTS = 16_384;
    /// An instance's log, and its older part.
    LOG_BYTES = 4 * MIB;
    /// The logs that a node keeps of instances that have ended.
    ENDED_LOGS = 100;
    /// What `instance-log` gives of a log: at six bytes an escape, it still fits a frame.
    LOG_READ_BYTES = 256 * KIB;
    /// The folders in which a node looks for its backups, to hide them from instances.
    BACKUP_FOLDERS = 100;
    /// Logs that a node reads at once.
    LOG_READS = 16;
    /// The `meta` of a node's worlds together, so that its snapshot fits a peer's buffer.
    META_BYTES = 32 * MIB;
    /// Players and seats on a node together.
    SEATS = 250_000;
    /// Replies that a node keeps for `op`.
    OP_BYTES = 256 * MIB;
    /// Those replies, before the oldest give up the states of their players.
    OP_STATE_BYTES = 32 * MIB;
    /// Those replies that are kept past their time, because their zones are out of touch.
    AWAY_OP_BYTES = 4 * MIB;
    /// A node's latest batches of changes whose replies the vault keeps too.
    KEPT_BATCHES = 1024;
    /// A node's logins that the vault has been asked for, and has yet to answer.
    LOGINS_AT_ONCE = 512;
    /// Whispers from one node that wait for players who are between worlds.
    WHISPER_BYTES = 16 * MIB;
    /// Players whose mute or ban every node has. The oldest of those who are offline make room.
    SANCTIONS = 10_000;
    /// The `reason` of a mute or a ban, as JSON: with these, all of those still fit one packet.
    REASON_BYTES = 300;
    /// One page of `player-search`.
    PAGE_FOUND = 100;
    /// The searches that a node has under way, so that they leave the vault time for the game.
    SEARCHES = 8;
    /// The metronome's schedules, with those whose last tick is still remembered.
    SCHEDULES = 1_000_000;
    /// One page of `schedule-list`.
    PAGE_SCHEDULES = 1000;
    /// A schedule's `every`, from below: each tick costs a sync.
    SHORTEST_PERIOD_MS = 10;
    /// The `[[queue]]` tables in `peers.toml`.
    QUEUES = 256;
    /// A queue's `max`: more than the largest battle royale. A choice costs its square.
    MATCH_PLAYERS = 256;
    /// Players in all queues together.
    QUEUED_PLAYERS = 100_000;
    /// Names that poll a node's Cupid ports.
    CUPID_PLAYERS = 5000;
    /// Connections to one Cupid port. A new one displaces the oldest of the busiest address.
    CUPID_CONNECTIONS = 4096;
    /// The request line and the headers there: the least that the HTTP library allows.
    CUPID_HEAD_BYTES = 8 * KIB;
    /// Requests and new connections a second on one Cupid port: one of each for every poller.
    CUPID_REQUESTS = 10_000;
    /// The same from one address: room for a school or a LAN party behind it.
    CUPID_SOURCE_REQUESTS = 400;
    /// Wrong passwords a second from one address.
    CUPID_GUESSES = 10;
    /// Quarantined records of one player. The oldest makes room.
    QUARANTINED_RECORDS = 8;
    /// The `data` of a letter.
    LETTER_BYTES = 16 * KIB;
    /// The mail that one request sends for one player.
    OUTGOING_BYTES = 256 * KIB;
    /// The letters in a record. More wait in the vault.
    INBOX_LETTERS = 256;
    /// The same in bytes.
    INBOX_BYTES = 256 * KIB;
    /// The letters that wait for one player in the vault. More go back to their senders.
    MAILBOX_LETTERS = 1000;
    /// The same in bytes.
    MAILBOX_BYTES = 512 * KIB;
    /// The `inbox` of `player-put`: a full inbox, a full mailbox, and what has come back since.
    PUT_MAIL_BYTES = 1536 * KIB;
    /// The items of one player, container or offer. A stack is one.
    ITEMS = 1000;
    /// The `data` of an item.
    ITEM_DATA_BYTES = 16 * KIB;
    /// A kind's `stack`: a full bag of one kind can still be moved with one `count`.
    STACK = 1_000_000;
    /// The currencies of a catalogue.
    CURRENCIES = 256;
    /// What the vault needs of a catalogue, which it gets in one packet.
    CATALOGUE_BYTES = 3 * MIB;
    /// An offer's `give`, and its `want`.
    OFFER_LOTS = 100;
    /// What an offer holds, and what is paid for it: either goes into one letter.
    OFFER_BYTES = 256 * KIB;
    /// The offers that one player has open.
    PLAYER_OFFERS = 1000;
    /// One page of `offer-list`.
    PAGE_OFFERS = 1000;
    /// One player's open events, and the finished ones that pay once.
    EVENTS = 1000;
    /// A name in the catalogue, so that a full inventory is within `BODY_BYTES`.
    CATALOGUE_NAME_BYTES = 64;
    /// The stock of one shop.
    SHOP_ITEMS = 100_000;
    /// One page of `shop-list`.
    PAGE_ITEMS = 1000;
    /// The worlds in a `fallback`.
    FALLBACKS = 8;
    /// The copies that a player is sent back to.
    KNOWN_COPIES = 4;
    /// A template's `copies`.
    COPIES = 1000;
    /// The players of one `line-join`.
    LINE_PARTY = 1000;
    /// The lines that `mesh-status` shows.
    STATUS_LINES = 100;
    /// One page of `ledger`.
    PAGE_LEDGER = 1000;
    /// The versions that are kept of one player.
    PLAYER_VERSIONS = 100;
    /// The latest of those, which are not thinned.
    RECENT_VERSIONS = 32;
    /// A player's entries in the ledger that one rollback reads.
    ROLLBACK_ENTRIES = 20_000;
    /// The audits that are under way.
    AUDITS = 4;
    /// What one audit names.
    AUDIT_FINDINGS = 100;
    /// The operators' log.
    OPERATOR_LOG_BYTES = 64 * MIB;
    /// A field of a request that this log keeps.
    ACTION_FIELD_BYTES = KIB;
    /// One page of `operator-log`.
    PAGE_ACTIONS = 100;
    /// What a zone may leave unread when more chat comes for it: a few of the largest frames.
    UNREAD_BYTES = 16 * MIB;
    /// The same when a reply comes: more, since one commit can release many large ones at once.
    UNREAD_REPLY_BYTES = 64 * MIB;
    /// Players whose newest course waits for one reader or one peer: those of two full nodes.
    OWED_COURSES = 500_000;
    /// Recent chat that a node keeps for `after`.
    REPLAY_BYTES = 4 * MIB;
    /// Chat that waits to be sent to one peer.
    CHAT_BUFFER_BYTES = 8 * MIB;
    /// Everything else for one peer: room for the snapshot of a full node.
    CONTROL_BUFFER_BYTES = 128 * MIB;
    /// How much of that may be waiting when a zone asks for a call or a handoff, and how much of the
    /// operator's requests may wait for the vault.
    REQUEST_BACKLOG_BYTES = 64 * MIB;
    /// What a node queues on one link for the nodes that it relays for.
    RELAY_BUFFER_BYTES = 8 * MIB;
    /// Writes, and answers behind them, that wait for the disk. Past this, zones wait too.
    UNSYNCED_BYTES = 32 * MIB;
    /// Changes that wait for a vault that is away, and again the replies that wait for those.
    JOURNAL_BYTES = 256 * MIB;
    /// The last room on the vault's disks, which shared data may not take: more than the log that is
    /// kept for a lagging copy, and what may be written between two looks at the disk.
    DISK_RESERVE_BYTES = 512 * MIB;
    /// Questions that wait for the vault's disk.
    VAULT_QUEUE = 65_536;
    /// What the vault reads for zones in one transaction, since those replies are all in memory.
    VAULT_READ_BYTES = 64 * MIB;
    /// Changes that the vault keeps for a copy that is behind. Past this, that copy is fetched anew.
    VAULT_LOG_BYTES = 256 * MIB;
    /// Packets that wait for a node's copy of the vault, and those that wait for one peer's.
    REPLICA_BUFFER_BYTES = 32 * MIB;
    /// How far a cell may be from zero: a double, and so JavaScript, still counts exactly there.
    MAP_COORDINATE = 1_000_000_000_000_000;
    /// The `radius` of a view: the most that stays within four super-cells.
    VIEW_RADIUS = 32;
    /// The cells of one `map-set`.
    MAP_SET_CELLS = 65_536;
    /// The cells of one `map-terrain`.
    TERRAIN_CELLS = 1 << 20;
    /// The cells that one course may cross, in a world that has a region.
    COURSE_CELLS = 65_536;
    /// A request about a map, a view, or a page of an export: it fits a frame with room to spare.
    MAP_PACKET_BYTES = 3 * MIB;
    /// The cells of a super-cell, as they are stored. With its things they fit a frame.
    SUPER_CELL_BYTES = 2 * MIB;
    /// The things in a super-cell, as they are stored.
    THINGS_BYTES = 1536 * KIB;
    /// Maps in the vault.
    MAPS = 4096;
    /// The types and regions of one map.
    CHART_BYTES = 2 * MIB;
    /// Those of all maps, so that they fit a peer's buffer.
    ALL_CHARTS_BYTES = 32 * MIB;
    /// Imports that the vault holds in memory until they commit.
    IMPORT_BYTES = 512 * MIB;
    /// A map's CSV file, which is read into memory: some twenty million cells as they are exported.
    CSV_BYTES = 512 * MIB;
    /// A Tiled map with its tilesets, templates and project, which are read into memory.
    TILED_BYTES = 512 * MIB;
    /// The elements and attributes in those, but for the tiles of layers: about a million objects.
    TILED_ELEMENTS = 8_388_608;
    /// The tiles of all its layers, empty ones too: sixteen layers of 4,096 by 4,096.
    TILED_TILES = 268_435_456;
    /// Its groups, classes or templates within each other, which are read by recursion.
    TILED_DEPTH = 64;
    /// Super-cells and their things in a node's cache: some 25 million cells of plain terrain.
    MAP_CACHE_BYTES = 64 * MIB;
    /// Super-cells that a node has asked for at once, so that the largest fit a peer's buffer.
    MAP_FETCHES = 24;
    /// A side of a map's picture: the most that common viewers open.
    PICTURE_PIXELS = 16_384;
    /// Reloads that wait for the files to be read.
    WAITING_RELOADS = 64;
}

/// The time that a connection has for signing in, on either port.
pub const SIGN_IN_TIME: Duration = Duration::from_secs(5);

/// The time that an HTTP connection has for the head of its first request, and of each next one.
pub const HTTP_HEAD_TIME: Duration = Duration::from_secs(5);

/// The time for the body of an HTTP request.
pub const HTTP_BODY_TIME: Duration = Duration::from_secs(30);

/// The longest that a poll for events waits: less than common clients' own timeouts.
pub const HTTP_POLL_TIME: Duration = Duration::from_secs(25);

/// How long a link to the console works: a working day, and a long one.
pub const CONSOLE_PASS_TIME: Duration = Duration::from_secs(12 * 3600);

/// How long the vault keeps the parts of an import to which nothing more comes: enough for the
/// largest part to cross a link of 16 kbit/s.
pub const IMPORT_PAUSE_TIME: Duration = Duration::from_secs(30 * 60);

/// The time that a closed connection has for taking what was queued for it.
pub const CLOSING_TIME: Duration = Duration::from_secs(3);

/// The time for each step of a dial: the name, TCP, the SSH handshake, our key and the forward.
pub const DIAL_STEP_TIME: Duration = Duration::from_secs(3);

/// How long a change stays in a store's write-ahead log, and with it what has been deleted since.
pub const STORE_LOG_TIME: Duration = Duration::from_secs(10);

/// How long the vault's log keeps a deleted player for the sake of a copy that is away.
pub const DELETED_LOG_TIME: Duration = Duration::from_secs(20);

/// How long a store that has been replaced or upgraded is kept.
pub const REPLACED_STORE_TIME: Duration = Duration::from_secs(30 * 24 * 3600);

/// How long someone keeps their place on a Cupid port without polling.
pub const CUPID_SILENCE_TIME: Duration = Duration::from_secs(3);
