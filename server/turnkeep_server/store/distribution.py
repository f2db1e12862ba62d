"""`turnkeep distribute`: turns a Citus coordinator's local tables into distributed ones."""

import asyncpg

from turnkeep_server.errors import StartupError
from turnkeep_server.store import citus, migrate
from turnkeep_server.store.database import OUTAGES, open_database


async def distribute(url: str, shards: int | None = None) -> dict[str, bool]:
    """Migrates first. Returns the tables that were still local, and whether each is now sharded."""
    async with open_database(url) as database:
        if not await database.fetchval(citus.SQL["installed"]):
            raise StartupError("this database has no Citus; run CREATE EXTENSION citus in it on every node")
        if not await database.fetchval(citus.SQL["workers"]):
            raise StartupError("this Citus coordinator has no workers; add them with citus_add_node")
    # Without the pool's time limit, since this copies every row.
    connection = await asyncpg.connect(url, statement_cache_size=0)
    try:
        async with connection.transaction():
            await connection.execute(migrate.SQL["lock_schema"])
            await connection.execute(citus.SQL["begin_changes"])
            if shards:
                await connection.execute(citus.SQL["shard_count"], str(shards))
            return await citus.distribute_local_tables(connection)
    except (*OUTAGES, asyncpg.PostgresError) as error:
        reason = str(error).partition("\n")[0]
        raise StartupError(f"cannot distribute the tables: {reason}") from error
    finally:
        connection.terminate()
