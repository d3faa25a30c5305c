CREATE TABLE attachments (
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    id TEXT NOT NULL,
    name TEXT NOT NULL,
    media_type TEXT NOT NULL,
    size BIGINT NOT NULL,
    -- The time of its upload, until a prompt names it.
    unsent_since BIGINT,
    PRIMARY KEY (conversation_id, id)
);
CREATE INDEX unsent_attachments ON attachments (unsent_since) WHERE unsent_since IS NOT NULL;

-- Apart, because SQLite writes a whole row to change one column.
CREATE TABLE attachment_bytes (
    conversation_id TEXT NOT NULL,
    id TEXT NOT NULL,
    bytes BYTEA NOT NULL,
    PRIMARY KEY (conversation_id, id),
    FOREIGN KEY (conversation_id, id) REFERENCES attachments ON DELETE CASCADE
);

-- JSON: the prompt's attachments, in order.
ALTER TABLE turns ADD COLUMN attachments TEXT NOT NULL DEFAULT '[]';
