"""Checks that a database suits Turnkeep and brings its schema up to date."""

import logging
from importlib import resources

import asyncpg

from turnkeep_server.errors import StartupError
from turnkeep_server.store import citus
from turnkeep_server.store.statements import statements

SQL = statements("schema")
log = logging.getLogger(__name__)


def check_server(facts: asyncpg.Record) -> None:
    if facts["version"] < 15_00_00:
        raise StartupError(
            f"the database is PostgreSQL {facts['version'] // 10_000}; Turnkeep needs 15 or newer"
        )
    if facts["encoding"] not in ("UTF8", "SQL_ASCII"):
        raise StartupError(f"the database's encoding is {facts['encoding']}; create it with ENCODING 'UTF8'")
    if facts["isolation"] != "read committed":
        raise StartupError(
            f"the database's default_transaction_isolation is {facts['isolation']}; "
            "set it to 'read committed' for Turnkeep's role"
        )
    if not facts["durable"]:
        log.warning("fsync or synchronous_commit is off: a database crash can lose acknowledged writes")


async def migrate(connection: asyncpg.Connection) -> None:
    files = (resources.files(__package__) / "migrations").iterdir()
    migrations = {int(file.name.partition("_")[0]): file for file in files if file.name.endswith(".sql")}
    async with connection.transaction():
        await connection.execute(SQL["lock_schema"])
        (exists,) = await connection.fetch(SQL["schema_exists"])
        # A role may own a schema that an administrator made, without the right to create one.
        if not exists["schema"]:
            await connection.execute(SQL["create_schema"])
        if not exists["ledger"]:
            await connection.execute(SQL["create_ledger"])
        applied = {row[0] for row in await connection.fetch(SQL["applied_migrations"])}
        if unknown := applied - migrations.keys():
            raise StartupError(
                f"the database's schema has migration {max(unknown)}, so it is newer than this server; "
                "upgrade Turnkeep"
            )
        for number in sorted(migrations.keys() - applied):
            await citus.apply_migration(connection, migrations[number].read_text(encoding="utf-8"))
            await connection.execute(SQL["record_migration"], number)
