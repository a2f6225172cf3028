-- Content and folder listings by their BLAKE3 hash. With no bytes, it is a file in `objects`.
CREATE TABLE objects (hash BLOB NOT NULL UNIQUE, size INTEGER NOT NULL, bytes BLOB);
CREATE INDEX large_objects ON objects (size) WHERE bytes IS NULL;

-- Each workspace's last whole tree, which says what need not be read again.
CREATE TABLE heads (
    workspace BLOB PRIMARY KEY,
    tree BLOB NOT NULL,
    complete INTEGER NOT NULL,
    time INTEGER NOT NULL
);

-- The calls that have begun and whose changes are not entered yet.
CREATE TABLE running (
    id TEXT PRIMARY KEY,
    workspace BLOB NOT NULL,
    tree BLOB NOT NULL,
    call TEXT NOT NULL,
    -- The paths that it may change, each followed by a zero byte. NULL is the whole workspace.
    paths BLOB
);

-- `rank` orders checkpoints and changes by when they were last written.
CREATE TABLE checkpoints (
    id TEXT PRIMARY KEY,
    workspace BLOB NOT NULL,
    rank INTEGER NOT NULL UNIQUE,
    time INTEGER NOT NULL,
    session TEXT NOT NULL,
    turn INTEGER NOT NULL,
    title TEXT NOT NULL,
    undoes TEXT,
    partial INTEGER NOT NULL,
    undone INTEGER NOT NULL DEFAULT 0,
    interrupted INTEGER NOT NULL DEFAULT 0,
    unreviewed INTEGER NOT NULL DEFAULT 0,
    left_out TEXT NOT NULL DEFAULT '[]'
);

CREATE TABLE changes (
    checkpoint TEXT NOT NULL,
    path BLOB NOT NULL,
    rank INTEGER NOT NULL,
    old BLOB,
    new BLOB,
    edited INTEGER NOT NULL,
    added INTEGER,
    removed INTEGER,
    PRIMARY KEY (checkpoint, path)
) WITHOUT ROWID;
CREATE INDEX changes_by_rank ON changes (rank);

-- What each session's model has yet to be told.
CREATE TABLE notices (session TEXT NOT NULL, text TEXT NOT NULL);
