"""Writes the SDK's generated modules from `tenuto schema`. TENUTO_BIN names the executable."""

import json
import keyword
import os
import re
import subprocess
import sys
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

Schema = dict[str, Any]

PACKAGE = Path(__file__).resolve().parents[1] / "python" / "tenuto"
NOTICE = "# Generated from `tenuto schema` by `make generate`. Do not edit.\n"
SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}
# These work only with the Rust client's help, so they are not callable on their own.
MANAGED = {
    "connect",
    "session.create",
    "session.resume",
    "session.detach",
    "session.destroy",
    "tenuto.observe",
    "tenuto.release",
}
# Session options that the SDK derives from a program's tools and handlers.
DERIVED = {
    "sessionId",
    "tools",
    "requestPermission",
    "cleanupWindow",
    "hooks",
    "requestUserInput",
    "requestElicitation",
    "requestExitPlanMode",
}
# What a program may write beyond the schema: a function that the SDK keeps, and a name that the runtime also reads.
WIDENED = {
    "SectionEdit": {"action": "SectionAction | Callable[[str], str | Awaitable[str]]"},
    "ProviderConfig": {"bearer_token_provider": "BearerTokenProvider | None"},
    "NamedProvider": {"bearer_token_provider": "BearerTokenProvider | None"},
    "McpServerConfig": {"working_directory": "str | None"},
}


def main() -> None:
    for path, text in generate(os.environ["TENUTO_BIN"]).items():
        path.write_text(text, encoding="utf-8")


def generate(executable: str) -> dict[Path, str]:
    protocol = Protocol(json.loads(subprocess.run([executable, "schema"], stdout=subprocess.PIPE, check=True).stdout))
    modules = {
        "protocol.py": protocol.records(),
        "options.py": protocol.options(),
        "_event_types.py": protocol.events(),
        "_methods.py": protocol.methods(),
    }
    return {PACKAGE / name: tidy(PACKAGE / name, NOTICE + "\n".join(lines)) for name, lines in modules.items()}


