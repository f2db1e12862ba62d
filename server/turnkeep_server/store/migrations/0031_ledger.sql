-- The ledger: what has been erased, by id. Each row is written in the transaction of its erasure, so a
-- backup holds either both or neither. Replaying relies on that.
CREATE TABLE turnkeep.erasures (
    -- '' for a project, or a project's fact.
    user_id         text COLLATE "C",
    tenant          text COLLATE "C",
    id              uuid,
    -- Given by a reader to rows that have committed, so one that commits late gets a later place.
    position        bigint,
    erased_at       timestamptz NOT NULL,
    kind            text NOT NULL,
    -- 'request' or 'retention'.
    cause           text NOT NULL,
    conversation_id text COLLATE "C",
    project_id      text COLLATE "C",
    -- The id of a turn, a decision or a fact. For a project's fact, the keyed hash of its key.
    item_id         text COLLATE "C",
    PRIMARY KEY (user_id, tenant, id)
);
CREATE INDEX erasures_in_order ON turnkeep.erasures (position, erased_at);

-- They tell a user or a project from an earlier one with the same id.
ALTER TABLE turnkeep.users ADD COLUMN created_at timestamptz NOT NULL DEFAULT now();
ALTER TABLE turnkeep.projects ADD COLUMN created_at timestamptz NOT NULL DEFAULT now();

-- One row: the position up to which entries have been pruned. Replaying must know that they were applied.
CREATE TABLE turnkeep.ledger_start (position bigint PRIMARY KEY);
INSERT INTO turnkeep.ledger_start VALUES (0);

-- With no cause it records nothing: a replay copies the original entry instead.
CREATE FUNCTION turnkeep.record_erasure(
    p_user text, p_tenant text, p_kind text, p_cause text, p_conversation text, p_project text, p_item text
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_id uuid := gen_random_uuid();
    -- Not now(), which is from before the wait for the locks, and so can be older than what is erased.
    v_now timestamptz := clock_timestamp();
BEGIN
    IF p_cause IS NULL THEN RETURN; END IF;
    INSERT INTO turnkeep.erasures
    VALUES (p_user, p_tenant, v_id, NULL, v_now, p_kind, p_cause, p_conversation, p_project, p_item);
END $$;

-- Applies an entry unless this database already has it, and returns whether it was new. Whatever was
-- written after p_at is left alone.
CREATE FUNCTION turnkeep.replay_erasure(
    p_user text, p_tenant text, p_id uuid, p_position bigint, p_at timestamptz, p_kind text, p_cause text,
    p_conversation text, p_project text, p_item text, p_stamp bigint
) RETURNS boolean LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    v_user_since timestamptz;
    c turnkeep.conversations;
    v_seq bigint;
BEGIN
    PERFORM FROM turnkeep.ledger_start WHERE position >= p_position;
    IF FOUND THEN RETURN false; END IF;
    INSERT INTO turnkeep.erasures
    VALUES (p_user, p_tenant, p_id, p_position, p_at, p_kind, p_cause, p_conversation, p_project, p_item)
    ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
        UPDATE turnkeep.erasures SET position = p_position
        WHERE user_id = p_user AND tenant = p_tenant AND id = p_id AND position IS NULL;
        RETURN false;
    END IF;

    IF p_kind IN ('project', 'project_fact') THEN
        UPDATE turnkeep.projects SET stamp = p_stamp
        WHERE tenant = p_tenant AND project_id = p_project AND created_at <= p_at;
        IF FOUND AND p_kind = 'project' THEN
            DELETE FROM turnkeep.projects WHERE tenant = p_tenant AND project_id = p_project;
            DELETE FROM turnkeep.members WHERE tenant = p_tenant AND project_id = p_project;
        ELSIF FOUND THEN
            DELETE FROM turnkeep.project_facts
            WHERE tenant = p_tenant AND project_id = p_project AND digest = decode(p_item, 'hex') AND updated_at <= p_at;
        END IF;
        RETURN true;
    END IF;

    SELECT created_at INTO v_user_since FROM turnkeep.users
    WHERE user_id = p_user AND tenant = p_tenant AND key_id IS NOT NULL FOR NO KEY UPDATE;
    IF NOT FOUND OR v_user_since > p_at THEN RETURN true; END IF;
    IF p_kind IN ('user', 'user_and_shared_facts') THEN
        PERFORM turnkeep.mark_user(p_user, p_tenant, p_kind <> 'user', p_stamp, NULL);
        RETURN true;
    ELSIF p_kind IN ('fact', 'fact_edit', 'facts') THEN
        DELETE FROM turnkeep.facts WHERE user_id = p_user AND tenant = p_tenant
          AND (fact_id = p_item OR p_kind = 'facts') AND updated_at <= p_at;
        PERFORM FROM turnkeep.facts WHERE user_id = p_user AND tenant = p_tenant LIMIT 1;
        -- Erasing all facts is opting out.
        IF p_kind = 'facts' AND NOT FOUND THEN p_stamp := NULL; END IF;
        PERFORM turnkeep.restamp_facts(p_user, p_tenant, p_stamp);
        RETURN true;
    END IF;

    c := turnkeep.locked_conversation(p_user, p_tenant, p_conversation, NULL);
    IF c.version IS NULL OR c.created_at > p_at THEN RETURN true; END IF;
    IF p_kind = 'conversation' THEN
        PERFORM turnkeep.mark_conversation(p_user, p_tenant, p_conversation, p_stamp, NULL);
    ELSIF p_kind = 'decision' THEN
        PERFORM turnkeep.drop_decisions(c, p_item, p_at, p_stamp, NULL);
    ELSE
        -- The ledger does not hold an edit's new text, so the turn goes. The backup may have caught it
        -- while it was still being streamed.
        PERFORM turnkeep.drop_replies_of(c, p_item);
        SELECT seq INTO v_seq FROM turnkeep.turns WHERE user_id = p_user AND tenant = p_tenant
          AND conversation_id = p_conversation AND turn_id = p_item AND stored_at <= p_at;
        IF FOUND THEN
            PERFORM turnkeep.rewrite_turn(p_user, p_tenant, p_conversation, p_stamp, v_seq, NULL, 6::smallint, 0, NULL, NULL);
        END IF;
    END IF;
    RETURN true;
END $$;
