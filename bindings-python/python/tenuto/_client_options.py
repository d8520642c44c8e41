"""From a client's keyword arguments to the bridge's target."""

from __future__ import annotations

import os
import warnings
from collections.abc import Awaitable, Callable, Mapping
from typing import Literal, TypedDict

from ._link import Json, milliseconds, present
from ._suggestion import suggestion
from .connection import (
    ChildProcessRuntimeConnection,
    RuntimeConnection,
    StrPath,
    TcpRuntimeConnection,
    UriRuntimeConnection,
    runtime_path,
)
from .errors import InvalidRequestError, UnsupportedError
from .protocol import ModelInfo


class ClientOptions(TypedDict, total=False):
    """The keyword arguments of a client."""

    connection: RuntimeConnection | None
    """`RuntimeConnection.for_stdio()` unless given."""
    name: str | None
    """Recorded with every answer that this client gives."""
    base_directory: StrPath | None
    """The state folder."""
    config: StrPath | None
    """A `tenuto.toml` other than the one in the state folder."""
    working_directory: StrPath | None
    env: Mapping[str, str] | None
    """The runtime's whole environment, in place of this process's."""
    log_level: Literal["none", "error", "warning", "info", "debug", "all"] | None
    session_idle_timeout_seconds: int | None
    github_token: str | None
    """The credential for the endpoint in COPILOT_API_URL."""
    on_list_models: Callable[[], list[ModelInfo] | Awaitable[list[ModelInfo]]] | None
    """Answers `list_models` in place of the runtime."""


_FLAGS = {"log_level": "--log-level", "session_idle_timeout_seconds": "--session-idle-timeout"}
_LAUNCH_ONLY = ("base_directory", "config", "github_token")
_TOKEN_VARIABLE = "COPILOT_SDK_AUTH_TOKEN"

# The Copilot SDK takes these too. To ignore the first would send data where the program said that it must not go.
_REFUSED = ("entra", "request_handler", "session_fs")
_SATISFIED = ("client_info", "mode", "use_logged_in_user")
_IGNORED = (
    "builtin_plugin_directories",
    "extension_launch_provider",
    "installation_confirmation_handler",
    "on_github_telemetry",
    "telemetry",
)


def check_options(options: ClientOptions) -> None:
    known = ClientOptions.__annotations__
    for name, value in options.items():
        if name not in (*known, *_REFUSED, *_SATISFIED, *_IGNORED):
            raise TypeError(f"`{name}` is not a client option.{suggestion(name, known)}")
        if value is None:
            continue
        if name in _REFUSED:
            raise UnsupportedError(f"Tenuto does not support `{name}`. Leave it out.", "unsupported", {"option": name})
        if name in _IGNORED:
            warnings.warn(f"Tenuto ignores the option `{name}`.", stacklevel=3)
        if name in _LAUNCH_ONLY and isinstance(options.get("connection"), UriRuntimeConnection):
            message = f"`{name}` has no effect on a runtime that is already running. Set it where that is launched."
            raise InvalidRequestError(message, "invalid_params")
    if not isinstance(options.get("connection"), ChildProcessRuntimeConnection | UriRuntimeConnection | None):
        raise TypeError("`connection` must come from RuntimeConnection.for_stdio, for_tcp or for_uri.")


def target(options: ClientOptions) -> Json:
    connection, name = options.get("connection") or RuntimeConnection.for_stdio(), options.get("name")
    if isinstance(connection, UriRuntimeConnection):
        patience = milliseconds(connection.reconnect_timeout)
        return {
            "connect": present(
                address=connection.url, token=connection.connection_token, reconnectMs=patience, name=name
            )
        }

    assert isinstance(connection, ChildProcessRuntimeConnection)
    whole_env = options.get("env") if connection.env is None else connection.env
    env, args = dict(whole_env or {}), list(connection.args)
    args += (f"{flag}={value}" for key, flag in _FLAGS.items() if (value := options.get(key)) is not None)
    if config := options.get("config"):
        args += ["--config", os.path.abspath(config)]
    if token := options.get("github_token"):
        env[_TOKEN_VARIABLE] = token
        args += ["--auth-token-env", _TOKEN_VARIABLE]
    transport: Json = {"type": "stdio"}
    if isinstance(connection, TcpRuntimeConnection):
        transport = present(type="tcp", port=connection.port, token=connection.connection_token)
    executable, home = os.fspath(connection.path or runtime_path()), options.get("base_directory")
    launch = present(
        # A relative path means what it does here, whatever the runtime's working directory. A bare name is on PATH.
        executable=os.path.abspath(executable) if os.path.dirname(executable) else executable,
        home=os.path.abspath(home) if home else None,
        args=args,
        env=env,
        clearEnv=whole_env is not None,
        cwd=options.get("working_directory"),
        transport=transport,
        name=name,
    )
    return {"launch": launch}
