-- name: set_head
SELECT * FROM turnkeep.set_head($1, $2, $3, $4, $5, $6, $7, $8);

-- name: rewrite_turn
SELECT * FROM turnkeep.rewrite_turn($1, $2, $3, $4, $5, $6, $7, $8, $9, 'request');
