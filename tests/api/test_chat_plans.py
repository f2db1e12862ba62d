"""What a statement touches must not grow with the history, whatever the planner knows about the tables."""

import json
from datetime import UTC, datetime

import asyncpg
import pytest

ROWS = 100_000
KEY = "'ana', 't', 'chat'"
# One path of ROWS / 2 turns, a dead branch of almost as many after it, and then the path's last 100.
FILL = f"""
    INSERT INTO turnkeep.conversations
        (user_id, tenant, conversation_id, stamp, epoch, notes_stamp, listed_at, project_id)
    SELECT 'ana', 't', 'c' || n, 0, 0, 0, now() - n * interval '1 second', CASE WHEN n % 1000 = 0 THEN 'p' END
    FROM generate_series(1, {ROWS}) n;
    INSERT INTO turnkeep.labels
    SELECT 'ana', 't', 'c' || n, (CASE WHEN n % 10000 = 0 THEN 'rare' ELSE 'common' END)::bytea
    FROM generate_series(1, {ROWS}) n WHERE n < 5000 OR n % 10000 = 0;
    INSERT INTO turnkeep.turns (user_id, tenant, conversation_id, turn_id, seq, parent_seq, version, stamp,
        token_offset, stored_at, tokens, kind, on_path, pinned, body, forked_from)
    SELECT {KEY}, n, n, coalesce(fork, n - 1), n, 0, 10 * n, now(), 10, 1 + n % 2,
        n <= {ROWS // 2} OR n > {ROWS - 100}, false, 'body', fork
    FROM generate_series(1, {ROWS}) n,
        LATERAL (SELECT CASE WHEN n = {ROWS - 99} THEN {ROWS // 2} END AS fork) f;
    UPDATE turnkeep.conversations SET version = {ROWS}, last_seq = {ROWS}, head_seq = {ROWS},
        own_turn_seconds = 86400, idle_limit = '1 day', turn_limit = '1 day', sweep_at = now()
    WHERE conversation_id = 'chat';
"""
TOP = f"'{datetime(9999, 1, 1, tzinfo=UTC)}', ''"
SYSTEM_TURN = "'{new}', '{4}', '{9}', '{f}', '{d}', '{b}'"
STATEMENTS = [
    f"read_turns({KEY}, 'path', 0, 0, 50)",
    f"read_turns({KEY}, 'path', 0, {ROWS // 2 - 10}, 50)",
    f"read_turns({KEY}, 'path_back', 0, 0, 50)",
    f"read_turns({KEY}, 'path_back', 0, {ROWS - 90}, 50)",
    f"read_turns({KEY}, 'all', 0, {ROWS // 2}, 50)",
    f"read_turns({KEY}, 'all_back', 0, 0, 50)",
    f"read_turns({KEY}, 'siblings', {ROWS - 99}, 0, 50)",
    f"read_turns({KEY}, 'one', 777, 0, 1)",
    f"read_after({KEY}, 0, 0, 50)",
    f"read_after({KEY}, {ROWS // 2 - 10}, 0, 50)",
    f"find_version({KEY}, 777)",
    f"read_events({KEY}, 777, 777, 0, 50)",
    f"read_conversations({KEY}, NULL, '{{}}', {TOP}, 1)",
    f"read_conversations('ana', 't', NULL, NULL, '{{}}', {TOP}, 50)",
    "read_conversations('ana', 't', NULL, NULL, '{}', now() - interval '20 hours', '', 50)",
    f"read_conversations('ana', 't', NULL, 'p', '{{}}', {TOP}, 50)",
    f"read_conversations('ana', 't', NULL, NULL, '{{rare}}', {TOP}, 50)",
    f"read_conversations('ana', 't', NULL, NULL, '{{common}}', {TOP}, 50)",
    f"set_head({KEY}, 1, {ROWS - 5}, false, NULL, NULL)",
    f"set_head({KEY}, 1, {ROWS - 5}, true, NULL, NULL)",
    f"rewrite_turn({KEY}, 1, 777, NULL, 6::smallint, 0, NULL, 'request')",
    "current_stamps('{ana}', '{t}', '{chat}')",
    f"apply_retention({KEY})",
    f"sweep_conversation({KEY}, 1)",
    f"start_reply({KEY}, 1, 1, 'reply', '', NULL, NULL, ('lease', 1, 5, 1))",
    f"append_turns({KEY}, 1, true, 1, NULL, NULL, NULL, NULL, {SYSTEM_TURN})",
    f"append_turns({KEY}, 1, true, 1, NULL, NULL, {ROWS - 2}, NULL, {SYSTEM_TURN})",
]
# A page of 50 stays well below this many buffers, and a scan of a conversation's turns is far above it.
MOST_BUFFERS = 600


@pytest.fixture
async def connection(fresh_database):
    if fresh_database.workers:
        pytest.skip("a Citus coordinator does not count its workers' buffers")
    fresh_database.new_tenant()
    connection = await asyncpg.connect(fresh_database.url)
    yield connection
    await connection.close()


async def buffers(connection, statement):
    """Of a second run, because the first also reads the catalog. Neither is kept."""
    for _ in range(2):
        await connection.execute("BEGIN")
        explained = await connection.fetchval(
            f"EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) SELECT * FROM turnkeep.{statement}"
        )
        await connection.execute("ROLLBACK")
    plan = json.loads(explained)[0]["Plan"]
    return plan["Shared Hit Blocks"] + plan["Shared Read Blocks"]


async def test_no_statement_reads_more_as_the_history_grows(connection):
    await connection.execute("""
        ALTER TABLE turnkeep.turns SET (autovacuum_enabled = false);
        ALTER TABLE turnkeep.conversations SET (autovacuum_enabled = false);
        INSERT INTO turnkeep.users (user_id, tenant, key_id) VALUES ('ana', 't', 1);
        INSERT INTO turnkeep.conversations (user_id, tenant, conversation_id, stamp, epoch, notes_stamp)
        VALUES ('ana', 't', 'chat', 0, 0, 0)
    """)
    for statement in STATEMENTS:
        await buffers(connection, statement)
    stages = {"plans made for empty tables": FILL, "no statistics": "DISCARD PLANS", "statistics": "ANALYZE"}
    for stage, preparation in stages.items():
        await connection.execute(preparation)
        costs = {statement: await buffers(connection, statement) for statement in STATEMENTS}
        assert not {statement: cost for statement, cost in costs.items() if cost > MOST_BUFFERS}, stage
