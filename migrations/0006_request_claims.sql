-- A request may hold a file's content, and one that has no reply may have been begun.
DELETE FROM requests;

-- Set before a host begins a request that has an effect, so that no other attempt begins it.
ALTER TABLE requests ADD COLUMN claimed_by TEXT;
