CREATE TABLE events (
    seq          INTEGER PRIMARY KEY,
    channel      TEXT NOT NULL,
    chat         TEXT NOT NULL,
    id           TEXT NOT NULL,
    conversation TEXT NOT NULL DEFAULT '',
    sender       TEXT NOT NULL DEFAULT '',
    exclusive    INTEGER NOT NULL DEFAULT 0,
    disposable   INTEGER NOT NULL DEFAULT 0,
    time         INTEGER NOT NULL,           -- of arrival, in milliseconds since 1970
    text         TEXT NOT NULL DEFAULT '',   -- the start of the prompt
    state        TEXT NOT NULL,
    event        TEXT,                       -- JSON, until the turn has ended
    progress     TEXT,                       -- JSON: what has run, for the report after a crash
    reply        TEXT,                       -- JSON
    part         INTEGER NOT NULL DEFAULT 0, -- the next to send
    failures     INTEGER NOT NULL DEFAULT 0, -- in a row, of that part
    due          INTEGER NOT NULL DEFAULT 0,
    UNIQUE (channel, chat, id)
) STRICT;
CREATE INDEX events_by_state ON events (state);
CREATE INDEX events_by_route ON events (state, channel, chat);
CREATE INDEX events_by_conversation ON events (conversation);
CREATE TRIGGER keys_are_fixed BEFORE UPDATE OF channel, chat, id ON events
BEGIN
    SELECT raise(ABORT, 'the key of an event cannot change');
END;

CREATE TABLE spending (day TEXT PRIMARY KEY, tokens INTEGER NOT NULL) STRICT;
CREATE TABLE resets (conversation TEXT PRIMARY KEY) STRICT;
CREATE TABLE cursors (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;
