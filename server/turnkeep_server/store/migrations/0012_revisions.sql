-- Changing what is stored: moving the head, and editing and deleting turns.

-- Undoes mark_repeat, for a system turn that stops counting. Copies that were edited or deleted since have
-- no digest, and pass the mark on to the copy before them.
CREATE FUNCTION turnkeep.unmark_repeat(c turnkeep.conversations, p_seq bigint) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    v_digest bytea;
    v_earlier bigint;
BEGIN
    WHILE p_seq IS NOT NULL LOOP
        SELECT digest, repeats_seq INTO v_digest, v_earlier FROM turnkeep.turns
        WHERE user_id = c.user_id AND tenant = c.tenant AND conversation_id = c.conversation_id AND seq = p_seq;
        IF v_digest IS NOT NULL THEN
            UPDATE turnkeep.turns SET kind = 4
            WHERE user_id = c.user_id AND tenant = c.tenant AND conversation_id = c.conversation_id AND seq = p_seq;
            RETURN;
        END IF;
        p_seq := v_earlier;
    END LOOP;
END $$;

-- Adds a turn to the totals of the path, or with p_sign = -1 takes it out.
CREATE FUNCTION turnkeep.counted(c turnkeep.conversations, p_kind smallint, p_tokens integer, p_sign integer)
RETURNS turnkeep.conversations LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    c.path_turns := c.path_turns + p_sign * (p_kind <> 6)::integer;
    c.path_system_turns := c.path_system_turns + p_sign * (p_kind IN (4, 5))::integer;
    c.path_tokens := c.path_tokens + p_sign * p_tokens;
    RETURN c;
END $$;

-- Visits only the turns that leave or join the path. The caller saves the row that it returns.
CREATE FUNCTION turnkeep.move_head(c turnkeep.conversations, p_seq bigint, p_stamp bigint)
RETURNS turnkeep.conversations LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    t record;
    v_joining bigint[] := '{}';
    v_seq bigint := p_seq;
    v_repeats bigint;
BEGIN
    -- A parent's seq is below its child's, so stepping up from the higher end finds where the paths meet.
    WHILE c.head_seq <> v_seq LOOP
        IF c.head_seq > v_seq THEN
            UPDATE turnkeep.turns SET on_path = false
            WHERE user_id = c.user_id AND tenant = c.tenant AND conversation_id = c.conversation_id
              AND seq = c.head_seq
            RETURNING parent_seq, kind, tokens, digest, repeats_seq INTO STRICT t;
            IF t.digest IS NOT NULL AND t.repeats_seq IS NOT NULL THEN
                PERFORM turnkeep.unmark_repeat(c, t.repeats_seq);
            END IF;
            c := turnkeep.counted(c, t.kind, t.tokens, -1);
            c.head_seq := t.parent_seq;
        ELSE
            v_joining := array_append(v_joining, v_seq);
            SELECT parent_seq INTO STRICT v_seq FROM turnkeep.turns
            WHERE user_id = c.user_id AND tenant = c.tenant AND conversation_id = c.conversation_id AND seq = v_seq;
        END IF;
    END LOOP;
    FOR i IN REVERSE cardinality(v_joining) .. 1 LOOP
        v_seq := v_joining[i];
        SELECT kind, tokens, digest INTO t FROM turnkeep.turns
        WHERE user_id = c.user_id AND tenant = c.tenant AND conversation_id = c.conversation_id AND seq = v_seq;
        v_repeats := NULL;
        IF t.kind IN (4, 5) THEN
            t.kind := 4;
            v_repeats := turnkeep.mark_repeat(c.user_id, c.tenant, c.conversation_id, t.digest);
        END IF;
        UPDATE turnkeep.turns SET on_path = true, kind = t.kind, repeats_seq = v_repeats
        WHERE user_id = c.user_id AND tenant = c.tenant AND conversation_id = c.conversation_id AND seq = v_seq;
        c := turnkeep.counted(c, t.kind, t.tokens, 1);
    END LOOP;
    c.head_seq := p_seq;
    c.head_offset := turnkeep.offset_of(c, p_seq);
    c.notes_stamp := p_stamp;
    PERFORM turnkeep.log_change(c, p_stamp, 'head', p_seq);
    RETURN c;
END $$;

CREATE FUNCTION turnkeep.offset_of(c turnkeep.conversations, p_seq bigint) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    v_offset bigint;
BEGIN
    SELECT token_offset INTO v_offset FROM turnkeep.turns
    WHERE user_id = c.user_id AND tenant = c.tenant AND conversation_id = c.conversation_id AND seq = p_seq;
    RETURN coalesce(v_offset, 0);
END $$;

