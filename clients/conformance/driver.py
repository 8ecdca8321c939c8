"""Does what the conformance runner asks, with the Python client. README.md has the protocol."""

import asyncio
import json
import logging
import sys
from collections.abc import Sequence
from typing import Any

from zonemesh import Disconnected, Player, Refusal, SharedRecord, Zone, errors, position_at

LINE_BYTES = 16 << 20


def say(**line: object) -> None:
    print(json.dumps(line), flush=True)


def fail(_: object) -> None:
    raise RuntimeError("a handler that fails stops no other")


def report(event: dict[str, Any]) -> None:
    player, error = event.get("player"), event.get("error")
    player = player.id if isinstance(player, Player) else player
    say(event=event | {"player": player, "error": getattr(error, "code", None)})


class Faults(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.getMessage().startswith("a request"):
            say(event={"from": "fault", "error": record.getMessage()})


class Driver:
    def __init__(self) -> None:
        self.zone: Any = None
        self.known: dict[str, Player] = {}
        self.tasks: dict[object, asyncio.Task[None]] = {}

    async def connect(self, step: dict[str, Any]) -> object:
        heartbeat = step.get("heartbeat")
        self.zone = Zone(token=step.get("token"), heartbeat=heartbeat and heartbeat / 1000)
        for event in step["events"]:
            removed = self.zone.on(event)(lambda _: say(event={"from": "fault"}))
            self.zone.on(event)(fail)
            self.zone.on(event)(report)
            self.zone.off(event, removed)
        await self.zone.open()
        self.tasks["closed"] = asyncio.create_task(self.watch())
        return {"node": self.zone.node}

    async def watch(self) -> None:
        try:
            await self.zone.wait_closed()
        except Refusal as error:
            say(event={"from": "closed", "error": error.code})

    def remember(self, player: Player) -> object:
        self.known[player.id] = player
        return player.arrival

    async def update(self, step: dict[str, Any]) -> object:
        tries, payer = 0, self.known.get(step.get("player", ""))

        def decide(read: Sequence[SharedRecord]) -> object:
            nonlocal tries
            tries += 1
            had = dict(zip(step["keys"], (record["value"] for record in read), strict=True))
            values = {key: (had.get(key) or 0) + coins for key, coins in step["add"].items()}
            if any(value < 0 for value in values.values()):
                return None
            price = sum(step["add"].values())
            players = [payer.entry(state={"coins": payer.state["coins"] - price})] if payer else []
            records = [{"key": key, "value": value} for key, value in values.items()]
            return step.get("d", {}) | {"records": records, "players": players}

        reply = await self.zone.update(step["keys"], decide)
        return (reply or {}) | {"committed": reply is not None, "tries": tries}

    async def perform(self, step: dict[str, Any]) -> object:
        zone, d = self.zone, step.get("d", {})
        player: Any = self.known.get(step.get("player", ""))
        party = [self.known[player] for player in step.get("players", [])]
        match step["do"]:
            case "connect":
                return await self.connect(step)
            case "close":
                return await zone.close()
            case "cancel":
                self.tasks[step["request"]].cancel()
                await asyncio.wait([self.tasks[step["request"]]])
                return None
            case "call":
                return await zone.call(step["c"], d, durable=step.get("durable", False))
            case "register":
                return await zone.register(step["world"], step["address"], **d)
            case "subscribe":
                return await zone.subscribe(step["channel"])
            case "publish":
                return await zone.publish(step["channel"], step["data"])
            case "login":
                return self.remember(await zone.login(step["player"], **d))
            case "claim":
                return self.remember(await zone.claim(step["ticket"]))
            case "set":
                player.state = step["state"]
                return None
            case "change":
                player.state[step["field"]] = step["value"]
                return None
            case "autosave":
                return zone.autosave(step["every"] / 1000)
            case "look":
                return {"status": player.status, "state": player.state}
            case "players":
                return {"players": sorted(zone.players), "connected": zone.connected}
            case "save":
                return await player.save(**d)
            case "trade":
                return await zone.save(*party)
            case "handoff":
                return await player.handoff(step["world"], **d)
            case "party":
                return await zone.handoff_party(party, step["world"])
            case "hand-over":
                return await zone.hand_over(step["world"], lambda *_: None)
            case "logout":
                return await player.logout(**d)
            case "speak":
                return await player.speak(step["speech"])
            case "update":
                return await self.update(step)
            case "position":
                return position_at(step["course"], step["at"])._asdict()
        raise ValueError(step)

    async def answer(self, step: dict[str, Any]) -> None:
        try:
            result = await self.perform(step) or {}
        except Refusal as error:
            assert type(error) is getattr(errors, error.code.title().replace("-", ""))
            result = {**error.fields, "error": error.code}
        except Disconnected:
            result = {"error": "disconnected"}
        say(id=step["id"], result=result)

    async def run(self) -> None:
        # Not in a thread: under load, a switch for each of 16,385 steps can take a minute.
        steps = asyncio.StreamReader(limit=LINE_BYTES)
        protocol = asyncio.StreamReaderProtocol(steps)
        await asyncio.get_running_loop().connect_read_pipe(lambda: protocol, sys.stdin)
        async with asyncio.TaskGroup() as group:
            async for line in steps:
                step = json.loads(line)
                self.tasks[step["id"]] = group.create_task(self.answer(step))


logging.getLogger("zonemesh").addHandler(Faults())
asyncio.run(Driver().run())
