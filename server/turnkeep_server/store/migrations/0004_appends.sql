-- What a write says about the lease: action 0 none, 1 take, 2 keep, 3 release. The ticket is its place in
-- the queue, should it have to wait.
CREATE TYPE turnkeep.lease AS (id text, action integer, seconds integer, ticket bigint);

-- A batch of appends is one transaction, so this reports outcomes instead of raising them, and writes
-- no turn unless the outcome is 'ok'. Unless p_alone, it neither waits for a writer nor creates anything.
CREATE FUNCTION turnkeep.append_turns(
    p_user text, p_tenant text, p_conversation text, p_key_id bigint, p_alone boolean,
    p_stamp bigint, p_expected_head bigint, p_project text, p_parent bigint, p_lease turnkeep.lease,
    p_ids text[], p_kinds smallint[], p_tokens integer[], p_pinned boolean[], p_digests bytea[],
    p_bodies bytea[],
    OUT outcome text, OUT seqs bigint[], OUT version bigint, OUT head_seq bigint,
    -- The stamp before the append (NULL if the path moved too), and how many turns were new.
    OUT replaced_stamp bigint, OUT added integer,
    OUT facts_stamp bigint, OUT project_stamp bigint
) LANGUAGE plpgsql
SET enable_seqscan = off SET enable_sort = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    v_key_id bigint;
    c turnkeep.conversations;
    v_seq bigint;
    v_digest bytea;
    v_body bytea;
    v_repeats bigint;
    v_now timestamptz := now();
    v_new_pins integer := 0;
BEGIN
    IF p_alone THEN
        SELECT u.key_id, u.facts_stamp INTO v_key_id, facts_stamp FROM turnkeep.users u
        WHERE u.user_id = p_user AND u.tenant = p_tenant FOR KEY SHARE;
    ELSE
        SELECT u.key_id, u.facts_stamp INTO v_key_id, facts_stamp FROM turnkeep.users u
        WHERE u.user_id = p_user AND u.tenant = p_tenant FOR KEY SHARE SKIP LOCKED;
    END IF;
    IF v_key_id IS DISTINCT FROM p_key_id THEN
        outcome := CASE WHEN p_alone THEN 'stale_key' ELSE 'retry_alone' END;
        RETURN;
    END IF;

    IF p_alone THEN
        SELECT * INTO c FROM turnkeep.conversations x
        WHERE x.user_id = p_user AND x.tenant = p_tenant AND x.conversation_id = p_conversation
        FOR NO KEY UPDATE;
    ELSE
        SELECT * INTO c FROM turnkeep.conversations x
        WHERE x.user_id = p_user AND x.tenant = p_tenant AND x.conversation_id = p_conversation
        FOR NO KEY UPDATE SKIP LOCKED;
    END IF;
    IF NOT FOUND THEN
        IF NOT p_alone THEN
            outcome := 'retry_alone';
        ELSIF p_expected_head <> 0 THEN
            outcome := 'head_moved';
            head_seq := 0;
        ELSIF p_parent <> 0 THEN
            outcome := 'no_turn';
        ELSIF p_project IS NOT NULL AND turnkeep.project_stamp(p_user, p_tenant, p_project) IS NULL THEN
            outcome := 'not_a_member';
        ELSIF cardinality(array_positions(p_pinned, true)) > 256 THEN
            outcome := 'too_many_pins';
        ELSE
            c.listed_at := turnkeep.listed_first(p_user, p_tenant, p_conversation);
            INSERT INTO turnkeep.conversations
                (user_id, tenant, conversation_id, stamp, epoch, notes_stamp, project_id, listed_at)
            VALUES (p_user, p_tenant, p_conversation, 0, p_stamp, p_stamp, p_project, c.listed_at)
            ON CONFLICT DO NOTHING RETURNING * INTO c;
            outcome := CASE WHEN NOT FOUND THEN 'retry_alone' END;
            IF FOUND THEN PERFORM turnkeep.apply_retention(p_user, p_tenant, p_conversation); END IF;
        END IF;
        IF outcome IS NOT NULL THEN RETURN; END IF;
    END IF;
    -- Not v_now, which is from before the wait for the lock.
    IF c.forgetting OR c.active_at + c.idle_limit <= clock_timestamp() THEN
        outcome := 'forgetting';
        RETURN;
    ELSIF p_project IS NOT NULL AND p_project IS DISTINCT FROM c.project_id THEN
        outcome := 'other_project';
        RETURN;
    END IF;

    version := c.version;
    head_seq := c.head_seq;
    replaced_stamp := c.stamp;
    added := 0;
    FOR i IN 1 .. cardinality(p_ids) LOOP
        SELECT t.seq, t.digest INTO v_seq, v_digest FROM turnkeep.turns t
        WHERE t.user_id = p_user AND t.tenant = p_tenant AND t.conversation_id = p_conversation
          AND t.turn_id = p_ids[i];
        IF NOT FOUND THEN
            added := added + 1;
            v_seq := c.last_seq + added;
            v_new_pins := v_new_pins + p_pinned[i]::integer;
        ELSIF v_digest <> p_digests[i] THEN
            -- An edited or deleted turn has no digest, so a late retry of its append changes nothing.
            outcome := 'id_reused';
            RETURN;
        END IF;
        seqs[i] := v_seq;
    END LOOP;

    IF added > 0 THEN
        IF p_expected_head <> c.head_seq THEN
            outcome := 'head_moved';
            RETURN;
        END IF;
        IF v_new_pins > 0 THEN
            IF v_new_pins + turnkeep.count_pins(p_user, p_tenant, p_conversation) > 256 THEN
                outcome := 'too_many_pins';
                RETURN;
            END IF;
        END IF;
        IF p_parent <> c.head_seq THEN
            -- A long move would hold up the batch.
            outcome := CASE WHEN NOT p_alone THEN 'retry_alone' WHEN p_parent > c.last_seq THEN 'no_turn' END;
            IF outcome IS NOT NULL THEN RETURN; END IF;
        END IF;
    END IF;
    IF (c.reply_policy > 1 OR c.open_replies > 0) AND (added > 0 OR p_lease.action = 1) THEN
        outcome := turnkeep.admit(c, p_lease);
        IF outcome IS NOT NULL THEN RETURN; END IF;
    END IF;

    IF added > 0 THEN
        IF p_parent <> c.head_seq THEN
            c := turnkeep.move_head(c, p_parent, p_stamp);
            head_seq := p_parent;
            replaced_stamp := NULL;
        END IF;
        version := version + 1;
        FOR i IN 1 .. cardinality(p_ids) LOOP
            CONTINUE WHEN seqs[i] <= c.last_seq;
            IF p_kinds[i] = 4 THEN
                c.path_system_turns := c.path_system_turns + 1;
                v_repeats := turnkeep.mark_repeat(p_user, p_tenant, p_conversation, p_digests[i]);
            ELSE
                v_repeats := NULL;
                c.head_offset := c.head_offset + p_tokens[i];
            END IF;
            -- Citus would send the whole array to the worker with each row.
            v_body := p_bodies[i];
            INSERT INTO turnkeep.turns (user_id, tenant, conversation_id, turn_id, seq, parent_seq, version,
                stamp, token_offset, stored_at, tokens, kind, on_path, pinned, digest, body,
                forked_from, repeats_seq)
            VALUES (p_user, p_tenant, p_conversation, p_ids[i], seqs[i], head_seq, version,
                p_stamp, c.head_offset, v_now, p_tokens[i], p_kinds[i], true, p_pinned[i], p_digests[i],
                v_body, nullif(head_seq, seqs[i] - 1), v_repeats);
            head_seq := seqs[i];
            c.path_tokens := c.path_tokens + p_tokens[i];
        END LOOP;
        c.listed_at := turnkeep.listed_first(p_user, p_tenant, p_conversation);
        IF c.watched THEN c.watched := turnkeep.ring(c, version + c.last_chunk); END IF;
        UPDATE turnkeep.conversations x
        SET version = append_turns.version, stamp = p_stamp, last_seq = append_turns.head_seq,
            head_seq = append_turns.head_seq, head_offset = c.head_offset, path_turns = c.path_turns + added,
            path_system_turns = c.path_system_turns, path_tokens = c.path_tokens, active_at = v_now,
            listed_at = c.listed_at, notes_stamp = c.notes_stamp, watched = c.watched
        WHERE x.user_id = p_user AND x.tenant = p_tenant AND x.conversation_id = p_conversation;
    END IF;
    IF c.project_id IS NOT NULL THEN
        project_stamp := turnkeep.project_stamp(p_user, p_tenant, c.project_id);
    END IF;
    outcome := 'ok';
