-- name: conversation_stamps
SELECT conversation_id, stamp FROM turnkeep.live_conversations
WHERE user_id = $1 AND tenant = $2 AND conversation_id > $3 ORDER BY conversation_id LIMIT $4;

-- name: turns
SELECT c.epoch, u.key_id, u.wrapped_key, ARRAY(
    SELECT (SELECT (seq, parent_seq, token_offset, stamp, tokens, kind, pinned, turn_id, digest, body)::turnkeep.stored_turn
            FROM turnkeep.turns WHERE user_id = $1 AND tenant = $2 AND conversation_id = $3 AND seq = wanted)
    FROM unnest($4::bigint[]) wanted) AS turns
FROM turnkeep.live_conversations c JOIN turnkeep.users u USING (user_id, tenant)
WHERE c.user_id = $1 AND c.tenant = $2 AND c.conversation_id = $3 AND u.key_id IS NOT NULL;

-- name: unembedded
SELECT seq FROM turnkeep.turns t
WHERE user_id = $1 AND tenant = $2 AND conversation_id = $3 AND seq > $5 AND on_path AND kind <= 3
  AND (SELECT true FROM turnkeep.embeddings e
       WHERE e.user_id = $1 AND e.tenant = $2 AND e.conversation_id = $3 AND e.model = $4 AND e.seq = t.seq) IS NULL
ORDER BY seq LIMIT $6;

-- name: put_embedding
INSERT INTO turnkeep.embeddings (user_id, tenant, conversation_id, model, seq, body) VALUES ($1, $2, $3, $4, $5, $6)
ON CONFLICT DO NOTHING;

-- name: embeddings
SELECT e.seq, e.body, u.key_id, u.wrapped_key
FROM turnkeep.embeddings e JOIN turnkeep.users u USING (user_id, tenant)
WHERE e.user_id = $1 AND e.tenant = $2 AND e.conversation_id = $3 AND e.model = $4 AND e.seq BETWEEN $5 AND $6
  AND u.key_id IS NOT NULL;
