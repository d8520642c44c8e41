"""Bearer tokens that a program fetches for its providers, one for each request."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import TypeAlias, TypedDict

__all__ = ["BearerTokenProvider", "ProviderTokenArgs"]


class ProviderTokenArgs(TypedDict):
    """What a provider's `bearer_token_provider` is called with."""

    provider_name: str
    """The name of one of the session's `providers`, or `default` for its `provider`."""
    session_id: str


BearerTokenProvider: TypeAlias = Callable[[ProviderTokenArgs], str | Awaitable[str]]
