-- Creating, describing and listing conversations.

-- Apart from the conversation's row, which every append rewrites. Both values are ciphertext.
CREATE TABLE turnkeep.descriptions (
    user_id         text COLLATE "C",
    tenant          text COLLATE "C",
    conversation_id text COLLATE "C",
    title           bytea,
    metadata        bytea,
    PRIMARY KEY (user_id, tenant, conversation_id),
    FOREIGN KEY (user_id, tenant, conversation_id) REFERENCES turnkeep.conversations ON DELETE CASCADE
);

-- A keyed hash of each metadata entry, for filters.
CREATE TABLE turnkeep.labels (
    user_id         text COLLATE "C",
    tenant          text COLLATE "C",
    conversation_id text COLLATE "C",
    digest          bytea,
    PRIMARY KEY (user_id, tenant, conversation_id, digest),
    FOREIGN KEY (user_id, tenant, conversation_id) REFERENCES turnkeep.conversations ON DELETE CASCADE
);
CREATE INDEX labels_by_digest ON turnkeep.labels (user_id, tenant, digest, conversation_id)
    WHERE digest IS NOT NULL;

-- A NULL leaves its value as it is.
CREATE FUNCTION turnkeep.describe(c turnkeep.conversations, p_title bytea, p_metadata bytea, p_labels bytea[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_digest bytea;
BEGIN
    INSERT INTO turnkeep.descriptions AS d VALUES (c.user_id, c.tenant, c.conversation_id, p_title, p_metadata)
    ON CONFLICT (user_id, tenant, conversation_id)
    DO UPDATE SET title = coalesce(p_title, d.title), metadata = coalesce(p_metadata, d.metadata);
    IF p_metadata IS NULL THEN RETURN; END IF;
    DELETE FROM turnkeep.labels
    WHERE user_id = c.user_id AND tenant = c.tenant AND conversation_id = c.conversation_id;
    FOREACH v_digest IN ARRAY p_labels LOOP
        INSERT INTO turnkeep.labels VALUES (c.user_id, c.tenant, c.conversation_id, v_digest);
    END LOOP;
END $$;

CREATE FUNCTION turnkeep.create_conversation(
    p_user text, p_tenant text, p_conversation text, p_key_id bigint, p_stamp bigint,
    p_title bytea, p_metadata bytea, p_labels bytea[], p_policy smallint, p_retention bigint[], p_project text
) RETURNS text LANGUAGE plpgsql SET enable_seqscan = off SET enable_sort = off AS $$
DECLARE
    c turnkeep.conversations;
BEGIN
    PERFORM FROM turnkeep.users WHERE user_id = p_user AND tenant = p_tenant AND key_id = p_key_id FOR KEY SHARE;
    IF NOT FOUND THEN RETURN 'stale_key'; END IF;
    IF p_project IS NOT NULL AND turnkeep.project_stamp(p_user, p_tenant, p_project) IS NULL THEN
        RETURN 'not_a_member';
    END IF;
    c.listed_at := turnkeep.listed_first(p_user, p_tenant, p_conversation);
    INSERT INTO turnkeep.conversations
        (user_id, tenant, conversation_id, stamp, epoch, notes_stamp, project_id, listed_at, reply_policy,
         own_idle_seconds, own_turn_seconds)
    VALUES (p_user, p_tenant, p_conversation, p_stamp, p_stamp, p_stamp, p_project, c.listed_at, p_policy,
        p_retention[1], p_retention[2])
    ON CONFLICT DO NOTHING RETURNING * INTO c;
    IF NOT FOUND THEN
        PERFORM FROM turnkeep.live_conversations
        WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation;
        RETURN CASE WHEN FOUND THEN 'exists' ELSE 'forgetting' END;
    END IF;
    PERFORM turnkeep.describe(c, p_title, p_metadata, p_labels);
    PERFORM turnkeep.apply_retention(p_user, p_tenant, p_conversation);
    RETURN 'ok';
END $$;

CREATE FUNCTION turnkeep.update_conversation(
    p_user text, p_tenant text, p_conversation text, p_key_id bigint, p_stamp bigint,
    p_title bytea, p_metadata bytea, p_labels bytea[], p_policy smallint, p_retention bigint[]
) RETURNS text LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    c turnkeep.conversations;
BEGIN
    -- Facts expire with their conversation. The user's lock has to come before the conversation's.
    IF p_retention IS NOT NULL THEN
        PERFORM FROM turnkeep.users WHERE user_id = p_user AND tenant = p_tenant FOR NO KEY UPDATE;
        PERFORM turnkeep.restamp_facts(p_user, p_tenant, p_stamp);
    END IF;
    c := turnkeep.locked_conversation(p_user, p_tenant, p_conversation, p_key_id);
    IF c.version IS NULL THEN RETURN 'absent'; END IF;
    PERFORM turnkeep.describe(c, p_title, p_metadata, p_labels);
    IF p_policy <> c.reply_policy THEN
        IF p_policy = 1 THEN
            c.lease_id := NULL;
            c.lease_until := NULL;
        END IF;
        UPDATE turnkeep.conversations SET reply_policy = p_policy, lease_id = c.lease_id, lease_until = c.lease_until
        WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation;
    END IF;
    PERFORM turnkeep.log_change(c, p_stamp, 'updated', NULL);
    PERFORM turnkeep.save_version(c, p_stamp);
    IF p_retention IS NOT NULL THEN
        -- A subscript in an UPDATE's SET crashes Citus 13.2.
        c.own_idle_seconds := p_retention[1];
        c.own_turn_seconds := p_retention[2];
        UPDATE turnkeep.conversations SET own_idle_seconds = c.own_idle_seconds, own_turn_seconds = c.own_turn_seconds
        WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = p_conversation;
        PERFORM turnkeep.apply_retention(p_user, p_tenant, p_conversation);
    END IF;
    RETURN 'ok';
END $$;

-- One conversation, or else those listed after (p_after_at, p_after_id). A label that few conversations have
-- leads straight to them. Otherwise it looks through at most 2,000, and returns the last of those even if it
-- does not match, so that the next page can go on from there.
CREATE FUNCTION turnkeep.read_conversations(
    p_user text, p_tenant text, p_conversation text, p_project text, p_labels bytea[],
    p_after_at timestamptz, p_after_id text, p_limit integer
) RETURNS TABLE (
    conversation_id text, listed_at timestamptz, matches boolean, gave_up boolean, key_id bigint,
    wrapped_key bytea, title bytea, metadata bytea, project_id text, reply_policy smallint,
    created_at timestamptz, active_at timestamptz, version bigint, head_seq bigint, path_turns bigint,
    path_tokens bigint, replying boolean, own_idle_seconds bigint, own_turn_seconds bigint, expires_at timestamptz
) LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_sort = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
#variable_conflict use_column
DECLARE
    v_ids text[] := CASE WHEN p_conversation IS NOT NULL THEN ARRAY[p_conversation] END;
    v_digest bytea;
    v_now timestamptz := now();
BEGIN
    FOREACH v_digest IN ARRAY p_labels LOOP
        -- With `=`, the order would not tell the primary key and labels_by_digest apart.
        v_ids := ARRAY(SELECT conversation_id FROM turnkeep.labels
                       WHERE user_id = p_user AND tenant = p_tenant AND digest BETWEEN v_digest AND v_digest
                       ORDER BY digest LIMIT 201);
        EXIT WHEN cardinality(v_ids) <= 200;
        v_ids := NULL;
    END LOOP;
    RETURN QUERY
    WITH own AS NOT MATERIALIZED (
        SELECT * FROM turnkeep.live_conversations WHERE user_id = p_user AND tenant = p_tenant
    ), candidates AS (
        (SELECT one.* FROM unnest(v_ids) AS id, LATERAL (SELECT * FROM own WHERE conversation_id = id LIMIT 1) one
         WHERE (listed_at, conversation_id) < (p_after_at, p_after_id) AND (p_project IS NULL OR project_id = p_project)
         ORDER BY listed_at DESC, conversation_id DESC)
        UNION ALL
        (SELECT * FROM own WHERE v_ids IS NULL AND p_project IS NULL AND listed_at IS NOT NULL
           AND (listed_at, conversation_id) < (p_after_at, p_after_id)
         ORDER BY listed_at DESC, conversation_id DESC LIMIT 2000)
        UNION ALL
        (SELECT * FROM own WHERE v_ids IS NULL AND project_id = p_project
           AND (listed_at, conversation_id) < (p_after_at, p_after_id)
         ORDER BY listed_at DESC, conversation_id DESC LIMIT 2000)
    ), page AS (
        SELECT * FROM (
            SELECT c.*, row_number() OVER (ROWS CURRENT ROW) = 2000 AS gave_up, p_labels = '{}' OR p_labels <@ ARRAY(
                SELECT l.digest FROM turnkeep.labels l
                WHERE l.user_id = p_user AND l.tenant = p_tenant AND l.conversation_id = c.conversation_id) AS matches
            FROM candidates c) judged
        WHERE matches OR gave_up LIMIT p_limit
    )
    SELECT c.conversation_id, c.listed_at, c.matches, c.gave_up, u.key_id, u.wrapped_key, d.title, d.metadata,
           c.project_id, c.reply_policy, c.created_at, c.active_at, c.version, c.head_seq, c.path_turns,
           c.path_tokens, c.open_replies > 0 OR coalesce(c.lease_until > v_now, false),
           c.own_idle_seconds, c.own_turn_seconds, c.active_at + c.idle_limit
    FROM turnkeep.users u, page c LEFT JOIN LATERAL (
        SELECT * FROM turnkeep.descriptions
        WHERE user_id = p_user AND tenant = p_tenant AND conversation_id = c.conversation_id LIMIT 1) d ON true
    WHERE u.user_id = p_user AND u.tenant = p_tenant AND u.key_id IS NOT NULL
    ORDER BY c.listed_at DESC, c.conversation_id DESC;
END $$;
