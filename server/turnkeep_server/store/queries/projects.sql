-- name: create
INSERT INTO turnkeep.projects (tenant, project_id, wrapped_key, stamp) VALUES ($1, $2, $3, $4)
ON CONFLICT (tenant, project_id) DO UPDATE SET stamp = excluded.stamp;

-- name: delete
DELETE FROM turnkeep.projects WHERE tenant = $1 AND project_id = $2 RETURNING true;

-- name: delete_members
DELETE FROM turnkeep.members WHERE tenant = $1 AND project_id = $2;

-- name: add_member
INSERT INTO turnkeep.members (user_id, tenant, project_id) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING;

-- name: remove_member
DELETE FROM turnkeep.members WHERE user_id = $1 AND tenant = $2 AND project_id = $3 RETURNING true;

-- name: members
SELECT user_id FROM turnkeep.members WHERE tenant = $1 AND project_id = $2 AND user_id > $3 ORDER BY user_id LIMIT $4;

-- name: restamp
-- Also the lock that puts a project's writers in a row. It comes after the user's and before the membership's.
UPDATE turnkeep.projects SET stamp = $3 WHERE tenant = $1 AND project_id = $2 RETURNING wrapped_key;

-- name: hold_membership
SELECT true FROM turnkeep.members WHERE user_id = $1 AND tenant = $2 AND project_id = $3 FOR KEY SHARE;

-- name: count_other_facts
SELECT count(*) FROM turnkeep.project_facts WHERE tenant = $1 AND project_id = $2 AND digest <> $3;

-- name: put_fact
INSERT INTO turnkeep.project_facts (tenant, project_id, digest, author_id, body) VALUES ($1, $2, $3, $4, $5)
ON CONFLICT (tenant, project_id, digest)
DO UPDATE SET author_id = excluded.author_id, body = excluded.body, updated_at = excluded.updated_at
RETURNING *;

-- name: delete_fact
DELETE FROM turnkeep.project_facts WHERE tenant = $1 AND project_id = $2 AND digest = $3 RETURNING true;

-- name: facts
-- No row unless the user is a member, and one with no fact for a project that has none.
SELECT p.stamp, p.wrapped_key, f.digest, f.author_id, f.updated_at, f.body
FROM turnkeep.members m JOIN turnkeep.projects p USING (tenant, project_id)
LEFT JOIN turnkeep.project_facts f USING (tenant, project_id)
WHERE m.user_id = $1 AND m.tenant = $2 AND m.project_id = $3;
