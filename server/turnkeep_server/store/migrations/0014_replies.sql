-- A streamed reply is a row and its chunks until it ends. Only then does it get a seq and become a turn.

CREATE TABLE turnkeep.replies (
    user_id         text COLLATE "C",
    tenant          text COLLATE "C",
    conversation_id text COLLATE "C",
    reply_id        bigint,
    turn_id         text COLLATE "C" NOT NULL,
    -- The head when it began, and the parent that it asked for, if any.
    head_seq        bigint NOT NULL,
    parent_seq      bigint,
    lease_id        text COLLATE "C" NOT NULL,
    -- The conversation's last_chunk when it began, and how much text it has.
    after_chunk     bigint NOT NULL,
    text_bytes      bigint NOT NULL DEFAULT 0,
    ended_version   bigint,
    -- While it is open, when it counts as abandoned. Afterwards, when it and its chunks are deleted.
    due_at          timestamptz NOT NULL,
    -- The turn's labels.
    body            bytea NOT NULL,
    PRIMARY KEY (user_id, tenant, conversation_id, reply_id),
    FOREIGN KEY (user_id, tenant, conversation_id) REFERENCES turnkeep.conversations ON DELETE CASCADE
) WITH (fillfactor = 70);
CREATE INDEX replies_due ON turnkeep.replies (due_at);

CREATE TABLE turnkeep.chunks (
    user_id         text COLLATE "C",
    tenant          text COLLATE "C",
    conversation_id text COLLATE "C",
    -- Counts the chunks of all of a conversation's replies.
    number          bigint,
    -- The conversation's version at the time, which places the chunk among the other events.
    version         bigint NOT NULL,
    reply_id        bigint NOT NULL,
    text_offset     bigint NOT NULL,
    body            bytea NOT NULL,
    PRIMARY KEY (user_id, tenant, conversation_id, number),
    FOREIGN KEY (user_id, tenant, conversation_id) REFERENCES turnkeep.conversations ON DELETE CASCADE
);
ALTER TABLE turnkeep.chunks ALTER COLUMN body SET STORAGE EXTERNAL;

CREATE FUNCTION turnkeep.has_turn_id(c turnkeep.conversations, p_turn_id text) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM turnkeep.turns
    WHERE user_id = c.user_id AND tenant = c.tenant AND conversation_id = c.conversation_id AND turn_id = p_turn_id;
    RETURN FOUND;
END $$;

-- Sets when the lease runs out, if it is still this reply's and has not been released.
CREATE FUNCTION turnkeep.hold_lease(c turnkeep.conversations, p_lease_id text, p_until timestamptz) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF c.reply_policy = 1 THEN RETURN; END IF;
    UPDATE turnkeep.conversations SET lease_until = p_until
    WHERE user_id = c.user_id AND tenant = c.tenant AND conversation_id = c.conversation_id
      AND lease_id = p_lease_id AND lease_until IS NOT NULL;
END $$;

-- The reply and its lease both last p_lease.seconds, and run out together if the server stops renewing them.
CREATE FUNCTION turnkeep.start_reply(
    p_user text, p_tenant text, p_conversation text, p_key_id bigint, p_reply bigint, p_turn_id text,
    p_body bytea, p_parent bigint, p_expected_head bigint, p_lease turnkeep.lease,
    OUT outcome text, OUT head_seq bigint
) LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    c turnkeep.conversations := turnkeep.locked_conversation(p_user, p_tenant, p_conversation, p_key_id);
    v_due_at timestamptz := clock_timestamp() + make_interval(secs => p_lease.seconds);
BEGIN
    head_seq := c.head_seq;
    PERFORM FROM turnkeep.replies
    WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation AND turn_id = p_turn_id;
    outcome := CASE WHEN c.version IS NULL THEN 'absent'
                    WHEN FOUND OR turnkeep.has_turn_id(c, p_turn_id) THEN 'reply_id_taken'
                    WHEN p_expected_head <> c.head_seq THEN 'head_moved'
                    WHEN p_parent > c.last_seq THEN 'no_turn'
                    ELSE coalesce(turnkeep.admit(c, p_lease), 'ok') END;
    IF outcome <> 'ok' THEN RETURN; END IF;
    INSERT INTO turnkeep.replies
        (user_id, tenant, conversation_id, reply_id, turn_id, head_seq, parent_seq, lease_id, after_chunk, due_at, body)
    VALUES (p_user, p_tenant, p_conversation, p_reply, p_turn_id, c.head_seq, p_parent, p_lease.id, c.last_chunk,
        v_due_at, p_body);
    UPDATE turnkeep.conversations SET open_replies = open_replies + 1
    WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation;
