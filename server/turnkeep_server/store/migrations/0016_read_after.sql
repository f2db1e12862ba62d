-- Reads turns_on_path, a kind at a time, so that a long branch beside the path costs nothing.
CREATE OR REPLACE FUNCTION turnkeep.read_after(
    p_user text, p_tenant text, p_conversation text, p_seq bigint, p_stamp bigint, p_limit integer
) RETURNS TABLE (
    stamp bigint, epoch bigint, notes_stamp bigint, version bigint, head_seq bigint, head_stamp bigint,
    head_offset bigint, path_turns bigint, path_system_turns bigint, path_tokens bigint, project_id text,
    key_id bigint, wrapped_key bytea, facts_stamp bigint, turns turnkeep.stored_turn[]
) LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_sort = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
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
                  FROM generate_series(1, 6) AS part, LATERAL (
                      SELECT * FROM own WHERE on_path AND kind = part AND token_offset IS NOT NULL
                        AND (token_offset, seq) > (coalesce((SELECT token_offset FROM own WHERE seq = p_seq), 0), p_seq)
                      ORDER BY token_offset, seq LIMIT p_limit) t
                  ORDER BY seq LIMIT p_limit) page
            WHERE coalesce(bytes_before, 0) < 8388608) END
    FROM turnkeep.live_conversations c JOIN turnkeep.users u USING (user_id, tenant)
    WHERE c.user_id = p_user AND c.tenant = p_tenant AND c.conversation_id = p_conversation AND u.key_id IS NOT NULL;
END $$;
