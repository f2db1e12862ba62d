-- name: create
INSERT INTO turnkeep.api_keys (key_hash, key_id, tenant, role) VALUES ($1, $2, $3, $4);

-- name: find
SELECT tenant, role, key_id FROM turnkeep.api_keys WHERE key_hash = $1 AND revoked_at IS NULL;

-- name: list
SELECT key_id, tenant, role, created_at, revoked_at FROM turnkeep.api_keys
WHERE $1::text IS NULL OR tenant = $1 ORDER BY tenant, created_at;

-- name: revoke
UPDATE turnkeep.api_keys SET revoked_at = coalesce(revoked_at, $2) WHERE key_id = $1 RETURNING true;
