-- name: user_key
-- One row whether or not the user exists, so that it can be batched.
SELECT u.user_id IS NOT NULL AS known, u.key_id, u.wrapped_key
FROM (SELECT) AS one LEFT JOIN turnkeep.users u ON u.user_id = $1 AND u.tenant = $2;

-- name: create_user
INSERT INTO turnkeep.users (user_id, tenant, key_id, wrapped_key) VALUES ($1, $2, $3, $4)
ON CONFLICT DO NOTHING RETURNING key_id;
