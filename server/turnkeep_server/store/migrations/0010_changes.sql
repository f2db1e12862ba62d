-- What every change to a conversation has in common, and how servers hear of each other's changes.
-- A function that takes a conversation's row expects its caller to have locked it.

-- The changes that leave no new turn behind. With turns.version, they are a conversation's whole log.
CREATE TABLE turnkeep.changes (
    user_id         text COLLATE "C",
    tenant          text COLLATE "C",
    conversation_id text COLLATE "C",
    version         bigint,
    -- The stamp that came with the version, which tells it from one that is made again after a restore.
    stamp           bigint NOT NULL,
    -- 'edited', 'deleted', 'head', 'updated', or 'aside' for a reply that ended off the path.
    kind            text NOT NULL,
    seq             bigint,
    PRIMARY KEY (user_id, tenant, conversation_id, version),
    FOREIGN KEY (user_id, tenant, conversation_id) REFERENCES turnkeep.conversations ON DELETE CASCADE
);

-- Which server processes watch which conversations. Writers ring these rows, so a process polls for its
-- rung rows, at a cost that does not depend on how many idle ones it has.
CREATE TABLE turnkeep.watches (
    user_id         text COLLATE "C",
    tenant          text COLLATE "C",
    conversation_id text COLLATE "C",
    listener        bigint,
    -- The conversation's version + last_chunk, until the listener has answered.
    rung            bigint,
    -- When the row of a listener that has died may go.
    expires_at      timestamptz NOT NULL,
    PRIMARY KEY (user_id, tenant, conversation_id, listener),
    FOREIGN KEY (user_id, tenant, conversation_id) REFERENCES turnkeep.conversations ON DELETE CASCADE
);
-- The predicate keeps statements about one conversation off this index.
CREATE INDEX watches_by_listener ON turnkeep.watches (listener, rung) WHERE expires_at IS NOT NULL;

-- Locks the user and then the conversation. All NULL if either is absent or being forgotten, or if
-- p_key_id is given and is not the user's key.
CREATE FUNCTION turnkeep.locked_conversation(p_user text, p_tenant text, p_conversation text, p_key_id bigint)
RETURNS turnkeep.conversations LANGUAGE plpgsql AS $$
DECLARE
    c turnkeep.conversations;
BEGIN
    PERFORM FROM turnkeep.users
    WHERE user_id = p_user AND tenant = p_tenant AND key_id = coalesce(p_key_id, key_id) FOR KEY SHARE;
    IF FOUND THEN
        SELECT * INTO c FROM turnkeep.live_conversations
        WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation
        FOR NO KEY UPDATE;
    END IF;
    RETURN c;
END $$;

-- Returns whether anybody listens. Rows that are rung already are written too: the lock stops a listener
-- from answering before this change is visible.
CREATE FUNCTION turnkeep.ring(c turnkeep.conversations, p_pulse bigint) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    UPDATE turnkeep.watches SET rung = p_pulse
    WHERE user_id = c.user_id AND tenant = c.tenant AND conversation_id = c.conversation_id;
    RETURN FOUND;
END $$;

-- Logs a change under the version that is about to be made.
CREATE FUNCTION turnkeep.log_change(c turnkeep.conversations, p_stamp bigint, p_kind text, p_seq bigint) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO turnkeep.changes VALUES (c.user_id, c.tenant, c.conversation_id, c.version + 1, p_stamp, p_kind, p_seq);
END $$;

-- Stores `c` as the conversation's next version, and returns that. Unless p_active, it is not activity.
CREATE FUNCTION turnkeep.save_version(c turnkeep.conversations, p_stamp bigint, p_active boolean DEFAULT true)
RETURNS bigint LANGUAGE plpgsql SET enable_sort = off AS $$
BEGIN
    c.version := c.version + 1;
    IF p_active THEN
        c.active_at := now();
        c.listed_at := turnkeep.listed_first(c.user_id, c.tenant, c.conversation_id);
    END IF;
    IF c.watched THEN c.watched := turnkeep.ring(c, c.version + c.last_chunk); END IF;
    UPDATE turnkeep.conversations
    SET version = c.version, stamp = p_stamp, epoch = c.epoch, notes_stamp = c.notes_stamp,
        last_seq = c.last_seq, head_seq = c.head_seq, head_offset = c.head_offset, path_turns = c.path_turns,
        path_system_turns = c.path_system_turns, path_tokens = c.path_tokens, active_at = c.active_at,
        listed_at = c.listed_at, watched = c.watched
    WHERE user_id = c.user_id AND tenant = c.tenant AND conversation_id = c.conversation_id;
    RETURN c.version;
END $$;

-- Under the conversation's lock, so each writer either rings the new row or has committed by now.
-- A listener notices a row that a database crash lost, so neither this nor an answer waits for the disk.
CREATE FUNCTION turnkeep.listen(
    p_user text, p_tenant text, p_conversation text, p_listener bigint, p_seconds integer
) RETURNS boolean LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    c turnkeep.conversations := turnkeep.locked_conversation(p_user, p_tenant, p_conversation, NULL);
    v_expires_at timestamptz := now() + make_interval(secs => p_seconds);
BEGIN
    IF c.version IS NULL THEN RETURN false; END IF;
    PERFORM set_config('synchronous_commit', 'off', true);
    INSERT INTO turnkeep.watches VALUES (p_user, p_tenant, p_conversation, p_listener, NULL, v_expires_at)
    ON CONFLICT (user_id, tenant, conversation_id, listener) DO UPDATE SET expires_at = v_expires_at;
    UPDATE turnkeep.conversations SET watched = true
    WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation AND NOT watched;
    RETURN true;
END $$;

-- A bitmap scan would never mark the index entries of answered rings as dead, and visit them at each poll.
CREATE FUNCTION turnkeep.rung_watches(p_listener bigint) RETURNS TABLE (user_id text, tenant text, conversation_id text)
LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_bitmapscan = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN QUERY SELECT w.user_id, w.tenant, w.conversation_id FROM turnkeep.watches w
    WHERE w.listener = p_listener AND w.rung IS NOT NULL AND w.expires_at IS NOT NULL;
END $$;

-- Silences a row, or deletes it, and returns what it was rung with. It never waits, so a batch of these
-- cannot deadlock with a batch of appends; a row that a writer holds stays for the next poll.
CREATE FUNCTION turnkeep.answer_watch(
    p_user text, p_tenant text, p_conversation text, p_listener bigint, p_keep boolean
) RETURNS bigint LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    v_rung bigint;
BEGIN
    SELECT rung INTO v_rung FROM turnkeep.watches
    WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation AND listener = p_listener
    FOR UPDATE SKIP LOCKED;
    IF NOT FOUND THEN RETURN NULL; END IF;
    PERFORM set_config('synchronous_commit', 'off', true);
    IF p_keep THEN
        UPDATE turnkeep.watches SET rung = NULL
        WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation AND listener = p_listener;
    ELSE
        DELETE FROM turnkeep.watches
        WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation AND listener = p_listener;
    END IF;
    RETURN v_rung;
END $$;
