-- Reading turns and events in pages. These functions sort only a page, so they turn sorting off to keep the
-- planner on the index that has the right order, and JIT too, which the penalty for sorting would set off.

CREATE TYPE turnkeep.listed_turn AS (turn turnkeep.stored_turn, on_path boolean, forked boolean);

-- The turns that follow p_after (0 at first) in a scope: 'path', 'path_back', 'all', 'all_back', or the
-- 'siblings' of p_seq; or the 'one' at p_seq. After its first turn, a page stops short of 3 MiB.
CREATE FUNCTION turnkeep.read_turns(
    p_user text, p_tenant text, p_conversation text, p_scope text, p_seq bigint, p_after bigint, p_limit integer
) RETURNS TABLE (
    key_id bigint, wrapped_key bytea, epoch bigint, version bigint, head_seq bigint, last_seq bigint,
    after_on_path boolean, turns turnkeep.listed_turn[], more boolean
) LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_sort = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
#variable_conflict use_column
DECLARE
    v_back boolean := p_scope IN ('path_back', 'all_back');
    v_from bigint := CASE WHEN v_back AND p_after = 0 THEN 9223372036854775807 ELSE p_after END;
BEGIN
    RETURN QUERY
    WITH own AS NOT MATERIALIZED (
        SELECT * FROM turnkeep.turns WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation
    ), whole AS NOT MATERIALIZED (
        SELECT seq, parent_seq, token_offset, stamp, tokens, kind, pinned, turn_id, digest, body, on_path, forked_from
        FROM own
    ), place AS MATERIALIZED (
        SELECT coalesce((SELECT token_offset FROM own WHERE seq = p_after), v_from) AS start,
               (SELECT parent_seq FROM own WHERE seq = p_seq) AS parent
    ), found AS (
        -- The path is read from turns_on_path, a kind at a time. By seq, it would step over other branches.
        (SELECT t.* FROM generate_series(1, 6) AS part, LATERAL (
            SELECT * FROM whole WHERE on_path AND kind = part AND token_offset IS NOT NULL
              AND (token_offset, seq) > ((SELECT start FROM place), v_from)
            ORDER BY token_offset, seq LIMIT p_limit + 1) t
         WHERE p_scope = 'path')
        UNION ALL
        (SELECT t.* FROM generate_series(1, 6) AS part, LATERAL (
            SELECT * FROM whole WHERE on_path AND kind = part AND token_offset IS NOT NULL
              AND (token_offset, seq) < ((SELECT start FROM place), v_from)
            ORDER BY token_offset DESC, seq DESC LIMIT p_limit + 1) t
         WHERE p_scope = 'path_back')
        UNION ALL
        (SELECT * FROM whole WHERE p_scope = 'all' AND seq > v_from ORDER BY seq LIMIT p_limit + 1)
        UNION ALL
        (SELECT * FROM whole WHERE p_scope = 'all_back' AND seq < v_from ORDER BY seq DESC LIMIT p_limit + 1)
        UNION ALL
        (SELECT * FROM whole WHERE p_scope = 'one' AND seq = p_seq)
        UNION ALL
        (SELECT * FROM whole WHERE p_scope = 'siblings' AND p_after = 0 AND forked_from IS NULL
           AND seq = (SELECT parent + 1 FROM place))
        UNION ALL
        (SELECT * FROM whole WHERE p_scope = 'siblings' AND forked_from = (SELECT parent FROM place)
           AND (forked_from, seq) > ((SELECT parent FROM place), v_from) ORDER BY seq LIMIT p_limit + 1)
    ), page AS (
        SELECT *, row_number() OVER w AS n, sum(coalesce(octet_length(body), 0) + 300) OVER w AS bytes FROM found
        WINDOW w AS (ORDER BY CASE WHEN v_back THEN -seq ELSE seq END ROWS UNBOUNDED PRECEDING)
    )
    SELECT u.key_id, u.wrapped_key, c.epoch, c.version, c.head_seq, c.last_seq,
        p_after = 0 OR (SELECT on_path FROM own WHERE seq = p_after),
        ARRAY(
            SELECT ((seq, parent_seq, token_offset, stamp, tokens, kind, pinned, turn_id, digest,
                     body)::turnkeep.stored_turn, on_path,
                    (SELECT true FROM own WHERE forked_from = t.parent_seq AND seq IS DISTINCT FROM t.seq LIMIT 1)
                    OR (forked_from IS NOT NULL AND (SELECT forked_from IS NULL FROM own WHERE seq = t.parent_seq + 1))
                   )::turnkeep.listed_turn
            FROM page t WHERE n = 1 OR (n <= p_limit AND bytes <= 3145728) ORDER BY n),
        EXISTS (SELECT FROM page WHERE n > 1 AND (n > p_limit OR bytes > 3145728))
    FROM turnkeep.live_conversations c JOIN turnkeep.users u USING (user_id, tenant)
    WHERE c.user_id = p_user AND c.tenant = p_tenant AND c.conversation_id = p_conversation AND u.key_id IS NOT NULL;
END $$;

-- The conversation at a version (NULL for now). Versions rise with seq, so it bisects for the last turn.
CREATE FUNCTION turnkeep.find_version(p_user text, p_tenant text, p_conversation text, p_version bigint)
RETURNS TABLE (created_at timestamptz, version bigint, seq bigint)
LANGUAGE plpgsql STABLE SET enable_seqscan = off AS $$
DECLARE
    v_high bigint;
    v_middle bigint;
