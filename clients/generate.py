"""Writes the clients' types from the schema: zonemesh schema | python3 clients/generate.py

With --check it writes nothing, and fails if a file is not what it would write.
"""

import json
import keyword
import re
import sys
from pathlib import Path
from typing import Any, ClassVar

Schema = Any
NOTICE = "Made by clients/generate.py from `zonemesh schema`. Do not edit."

OWN_EVENTS = ["player-lost", "world-lost", "disconnected", "resumed", "node-silent", "node-back"]

# A command that has a second form: the form's name, its own field, and those that this replaces.
# Each form has its own types, so that a program that knows only the first never meets a union.
VARIANTS = {
    "player-find": ("Many", "players", ["player", "name"]),
    "schedule": ("Task", "world", ["channel"]),
}


def pascal(name: str) -> str:
    return "".join(word[:1].upper() + word[1:] for word in re.split("[-_]", name))


def alternatives(schema: Schema) -> list[Schema]:
    """The schema as a list of choices, each of one type or one value."""
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        shared = schema.get("properties")
        if shared:
            choices = [
                choice
                | {
                    "type": "object",
                    "properties": shared | choice.get("properties", {}),
                    "required": schema.get("required", []) + choice.get("required", []),
                }
                for choice in choices
            ]
        return [
            one for choice in choices for one in alternatives(choice if choice is not True else {})
        ]
    if "enum" in schema:
        return [{"type": "null"} if value is None else {"const": value} for value in schema["enum"]]
    if isinstance(schema.get("type"), list):
        return [(schema if one != "null" else {}) | {"type": one} for one in schema["type"]]
    return [schema]


class Language:
    """Names each object after the path to it, and collects the declarations."""

    anything: str
    scalars: ClassVar[dict[str, str]]

    def __init__(self) -> None:
        self.declarations: list[str] = []

    def type(self, name: str, schema: Schema) -> str:
        choices = alternatives({} if schema is True else schema)
        several = sum("properties" in choice for choice in choices) > 1
        types = [
            self.single(f"{name}{number if several else ''}", choice)
            for number, choice in enumerate(choices, 1)
        ]
        if schema is not True and schema.get("x-unchecked"):
            return self.unchecked(types[0])
        return self.anything if self.anything in types else " | ".join(dict.fromkeys(types))

    def named(self, name: str, schema: Schema) -> str:
        """The same, declared under exactly this name."""
        spelt = self.type(name, {"properties": {}} | schema)
        if spelt != name:
            self.declarations.append(self.alias(name, spelt))
        return name

    def single(self, name: str, schema: Schema) -> str:
        if "const" in schema:
            return self.literal(schema["const"])
        if "properties" in schema:
            required = schema.get("required", [])
            fields = [
                (field, self.type(name + pascal(field), inner), field in required)
                for field, inner in schema["properties"].items()
            ]
            self.declarations.append(self.record(name, fields))
            return name
        match schema.get("type"):
            case "array":
                items = schema.get("items", {"anyOf": schema.get("prefixItems")})
                return self.array(self.type(name, items))
            case "object":
                return self.table(self.type(name, schema.get("additionalProperties", True)))
            case scalar:
                return self.scalars.get(scalar, self.anything)

    def unchecked(self, spelt: str) -> str:
        """The type of a field that may be absent, and that a program may read without a test."""
        return spelt

    def literal(self, value: object) -> str:
        return json.dumps(value)

    def array(self, item: str) -> str:
        return f"({item})[]" if " " in item else f"{item}[]"

    def table(self, value: str) -> str:
        raise NotImplementedError

    def alias(self, name: str, spelt: str) -> str:
        raise NotImplementedError

    def record(self, name: str, fields: list[tuple[str, str, bool]]) -> str:
        raise NotImplementedError


class TypeScript(Language):
    anything = "unknown"
    scalars: ClassVar = {
        "string": "string",
        "integer": "number",
        "number": "number",
        "boolean": "boolean",
        "null": "null",
    }

    def unchecked(self, spelt: str) -> str:
        return f"any /* {spelt} | undefined */"

    def table(self, value: str) -> str:
        return f"Record<string, {value}>"

    def alias(self, name: str, spelt: str) -> str:
        return f"export type {name} = {spelt};"

    def record(self, name: str, fields: list[tuple[str, str, bool]]) -> str:
        if not fields:
            return self.alias(name, "Record<string, never>")
        lines = (
            f"  {field}{'' if needed or spelt.startswith('any ') else '?'}: {spelt};\n"
            for field, spelt, needed in fields
        )
        return f"export interface {name} {{\n{''.join(lines)}}}"


