-- Exporting and importing conversations.

CREATE TYPE turnkeep.dated_decision AS (decision_id text, after_seq bigint, created_at timestamptz, body bytea);

-- Everything of a conversation that can change without a new epoch, from one snapshot. p_version is that of
-- the title and settings which the caller has read.
CREATE FUNCTION turnkeep.read_outline(p_user text, p_tenant text, p_conversation text, p_version bigint)
RETURNS TABLE (
    key_id bigint, wrapped_key bytea, epoch bigint, version bigint, last_seq bigint, head_seq bigint,
    path_turns bigint, path_tokens bigint, created_at timestamptz, active_at timestamptz, updated boolean,
    pins bigint[], decisions turnkeep.dated_decision[], summaries turnkeep.stored_summary[]
) LANGUAGE plpgsql STABLE SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    SELECT u.key_id, u.wrapped_key, c.epoch, c.version, c.last_seq, c.head_seq, c.path_turns, c.path_tokens,
        c.created_at, c.active_at,
        EXISTS (SELECT FROM turnkeep.changes x
                WHERE x.user_id = p_user AND x.tenant = p_tenant AND x.conversation_id = p_conversation
                  AND x.version > p_version AND x.kind = 'updated'),
        ARRAY(SELECT t.seq FROM turnkeep.turns t
              WHERE t.user_id = p_user AND t.tenant = p_tenant AND t.conversation_id = p_conversation AND t.pinned),
        ARRAY(SELECT (d.decision_id, d.after_seq, d.created_at, d.body)::turnkeep.dated_decision
              FROM turnkeep.decisions d
              WHERE d.user_id = p_user AND d.tenant = p_tenant AND d.conversation_id = p_conversation
              ORDER BY d.created_at, d.decision_id),
        ARRAY(SELECT (s.through_seq, s.through_offset, s.covered_turns, s.from_caller, s.tokens,
                      s.body)::turnkeep.stored_summary
              FROM turnkeep.summaries s
              WHERE s.user_id = p_user AND s.tenant = p_tenant AND s.conversation_id = p_conversation
              ORDER BY s.through_seq)
    FROM turnkeep.live_conversations c JOIN turnkeep.users u USING (user_id, tenant)
    WHERE c.user_id = p_user AND c.tenant = p_tenant AND c.conversation_id = p_conversation AND u.key_id IS NOT NULL;
END $$;

-- move_head, but as part of the import's one version, and so with no event of its own.
CREATE FUNCTION turnkeep.replay_head(c turnkeep.conversations, p_seq bigint, p_stamp bigint)
RETURNS turnkeep.conversations LANGUAGE plpgsql AS $$
BEGIN
    c := turnkeep.move_head(c, p_seq, p_stamp);
    DELETE FROM turnkeep.changes
    WHERE user_id = c.user_id AND tenant = c.tenant AND conversation_id = c.conversation_id AND version > c.version;
    RETURN c;
END $$;

-- Stores consecutive turns from p_first on. p_last_seq says whether they complete the conversation, and
-- p_created that this transaction made it. Like append_turns it reports outcomes, and writes only if 'ok'.
CREATE FUNCTION turnkeep.import_turns(
    p_user text, p_tenant text, p_conversation text, p_key_id bigint, p_stamp bigint, p_dry_run boolean,
    p_created boolean, p_project text, p_retention bigint[], p_version bigint, p_head bigint, p_last_seq bigint,
    p_created_at timestamptz, p_active_at timestamptz, p_first bigint, p_parents bigint[], p_written float8[],
    p_ids text[], p_kinds smallint[], p_tokens integer[], p_pinned boolean[], p_digests bytea[], p_bodies bytea[],
    -- `at` is the place of the turn at fault, from 1. `expired` counts the added turns that were too old to keep.
    OUT outcome text, OUT at integer, OUT added integer, OUT expired integer, OUT completed boolean
) LANGUAGE plpgsql SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    c turnkeep.conversations := turnkeep.locked_conversation(p_user, p_tenant, p_conversation, p_key_id);
    v_count integer := cardinality(p_ids);
    v_known integer := least(greatest(coalesce(c.last_seq, 0) - p_first + 1, 0), v_count);
    v_from integer := v_known + 1;
    v_offsets bigint[] := array_fill(0::bigint, ARRAY[v_count]);
    v_repeats bigint;
    v_now timestamptz := now();
    t record;
