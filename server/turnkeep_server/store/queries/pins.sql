-- name: turn
SELECT pinned FROM turnkeep.turns
WHERE user_id = $1 AND tenant = $2 AND conversation_id = $3 AND seq = $4 AND kind <> 6;

-- name: count_pins
SELECT turnkeep.count_pins($1, $2, $3);

-- name: set_pinned
UPDATE turnkeep.turns SET pinned = $5 WHERE user_id = $1 AND tenant = $2 AND conversation_id = $3 AND seq = $4;

-- name: count_other_decisions
SELECT count(*) FROM turnkeep.decisions
WHERE user_id = $1 AND tenant = $2 AND conversation_id = $3 AND decision_id <> $4;

-- name: put_decision
INSERT INTO turnkeep.decisions (user_id, tenant, conversation_id, decision_id, after_seq, body)
VALUES ($1, $2, $3, $4, $5, $6)
ON CONFLICT (user_id, tenant, conversation_id, decision_id)
DO UPDATE SET after_seq = excluded.after_seq, created_at = excluded.created_at, body = excluded.body
RETURNING decision_id, after_seq, created_at, body;

-- name: delete_decision
DELETE FROM turnkeep.decisions
WHERE user_id = $1 AND tenant = $2 AND conversation_id = $3 AND decision_id = $4 RETURNING true;

-- name: pinned_seqs
SELECT ARRAY(SELECT seq FROM turnkeep.turns WHERE user_id = $1 AND tenant = $2 AND conversation_id = $3 AND pinned);

-- name: decisions
SELECT decision_id, after_seq, created_at, body FROM turnkeep.decisions
WHERE user_id = $1 AND tenant = $2 AND conversation_id = $3 ORDER BY created_at, decision_id;
