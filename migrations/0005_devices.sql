-- A login gets an id that can be shown, a name, and the time of its last use.

CREATE TABLE logins (
    id TEXT PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    user_id TEXT NOT NULL REFERENCES users,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    used_at BIGINT,
    expires_at BIGINT
);

CREATE INDEX logins_by_user ON logins (user_id);

INSERT INTO logins (id, hash, user_id, kind, name, created_at, expires_at)
SELECT '00000000-0000-4000-8000-' || CAST(100000000000 + ROW_NUMBER() OVER (ORDER BY hash) AS TEXT),
       hash, user_id, kind, 'Unnamed', created_at, expires_at
FROM credentials;

DROP TABLE credentials;

CREATE TABLE pairings (
    -- The login that it turns into takes this id.
    id TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES users,
    -- Null for one from the command line.
    made_by TEXT REFERENCES logins ON DELETE CASCADE,
    link_hash TEXT NOT NULL UNIQUE,
    code_hash TEXT NOT NULL UNIQUE,
    -- The number of the last guess that may still match its code.
    last_guess BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);

-- One row, which numbers the codes typed on all instances.
CREATE TABLE guesses (
    made BIGINT NOT NULL
);

INSERT INTO guesses (made) VALUES (0);
