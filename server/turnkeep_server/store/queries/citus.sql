-- name: installed
SELECT true FROM pg_extension WHERE extname = 'citus';

-- name: workers
SELECT count(*) FROM pg_dist_node WHERE isactive AND shouldhaveshards AND noderole = 'primary' AND groupid <> 0;

-- name: distributed
SELECT true FROM pg_dist_partition WHERE logicalrelid = to_regclass('turnkeep.users');

-- name: unfiltered_catalog
-- To hide shards, Citus calls a function for every row of pg_class that a statement reads.
SET LOCAL citus.override_table_visibility = off;

-- name: using_every_type
-- A statement that returns each array and row type that a function takes or returns.
SELECT 'SELECT ' || string_agg(DISTINCT format('NULL::%s', t.oid::regtype), ', ')
FROM pg_proc JOIN pg_type t ON t.oid = ANY(coalesce(proallargtypes, proargtypes::oid[]) || prorettype)
WHERE pronamespace = 'turnkeep'::regnamespace AND typcategory IN ('A', 'C');

-- name: begin_changes
-- Citus requires the first of a transaction that changes both tables and the functions or types that they
-- share. The second lets a table be distributed before those that refer to it.
SET LOCAL citus.multi_shard_modify_mode = 'sequential';
SET LOCAL citus.enable_local_reference_table_foreign_keys = off;

-- name: shard_count
SELECT set_config('citus.shard_count', $1, true);

-- name: local_tables
-- Each comes after the tables that it refers to.
WITH RECURSIVE depths (oid, depth) AS (
    SELECT oid, 0 FROM pg_class WHERE relnamespace = 'turnkeep'::regnamespace AND relkind IN ('r', 'p') AND NOT relispartition
    UNION
    SELECT k.conrelid, depth + 1 FROM depths JOIN pg_constraint k ON k.confrelid = depths.oid AND k.conrelid <> k.confrelid
    WHERE depth < 16
)
SELECT (SELECT format('turnkeep.%I', relname) FROM pg_class c WHERE c.oid = depths.oid) AS name,
       EXISTS (SELECT FROM pg_attribute WHERE attrelid = depths.oid AND attname = 'user_id') AS by_user
FROM depths
WHERE oid NOT IN (SELECT logicalrelid FROM pg_dist_partition)
GROUP BY oid ORDER BY by_user, oid <> 'turnkeep.users'::regclass, max(depth), name;

-- name: shard
SELECT create_distributed_table($1::text::regclass, 'user_id', colocate_with => $2);

-- name: copy_to_every_node
SELECT create_reference_table($1::text::regclass);

-- name: drop_local_rows
-- Citus leaves the original rows on the coordinator, where no Forget would ever reach them.
SELECT truncate_local_data_after_distributing_table($1::text::regclass);

-- name: generic_plans
-- Citus finds the shard of a statement with joins or subqueries only in a plan made for its arguments.
SELECT format('ALTER FUNCTION turnkeep.%I(%s) RESET plan_cache_mode', proname, pg_get_function_identity_arguments(oid))
FROM pg_proc WHERE pronamespace = 'turnkeep'::regnamespace AND 'plan_cache_mode=force_generic_plan' = ANY(proconfig);
