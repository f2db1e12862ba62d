-- A job that is already queued keeps its place, its lease and its back-off.
CREATE FUNCTION turnkeep.queue_job(
    p_user text, p_tenant text, p_conversation text, p_kind text,
    p_tokens integer, p_spare_tokens integer, p_after_seq bigint
) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM turnkeep.live_conversations
    WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation
    FOR KEY SHARE;
    IF FOUND THEN
        INSERT INTO turnkeep.jobs AS j (user_id, tenant, conversation_id, kind, tokens, spare_tokens, after_seq)
        VALUES (p_user, p_tenant, p_conversation, p_kind, p_tokens, p_spare_tokens, p_after_seq)
        ON CONFLICT (user_id, tenant, conversation_id, kind) DO UPDATE
        SET tokens = least(j.tokens, p_tokens), spare_tokens = least(j.spare_tokens, p_spare_tokens),
            after_seq = least(j.after_seq, p_after_seq);
    END IF;
END $$;
