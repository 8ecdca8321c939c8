"""Telling the game of a frozen node, which ends no connection.

To end it here would gain nothing, and could cost the players of a node that is only slow.
"""

import asyncio
from collections.abc import Callable

from ._errors import MeshError
from ._session import Outcome, Retry, Session

PROBE_SECONDS = 1
# A pause of this process itself can use up one.
SILENT_TICKS = 2


async def watch_for_silence(session: Session, tell: Callable[[str], None]) -> None:
    # For how many ticks the ping has been unanswered.
    waited: int | None = None

    def answered(outcome: Outcome) -> None:
        nonlocal waited
        if (waited or 0) >= SILENT_TICKS and not isinstance(outcome, MeshError):
            tell("node-back")
        waited = None

    while True:
        await asyncio.sleep(PROBE_SECONDS)
        if waited is not None:
            waited += 1
            if waited == SILENT_TICKS:
                tell("node-silent")
        elif session.online:
            waited = 0
            session.send("ping", {}, Retry.NEVER, answered)