class Protocol:
    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.definitions: Schema = schema["$defs"]
        self.callable = {name: it for name, it in schema["methods"].items() if name not in MANAGED}

    def records(self) -> Iterator[str]:
        yield '"""The params and results of the protocol\'s methods, and what they are made of."""'
        yield "from __future__ import annotations"
        yield "from datetime import datetime"
        yield "from typing import Any, Literal, TypeAlias"
        yield "from . import _event"
        yield "from ._record import Record, Tagged"
        roots = [self.callable, self.schema["notifications"]["session.lifecycle"], {"$ref": "Decision"}]
        names = self.reachable([*roots, *(self.definitions[named(it)] for it in self.schema["events"].values())])
        params = {named(method["params"]) for method in self.callable.values()}
        objects = [it for it in names if self.definitions[it].get("type") == "object" or variants(self.definitions[it])]
        for name in objects:
            if variants(definition := self.definitions[name]):
                yield from self.tagged(name, definition)
            else:
                yield from self.record(name, definition, supplied={"sessionId"} if name in params else set())
        for name in names:
            if name not in objects:
                yield from self.alias(name)

    def options(self) -> Iterator[str]:
        yield '"""Session options and attachments, as the dictionaries that a program writes."""'
        yield "from __future__ import annotations"
        yield "from collections.abc import Awaitable, Callable"
        yield "from typing import Any, Literal, TypeAlias, TypedDict"
        yield "from .tokens import BearerTokenProvider"
        options = self.definitions["SessionOptions"]
        options = options | {
            "description": "The keyword arguments of a session that go to the runtime.",
            "properties": {name: it for name, it in options["properties"].items() if name not in DERIVED},
        }
        attachments = variants(self.definitions["Attachment"])
        names = self.reachable([options, attachments])
        definitions = {"RuntimeOptions": options} | {name: self.definitions[name] for name in names}
        yield from (f"from .protocol import {name}" for name, it in definitions.items() if "properties" not in it)
        for name, definition in definitions.items():
            if irregular_names(definition):
                yield f"{name}: TypeAlias = dict[str, Any]"
            elif "properties" in definition:
                yield from self.dictionary(name, definition, snake)
        for word, definition in attachments.items():
            # The Copilot SDK keeps the wire's keys in these.
            yield from self.dictionary(f"{pascal(word)}Attachment", definition, str)
        yield f"Attachment: TypeAlias = {' | '.join(f'{pascal(word)}Attachment' for word in attachments)}"

    def dictionary(self, name: str, definition: Schema, key: Callable[[str], str]) -> Iterator[str]:
        widened = dict(WIDENED.get(name, {}))
        yield f"class {name}(TypedDict, total=False):"
        yield from docstring(definition)
        for field, schema in definition["properties"].items():
            yield f"    {key(field)}: {widened.pop(field, None) or self.hint(schema)}"
            yield from docstring(schema)
        yield from (f"    {field}: {hint}" for field, hint in widened.items())

    def events(self) -> Iterator[str]:
        events = self.schema["events"]
        classes = {kind: pascal(kind.removeprefix("tenuto.")) + "Data" for kind in events}
        definitions = {kind: self.definitions[named(data)] for kind, data in events.items()}
        yield '"""The type and the data of each event."""'
        yield "from __future__ import annotations"
        yield "from datetime import datetime"
        yield "from enum import Enum"
        yield "from typing import Any, TypeAlias"
        yield "from ._record import Record"
        yield "from . import protocol"
        yield f"__all__ = {[*classes.values(), 'SessionEventData', 'SessionEventType', 'UnknownData']}"
        yield "class SessionEventType(str, Enum):"
        yield '    """Each member is equal to its text on the wire."""'
        yield from (f"    {snake(kind).upper()} = {kind!r}" for kind in [*events, "unknown"])
        yield "    def __str__(self) -> str: return self.value"
        for kind, definition in definitions.items():
            description = f"`{kind}`. {definition.get('description', '')}".strip()
            yield from self.record(classes[kind], definition | {"description": description}, set(), "protocol.")
        yield "class UnknownData(Record):"
        yield '    """The data of an event that is newer than this SDK."""'
        yield f"SessionEventData: TypeAlias = ({' | '.join(classes.values())} | UnknownData)"
        yield "DATA_CLASSES: dict[str, type[SessionEventData]] = {"
        yield from (f"    {kind!r}: {name}," for kind, name in classes.items())
        yield "}"

    def methods(self) -> Iterator[str]:
        yield '"""The protocol\'s methods, under their names in snake case."""'
        yield "from __future__ import annotations"
        yield "from . import protocol"
        yield "from ._namespace import Namespace"
        trees: Schema = {"Server": {}, "Session": {}}
        for name, method in self.callable.items():
            required = self.definitions[named(method["params"])].get("required", [])
            needs_session = "sessionId" in required or named(method["params"]) == "SessionOptions"
            is_scoped = needs_session and not name.startswith("sessions.")
            *groups, last = (name.removeprefix("session.") if is_scoped else name).split(".")
            tree = trees["Session" if is_scoped else "Server"]
            for group in groups:
                tree = tree.setdefault(group, {})
            tree[last] = list(self.method(snake(last), name, method, supplied={"sessionId"} if is_scoped else set()))
        for name, tree in trees.items():
            yield from namespace(name, tree)

    def method(self, function: str, name: str, method: Schema, supplied: set[str]) -> Iterator[str]:
        params = named(method["params"])
        is_optional = set(self.definitions[params].get("required", [])) <= supplied
        hint = f"protocol.{params} | None = None" if is_optional else f"protocol.{params}"
        result = f"protocol.{named(method['result'])}" if "$ref" in method["result"] else None
        call = f"await self._call({name!r}, params, timeout)"
        yield f"    async def {function}(self, params: {hint}, *, timeout: float | None = None) -> {result}:"
        yield from docstring(method, indent=8)
        if result and self.definitions[named(method["result"])].get("type") != "object":
            yield f"        word: {result} = {call}"
            yield "        return word"
        else:
            yield f"        return {result}.from_dict({call})" if result else f"        {call}"

    def tagged(self, name: str, definition: Schema) -> Iterator[str]:
        """The base has every variant's fields, so that they can be read with no narrowing. A subclass has its own."""
        tag, cases = tag_of(definition["oneOf"][0]), variants(definition)
        fields = {field: it for case in cases.values() for field, it in case["properties"].items()}
        merged = {
            "properties": fields | {tag: {"enum": list(cases)}} | definition.get("properties", {}),
            "required": [tag, *definition.get("required", [])],
        }
        yield from self.record(name, definition | merged, set(), base=f"Tagged, tag={tag!r}")
        for word, case in cases.items():
            own = {field: case["properties"][field] for field in case["required"]}
            yield from self.record(
                name + pascal(word), case | {"properties": own}, set(), base=f"{name}, word={word!r}"
            )

    def record(
        self, name: str, definition: Schema, supplied: set[str], prefix: str = "", base: str = "Record"
    ) -> Iterator[str]:
        fields = definition.get("properties", {})
        irregular = irregular_names(definition)
        yield f"class {name}({base}, wire_names={irregular}):" if irregular else f"class {name}({base}):"
        yield from docstring(definition) or ([] if fields else ["    pass"])
        for field, schema in fields.items():
            hint = self.hint(schema, prefix)
            if field not in definition.get("required", []) or field in supplied:
                hint = f"{optional(hint)} = None" if hint != "bool" else "bool = False"
            yield f"    {snake(field)}: {hint}"
            yield from docstring(schema)

    def alias(self, name: str) -> Iterator[str]:
        definition = self.definitions[name]
        words = [word for it in definition.get("oneOf", [definition]) for word in it.get("enum", [it.get("const")])]
        yield f"{name}: TypeAlias = {f'Literal{words}' if all(words) else self.hint(definition)}"
        yield from docstring(definition, indent=0)

    def hint(self, schema: Schema | bool, prefix: str = "") -> str:
        if isinstance(schema, bool) or not schema.keys() & {"$ref", "anyOf", "type", "enum"}:
            return "Any"
        if schema.keys() & {"const", "enum"}:
            return f"Literal{schema.get('enum') or [schema['const']]}"
        if "$ref" in schema:
            return "_event.SessionEvent" if named(schema) == "Event" else prefix + named(schema)
        if "anyOf" in schema:
            return " | ".join(self.hint(it, prefix) for it in schema["anyOf"])
        match schema["type"]:
            case list(kinds):
                return " | ".join(self.hint(schema | {"type": kind}, prefix) for kind in kinds)
            case "array":
                return f"list[{self.hint(schema['items'], prefix)}]"
            case "object":
                return f"dict[str, {self.hint(schema.get('additionalProperties', True), prefix)}]"
            case "string" if schema.get("format") == "date-time":
                return "datetime"
            case kind:
                return SCALARS[kind]

    def reachable(self, roots: object) -> list[str]:
        """The definitions that `roots` lead to, in the schema's order. The event's envelope is written by hand."""
        found, waiting = {"Event"}, [roots]
        while waiting:
            for name in set(re.findall(r'"\$ref": "(?:#/\$defs/)?(\w+)"', json.dumps(waiting.pop()))) - found:
                found.add(name)
                waiting.append(self.definitions[name])
        return [name for name in self.definitions if name in found - {"Event"}]