class Python(Language):
    anything = "Any"
    scalars: ClassVar = {
        "string": "str",
        "integer": "int",
        "number": "float",
        "boolean": "bool",
        "null": "None",
    }

    def literal(self, value: object) -> str:
        return f"Literal[{json.dumps(value) if isinstance(value, str) else value}]"

    def array(self, item: str) -> str:
        return f"Sequence[{item}]"

    def table(self, value: str) -> str:
        return f"dict[str, {value}]"

    def alias(self, name: str, spelt: str) -> str:
        return f"{name} = {spelt}"

    def record(self, name: str, fields: list[tuple[str, str, bool]]) -> str:
        typed = {
            field: spelt if needed else f"NotRequired[{spelt}]" for field, spelt, needed in fields
        }
        if any(map(keyword.iskeyword, typed)):
            lines = (f'    "{field}": {spelt},\n' for field, spelt in typed.items())
            return f'{name} = TypedDict("{name}", {{\n{"".join(lines)}}})'
        body = "\n".join(f"    {field}: {spelt}" for field, spelt in typed.items())
        return f"class {name}(TypedDict):\n{body or '    pass'}"


class Lua(Language):
    """Annotations for the Lua language server. The library makes nil of a null."""

    anything = "any"
    scalars: ClassVar = {
        "string": "string",
        "integer": "integer",
        "number": "number",
        "boolean": "boolean",
        "null": "nil",
    }

    def table(self, value: str) -> str:
        return f"table<string, {value}>"

    def alias(self, name: str, spelt: str) -> str:
        return f"---@alias {name} {spelt}"

    def record(self, name: str, fields: list[tuple[str, str, bool]]) -> str:
        lines = (
            f"\n---@field {field}{'' if needed else '?'} {spelt}" for field, spelt, needed in fields
        )
        return f"---@class {name}{''.join(lines)}"

    def named(self, name: str, schema: Schema) -> str:
        return super().named(f"zonemesh.{name}", schema)


class Protocol:
    def __init__(self, schema: Schema) -> None:
        def titled(kind: str) -> dict[str, Schema]:
            return dict(sorted((one["title"], one) for one in schema["$defs"][kind]["oneOf"]))

        self.requests, self.replies, self.events = map(titled, ["request", "reply", "event"])
        self.failure = without(schema["$defs"]["failure"], "from", "status")
        self.codes = [code["const"] for code in alternatives(self.failure["properties"]["error"])]
        self.unrecorded = [name for name, one in self.requests.items() if one["x-op"] == "costly"]
        self.variants = {name: self.split(name) for name in VARIANTS}
        # Only the schedule of a task lacks a `channel`.
        listed = self.replies["schedule-list"]["properties"]["schedules"]["items"]
        listed["properties"]["channel"] = {"type": "string", "x-unchecked": True}

    def split(self, name: str) -> tuple[Schema, Schema]:
        """Leaves the command its first form, and gives the request and the reply of the second."""
        request, replies = self.requests[name]["properties"]["d"], alternatives(self.replies[name])
        _, field, replaced = VARIANTS[name]
        first = without(request, field)
        if len(replaced) == 1:
            first = requiring(first, *replaced)
        self.requests[name]["properties"]["d"], self.replies[name] = first, replies[0]
        return requiring(without(request, *replaced), field), replies[-1]

    def declare(self, language: Language) -> None:
        for name, request in self.requests.items():
            language.named(f"{pascal(name)}Request", request["properties"]["d"])
            language.named(
                f"{pascal(name)}Reply", without(self.replies[name], "from", "id", "status")
            )
        for name, (request, reply) in self.variants.items():
            language.named(f"{variant(name)}Request", request)
            language.named(f"{variant(name)}Reply", without(reply, "from", "id", "status"))
        for name, event in self.events.items():
            language.named(f"{pascal(name)}Event", without(event, "status"))


def without(schema: Schema, *fields: str) -> Schema:
    kept = {field: inner for field, inner in schema["properties"].items() if field not in fields}
    return schema | {"properties": kept}


def requiring(schema: Schema, field: str) -> Schema:
    inner = alternatives(schema["properties"][field])
    return schema | {
        "properties": schema["properties"]
        | {field: {"anyOf": [choice for choice in inner if choice.get("type") != "null"]}},
        "required": [*schema.get("required", []), field],
    }


def variant(command: str) -> str:
    return pascal(command) + VARIANTS[command][0]


def typescript(protocol: Protocol) -> str:
    language = TypeScript()
    protocol.declare(language)
    language.named("Failure", protocol.failure)
    commands = "".join(
        f'  "{name}": {{ request: {pascal(name)}Request; reply: {pascal(name)}Reply }};\n'
        for name in protocol.requests
    )
    variants = "".join(
        f'  "{name}": {{ request: {variant(name)}Request; reply: {variant(name)}Reply }};\n'
        for name in protocol.variants
    )
    events = "".join(f'  "{name}": {pascal(name)}Event;\n' for name in protocol.events)
    unrecorded = (
        "/** @internal The commands that wait for the disk only if they have an `op`. */\n"
        f"export const UNRECORDED: readonly string[] = {json.dumps(protocol.unrecorded)};"
    )
    parts = [
        f"// {NOTICE}\n/* eslint-disable @typescript-eslint/no-explicit-any */",
        *language.declarations,
        'export type ErrorCode = Failure["error"];',
        f"export interface Commands {{\n{commands}}}",
        f"/** The second forms of commands. */\nexport interface Variants {{\n{variants}}}",
        f"export interface Events {{\n{events}}}",
        unrecorded,
    ]
    return "\n\n".join(parts) + "\n"


