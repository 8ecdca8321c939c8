"""A player, for as long as this zone holds them at one epoch."""

from collections.abc import Awaitable, Callable
from typing import Any, Literal, cast

from ._frames import Packet
from ._json import dumps
from .protocol import HandoffReply, SaveRequestPlayers, SpeakReply

Call = Callable[[str, Packet], Awaitable[Any]]


class Player:
    """Made by `Zone.login` and `Zone.claim`. Keywords are further fields of the request."""

    def __init__(self, call: Call, arrival: Packet) -> None:
        self.id: str = arrival["player"]
        self.name: str = arrival["name"]
        self.epoch: int = arrival["epoch"]
        self.world: str = arrival["world"]
        #: The reply to the `login` or `claim` that brought them.
        self.arrival = arrival
        #: Yours to change. It is sent with each save, handoff and logout. None for a new player.
        self.state: Any = arrival["state"]
        self._call = call
        # A guest must never be sent with a state, not even a null one.
        self._stateless = self.state is None
        # The undecided requests that would take the player from this zone.
        self._departures: list[str] = []
        # The state that the node has or is being sent, as JSON. It is unknown after a failed save.
        self._saved: str | None = dumps(self.state)
        # The game's unanswered saves of them, and those that are together with others.
        self._saves = self._trades = 0
        # A commit of theirs is undecided.
        self._committing = False
        # The node does not hold them. An undecided departure may yet tell why.
        self._missing = False
        self._gone = False
        # How many exchanges have named them, now and at their last save.
        self._exchanges = self._exchanges_saved = 0
        # Their state in the last exchange, as JSON, if that was a save.
        self._half: str | None = None
        # The last course that the node took. It keeps none across a restart.
        self._course: tuple[str, Packet] | None = None

    def __repr__(self) -> str:
        return f"<Player {self.id!r} in {self.world!r}, {self.status}>"

    @property
    def status(self) -> Literal["held", "frozen", "gone"]:
        """Only a held player may act. A frozen one awaits their commit, handoff or logout."""
        return (
            "gone" if self._gone else "frozen" if self._departures or self._committing else "held"
        )

    def entry(self, **fields: Any) -> SaveRequestPlayers:
        """The player as an entry of `save`, `commit` or `handoff-party`, by default as they are."""
        self._stateless &= self.state is None
        state = {} if self._stateless else {"state": self.state}
        return cast(SaveRequestPlayers, {"player": self.id, "epoch": self.epoch, **state, **fields})

    async def save(self, **fields: Any) -> None:
        """Returns once the state is on disk."""
        await self._call("save", {"players": [self.entry(**fields)]})

    async def handoff(self, world: str | None = None, **fields: Any) -> HandoffReply:
        """Returns the ticket once the player has left. After a `Refusal` they have not."""
        to = {} if world is None else {"world": world}
        reply: HandoffReply = await self._call("handoff", {**self.entry(**fields), **to})
        return reply

    async def logout(self, **fields: Any) -> None:
        await self._call("logout", {**self.entry(**fields)})

    async def speak(self, speech: str, **fields: Any) -> SpeakReply:
        """Passes on what the player typed: a line of chat, a whisper or a command."""
        reply: SpeakReply = await self._call(
            "speak", {"player": self.id, "speech": speech, **fields}
        )
        return reply
