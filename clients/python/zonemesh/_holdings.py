"""Whom this zone holds, kept true from the requests, replies and events that pass.

A player leaves in one of two ways: their own handoff or logout succeeds, or `lost` is called.
No state of theirs is sent while a commit of theirs is undecided, since it fits only one outcome.
Nor do they leave with a state that counts on an undecided or refused trade.
"""

from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy

from ._errors import MeshError
from ._frames import Packet
from ._json import dumps
from ._names import fold
from ._player import Call, Player
from ._session import Outcome, Settle
from .errors import Busy, NotYours
from .events import LossReason

GRANTS = {"login", "claim"}
DEPARTURES = {"handoff", "handoff-party", "logout"}
WRITES = DEPARTURES | {"save", "commit"}
COURSES = {"wtl", "d", "d3"}


def is_in_doubt(player: Player) -> bool:
    """Whether their state may be half of an exchange, so that only the game may save it."""
    return player._committing or player._exchanges > player._exchanges_saved


def awaits_exchange(player: Player) -> bool:
    """Whether a trade or mail of theirs may yet be refused."""
    return player._saves > 0 and is_in_doubt(player)


def farewell(player: Player) -> Packet:
    """For the library's own logout or handoff. The last save stands if an exchange is in doubt."""
    return _bare(player) if is_in_doubt(player) else {**player.entry()}


def _bare(player: Player) -> Packet:
    return {"player": player.id, "epoch": player.epoch}


def _is_trade(command: str, fields: Packet) -> bool:
    players = fields.get("players")
    return command == "save" and isinstance(players, list | tuple) and len(players) > 1


def _has_mail(entry: Packet) -> bool:
    return bool(entry.get("send") or entry.get("ack"))


def _is_ahead(player: Player, entry: Packet) -> bool:
    """Whether the entry has the player's own state, and that is not saved."""
    is_own = "state" in entry and entry["state"] == player.state
    return is_own and dumps(player.state) != player._saved


def _would_split(command: str, player: Player, entry: Packet) -> bool:
    """Whether this departure could save half of an exchange."""
    if command not in DEPARTURES or "state" not in entry or not is_in_doubt(player):
        return False
    is_refused = command != "logout" and not player._saves and not _has_mail(entry)
    return bool(player._departures) or (is_refused and dumps(entry["state"]) == player._half)


def _disowns(error: MeshError, player: Player) -> bool:
    return isinstance(error, NotYours) and player.id in error.fields.get("players", ())


