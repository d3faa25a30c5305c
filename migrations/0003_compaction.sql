-- How far each log has been merged into compressed pieces, which are rows of `frames` too.
CREATE TABLE compaction (
    conversation_id TEXT PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
    -- The last piece holds the frames after `earlier_seq`, up to `seq`. Rows between the two are spare.
    earlier_seq BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    -- JSON: the pieces that the next replay of the history is compressed against.
    replays TEXT NOT NULL
);
