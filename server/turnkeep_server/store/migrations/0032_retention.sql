-- Retention. A conversation's row holds the limits in force, so no read or append looks anywhere else.

-- In seconds. NULL, like no row, is no limit.
CREATE TABLE turnkeep.retention_policies (
    tenant        text COLLATE "C" PRIMARY KEY,
    idle_seconds  bigint,
    turn_seconds  bigint,
    audit_seconds bigint,
    -- Set while the limits are being copied to the tenant's conversations: when a server may take that over.
    resume_at     timestamptz
);

-- The predicate keeps conversations without limits out of it.
CREATE INDEX conversations_to_sweep ON turnkeep.conversations (sweep_at) WHERE sweep_at IS NOT NULL;

-- The shorter of the conversation's own limits and its tenant's.
CREATE FUNCTION turnkeep.with_limits(p_tenant text, c turnkeep.conversations) RETURNS turnkeep.conversations
LANGUAGE plpgsql AS $$
DECLARE
    policy turnkeep.retention_policies;
BEGIN
    SELECT * INTO policy FROM turnkeep.retention_policies WHERE tenant = p_tenant;
    c.idle_limit := make_interval(secs => least(c.own_idle_seconds, policy.idle_seconds));
    c.turn_limit := make_interval(secs => least(c.own_turn_seconds, policy.turn_seconds));
    RETURN c;
END $$;

-- Puts those limits in force. Whatever creates a conversation or moves its times back calls this, with the
-- user and the conversation locked.
CREATE FUNCTION turnkeep.apply_retention(p_user text, p_tenant text, p_conversation text)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    c turnkeep.conversations;
    v_now timestamptz := clock_timestamp();
BEGIN
    SELECT * INTO c FROM turnkeep.conversations
    WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation;
    -- A longer limit does not bring back what has expired.
    IF (c.active_at + c.idle_limit <= v_now) IS NOT TRUE THEN c := turnkeep.with_limits(p_tenant, c); END IF;
    IF c.idle_limit IS NULL AND c.turn_limit IS NULL AND c.sweep_at IS NULL THEN RETURN; END IF;
    c.sweep_at := turnkeep.next_sweep(c);
    UPDATE turnkeep.conversations SET idle_limit = c.idle_limit, turn_limit = c.turn_limit, sweep_at = c.sweep_at
    WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation;
END $$;

-- The first moment at which anything of a conversation can expire, whatever is written until then.
CREATE FUNCTION turnkeep.next_sweep(c turnkeep.conversations) RETURNS timestamptz LANGUAGE plpgsql AS $$
DECLARE
    v_turn timestamptz;
    v_decision timestamptz;
BEGIN
    IF c.turn_limit IS NOT NULL THEN
        SELECT stored_at INTO v_turn FROM turnkeep.turns
        WHERE user_id = c.user_id AND tenant = c.tenant AND conversation_id = c.conversation_id AND seq = c.aged_seq + 1;
        SELECT min(created_at) INTO v_decision FROM turnkeep.decisions
        WHERE user_id = c.user_id AND tenant = c.tenant AND conversation_id = c.conversation_id;
    END IF;
    RETURN least(c.active_at + c.idle_limit, least(v_turn, v_decision, now()) + c.turn_limit);
END $$;

-- Applies the tenant's policy to a user's next conversations, and returns the last; NULL when none is left.
CREATE FUNCTION turnkeep.apply_policy(p_user text, p_tenant text, p_after text, p_stamp bigint)
RETURNS text LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    v_id text;
    v_count integer := 0;
BEGIN
    -- This waits for every writer of the user's, so also for one that has read the old policy.
    PERFORM FROM turnkeep.users WHERE user_id = p_user AND tenant = p_tenant FOR UPDATE;
    FOR v_id IN SELECT conversation_id FROM turnkeep.conversations
                WHERE user_id = p_user AND tenant = p_tenant AND conversation_id > p_after
                ORDER BY conversation_id LIMIT 200 LOOP
        PERFORM turnkeep.apply_retention(p_user, p_tenant, v_id);
        v_count := v_count + 1;
    END LOOP;
    PERFORM turnkeep.restamp_facts(p_user, p_tenant, p_stamp);
    RETURN CASE WHEN v_count = 200 THEN v_id END;