class Holdings:
    def __init__(
        self,
        call: Call,
        lost: Callable[[Player, LossReason], None],
        release: Callable[[Packet], None],
    ) -> None:
        """`release` sends a logout that nobody awaits."""
        self.players: dict[str, Player] = {}
        self._call, self._lost, self._release = call, lost, release
        # The epochs of those whom only the node lists. A repeated grant may explain them.
        self._strangers: dict[str, int] = {}
        self._grants = 0
        # The departures that wait for an exchange. A player has one at most.
        self._deferred: list[tuple[list[Player], Callable[[], None]]] = []

    def screen(self, command: str, fields: Packet) -> Packet:
        """Gives the fields that a request may be sent with now, or raises `Busy`."""
        for player, entry in self._named_in(fields) if command in WRITES else ():
            # If the refusal of a trade or a departure is lost, its repeat could follow a commit.
            is_behind = command == "commit" and (player._trades or player._departures)
            if player._committing or is_behind or _would_split(command, player, entry):
                if command == "logout" and not _has_mail(entry):
                    return _bare(player)
                self._note_exchange(command, fields)
                cause = "a commit, trade or handoff that is undecided, or refused and not undone"
                raise Busy(f"player {player.id} has {cause}")
        return fields

    def defer(self, command: str, fields: Packet, resume: Callable[[], None]) -> bool:
        """Whether this departure must wait for a trade or mail. If so, `resume` makes it anew."""
        named = self._named_in(fields) if command in DEPARTURES else ()
        party = [player for player, entry in named if "state" in entry]
        if not any(map(awaits_exchange, party)):
            return False
        for player in party:
            player._departures.append("deferred")
        self._deferred.append((party, resume))
        return True

    def watch(self, command: str, fields: Packet) -> Settle:
        """Notes a request that has been queued, and gives what notes its outcome."""
        if command in GRANTS:
            self._grants += 1
            return self._granted
        departs, commits, saves = command in DEPARTURES, command == "commit", command == "save"
        trades = _is_trade(command, fields)
        course = (command, deepcopy(fields)) if command in COURSES else None
        named = list(self._named_in(fields))
        self._note_exchange(command, fields)
        for player, entry in named:
            if "state" in entry and (departs or saves):
                # Or an eviction would write an older state over this one.
                player.state = entry["state"]
            if "state" in entry and saves:
                player._saved = dumps(entry["state"])
            if departs:
                player._departures.append(command)
            player._saves += saves
            player._trades += trades
            player._committing |= commits
        exchanges = [(player, {**entry}, player._exchanges) for player, entry in named]
        proposed = {
            player: dumps(entry["state"]) for player, entry in named if commits and "state" in entry
        }

        def note(outcome: Outcome) -> None:
            for player, entry, count in exchanges:
                player._saves -= saves
                player._trades -= trades
                if commits:
                    player._committing = False
                if departs:
                    player._departures.remove(command)
                if isinstance(outcome, MeshError) and saves:
                    self.save_failed(player, outcome)
                elif isinstance(outcome, MeshError):
                    self._review(player, missing=_disowns(outcome, player))
                elif departs:
                    self._forget(player)
                elif course:
                    player._course = course
                elif commits or saves:
                    if player in proposed:
                        player.state, player._saved = entry["state"], proposed[player]
                    player._exchanges_saved = count
            if saves:
                is_refused = isinstance(outcome, MeshError)
                self._resume_deferred([player for player, _ in named if is_refused])

        return note

    def save_failed(self, player: Player, error: MeshError) -> None:
        player._saved = None
        self._review(player, missing=_disowns(error, player))

    def reconcile(self, world: str, listed: Iterable[Packet]) -> None:
        """Brings a world's players in step with the node's list of them."""
        epochs = {entry["player"]: entry["epoch"] for entry in listed}
        for player in self._in(world):
            if epochs.get(player.id) == player.epoch:
                del epochs[player.id]
            else:
                self._review(player, missing=True)
        self._strangers.update(epochs)
        self._release_strangers()

    def evict(self, event: Packet) -> None:
        player = self.players.get(event["player"])
        if player and player.epoch == event["epoch"]:
            if event.get("deadline") and "logout" not in player._departures:
                self._release(farewell(player))
            self._lose(player, event["reason"])

    def unregistered(self, world: str) -> None:
        for player in self._in(world):
            self._lose(player, "unregistered")

    def closed(self) -> None:
        for player in list(self.players.values()):
            self._lose(player, "missing")

    def _named_in(self, fields: Packet) -> Iterator[tuple[Player, Packet]]:
        listed = fields.get("players")
        for entry in listed if isinstance(listed, list | tuple) else [fields]:
            player = (
                isinstance(entry, dict)
                and "player" in entry
                and self.players.get(str(entry["player"]))
            )
            if player and entry.get("epoch", player.epoch) == player.epoch:
                yield player, entry

    def _note_exchange(self, command: str, fields: Packet) -> None:
        """In one, a player's own state is only half: of mail, a trade, or a commit that has it."""
        for player, entry in self._named_in(fields):
            is_ahead = command == "commit" and _is_ahead(player, entry)
            if _is_trade(command, fields) or is_ahead or _has_mail(entry):
                player._exchanges += 1
                player._half = dumps(entry.get("state")) if command == "save" else None

    def _resume_deferred(self, refused: list[Player]) -> None:
        """Gives each deferred departure another try, now that a save has been answered."""
        deferred, self._deferred = self._deferred, []
        for party, resume in deferred:
            is_stale = any(player in refused for player in party)
            if is_stale:
                # While they are frozen, `screen` keeps their state back.
                resume()
            for player in party:
                player._departures.remove("deferred")
            if not is_stale:
                resume()
            for player in party:
                self._review(player, missing=False)

    def _in(self, world: str) -> list[Player]:
        key = fold(world)
        return [player for player in self.players.values() if fold(player.world) == key]

    def _granted(self, outcome: Outcome) -> None:
        self._grants -= 1
        if not isinstance(outcome, MeshError):
            player = Player(self._call, outcome)
            if earlier := self.players.get(player.id):
                self._lose(earlier, "superseded")
            self.players[player.id] = player
            if self._strangers.get(player.id) == player.epoch:
                del self._strangers[player.id]
        self._release_strangers()

    def _release_strangers(self) -> None:
        while self._strangers and not self._grants:
            player, epoch = self._strangers.popitem()
            self._release({"player": player, "epoch": epoch})

    def _review(self, player: Player, *, missing: bool) -> None:
        player._missing |= missing
        if player._missing and not player._departures:
            self._lose(player, "missing")

    def _lose(self, player: Player, reason: LossReason) -> None:
        if not player._gone:
            self._forget(player)
            self._lost(player, reason)

    def _forget(self, player: Player) -> None:
        if not player._gone:
            del self.players[player.id]
        player._gone = True
