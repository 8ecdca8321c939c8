"""The old zone's half of a new build: handing every player to the world's own name."""

import asyncio
import inspect
import logging
from collections.abc import Callable, Mapping

from ._errors import MeshError
from ._holdings import awaits_exchange, farewell, is_in_doubt
from ._names import fold
from ._player import Player
from .protocol import HandoffReply

log = logging.getLogger("zonemesh")

#: Sends a player's client to the successor. It may be async.
Redirect = Callable[[Player, HandoffReply], object]

# How often it looks for players who have come, or whose commit has ended.
LOOK_SECONDS = 0.02
# The pause after a refusal, as while the successor is away.
RETRY_SECONDS = 0.25


async def hand_over(
    players: Mapping[str, Player], world: str, redirect: Redirect, may_come: Callable[[], bool]
) -> None:
    """Ends once nobody is left, and `may_come` says that nobody is on their way here."""
    underway: set[Player] = set()

    async def move(player: Player) -> None:
        try:
            # For as long as this runs anyway, the game has time to undo a refusal, and to save.
            if awaits_exchange(player) or (is_in_doubt(player) and may_come()):
                return
            try:
                boarding = await player._call("handoff", farewell(player) | {"world": world})
            except MeshError:
                await asyncio.sleep(RETRY_SECONDS)
                return
            if inspect.isawaitable(result := redirect(player, boarding)):
                await result
        except Exception:
            log.exception("cannot redirect player %s", player.id)
        finally:
            underway.discard(player)

    async with asyncio.TaskGroup() as moves:
        while True:
            left = [player for player in players.values() if fold(player.world) == fold(world)]
            if not left and not may_come():
                return
            for player in left:
                if player.status == "held" and player not in underway:
                    underway.add(player)
                    moves.create_task(move(player))
            await asyncio.sleep(LOOK_SECONDS)