BEGIN
    SELECT c.created_at, c.version, c.last_seq INTO created_at, version, v_high FROM turnkeep.live_conversations c
    WHERE c.user_id = p_user AND c.tenant = p_tenant AND c.conversation_id = p_conversation;
    IF NOT FOUND THEN RETURN; END IF;
    seq := CASE WHEN p_version < version THEN 0 ELSE v_high END;
    version := coalesce(p_version, version);
    WHILE seq < v_high LOOP
        v_middle := (seq + v_high + 1) / 2;
        PERFORM FROM turnkeep.turns t
        WHERE t.user_id = p_user AND t.tenant = p_tenant AND t.conversation_id = p_conversation
          AND t.seq = v_middle AND t.version <= p_version;
        IF FOUND THEN seq := v_middle; ELSE v_high := v_middle - 1; END IF;
    END LOOP;
    RETURN NEXT;
END $$;

-- `number` is a turn's seq, or a chunk's number. A chunk's `stamp` is the id of its reply.
CREATE TYPE turnkeep.stored_event AS (
    version bigint, kind text, number bigint, turn turnkeep.stored_turn,
    turn_id text, stamp bigint, text_offset bigint, chunk bytea
);

-- Merges the changes after p_version, the turns after p_seq and the chunks after p_chunk, leaving out the
-- chunks of replies that had ended by p_version. After its first event, a page stops short of 1 MiB.
-- The three stamps are those of the entries that it starts after.
CREATE FUNCTION turnkeep.read_events(
    p_user text, p_tenant text, p_conversation text, p_version bigint, p_seq bigint, p_chunk bigint, p_limit integer
) RETURNS TABLE (
    key_id bigint, wrapped_key bytea, created_at timestamptz, version bigint, last_chunk bigint,
    change_stamp bigint, turn_stamp bigint, chunk_stamp bigint, events turnkeep.stored_event[], more boolean
) LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_sort = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    WITH own AS NOT MATERIALIZED (
        SELECT * FROM turnkeep.turns WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation
    ), found AS (
        (SELECT version, 1 AS log, seq AS number, kind, CASE kind
                WHEN 'edited' THEN (SELECT octet_length(body) FROM own WHERE seq = x.seq)
                WHEN 'updated' THEN 20000 END AS bytes,
                NULL::text AS turn_id, stamp, NULL::bigint AS text_offset, NULL::bytea AS body
         FROM turnkeep.changes x
         WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation AND version > p_version
           AND kind <> 'aside'
         ORDER BY version LIMIT p_limit + 1)
        UNION ALL
        (SELECT version, 2, seq, coalesce((
                    SELECT kind FROM turnkeep.changes
                    WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation
                      AND version = t.version AND kind = 'aside'), 'appended'),
                octet_length(body), NULL, stamp, NULL, NULL
         FROM own t WHERE seq > p_seq ORDER BY seq LIMIT p_limit + 1)
        UNION ALL
        (SELECT k.version, 3, k.number, 'chunk', octet_length(k.body), r.turn_id, k.reply_id, k.text_offset, k.body
         FROM turnkeep.chunks k, LATERAL (
             SELECT turn_id FROM turnkeep.replies
             WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation
               AND reply_id = k.reply_id AND (ended_version IS NULL OR ended_version > p_version) LIMIT 1) r
         WHERE k.user_id = p_user AND k.tenant = p_tenant AND k.conversation_id = p_conversation AND k.number > p_chunk
         ORDER BY k.number LIMIT p_limit + 1)
    ), page AS (
        SELECT *, row_number() OVER w AS n, sum(coalesce(bytes, 0) + 300) OVER w AS total FROM found
        WINDOW w AS (ORDER BY version, log, number ROWS UNBOUNDED PRECEDING)
    )
    SELECT u.key_id, u.wrapped_key, c.created_at, c.version, c.last_chunk,
        coalesce((SELECT x.stamp FROM turnkeep.changes x
                  WHERE x.user_id = p_user AND x.tenant = p_tenant AND x.conversation_id = p_conversation
                    AND x.version <= p_version AND x.kind <> 'aside' ORDER BY x.version DESC LIMIT 1), 0),
        coalesce((SELECT stamp FROM own WHERE seq = p_seq), 0),
        (SELECT k.reply_id FROM turnkeep.chunks k
         WHERE k.user_id = p_user AND k.tenant = p_tenant AND k.conversation_id = p_conversation
           AND k.number = p_chunk),
        ARRAY(
            SELECT (e.version, e.kind, e.number,
                    (SELECT (seq, parent_seq, token_offset, stamp, tokens, kind, pinned, turn_id, digest,
                             body)::turnkeep.stored_turn
                     FROM own WHERE seq = e.number AND e.kind IN ('appended', 'aside', 'edited')),
                    e.turn_id, e.stamp, e.text_offset, e.body)::turnkeep.stored_event
            FROM page e WHERE n = 1 OR (n <= p_limit AND total <= 1048576) ORDER BY n),
        EXISTS (SELECT FROM page WHERE n > 1 AND (n > p_limit OR total > 1048576))
    FROM turnkeep.live_conversations c JOIN turnkeep.users u USING (user_id, tenant)
    WHERE c.user_id = p_user AND c.tenant = p_tenant AND c.conversation_id = p_conversation AND u.key_id IS NOT NULL;
END $$;
