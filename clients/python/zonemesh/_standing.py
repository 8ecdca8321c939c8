"""What a new connection must be told again: worlds with their settings, channels and watches."""

from copy import deepcopy
from typing import Any

from ._errors import MeshError
from ._frames import Packet
from ._names import fold
from ._session import Outcome, Settle

# In `world-update`, a null for any other setting leaves it as it is.
RESET_BY_NULL = {"allow", "capacity", "copy_of", "link", "meta"}


class Standing:
    def __init__(self) -> None:
        # Both by their folded names.
        self.worlds: dict[str, Packet] = {}
        self.channels: dict[str, Packet] = {}
        self.watches: dict[str, Packet] = {}
        self._registering: list[Any] = []

    def world_names(self) -> set[str]:
        """The worlds that the node has, or may be about to have, from this zone."""
        asked = {world for world in self._registering if isinstance(world, str)}
        return asked | {settings["world"] for settings in self.worlds.values()}

    def watch(self, command: str, fields: Packet) -> Settle:
        """Gives what notes the outcome of a request that has been queued."""
        if command in ("world-register", "world-update"):
            fields = deepcopy(fields)
        if command == "world-register":
            self._registering.append(fields.get("world"))

        def note(outcome: Outcome) -> None:
            if command == "world-register":
                self._registering.remove(fields.get("world"))
            if not isinstance(outcome, MeshError):
                self._succeeded(command, fields, outcome)

        return note

    def heard(self, event: Packet) -> None:
        """Notes how far a channel or a watch has been read."""
        if "seq" not in event:
            return
        if "prefix" in event:
            subscription = self.watches.get(event["prefix"])
        else:
            subscription = self.channels.get(fold(event["channel"]))
        if subscription:
            subscription["after"] = event["seq"]

    def _succeeded(self, command: str, fields: Packet, reply: Packet) -> None:
        match command:
            case "world-register":
                # Coming back late, a zone must not take the name from whoever has it by then.
                fields.pop("replace", None)
                self.worlds[fold(fields["world"])] = fields
            case "world-update":
                self.worlds.get(fold(fields["world"]), {}).update(
                    (name, value)
                    for name, value in fields.items()
                    if value is not None or name in RESET_BY_NULL
                )
            case "world-unregister":
                self.worlds.pop(fold(fields["world"]), None)
            case "subscribe":
                channel = fields["channel"]
                self.channels[fold(channel)] = {"channel": channel, "after": reply["seq"]}
            case "unsubscribe":
                self.channels.pop(fold(fields["channel"]), None)
            case "record-watch":
                prefix = fields["prefix"]
                self.watches[prefix] = {"prefix": prefix, "after": reply["seq"]}
            case "record-unwatch":
                self.watches.pop(fields["prefix"], None)
