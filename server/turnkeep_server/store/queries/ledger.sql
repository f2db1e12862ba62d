-- name: record
SELECT turnkeep.record_erasure($1, $2, $3, 'request', $4, $5, $6);

-- name: lock
SELECT pg_advisory_xact_lock(hashtext('turnkeep.erasures'));

-- name: unplaced
SELECT user_id, tenant, id FROM turnkeep.erasures WHERE position IS NULL ORDER BY position, erased_at LIMIT 1000;

-- name: last_position
-- Never behind the clock, so that after a restore new entries still come after every reader's cursor.
SELECT greatest(max(position), (extract(epoch FROM now()) * 1000000)::bigint) FROM turnkeep.erasures;

-- name: place
UPDATE turnkeep.erasures SET position = $4 WHERE user_id = $1 AND tenant = $2 AND id = $3;

-- name: after
SELECT user_id, tenant, id, position, erased_at, kind, cause, conversation_id, project_id, item_id
FROM turnkeep.erasures WHERE position > $1 ORDER BY position LIMIT 1000;

-- name: start
SELECT position FROM turnkeep.ledger_start;

-- name: prunable
SELECT position FROM turnkeep.erasures WHERE position <= $1 ORDER BY position LIMIT 1000;

-- name: move_start
UPDATE turnkeep.ledger_start SET position = $1 WHERE position < $1;

-- name: prune
DELETE FROM turnkeep.erasures WHERE position <= $1;

-- name: replay
SELECT turnkeep.replay_erasure($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11);
