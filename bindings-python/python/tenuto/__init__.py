"""The Python SDK for Tenuto, an agent runtime that can be stopped at any instant. Start at `TenutoClient`."""

from . import _native
from ._define import FunctionTool, define_tool, tool
from ._event import SessionEvent
from ._event_types import SessionEventType
from .blocking import BlockingClient, BlockingSession, BlockingThread
from .client import ClientOptions, SessionListFilter, TenutoClient
from .connection import (
    RuntimeConnection,
    StdioRuntimeConnection,
    TcpRuntimeConnection,
    UriRuntimeConnection,
    runtime_path,
)
from .errors import (
    AccessError,
    AuthenticationError,
    ConnectionLostError,
    DispatchFailedError,
    ForkedError,
    IdempotencyConflictError,
    InvalidRequestError,
    LaunchError,
    ModelError,
    SeatError,
    SeatTakenError,
    SessionBusyError,
    SessionError,
    SessionExistsError,
    SessionInUseError,
    SessionNotFoundError,
    SessionParkedError,
    StoppedError,
    StoreError,
    TenutoError,
    TimedOutError,
    UnknownTargetError,
    UnsupportedError,
)
from .handle import SessionHandle
from .permissions import (
    PermissionDecisionApproveOnce,
    PermissionDecisionReject,
    PermissionDecisionUserNotAvailable,
    PermissionHandler,
    PermissionInvocation,
    PermissionNoResult,
    PermissionRequestResult,
)
from .protocol import OpenRequest, PermissionRequest
from .session import (
    InfiniteSessionConfig,
    ProviderConfig,
    SessionEventHandler,
    SessionOptions,
    SystemMessageConfig,
    TenutoSession,
)
from .streams import RunResult
from .threads import Thread
from .tools import Stop, Tool, ToolBinaryResult, ToolInvocation, ToolResult, ToolSet

__version__ = _native.VERSION
__all__ = [
    "AccessError",
    "AuthenticationError",
    "BlockingClient",
    "BlockingSession",
    "BlockingThread",
    "ClientOptions",
    "ConnectionLostError",
    "DispatchFailedError",
    "ForkedError",
    "FunctionTool",
    "IdempotencyConflictError",
    "InfiniteSessionConfig",
    "InvalidRequestError",
    "LaunchError",
    "ModelError",
    "OpenRequest",
    "PermissionDecisionApproveOnce",
    "PermissionDecisionReject",
    "PermissionDecisionUserNotAvailable",
    "PermissionHandler",
    "PermissionInvocation",
    "PermissionNoResult",
    "PermissionRequest",
    "PermissionRequestResult",
    "ProviderConfig",
    "RunResult",
    "RuntimeConnection",
    "SeatError",
    "SeatTakenError",
    "SessionBusyError",
    "SessionError",
    "SessionEvent",
    "SessionEventHandler",
    "SessionEventType",
    "SessionExistsError",
    "SessionHandle",
    "SessionInUseError",
    "SessionListFilter",
    "SessionNotFoundError",
    "SessionOptions",
    "SessionParkedError",
    "StdioRuntimeConnection",
    "Stop",
    "StoppedError",
    "StoreError",
    "SystemMessageConfig",
    "TcpRuntimeConnection",
    "TenutoClient",
    "TenutoError",
    "TenutoSession",
    "Thread",
    "TimedOutError",
    "Tool",
    "ToolBinaryResult",
    "ToolInvocation",
    "ToolResult",
    "ToolSet",
    "UnknownTargetError",
    "UnsupportedError",
    "UriRuntimeConnection",
    "define_tool",
    "runtime_path",
    "tool",
]
