-- Every key of a user's data starts with (user_id, tenant): one user's rows live together, and Citus can
-- shard on user_id. Ids are exact bytes, hence COLLATE "C". A `body` is always ciphertext.

-- The master keys that may have wrapped a key here. A fingerprint reveals nothing about its key.
CREATE TABLE turnkeep.master_keys (
    fingerprint bytea PRIMARY KEY,
    added_at    timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE turnkeep.api_keys (
    key_hash   bytea PRIMARY KEY,
    key_id     text COLLATE "C" NOT NULL UNIQUE,
    tenant     text COLLATE "C" NOT NULL,
    role       text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    revoked_at timestamptz
);

-- Every write locks its user's row first and checks key_id, so nothing is written behind a Forget.
CREATE TABLE turnkeep.users (
    user_id     text COLLATE "C",
    tenant      text COLLATE "C",
    -- Both NULL while the user is being forgotten.
    key_id      bigint,
    wrapped_key bytea,
    -- NULL until the user opts in to facts; then new with every change to them.
    facts_stamp bigint,
    PRIMARY KEY (user_id, tenant),
    -- Makes a change of key_id conflict with the FOR KEY SHARE lock that writers hold.
    UNIQUE (user_id, tenant, key_id)
);

CREATE TABLE turnkeep.conversations (
    user_id           text COLLATE "C",
    tenant            text COLLATE "C",
    conversation_id   text COLLATE "C",
    version           bigint NOT NULL DEFAULT 0,
    -- Random, because a counter repeats after Forget or a restore and would then validate erased text.
    -- stamp is new with every change; epoch with creation, edits and deletes; notes_stamp whenever pins,
    -- decisions or summaries change other than by an append.
    stamp             bigint NOT NULL,
    epoch             bigint NOT NULL,
    notes_stamp       bigint NOT NULL,
    last_seq          bigint NOT NULL DEFAULT 0,
    head_seq          bigint NOT NULL DEFAULT 0,
    head_offset       bigint NOT NULL DEFAULT 0,
    -- Totals of the path to the head, tombstones left out.
    path_turns        bigint NOT NULL DEFAULT 0,
    path_system_turns bigint NOT NULL DEFAULT 0,
    path_tokens       bigint NOT NULL DEFAULT 0,
    created_at        timestamptz NOT NULL DEFAULT now(),
    active_at         timestamptz NOT NULL DEFAULT now(),
    -- Orders a user's conversations like active_at, but stands still while this one is the newest. An index
    -- on active_at would make every append write to each of this table's indexes.
    listed_at         timestamptz NOT NULL DEFAULT now(),
    -- The number of the newest reply chunk, and how many replies are being streamed.
    last_chunk        bigint NOT NULL DEFAULT 0,
    open_replies      integer NOT NULL DEFAULT 0,
    -- 1 allow, 2 reject, 3 queue.
    reply_policy      smallint NOT NULL DEFAULT 1,
    -- False only if it has no row in watches, which saves writers from looking.
    watched           boolean NOT NULL DEFAULT false,
    -- Set by Forget before it deletes. Every reader and writer treats such a row as absent.
    forgetting        boolean NOT NULL DEFAULT false,
    project_id        text COLLATE "C",
    -- The last writer's lease ('' if it had none), and when that runs out (NULL once released).
    lease_id          text COLLATE "C",
    lease_until       timestamptz,
    -- Retention: the limits that were set on this conversation, and those in force. NULL is no limit.
    own_idle_seconds  bigint,
    own_turn_seconds  bigint,
    idle_limit        interval,
    turn_limit        interval,
    -- Nothing expires before this. Writers leave it alone, so that its index costs them nothing.
    sweep_at          timestamptz,
    -- The turns up to this one have been erased for their age.
    aged_seq          bigint NOT NULL DEFAULT 0,
    -- The version that an import left. While it is still current, nobody else has written, so an import may
    -- add more.
    imported_version  bigint,
    -- An import has stored only some of the turns.
    importing         boolean NOT NULL DEFAULT false,
    PRIMARY KEY (user_id, tenant, conversation_id),
    FOREIGN KEY (user_id, tenant) REFERENCES turnkeep.users ON DELETE CASCADE
) WITH (fillfactor = 70);

-- What readers and writers see. A conversation leaves it the moment it expires, before any sweep.
-- PostgreSQL expands the `*` once: a migration that adds a column must replace this view too.
CREATE VIEW turnkeep.live_conversations AS
SELECT * FROM turnkeep.conversations WHERE NOT forgetting AND (idle_limit IS NULL OR active_at + idle_limit > now());

-- A tree: each turn has a parent, and on_path marks the turns from the root to the conversation's head.
-- There is no foreign key, which every append would pay for. Forget deletes turns before their conversation.
CREATE TABLE turnkeep.turns (
    user_id         text COLLATE "C" NOT NULL,
    tenant          text COLLATE "C" NOT NULL,
    conversation_id text COLLATE "C" NOT NULL,
    turn_id         text COLLATE "C" NOT NULL,
    seq             bigint NOT NULL,
    parent_seq      bigint NOT NULL,
    -- The conversation's version and stamp that the append of this turn made.
    version         bigint NOT NULL,
    stamp           bigint NOT NULL,
    -- The tokens of the path up to and including this turn, system turns left out. It never changes, so
    -- after edits it only locates turns; real counts decide what fits.
    token_offset    bigint NOT NULL,
    stored_at       timestamptz NOT NULL,
    tokens          integer NOT NULL,
    -- 1 user turn, 2 reply, 3 step of a tool loop, 4 system turn, 5 system turn repeated later, 6 tombstone.
    kind            smallint NOT NULL,
    on_path         boolean NOT NULL,
    pinned          boolean NOT NULL,
    -- A keyed hash of the content. It tells a retry from a reused id, and finds repeated system turns.
    digest          bytea,
    -- parent_seq again, unless that is seq - 1. It lets an index of children leave out nearly every turn.
    forked_from     bigint,
    -- For a system turn on the path: the earlier copy that it marked as repeated.
    repeats_seq     bigint,
    body            bytea
);
ALTER TABLE turnkeep.turns ALTER COLUMN body SET STORAGE EXTERNAL, REPLICA IDENTITY FULL;

-- These indexes share a prefix that the planner expects to match one row, so it would treat them as equals
-- and sometimes scan a whole conversation. Each predicate lets only the queries that an index is for use it.
CREATE UNIQUE INDEX turns_by_seq ON turnkeep.turns (user_id, tenant, conversation_id, seq)
    WHERE seq IS NOT NULL;
CREATE UNIQUE INDEX turns_by_id ON turnkeep.turns (user_id, tenant, conversation_id, turn_id)
    WHERE turn_id IS NOT NULL;
CREATE INDEX turns_on_path ON turnkeep.turns (user_id, tenant, conversation_id, kind, token_offset, seq)
    WHERE on_path AND token_offset IS NOT NULL;
CREATE INDEX turns_pinned ON turnkeep.turns (user_id, tenant, conversation_id)
    WHERE pinned;
CREATE INDEX turns_forked ON turnkeep.turns (user_id, tenant, conversation_id, forked_from, seq)
    WHERE forked_from IS NOT NULL;

CREATE INDEX conversations_by_activity ON turnkeep.conversations (user_id, tenant, listed_at, conversation_id)
    WHERE listed_at IS NOT NULL;
CREATE INDEX conversations_by_project
    ON turnkeep.conversations (user_id, tenant, project_id, listed_at, conversation_id)
    WHERE project_id IS NOT NULL;

CREATE INDEX users_being_forgotten ON turnkeep.users (user_id, tenant) WHERE key_id IS NULL;
CREATE INDEX conversations_being_forgotten ON turnkeep.conversations (user_id, tenant) WHERE forgetting;
