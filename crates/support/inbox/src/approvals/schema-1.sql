CREATE TABLE questions (
    id       TEXT PRIMARY KEY,
    question TEXT NOT NULL,    -- JSON
    expires  INTEGER NOT NULL, -- in milliseconds since 1970
    alive    INTEGER NOT NULL, -- when its asker last showed that it is still waiting
    outcome  TEXT              -- JSON; written once
) STRICT;
