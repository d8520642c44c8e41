-- Format 3 is SQLite's alone. An event or a checkpoint may now be a blob, as `packing.rs` makes it. Text stays valid.

-- SQLite cannot alter a column's type. No stored value changes, so its manual allows editing the declaration, which takes
-- no time and no space however large the table is.
PRAGMA writable_schema = ON;
UPDATE sqlite_schema SET sql = replace(sql, 'json    TEXT', 'json    ANY') WHERE name = 'events';
UPDATE sqlite_schema SET sql = replace(sql, 'state   TEXT', 'state   ANY') WHERE name = 'checkpoints';
PRAGMA writable_schema = RESET;

-- See `parts.rs`.
CREATE TABLE parts (
    id   INTEGER PRIMARY KEY,
    json BLOB NOT NULL
) STRICT;

CREATE TABLE part_uses (
    session INTEGER NOT NULL,
    part    INTEGER NOT NULL,
    PRIMARY KEY (session, part)
) STRICT, WITHOUT ROWID;
CREATE INDEX part_uses_by_part ON part_uses (part);

-- A part is erased with the last session that has it.
CREATE TRIGGER erase_parts AFTER DELETE ON sessions BEGIN
    DELETE FROM parts WHERE id IN (SELECT part FROM part_uses WHERE session = old.key)
        AND NOT EXISTS (SELECT 1 FROM part_uses WHERE part = parts.id AND session != old.key);
    DELETE FROM part_uses WHERE session = old.key;
END;
