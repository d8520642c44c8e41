"""From a message's keyword arguments to the params of `session.send`, and from its result to an id."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from ._link import Json
from ._output import response_format
from ._record import camel
from ._session_options import to_wire
from ._suggestion import suggestion
from .options import Attachment, FileAttachment
from .protocol import AgentMode, SendMode


class SendOptions(TypedDict, total=False):
    mode: SendMode | None
    """`immediate` joins the current run before its next model call. `enqueue`, the default, waits for it to end."""
    idempotency_key: str | None
    """A second message with the same key and prompt adds nothing, and stands for the first."""
    context: str | None
    """Given to the model with the prompt, and left out of the transcript."""
    display_prompt: str | None
    agent_mode: AgentMode | None
    source: str | None
    request_headers: Mapping[str, str] | None
    """Sent with this run's model requests, and never stored."""
    attachments: Sequence[Attachment] | None
    """Files, directories, selections and blobs. A relative path starts at the session's working directory."""
    response_schema: Mapping[str, Any] | type | None
    """The final reply must be JSON that fits this JSON Schema, or this type's."""
    traceparent: str | None
    """W3C Trace Context, which the run's spans continue."""
    tracestate: str | None


class MessageId(str):
    """The id of a stored message."""

    already_present = False
    """Its idempotency key was known, so this is the id of the earlier message."""
    message_count_before: int | None = None
    """How many messages the transcript had when this one was stored."""


def send_params(session_id: str, prompt: str, options: SendOptions) -> Json:
    params: Json = {"sessionId": session_id, "prompt": prompt}
    for name, value in options.items():
        if name not in SendOptions.__annotations__:
            raise TypeError(f"`{name}` is not an option of a message.{suggestion(name, SendOptions.__annotations__)}")
        if name == "response_schema":
            params["responseFormat"] = None if value is None else response_format(value)
        elif name == "attachments":
            # Only the keys are converted, and every kind's are converted alike.
            params[name] = to_wire(value, list[FileAttachment], name)
        else:
            params[camel(name)] = value
    return params


def id_of(sent: Json) -> MessageId:
    message_id = MessageId(sent["messageId"])
    message_id.already_present = sent["alreadyPresent"]
    message_id.message_count_before = sent.get("messageCountBefore")
    return message_id
