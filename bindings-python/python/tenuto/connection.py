"""How a client reaches its runtime."""

from __future__ import annotations

import dataclasses
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

__all__ = [
    "ChildProcessRuntimeConnection",
    "RuntimeConnection",
    "StdioRuntimeConnection",
    "TcpRuntimeConnection",
    "UriRuntimeConnection",
    "runtime_path",
]

StrPath: TypeAlias = str | os.PathLike[str]


def runtime_path() -> Path:
    """The executable that a client launches: the one in TENUTO_BIN if that is set, else the one in this package."""
    bundled = Path(__file__).parent / "bin" / ("tenuto.exe" if sys.platform == "win32" else "tenuto")
    return Path(os.environ.get("TENUTO_BIN") or bundled)


class RuntimeConnection:
    @staticmethod
    def for_stdio(*, path: StrPath | None = None, args: Sequence[str] = ()) -> StdioRuntimeConnection:
        """Launches a runtime that only this client can reach."""
        return StdioRuntimeConnection(path, args)

    @staticmethod
    def for_tcp(
        *, port: int = 0, connection_token: str | None = None, path: StrPath | None = None, args: Sequence[str] = ()
    ) -> TcpRuntimeConnection:
        """Launches a runtime on loopback, which others can join with the client's `address` and `token`."""
        return TcpRuntimeConnection(path, args, port=port, connection_token=connection_token)

    @staticmethod
    def for_uri(
        url: str, *, connection_token: str | None = None, reconnect_timeout: float | None = None
    ) -> UriRuntimeConnection:
        """Connects to a running runtime, and again whenever the connection drops.

        With `reconnect_timeout`, the client closes once the runtime has been away for that many seconds.
        """
        return UriRuntimeConnection(url, connection_token, reconnect_timeout)


@dataclasses.dataclass
class ChildProcessRuntimeConnection(RuntimeConnection):
    path: StrPath | None = None
    args: Sequence[str] = ()
    env: Mapping[str, str] | None = dataclasses.field(default=None, repr=False)


class StdioRuntimeConnection(ChildProcessRuntimeConnection):
    pass


@dataclasses.dataclass
class TcpRuntimeConnection(ChildProcessRuntimeConnection):
    port: int = 0
    connection_token: str | None = dataclasses.field(default=None, repr=False)


@dataclasses.dataclass
class UriRuntimeConnection(RuntimeConnection):
    url: str
    connection_token: str | None = dataclasses.field(default=None, repr=False)
    reconnect_timeout: float | None = None
