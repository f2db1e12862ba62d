"""`turnkeep distribute`. Most of these need TURNKEEP_TEST_DATABASE_URL to name a Citus coordinator."""

import sys

import asyncpg
import pytest

from tests.api.calls import append, get_context, user
from tests.api.memory_calls import call
from tests.api.test_transfer import fill
from tests.citus import nodes_of
from tests.manual import run_shell, shell_blocks
from turnkeep_server.store import citus

(COMMAND,) = shell_blocks("docs/citus.md", "^turnkeep distribute")


@pytest.fixture
def coordinator(postgres):
    if not nodes_of(postgres):
        pytest.skip("TURNKEEP_TEST_DATABASE_URL does not name a Citus coordinator")
    return postgres


def distribute(database):
    script = f'turnkeep() {{ "$PYTHON" -m turnkeep_server "$@"; }}\n{COMMAND}'
    return run_shell(script, PYTHON=sys.executable, TURNKEEP_DATABASE_URL=database.url)


def test_a_database_without_citus_is_refused(postgres, database):
    if nodes_of(postgres):
        pytest.skip("the database has Citus")
    result = distribute(database)
    assert result.returncode == 1 and "CREATE EXTENSION citus" in result.stderr


def test_a_database_in_use_is_distributed_whole_and_leaves_no_copy(coordinator, start_server):
    with coordinator.new_database(distributed=False) as database:
        stub = start_server(database=database).stub(database.new_tenant())
        fill(stub)
        others = [f"user-{number}" for number in range(20)]
        for name in others:
            append(stub, user(name), user_id=name)
        before = list(call(stub, "ExportUser"))

        result = distribute(database)
        assert "turnkeep.turns is sharded by user\n" in result.stdout, result.stderr
        assert "turnkeep.api_keys is copied to every node\n" in result.stdout
        assert distribute(database).stdout == "every table is already distributed\n"

        assert list(call(stub, "ExportUser")) == before
        for name in others:
            assert append(stub, user("more"), user_id=name).head_seq == 2
            assert get_context(stub, user_id=name).turns[0].parts[0].text == name
        homes = """
            SELECT DISTINCT nodename, nodeport FROM pg_dist_shard_placement, unnest($1::text[]) AS user_id
            WHERE shardid = get_shard_id_for_distribution_column('turnkeep.turns', user_id)
        """
        assert len(database.query(homes, others)) > 1
        left = "SELECT FROM pg_dist_partition WHERE pg_relation_size(logicalrelid) > 0"
        assert not database.query(left)


async def test_a_later_migration_reaches_every_shard_and_its_tables_are_distributed(
    coordinator, fresh_database
):
    script = """
        ALTER TABLE turnkeep.turns ADD COLUMN stars integer;
        CREATE INDEX turns_by_stars ON turnkeep.turns (stars);
        CREATE TABLE turnkeep.moods (
            user_id text COLLATE "C", tenant text COLLATE "C",
            FOREIGN KEY (user_id, tenant) REFERENCES turnkeep.users ON DELETE CASCADE
        );
        CREATE FUNCTION turnkeep.stars() RETURNS bigint LANGUAGE plpgsql AS $$
        BEGIN RETURN (SELECT count(stars) FROM turnkeep.turns); END $$;
    """
    connection = await asyncpg.connect(fresh_database.url)
    async with connection.transaction():
        await citus.apply_migration(connection, script)
    await connection.close()
    assert fresh_database.query("SELECT turnkeep.stars()")[0][0] == 0
    assert not fresh_database.query(citus.SQL["local_tables"])
