-- name: turns
SELECT * FROM turnkeep.import_turns(
    $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22, $23);

-- name: decision
SELECT turnkeep.import_decision($1, $2, $3, $4, $5, $6, $7);

-- name: summary
SELECT turnkeep.import_summary($1, $2, $3, $4, $5, $6);

-- name: facts
SELECT fact_id, digest FROM turnkeep.facts WHERE user_id = $1 AND tenant = $2;

-- name: fact
INSERT INTO turnkeep.facts
    (user_id, tenant, fact_id, digest, body, source_conversation_id, source_seq, created_at, updated_at)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9);

-- name: project
SELECT p.wrapped_key, f.digest, f.body
FROM turnkeep.projects p LEFT JOIN turnkeep.project_facts f USING (tenant, project_id)
WHERE p.tenant = $1 AND p.project_id = $2;

-- name: shared_fact
INSERT INTO turnkeep.project_facts (tenant, project_id, digest, author_id, body, updated_at)
VALUES ($1, $2, $3, $4, $5, $6);
