-- name: put
INSERT INTO turnkeep.rate_limits (tenant, calls_per_second) VALUES ($1, $2)
ON CONFLICT (tenant) DO UPDATE SET calls_per_second = excluded.calls_per_second;

-- name: remove
DELETE FROM turnkeep.rate_limits WHERE tenant = $1 RETURNING true;

-- name: all
SELECT tenant, calls_per_second FROM turnkeep.rate_limits ORDER BY tenant;
