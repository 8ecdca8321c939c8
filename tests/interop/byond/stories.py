"""Plays the DM library's example against the node at ZONEMESH_URL. Arguments pick stories."""

import json
import os
import sys
from typing import Any
from urllib.parse import unquote_plus, urlencode

from dream import Datum
from turns import until
from values import List, to_dm
from world import Client, World, get

ODD = os.environ["ODD"]
worlds: list[World] = []


class Peer:
    """A zone without a library, which reads and writes JSON as text."""

    def __init__(self, world: str) -> None:
        self.session = ""
        token = os.environ["ZONEMESH_TOKEN"]
        self.session = self.call("sign-in", role="zone", token=token, heartbeat=600_000)["session"]
        self.call("world-register", world=world, address="peer:1")

    def send(self, command: str, d: str) -> str:
        session = {"session": self.session} if self.session else {}
        reply = get(f"/v1/{command}?{urlencode(session | {'d': d})}")
        assert json.loads(reply)["status"], reply
        return reply

    def call(self, command: str, **d: Any) -> Any:
        return json.loads(self.send(command, json.dumps(d)))

    def store(self, player: str, state: str) -> None:
        epoch = self.call("login", player=player)["epoch"]
        self.send("logout", f'{{"player":"{player}","epoch":{epoch},"state":{state}}}')

    def take(self, player: str) -> str:
        """The player's state, as the node has it."""
        reply = self.send("login", json.dumps({"player": player, "kick": True}))
        rest = reply.partition('"state":')[2]
        return rest[: json.JSONDecoder().raw_decode(rest)[1]]


def open_world(port: int, *settings: Any) -> World:
    worlds.append(world := World(port, *settings))
    until(lambda: world.mesh["ready"])
    return world


def gate(name: str, port: int = 4000, replace: bool = False) -> World:
    """A login server."""
    return open_world(port, name, f"{name}:{port}", True, None, replace)


def dig(*clients: Client) -> None:
    for client in clients:
        client["mob"].call("dig")


def saves(world: World) -> list[list[str]]:
    """The players of each save that it has sent."""
    sent = (path.partition("&d=")[2] for path in world.requests if path.startswith("/v1/save?"))
    return [[entry["player"] for entry in json.loads(unquote_plus(d))["players"]] for d in sent]


def saved(world: World, player: str) -> Any:
    reply = world.mesh.call("request", "load", json.dumps({"player": player}))
    return json.loads(reply["json"])["state"]


def a_player_walks_from_the_login_server_to_the_cave_and_leaves_nothing_behind() -> None:
    entrance, forest = gate("Gate"), open_world(4001)
    assert entrance.mesh.call("resolve", "Forest") == "forest.example.com:4001"
    assert Client(forest, "eve").heard == ["byond://Gate:4000"]

    ann = Client(entrance, "ann")
    entrance.mesh.call("handoff", ann["zonemesh_player"], "Forest", 5, 6)
    ann = Client(forest, "ann", ann.heard[0])
    mob, sword = ann["mob"], Datum(forest, "/obj")
    mob["contents"].add(sword)
    assert ann["zonemesh_player"]["arrival"]["x"] == 5
    dig(ann)
    mob.call("enter_cave")
    assert "Cave" in ann.heard.pop() and ann.call("Move")

    cave = Peer("Cave")
    mob.call("enter_cave")
    assert not ann.call("Move")
    ticket = ann.heard.pop().removeprefix("byond://peer:1?ticket=")
    assert cave.call("claim", ticket=ticket)["state"] == {"coins": 1}
    until(lambda: mob["loc"] is None)
    until(lambda: ann.deleted and sword.deleted and not forest.mobs)
    assert entrance.log == forest.log == []


def what_the_game_has_not_changed_stays_as_it_was() -> None:
    world, peer = gate("Mint"), Peer("Far")
    ids = "[76561190000000001,76561190000000002,{},true]"
    peer.store("bob", f'{{"coins":5,"ids":{ids},"on":true,{ODD}}}')
    record = f'{{"key":"odd","version":0,"value":{{ "n" : 1 ,{ODD}}}}}'
    peer.send("commit", f'{{"records":[{record}]}}')
    bob = Client(world, "bob")
    mob, state = bob["mob"], bob["mob"]["state"]
    state["ids"].Cut(1, 2)
    state["on"], state["gold"] = 0, List([1234567, 12345678])
    mob.call("deposit")

    def count(values: List) -> List:
        values["odd"]["n"] += 1
        return List(["records"], {"records": values})

    mob.count = count
    assert world.mesh.call("update", List(["odd"]), mob, "count")["status"]
    dig(bob)
    ids, gold = "[76561190000000002,{},true]", "[1234567,12345678.0]"
    assert peer.take("bob") == f'{{"coins":2,"ids":{ids},"on":false,{ODD},"gold":{gold}}}'
    assert f'{{"n":2,{ODD}}}' in peer.send("record-get", '{"keys":["odd"]}')
    assert peer.call("record-get", keys=["bank"])["records"][0]["value"] == 4


