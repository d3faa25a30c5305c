-- What an agent last offered to choose from, as JSON. It is large and seldom changes.
CREATE TABLE controls (
    conversation_id TEXT PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
    offered TEXT NOT NULL
);

-- The end of what the last run wrote to its stderr.
CREATE TABLE last_words (
    conversation_id TEXT PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
    stderr BYTEA NOT NULL
);

-- JSON, for a request that is an elicitation. Its answer is then the whole result for the agent.
ALTER TABLE permissions ADD COLUMN form TEXT;
