-- The turn that a prompt is meant to go into. Once its host has claimed it for that, its state is
-- 'steered', and `ended_at` is set when the agent is sent it.
ALTER TABLE turns ADD COLUMN steers TEXT;
CREATE INDEX unsent_steering ON turns (conversation_id) WHERE state = 'steered' AND ended_at IS NULL;
