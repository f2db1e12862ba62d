-- What is remembered beside the turns: decisions, summaries, facts, projects, embeddings and their jobs.

CREATE TABLE turnkeep.decisions (
    user_id         text COLLATE "C",
    tenant          text COLLATE "C",
    conversation_id text COLLATE "C",
    decision_id     text COLLATE "C",
    -- The head when it was made. It counts while that turn is on the path.
    after_seq       bigint NOT NULL,
    created_at      timestamptz NOT NULL DEFAULT now(),
    body            bytea NOT NULL,
    PRIMARY KEY (user_id, tenant, conversation_id, decision_id),
    FOREIGN KEY (user_id, tenant, conversation_id) REFERENCES turnkeep.conversations ON DELETE CASCADE
);

-- A checkpoint counts while its turn is on the path. An edit or delete removes those that cover the turn.
CREATE TABLE turnkeep.summaries (
    user_id         text COLLATE "C",
    tenant          text COLLATE "C",
    conversation_id text COLLATE "C",
    through_seq     bigint,
    through_offset  bigint NOT NULL,
    -- How many turns it covers, system turns left out.
    covered_turns   bigint NOT NULL,
    from_caller     boolean NOT NULL,
    -- What it costs when quoted, in the default encoding. NULL leaves the counting to its readers.
    tokens          integer,
    body            bytea NOT NULL,
    PRIMARY KEY (user_id, tenant, conversation_id, through_seq),
    FOREIGN KEY (user_id, tenant, conversation_id) REFERENCES turnkeep.conversations ON DELETE CASCADE
);

CREATE TABLE turnkeep.embeddings (
    user_id         text COLLATE "C",
    tenant          text COLLATE "C",
    conversation_id text COLLATE "C",
    model           text COLLATE "C",
    seq             bigint,
    body            bytea NOT NULL,
    PRIMARY KEY (user_id, tenant, conversation_id, seq, model),
    FOREIGN KEY (user_id, tenant, conversation_id) REFERENCES turnkeep.conversations ON DELETE CASCADE
);

CREATE TABLE turnkeep.jobs (
    user_id         text COLLATE "C",
    tenant          text COLLATE "C",
    conversation_id text COLLATE "C",
    kind            text COLLATE "C",
    -- For a summary: its size, and how many of the newest tokens it leaves alone.
    tokens          integer NOT NULL,
    spare_tokens    integer NOT NULL,
    -- For embeddings: the turns up to this one have theirs.
    after_seq       bigint NOT NULL,
    queued_at       timestamptz NOT NULL DEFAULT now(),
    -- When a worker may next take it: at once, after a back-off, or when the lease runs out.
    due_at          timestamptz NOT NULL DEFAULT now(),
    lease           bigint,
    attempts        integer NOT NULL DEFAULT 0,
    PRIMARY KEY (user_id, tenant, conversation_id, kind),
    FOREIGN KEY (user_id, tenant, conversation_id) REFERENCES turnkeep.conversations ON DELETE CASCADE
);
CREATE INDEX jobs_due ON turnkeep.jobs (due_at);

CREATE TABLE turnkeep.facts (
    user_id                text COLLATE "C",
    tenant                 text COLLATE "C",
    fact_id                text COLLATE "C",
    -- A keyed hash of the normalised text, which merges repeats.
    digest                 bytea NOT NULL,
    source_conversation_id text COLLATE "C",
    source_seq             bigint,
    created_at             timestamptz NOT NULL DEFAULT now(),
    updated_at             timestamptz NOT NULL DEFAULT now(),
    body                   bytea NOT NULL,
    PRIMARY KEY (user_id, tenant, fact_id),
    FOREIGN KEY (user_id, tenant) REFERENCES turnkeep.users ON DELETE CASCADE
);

CREATE TABLE turnkeep.projects (
    tenant      text COLLATE "C",
    project_id  text COLLATE "C",
    wrapped_key bytea NOT NULL,
    -- New with every change to the project's facts.
    stamp       bigint NOT NULL,
    PRIMARY KEY (tenant, project_id)
);

CREATE TABLE turnkeep.project_facts (
    tenant     text COLLATE "C",
    project_id text COLLATE "C",
    -- A keyed hash of the fact's key, which is text too.
    digest     bytea,
    -- The member who shared it; NULL once they are forgotten.
    author_id  text COLLATE "C",
    updated_at timestamptz NOT NULL DEFAULT now(),
    body       bytea NOT NULL,
    PRIMARY KEY (tenant, project_id, digest),
    FOREIGN KEY (tenant, project_id) REFERENCES turnkeep.projects ON DELETE CASCADE
);
CREATE INDEX project_facts_by_author ON turnkeep.project_facts (author_id, tenant);

CREATE TABLE turnkeep.members (
    user_id    text COLLATE "C",
    tenant     text COLLATE "C",
    project_id text COLLATE "C",
    PRIMARY KEY (user_id, tenant, project_id),
    FOREIGN KEY (user_id, tenant) REFERENCES turnkeep.users ON DELETE CASCADE
);
CREATE INDEX members_by_project ON turnkeep.members (project_id, tenant, user_id);
