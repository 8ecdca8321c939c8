"""A zone of the chaos test's town. `player.rs` is its client, and `zone.mjs` its twin."""

import asyncio
import json
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from zonemesh import Disconnected, Player, Refusal, SharedRecord, Zone

world, port = sys.argv[1:]
writers: dict[Player, asyncio.StreamWriter] = {}
# Nobody may act, or be paid, while their trade could still be refused.
trading: set[Player] = set()
CANNOT = {"error": "cannot"}


def is_free(player: Player) -> bool:
    return player.status == "held" and player not in trading


async def pay(zone: Zone, giver: Player, taker: Player, coins: int) -> None:
    def move(coins: int) -> None:
        giver.state["coins"] -= coins
        taker.state["coins"] += coins

    trading.update((giver, taker))
    try:
        move(coins)
        await zone.save(giver, taker)
    except Refusal:
        move(-coins)
        saves = [player.save() for player in (giver, taker) if player.status == "held"]
        await asyncio.gather(*saves, return_exceptions=True)
        raise
    finally:
        trading.difference_update((giver, taker))


def deposit(player: Player, coins: int, records: Sequence[SharedRecord]) -> dict[str, Any] | None:
    [bank] = records
    purse, balance = player.state["coins"] - coins, (bank["value"] or 0) + coins
    if player.status == "gone" or purse < 0 or balance < 0:
        return None
    return {
        "records": [{"key": bank["key"], "value": balance}],
        "players": [player.entry(state=player.state | {"coins": purse})],
    }


async def obey(zone: Zone, player: Player, words: list[str]) -> Mapping[str, Any]:
    if not is_free(player):
        return {"error": "gone" if player.status == "gone" else "busy"}
    match words:
        case ["step", number]:
            player.state["steps"] = int(number)
        case ["pay", coins, name]:
            taker = zone.players.get(name)
            if not taker or not is_free(taker) or player.state["coins"] < int(coins):
                return CANNOT
            await pay(zone, player, taker, int(coins))
        case ["bank", coins]:
            if not await zone.update(["town/bank"], partial(deposit, player, int(coins))):
                return CANNOT
        case ["go", destination]:
            return await player.handoff(destination)
        case ["quit"]:
            await player.logout()
    return {}


def tell(writer: asyncio.StreamWriter, answer: Mapping[str, Any]) -> None:
    writer.write(f"{json.dumps(answer)}\n".encode())


async def serve(zone: Zone, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """A player whose client vanishes stays, until their next login kicks them."""
    player = None
    with suppress(ConnectionError, Disconnected, asyncio.CancelledError):
        while words := (await reader.readline()).decode().split():
            try:
                if player:
                    tell(writer, await obey(zone, player, words))
                    continue
                how, word = words
                if how == "login":
                    player = await zone.login(word, world=world, kick=True)
                else:
                    player = await zone.claim(word)
                writers[player] = writer
                tell(writer, {"language": "Python", "epoch": player.epoch, "state": player.state})
            except Refusal as refusal:
                tell(writer, {"error": refusal.code})
    if player:
        del writers[player]
    writer.close()


def redirect(player: Player, boarding: Mapping[str, Any]) -> None:
    if writer := writers.get(player):
        tell(writer, {**boarding, "unasked": True})


async def connect() -> Zone:
    while True:
        with suppress(Disconnected):
            await (zone := Zone()).open()
            return zone
        await asyncio.sleep(0.2)


async def main() -> None:
    zone, leaving = await connect(), asyncio.Event()
    zone.on("world-replaced")(lambda _: leaving.set())
    zone.on("world-superseded")(lambda _: leaving.set())
    zone.on("world-lost")(lambda _: leaving.set())
    zone.autosave(0.2)
    await asyncio.start_server(partial(serve, zone), "127.0.0.1", port)
    await zone.register(world, f"127.0.0.1:{port}", replace=True)
    await leaving.wait()
    await zone.hand_over(world, redirect)
    await zone.close()


asyncio.run(main())
