"""Real parts to test Tenuto with. Only the model is scripted."""

from .client import Client, Session, tool
from .hooks import HELD, Hooks
from .model import MockModel, Reply, call, calls
from .postgres import Postgres
from .rpc import Connection, RpcError, frame, refused
from .runtime import EXECUTABLE, TOKEN, Launcher, Runtime
from .waiting import PATIENCE, eventually
from .web import Web

__all__ = [
    "EXECUTABLE",
    "HELD",
    "PATIENCE",
    "TOKEN",
    "Client",
    "Connection",
    "Hooks",
    "Launcher",
    "MockModel",
    "Postgres",
    "Reply",
    "RpcError",
    "Runtime",
    "Session",
    "Web",
    "call",
    "calls",
    "eventually",
    "frame",
    "refused",
    "tool",
]
