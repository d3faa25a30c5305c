-- How far each conversation has been indexed. The index itself differs between the databases, and
-- is in their own folders. All of it can be rebuilt from the frames.
CREATE TABLE search_progress (
    conversation_id TEXT PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
    -- Moves on with each write. A write that follows an older one is refused.
    revision BIGINT NOT NULL,
    indexer BIGINT NOT NULL,
    title TEXT NOT NULL,
    -- The passages are those of the frames up to this one.
    seen BIGINT NOT NULL,
    -- The last checkpoint before that, from which folding goes on.
    seq BIGINT NOT NULL,
    carry BYTEA NOT NULL
);
