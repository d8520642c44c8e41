"""Seats: lasting addresses for agents, and the mail between them."""

from __future__ import annotations

import builtins
from collections.abc import Callable
from typing import Any

from ._link import Link, present
from .protocol import Identity, Mail, MailSent, Seat, SeatList

__all__ = ["Seats"]


class Seats:
    """A client's `seats`. A seat is a workspace and a label, and each workspace in `tenuto.toml` has a `lead`."""

    def __init__(self, link: Callable[[], Link]) -> None:
        self._link = link

    async def list(self, workspace: str | None = None) -> builtins.list[Seat]:
        """The leads, in the order of `tenuto.toml`, and then the workers, oldest first."""
        return SeatList.from_dict(await self._call("list", workspace=workspace)).seats

    async def whoami(self, session_id: str) -> Seat | None:
        """A session's seat, if it ever had one."""
        return Identity.from_dict(await self._call("whoami", sessionId=session_id)).seat

    async def send(
        self,
        workspace: str,
        label: str,
        message: str,
        *,
        session_id: str | None = None,
        idempotency_key: str | None = None,
        confirm: bool = False,
    ) -> MailSent:
        """Stores mail and wakes the seat. It is from the seat of `session_id`, if given, which gets any reply.

        With `confirm`, it also waits until the seat's session has taken the message.
        """
        options = present(sessionId=session_id, idempotencyKey=idempotency_key, confirm=confirm)
        params = {"workspace": workspace, "label": label, "message": message, **options}
        return MailSent.from_dict(await self._link().call("tenuto.seats.send", params))

    async def mail(
        self, workspace: str | None = None, label: str | None = None, *, limit: int | None = None
    ) -> builtins.list[Mail]:
        """The mail to any seat, to a workspace or to one seat, the newest first, whatever became of it."""
        found = await self._link().all_pages("tenuto.seats.mail", present(workspace=workspace, label=label), limit)
        return [Mail.from_dict(it) for it in found]

    async def spawn(self, workspace: str, label: str, charter: str, *, kick: str | None = None) -> Seat:
        """Starts a worker. Its `charter` goes into its system message, and `kick` is its first mail."""
        return Seat.from_dict(await self._call("spawn", workspace=workspace, label=label, charter=charter, kick=kick))

    async def update(self, workspace: str, label: str, charter: str) -> None:
        """Gives a worker a new charter, from its next turn on."""
        await self._call("update", workspace=workspace, label=label, charter=charter)

    async def despawn(self, workspace: str, label: str) -> None:
        """Aborts the seat's run and frees the seat. Its session is kept."""
        await self._call("despawn", workspace=workspace, label=label)

    async def _call(self, verb: str, **params: Any) -> Any:
        # A `None` is sent as it is, since an absent label would mean the lead.
        return await self._link().call(f"tenuto.seats.{verb}", params)
