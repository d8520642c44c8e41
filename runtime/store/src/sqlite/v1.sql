-- Format 1. A released format is never edited: a change is a further file, listed in `open.rs`.

CREATE TABLE sessions (
    key      INTEGER PRIMARY KEY,
    id       TEXT NOT NULL UNIQUE,
    owner    TEXT,                      -- the one runtime that may append; NULL while parked
    state    TEXT NOT NULL,
    last_seq INTEGER NOT NULL DEFAULT 0,
    touched  INTEGER NOT NULL DEFAULT 0, -- the position of the last event, which orders what a clock cannot
    started  INTEGER NOT NULL,          -- times are milliseconds since 1970
    modified INTEGER NOT NULL,
    deadline INTEGER,
    detached INTEGER NOT NULL DEFAULT 0,
    has_work INTEGER NOT NULL DEFAULT 0,
    goes_on  INTEGER NOT NULL DEFAULT 0, -- a server should wake it, if it has no owner
    name     TEXT,
    summary  TEXT,
    cwd      TEXT,
    labels   TEXT NOT NULL DEFAULT '{}'
) STRICT;
CREATE INDEX sessions_by_state ON sessions (state);
CREATE INDEX sessions_by_owner ON sessions (owner) WHERE owner IS NOT NULL;
CREATE INDEX sessions_by_deadline ON sessions (deadline) WHERE deadline IS NOT NULL AND owner IS NULL;
CREATE INDEX sessions_that_go_on ON sessions (key) WHERE goes_on AND owner IS NULL;

CREATE TABLE labels (
    name    TEXT NOT NULL,
    value   TEXT NOT NULL,
    session INTEGER NOT NULL,
    PRIMARY KEY (name, value, session)
) STRICT, WITHOUT ROWID;
CREATE INDEX labels_by_session ON labels (session);

CREATE TABLE events (
    position INTEGER PRIMARY KEY AUTOINCREMENT, -- never reused, so a feed's cursor outlives a deletion
    session  INTEGER NOT NULL,
    seq      INTEGER NOT NULL,
    kind     TEXT NOT NULL,
    message  TEXT,
    handle   TEXT,
    in_feed  INTEGER NOT NULL DEFAULT 0,
    json     TEXT NOT NULL
) STRICT;
CREATE UNIQUE INDEX log ON events (session, seq);
CREATE INDEX runs ON events (session, message) WHERE message IS NOT NULL;
CREATE INDEX handles ON events (session, handle) WHERE handle IS NOT NULL;
CREATE INDEX feed ON events (position) WHERE in_feed;

-- A cache of the fold up to a session's last compaction or handoff.
CREATE TABLE checkpoints (
    session INTEGER PRIMARY KEY,
    state   TEXT NOT NULL
) STRICT;

CREATE TABLE seats (
    session   INTEGER PRIMARY KEY,
    workspace TEXT NOT NULL,
    label     TEXT NOT NULL,
    is_held   INTEGER NOT NULL DEFAULT 1,
    seated    INTEGER NOT NULL,
    charter   TEXT
) STRICT;
CREATE UNIQUE INDEX held_seats ON seats (workspace, label) WHERE is_held;

CREATE TABLE mail (
    position  INTEGER PRIMARY KEY,
    id        TEXT NOT NULL UNIQUE,
    workspace TEXT NOT NULL,
    label     TEXT NOT NULL,
    state     TEXT NOT NULL DEFAULT 'sent',
    session   INTEGER,                  -- the one that took it
    sender    INTEGER,                  -- the one that sent it
    sent      INTEGER NOT NULL,
    envelope  TEXT NOT NULL,
    error     TEXT,
    text      TEXT NOT NULL
) STRICT;
CREATE INDEX mail_by_state ON mail (state, workspace, label);
CREATE INDEX mail_by_session ON mail (session) WHERE session IS NOT NULL;
CREATE INDEX mail_by_sender ON mail (sender) WHERE sender IS NOT NULL;

-- Open requests and open calls only.
CREATE TABLE requests (
    position INTEGER PRIMARY KEY, -- of the event that opened it
    session  INTEGER NOT NULL,
    id       TEXT NOT NULL,
    UNIQUE (session, id)
) STRICT;

CREATE TABLE calls (
    id           TEXT PRIMARY KEY,
    tool_call_id TEXT NOT NULL,
    session      INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX calls_by_tool_call_id ON calls (tool_call_id);

-- Commands that one runtime leaves for another.
CREATE TABLE relays (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    session   TEXT NOT NULL,
    recipient TEXT NOT NULL,
    taken     INTEGER NOT NULL DEFAULT 0,
    verdict   TEXT,
    command   TEXT NOT NULL
) STRICT;
