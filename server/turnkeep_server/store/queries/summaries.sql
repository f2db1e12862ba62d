-- name: newest
SELECT c.epoch, c.notes_stamp, u.key_id, u.wrapped_key, s.*
FROM turnkeep.live_conversations c JOIN turnkeep.users u USING (user_id, tenant)
LEFT JOIN (
    SELECT * FROM (
        SELECT through_seq, through_offset, covered_turns, from_caller, body,
               (SELECT stamp FROM turnkeep.turns
                WHERE user_id = $1 AND tenant = $2 AND conversation_id = $3 AND seq = through_seq AND on_path) AS turn_stamp
        FROM turnkeep.summaries WHERE user_id = $1 AND tenant = $2 AND conversation_id = $3) checkpoints
    WHERE turn_stamp IS NOT NULL ORDER BY through_seq DESC LIMIT 1) s ON true
WHERE c.user_id = $1 AND c.tenant = $2 AND c.conversation_id = $3 AND u.key_id IS NOT NULL;

-- name: coverage
-- Counts back from the head, near which summaries usually end.
SELECT t.token_offset, c.path_turns - c.path_system_turns - (
    SELECT count(*) FROM turnkeep.turns
    WHERE user_id = $1 AND tenant = $2 AND conversation_id = $3 AND seq > $4 AND on_path AND kind <= 3)
FROM turnkeep.turns t JOIN turnkeep.conversations c USING (user_id, tenant, conversation_id)
WHERE t.user_id = $1 AND t.tenant = $2 AND t.conversation_id = $3 AND t.seq = $4 AND t.on_path;

-- name: clear
DELETE FROM turnkeep.summaries WHERE user_id = $1 AND tenant = $2 AND conversation_id = $3;

-- name: prune
-- Two older checkpoints stay: a window uses the oldest that covers it, and a regenerated reply leaves the newest behind.
DELETE FROM turnkeep.summaries
WHERE user_id = $1 AND tenant = $2 AND conversation_id = $3 AND NOT from_caller AND (through_seq = $4 OR through_seq IN (
    SELECT through_seq FROM turnkeep.summaries
    WHERE user_id = $1 AND tenant = $2 AND conversation_id = $3 AND through_seq < $4 ORDER BY through_seq DESC OFFSET 2));

-- name: insert
INSERT INTO turnkeep.summaries
    (user_id, tenant, conversation_id, through_seq, through_offset, covered_turns, from_caller, tokens, body)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9);
