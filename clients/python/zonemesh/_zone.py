"""A zone's side of the mesh. Every request goes through `call`; the other methods spell one out."""

import asyncio
import os
import re
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from types import MappingProxyType
from typing import Any, Literal, Self

from ._autosave import Autosave
from ._errors import Disconnected, MeshError
from ._frames import Packet
from ._handlers import Handlers, log
from ._handover import Redirect, hand_over
from ._holdings import GRANTS, Holdings, farewell
from ._names import fold
from ._overloads import UNRECORDED, Overloads
from ._player import Player
from ._session import Address, Listener, Outcome, Retry, Session, Settle
from ._silence import watch_for_silence
from ._standing import Standing
from ._update import Decide, update
from .errors import BadRequest, InTransit, NoSuchWorld, NotYours
from .events import Decorator, Handler
from .protocol import CommitReply, HandoffPartyReply


class Zone(Overloads):
    """Use it as `async with Zone() as zone`. Once it is open, it reconnects by itself.

    `address` defaults to ZONEMESH_ADDRESS and then to [::1]:5005, and `token` to ZONEMESH_TOKEN.
    An address that starts with `/` is the path of the node's `socket`.
    With `heartbeat`, the node drops a zone whose event loop is stuck for so many seconds.
    """

    def __init__(
        self,
        address: str | None = None,
        token: str | None = None,
        *,
        role: Literal["zone", "operator"] = "zone",
        heartbeat: float | None = None,
    ) -> None:
        node = _parse_address(address or os.environ.get("ZONEMESH_ADDRESS", "[::1]:5005"))
        token = (token or os.environ.get("ZONEMESH_TOKEN", "")).strip()
        if not token:
            raise MeshError("no token: set ZONEMESH_TOKEN to a line of the node's keys/zone.token")
        credentials = {
            "role": role,
            "token": token,
            "heartbeat": heartbeat and round(heartbeat * 1000),
        }
        self._heartbeat = heartbeat
        self._handlers = Handlers()
        self._standing = Standing()
        self._holdings = Holdings(
            call=lambda command, fields: self._call(command, fields, False),
            lost=lambda player, reason: self._tell("player-lost", player=player, reason=reason),
            release=lambda entry: self._post("logout", entry, Retry.WITH_OP, _report),
        )
        listener = Listener(
            self._signed_in, self._hear, lambda e: self._tell("disconnected", error=e)
        )
        self._session = Session(node, credentials, listener)
        self._autosave = Autosave(self._session, self._holdings)
        self._welcome: Packet = {}
        self._opened = asyncio.Event()
        self._task: asyncio.Task[None] | None = None

    async def __aenter__(self) -> Self:
        await self.open()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def open(self) -> None:
        """Signs in to the node, or raises."""
        if self._task:
            raise RuntimeError("a zone can be opened only once")
        self._task = asyncio.create_task(self._run())
        try:
            await self._opened.wait()
        except asyncio.CancelledError:
            self._task.cancel()
            raise
        if not self._welcome:
            await self._task

    async def close(self) -> None:
        """Logs everyone out, unregisters the worlds and disconnects.

        It waits the `resume` time for a node that is away, and raises if a state was not saved.
        """
        if not self._task or self._task.done():
            return
        resume = self._welcome["timeouts"]["resume"] / 1000
        patience = asyncio.get_running_loop().call_later(resume, self._task.cancel)
        worlds = self._standing.world_names()
        try:
            outcomes = await asyncio.gather(
                *(self._log_out(player) for player in self.players.values()),
                *(self._request("world-unregister", {"world": world}) for world in worlds),
                return_exceptions=True,
            )
        finally:
            patience.cancel()
            self._task.cancel()
            await asyncio.wait([self._task])
        for outcome in outcomes:
            if isinstance(outcome, Exception) and not isinstance(outcome, NotYours | NoSuchWorld):
                raise outcome

    async def wait_closed(self) -> None:
        """Returns after `close`. It raises if the node no longer takes the token."""
        if self._task:
            await asyncio.wait([self._task])
            if not self._task.cancelled():
                self._task.result()

    @property
    def node(self) -> str:
        """The name of the node."""
        return str(self._welcome["node"])

    @property
    def connected(self) -> bool:
        return self._session.online

    @property
    def players(self) -> Mapping[str, Player]:
        """Those whom the zone holds, frozen or not, by id."""
        return MappingProxyType(self._holdings.players)

    def off(self, event: str, handler: Handler[Any]) -> None:
        """Removes a handler that `on` has added."""
        self._handlers.remove(event, handler)

    async def register(self, world: str, address: str, **settings: Any) -> None:
        await self._call("world-register", {"world": world, "address": address, **settings}, False)

    async def subscribe(self, channel: str) -> None:
        await self.call("subscribe", {"channel": channel})

    async def publish(self, channel: str, data: Any, *, durable: bool = False) -> None:
        await self.call("publish", {"channel": channel, "data": data}, durable=durable)

    async def login(self, player: str | int, **fields: Any) -> Player:
        """Fetches a player from the vault. The game has checked who they are."""
        return await self._admit("login", {"player": player, **fields})

    async def claim(self, ticket: str) -> Player:
        """Takes the player whose ticket this is, and waits if their record is still on its way."""
        while True:
            with suppress(InTransit):
                return await self._admit("claim", {"ticket": ticket})

    async def save(self, *players: Player) -> None:
        """Saves all of these players or none: both sides of a trade, for one."""
        await self.call("save", {"players": [player.entry() for player in players]})

    def autosave(self, every: float) -> None:
        """From now on, saves all players whose state has changed in one request, at this interval.

        It is in seconds, and another call changes it. Whom it cannot save it names in the log.
        """
        self._autosave.start(every)

    async def update(self, keys: Sequence[str], decide: Decide) -> CommitReply | None:
        """Reads the records, commits what `decide` makes of them, and starts again if one changed.

        `decide` gets a record for each key. It returns the fields of `commit`, with no `version` in
        its `records`, or None to give up. It may run many times, so it must change nothing itself.
        """
        return await update(partial(self._call, durable=False), keys, decide)

    async def handoff_party(
        self, players: Iterable[Player], world: str | None = None, **fields: Any
    ) -> HandoffPartyReply:
        """Moves all of these players or none."""
        party = {"world": world, "players": [player.entry() for player in players], **fields}
        reply: HandoffPartyReply = await self._call("handoff-party", party, False)
        return reply

    async def hand_over(self, world: str, redirect: Redirect) -> None:
        """For `world-replaced`: hands each player of that world to its successor, late ones too.

        It returns once nobody is left, and no ticket to this zone is good any more.
        """
        last = time.monotonic() + self._welcome["timeouts"]["ticket"] / 1000

        def may_come() -> bool:
            return time.monotonic() < last and fold(world) in self._standing.worlds

        await hand_over(self.players, world, redirect, may_come)

    def _on(self, event: str) -> Decorator[Any]:
        return partial(self._handlers.add, event)

    async def _call(self, command: str, fields: Any, durable: bool) -> Any:
        self._session.check_room()
        return (await self._request(command, fields, durable))[0]

    async def _admit(self, command: str, fields: Packet) -> Player:
        self._session.check_room()
        _, player = await self._request(command, fields)
        assert player
        return player

    async def _log_out(self, player: Player) -> None:
        """For `close`, which a full queue must not keep out."""
        await self._request("logout", farewell(player))

    async def _request(
        self, command: str, fields: Packet, durable: bool = False
    ) -> tuple[Packet, Player | None]:
        """The reply, and the player that it grants. A cancelled request still runs."""
        answered = asyncio.Event()
        outcome: Outcome = {}
        player = None
        cancelled = False

        def settle(final: Outcome) -> None:
            nonlocal outcome, player
            outcome = final
            if command in GRANTS and not isinstance(final, MeshError):
                player = self.players[final["player"]]
            answered.set()
            give_back()

        def give_back() -> None:
            if cancelled and player:
                self._post("logout", {**player.entry()}, Retry.WITH_OP, _report)

        self._send(command, fields, _retry_of(command, durable), settle)
        try:
            await answered.wait()
        except asyncio.CancelledError:
            cancelled = True
            give_back()
            raise
        if isinstance(outcome, MeshError):
            raise outcome
        return outcome, player

    def _send(self, command: str, fields: Packet, retry: Retry, then: Settle) -> None:
        def settle(outcome: Outcome) -> None:
            for note in watchers:
                note(outcome)
            if not isinstance(outcome, MeshError):
                if command == "world-register":
                    self._holdings.reconcile(fields["world"], outcome["players"])
                elif command == "world-unregister":
                    self._holdings.unregistered(fields["world"])
            then(outcome)

        def resume() -> None:
            try:
                self._send(command, fields, retry, then)
            except MeshError as error:
                then(error)
            except (TypeError, ValueError, RecursionError) as error:
                then(BadRequest(str(error)))

        fields = self._holdings.screen(command, fields)
        if self._holdings.defer(command, fields, resume):
            return
        self._session.send(command, fields, retry, settle)
        watchers = [self._standing.watch(command, fields), self._holdings.watch(command, fields)]

    def _post(self, command: str, fields: Packet, retry: Retry, then: Settle) -> None:
        """Sends a request that no caller awaits."""
        try:
            self._send(command, fields, retry, then)
        except (MeshError, TypeError, ValueError) as error:
            _report(error)

    async def _run(self) -> None:
        chores = [self._ping(), self._autosave.run(), watch_for_silence(self._session, self._tell)]
        timers = [asyncio.create_task(chore) for chore in chores]
        try:
            await self._session.run()
        except MeshError as error:
            if self._welcome:
                log.error("the zone has closed: %s", error)
            raise
        finally:
            for timer in timers:
                timer.cancel()
            self._holdings.closed()
            self._opened.set()

    async def _ping(self) -> None:
        while self._heartbeat:
            await asyncio.sleep(self._heartbeat / 3)
            if self.connected:
                self._post("ping", {}, Retry.NEVER, _report)

    def _signed_in(self, welcome: Packet) -> None:
        if self._welcome:
            self._restore()
        self._welcome = welcome
        self._opened.set()

    def _restore(self) -> None:
        requests = [
            *(("world-register", settings) for settings in self._standing.worlds.values()),
            *(player._course for player in self.players.values() if player._course),
            *(("subscribe", subscription) for subscription in self._standing.channels.values()),
            *(("record-watch", watch) for watch in self._standing.watches.values()),
            # So that a zone with nothing to restore is told too.
            ("ping", {}),
        ]
        unanswered = len(requests)

        def restored(command: str, fields: Packet, outcome: Outcome) -> None:
            nonlocal unanswered
            if isinstance(outcome, Disconnected):
                return
            if isinstance(outcome, MeshError) and command == "world-register":
                self._standing.worlds.pop(fold(fields["world"]), None)
                self._holdings.reconcile(fields["world"], [])
                self._tell("world-lost", world=fields["world"], error=outcome)
            else:
                _report(outcome)
            unanswered -= 1
            if not unanswered:
                self._tell("resumed")

        for command, fields in requests:
            self._post(command, fields, Retry.NEVER, partial(restored, command, fields))

    def _hear(self, event: Packet) -> None:
        self._standing.heard(event)
        # Handlers come first, so that those of `evict` can bring the player's state up to date.
        self._handlers.dispatch(event)
        if event["from"] == "evict":
            self._holdings.evict(event)

    def _tell(self, event: str, **fields: object) -> None:
        self._handlers.dispatch({"from": event, **fields})


def _report(outcome: Packet | Exception) -> None:
    if isinstance(outcome, Exception) and not isinstance(outcome, Disconnected | NotYours):
        log.error("a request of the library has failed: %s", outcome)


def _retry_of(command: str, durable: bool) -> Retry:
    if command == "world-unregister":
        # A resumed zone has registered the world again, so the stored reply would be untrue.
        return Retry.AS_IT_IS
    return Retry.NEVER if command in UNRECORDED and not durable else Retry.WITH_OP


def _parse_address(address: str) -> Address:
    if address.startswith("/"):
        return address
    parts = re.fullmatch(r"(?:\[(.+)\]|([^:]+)):(\d+)", address.strip())
    if not parts or int(parts[3]) > 65_535:
        examples = "[::1]:5005, 127.0.0.1:5005 or /run/zonemesh/zones.sock"
        raise MeshError(f"{address!r} is not an address such as {examples}")
    return parts[1] or parts[2], int(parts[3])