BEGIN
    outcome := 'ok';
    added := v_count - v_known;
    expired := 0;
    completed := p_first + v_count > p_last_seq AND (added > 0 OR p_created OR c.version IS NULL OR c.importing);
    IF v_known > 0 THEN
        FOR t IN SELECT seq - p_first + 1 AS i, turn_id, parent_seq, digest FROM turnkeep.turns
                 WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation
                   AND seq >= p_first AND seq < p_first + v_known ORDER BY seq LOOP
            -- A turn that was edited or deleted here has no digest, and stays as it is.
            IF t.turn_id <> p_ids[t.i] OR t.parent_seq <> p_parents[t.i]
               OR t.digest <> coalesce(p_digests[t.i], '') THEN
                outcome := 'other_turn';
                at := t.i;
                RETURN;
            END IF;
        END LOOP;
    END IF;
    IF added = 0 AND NOT completed THEN RETURN; END IF;
    IF NOT p_created AND c.version IS NOT NULL THEN
        IF c.imported_version IS DISTINCT FROM c.version OR c.open_replies > 0 THEN
            outcome := CASE WHEN added > 0 THEN 'in_use' ELSE 'ok' END;
            completed := false;
            RETURN;
        ELSIF c.last_seq > p_last_seq THEN
            completed := false;
            RETURN;
        END IF;
        FOR i IN v_from .. v_count LOOP
            IF turnkeep.has_turn_id(c, p_ids[i]) THEN
                outcome := 'id_reused';
                at := i;
                RETURN;
            END IF;
        END LOOP;
        IF turnkeep.count_pins(p_user, p_tenant, p_conversation)
           + cardinality(array_positions(p_pinned[v_from:], true)) > 256 THEN
            outcome := 'too_many_pins';
            RETURN;
        END IF;
    END IF;
    IF c.version IS NULL THEN
        c.own_idle_seconds := p_retention[1];
        c.own_turn_seconds := p_retention[2];
        c := turnkeep.with_limits(p_tenant, c);
    END IF;
    IF p_active_at + c.idle_limit <= v_now AND c.importing IS NOT TRUE THEN
        IF p_created THEN
            DELETE FROM turnkeep.conversations
            WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation;
        END IF;
        outcome := 'expired';
        RETURN;
    END IF;
    -- Text that is past its limit is never stored: the sweep would take long to catch up with an import.
    IF c.turn_limit IS NOT NULL THEN
        FOR i IN v_from .. v_count LOOP
            IF p_kinds[i] <> 6 AND to_timestamp(p_written[i]) + c.turn_limit <= v_now THEN
                expired := expired + 1;
                p_kinds[i] := 6;
                p_tokens[i] := 0;
                p_pinned[i] := false;
                p_digests[i] := NULL;
                p_bodies[i] := NULL;
            END IF;
            IF p_kinds[i] = 6 AND c.aged_seq = p_first + i - 2 THEN c.aged_seq := c.aged_seq + 1; END IF;
        END LOOP;
    END IF;
    IF p_dry_run THEN RETURN; END IF;
    IF c.version IS NULL OR p_first > c.last_seq + 1 THEN
        outcome := 'gap';
        RETURN;
    END IF;

    c.version := greatest(p_version, c.version + (added > 0 AND NOT c.importing)::integer);
    -- One insert for each run of turns that follow one another. A system turn starts a run, because
    -- mark_repeat has to see the turns before it.
    FOR i IN v_from .. v_count LOOP
        IF i = v_from THEN
            IF p_parents[i] <> c.head_seq THEN c := turnkeep.replay_head(c, p_parents[i], p_stamp); END IF;
            v_repeats := NULL;
        END IF;
        IF p_kinds[i] = 4 THEN
            v_repeats := turnkeep.mark_repeat(p_user, p_tenant, p_conversation, p_digests[i]);
        ELSE
            c.head_offset := c.head_offset + p_tokens[i];
        END IF;
        v_offsets[i] := c.head_offset;
        c := turnkeep.counted(c, p_kinds[i], p_tokens[i], 1);
        c.head_seq := p_first + i - 1;
        CONTINUE WHEN i < v_count AND p_parents[i + 1] = c.head_seq AND p_kinds[i + 1] <> 4;
        INSERT INTO turnkeep.turns (user_id, tenant, conversation_id, turn_id, seq, parent_seq, version, stamp,
            token_offset, stored_at, tokens, kind, on_path, pinned, digest, body, forked_from, repeats_seq)
        SELECT p_user, p_tenant, p_conversation, id, p_first + v_from + n - 2, parent, c.version, p_stamp,
            token_offset, least(to_timestamp(written), v_now), tokens, kind, true, pinned, digest, body,
            nullif(parent, p_first + v_from + n - 3), CASE WHEN n = 1 THEN v_repeats END
        FROM unnest(p_ids[v_from:i], p_parents[v_from:i], v_offsets[v_from:i], p_written[v_from:i],
                    p_tokens[v_from:i], p_kinds[v_from:i], p_pinned[v_from:i], p_digests[v_from:i], p_bodies[v_from:i])
             WITH ORDINALITY AS run (id, parent, token_offset, written, tokens, kind, pinned, digest, body, n);
        c.last_seq := c.head_seq;
        v_from := i + 1;
    END LOOP;
    IF completed AND p_head <> c.head_seq THEN c := turnkeep.replay_head(c, p_head, p_stamp); END IF;

    -- Until it is whole it counts as active, or retention could take the first turns before the last arrive.
    c.active_at := CASE WHEN completed THEN least(p_active_at, v_now) ELSE v_now END;
    IF c.watched THEN c.watched := turnkeep.ring(c, c.version + c.last_chunk); END IF;
    IF p_created THEN
        c.created_at := least(p_created_at, v_now);
        c.project_id := p_project;
    END IF;
    UPDATE turnkeep.conversations
    SET version = c.version, imported_version = c.version, importing = NOT completed, stamp = p_stamp,
        epoch = p_stamp, notes_stamp = p_stamp, last_seq = c.last_seq, head_seq = c.head_seq,
        head_offset = c.head_offset, path_turns = c.path_turns, path_system_turns = c.path_system_turns,
        path_tokens = c.path_tokens, created_at = c.created_at, active_at = c.active_at, listed_at = c.active_at,
        project_id = c.project_id, watched = c.watched, aged_seq = c.aged_seq
    WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation;
    IF c.sweep_at IS NOT NULL THEN PERFORM turnkeep.apply_retention(p_user, p_tenant, p_conversation); END IF;
