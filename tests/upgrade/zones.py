"""Zones on the release's own libraries: its conformance drivers, told what to do line by line."""

import asyncio
import itertools
import json
import os
import sys
from collections import defaultdict

from hosts import spawn

DRIVERS = {"Python": (sys.executable, "driver.py"), "JavaScript": ("node", "driver.mjs")}
EVENTS = ["player-lost", "world-lost", "tick"]


class Refused(Exception):
    def __init__(self, reply):
        super().__init__(reply)
        self.reply, self.code = reply, reply["error"]


class Driven:
    def __init__(self, world, node):
        self.world, self.node = world, node
        self.events = defaultdict(list)
        self._waiting, self._ids = {}, itertools.count()

    async def start(self, stack, release, language):
        program, driver = DRIVERS[language]
        place = {"ZONEMESH_ADDRESS": self.node.address, "ZONEMESH_TOKEN": self.node.token("zone")}
        with (self.node.folder / "zone.log").open("a") as log:
            self._process = await spawn(
                stack,
                program,
                release / "clients/conformance" / driver,
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=log,
                env=os.environ | place,
                limit=1 << 23,
            )
        stack.callback(asyncio.create_task(self._listen()).cancel)
        await self.do("connect", events=EVENTS)
        await self.do("register", world=self.world, address="127.0.0.1:1")

    async def do(self, verb, **step):
        number = next(self._ids)
        answer = self._waiting[number] = asyncio.get_running_loop().create_future()
        self._process.stdin.write(f"{json.dumps({'do': verb, 'id': number, **step})}\n".encode())
        result = await answer
        if "error" in result:
            raise Refused(result)
        return result

    async def call(self, command, **fields):
        return await self.do("call", c=command, d=fields)

    async def _listen(self):
        async for line in self._process.stdout:
            said = json.loads(line)
            if "event" in said:
                self.events[said["event"]["from"]].append(said["event"])
            elif not (answer := self._waiting.pop(said["id"])).cancelled():
                answer.set_result(said["result"])
        for answer in self._waiting.values():
            answer.set_exception(AssertionError(f"{self.world} has ended; see its zone.log"))
