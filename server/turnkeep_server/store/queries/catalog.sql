-- name: create
SELECT turnkeep.create_conversation($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11);

-- name: update
SELECT turnkeep.update_conversation($1, $2, $3, $4, $5, $6, $7, $8, $9, $10);

-- name: read
SELECT * FROM turnkeep.read_conversations($1, $2, $3, $4, $5, $6, $7, $8);