END $$;

CREATE FUNCTION turnkeep.import_decision(
    p_user text, p_tenant text, p_conversation text, p_id text, p_after bigint, p_created_at timestamptz, p_body bytea
) RETURNS void LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    v_limit interval;
BEGIN
    SELECT turn_limit INTO v_limit FROM turnkeep.conversations
    WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation;
    IF p_created_at + v_limit <= now() THEN RETURN; END IF;
    INSERT INTO turnkeep.decisions (user_id, tenant, conversation_id, decision_id, after_seq, created_at, body)
    VALUES (p_user, p_tenant, p_conversation, p_id, p_after, p_created_at, p_body) ON CONFLICT DO NOTHING;
    IF v_limit IS NOT NULL THEN PERFORM turnkeep.apply_retention(p_user, p_tenant, p_conversation); END IF;
END $$;

-- A checkpoint may be on any branch, so this steps up to the path before it counts along it.
CREATE FUNCTION turnkeep.import_summary(
    p_user text, p_tenant text, p_conversation text, p_seq bigint, p_from_caller boolean, p_body bytea
) RETURNS void LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    t record;
    v_seq bigint := p_seq;
    v_offset bigint;
    v_covered bigint := 0;
BEGIN
    -- It may quote a turn that has expired here. A turn that arrived as a tombstone has no finite time.
    PERFORM FROM turnkeep.turns
    WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation
      AND seq <= p_seq AND kind = 6 AND isfinite(stored_at) LIMIT 1;
    IF FOUND THEN RETURN; END IF;
    WHILE v_seq > 0 LOOP
        SELECT parent_seq, kind, on_path, token_offset INTO STRICT t FROM turnkeep.turns
        WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation AND seq = v_seq;
        v_offset := coalesce(v_offset, t.token_offset);
        EXIT WHEN t.on_path;
        v_covered := v_covered + (t.kind <= 3)::integer;
        v_seq := t.parent_seq;
    END LOOP;
    SELECT v_covered + count(*) INTO v_covered FROM turnkeep.turns
    WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation
      AND seq <= v_seq AND on_path AND kind <= 3;
    INSERT INTO turnkeep.summaries
        (user_id, tenant, conversation_id, through_seq, through_offset, covered_turns, from_caller, body)
    VALUES (p_user, p_tenant, p_conversation, p_seq, v_offset, v_covered, p_from_caller, p_body)
    ON CONFLICT DO NOTHING;
END $$;
