-- One schema for SQLite and Postgres: only integers, text and bytes.
-- Times are milliseconds since the Unix epoch. What a user or an agent wrote is bytes or JSON,
-- because Postgres refuses NUL in text.

CREATE TABLE users (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    created_at BIGINT NOT NULL
);

-- Login links, cookies and tokens.
CREATE TABLE logins (
    id TEXT PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    user_id TEXT NOT NULL REFERENCES users,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    used_at BIGINT,
    expires_at BIGINT
);
CREATE INDEX logins_by_user ON logins (user_id);

CREATE TABLE pairings (
    -- The login that it turns into takes this id.
    id TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES users,
    -- Null for one from the command line.
    made_by TEXT REFERENCES logins ON DELETE CASCADE,
    link_hash TEXT NOT NULL UNIQUE,
    code_hash TEXT NOT NULL UNIQUE,
    -- The number of the last guess that may still match its code.
    last_guess BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);

-- One row, which numbers the codes typed on all instances.
CREATE TABLE guesses (
    made BIGINT NOT NULL
);
INSERT INTO guesses (made) VALUES (0);

CREATE TABLE hosts (
    id TEXT PRIMARY KEY,
    label TEXT NOT NULL UNIQUE,
    -- The process that holds the host's data folder.
    instance TEXT NOT NULL,
    -- Moves on at each start and each burial. A write under an older one is refused.
    epoch BIGINT NOT NULL,
    -- Both by the database's clock.
    responsive_until BIGINT NOT NULL,
    lease_until BIGINT NOT NULL,
    -- How many milliseconds it may need to confirm a Stop.
    stop_wait BIGINT NOT NULL,
    offer TEXT NOT NULL
);

CREATE TABLE conversations (
    id TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES users,
    host_id TEXT NOT NULL REFERENCES hosts,
    agent TEXT NOT NULL,
    cwd TEXT NOT NULL,
    -- The folder that it is listed under.
    project TEXT NOT NULL DEFAULT '',
    -- Both are set while it has a git worktree that Atlas made for it.
    worktree TEXT,
    branch TEXT,
    title TEXT NOT NULL DEFAULT '',
    -- 1 once a person has chosen the title, after which the agent's are not taken.
    renamed BIGINT NOT NULL DEFAULT 0,
    -- 1 if pinned, and -1 if archived.
    shelf BIGINT NOT NULL DEFAULT 0,
    created_at BIGINT NOT NULL,
    active_at BIGINT NOT NULL,
    -- The turn that started last.
    latest_turn TEXT,
    -- The last turn whose end a person has seen.
    read_turn TEXT NOT NULL DEFAULT '',
    -- 1 while the queue waits for a person.
    paused BIGINT NOT NULL DEFAULT 0,
    acp_session_id BYTEA,
    run_id TEXT,
    -- JSON: what pages show of the agent, and the supervisor's state as of the last frame.
    activity TEXT,
    supervisor TEXT
);
CREATE INDEX conversations_by_shelf ON conversations (user_id, shelf, active_at, id);
CREATE INDEX unread_conversations ON conversations (user_id, active_at, id)
WHERE latest_turn <> read_turn AND shelf <> -1;
CREATE INDEX conversations_by_session ON conversations (host_id, acp_session_id);
CREATE INDEX conversations_with_run ON conversations (host_id) WHERE run_id IS NOT NULL;

CREATE TABLE turns (
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    id TEXT NOT NULL,
    -- The order of arrival.
    number BIGINT NOT NULL,
    -- The order in the queue, lowest first.
    place BIGINT NOT NULL,
    state TEXT NOT NULL,
    -- The abort mark.
    marked_at BIGINT,
    -- 1 if a process of this turn could not be killed.
    survived BIGINT NOT NULL DEFAULT 0,
    -- 1 from a prompt's withdrawal until the next turn starts.
    just_withdrawn BIGINT NOT NULL DEFAULT 0,
    created_at BIGINT NOT NULL,
    started_at BIGINT,
    ended_at BIGINT,
    -- JSON: the prompt's attachments, in order.
    attachments TEXT NOT NULL DEFAULT '[]',
    -- Absent for work that the agent started, and for a Stop whose prompt has not arrived.
    prompt BYTEA,
    PRIMARY KEY (conversation_id, id)
);
CREATE UNIQUE INDEX turns_in_order ON turns (conversation_id, number);
CREATE UNIQUE INDEX one_running_turn ON turns (conversation_id) WHERE state = 'running';
CREATE INDEX queued_turns ON turns (conversation_id, place) WHERE state = 'queued';
CREATE INDEX withdrawn_turns ON turns (conversation_id, number) WHERE just_withdrawn = 1;
CREATE INDEX turns_by_end ON turns (ended_at, started_at) WHERE ended_at IS NOT NULL;

