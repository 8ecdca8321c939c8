"""The nodes and the database: processes on loopback, which end with the `AsyncExitStack` given."""

import asyncio
import os
import random
import shutil
import socket
import sys
from contextlib import suppress

from zonemesh import Disconnected, Zone

PATIENCE = 90
# Below the ephemeral range, so that no connection takes the port of a node that is down.
PORTS = iter(random.sample(range(10_000, 15_000), 100))
CATALOGUE = """
[item.gem]
weight = 0
price = 5
sell_price = 5
"""
SETTINGS = """items = "items.toml"

[node]
listen = "127.0.0.1:{port}"
ssh_listen = "127.0.0.1:{ssh_port}"
http_listen = "off"
"""
TEMPLATE = """
[[template]]
name = "tutorial"
worlds = ["Mine"]
command = ["{python}", "{release}/examples/tutorial/game.py", "{{world}}", "{{port}}"]
ports = "{port}-{port}"
env = {{ PYTHONPATH = "{release}/clients/python" }}
"""


async def eventually(what, holds):
    """Waits until the coroutine function `holds` returns something true, and returns that."""
    with suppress(TimeoutError):
        async with asyncio.timeout(PATIENCE):
            while not (found := await holds()):  # noqa: ASYNC110
                await asyncio.sleep(0.1)
            return found
    raise AssertionError(f"waited {PATIENCE} s in vain until {what}")


def free_port():
    for port in PORTS:
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port
    raise AssertionError("no port is free")


async def spawn(stack, *command, **options):
    process = await asyncio.create_subprocess_exec(*command, **options)
    stack.push_async_callback(end, process)
    return process


async def end(process):
    if process.returncode is None:
        process.kill()
    await process.wait()


async def run(*command, **options):
    """The exit status, and all that the command printed."""
    pipe, same = asyncio.subprocess.PIPE, asyncio.subprocess.STDOUT
    process = await asyncio.create_subprocess_exec(*command, stdout=pipe, stderr=same, **options)
    printed, _ = await process.communicate()
    return process.returncode, printed.decode()


async def succeed(*command, **options):
    status, printed = await run(*command, **options)
    assert status == 0, f"{command} exits with {status}: {printed}"
    return printed


class Node:
    def __init__(self, stack, folder, binary):
        self.stack, self.folder, self.binary = stack, folder, binary
        self.name, self.port, self.ssh_port = folder.name, free_port(), free_port()
        self.address = f"127.0.0.1:{self.port}"

    def command(self, *arguments):
        return self.binary, "--config", self.folder / "peers.toml", *arguments

    async def type(self, *arguments):
        return await succeed(*self.command(*arguments), cwd=self.folder)

    async def init(self, release):
        """Sets the host up as the release's manual says, and returns what its peers must type."""
        self.folder.mkdir()
        settings = SETTINGS.format(port=self.port, ssh_port=self.ssh_port)
        if self.name == "beta":
            settings += TEMPLATE.format(release=release, python=sys.executable, port=free_port())
        (self.folder / "peers.toml").write_text(settings)
        catalogue = (release / "examples/items.toml").read_text()
        (self.folder / "items.toml").write_text(catalogue + CATALOGUE)
        address = f"127.0.0.1:{self.ssh_port}"
        await self.type("init", "--name", self.name, "--address", address, "--vault", "alpha")
        key = (self.folder / "keys/node.pub").read_text().strip()
        return "peer", "add", self.name, "--key", key, "--address", address

    def use_database(self, url):
        (self.folder / "keys/database.url").touch(0o600)
        (self.folder / "keys/database.url").write_text(url)
        with (self.folder / "peers.toml").open("a") as settings:
            settings.write('\n[database]\nurl_file = "keys/database.url"\nstandby = ["beta"]\n')

    def token(self, role):
        return (self.folder / f"keys/{role}.token").read_text().split()[-1]

    async def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = await spawn(self.stack, *self.command("run"), stdout=log, stderr=log)

    async def stop(self):
        self.process.terminate()
        assert await self.process.wait() == 0, f"{self.name} has not stopped cleanly"

    async def destroy(self):
        await end(self.process)
        shutil.rmtree(self.folder / "state")

    async def status(self):
        return await run(*self.command("status"))

    async def is_well(self):
        assert self.process.returncode is None, f"{self.name} has ended"
        return (await self.status())[0] == 0

    async def operator(self):
        zone = Zone(self.address, self.token("operator"), role="operator")
        await zone.open()
        self.stack.push_async_callback(close, zone)
        return zone


async def close(zone):
    with suppress(Disconnected):
        await zone.close()


async def start_mariadb(stack, folder):
    """Returns the URL of a database that was made as the manual says."""
    folder.mkdir()
    port, path = free_port(), {**os.environ, "PATH": f"{os.environ['PATH']}:/usr/sbin"}
    common = ["--no-defaults", f"--datadir={folder}/data", f"--tmpdir={folder}", "--user=root"]
    common.append("--innodb-log-file-size=32M")
    root = "--auth-root-authentication-method=normal"
    await succeed("mariadb-install-db", *common, "--skip-test-db", root, env=path)
    listen = ["--bind-address=127.0.0.1", f"--port={port}", f"--socket={folder}/socket"]
    with (folder / "log").open("a") as log:
        await spawn(stack, "mariadbd", *common, *listen, stderr=log, env=path)
    client = ["mariadb", "--no-defaults", "--user=root", f"--socket={folder}/socket", "--execute"]

    async def answers():
        return (await run(*client, "DO 1"))[0] == 0

    await eventually("MariaDB answers", answers)
    await succeed(
        *client,
        """CREATE DATABASE game;
        CREATE USER zonemesh IDENTIFIED BY 'secret';
        GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, DROP ON game.* TO zonemesh""",
    )
    return f"mysql://zonemesh:secret@127.0.0.1:{port}/game"
