"""Upgrades three busy nodes of an earlier release as CHANGELOG.md says, and destroys the first.

`.ci/upgrade` builds both releases, and runs this with the earlier one's Python library.
"""

import argparse
import asyncio
import os
import shutil
import signal
import tempfile
import time
from contextlib import AsyncExitStack, suppress
from pathlib import Path

import keepsakes
from crowd import AFTER_A_LOSS, USUAL, Crowd
from hosts import PATIENCE, Node, eventually, start_mariadb
from zones import Driven

PLAYERS = 300
WRITES = 200
WORLDS = {"Forest": "Python", "Cave": "JavaScript", "Shore": "Python"}


class Story:
    def __init__(self, stack, folder, options):
        self.stack, self.folder, self.options = stack, folder, options
        binary = options.release / "target/debug/zonemesh"
        self.nodes = [Node(stack, folder / name, binary) for name in ["alpha", "beta", "gamma"]]
        self.zones = [Driven(*place) for place in zip(WORLDS, self.nodes, strict=True)]
        self.crowd = Crowd(self.zones, PLAYERS)

    async def tell(self):
        await self.set_up()
        async with asyncio.TaskGroup() as game:
            for player in self.crowd.players:
                game.create_task(player.play())
            for zone in self.zones:
                game.create_task(self.crowd.pave(zone))
            await self.crowd.writes(WRITES, self.zones)
            await self.upgrade()
            await self.lose_alpha()
            self.crowd.is_playing = False
        await self.check()

    async def set_up(self):
        release, (_, beta, gamma) = self.options.release, self.nodes
        database = self.options.database and await start_mariadb(self.stack, self.folder / "db")
        lines = [await node.init(release) for node in self.nodes]
        for node in self.nodes:
            for line in lines:
                await node.type(*line)
            if database:
                node.use_database(database)
            await node.start()
        await self.until_all_are_well()
        for zone in self.zones:
            await zone.start(self.stack, release, WORLDS[zone.world])

        self.keeper = await gamma.operator()
        await self.keeper.call("map-create", {"map": "roads"})
        await self.keeper.call("schedule", {"name": "Bell", "channel": "bell", "every": 250})
        await self.zones[1].do("subscribe", channel="bell")
        await keepsakes.store(self.keeper)
        await eventually("the keepsakes are stored", lambda: keepsakes.is_stored(self.keeper))
        self.keepsakes = await keepsakes.read(self.keeper)
        await self.enter_mine(await beta.operator())
        await asyncio.gather(*(player.enrol() for player in self.crowd.players))

    async def enter_mine(self, operator):
        """A player stays connected to the tutorial's game, which beta starts as an instance."""
        mine = await operator.call("world-resolve", {"world": "Mine", "start": True})
        [instance] = (await operator.call("instance-list", {}))["instances"]
        self.stack.callback(end_instance, instance["pid"])
        self.miner = await asyncio.open_connection(*mine["address"].split(":"))
        await self.expect_in_mine("login miner", "miner is in Mine with 0 coins")
        await self.expect_in_mine("dig", "1 coins")

    async def expect_in_mine(self, typed, answer):
        reader, writer = self.miner
        writer.write(f"{typed}\n".encode())
        heard = await asyncio.wait_for(reader.readline(), PATIENCE)
        assert heard.decode() == f"{answer}\n", heard

    async def until_all_are_well(self):
        for node in self.nodes:
            await eventually(f"`status` exits 0 on {node.name}", node.is_well)

    async def upgrade(self):
        for node in self.nodes:
            await node.type("backup", "before.backup")
        began = time.monotonic()
        for nodes in [[node] for node in self.nodes] if self.options.in_turn else [self.nodes]:
            await asyncio.gather(*(node.stop() for node in nodes))
            for node in nodes:
                node.binary = self.options.binary
                await node.start()
            if nodes[-1] is not self.nodes[-1]:
                await eventually("`status` says why there is no link", self.releases_differ)
        await self.recover("the upgrade", began, self.zones)

        for zone in self.zones:
            assert not zone.events["player-lost"] + zone.events["world-lost"], zone.events
        keepsakes.assert_within(self.keepsakes, await keepsakes.read(self.keeper))
        await self.expect_in_mine("dig", "2 coins")
        if not self.options.database:
            assert "survive the loss of any one" in await self.nodes[0].type("status")

    async def releases_differ(self):
        _, printed = await self.nodes[0].status()
        return "no protocol in common" in printed

    async def lose_alpha(self):
        began, self.crowd.expected = time.monotonic(), USUAL | AFTER_A_LOSS
        await self.nodes[0].destroy()
        self.lost_at = time.time()
        await self.expect_in_mine("dig", "3 coins")
        keepsakes.assert_within(self.keepsakes, await keepsakes.read(self.keeper))
        await self.nodes[0].start()
        await self.recover("the loss of alpha", began, self.zones[1:])

    async def recover(self, what, began, zones):
        await self.until_all_are_well()
        print(f"{what}: `status` exits 0 everywhere after {time.monotonic() - began:.1f} s")
        await self.crowd.writes(WRITES, self.zones)
        for zone in zones:
            print(f"  writes in {zone.world} stopped for {self.crowd.pause(zone, began):.1f} s")
        print(f"  refusals so far: {dict(self.crowd.refusals)}")

    async def check(self):
        crowd, alpha = self.crowd, self.nodes[0]
        await crowd.check(self.zones[0], await alpha.operator())
        await self.keeper.call("world-save", {"world": "Keep", "state": 2, "version": 1})
        dues = [tick["due"] for tick in self.zones[1].events["tick"]]
        assert len(set(dues)) == len(dues), "a schedule has ticked twice"
        assert max(dues) > self.lost_at * 1000, "the schedule has stopped"
        for zone in self.zones:
            assert not zone.events["fault"], zone.events["fault"]
        await alpha.type("audit")
        changes, letters = sum(map(len, crowd.times.values())), crowd.sent.total()
        print(f"nothing is lost of {changes} changes, {letters} letters, {len(crowd.cells)} cells")


def end_instance(pid):
    """An instance outlives its node."""
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL)


def absolute(path):
    return Path(path).absolute()


async def main(options):
    folder = Path(tempfile.mkdtemp(prefix="zonemesh-upgrade-"))
    print(f"the logs are in {folder}, which is kept if the test fails")
    async with AsyncExitStack() as stack, asyncio.timeout(6 * PATIENCE):
        await Story(stack, folder, options).tell()
    shutil.rmtree(folder)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("release", type=absolute, help="the earlier release's built source")
parser.add_argument("binary", type=absolute, help="the program to upgrade to")
parser.add_argument("--database", action="store_true", help="keep the vault in MariaDB")
parser.add_argument("--in-turn", action="store_true", help="upgrade one node after another")
asyncio.run(main(parser.parse_args()))
