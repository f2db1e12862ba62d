-- name: mark_conversation
SELECT turnkeep.mark_conversation($1, $2, $3, $4, 'request');

-- name: expire_conversation
SELECT turnkeep.expire_conversation($1, $2, $3, $4);

-- name: mark_user
SELECT turnkeep.mark_user($1, $2, $3, $4, 'request');

-- name: purge_conversation
SELECT turnkeep.purge_conversation($1, $2, $3);

-- name: purge_user
SELECT turnkeep.purge_user($1, $2);

-- name: marked_users
SELECT user_id, tenant FROM turnkeep.users WHERE key_id IS NULL LIMIT 100;

-- name: marked_conversations
SELECT user_id, tenant, conversation_id FROM turnkeep.conversations WHERE forgetting LIMIT 100;
