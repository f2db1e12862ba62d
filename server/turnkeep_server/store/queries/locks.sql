-- name: share_user
SELECT key_id, wrapped_key, facts_stamp FROM turnkeep.users
WHERE user_id = $1 AND tenant = $2 AND key_id IS NOT NULL FOR KEY SHARE;

-- name: lock_user
-- One writer of a user's facts at a time. Appends go on beside it.
SELECT key_id, wrapped_key, facts_stamp FROM turnkeep.users
WHERE user_id = $1 AND tenant = $2 AND key_id IS NOT NULL FOR NO KEY UPDATE;

-- name: lock_conversation
SELECT epoch, notes_stamp, head_seq FROM turnkeep.live_conversations
WHERE user_id = $1 AND tenant = $2 AND conversation_id = $3 FOR NO KEY UPDATE;

-- name: notes_changed
UPDATE turnkeep.conversations SET stamp = $4, notes_stamp = $4
WHERE user_id = $1 AND tenant = $2 AND conversation_id = $3;
