"""Events, and the class of each one's `data`."""

from ._event import AssistantMessageEvent as AssistantMessageEvent
from ._event import SessionEvent as SessionEvent
from ._event_types import *  # noqa: F403
from .protocol import PermissionRequest as PermissionRequest
from .protocol import PermissionRequestCustomTool as PermissionRequestCustomTool
from .protocol import PermissionRequestMcp as PermissionRequestMcp
from .protocol import PermissionRequestRead as PermissionRequestRead
from .protocol import PermissionRequestShell as PermissionRequestShell
from .protocol import PermissionRequestUrl as PermissionRequestUrl
from .protocol import PermissionRequestWrite as PermissionRequestWrite