-- The log. A row holds the consecutive frames that were committed together.
CREATE TABLE frames (
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    last_seq BIGINT NOT NULL,
    -- How far the run's spool had been read after these frames.
    spool_offset BIGINT NOT NULL,
    size BIGINT NOT NULL,
    packed BYTEA NOT NULL,
    PRIMARY KEY (conversation_id, last_seq)
);

-- Only the requests that the agent still waits on.
CREATE TABLE permissions (
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    id BIGINT NOT NULL,
    options TEXT NOT NULL,
    -- JSON, for an elicitation. Its answer is then the whole result for the agent.
    form TEXT,
    answer TEXT,
    PRIMARY KEY (conversation_id, id)
);

-- The rendered transcript up to its checkpoint. Both tables can be rebuilt from the frames.
CREATE TABLE entries (
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    renderer BIGINT NOT NULL,
    id BIGINT NOT NULL,
    changed_seq BIGINT NOT NULL,
    html BYTEA NOT NULL,
    PRIMARY KEY (conversation_id, renderer, id)
);
CREATE INDEX entries_by_change ON entries (conversation_id, renderer, changed_seq);

CREATE TABLE checkpoints (
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    renderer BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    carry BYTEA NOT NULL,
    PRIMARY KEY (conversation_id, renderer)
);

-- What one instance asks of a host's files or processes, until the asker has the reply.
CREATE TABLE requests (
    id TEXT PRIMARY KEY,
    host_id TEXT NOT NULL REFERENCES hosts,
    expires_at BIGINT NOT NULL,
    body TEXT NOT NULL,
    reply TEXT
);

-- What an agent last offered to choose from, as JSON. It is large and seldom changes.
CREATE TABLE controls (
    conversation_id TEXT PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
    offered TEXT NOT NULL
);

-- The end of what the last run wrote to its stderr.
CREATE TABLE last_words (
    conversation_id TEXT PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
    stderr BYTEA NOT NULL
);

CREATE TABLE attachments (
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    id TEXT NOT NULL,
    name TEXT NOT NULL,
    media_type TEXT NOT NULL,
    size BIGINT NOT NULL,
    -- The time of its upload, until a prompt names it.
    unsent_since BIGINT,
    PRIMARY KEY (conversation_id, id)
);
CREATE INDEX unsent_attachments ON attachments (unsent_since) WHERE unsent_since IS NOT NULL;

-- Apart, because SQLite writes a whole row to change one column.
CREATE TABLE attachment_bytes (
    conversation_id TEXT NOT NULL,
    id TEXT NOT NULL,
    bytes BYTEA NOT NULL,
    PRIMARY KEY (conversation_id, id),
    FOREIGN KEY (conversation_id, id) REFERENCES attachments ON DELETE CASCADE
);

-- What a conversation was handed of an earlier one, as Markdown.
CREATE TABLE handovers (
    conversation_id TEXT PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
    transcript BYTEA NOT NULL
);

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
CREATE INDEX untold_undos ON snapshots (conversation_id, number) WHERE untold IS NOT NULL;

-- How far each conversation has been indexed. The index itself differs between the databases, and
-- is in their own folders. All of it can be rebuilt from the frames.
CREATE TABLE search_progress (
    conversation_id TEXT PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
    -- Moves on with each write. A write that follows an older one is refused.
    revision BIGINT NOT NULL,
    indexer BIGINT NOT NULL,
    title TEXT NOT NULL,
    -- The passages are those of the frames up to this one.
    seen BIGINT NOT NULL,
    -- The last checkpoint before that, from which folding goes on.
    seq BIGINT NOT NULL,
    carry BYTEA NOT NULL
);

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
