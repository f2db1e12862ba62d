-- Forget has two steps. A mark commits first: it hides the data and stops writes. Then purges delete the
-- rows in small transactions. Any server finishes the purge of a mark that it finds.

-- Makes every server read the user's facts again, if the user has opted in.
CREATE FUNCTION turnkeep.restamp_facts(p_user text, p_tenant text, p_stamp bigint) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    UPDATE turnkeep.users SET facts_stamp = p_stamp
    WHERE user_id = p_user AND tenant = p_tenant AND facts_stamp IS NOT NULL;
END $$;

-- Deletes the facts that came from a conversation, or from one turn of it.
CREATE FUNCTION turnkeep.drop_sourced_facts(
    p_user text, p_tenant text, p_conversation text, p_seq bigint, p_stamp bigint
) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM turnkeep.facts
    WHERE user_id = p_user AND tenant = p_tenant AND source_conversation_id = p_conversation
      AND (p_seq IS NULL OR source_seq = p_seq);
    IF FOUND THEN PERFORM turnkeep.restamp_facts(p_user, p_tenant, p_stamp); END IF;
END $$;

CREATE FUNCTION turnkeep.is_on_path(p_user text, p_tenant text, p_conversation text, p_seq bigint) RETURNS boolean
LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    RETURN (SELECT on_path FROM turnkeep.turns
            WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation AND seq = p_seq);
END $$;

