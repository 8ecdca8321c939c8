"""The library's own events. Those of the node are in `zonemesh.protocol`."""

from collections.abc import Callable
from typing import Literal, TypedDict, TypeVar

from ._errors import MeshError
from ._player import Player

_Event = TypeVar("_Event")
Handler = Callable[[_Event], object]
Decorator = Callable[[Handler[_Event]], Handler[_Event]]

LossReason = Literal["kicked", "superseded", "missing", "unregistered"]


class PlayerLostEvent(TypedDict):
    """The zone no longer holds a player, though it neither handed them off nor logged them out."""

    player: Player
    reason: LossReason


class WorldLostEvent(TypedDict):
    """The world could not be registered again. Its players have been lost."""

    world: str
    error: MeshError


class DisconnectedEvent(TypedDict):
    error: MeshError


class ResumedEvent(TypedDict):
    """Worlds, players and subscriptions are in step with the node again."""


class NodeSilentEvent(TypedDict):
    """The node has not answered for two seconds. `node-back` or `disconnected` follows."""


class NodeBackEvent(TypedDict):
    """It answers again, and nothing was lost."""
