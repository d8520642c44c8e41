"""Turns what a tool returns into its answer."""

import dataclasses
import json
import os
from collections.abc import Mapping, Set
from datetime import date, time
from enum import Enum
from numbers import Number
from typing import Any
from uuid import UUID

from .protocol import ToolResult


def tool_answer(result: object) -> str | dict[str, Any]:
    if isinstance(result, ToolResult):
        return result.raw
    if isinstance(result, str):
        return result
    return "" if result is None else json.dumps(result, default=to_json, ensure_ascii=False)


def to_json(value: Any) -> object:
    """For `json.dumps`: a value that it does not know, as one that it may."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    match value:
        case Enum():
            return value.value
        case date() | time():
            return value.isoformat()
        case UUID() | Number() | os.PathLike():
            return str(value)
        case Mapping():
            return dict(value)
        case Set():
            return list(value)
    raise TypeError(f"A {type(value).__name__} cannot be written as JSON. Return text, or plain data.")
