-- name: update_lease
SELECT * FROM turnkeep.update_lease($1, $2, $3, $4);

-- name: start
SELECT * FROM turnkeep.start_reply($1, $2, $3, $4, $5, $6, $7, $8, $9, $10);

-- name: extend
SELECT * FROM turnkeep.extend_reply($1, $2, $3, $4, $5, $6, $7, $8, $9, $10);

-- name: read
SELECT * FROM turnkeep.read_reply($1, $2, $3, $4);

-- name: end
SELECT * FROM turnkeep.end_reply($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13);

-- name: drop
SELECT turnkeep.drop_reply($1, $2, $3, $4);

-- name: abandoned
-- IS TRUE keeps it off replies_due.
SELECT reply_id FROM turnkeep.replies
WHERE user_id = $1 AND tenant = $2 AND conversation_id = $3 AND ended_version IS NULL AND (due_at <= now()) IS TRUE
ORDER BY due_at;

-- name: due
SELECT user_id, tenant, conversation_id, reply_id, ended_version IS NOT NULL AS ended
FROM turnkeep.replies WHERE due_at <= now() ORDER BY due_at LIMIT 1000;
