-- name: create
INSERT INTO turnkeep.api_keys (key_hash, key_id, tenant, role) VALUES ($1, $2, $3, $4);

-- name: find
SELECT tenant, role, key_id FROM turnkeep.api_keys WHERE key_hash = $1 AND revoked_at IS NULL;