def python_types(protocol: Protocol) -> str:
    language = Python()
    protocol.declare(language)
    language.named("Failure", without(protocol.failure, "error", "message"))
    head = (
        f'"""The fields of each request, reply and event.\n\n{NOTICE}\n"""\n\n'
        "from collections.abc import Sequence\n"
        "from typing import Any, Literal, NotRequired, TypedDict"
    )
    return "\n\n\n".join([head, *language.declarations]) + "\n"


def python_overloads(protocol: Protocol) -> str:
    calls: list[str] = []
    handlers = []
    for name, request in protocol.requests.items():
        default = "" if "d" in request["required"] else " = ..."
        calls.extend(
            f'    @overload\n    async def call(self, command: Literal["{name}"], '
            f"fields: p.{form}Request{default if form == pascal(name) else ''}, "
            f"*, durable: bool = ...) -> p.{form}Reply: ...\n"
            for form in [*([variant(name)] if name in VARIANTS else []), pascal(name)]
        )
    events = {name: f"p.{pascal(name)}Event" for name in protocol.events}
    for name, spelt in (events | {name: f"e.{pascal(name)}Event" for name in OWN_EVENTS}).items():
        handlers.append(
            f'    @overload\n    def on(self, event: Literal["{name}"]) '
            f"-> e.Decorator[{spelt}]: ...\n"
        )
    # mypy stops looking for overlaps among so many, and says so. Each has its own literal.
    for forms in calls, handlers:
        forms[0] = forms[0].replace("@overload", "@overload  # type: ignore[performance-limit]")
    return f'''"""The type of `Zone.call` for each command, and of `Zone.on` for each event.

{NOTICE}
"""

from typing import Any, Literal, overload

from . import events as e
from . import protocol as p

# The commands that wait for the disk only if they have an `op`.
UNRECORDED = frozenset({json.dumps(protocol.unrecorded)})


class Overloads:
{"".join(calls)}\
    async def call(self, command: str, fields: Any = None, *, durable: bool = False) -> Any:
        """Sends any command. While the node is away it waits, and it takes effect only once."""
        return await self._call(command, fields or {{}}, durable)

{"".join(handlers)}    def on(self, event: str) -> e.Decorator[Any]:
        """A decorator that adds a handler, plain or async, behind those that the event has."""
        return self._on(event)

    async def _call(self, command: str, fields: Any, durable: bool) -> Any:
        raise NotImplementedError

    def _on(self, event: str) -> e.Decorator[Any]:
        raise NotImplementedError
'''


def python_errors(protocol: Protocol) -> str:
    head = f'"""A subclass of `Refusal` for each code.\n\n{NOTICE}\n"""\n\n'
    head += "from ._errors import Refusal"
    classes = (f'class {pascal(code)}(Refusal):\n    code = "{code}"' for code in protocol.codes)
    return "\n\n\n".join([head, *classes]) + "\n"


def lua(protocol: Protocol) -> str:
    language = Lua()
    protocol.declare(language)
    # The library has codes of its own.
    properties = protocol.failure["properties"] | {"error": {"type": "string"}}
    language.named("Failure", protocol.failure | {"properties": properties})
    forms = [(name, pascal(name)) for name in protocol.requests]
    forms += [(name, variant(name)) for name in VARIANTS]
    overloads = ["---@class zonemesh.Overloads"]
    overloads.extend(
        f'---@field call fun(self, command: "{name}", fields?: zonemesh.{form}Request, '
        f"options?: {{ durable: boolean }}): zonemesh.Request<zonemesh.{form}Reply>"
        for name, form in forms
    )
    overloads.extend(
        f'---@field on fun(self, event: "{name}", '
        f"handler: fun(event: zonemesh.{pascal(name)}Event)): fun()"
        for name in [*protocol.events, *OWN_EVENTS]
    )
    unrecorded = (
        "-- The commands that wait for the disk only if they have an `op`.\n"
        f"return {{ unrecorded = {{ {json.dumps(protocol.unrecorded)[1:-1]} }} }}"
    )
    parts = [f"-- {NOTICE}", *language.declarations, "\n".join(overloads), unrecorded]
    return "\n\n".join(parts) + "\n"


def main() -> None:
    protocol = Protocol(json.load(sys.stdin))
    for name, text in {
        "js/src/protocol.ts": typescript(protocol),
        "lua/zonemesh/protocol.lua": lua(protocol),
        "python/zonemesh/protocol.py": python_types(protocol),
        "python/zonemesh/_overloads.py": python_overloads(protocol),
        "python/zonemesh/errors.py": python_errors(protocol),
    }.items():
        path = Path(__file__).parent / name
        if sys.argv[1:] != ["--check"]:
            path.write_text(text)
        elif path.read_text() != text:
            sys.exit(f"{path} is out of date; run: zonemesh schema | python3 {sys.argv[0]}")


if __name__ == "__main__":
    main()
