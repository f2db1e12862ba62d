"""Connections to PostgreSQL, and what their failures mean to a caller."""

from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from typing import Any, TypeAlias

import asyncpg

from turnkeep_server.errors import Overloaded, StartupError, Unavailable
from turnkeep_server.store.migrate import SQL, check_server, migrate

Row: TypeAlias = asyncpg.Record
Connection: TypeAlias = "asyncpg.Connection[Row] | asyncpg.pool.PoolConnectionProxy[Row]"

CONNECT_SECONDS = 5.0
STATEMENT_SECONDS = 30.0
POOL_WAIT_SECONDS = 10.0

# Failures that say nothing about the call, and pass by themselves.
OUTAGES = (
    OSError,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.InvalidAuthorizationSpecificationError,
    asyncpg.InvalidCatalogNameError,
    asyncpg.ObjectNotInPrerequisiteStateError,
    asyncpg.ReadOnlySQLTransactionError,
    asyncpg.TransactionRollbackError,
)


def outage(error: Exception) -> Exception:
    """What to raise for one of `OUTAGES`."""
    # asyncpg reports an argument that it cannot encode as an InterfaceError too. That is a bug of ours.
    if isinstance(error, ValueError):
        return error
    return Unavailable(f"the database is unavailable ({type(error).__name__}); retry shortly")


class Database:
    def __init__(self, url: str, connections: int, *, pooled: bool) -> None:
        self._url = url
        self.on_close = ExitStack()
        # A transaction-mode pooler gives each transaction another session, where a statement prepared
        # by name is missing, or is somebody else's.
        self._options: dict[str, Any] = {
            "timeout": CONNECT_SECONDS,
            "command_timeout": STATEMENT_SECONDS,
            "statement_cache_size": 0 if pooled else 256,
            "max_cached_statement_lifetime": 0,
        }
        self.pool = asyncpg.create_pool(
            url, min_size=0, max_size=connections, reset=_no_reset, **self._options
        )

    async def connect(self) -> "asyncpg.Connection[Row]":
        """A connection outside the pool, which the caller closes."""
        connection: asyncpg.Connection[Row] = await asyncpg.connect(self._url, **self._options)
        return connection

    @asynccontextmanager
    async def connection(self) -> AsyncIterator[Connection]:
        try:
            try:
                connection = await self.pool.acquire(timeout=POOL_WAIT_SECONDS)
            except TimeoutError:
                if self.pool.get_size() < self.pool.get_max_size():
                    raise
                raise Overloaded("every database connection is busy; retry with back-off") from None
            try:
                yield connection
            except TimeoutError:
                # Releasing it would wait for a database that has stopped answering.
                connection.terminate()
                raise
            finally:
                await self.pool.release(connection)
        except OUTAGES as error:
            raise outage(error) from error

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Connection]:
        async with self.connection() as connection, connection.transaction():
            yield connection

    async def fetch(self, statement: str, *arguments: object) -> list[Row]:
        async with self.connection() as connection:
            return await connection.fetch(statement, *arguments)

    async def fetchrow(self, statement: str, *arguments: object) -> Row | None:
        rows = await self.fetch(statement, *arguments)
        return rows[0] if rows else None

    async def fetchval(self, statement: str, *arguments: object) -> Any:
        row = await self.fetchrow(statement, *arguments)
        return None if row is None else row[0]


async def _no_reset(connection: object) -> None:
    """Turnkeep keeps no session state, so asyncpg's reset query would only cost a round trip."""


@asynccontextmanager
async def open_database(url: str, connections: int = 2) -> AsyncIterator[Database]:
    database = Database(url, connections, pooled=await _prepare(url))
    await database.pool
    try:
        yield database
    finally:
        database.on_close.close()
        database.pool.terminate()


async def _prepare(url: str) -> bool:
    """Migrates the database, and returns whether a pooler stands in front of it."""
    try:
        connection = await asyncpg.connect(url, timeout=CONNECT_SECONDS, statement_cache_size=0)
    except ValueError:
        # The parser's own message may quote the password.
        raise StartupError(
            "the database URL is not of the form postgresql://USER:PASSWORD@HOST/NAME"
        ) from None
    except (*OUTAGES, asyncpg.PostgresError) as error:
        raise StartupError(f"cannot connect to the database: {str(error) or 'it did not answer'}") from error
    try:
        (facts,) = await connection.fetch(SQL["server_facts"])
        check_server(facts)
        await migrate(connection)
        # A pooler greets each client with a made-up process id.
        return bool(facts["pid"] != connection.get_server_pid())
    except (*OUTAGES, asyncpg.PostgresError) as error:
        raise StartupError(f"cannot migrate the database: {str(error).splitlines()[0]}") from error
    finally:
        connection.terminate()
