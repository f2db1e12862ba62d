-- name: listen
SELECT turnkeep.listen($1, $2, $3, $4, $5);

-- name: rung
SELECT * FROM turnkeep.rung_watches($1);

-- name: answer
SELECT turnkeep.answer_watch($1, $2, $3, $4, $5);

-- name: standing
SELECT user_id, tenant, conversation_id FROM turnkeep.watches
WHERE listener = $1 AND expires_at > now() + interval '1 minute';

-- name: expired
SELECT user_id, tenant, conversation_id, listener FROM turnkeep.watches WHERE expires_at < now() LIMIT 10000;
