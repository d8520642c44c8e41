"""A second reader of the blobs in a SQLite store, written from the description of their format."""

from pathlib import Path

import lz4.block

PHRASES = (Path(__file__).parents[2] / "runtime/store/src/sqlite/phrases.txt").read_bytes().splitlines()
MARK = PART = 0xFF
COLUMNS = {"events": "json", "checkpoints": "state", "parts": "json"}


def unpack(packed, parts):
    """`parts` has the blob of each part by its id."""
    is_compressed, rest = packed[0], packed[1:]
    if is_compressed:
        rest = lz4.block.decompress(rest)
    text = b""
    while MARK in rest:
        before, _, after = rest.partition(bytes([MARK]))
        number, rest = after[0], after[1:]
        if number == PART:
            length = 8
            stretch = unpack(parts[int.from_bytes(rest[:length], "little", signed=True)], {}).encode()
        else:
            length = (PHRASES[number].count(b"#") + 1) // 2
            stretch = PHRASES[number].decode().replace("#", "%s")
            stretch = (stretch % tuple(rest[:length].hex()[: stretch.count("%s")])).encode()
        text, rest = text + before + stretch, rest[length:]
    return (text + rest).decode()


def packed_rows(store):
    """Each blob as its table, its rowid and its text."""
    store.execute("BEGIN")
    if not store.execute("SELECT 1 FROM sqlite_schema WHERE name = 'parts'").fetchall():
        return []
    parts = dict(store.execute("SELECT id, json FROM parts"))
    return [
        (table, rowid, unpack(packed, parts))
        for table, column in COLUMNS.items()
        for rowid, packed in store.execute(f"SELECT rowid, {column} FROM {table} WHERE typeof({column}) = 'blob'")
    ]
