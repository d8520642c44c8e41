"""Reading a paged list to its end."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ._link import Link, present
from .errors import InvalidRequestError
from .protocol import OpenRequest


async def all_pages(
    link: Link, method: str, params: Mapping[str, Any], field: str, limit: int | None = None
) -> list[Any]:
    if limit is not None and limit < 1:
        raise InvalidRequestError(f"`limit` is {limit}. Give 1 or more, or leave it out.", "invalid_params")
    page = await link.call(method, params)
    items = list(page[field])
    while (cursor := page.get("cursor")) and (limit is None or len(items) < limit):
        page = await link.call(method, {**params, "cursor": cursor})
        items += page[field]
    return items[:limit]


async def open_requests(link: Link, session_id: str | None = None) -> list[OpenRequest]:
    found = await all_pages(link, "tenuto.requests.list", present(sessionId=session_id), "requests")
    return [OpenRequest.from_dict(it) for it in found]
