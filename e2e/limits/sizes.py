"""Inputs of an exact size."""

import base64
import json
import os
import struct

KIB = 1024
MIB = 1024 * KIB
MEMORY_CAP = 512 * MIB
# A runtime that reads this much into memory dies.
VAST = 8 * MEMORY_CAP

PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


def nested(depth):
    return json.loads('{"a":' * (depth - 1) + "{}" + "}" * (depth - 1))


def named(count, value="v"):
    return {f"n{number}": value for number in range(count)}


def png(size=0, side=1):
    return (PIXEL[:16] + struct.pack(">I", side) + PIXEL[20:]).ljust(size, b"\0")


def write(path, size, start=b"", filler=b"x"):
    """Past 32 MiB the file is a hole, which takes no disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(start.ljust(min(size, 32 * MIB), filler))
    os.truncate(path, size)
    return str(path)
