CREATE TABLE passages (
    id BIGINT PRIMARY KEY,
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    user_id TEXT NOT NULL,
    seq BIGINT NOT NULL,
    part BIGINT NOT NULL,
    kind TEXT NOT NULL,
    time BIGINT NOT NULL,
    words BYTEA NOT NULL,
    terms TSVECTOR NOT NULL
);
-- A search for a phrase reads the terms of each candidate, and would have to decompress them.
ALTER TABLE passages ALTER COLUMN terms SET STORAGE EXTERNAL;
CREATE SEQUENCE passage_ids OWNED BY passages.id;
CREATE INDEX passages_in_order ON passages (conversation_id, seq, part);

-- GIN cannot give its newest matches first. So each term begins with the number of its passage's
-- block, and a search goes through the blocks from the last until it has enough.
-- Each block's search reads the whole pending list, which is therefore kept short.
CREATE INDEX passage_terms ON passages USING GIN (terms) WITH (gin_pending_list_limit = 64);

CREATE FUNCTION passage_block(id BIGINT) RETURNS BIGINT LANGUAGE SQL IMMUTABLE AS 'SELECT id / 4096';

-- `query` has `#` in place of the block. The settings leave the planner only the GIN index, whatever
-- its statistics say, and so does `+ 0`.
CREATE FUNCTION find_passages(query TEXT, owner TEXT, within TEXT, first_id BIGINT, last_id BIGINT, most BIGINT)
RETURNS TABLE (id BIGINT, conversation_id TEXT, seq BIGINT, "time" BIGINT) LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET plan_cache_mode = force_generic_plan SET jit = off AS $$
DECLARE
    wanted TSQUERY;
    given BIGINT;
BEGIN
    FOR block IN REVERSE passage_block(last_id) .. passage_block(first_id) LOOP
        wanted := replace(query, '#', block || '.');
        RETURN QUERY SELECT p.id, p.conversation_id, p.seq, p.time FROM passages p
            WHERE p.terms @@ wanted AND p.user_id = owner AND within IN ('', p.conversation_id)
              AND p.id + 0 <= last_id
            ORDER BY p.id + 0 DESC LIMIT most;
        GET DIAGNOSTICS given = ROW_COUNT;
        most := most - given;
        EXIT WHEN most = 0;
    END LOOP;
END $$;

-- The conversations whose index may be behind. One stays here for as long as its log can grow.
-- Rows are only added, so that a turn never waits for a lock that the indexer holds.
CREATE TABLE search_due (
    id BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE
);
CREATE INDEX search_due_by_conversation ON search_due (conversation_id, id);

CREATE FUNCTION make_search_due() RETURNS TRIGGER LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO search_due (conversation_id) VALUES (new.id);
    RETURN NULL;
END $$;

CREATE TRIGGER conversation_added AFTER INSERT ON conversations
FOR EACH ROW EXECUTE FUNCTION make_search_due();

CREATE TRIGGER conversation_changed AFTER UPDATE OF title, latest_turn, run_id ON conversations FOR EACH ROW
WHEN ((old.title, old.latest_turn, old.run_id) IS DISTINCT FROM (new.title, new.latest_turn, new.run_id))
EXECUTE FUNCTION make_search_due();
