-- Reads are functions so that they can forbid sequential scans: a plan cached while a table was nearly
-- empty would otherwise stay in use as it grows. Each is one statement, hence one snapshot, on Citus too.

CREATE TYPE turnkeep.stored_turn AS (
    seq bigint, parent_seq bigint, token_offset bigint, stamp bigint, tokens integer, kind smallint,
    pinned boolean, turn_id text, digest bytea, body bytea
);
CREATE TYPE turnkeep.stored_decision AS (decision_id text, after_seq bigint, body bytea);
CREATE TYPE turnkeep.stored_summary AS (
    through_seq bigint, through_offset bigint, covered_turns bigint, from_caller boolean, tokens integer,
    body bytea
);

-- NULL unless the user is a member.
CREATE FUNCTION turnkeep.project_stamp(p_user text, p_tenant text, p_project text) RETURNS bigint
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT p.stamp FROM turnkeep.members m JOIN turnkeep.projects p USING (tenant, project_id)
            WHERE m.user_id = p_user AND m.tenant = p_tenant AND m.project_id = p_project);
END $$;

-- One row for each conversation asked for, in order. A foreign one yields NULLs, exactly like a missing one,
-- so a warm cache cannot leak it. A loop, unlike a join, sends each lookup to one shard and has one plan.
CREATE FUNCTION turnkeep.current_stamps(p_users text[], p_tenants text[], p_conversations text[])
RETURNS TABLE (stamp bigint, facts_stamp bigint, project_stamp bigint)
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    v_user text;
    v_tenant text;
    v_conversation text;
    v_project text;
BEGIN
    FOR i IN 1 .. cardinality(p_users) LOOP
        v_user := p_users[i];
        v_tenant := p_tenants[i];
        v_conversation := p_conversations[i];
        SELECT c.stamp, u.facts_stamp, c.project_id INTO stamp, facts_stamp, v_project
        FROM turnkeep.live_conversations c JOIN turnkeep.users u USING (user_id, tenant)
        WHERE c.user_id = v_user AND c.tenant = v_tenant AND c.conversation_id = v_conversation AND u.key_id IS NOT NULL;
        project_stamp := CASE WHEN v_project IS NOT NULL THEN turnkeep.project_stamp(v_user, v_tenant, v_project) END;
        RETURN NEXT;
    END LOOP;
END $$;