END $$;

-- Marks a conversation that has been idle for too long, as Forget would.
CREATE FUNCTION turnkeep.expire_conversation(p_user text, p_tenant text, p_conversation text, p_stamp bigint)
RETURNS boolean LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    v_expires_at timestamptz;
BEGIN
    PERFORM FROM turnkeep.users WHERE user_id = p_user AND tenant = p_tenant AND key_id IS NOT NULL
    FOR NO KEY UPDATE;
    IF NOT FOUND THEN RETURN false; END IF;
    SELECT active_at + idle_limit INTO v_expires_at FROM turnkeep.conversations
    WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation FOR NO KEY UPDATE;
    IF (v_expires_at <= clock_timestamp()) IS NOT TRUE THEN RETURN false; END IF;
    PERFORM turnkeep.mark_conversation(p_user, p_tenant, p_conversation, p_stamp, 'retention');
    RETURN true;
END $$;

-- One bounded step for a conversation that is due. Returns whether it is now to be purged.
CREATE FUNCTION turnkeep.sweep_conversation(p_user text, p_tenant text, p_conversation text, p_stamp bigint)
RETURNS boolean LANGUAGE plpgsql SET enable_seqscan = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    c turnkeep.conversations;
    t record;
    v_cutoff timestamptz;
BEGIN
    IF turnkeep.expire_conversation(p_user, p_tenant, p_conversation, p_stamp) THEN RETURN true; END IF;
    c := turnkeep.locked_conversation(p_user, p_tenant, p_conversation, NULL);
    IF c.version IS NULL THEN
        -- It is being forgotten, and must not stay at the front of the queue until then.
        UPDATE turnkeep.conversations SET sweep_at = NULL
        WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation AND sweep_at <= now();
        RETURN false;
    END IF;
    IF c.turn_limit IS NOT NULL THEN
        v_cutoff := now() - c.turn_limit;
        FOR t IN SELECT seq, stored_at FROM turnkeep.turns
                 WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation
                   AND seq > c.aged_seq AND seq <= c.aged_seq + 50 ORDER BY seq LOOP
            EXIT WHEN t.stored_at > v_cutoff;
            PERFORM turnkeep.rewrite_turn(
                p_user, p_tenant, p_conversation, p_stamp, t.seq, NULL, 6::smallint, 0, NULL, 'retention');
            c.aged_seq := t.seq;
        END LOOP;
        PERFORM turnkeep.drop_decisions(c, NULL, v_cutoff, p_stamp, 'retention');
    END IF;
    c.sweep_at := turnkeep.next_sweep(c);
    -- The sweep is not another writer, whom an import would have to stop for.
    UPDATE turnkeep.conversations SET aged_seq = c.aged_seq, sweep_at = c.sweep_at,
        imported_version = CASE WHEN imported_version = c.version THEN version ELSE imported_version END
    WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation;
    RETURN false;
END $$;

-- Lets a writer of facts see none whose conversation has expired. It has locked the user.
CREATE FUNCTION turnkeep.expire_sources(p_user text, p_tenant text, p_stamp bigint)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_id text;
BEGIN
    FOR v_id IN SELECT DISTINCT source_conversation_id FROM turnkeep.facts f
                WHERE user_id = p_user AND tenant = p_tenant AND now() >= (
                    SELECT active_at + idle_limit FROM turnkeep.conversations
                    WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = f.source_conversation_id) LOOP
        PERFORM turnkeep.expire_conversation(p_user, p_tenant, v_id, p_stamp);
    END LOOP;
END $$;
