-- name: outline
SELECT * FROM turnkeep.read_outline($1, $2, $3, $4);

-- name: memberships
SELECT project_id FROM turnkeep.members
WHERE user_id = $1 AND tenant = $2 AND project_id > $3 ORDER BY project_id LIMIT 1000;

-- name: shared_facts
-- Also those in projects that the user has left.
SELECT f.project_id, p.wrapped_key, f.digest, f.author_id, f.updated_at, f.body
FROM turnkeep.project_facts f JOIN turnkeep.projects p USING (tenant, project_id)
WHERE f.author_id = $1 AND f.tenant = $2 AND f.project_id = (
    SELECT min(project_id) FROM turnkeep.project_facts WHERE author_id = $1 AND tenant = $2 AND project_id > $3);
