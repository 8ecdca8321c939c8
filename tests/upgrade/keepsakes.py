"""One of everything that the release stores. Nobody touches it again, so it must read the same."""

from zonemesh import Refusal
from zonemesh.errors import VaultUnreachable

STATE = {"name": "Zoë 🐉", "id": 2**63 + 1, "nothing": None, "empty": {}}
YEAR_2100 = 4_102_444_800_000
READS = [
    *(("player-get", {"player": name}) for name in ["knight", "hermit", "troll", "ghost"]),
    ("player-lookup", {"name": "SIR ZOË"}),
    ("player-find", {"player": "guest"}),
    ("login", {"player": "troll"}),
    ("speak", {"player": "loud", "speech": "hello"}),
    ("inventory", {"player": "loud"}),
    ("map-list", {}),
    ("map-info", {"map": "land"}),
    ("map-view", {"map": "land", "x": -1, "y": 63, "radius": 3}),
    ("shop-list", {"shop": "Smithy"}),
    ("shop-list", {"map": "land", "x": 0, "y": 64}),
    ("schedule-list", {"limit": 1}),
    ("world-load", {"world": "Keep"}),
    ("world-resolve", {"world": "Keep"}),
]


async def store(zone):
    async def call(command, **fields):
        return await zone.call(command, fields)

    await zone.register("Keep", "127.0.0.1:1", capacity=9, meta=STATE)
    await call("world-save", world="Keep", state=STATE, version=0)
    await call("schedule", name="Annuity", channel="bank", every=86_400_000, start=YEAR_2100)
    await call("map-create", map="land", types=[{"type": 12, "name": "Swamp", "monster": 1}])
    await call("map-terrain", map="land", x=-2, y=63, width=3, types=[2, 12, 0, 3, 5, 4])
    await call("map-set", map="land", cells=[{"x": 1, "y": 62, "type": 7, "name": "The Boar"}])
    await call("map-place", map="land", thing="wolf", kind="creature", x=-1, y=62, data=STATE)
    await call("map-region", map="land", world="Moor", x=-9, y=50, width=20, height=20)

    for name in ["hermit", "troll", "ghost"]:
        await (await zone.login(name)).logout(state=name)
    loud = await zone.login("loud")
    await call("item-create", player="loud", epoch=loud.epoch, kind="dress")
    knight = await zone.login("knight", name="Sir Zoë", operator=True)

    async def change(command, **fields):
        return await call(command, player="knight", epoch=knight.epoch, **fields)

    async def make(kind):
        return (await change("item-create", kind=kind))["item"]

    await change("item-wear", item=await make("shirt"))
    await change("item-wear", item=(torch := await make("torch")))
    await change("item-use", item=torch, energy="1/3")
    await change("shop-sell", shop="Smithy", item=await make("blazer"))
    await change("shop-sell", map="land", x=0, y=64, item=await make("wand"))
    await change("start-event", moniker="lost-wand")
    await change("end-event", moniker="lost-wand")
    await change("start-event", moniker="rat-hunt")
    await change("item-give", to="hermit", item=await make("trousers"), coins=7, data="a note")
    # More than an inbox holds, so that some wait in the mailbox.
    for batch in range(10):
        await knight.save(send=[{"to": "hermit", "data": [batch, n]} for n in range(30)])
    await knight.speak("#ban troll 7d")
    await knight.speak("#mute loud 7d")
    await knight.logout(state=STATE, x=1.5, y=-2, z=3)
    await call("player-delete", player="ghost")
    await zone.claim((await call("ticket-issue", player="guest", world="Keep"))["ticket"])


async def is_stored(zone):
    """The release answers a logout before the vault has it."""
    return (await zone.call("player-get", {"player": "knight"}))["resting"]


async def read(zone):
    return [await answer(zone, command, fields) for command, fields in READS]


async def answer(zone, command, fields):
    try:
        reply = await zone.call(command, fields)
    except VaultUnreachable:
        return await answer(zone, command, fields)
    except Refusal as refusal:
        reply = refusal.fields
    return {key: reply[key] for key in reply.keys() - {"id", "message"}}


def assert_within(old, new, path="the replies"):
    """A newer release may add fields, and do nothing else."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            assert key in new, f"{path}: no {key} in {new}"
            assert_within(value, new[key], f"{path}.{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            assert_within(*pair, f"{path}[{index}]")
    else:
        assert old == new, f"{path}: {old} has become {new}"
