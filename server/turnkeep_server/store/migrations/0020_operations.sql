CREATE TABLE turnkeep.rate_limits (
    tenant           text COLLATE "C" PRIMARY KEY,
    calls_per_second integer NOT NULL CHECK (calls_per_second > 0)
);

ALTER TABLE turnkeep.master_keys
    -- New keys are wrapped with the one master key that is current.
    ADD COLUMN is_current boolean NOT NULL DEFAULT true,
    -- Set by a running server that does not hold this key, which stops a rotation to it.
    ADD COLUMN lacked     boolean NOT NULL DEFAULT false;

-- A wrapped key starts with its master key's fingerprint. With these references, whatever races with a
-- rotation, a master key cannot be retired while a row needs it, and no row can be written under a retired one.
ALTER TABLE turnkeep.users ADD COLUMN master_key bytea
    GENERATED ALWAYS AS (substring(wrapped_key FOR 8)) STORED REFERENCES turnkeep.master_keys;
ALTER TABLE turnkeep.projects ADD COLUMN master_key bytea
    GENERATED ALWAYS AS (substring(wrapped_key FOR 8)) STORED REFERENCES turnkeep.master_keys;
CREATE INDEX users_by_master_key ON turnkeep.users (master_key);
