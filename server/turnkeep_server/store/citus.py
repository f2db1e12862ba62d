"""Spreads the tables over a Citus cluster. The catalog says which there are, so none can be missed."""

import asyncpg

from turnkeep_server.store.statements import statements

SQL = statements("citus")
_USERS = "turnkeep.users"


async def learn_types(connection: "asyncpg.Connection[asyncpg.Record]") -> None:
    """asyncpg looks a type up at its first use on each connection, which Citus can drag out to seconds."""
    async with connection.transaction():
        await connection.execute(SQL["unfiltered_catalog"])
        await connection.fetch(await connection.fetchval(SQL["using_every_type"]))


async def apply_migration(connection: asyncpg.Connection, script: str) -> None:
    """In the caller's transaction, with or without Citus. Once tables are distributed, new ones follow."""
    if await connection.fetchval(SQL["installed"]):
        await connection.execute(SQL["begin_changes"])
        if await connection.fetchval(SQL["distributed"]):
            # Citus forwards a statement's whole text to each shard. In a block, each has a text of its own.
            await connection.execute(f"DO $migration$ BEGIN\n{script}\nEND $migration$")
            await distribute_local_tables(connection)
            return
    await connection.execute(script)


async def distribute_local_tables(connection: asyncpg.Connection) -> dict[str, bool]:
    tables = {row["name"]: row["by_user"] for row in await connection.fetch(SQL["local_tables"])}
    for name, by_user in tables.items():
        if by_user:
            await connection.execute(SQL["shard"], name, "none" if name == _USERS else _USERS)
        else:
            await connection.execute(SQL["copy_to_every_node"], name)
    for name in tables:
        await connection.execute(SQL["drop_local_rows"], name)
    for (change,) in await connection.fetch(SQL["generic_plans"]):
        await connection.execute(change)
    return tables
