-- name: put_policy
INSERT INTO turnkeep.retention_policies VALUES ($1, $2, $3, $4, now() + interval '10 minutes')
ON CONFLICT (tenant) DO UPDATE
SET idle_seconds = excluded.idle_seconds, turn_seconds = excluded.turn_seconds,
    audit_seconds = excluded.audit_seconds, resume_at = excluded.resume_at
RETURNING resume_at;

-- name: policies
SELECT tenant, idle_seconds, turn_seconds, audit_seconds, resume_at <= now() AS abandoned
FROM turnkeep.retention_policies ORDER BY tenant;

-- name: take_over
UPDATE turnkeep.retention_policies SET resume_at = now() + interval '10 minutes'
WHERE tenant = $1 AND resume_at <= now() RETURNING resume_at;

-- name: applied
UPDATE turnkeep.retention_policies SET resume_at = NULL WHERE tenant = $1 AND resume_at = $2;

-- name: users
SELECT user_id FROM turnkeep.users WHERE tenant = $1 AND user_id > $2 ORDER BY user_id LIMIT 1000;

-- name: apply_policy
SELECT turnkeep.apply_policy($1, $2, $3, $4);

-- name: due
SELECT user_id, tenant, conversation_id FROM turnkeep.conversations
WHERE sweep_at <= now() AND NOT forgetting ORDER BY sweep_at LIMIT 100;

-- name: sweep
SELECT turnkeep.sweep_conversation($1, $2, $3, $4);

-- name: old_audit_records
SELECT microseconds FROM turnkeep.audit_records
WHERE tenant = $1 AND microseconds < ((extract(epoch FROM now()) - $2::bigint) * 1000000)::bigint
ORDER BY microseconds LIMIT 1000;

-- name: drop_audit_records
DELETE FROM turnkeep.audit_records WHERE tenant = $1 AND microseconds <= $2;
