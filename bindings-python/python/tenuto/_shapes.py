"""From a type hint to a JSON Schema, and to a reader that checks a value and builds the hinted type from it."""

from __future__ import annotations

import dataclasses
import json
import sys
from collections import abc
from collections.abc import Callable, Iterable
from datetime import date, datetime, time
from enum import Enum
from pathlib import PurePath
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints
from uuid import UUID

from ._record import parse_time
from ._results import to_json

Json = dict[str, Any]
Reader = Callable[[Any], Any]

MISSING: Any = dataclasses.MISSING
_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null"}
_FORMATS: dict[Any, tuple[str, Reader]] = {
    datetime: ("date-time", parse_time),
    date: ("date", date.fromisoformat),
    time: ("time", time.fromisoformat),
    UUID: ("uuid", UUID),
}
_COLLECTIONS: dict[Any, Reader] = {
    **dict.fromkeys((list, abc.Sequence, abc.MutableSequence, abc.Collection, abc.Iterable), list),
    **{set: set, abc.Set: set, frozenset: frozenset, tuple: tuple},
}


class Shape(NamedTuple):
    schema: Json
    read: Reader


class Field(NamedTuple):
    name: str
    hint: Any
    is_required: bool
    default: Any = MISSING
    description: str | None = None


class Mismatch(Exception):
    """Each fault is the path to a value, and what is wrong with it."""

    def __init__(self, *faults: tuple[tuple[object, ...], str]) -> None:
        self.faults = faults

    def __str__(self) -> str:
        return "\n".join(f"{'.'.join(map(str, path))}: {fault}" if path else fault for path, fault in self.faults)


