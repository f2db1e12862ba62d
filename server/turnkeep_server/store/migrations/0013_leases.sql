-- The reply policy: who may write while a reply is being generated.

-- The calls that wait under the queue policy. One that stops asking loses its place.
CREATE TABLE turnkeep.waiters (
    user_id         text COLLATE "C",
    tenant          text COLLATE "C",
    conversation_id text COLLATE "C",
    ticket          bigint,
    place           bigint NOT NULL,
    expires_at      timestamptz NOT NULL,
    PRIMARY KEY (user_id, tenant, conversation_id, ticket),
    FOREIGN KEY (user_id, tenant, conversation_id) REFERENCES turnkeep.conversations ON DELETE CASCADE
);

-- NULL when it is this ticket's turn. Otherwise the ticket gets or keeps a place.
CREATE FUNCTION turnkeep.queue_up(c turnkeep.conversations, p_ticket bigint, p_now timestamptz) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    q record;
    v_expires_at timestamptz := p_now + interval '2 seconds';
BEGIN
    DELETE FROM turnkeep.waiters
    WHERE user_id = c.user_id AND tenant = c.tenant AND conversation_id = c.conversation_id AND expires_at < p_now;
    SELECT count(*) AS waiting, min(place) AS first, coalesce(max(place), 0) AS last,
           min(place) FILTER (WHERE ticket = p_ticket) AS own INTO q
    FROM turnkeep.waiters WHERE user_id = c.user_id AND tenant = c.tenant AND conversation_id = c.conversation_id;
    IF (c.lease_until > p_now) IS NOT TRUE AND q.own IS NOT DISTINCT FROM q.first THEN
        DELETE FROM turnkeep.waiters
        WHERE user_id = c.user_id AND tenant = c.tenant AND conversation_id = c.conversation_id AND ticket = p_ticket;
        RETURN NULL;
    ELSIF q.own IS NULL AND q.waiting >= 32 THEN
        RETURN 'queue_full';
    ELSIF p_ticket IS NOT NULL THEN
        INSERT INTO turnkeep.waiters VALUES (c.user_id, c.tenant, c.conversation_id, p_ticket, q.last + 1, v_expires_at)
        ON CONFLICT (user_id, tenant, conversation_id, ticket) DO UPDATE SET expires_at = v_expires_at;
    END IF;
    RETURN 'queued';
END $$;

-- NULL if a write may go ahead, and then the lease is as the write asked. So this is a write's last check.
CREATE FUNCTION turnkeep.admit(c turnkeep.conversations, p_lease turnkeep.lease) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    -- Not now(), which is from before the wait for the lock.
    v_now timestamptz := clock_timestamp();
    v_id text := coalesce(p_lease.id, '');
    v_until timestamptz := CASE WHEN p_lease.action IN (1, 2) THEN v_now + make_interval(secs => p_lease.seconds) END;
    v_refusal text;
BEGIN
    IF c.open_replies > 0 THEN
        -- Its text has to become a turn first, to stand before this write. IS TRUE keeps this off replies_due.
        PERFORM FROM turnkeep.replies
        WHERE user_id = c.user_id AND tenant = c.tenant AND conversation_id = c.conversation_id
          AND ended_version IS NULL AND (due_at <= v_now) IS TRUE;
        IF FOUND THEN RETURN 'abandoned_reply'; END IF;
    END IF;
    IF c.reply_policy = 1 THEN RETURN NULL; END IF;

    IF p_lease.action IN (2, 3) THEN
        IF c.lease_id <> v_id OR (p_lease.action = 2 AND c.lease_id = v_id AND c.lease_until IS NULL) THEN
            RETURN 'lease_lost';
        END IF;
    ELSIF (c.lease_id = v_id AND c.lease_until > v_now) IS NOT TRUE THEN
        IF c.open_replies > 0 AND c.lease_id <> v_id THEN
            -- A caller that is cancelled drops its stream and releases its lease, and either can arrive first.
            PERFORM FROM turnkeep.replies
            WHERE user_id = c.user_id AND tenant = c.tenant AND conversation_id = c.conversation_id
              AND ended_version IS NULL AND lease_id = c.lease_id;
            IF FOUND THEN c.lease_until := 'infinity'; END IF;
        END IF;
        IF c.reply_policy = 3 THEN
            v_refusal := turnkeep.queue_up(c, p_lease.ticket, v_now);
        ELSIF c.lease_until > v_now THEN
            v_refusal := 'busy';
        END IF;
        IF v_refusal IS NOT NULL THEN RETURN v_refusal; END IF;
    END IF;
    IF (c.lease_id, c.lease_until) IS DISTINCT FROM (v_id, v_until) THEN
        UPDATE turnkeep.conversations SET lease_id = v_id, lease_until = v_until
        WHERE user_id = c.user_id AND tenant = c.tenant AND conversation_id = c.conversation_id;
    END IF;
    RETURN NULL;
END $$;

CREATE FUNCTION turnkeep.update_lease(
    p_user text, p_tenant text, p_conversation text, p_lease turnkeep.lease, OUT outcome text
) LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    c turnkeep.conversations := turnkeep.locked_conversation(p_user, p_tenant, p_conversation, NULL);
BEGIN
    outcome := CASE WHEN c.version IS NULL THEN 'absent' ELSE coalesce(turnkeep.admit(c, p_lease), 'ok') END;
END $$;