def a_shutdown_and_a_reboot_save_everyone_and_free_the_name() -> None:
    for coins, end in enumerate(["Del", "Reboot", "Del"]):
        # On another port it is a stranger to the node.
        world = gate("Inn", 4000 + coins)
        clients = [Client(world, key) for key in ("cyd", "dan")]
        assert [client["mob"]["state"]["coins"] for client in clients] == [coins, coins]
        dig(*clients)
        world.call(end)
        assert world.deleted and world.log == []


def after_a_crash_the_next_start_has_the_name_and_the_last_save() -> None:
    for coins in range(2):
        world = gate("Mill")
        eve = Client(world, "eve")
        assert eve["mob"]["state"]["coins"] == coins and world.log == []
        dig(eve)
        world.mesh.call("save", eve["zonemesh_player"])
        dig(eve)
        world.deleted = True


def an_autosave_writes_those_who_have_changed_in_one_request() -> None:
    world, peer = gate("Farm"), Peer("Barn")
    peer.store("hal", f'{{ "coins": 0, {ODD} }}')
    fay, gus, hal = (Client(world, key) for key in ("fay", "gus", "hal"))
    world.mesh.call("autosave", 1)
    until(lambda: saved(world, "gus") == {"coins": 0})
    dig(gus)
    until(lambda: saved(world, "gus") == {"coins": 1})
    assert saves(world) == [["fay", "gus"], ["gus"]]

    # Two no longer fit in a URL, and then one alone does not.
    for client, size in (fay, 40_000), (gus, 20_000), (hal, 20_000):
        client["mob"]["state"]["diary"] = "x" * size
    until(lambda: "diary" in saved(world, "hal"))
    assert saves(world)[2:] == [["gus"], ["hal"]]
    assert len(world.log) == 1 and 'leaves out player "fay"' in world.log[0]


def an_autosave_goes_past_a_refused_player_and_never_writes_half_of_a_trade() -> None:
    world, peer = gate("Fair"), Peer("Road")
    clients = ida, jon, kim, _ = [Client(world, key) for key in ("ida", "jon", "kim", "lou")]
    party = List(client["zonemesh_player"] for client in (ida, jon))
    assert world.mesh.call("save", party)["status"]
    too_deep = to_dm(json.loads("[" * 101 + "]" * 101))
    jon["mob"]["state"]["sword"] = kim["mob"]["state"]["maze"] = too_deep
    dig(*clients)
    assert not world.mesh.call("save", party)["status"]
    world.mesh.call("autosave", 1)
    until(lambda: saved(world, "lou") == {"coins": 1})
    assert saves(world)[2] == ["kim", "lou"]
    assert world.mesh.call("handoff", ida["zonemesh_player"], "Road")["error"] == "busy"
    assert peer.take("ida") == '{"coins":0}'


def a_new_build_gets_the_players_of_the_old_one() -> None:
    old = gate("Town")
    mia = Client(old, "mia")
    dig(mia)
    new = gate("Town", 4001, replace=True)
    until(lambda: mia.heard)
    assert mia.heard[0].startswith("byond://Town:4001?ticket=")
    mia = Client(new, "mia", mia.heard[0])
    assert mia["mob"]["state"]["coins"] == 1 and mia["zonemesh_player"]["arrival"]["y"] == 4
    old.call("Del")
    assert new.mesh.call("resolve", "Town") == "Town:4001"


def a_world_resumes_after_its_session_has_ended() -> None:
    world = gate("Dock")
    ned = Client(world, "ned")
    dig(ned)
    get(f"/v1/sign-out?session={world.mesh['session']}")
    assert world.mesh.call("save", ned["zonemesh_player"])["status"]
    assert saved(world, "ned") == {"coins": 1} and not ned["zonemesh_player"]["frozen"]


STORIES = [
    a_player_walks_from_the_login_server_to_the_cave_and_leaves_nothing_behind,
    what_the_game_has_not_changed_stays_as_it_was,
    a_shutdown_and_a_reboot_save_everyone_and_free_the_name,
    after_a_crash_the_next_start_has_the_name_and_the_last_save,
    an_autosave_writes_those_who_have_changed_in_one_request,
    an_autosave_goes_past_a_refused_player_and_never_writes_half_of_a_trade,
    a_new_build_gets_the_players_of_the_old_one,
    a_world_resumes_after_its_session_has_ended,
]

sys.setrecursionlimit(20_000)
for story in STORIES:
    if all(word in story.__name__ for word in sys.argv[1:]):
        print(story.__name__, flush=True)
        story()
        while worlds:
            worlds.pop().deleted = True