END $$;

-- The listed_at that puts a conversation first, whatever the clock does: its own, if it is first already.
-- The caller has turned sorting off, so that only conversations_by_activity can serve this.
CREATE FUNCTION turnkeep.listed_first(p_user text, p_tenant text, p_conversation text) RETURNS timestamptz
LANGUAGE plpgsql AS $$
DECLARE
    v_first text;
    v_at timestamptz;
BEGIN
    SELECT conversation_id, listed_at INTO v_first, v_at FROM turnkeep.conversations
    WHERE user_id = p_user AND tenant = p_tenant AND listed_at IS NOT NULL
    ORDER BY listed_at DESC, conversation_id DESC LIMIT 1;
    RETURN CASE WHEN v_first = p_conversation THEN v_at ELSE greatest(now(), v_at + interval '1 microsecond') END;
END $$;

CREATE FUNCTION turnkeep.count_pins(p_user text, p_tenant text, p_conversation text) RETURNS bigint
LANGUAGE plpgsql AS $$
BEGIN
    RETURN (SELECT count(*) FROM turnkeep.turns
            WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation AND pinned);
END $$;

-- Apps resend their prompt before every message. Marking the copy that a new one replaces keeps the newest
-- distinct system turns cheap to find. Reads take at most 128 of them, so older copies do not matter.
-- Returns the copy that it marked.
CREATE FUNCTION turnkeep.mark_repeat(p_user text, p_tenant text, p_conversation text, p_digest bytea)
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    v_seq bigint;
BEGIN
    SELECT seq INTO v_seq FROM (
        SELECT seq, digest FROM turnkeep.turns
        WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation
          AND on_path AND kind = 4 AND token_offset > 0
        ORDER BY token_offset DESC, seq DESC LIMIT 128) newest
    WHERE digest = p_digest;
    IF FOUND THEN
        UPDATE turnkeep.turns SET kind = 5
        WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation AND seq = v_seq;
    END IF;
    RETURN v_seq;
END $$;
