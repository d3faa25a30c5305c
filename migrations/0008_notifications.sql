-- One row: the VAPID key, which all instances sign with.
CREATE TABLE push_key (
    id BIGINT PRIMARY KEY,
    secret BYTEA NOT NULL
);

CREATE TABLE push_subscriptions (
    login_id TEXT PRIMARY KEY REFERENCES logins ON DELETE CASCADE,
    endpoint TEXT NOT NULL,
    -- JSON: what its messages are encrypted with.
    keys TEXT NOT NULL
);

-- The webhooks in each instance's config. A target is a hash, because the URL is a secret.
CREATE TABLE webhooks (
    instance TEXT NOT NULL,
    target TEXT NOT NULL,
    user_name TEXT NOT NULL,
    PRIMARY KEY (instance, target)
);

-- What is still to be sent. Later news of a conversation takes the place of earlier news.
CREATE TABLE notifications (
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    -- A login's id, or a webhook's hash. It is no foreign key, so a logout cannot fail a turn's end.
    target TEXT NOT NULL,
    webhook BIGINT NOT NULL,
    id TEXT NOT NULL,
    -- The turn that ended. Absent for a request.
    turn_id TEXT,
    -- The frame that ended the turn, or the first request that this is about.
    seq BIGINT NOT NULL,
    tries BIGINT NOT NULL,
    -- By the database's clock. While an instance sends it, this is when another may try.
    due_at BIGINT NOT NULL,
    PRIMARY KEY (conversation_id, target)
);
CREATE INDEX notifications_by_target ON notifications (target, due_at);
