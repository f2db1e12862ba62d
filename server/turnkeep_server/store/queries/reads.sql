-- name: current_stamps
SELECT * FROM turnkeep.current_stamps($1, $2, $3);

-- name: project_stamp
SELECT turnkeep.project_stamp($1, $2, $3);

-- name: read_tail
SELECT * FROM turnkeep.read_tail($1, $2, $3, $4, $5);

-- name: read_after
SELECT * FROM turnkeep.read_after($1, $2, $3, $4, $5, $6);
