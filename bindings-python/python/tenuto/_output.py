"""Structured output: from a type to the schema that the runtime enforces, and from the reply to a value."""

import json
from collections.abc import Mapping
from typing import Any, TypeVar, cast

from ._shapes import Mismatch, whole
from .errors import InvalidOutputError

T = TypeVar("T")


def response_format(wanted: Any) -> dict[str, Any]:
    try:
        schema = wanted if isinstance(wanted, Mapping) else whole(wanted).schema
    except TypeError as error:
        raise TypeError(f"The reply's type cannot be described: {error}.") from None
    return {"type": "json_schema", "jsonSchema": {"name": "response", "schema": schema}}


def read_output(output: type[T], text: str, details: Mapping[str, Any]) -> T:
    """The runtime has checked the schema, but a type's own validators may ask for more."""
    try:
        return cast(T, whole(output).read(json.loads(text)))
    except (json.JSONDecodeError, Mismatch) as faults:
        message = f"The reply is no valid {getattr(output, '__name__', output)}. Tell the model why, and ask again."
        raise InvalidOutputError(f"{message}\n{faults}", "invalid_output", details) from None
