CREATE TABLE passages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    user_id TEXT NOT NULL,
    seq BIGINT NOT NULL,
    part BIGINT NOT NULL,
    kind TEXT NOT NULL,
    time BIGINT NOT NULL,
    words BYTEA NOT NULL
);
CREATE INDEX passages_in_order ON passages (conversation_id, seq, part);

-- The terms come ready made, so the tokenizer only has to split them at spaces.
CREATE VIRTUAL TABLE passage_terms USING fts5 (
    terms, content = '', contentless_delete = 1, tokenize = 'ascii', prefix = '1 2 3'
);

CREATE VIEW new_passages AS
SELECT conversation_id, user_id, seq, part, kind, time, words, '' AS terms FROM passages;

CREATE TRIGGER passage_added INSTEAD OF INSERT ON new_passages BEGIN
    INSERT INTO passages (conversation_id, user_id, seq, part, kind, time, words)
    VALUES (new.conversation_id, new.user_id, new.seq, new.part, new.kind, new.time, new.words);
    INSERT INTO passage_terms (rowid, terms) VALUES (last_insert_rowid(), new.terms);
END;

CREATE TRIGGER passage_removed AFTER DELETE ON passages BEGIN
    DELETE FROM passage_terms WHERE rowid = old.id;
END;

-- The conversations whose index may be behind. One stays here for as long as its log can grow.
CREATE TABLE search_due (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE
);
CREATE INDEX search_due_by_conversation ON search_due (conversation_id, id);

CREATE TRIGGER conversation_added AFTER INSERT ON conversations BEGIN
    INSERT INTO search_due (conversation_id) VALUES (new.id);
END;

CREATE TRIGGER conversation_changed AFTER UPDATE OF title, latest_turn, run_id ON conversations
WHEN (old.title, old.latest_turn, old.run_id) IS NOT (new.title, new.latest_turn, new.run_id) BEGIN
    INSERT INTO search_due (conversation_id) VALUES (new.id);
END;
