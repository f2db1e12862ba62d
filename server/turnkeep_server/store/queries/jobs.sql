-- name: queue
SELECT turnkeep.queue_job($1, $2, $3, $4, $5, $6, $7);

-- name: due
SELECT user_id, tenant, conversation_id, kind FROM turnkeep.jobs
WHERE due_at <= now() AND kind = ANY($1) ORDER BY due_at LIMIT $2;

-- name: claim
-- One owner at a time, so that Citus can route it. Of two servers, the second finds it no longer due.
UPDATE turnkeep.jobs SET lease = $5, due_at = now() + $6 * interval '1 second', attempts = attempts + 1
WHERE user_id = $1 AND tenant = $2 AND conversation_id = $3 AND kind = $4 AND due_at <= now()
RETURNING tokens, spare_tokens, after_seq, attempts;

-- name: postpone
UPDATE turnkeep.jobs SET due_at = now() + $6 * interval '1 second', lease = $7
WHERE user_id = $1 AND tenant = $2 AND conversation_id = $3 AND kind = $4 AND lease = $5 RETURNING true;

-- name: finish
DELETE FROM turnkeep.jobs
WHERE user_id = $1 AND tenant = $2 AND conversation_id = $3 AND kind = $4 AND lease = $5 RETURNING true;

-- name: continue
-- To the back of the queue, so that one long job does not hold up the others.
UPDATE turnkeep.jobs SET lease = NULL, due_at = now(), attempts = 0, after_seq = $6
WHERE user_id = $1 AND tenant = $2 AND conversation_id = $3 AND kind = $4 AND lease = $5 RETURNING true;
