"""Typed views of the wire's JSON. A field is decoded when it is first read."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping
from datetime import datetime
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Any, ClassVar, Union, get_args, get_origin, get_type_hints

if TYPE_CHECKING:
    from typing_extensions import Self, dataclass_transform
else:

    def dataclass_transform(**_):
        return lambda cls: cls


Decoder = Callable[[Any], Any]
_REQUIRED: Any = object()


@dataclass_transform(kw_only_default=True)
class Record:
    """An object of the protocol. Its attributes are the wire's fields in snake case, and `raw` is the JSON itself."""

    _fields: ClassVar[Mapping[str, _Field]] = {}
    raw: dict[str, Any]

    def __init_subclass__(cls, wire_names: Mapping[str, str] | None = None) -> None:
        super().__init_subclass__()
        own = {
            name: _Field(cls, name, (wire_names or {}).get(name) or camel(name))
            for name in inspect.get_annotations(cls)
            if not name.startswith("_")
        }
        for name, field in own.items():
            setattr(cls, name, field)
        cls._fields = {**cls._fields, **own}

    def __init__(self, **fields: Any) -> None:
        if unknown := fields.keys() - self._fields.keys():
            raise TypeError(f"{type(self).__name__} has no field `{min(unknown)}`. It has: {', '.join(self._fields)}.")
        self.__dict__["raw"] = {}
        for name, field in self._fields.items():
            if name in fields:
                setattr(self, name, fields[name])
            elif field.default is _REQUIRED:
                raise TypeError(f"{type(self).__name__} needs `{name}`.")

    @classmethod
    def from_dict(cls, raw: dict[str, Any]) -> Self:
        record = object.__new__(cls)
        record.__dict__["raw"] = raw
        return record

    def to_dict(self) -> dict[str, Any]:
        return self.raw

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self.raw == other.raw

    def __repr__(self) -> str:
        present = (name for name, field in self._fields.items() if self.raw.get(field.wire_name) is not None)
        return f"{type(self).__name__}({', '.join(f'{name}={getattr(self, name)!r}' for name in present)})"

    # A type checker that saw these would accept any misspelt attribute.
    if not TYPE_CHECKING:

        def __getattr__(self, name):
            """Reaches the fields that are newer than this SDK."""
            try:
                return self.__dict__["raw"][name if name.startswith("_") else camel(name)]
            except KeyError:
                raise AttributeError(f"{type(self).__name__} has no field `{name}`.", name=name, obj=self) from None

        def __setattr__(self, name, value):
            if name not in self._fields:
                raise AttributeError(f"{type(self).__name__} has no field `{name}`.", name=name, obj=self)
            self.raw[self._fields[name].wire_name] = _to_wire(value)
            self.__dict__.pop(name, None)


class Tagged(Record):
    """A record whose tag picks one of its subclasses. With a tag that is newer than this SDK, it is the base."""

    _tag: ClassVar[str]
    _variants: ClassVar[dict[object, Any]]

    def __init_subclass__(
        cls, wire_names: Mapping[str, str] | None = None, tag: str | None = None, word: str | None = None
    ) -> None:
        super().__init_subclass__(wire_names)
        if tag:
            cls._tag, cls._variants = tag, {}
        elif word:
            cls._variants[word] = cls

    @classmethod
    def from_dict(cls, raw: dict[str, Any]) -> Self:
        record: Self = object.__new__(cls._variants.get(raw.get(cls._tag), cls))
        record.__dict__["raw"] = raw
        return record


class _Field:
    """Leaves its value in the instance's dictionary, where later reads find it without coming here."""

    def __init__(self, owner: type[Record], name: str, wire_name: str) -> None:
        self.owner, self.name, self.wire_name = owner, name, wire_name
        self.default = vars(owner).get(name, _REQUIRED)

    @functools.cached_property
    def decode(self) -> Decoder | None:
        return _decoder(hints_of(self.owner)[self.name])

    def __get__(self, record: Record | None, owner: type) -> Any:
        if record is None:
            return self
        value = record.raw.get(self.wire_name)
        if value is None:
            return None if self.default is _REQUIRED else self.default
        if self.decode:
            value = self.decode(value)
        record.__dict__[self.name] = value
        return value


hints_of: Callable[[type], dict[str, Any]] = functools.cache(get_type_hints)


def camel(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word[:1].upper() + word[1:] for word in rest)


def alternatives(hint: Any) -> tuple[Any, ...]:
    """What a hint allows besides `None`."""
    is_union = get_origin(hint) in (Union, UnionType)
    return tuple(it for it in get_args(hint) if it is not NoneType) if is_union else (hint,)


def parse_time(text: str) -> datetime:
    # Python 3.10 does not read the letter.
    return datetime.fromisoformat(text.replace("Z", "+00:00"))


def _decoder(hint: Any) -> Decoder | None:
    return next(filter(None, map(_decoder_of_one, alternatives(hint))), None)


def _decoder_of_one(hint: Any) -> Decoder | None:
    if hint is datetime:
        return parse_time
    if hasattr(hint, "from_dict"):
        return lambda value: hint.from_dict(value) if isinstance(value, dict) else value
    if get_origin(hint) is list and (item := _decoder(get_args(hint)[0])):
        return lambda values: [item(value) for value in values]
    if get_origin(hint) is dict and (entry := _decoder(get_args(hint)[1])):
        return lambda values: {key: entry(value) for key, value in values.items()}
    return None


def _to_wire(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_to_wire(item) for item in value]
    if isinstance(value, dict):
        return {key: _to_wire(item) for key, item in value.items()}
    if isinstance(value, datetime):
        return value.isoformat()
    return value.to_dict() if isinstance(value, Record) else value
