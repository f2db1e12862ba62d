-- name: read_turns
SELECT * FROM turnkeep.read_turns($1, $2, $3, $4, $5, $6, $7);

-- name: find_version
SELECT * FROM turnkeep.find_version($1, $2, $3, $4);

-- name: read_events
SELECT * FROM turnkeep.read_events($1, $2, $3, $4, $5, $6, $7);