-- Deletes everything made from a turn that is being edited or deleted. The caller has locked the user
-- FOR NO KEY UPDATE and then the conversation, and gives it a new stamp, epoch and notes_stamp.
CREATE FUNCTION turnkeep.drop_derived(
    p_user text, p_tenant text, p_conversation text, p_seq bigint, p_stamp bigint
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_through bigint;
BEGIN
    FOR v_through IN SELECT through_seq FROM turnkeep.summaries
                     WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation
                       AND through_seq >= p_seq LOOP
        -- A summary of the path covers nothing beside it, and a caller's own cannot be made again.
        CONTINUE WHEN turnkeep.is_on_path(p_user, p_tenant, p_conversation, v_through)
            AND NOT turnkeep.is_on_path(p_user, p_tenant, p_conversation, p_seq);
        DELETE FROM turnkeep.summaries
        WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation AND through_seq = v_through;
    END LOOP;
    DELETE FROM turnkeep.embeddings
    WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation AND seq = p_seq;
    PERFORM turnkeep.drop_sourced_facts(p_user, p_tenant, p_conversation, p_seq, p_stamp);
END $$;

-- Deletes one decision, or with no p_id all, of those made by p_until. The caller has locked the conversation.
CREATE FUNCTION turnkeep.drop_decisions(
    c turnkeep.conversations, p_id text, p_until timestamptz, p_stamp bigint, p_cause text
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_id text;
BEGIN
    FOR v_id IN DELETE FROM turnkeep.decisions
                WHERE user_id = c.user_id AND tenant = c.tenant AND conversation_id = c.conversation_id
                  AND (p_id IS NULL OR decision_id = p_id) AND created_at <= p_until RETURNING decision_id LOOP
        PERFORM turnkeep.record_erasure(c.user_id, c.tenant, 'decision', p_cause, c.conversation_id, NULL, v_id);
    END LOOP;
    IF FOUND THEN
        UPDATE turnkeep.conversations SET stamp = p_stamp, notes_stamp = p_stamp
        WHERE user_id = c.user_id AND tenant = c.tenant AND conversation_id = c.conversation_id;
    END IF;
END $$;

-- Returns whether the conversation could be read until now. p_cause is for the ledger.
CREATE FUNCTION turnkeep.mark_conversation(
    p_user text, p_tenant text, p_conversation text, p_stamp bigint, p_cause text
) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    c record;
BEGIN
    PERFORM FROM turnkeep.users WHERE user_id = p_user AND tenant = p_tenant AND key_id IS NOT NULL
    FOR NO KEY UPDATE;
    IF NOT FOUND THEN RETURN false; END IF;
    UPDATE turnkeep.conversations SET forgetting = true, stamp = p_stamp, epoch = p_stamp
    WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation AND NOT forgetting
    RETURNING active_at, idle_limit INTO c;
    IF NOT FOUND THEN RETURN false; END IF;
    PERFORM turnkeep.drop_sourced_facts(p_user, p_tenant, p_conversation, NULL, p_stamp);
    PERFORM turnkeep.record_erasure(p_user, p_tenant, 'conversation', p_cause, p_conversation, NULL, NULL);
    RETURN (c.active_at + c.idle_limit <= now()) IS NOT TRUE;
END $$;

-- Destroys the user's key, so what the purge has yet to delete is already unreadable.
CREATE FUNCTION turnkeep.mark_user(p_user text, p_tenant text, p_shared_facts boolean, p_stamp bigint, p_cause text)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    v_existed boolean;
    v_project text;
BEGIN
    UPDATE turnkeep.users SET key_id = NULL, wrapped_key = NULL, facts_stamp = NULL
    WHERE user_id = p_user AND tenant = p_tenant AND key_id IS NOT NULL;
    v_existed := FOUND;
    DELETE FROM turnkeep.members WHERE user_id = p_user AND tenant = p_tenant AND v_existed;
    FOR v_project IN SELECT DISTINCT project_id FROM turnkeep.project_facts
                     WHERE author_id = p_user AND tenant = p_tenant ORDER BY 1 LOOP
        UPDATE turnkeep.projects SET stamp = p_stamp WHERE tenant = p_tenant AND project_id = v_project;
        DELETE FROM turnkeep.project_facts
        WHERE author_id = p_user AND tenant = p_tenant AND project_id = v_project AND p_shared_facts;
        UPDATE turnkeep.project_facts SET author_id = NULL
        WHERE author_id = p_user AND tenant = p_tenant AND project_id = v_project;
    END LOOP;
    IF v_existed THEN
        PERFORM turnkeep.record_erasure(p_user, p_tenant,
            CASE WHEN p_shared_facts THEN 'user_and_shared_facts' ELSE 'user' END, p_cause, NULL, NULL, NULL);
    END IF;
    RETURN v_existed;
END $$;

-- Each purge step returns whether more is left. It holds the mark's row while it deletes, so a slow step
-- cannot reach data that was created under the same ids after another server finished the purge.
CREATE FUNCTION turnkeep.purge_conversation(p_user text, p_tenant text, p_conversation text)
RETURNS boolean LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    v_keep bigint;
    v_keep_version bigint;
BEGIN
    PERFORM FROM turnkeep.users WHERE user_id = p_user AND tenant = p_tenant FOR KEY SHARE;
    SELECT greatest(last_seq - 1000, 0), greatest(version - 1000, 0) INTO v_keep, v_keep_version
    FROM turnkeep.conversations
    WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation AND forgetting FOR UPDATE;
    IF NOT FOUND THEN RETURN false; END IF;
    DELETE FROM turnkeep.turns
    WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation
      AND seq > v_keep AND seq <= v_keep + 1000;
    IF v_keep > 0 OR v_keep_version > 0 THEN
        -- The last step's cascade would otherwise delete any number of these at once.
        DELETE FROM turnkeep.embeddings
        WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation
          AND seq > v_keep AND seq <= v_keep + 1000;
        DELETE FROM turnkeep.changes
        WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation
          AND version > v_keep_version AND version <= v_keep_version + 1000;
        -- Straight to the next logged change, because an import can set any version.
        SELECT coalesce(max(version), 0) INTO v_keep_version FROM turnkeep.changes
        WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation AND version <= v_keep_version;
        UPDATE turnkeep.conversations SET last_seq = v_keep, version = v_keep_version
        WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation;
        RETURN true;
    END IF;
    DELETE FROM turnkeep.conversations
    WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation;
    RETURN false;
END $$;

CREATE FUNCTION turnkeep.purge_user(p_user text, p_tenant text)
RETURNS boolean LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    c record;
    v_work bigint := 0;
BEGIN
    PERFORM FROM turnkeep.users WHERE user_id = p_user AND tenant = p_tenant AND key_id IS NULL FOR UPDATE;
    IF NOT FOUND THEN RETURN false; END IF;
    FOR c IN SELECT conversation_id, last_seq FROM turnkeep.conversations
             WHERE user_id = p_user AND tenant = p_tenant LIMIT 100 LOOP
        UPDATE turnkeep.conversations SET forgetting = true
        WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = c.conversation_id AND NOT forgetting;
        IF turnkeep.purge_conversation(p_user, p_tenant, c.conversation_id) THEN RETURN true; END IF;
        -- A conversation costs about as much as 20 turns, so 100 of them always end the step.
        v_work := v_work + c.last_seq + 20;
        IF v_work > 1000 THEN RETURN true; END IF;
    END LOOP;
    DELETE FROM turnkeep.users WHERE user_id = p_user AND tenant = p_tenant;
    RETURN false;
END $$;
