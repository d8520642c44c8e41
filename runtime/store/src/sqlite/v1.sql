-- Format 1. A released format is never edited: a change is a further file, listed in `open.rs`.
-- `../postgres/v1.sql` has the same tables.

CREATE TABLE sessions (
    key      INTEGER PRIMARY KEY,
    tenant   TEXT NOT NULL,
    id       TEXT NOT NULL,
    owner    TEXT,                       -- the one runtime that may append; NULL while parked
    state    TEXT NOT NULL,
    last_seq INTEGER NOT NULL DEFAULT 0,
    touched  INTEGER NOT NULL DEFAULT 0, -- orders the changes within a millisecond
    started  INTEGER NOT NULL,           -- times are milliseconds since 1970
    modified INTEGER NOT NULL,
    deadline INTEGER,
    detached INTEGER NOT NULL DEFAULT 0,
    has_work INTEGER NOT NULL DEFAULT 0,
    goes_on  INTEGER NOT NULL DEFAULT 0, -- a server should wake it, if it has no owner
    name     TEXT,
    summary  TEXT,
    cwd      TEXT,
    labels   TEXT NOT NULL DEFAULT '{}',
    UNIQUE (tenant, id)
) STRICT;
CREATE INDEX sessions_by_age ON sessions (tenant);
CREATE INDEX sessions_by_state ON sessions (tenant, state);
CREATE INDEX sessions_by_owner ON sessions (owner) WHERE owner IS NOT NULL;
CREATE INDEX sessions_by_deadline ON sessions (tenant, deadline) WHERE deadline IS NOT NULL AND owner IS NULL;
CREATE INDEX sessions_that_go_on ON sessions (tenant, touched) WHERE goes_on = 1 AND owner IS NULL;

CREATE TABLE labels (
    tenant  TEXT NOT NULL,
    name    TEXT NOT NULL,
    value   TEXT NOT NULL,
    session INTEGER NOT NULL,
    PRIMARY KEY (tenant, name, value, session)
) STRICT, WITHOUT ROWID;
CREATE INDEX labels_by_session ON labels (session);

CREATE TABLE events (
    arrival INTEGER PRIMARY KEY, -- tells one runtime what another has added
    session INTEGER NOT NULL,
    seq     INTEGER NOT NULL,
    kind    TEXT NOT NULL,
    message TEXT,
    handle  TEXT,
    json    TEXT NOT NULL
) STRICT;
CREATE UNIQUE INDEX log ON events (session, seq);
CREATE INDEX runs ON events (session, message) WHERE message IS NOT NULL;
CREATE INDEX handles ON events (session, handle) WHERE handle IS NOT NULL;

-- The events that `tenuto.watch` gives. A position is never reused, so a cursor outlives a deletion.
CREATE TABLE feed (
    tenant   TEXT NOT NULL,
    position INTEGER NOT NULL,
    session  INTEGER NOT NULL,
    seq      INTEGER NOT NULL,
    PRIMARY KEY (tenant, position)
) STRICT, WITHOUT ROWID;
CREATE INDEX feed_by_session ON feed (session);

CREATE TABLE feed_ends (
    tenant   TEXT PRIMARY KEY,
    position INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- A cache of the fold up to a session's last compaction or handoff.
CREATE TABLE checkpoints (
    session INTEGER PRIMARY KEY,
    state   TEXT NOT NULL
) STRICT;

CREATE TABLE seats (
    session   INTEGER PRIMARY KEY,
    tenant    TEXT NOT NULL,
    workspace TEXT NOT NULL,
    label     TEXT NOT NULL,
    is_held   INTEGER NOT NULL DEFAULT 1,
    seated    INTEGER NOT NULL,
    charter   TEXT
) STRICT;
CREATE UNIQUE INDEX held_seats ON seats (tenant, workspace, label) WHERE is_held = 1;

CREATE TABLE mail (
    position  INTEGER PRIMARY KEY,
    tenant    TEXT NOT NULL,
    id        TEXT NOT NULL,
    workspace TEXT NOT NULL,
    label     TEXT NOT NULL,
    state     TEXT NOT NULL DEFAULT 'sent',
    session   INTEGER,                   -- the one that took it
    sender    INTEGER,                   -- the one that sent it
    sent      INTEGER NOT NULL,
    envelope  TEXT NOT NULL,
    error     TEXT,
    text      TEXT NOT NULL,
    UNIQUE (tenant, id)
) STRICT;
CREATE INDEX mail_by_age ON mail (tenant);
CREATE INDEX mail_by_state ON mail (tenant, state, workspace, label);
CREATE INDEX mail_by_session ON mail (session) WHERE session IS NOT NULL;
CREATE INDEX mail_by_sender ON mail (sender) WHERE sender IS NOT NULL;

-- Open requests only.
CREATE TABLE requests (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    tenant   TEXT NOT NULL,
    session  INTEGER NOT NULL,
    id       TEXT NOT NULL,
    seq      INTEGER NOT NULL,           -- of the event that opened it
    UNIQUE (session, id)
) STRICT;
CREATE INDEX requests_by_age ON requests (tenant);

-- Open calls only. Each is here under its callId and under its toolCallId.
CREATE TABLE calls (
    session INTEGER NOT NULL,
    id      TEXT NOT NULL,
    name    TEXT NOT NULL,
    tenant  TEXT NOT NULL,
    PRIMARY KEY (session, id, name)
) STRICT, WITHOUT ROWID;
CREATE INDEX calls_by_name ON calls (tenant, name, session);

-- Commands that one runtime leaves for another.
CREATE TABLE relays (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    tenant    TEXT NOT NULL,
    session   INTEGER NOT NULL,
    recipient TEXT NOT NULL,
    taken     INTEGER NOT NULL DEFAULT 0,
    verdict   TEXT,
    command   TEXT NOT NULL
) STRICT;
