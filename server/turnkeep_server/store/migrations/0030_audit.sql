-- One row for each call of a support key. It holds ids and no text, and outlives Forget: otherwise any
-- service key could remove the evidence of who has looked at a user.
CREATE TABLE turnkeep.audit_records (
    -- Each id is '' when the call named none.
    user_id         text COLLATE "C",
    tenant          text COLLATE "C",
    -- Since 1970.
    microseconds    bigint,
    record_id       bigint,
    key_id          text COLLATE "C" NOT NULL,
    method          text NOT NULL,
    conversation_id text COLLATE "C" NOT NULL,
    project_id      text COLLATE "C" NOT NULL,
    refused         boolean NOT NULL,
    PRIMARY KEY (user_id, tenant, microseconds, record_id)
);
CREATE INDEX audit_records_by_time ON turnkeep.audit_records (tenant, microseconds, record_id);
