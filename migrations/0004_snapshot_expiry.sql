-- 1 once the step's snapshots have been removed for their age or their size.
ALTER TABLE snapshots ADD COLUMN expired BIGINT NOT NULL DEFAULT 0;
