-- name: add
INSERT INTO turnkeep.audit_records
    (user_id, tenant, microseconds, record_id, key_id, method, conversation_id, project_id, refused)
VALUES ($1, $2, (extract(epoch FROM now()) * 1000000)::bigint, $3, $4, $5, $6, $7, $8);

-- name: of_tenant
SELECT * FROM turnkeep.audit_records WHERE tenant = $1 AND (microseconds, record_id) < ($2, $3)
ORDER BY microseconds DESC, record_id DESC LIMIT $4;

-- name: of_user
SELECT * FROM turnkeep.audit_records WHERE user_id = $5 AND tenant = $1 AND (microseconds, record_id) < ($2, $3)
ORDER BY microseconds DESC, record_id DESC LIMIT $4;
