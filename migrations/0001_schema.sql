-- One schema for SQLite and Postgres: only integers, text and bytes.
-- Times are milliseconds since the Unix epoch. What a user or an agent wrote is bytes or JSON,
-- because Postgres refuses NUL in text.

CREATE TABLE users (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    created_at BIGINT NOT NULL
);

CREATE TABLE credentials (
    hash TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES users,
    kind TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT
);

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
    title TEXT NOT NULL DEFAULT '',
    -- 1 once a person has chosen the title, after which the agent's are not taken.
    renamed BIGINT NOT NULL DEFAULT 0,
    -- 1 if pinned, and -1 if archived.
    shelf BIGINT NOT NULL DEFAULT 0,
    created_at BIGINT NOT NULL,
    active_at BIGINT NOT NULL,
    -- The turn that started last.
    latest_turn TEXT,
    -- 1 while the queue waits for a person.
    paused BIGINT NOT NULL DEFAULT 0,
    acp_session_id BYTEA,
    run_id TEXT,
    -- JSON: what pages show of the agent, and the supervisor's state as of the last frame.
    activity TEXT,
    supervisor TEXT
);
CREATE INDEX conversations_by_user ON conversations (user_id, active_at, id);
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
    -- Absent for work that the agent started, and for a Stop whose prompt has not arrived.
    prompt BYTEA,
    PRIMARY KEY (conversation_id, id)
);
CREATE UNIQUE INDEX turns_in_order ON turns (conversation_id, number);
CREATE UNIQUE INDEX one_running_turn ON turns (conversation_id) WHERE state = 'running';
CREATE INDEX queued_turns ON turns (conversation_id, place) WHERE state = 'queued';
CREATE INDEX withdrawn_turns ON turns (conversation_id, number) WHERE just_withdrawn = 1;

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