-- The newest p_reach tokens of the path, and everything older that a context may need.
CREATE FUNCTION turnkeep.read_tail(
    p_user text, p_tenant text, p_conversation text, p_reach bigint, p_later_system_turns integer
) RETURNS TABLE (
    stamp bigint, epoch bigint, notes_stamp bigint, version bigint, head_seq bigint, head_stamp bigint,
    head_offset bigint, path_turns bigint, path_system_turns bigint, path_tokens bigint, project_id text,
    key_id bigint, wrapped_key bytea, facts_stamp bigint,
    turns turnkeep.stored_turn[], pins turnkeep.stored_turn[], decisions turnkeep.stored_decision[],
    summaries turnkeep.stored_summary[], off_path_facts text[]
) LANGUAGE plpgsql STABLE SET enable_seqscan = off SET plan_cache_mode = force_generic_plan AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    WITH own AS NOT MATERIALIZED (
        SELECT t.seq, t.kind, t.token_offset, t.stamp, t.on_path, t.pinned,
               (t.seq, t.parent_seq, t.token_offset, t.stamp, t.tokens, t.kind, t.pinned, t.turn_id,
                t.digest, t.body)::turnkeep.stored_turn AS turn
        FROM turnkeep.turns t
        WHERE t.user_id = p_user AND t.tenant = p_tenant AND t.conversation_id = p_conversation
    )
    SELECT c.stamp, c.epoch, c.notes_stamp, c.version, c.head_seq,
        (SELECT stamp FROM own WHERE seq = c.head_seq),
        c.head_offset, c.path_turns, c.path_system_turns, c.path_tokens, c.project_id,
        u.key_id, u.wrapped_key, u.facts_stamp,
        ARRAY(
            -- One range of the index for each kind: with IN, the offset would only filter.
            (SELECT turn FROM own WHERE on_path AND kind = 1 AND token_offset > tail.start)
            UNION ALL
            (SELECT turn FROM own WHERE on_path AND kind = 2 AND token_offset > tail.start)
            UNION ALL
            (SELECT turn FROM own WHERE on_path AND kind = 3 AND token_offset > tail.start)
            UNION ALL -- the user turn whose exchange the tail starts in
            (SELECT turn FROM own WHERE on_path AND kind = 1 AND token_offset <= tail.start
             ORDER BY token_offset DESC LIMIT 1)
            UNION ALL -- the opening system turns, and the repeats when the whole path may fit
            (SELECT turn FROM own WHERE on_path AND kind = 4 AND token_offset <= tail.all_systems_to)
            UNION ALL
            (SELECT turn FROM own WHERE on_path AND kind = 5 AND token_offset <= tail.all_systems_to)
            UNION ALL
            (SELECT turn FROM own WHERE on_path AND kind = 4 AND token_offset > tail.all_systems_to
             ORDER BY token_offset DESC, seq DESC LIMIT p_later_system_turns)),
        ARRAY(SELECT turn FROM own WHERE pinned AND on_path),
        ARRAY(
            SELECT (d.decision_id, d.after_seq, d.body)::turnkeep.stored_decision FROM turnkeep.decisions d
            WHERE d.user_id = p_user AND d.tenant = p_tenant AND d.conversation_id = p_conversation
              AND (d.after_seq = 0 OR (SELECT on_path FROM own WHERE seq = d.after_seq))
            ORDER BY d.created_at, d.decision_id),
        ARRAY(
            SELECT (s.through_seq, s.through_offset, s.covered_turns, s.from_caller, s.tokens,
                    s.body)::turnkeep.stored_summary FROM turnkeep.summaries s
            WHERE s.user_id = p_user AND s.tenant = p_tenant AND s.conversation_id = p_conversation
              AND (SELECT on_path FROM own WHERE seq = s.through_seq)
            ORDER BY s.through_seq),
        ARRAY(
            SELECT f.fact_id FROM turnkeep.facts f
            WHERE f.user_id = p_user AND f.tenant = p_tenant AND f.source_conversation_id = p_conversation
              AND NOT (SELECT on_path FROM own WHERE seq = f.source_seq))
    FROM turnkeep.live_conversations c JOIN turnkeep.users u USING (user_id, tenant),
         LATERAL (SELECT CASE WHEN c.path_tokens > p_reach THEN c.head_offset - p_reach ELSE -1 END AS start,
                         CASE WHEN c.path_tokens > p_reach THEN 0 ELSE c.head_offset END AS all_systems_to) tail
    WHERE c.user_id = p_user AND c.tenant = p_tenant AND c.conversation_id = p_conversation AND u.key_id IS NOT NULL;
END $$;

-- The next turns of the path after one that the caller holds (0 for none), tombstones included, up to a
-- count and about 8 MiB. `turns` is NULL unless that very turn is still on the path.
CREATE FUNCTION turnkeep.read_after(
    p_user text, p_tenant text, p_conversation text, p_seq bigint, p_stamp bigint, p_limit integer
) RETURNS TABLE (
    stamp bigint, epoch bigint, notes_stamp bigint, version bigint, head_seq bigint, head_stamp bigint,
    head_offset bigint, path_turns bigint, path_system_turns bigint, path_tokens bigint, project_id text,
    key_id bigint, wrapped_key bytea, facts_stamp bigint, turns turnkeep.stored_turn[]
) LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_sort = off SET plan_cache_mode = force_generic_plan AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    WITH own AS NOT MATERIALIZED (
        SELECT * FROM turnkeep.turns t
        WHERE t.user_id = p_user AND t.tenant = p_tenant AND t.conversation_id = p_conversation
    )
    SELECT c.stamp, c.epoch, c.notes_stamp, c.version, c.head_seq,
        (SELECT stamp FROM own WHERE seq = c.head_seq),
        c.head_offset, c.path_turns, c.path_system_turns, c.path_tokens, c.project_id,
        u.key_id, u.wrapped_key, u.facts_stamp,
        CASE WHEN p_seq = 0 OR (SELECT on_path AND stamp = p_stamp FROM own WHERE seq = p_seq) THEN ARRAY(
            SELECT (seq, parent_seq, token_offset, stamp, tokens, kind, pinned, turn_id, digest,
                    body)::turnkeep.stored_turn
            FROM (SELECT *, sum(octet_length(body)) OVER (
                         ORDER BY seq ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS bytes_before
                  FROM own WHERE on_path AND seq > p_seq ORDER BY seq LIMIT p_limit) page
            WHERE coalesce(bytes_before, 0) < 8388608) END
    FROM turnkeep.live_conversations c JOIN turnkeep.users u USING (user_id, tenant)
    WHERE c.user_id = p_user AND c.tenant = p_tenant AND c.conversation_id = p_conversation AND u.key_id IS NOT NULL;
END $$;
