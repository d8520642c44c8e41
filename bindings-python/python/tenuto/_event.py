"""The envelope that every event has."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING, Any
from uuid import UUID

from ._event_types import DATA_CLASSES, AssistantMessageData, SessionEventData, SessionEventType, UnknownData
from ._record import parse_time

if TYPE_CHECKING:
    from typing_extensions import Self

_KINDS = {kind: (SessionEventType(kind), data) for kind, data in DATA_CLASSES.items()}
_UNKNOWN = (SessionEventType.UNKNOWN, UnknownData)


class SessionEvent:
    """One entry of a session's log, or one passing notice. Match on the class of `data`, or compare `type`."""

    __slots__ = ("data", "raw", "type")
    __match_args__ = ("data",)

    type: SessionEventType
    data: SessionEventData
    raw: dict[str, Any]

    def __init__(self, raw: dict[str, Any]) -> None:
        self.raw = raw
        self.type, data = _KINDS.get(raw["type"], _UNKNOWN)
        self.data = data.from_dict(raw["data"])

    @classmethod
    def from_dict(cls, raw: dict[str, Any]) -> Self:
        return cls(raw)

    def to_dict(self) -> dict[str, Any]:
        return self.raw

    @property
    def raw_type(self) -> str:
        """The type as the runtime sent it, which differs from `type` only if that is `UNKNOWN`."""
        return str(self.raw["type"])

    @property
    def id(self) -> UUID:
        return UUID(self.raw["id"])

    @property
    def parent_id(self) -> UUID | None:
        """The stored event before this one."""
        parent = self.raw.get("parentId")
        return UUID(parent) if parent else None

    @property
    def timestamp(self) -> datetime:
        return parse_time(self.raw["timestamp"])

    @property
    def seq(self) -> int | None:
        """The position in the log, from 1. An ephemeral event has none."""
        return self.raw.get("seq")

    @property
    def ephemeral(self) -> bool:
        return bool(self.raw.get("ephemeral"))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SessionEvent) and self.raw == other.raw

    def __hash__(self) -> int:
        return hash(self.raw["id"])

    def __repr__(self) -> str:
        return f"SessionEvent({self.raw_type!r}, seq={self.seq}, data={self.data!r})"


class AssistantMessageEvent(SessionEvent):
    """An event that is known to be an `assistant.message`."""

    __slots__ = ()
    data: AssistantMessageData
