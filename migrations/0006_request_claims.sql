-- A request may hold a file's content, and one that has no reply may have been begun.
DELETE FROM requests;

-- Set before a host begins a request that has an effect, so that no other attempt begins it.
ALTER TABLE requests ADD COLUMN claimed_by TEXT;

-- The epoch of the host that is making this worktree. Under any other, the worktree is left over.
ALTER TABLE leftovers ADD COLUMN held_by BIGINT NOT NULL DEFAULT 0;
