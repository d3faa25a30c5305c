-- What the latest fresh session is told in place of `transcript`, which is empty if nothing was
-- handed over.
ALTER TABLE handovers ADD COLUMN recent BYTEA;

-- Set for a turn after which the agent can fork its session: JSON of that place, and the turn's
-- last frame.
ALTER TABLE turns ADD COLUMN fork_point TEXT;
ALTER TABLE turns ADD COLUMN fork_seq BIGINT;
