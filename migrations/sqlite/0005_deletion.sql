-- Owns the conversations that nobody may see: those being built, and those being deleted.
INSERT INTO users (id, name, created_at) VALUES ('00000000-0000-0000-0000-000000000000', '', 0);

-- While a conversation is being built, the epoch of its host. Under any other it is abandoned.
ALTER TABLE conversations ADD COLUMN building_epoch BIGINT;

-- One row, which counts the requests to erase what is left of deleted rows.
CREATE TABLE erasures (
    requested BIGINT NOT NULL,
    done BIGINT NOT NULL
);
INSERT INTO erasures (requested, done) VALUES (0, 0);

-- What a deleted conversation has on its host, until the host has removed it.
CREATE TABLE leftovers (
    id TEXT PRIMARY KEY,
    host_id TEXT NOT NULL REFERENCES hosts,
    -- JSON: paths and ids, and nothing that was said.
    items TEXT NOT NULL,
    failures BIGINT NOT NULL DEFAULT 0
);

-- Whose the agents' sessions are that no conversation has any more.
CREATE TABLE session_owners (
    session BYTEA NOT NULL,
    user_id TEXT NOT NULL REFERENCES users,
    PRIMARY KEY (session, user_id)
);

-- A longer id is never listed, and would not fit the index of a copy on Postgres.
CREATE TRIGGER session_left AFTER UPDATE OF acp_session_id ON conversations
WHEN length(old.acp_session_id) <= 1024 AND old.acp_session_id IS NOT new.acp_session_id BEGIN
    INSERT INTO session_owners (session, user_id) VALUES (old.acp_session_id, old.user_id)
    ON CONFLICT DO NOTHING;
END;