END $$;

-- Adds a chunk if p_body is given, and renews the reply if p_seconds is. It can be batched like append_turns.
CREATE FUNCTION turnkeep.extend_reply(
    p_user text, p_tenant text, p_conversation text, p_key_id bigint, p_reply bigint,
    p_offset bigint, p_bytes integer, p_body bytea, p_seconds integer, p_alone boolean, OUT outcome text
) LANGUAGE plpgsql SET enable_seqscan = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    c turnkeep.conversations;
    r record;
BEGIN
    IF p_alone THEN
        c := turnkeep.locked_conversation(p_user, p_tenant, p_conversation, p_key_id);
    ELSE
        PERFORM FROM turnkeep.users WHERE user_id = p_user AND tenant = p_tenant AND key_id = p_key_id
        FOR KEY SHARE SKIP LOCKED;
        IF FOUND THEN
            SELECT * INTO c FROM turnkeep.live_conversations
            WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation
            FOR NO KEY UPDATE SKIP LOCKED;
        END IF;
    END IF;
    SELECT lease_id, due_at, text_bytes INTO r FROM turnkeep.replies
    WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation AND reply_id = p_reply
      AND ended_version IS NULL;
    outcome := CASE WHEN c.version IS NULL AND p_alone THEN 'absent' WHEN c.version IS NULL THEN 'retry_alone'
                    WHEN NOT FOUND THEN 'reply_ended' WHEN c.lease_id <> r.lease_id THEN 'lease_lost'
                    WHEN r.text_bytes < p_offset THEN 'rewound' ELSE 'ok' END;
    IF outcome <> 'ok' THEN RETURN; END IF;

    IF p_seconds IS NOT NULL THEN
        r.due_at := clock_timestamp() + make_interval(secs => p_seconds);
        PERFORM turnkeep.hold_lease(c, r.lease_id, r.due_at);
    END IF;
    UPDATE turnkeep.replies SET text_bytes = p_offset + p_bytes, due_at = r.due_at
    WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation AND reply_id = p_reply;
    IF p_body IS NULL THEN RETURN; END IF;
    c.last_chunk := c.last_chunk + 1;
    INSERT INTO turnkeep.chunks
    VALUES (p_user, p_tenant, p_conversation, c.last_chunk, c.version, p_reply, p_offset, p_body);
    IF c.watched THEN c.watched := turnkeep.ring(c, c.version + c.last_chunk); END IF;
    UPDATE turnkeep.conversations SET last_chunk = c.last_chunk, watched = c.watched
    WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation;
END $$;

-- A reply's labels and chunks. `body` is NULL unless the reply is open.
CREATE FUNCTION turnkeep.read_reply(p_user text, p_tenant text, p_conversation text, p_reply bigint)
RETURNS TABLE (key_id bigint, wrapped_key bytea, body bytea, chunks bytea[])
LANGUAGE plpgsql STABLE SET enable_seqscan = off AS $$
BEGIN
    RETURN QUERY
    SELECT u.key_id, u.wrapped_key, r.body, ARRAY(
        SELECT k.body FROM turnkeep.chunks k
        WHERE k.user_id = p_user AND k.tenant = p_tenant AND k.conversation_id = p_conversation
          AND k.number > r.after_chunk AND k.reply_id = p_reply ORDER BY k.number)
    FROM turnkeep.live_conversations c JOIN turnkeep.users u USING (user_id, tenant)
    LEFT JOIN turnkeep.replies r ON r.user_id = p_user AND r.tenant = p_tenant
        AND r.conversation_id = p_conversation AND r.reply_id = p_reply AND r.ended_version IS NULL
    WHERE c.user_id = p_user AND c.tenant = p_tenant AND c.conversation_id = p_conversation AND u.key_id IS NOT NULL;
END $$;

CREATE FUNCTION turnkeep.drop_reply(p_user text, p_tenant text, p_conversation text, p_reply bigint)
RETURNS void LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    c turnkeep.conversations := turnkeep.locked_conversation(p_user, p_tenant, p_conversation, NULL);
    r record;
BEGIN
    IF c.version IS NULL THEN RETURN; END IF;
    DELETE FROM turnkeep.replies
    WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation AND reply_id = p_reply
    RETURNING after_chunk, ended_version INTO r;
    IF NOT FOUND THEN RETURN; END IF;
    DELETE FROM turnkeep.chunks
    WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation
      AND number > r.after_chunk AND reply_id = p_reply;
    UPDATE turnkeep.conversations SET open_replies = open_replies - 1
    WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation AND r.ended_version IS NULL;
