-- name: lock
SELECT pg_advisory_xact_lock(hashtext('turnkeep.master_keys'));

-- name: in_use
SELECT fingerprint, is_current, lacked FROM turnkeep.master_keys;

-- name: add
INSERT INTO turnkeep.master_keys (fingerprint, is_current) VALUES ($1, $2)
ON CONFLICT (fingerprint) DO UPDATE SET lacked = false;

-- name: report_lacked
UPDATE turnkeep.master_keys SET lacked = true WHERE fingerprint = $1 AND NOT lacked;

-- name: make_current
UPDATE turnkeep.master_keys SET is_current = (fingerprint = $1);

-- name: retire
DELETE FROM turnkeep.master_keys WHERE fingerprint = ANY($1) AND NOT is_current;

-- name: user_keys
-- Not filtered by master key, so that each page is a bounded piece of work.
SELECT user_id, tenant, wrapped_key FROM turnkeep.users
WHERE (user_id, tenant) > ($1, $2) ORDER BY user_id, tenant LIMIT $3;

-- name: rewrap_user_key
-- Only if it is still the key that was read: a user who was forgotten meanwhile does not get it back.
-- A locked row is left for the next pass, so that a batch never waits while it holds other users' rows.
UPDATE turnkeep.users SET wrapped_key = $4
WHERE user_id = $1 AND tenant = $2 AND wrapped_key = $3 AND EXISTS (
    SELECT FROM turnkeep.users WHERE user_id = $1 AND tenant = $2 FOR NO KEY UPDATE SKIP LOCKED
) RETURNING true;

-- name: project_keys
SELECT tenant, project_id, wrapped_key FROM turnkeep.projects
WHERE (tenant, project_id) > ($1, $2) ORDER BY tenant, project_id LIMIT $3;

-- name: rewrap_project_key
UPDATE turnkeep.projects SET wrapped_key = $4
WHERE tenant = $1 AND project_id = $2 AND wrapped_key = $3 RETURNING true;
