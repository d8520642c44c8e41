"""Events, and the class of each one's `data`."""

from ._event import AssistantMessageEvent as AssistantMessageEvent
from ._event import SessionEvent as SessionEvent
from ._event_types import *  # noqa: F403
from .protocol import PermissionRequest as PermissionRequest

PermissionRequestCustomTool = PermissionRequest
