"""Whom this zone holds, kept true from the requests, replies and events that pass.

A player leaves in one of two ways: their own handoff or logout succeeds, or `lost` is called.
"""

from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy

from ._errors import MeshError
from ._frames import Packet
from ._names import fold
from ._player import Call, Player
from ._session import Outcome, Settle
from .errors import NotYours
from .events import LossReason

GRANTS = {"login", "claim"}
DEPARTURES = {"handoff", "handoff-party", "logout"}
COURSES = {"wtl", "d", "d3"}


def farewell(player: Player) -> Packet:
    """For the library's own logout. The last save stands if mail or a trade is in doubt."""
    if player._exchanges > player._exchanges_saved:
        return {"player": player.id, "epoch": player.epoch}
    return {**player.entry()}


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

    def watch(self, command: str, fields: Packet) -> Settle:
        """Notes a request that has been queued, and gives what notes its outcome."""
        if command in GRANTS:
            self._grants += 1
            return self._granted
        departs = command in DEPARTURES
        course = (command, deepcopy(fields)) if command in COURSES else None
        named = list(self._named_in(fields))
        players = fields.get("players")
        is_trade = command == "save" and isinstance(players, list | tuple) and len(players) > 1
        for player, entry in named:
            if "state" in entry and (departs or command == "save"):
                # Or an eviction would write an older state over this one.
                player.state = entry["state"]
            if departs:
                player._departures.append(command)
            player._exchanges += is_trade or bool(entry.get("send") or entry.get("ack"))
        exchanges = [(player, player._exchanges) for player, _ in named]

        def note(outcome: Outcome) -> None:
            not_ours = outcome.fields.get("players", ()) if isinstance(outcome, NotYours) else ()
            for player, count in exchanges:
                if departs:
                    player._departures.remove(command)
                if isinstance(outcome, MeshError):
                    self._review(player, missing=player.id in not_ours)
                elif departs:
                    self._forget(player)
                elif course:
                    player._course = course
                elif command == "save":
                    player._exchanges_saved = count

        return note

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
