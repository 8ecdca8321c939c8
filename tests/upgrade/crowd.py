"""Players who never pause, and the books of all that was acknowledged to them.

A refusal changes nothing, and the libraries repeat a request until it is answered, so the books are
exact. A shop pays for a gem what it asks, so only gifts change what a player is worth.
"""

import asyncio
import random
import time
from collections import Counter
from itertools import pairwise

from hosts import PATIENCE
from zones import Refused

COINS, GEMS, GEM_PRICE = 100, 2, 5
SHOP = "Bazaar"
# What the release's manual tells a game to expect while nodes are away, or of a shop.
USUAL = {"vault-unreachable", "world-unreachable", "no-such-world", "timeout", "bad-ticket"}
USUAL |= {"sold-out", "not-enough-coins"}
AFTER_A_LOSS = {"not-yours", "player-unreachable"}


class Player:
    def __init__(self, crowd, name):
        self.crowd, self.id = crowd, name
        self.zone = self.epoch = self.state = None
        self.worth = COINS + GEMS * GEM_PRICE

    async def enrol(self):
        while not self.zone:
            await self.attempt(self.log_in)
        await self.change("coins-grant", coins=COINS)
        for _ in range(GEMS):
            self.crowd.gems.append((await self.change("item-create", kind="gem"))["item"])

    async def play(self):
        habits = [self.save, self.cross, self.cross, self.write_letter, self.read_letters]
        habits += [self.give, self.shop, self.log_out]
        while self.crowd.is_playing:
            await self.attempt(random.choice(habits) if self.zone else self.log_in)
        while self.zone:
            await self.attempt(self.log_out)

    async def attempt(self, habit):
        try:
            await habit()
        except Refused as refusal:
            assert refusal.code in self.crowd.expected, f"{self.id}, {habit.__name__}: {refusal}"
            self.crowd.refusals[refusal.code] += 1
            if refusal.code == "not-yours":
                self.zone = None

    def arrive(self, zone, arrival):
        assert arrival["state"] == self.state, f"{self.state} was acknowledged: {arrival}"
        assert not arrival.get("recovered"), arrival
        self.zone, self.epoch = zone, arrival["epoch"]

    async def change(self, command, **fields):
        zone = self.zone
        reply = await zone.call(command, player=self.id, epoch=self.epoch, **fields)
        self.crowd.acknowledged(zone)
        return reply

    def next_state(self):
        return {"of": self.id, "step": self.state["step"] + 1 if self.state else 1}

    async def store(self, verb, world=None, **fields):
        state = self.next_state()
        reply = await self.zone.do(verb, player=self.id, world=world, d={"state": state, **fields})
        self.state = state
        self.crowd.acknowledged(self.zone)
        return reply

    async def log_in(self):
        zone = random.choice(self.crowd.zones)
        async with self.crowd.logins:
            self.arrive(zone, await zone.do("login", player=self.id))

    async def log_out(self):
        await self.store("logout")
        self.zone = None

    async def save(self):
        await self.store("save")

    async def cross(self):
        there = random.choice([zone for zone in self.crowd.zones if zone is not self.zone])
        boarding = await self.store("handoff", there.world)
        self.zone = None
        self.arrive(there, await there.do("claim", ticket=boarding["ticket"]))

    async def write_letter(self):
        to, text = self.somebody().id, f"{self.id} at {self.next_state()['step']}"
        await self.store("save", send=[{"to": to, "data": text}])
        self.crowd.sent[to, text] += 1

    async def read_letters(self):
        record = await self.zone.call("load", player=self.id)
        self.arrive(self.zone, record)
        letters = [letter for letter in record["inbox"] if "data" in letter]
        await self.store("save", ack=[letter["mail"] for letter in letters])
        self.crowd.read.update((self.id, letter["data"]) for letter in letters)

    async def give(self):
        friend, gem = self.somebody(), await self.a_gem()
        await self.change("item-give", to=friend.id, coins=1, **gem)
        value = 1 + GEM_PRICE * len(gem)
        self.worth -= value
        friend.worth += value

    async def shop(self):
        if gem := await self.a_gem():
            await self.change("shop-sell", shop=SHOP, **gem)
        else:
            await self.change("shop-buy", shop=SHOP, kind="gem")

    async def a_gem(self):
        items = (await self.zone.call("inventory", player=self.id))["items"]
        return {"item": items[0]["item"]} if items else {}

    def somebody(self):
        return random.choice([player for player in self.crowd.players if player is not self])


class Crowd:
    def __init__(self, zones, size):
        self.zones, self.players = zones, [Player(self, f"p{n}") for n in range(size)]
        self.is_playing, self.expected = True, USUAL
        self.gems, self.cells = [], set()
        self.sent, self.read, self.refusals = Counter(), Counter(), Counter()
        self.times = {zone: [] for zone in zones}
        # More at once would time out in the queue of a database, and only make that longer.
        self.logins = asyncio.Semaphore(16)
        self._progress = asyncio.Event()

    def acknowledged(self, zone):
        self.times[zone].append(time.monotonic())
        self._progress.set()

    async def writes(self, count, zones):
        """Waits until each of these zones has had so many more changes acknowledged."""
        goals = {zone: len(self.times[zone]) + count for zone in zones}
        async with asyncio.timeout(PATIENCE):
            while any(len(self.times[zone]) < goal for zone, goal in goals.items()):
                self._progress.clear()
                await self._progress.wait()

    def pause(self, zone, since):
        """The longest time in which the zone had no change acknowledged."""
        return max(late - early for early, late in pairwise(self.times[zone]) if late > since)

    async def pave(self, zone):
        """Sets one cell after another. One that is refused may have been set, and is set again."""
        x, y = 0, self.zones.index(zone)
        while self.is_playing:
            try:
                await zone.call("map-set", map="roads", cells=[{"x": x, "y": y, "type": 2}])
            except Refused as refusal:
                assert refusal.code == "vault-unreachable", refusal
            else:
                self.cells.add((x, y))
                x += 1

    async def check(self, zone, operator):
        """Holds the vault to the books, once everyone has logged out."""
        records = await pages(operator, "player-export", "players")
        records = {record["player"]: record for record in records}
        gems = [item["item"] for item in await pages(operator, "shop-list", "items", shop=SHOP)]
        letters = self.read.copy()
        for player in self.players:
            record = records[player.id]
            assert record["resting"] and record["state"] == player.state, (player.state, record)
            goods = [record["inventory"], *record["inbox"]]
            own = [item["item"] for part in goods for item in part.get("items", [])]
            worth = sum(part.get("coins", 0) for part in goods) + GEM_PRICE * len(own)
            assert worth == player.worth, f"{player.id} should be worth {player.worth}: {record}"
            gems += own
            letters.update((player.id, it["data"]) for it in record["inbox"] if "data" in it)
        assert sorted(gems) == sorted(self.gems), set(gems) ^ set(self.gems)
        assert letters == self.sent, f"lost: {self.sent - letters}; extra: {letters - self.sent}"
        await zone.node.type("map", "export", "roads", "roads.csv")
        rows = (zone.node.folder / "roads.csv").read_text().splitlines()[1:]
        lost = self.cells - {tuple(map(int, row.split(",")[:2])) for row in rows}
        assert not lost, f"lost cells: {lost}"


async def pages(operator, command, field, **fields):
    page = await operator.call(command, fields)
    found = page[field]
    while page["next"] is not None:
        page = await operator.call(command, fields | {"after": page["next"]})
        found += page[field]
    return found