def namespace(name: str, tree: Schema) -> Iterator[str]:
    groups = {group: members for group, members in tree.items() if isinstance(members, dict)}
    yield f"class {name}Rpc(Namespace):"
    for member, lines in tree.items():
        if member in groups:
            inner = f"{name}{pascal(member)}Rpc"
            lines = ["    @property", f"    def {snake(member)}(self) -> {inner}: return {inner}(self._invoke)"]
        yield from lines
    for group, members in groups.items():
        yield from namespace(name + pascal(group), members)


def variants(definition: Schema) -> Schema:
    """The cases of a tagged union, by the word in their tag. Any other definition has none."""
    return {it["properties"][tag_of(it)]["const"]: it for it in definition.get("oneOf", []) if "properties" in it}


def tag_of(case: Schema) -> str:
    return next(str(field) for field, it in case["properties"].items() if isinstance(it, dict) and "const" in it)


def docstring(schema: Schema | bool, indent: int = 4) -> list[str]:
    if isinstance(schema, bool) or "description" not in schema:
        return []
    margin = " " * indent
    return textwrap.wrap(f'"""{schema["description"]}"""', 120, initial_indent=margin, subsequent_indent=margin)


def irregular_names(definition: Schema) -> dict[str, str]:
    """The fields whose name on the wire does not follow from their name in Python."""
    return {snake(field): field for field in definition.get("properties", {}) if camel(snake(field)) != field}


def optional(hint: str) -> str:
    return hint if hint == "Any" or hint.endswith("None") else f"{hint} | None"


def named(reference: Schema) -> str:
    return str(reference["$ref"]).rpartition("/")[2]


def snake(name: str) -> str:
    name = re.sub("(?=[A-Z])", "_", name).replace(".", "_").replace("-", "_").lower()
    return f"{name}_" if keyword.iskeyword(name) else name


def pascal(name: str) -> str:
    return snake(name).title().replace("_", "")


def camel(name: str) -> str:
    return name[0] + pascal(name)[1:]


def tidy(path: Path, text: str) -> str:
    for step in (["format"], ["check", "--fix-only", "--quiet"], ["format"]):
        command = [sys.executable, "-m", "ruff", *step, "--stdin-filename", str(path)]
        text = subprocess.run(command, input=text, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout
    return text


if __name__ == "__main__":
    main()
