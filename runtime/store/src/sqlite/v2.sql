-- Format 2 adds stalls, crash counts and bills. `../postgres/v2.sql` has the same tables.
-- `sessions.goes_on` gains the value 2: a runtime should carry the session on, but only at its deadline.

-- The stall that the session falls into when it loses its owner, as JSON.
ALTER TABLE sessions ADD COLUMN stall_if_cut_off TEXT;
-- How many runtimes have died while they worked on its present step.
ALTER TABLE sessions ADD COLUMN crashes INTEGER NOT NULL DEFAULT 0;
-- In the last of them, no other session was as much to blame.
ALTER TABLE sessions ADD COLUMN crashed_alone INTEGER NOT NULL DEFAULT 0;

-- Present stalls only.
CREATE TABLE stalls (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    tenant   TEXT NOT NULL,
    session  INTEGER NOT NULL UNIQUE,
    since    INTEGER NOT NULL,
    goes_on  INTEGER NOT NULL,           -- a server would carry it on, so it is a stall only while there is none
    cause    TEXT NOT NULL
) STRICT;
CREATE INDEX stalls_by_age ON stalls (tenant);

-- An entry of the feed that has these tells of a stall, which began after the event at `seq`.
ALTER TABLE feed ADD COLUMN stalled INTEGER;
ALTER TABLE feed ADD COLUMN cause TEXT;

-- One row for each model call.
CREATE TABLE bills (
    session     INTEGER NOT NULL,
    seq         INTEGER NOT NULL,
    ended       INTEGER NOT NULL,
    input       INTEGER NOT NULL,
    output      INTEGER NOT NULL,
    cache_read  INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    reasoning   INTEGER NOT NULL,
    nanodollars INTEGER,
    model       TEXT NOT NULL,
    PRIMARY KEY (session, seq)
) STRICT, WITHOUT ROWID;

-- The logs of format 1 whose events before `below` are not yet in `bills`. They are read when usage is first asked for.
CREATE TABLE unbilled (
    session INTEGER PRIMARY KEY,
    below   INTEGER NOT NULL,
    tenant  TEXT NOT NULL
) STRICT;
CREATE INDEX unbilled_by_tenant ON unbilled (tenant);
INSERT INTO unbilled SELECT key, last_seq + 1, tenant FROM sessions;

-- Only its log can say whether a session of format 1 has stalled, so each that has work, or a message that was
-- queued and nothing more, is due to be loaded once.
UPDATE sessions SET deadline = 0 WHERE has_work = 1
    OR key IN (SELECT session FROM events WHERE message IS NOT NULL GROUP BY session, message HAVING count(*) = 1);
