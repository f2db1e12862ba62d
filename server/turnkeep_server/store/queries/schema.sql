-- name: server_facts
SELECT current_setting('server_version_num')::integer AS version,
       current_setting('server_encoding') AS encoding,
       current_setting('default_transaction_isolation') AS isolation,
       current_setting('fsync') = 'on' AND current_setting('synchronous_commit') <> 'off' AS durable,
       pg_backend_pid() AS pid;

-- name: lock_schema
-- Held until the transaction ends, so servers that start together migrate one at a time.
SELECT pg_advisory_xact_lock(hashtext('turnkeep.migrations'));

-- name: schema_exists
SELECT to_regnamespace('turnkeep') IS NOT NULL AS schema, to_regclass('turnkeep.migrations') IS NOT NULL AS ledger;

-- name: create_schema
CREATE SCHEMA turnkeep;

-- name: create_ledger
CREATE TABLE turnkeep.migrations (number integer PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now());

-- name: applied_migrations
SELECT number FROM turnkeep.migrations;

-- name: record_migration
INSERT INTO turnkeep.migrations (number) VALUES ($1);

-- name: ping
SELECT 1;