END $$;

-- Makes a reply a turn, or with no p_body drops it. p_bytes is how much text the body was made from.
-- p_cause is 'finished', 'interrupted' or 'abandoned'. The lease then lasts p_lease_seconds, or is released.
CREATE FUNCTION turnkeep.end_reply(
    p_user text, p_tenant text, p_conversation text, p_key_id bigint, p_stamp bigint, p_reply bigint,
    p_bytes bigint, p_cause text, p_lease_seconds integer,
    p_kind smallint, p_tokens integer, p_digest bytea, p_body bytea,
    OUT outcome text, OUT new_seq bigint, OUT new_version bigint, OUT new_head_seq bigint
) LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    c turnkeep.conversations := turnkeep.locked_conversation(p_user, p_tenant, p_conversation, p_key_id);
    r turnkeep.replies;
    v_now timestamptz := clock_timestamp();
    v_parent bigint;
    v_offset bigint;
    v_on_path boolean;
BEGIN
    SELECT * INTO r FROM turnkeep.replies
    WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation AND reply_id = p_reply
      AND ended_version IS NULL;
    outcome := CASE WHEN c.version IS NULL THEN 'absent'
                    WHEN NOT FOUND OR (p_cause = 'abandoned' AND r.due_at > v_now) THEN 'reply_ended'
                    WHEN p_cause = 'finished' AND c.lease_id <> r.lease_id THEN 'lease_lost'
                    WHEN r.text_bytes <> p_bytes THEN 'changed'
                    WHEN turnkeep.has_turn_id(c, r.turn_id) THEN 'reply_id_taken' ELSE 'ok' END;
    IF outcome NOT IN ('ok', 'reply_id_taken') THEN RETURN; END IF;
    PERFORM turnkeep.hold_lease(c, r.lease_id, v_now + make_interval(secs => p_lease_seconds));
    IF outcome <> 'ok' OR p_body IS NULL THEN
        PERFORM turnkeep.drop_reply(p_user, p_tenant, p_conversation, p_reply);
        SELECT 0, c.version, c.head_seq INTO new_seq, new_version, new_head_seq;
        RETURN;
    END IF;

    -- It neither takes the head from a branch that was chosen since, nor enters another writer's exchange.
    v_parent := coalesce(r.parent_seq, r.head_seq);
    v_on_path := c.head_seq = r.head_seq;
    IF NOT v_on_path AND r.parent_seq IS NULL AND (c.lease_id <> r.lease_id) IS NOT TRUE THEN
        PERFORM FROM turnkeep.turns
        WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation
          AND seq = v_parent AND NOT on_path;
        v_on_path := NOT FOUND;
        IF v_on_path THEN v_parent := c.head_seq; END IF;
    END IF;
    new_seq := c.last_seq + 1;
    v_offset := turnkeep.offset_of(c, v_parent) + p_tokens;
    IF v_on_path THEN
        IF v_parent <> c.head_seq THEN c := turnkeep.move_head(c, v_parent, p_stamp); END IF;
        c := turnkeep.counted(c, p_kind, p_tokens, 1);
        c.head_seq := new_seq;
        c.head_offset := v_offset;
    ELSE
        PERFORM turnkeep.log_change(c, p_stamp, 'aside', new_seq);
    END IF;
    INSERT INTO turnkeep.turns (user_id, tenant, conversation_id, turn_id, seq, parent_seq, version, stamp,
        token_offset, stored_at, tokens, kind, on_path, pinned, digest, body, forked_from)
    VALUES (p_user, p_tenant, p_conversation, r.turn_id, new_seq, v_parent, c.version + 1, p_stamp,
        v_offset, v_now, p_tokens, p_kind, v_on_path, false, p_digest, p_body, nullif(v_parent, c.last_seq));
    c.last_seq := new_seq;
    new_version := turnkeep.save_version(c, p_stamp);
    new_head_seq := c.head_seq;
    -- The chunks stay a while, for watchers who have yet to read them.
    r.due_at := v_now + interval '1 minute';
    UPDATE turnkeep.replies SET ended_version = new_version, due_at = r.due_at
    WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation AND reply_id = p_reply;
    UPDATE turnkeep.conversations SET open_replies = open_replies - 1
    WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation;
END $$;
