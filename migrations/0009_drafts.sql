-- What a person has typed in a conversation and not sent.
CREATE TABLE drafts (
    conversation_id TEXT PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
    revision BIGINT NOT NULL,
    -- JSON: the drafts by name, and the receipts of the latest changes.
    saved TEXT NOT NULL
);

-- 1 while a queued prompt is being rewritten. Those behind it wait too.
ALTER TABLE turns ADD COLUMN editing BIGINT NOT NULL DEFAULT 0;
-- 1 while a prompt that was queued before a failure waits for a person. Others pass it.
ALTER TABLE turns ADD COLUMN set_aside BIGINT NOT NULL DEFAULT 0;

-- 1 from a prompt's withdrawal until a person restores or dismisses it.
ALTER TABLE turns ADD COLUMN restorable BIGINT NOT NULL DEFAULT 0;
UPDATE turns SET restorable = 1 WHERE just_withdrawn = 1;
CREATE INDEX restorable_turns ON turns (conversation_id, number) WHERE restorable = 1;

-- The queued prompts that need no person before they run, unless their whole queue is paused. One
-- that steers the running turn does not wait behind an edit.
CREATE VIEW due_turns AS
SELECT t.conversation_id, t.id, t.number, t.place, t.steers, t.prompt, t.attachments FROM turns t
WHERE t.state = 'queued' AND t.editing = 0 AND t.set_aside = 0 AND (
    NOT EXISTS (SELECT 1 FROM turns e WHERE e.conversation_id = t.conversation_id AND e.state = 'queued'
                  AND e.place < t.place AND e.editing = 1 AND e.set_aside = 0)
    OR t.steers = (SELECT r.id FROM turns r WHERE r.conversation_id = t.conversation_id AND r.state = 'running')
);