-- The end of a turn's branch, taking the newest child at each fork.
CREATE FUNCTION turnkeep.leaf_under(c turnkeep.conversations, p_seq bigint) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    v_child bigint;
BEGIN
    LOOP
        SELECT seq INTO v_child FROM turnkeep.turns
        WHERE user_id = c.user_id AND tenant = c.tenant AND conversation_id = c.conversation_id
          AND forked_from = p_seq ORDER BY seq DESC LIMIT 1;
        IF NOT FOUND THEN
            SELECT seq INTO v_child FROM turnkeep.turns
            WHERE user_id = c.user_id AND tenant = c.tenant AND conversation_id = c.conversation_id
              AND seq = p_seq + 1 AND parent_seq = p_seq;
            IF NOT FOUND THEN RETURN p_seq; END IF;
        END IF;
        p_seq := v_child;
    END LOOP;
END $$;

CREATE FUNCTION turnkeep.set_head(
    p_user text, p_tenant text, p_conversation text, p_stamp bigint, p_seq bigint, p_to_leaf boolean,
    p_expected_head bigint, p_lease turnkeep.lease, OUT outcome text, OUT version bigint, OUT head_seq bigint
) LANGUAGE plpgsql SET enable_seqscan = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    c turnkeep.conversations := turnkeep.locked_conversation(p_user, p_tenant, p_conversation, NULL);
BEGIN
    version := c.version;
    head_seq := c.head_seq;
    outcome := CASE WHEN c.version IS NULL THEN 'absent' WHEN p_seq > c.last_seq THEN 'no_turn' END;
    IF outcome IS NOT NULL THEN RETURN; END IF;
    IF p_to_leaf THEN p_seq := turnkeep.leaf_under(c, p_seq); END IF;
    IF p_seq <> c.head_seq AND p_expected_head <> c.head_seq THEN
        outcome := 'head_moved';
        RETURN;
    END IF;
    outcome := coalesce(turnkeep.admit(c, p_lease), 'ok');
    IF outcome = 'ok' AND p_seq <> c.head_seq THEN
        version := turnkeep.save_version(turnkeep.move_head(c, p_seq, p_stamp), p_stamp);
        head_seq := p_seq;
    END IF;
END $$;

-- The chunks of a streamed turn are a second copy of its text.
CREATE FUNCTION turnkeep.drop_replies_of(c turnkeep.conversations, p_turn_id text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    v_reply bigint;
BEGIN
    FOR v_reply IN SELECT reply_id FROM turnkeep.replies
                   WHERE user_id = c.user_id AND tenant = c.tenant AND conversation_id = c.conversation_id
                     AND turn_id = p_turn_id LOOP
        PERFORM turnkeep.drop_reply(c.user_id, c.tenant, c.conversation_id, v_reply);
    END LOOP;
END $$;

-- Replaces a turn's content, or deletes it (kind 6, no tokens, no body). An edit is made from the turn as it
-- was read, so it names the epoch that it read. p_cause is for the ledger; only a request is activity.
CREATE FUNCTION turnkeep.rewrite_turn(
    p_user text, p_tenant text, p_conversation text, p_stamp bigint, p_seq bigint, p_epoch bigint,
    p_kind smallint, p_tokens integer, p_body bytea, p_cause text, OUT outcome text, OUT version bigint
) LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    c turnkeep.conversations;
    t record;
BEGIN
    -- drop_derived may write the user's row, and that lock has to come before the conversation's.
    PERFORM FROM turnkeep.users WHERE user_id = p_user AND tenant = p_tenant FOR NO KEY UPDATE;
    c := turnkeep.locked_conversation(p_user, p_tenant, p_conversation, NULL);
    version := c.version;
    SELECT turn_id, kind, tokens, on_path, digest, repeats_seq INTO t FROM turnkeep.turns
    WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation AND seq = p_seq;
    outcome := CASE WHEN c.version IS NULL THEN 'absent' WHEN p_epoch <> c.epoch THEN 'changed'
                    WHEN NOT FOUND THEN 'no_turn' ELSE 'ok' END;
    IF outcome <> 'ok' OR t.kind = 6 THEN RETURN; END IF;

    UPDATE turnkeep.turns
    SET kind = p_kind, tokens = p_tokens, body = p_body, digest = NULL, pinned = pinned AND p_kind <> 6
    WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation AND seq = p_seq;
    IF t.on_path THEN
        c := turnkeep.counted(turnkeep.counted(c, t.kind, t.tokens, -1), p_kind, p_tokens, 1);
        IF t.kind = 4 AND t.digest IS NOT NULL THEN PERFORM turnkeep.unmark_repeat(c, t.repeats_seq); END IF;
    END IF;
    PERFORM turnkeep.drop_derived(p_user, p_tenant, p_conversation, p_seq, p_stamp);
    PERFORM turnkeep.drop_replies_of(c, t.turn_id);
    PERFORM turnkeep.record_erasure(
        p_user, p_tenant, CASE WHEN p_kind = 6 THEN 'turn' ELSE 'turn_edit' END, p_cause, p_conversation, NULL, t.turn_id);
    c.epoch := p_stamp;
    c.notes_stamp := p_stamp;
    PERFORM turnkeep.log_change(c, p_stamp, CASE WHEN p_kind = 6 THEN 'deleted' ELSE 'edited' END, p_seq);
    version := turnkeep.save_version(c, p_stamp, p_cause = 'request');
END $$;
