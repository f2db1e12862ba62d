-- name: set_stamp
UPDATE turnkeep.users SET facts_stamp = $3 WHERE user_id = $1 AND tenant = $2;

-- name: all
-- One row with no fact for a user who has none.
SELECT u.facts_stamp, u.key_id, u.wrapped_key, f.fact_id, f.source_conversation_id, f.source_seq,
       f.created_at, f.updated_at, f.body,
       (SELECT c.active_at + c.idle_limit - now() FROM turnkeep.conversations c
        WHERE c.user_id = $1 AND c.tenant = $2 AND c.conversation_id = f.source_conversation_id) AS time_left
FROM turnkeep.users u LEFT JOIN turnkeep.facts f USING (user_id, tenant)
WHERE u.user_id = $1 AND u.tenant = $2 AND u.facts_stamp IS NOT NULL;

-- name: expire_sources
SELECT turnkeep.expire_sources($1, $2, $3);

-- name: count
SELECT count(*) FROM turnkeep.facts WHERE user_id = $1 AND tenant = $2;

-- name: source_exists
SELECT true FROM turnkeep.turns t JOIN turnkeep.live_conversations c USING (user_id, tenant, conversation_id)
WHERE t.user_id = $1 AND t.tenant = $2 AND t.conversation_id = $3 AND t.seq = $4 AND t.kind <> 6;

-- name: is_on_path
SELECT turnkeep.is_on_path($1, $2, $3, $4);

-- name: set_source
UPDATE turnkeep.facts SET source_conversation_id = $4, source_seq = $5
WHERE user_id = $1 AND tenant = $2 AND fact_id = $3 RETURNING *;

-- name: repeat
UPDATE turnkeep.facts SET updated_at = now() WHERE user_id = $1 AND tenant = $2 AND digest = $3 RETURNING *;

-- name: insert
INSERT INTO turnkeep.facts (user_id, tenant, fact_id, digest, body, source_conversation_id, source_seq)
VALUES ($1, $2, $3, $4, $5, $6, $7) RETURNING *;

-- name: update
UPDATE turnkeep.facts SET digest = $4, body = $5, updated_at = now()
WHERE user_id = $1 AND tenant = $2 AND fact_id = $3 RETURNING *;

-- name: delete_twins
DELETE FROM turnkeep.facts WHERE user_id = $1 AND tenant = $2 AND fact_id <> $3 AND digest = $4 RETURNING fact_id;

-- name: delete
DELETE FROM turnkeep.facts WHERE user_id = $1 AND tenant = $2 AND fact_id = $3 RETURNING true;

-- name: delete_all
DELETE FROM turnkeep.facts WHERE user_id = $1 AND tenant = $2;