class Shapes:
    """The shapes of one tool, which share their definitions."""

    def __init__(self) -> None:
        self.definitions: Json = {}
        self._classes: dict[type, Shape] = {}
        self._unfinished: set[type] = set()
        self._recursive: set[type] = set()

    def of(self, hint: Any) -> Shape:
        origin, arguments = get_origin(hint) or hint, get_args(hint)
        if hint is Any or hint is object:
            return Shape({}, lambda value: value)
        if origin is Annotated:
            return self._annotated(hint)
        if hasattr(hint, "__get_pydantic_core_schema__") or hasattr(hint, "__pydantic_validator__"):
            return self._by_pydantic(hint)
        if hasattr(hint, "__supertype__") or type(hint).__name__ == "TypeAliasType":
            return self.of(getattr(hint, "__supertype__", None) or hint.__value__)
        if getattr(origin, "_name", None) in ("Required", "NotRequired", "ReadOnly"):
            return self.of(arguments[0])
        if origin in (Union, UnionType):
            return _union([self.of(it) for it in arguments])
        if origin is Literal:
            return _choice(arguments)
        if hint is None or hint in _SCALARS:
            return _scalar(hint or NoneType)
        if hint in _FORMATS:
            return _from_text(*_FORMATS[hint])
        if origin is tuple and arguments and arguments[-1] is not ...:
            return _tuple([self.of(it) for it in arguments])
        if origin in _COLLECTIONS:
            return _array(self.of(arguments[0] if arguments else Any), _COLLECTIONS[origin])
        if origin in (dict, abc.Mapping, abc.MutableMapping) and arguments[:1] in ((), (str,)):
            return _mapping(self.of(arguments[1] if arguments else Any))
        if isinstance(hint, type) and not arguments:
            if issubclass(hint, Enum):
                return _choice(hint)
            if issubclass(hint, PurePath):
                return _from_text("path", hint)
            if dataclasses.is_dataclass(hint) or hasattr(hint, "__required_keys__"):
                return self._class(hint)
        if getattr(hint, "__module__", None) == "decimal":
            return _from_text("decimal", hint)
        raise TypeError(f"{hint!r} has no JSON Schema. Use plain data, a dataclass, a TypedDict or a pydantic model")

    def object(self, fields: Iterable[Field], build: Reader = dict) -> Shape:
        """`build` gets a dictionary of the fields that were given."""
        shapes, properties, required = {}, {}, []
        for field in fields:
            try:
                shapes[field.name] = shape = self.of(field.hint)
            except TypeError as error:
                raise TypeError(f"`{field.name}`: {error}") from None
            about = {"description": field.description} if field.description else {}
            properties[field.name] = shape.schema | about | _default(field.default)
            required += [field.name] if field.is_required else []

        def read(value: Any) -> Any:
            _expect(isinstance(value, dict), "an object", value)
            readers = {name: shapes[name].read if name in shapes else _refuse("is not known") for name in value}
            readers |= {name: _refuse("is required") for name in required if name not in value}
            parts = _read_parts((name, reader, value.get(name)) for name, reader in readers.items())
            return _build(build, dict(zip(readers, parts, strict=True)))

        schema = {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
        return Shape(schema, read)

    def _annotated(self, hint: Any) -> Shape:
        inner, *notes = get_args(hint)
        is_constrained = any(type(note).__module__.startswith(("pydantic", "annotated_types")) for note in notes)
        shape = self._by_pydantic(hint) if is_constrained else self.of(inner)
        texts = [note for note in notes if isinstance(note, str)]
        return Shape(shape.schema | {"description": texts[-1]}, shape.read) if texts else shape

    def _class(self, cls: type) -> Shape:
        """A class is written in place, unless it contains itself."""
        reference = Shape({"$ref": f"#/$defs/{cls.__name__}"}, lambda value: self._classes[cls].read(value))
        if cls in self._unfinished:
            self._recursive.add(cls)
            return reference
        if cls not in self._classes:
            self._unfinished.add(cls)
            self._classes[cls] = self.object(_fields_of(cls), lambda fields: cls(**fields))
            self._unfinished.remove(cls)
        if cls in self._recursive:
            self._define({cls.__name__: self._classes[cls].schema})
        return self._classes[cls]

    def _by_pydantic(self, hint: Any) -> Shape:
        pydantic = sys.modules.get("pydantic")
        if not pydantic:
            raise TypeError(f"only pydantic can check {hint!r}. Import it first")
        adapter = pydantic.TypeAdapter(hint)
        schema = adapter.json_schema()
        self._define(schema.pop("$defs", {}))

        def read(value: Any) -> Any:
            try:
                # A strict model takes dates and the like from JSON, but not from Python's strings.
                return adapter.validate_json(json.dumps(value))
            except pydantic.ValidationError as error:
                raise Mismatch(*((fault["loc"], fault["msg"]) for fault in error.errors())) from None

        is_recursive = schema.keys() == {"$ref"}
        return Shape(self.definitions[schema["$ref"].rpartition("/")[2]] if is_recursive else schema, read)

    def _define(self, definitions: Json) -> None:
        for name, schema in definitions.items():
            if self.definitions.setdefault(name, schema) != schema:
                raise TypeError(f"two different classes are named {name}. Rename one")


def whole(hint: Any) -> Shape:
    """The shape of a hint that stands alone."""
    shapes = Shapes()
    return with_definitions(shapes.of(hint), shapes)


def with_definitions(shape: Shape, shapes: Shapes) -> Shape:
    return Shape(shape.schema | {"$defs": shapes.definitions}, shape.read) if shapes.definitions else shape


def _fields_of(cls: Any) -> Iterable[Field]:
    hints = get_type_hints(cls, localns={cls.__name__: cls}, include_extras=True)
    if dataclasses.is_dataclass(cls):
        for field in filter(lambda field: field.init, dataclasses.fields(cls)):
            is_required = field.default is MISSING and field.default_factory is MISSING
            yield Field(field.name, hints[field.name], is_required, field.default)
    else:
        for name, hint in hints.items():
            # Where annotations are postponed, `__required_keys__` misses these two markers.
            marker = getattr(get_origin(hint), "_name", None)
            yield Field(name, hint, marker == "Required" or (marker != "NotRequired" and name in cls.__required_keys__))


def _scalar(kind: type) -> Shape:
    def read(value: Any) -> Any:
        if (kind is float and type(value) is int) or (kind is int and type(value) is float and value.is_integer()):
            return _build(kind, value)
        _expect(type(value) is kind, f"of type {_SCALARS[kind]}", value)
        return value

    return Shape({"type": _SCALARS[kind]}, read)


def _from_text(name: str, parse: Reader) -> Shape:
    def read(value: Any) -> Any:
        _expect(isinstance(value, str), f"a {name} as a string", value)
        try:
            return parse(value)
        except (ValueError, ArithmeticError):
            raise _unexpected(f"a {name}", value) from None

    return Shape({"type": "string", "format": name}, read)


def _choice(choices: Iterable[Any]) -> Shape:
    pairs = [(choice.value if isinstance(choice, Enum) else choice, choice) for choice in choices]
    values = [value for value, _ in pairs]

    def read(value: Any) -> Any:
        for known, choice in pairs:
            if type(known) is type(value) and known == value:
                return choice
        raise _unexpected(f"one of {json.dumps(values)}", value)

    kinds = {_SCALARS.get(type(value)) for value in values}
    if None in kinds:
        raise TypeError(f"{values!r} are not all JSON scalars. Use text or numbers")
    return Shape({"enum": values} | ({"type": kinds.pop()} if len(kinds) == 1 else {}), read)


def _union(shapes: list[Shape]) -> Shape:
    def read(value: Any) -> Any:
        mismatches = []
        # An exact type goes first, so that `float | int` leaves 1 an int.
        for shape in sorted(shapes, key=lambda shape: shape.schema.get("type") != _SCALARS.get(type(value), "")):
            try:
                return shape.read(value)
            except Mismatch as mismatch:
                mismatches += [mismatch] if shape.schema.get("type") != "null" else []
        raise mismatches[0] if len(mismatches) == 1 else Mismatch(((), "; or ".join(map(str, mismatches))))

    return Shape({"anyOf": [shape.schema for shape in shapes]}, read)


def _array(item: Shape, build: Reader) -> Shape:
    def read(value: Any) -> Any:
        _expect(isinstance(value, list), "an array", value)
        return _build(build, _read_parts((index, item.read, it) for index, it in enumerate(value)))

    return Shape({"type": "array", "items": item.schema}, read)


def _tuple(items: list[Shape]) -> Shape:
    count = len(items)

    def read(value: Any) -> Any:
        _expect(isinstance(value, list) and len(value) == count, f"an array of {count}", value)
        return tuple(_read_parts((index, item.read, value[index]) for index, item in enumerate(items)))

    schemas = [item.schema for item in items]
    # Some providers refuse an array that has no `items`.
    schema = {"type": "array", "prefixItems": schemas, "items": {"anyOf": schemas}}
    return Shape(schema | {"minItems": count, "maxItems": count}, read)


def _mapping(item: Shape) -> Shape:
    def read(value: Any) -> Any:
        _expect(isinstance(value, dict), "an object", value)
        return dict(zip(value, _read_parts((key, item.read, it) for key, it in value.items()), strict=True))

    return Shape({"type": "object", "additionalProperties": item.schema}, read)


def _read_parts(parts: Iterable[tuple[object, Reader, Any]]) -> list[Any]:
    """Reports every fault at once, so that the model needs only one more try."""
    values, faults = [], []
    for key, read, value in parts:
        try:
            values.append(read(value))
        except Mismatch as mismatch:
            faults += [((key, *path), fault) for path, fault in mismatch.faults]
    if faults:
        raise Mismatch(*faults)
    return values


def _build(build: Reader, parts: Any) -> Any:
    """A dataclass may check its fields, a set its items, and a float its size."""
    try:
        return build(parts)
    except (ValueError, TypeError, OverflowError) as error:
        raise Mismatch(((), str(error))) from None


def _default(default: Any) -> Json:
    try:
        return {"default": json.loads(json.dumps(default, default=to_json, allow_nan=False))}
    except (TypeError, ValueError):
        return {}


def _refuse(fault: str) -> Reader:
    def read(_: Any) -> Any:
        raise Mismatch(((), fault))

    return read


def _expect(holds: bool, wanted: str, value: Any) -> None:
    if not holds:
        raise _unexpected(wanted, value)


def _unexpected(wanted: str, value: Any) -> Mismatch:
    return Mismatch(((), f"must be {wanted}, not {json.dumps(value, ensure_ascii=False):.80}"))
