-- The state of a conversation's folder around each turn and each undo. The contents are in git.
CREATE TABLE snapshots (
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    -- The turn's id, a new one for an undo, or all zeros for the conversation's beginning.
    id TEXT NOT NULL,
    number BIGINT NOT NULL,
    -- Set for an undo.
    undoes TEXT,
    -- Both JSON: the ids of git trees.
    before_it TEXT NOT NULL,
    after_it TEXT,
    began_at BIGINT NOT NULL,
    ended_at BIGINT,
    -- What the agent has yet to be told of an undo.
    untold BYTEA,
    PRIMARY KEY (conversation_id, id)
);
CREATE UNIQUE INDEX snapshots_in_order ON snapshots (conversation_id, number);
CREATE INDEX open_snapshots ON snapshots (conversation_id) WHERE after_it IS NULL;
CREATE INDEX untold_undos ON snapshots (conversation_id) WHERE untold IS NOT NULL;

-- Both are set while the conversation has a git worktree that Atlas made for it.
ALTER TABLE conversations ADD COLUMN worktree TEXT;
ALTER TABLE conversations ADD COLUMN branch TEXT;
