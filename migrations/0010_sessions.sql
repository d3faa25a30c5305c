CREATE INDEX conversations_by_session ON conversations (host_id, acp_session_id);

-- What a conversation was handed of an earlier one, as Markdown.
CREATE TABLE handovers (
    conversation_id TEXT PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
    transcript BYTEA NOT NULL
);
