-- The folder that a conversation is listed under.
ALTER TABLE conversations ADD COLUMN project TEXT NOT NULL DEFAULT '';
UPDATE conversations SET project = cwd;

-- The last turn whose end a person has seen.
ALTER TABLE conversations ADD COLUMN read_turn TEXT NOT NULL DEFAULT '';
UPDATE conversations SET read_turn = latest_turn
WHERE latest_turn IS NOT NULL AND id NOT IN (SELECT conversation_id FROM turns WHERE state = 'running');

DROP INDEX conversations_by_user;
CREATE INDEX conversations_by_shelf ON conversations (user_id, shelf, active_at, id);
CREATE INDEX unread_conversations ON conversations (user_id, active_at, id)
WHERE latest_turn <> read_turn AND shelf <> -1;
