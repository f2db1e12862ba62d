"""Connections to PostgreSQL, and what their failures mean to a caller."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any, TypeAlias
from weakref import WeakSet

import asyncpg

from turnkeep_server.errors import Overloaded, StartupError, Unavailable
from turnkeep_server.store import citus
from turnkeep_server.store.migrate import SQL, check_server, migrate

if TYPE_CHECKING:
    from turnkeep_server.store.batcher import Batcher

Row: TypeAlias = asyncpg.Record
Connection: TypeAlias = "asyncpg.Connection[Row] | asyncpg.pool.PoolConnectionProxy[Row]"

CONNECT_SECONDS = 5.0
STATEMENT_SECONDS = 30.0
POOL_WAIT_SECONDS = 10.0
_PING_SECONDS = 3.0
# One late answer may be this process's own fault.
_MISSED_PINGS = 2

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


def is_outdated(error: Exception) -> bool:
    """A prepared statement names types that a restore has replaced, so only a new connection can run it."""
    # PostgreSQL has no code of its own for this message, and never translates it.
    return isinstance(error, asyncpg.InvalidCachedStatementError) or (
        isinstance(error, asyncpg.InternalServerError) and str(error).startswith("cache lookup failed")
    )


def outage(error: Exception) -> Exception:
    """What to raise for one of `OUTAGES`, or an outdated statement."""
    # asyncpg reports an argument that it cannot encode as an InterfaceError too. That is a bug of ours.
    if isinstance(error, ValueError):
        return error
    return Unavailable(f"the database is unavailable ({type(error).__name__}); retry shortly")


class Database:
    def __init__(self, url: str, connections: int, *, pooled: bool, on_citus: bool = False) -> None:
        self._url = url
        self._on_citus = on_citus
        self.batchers: list[Batcher] = []
        self._open: WeakSet[asyncpg.Connection[Row]] = WeakSet()
        # Its own, because a busy pool is not a lost database.
        self._ping_connection: asyncpg.Connection[Row] | None = None
        self._missed_pings = 0
        # A transaction-mode pooler gives each transaction another session, where a statement prepared
        # by name is missing, or is somebody else's.
        self._options: dict[str, Any] = {
            "timeout": CONNECT_SECONDS,
            "command_timeout": STATEMENT_SECONDS,
            "statement_cache_size": 0 if pooled else 256,
            "max_cached_statement_lifetime": 0,
        }
        self.pool = asyncpg.create_pool(
            url, min_size=0, max_size=connections, init=self._track, reset=_no_reset, **self._options
        )

    @property
    def most_connections(self) -> int:
        return self.pool.get_max_size() + len(self.batchers) + 1

    async def connect(self) -> "asyncpg.Connection[Row]":
        """A connection outside the pool."""
        connection: asyncpg.Connection[Row] = await asyncpg.connect(self._url, **self._options)
        await self._track(connection)
        return connection

    async def _track(self, connection: "asyncpg.Connection[Row]") -> None:
        self._open.add(connection)
        if self._on_citus:
            await citus.learn_types(connection)

    def disconnect(self) -> None:
        """Fails every statement in flight. Later ones connect again."""
        for connection in list(self._open):
            connection.terminate()

    async def ping(self) -> bool:
        """Whether the database answers. When it has fallen silent, nobody is left waiting for it."""
        try:
            async with asyncio.timeout(_PING_SECONDS):
                if self._ping_connection is None or self._ping_connection.is_closed():
                    self._ping_connection = await self.connect()
                await self._ping_connection.execute(SQL["ping"])
        except (*OUTAGES, asyncpg.PostgresError) as error:
            if self._ping_connection:
                self._ping_connection.terminate()
            self._missed_pings = self._missed_pings + 1 if isinstance(error, TimeoutError) else 0
            if self._missed_pings >= _MISSED_PINGS:
                self.disconnect()
            return False
        self._missed_pings = 0
        return True

    def refuse_if_silent(self) -> None:
        if self._missed_pings >= _MISSED_PINGS:
            raise Unavailable("the database has stopped answering; retry shortly")

    @asynccontextmanager
    async def connection(self) -> AsyncIterator[Connection]:
        self.refuse_if_silent()
        try:
            try:
                connection = await self.pool.acquire(timeout=POOL_WAIT_SECONDS)
            except TimeoutError:
                if self._missed_pings or self.pool.get_size() < self.pool.get_max_size():
                    raise
                raise Overloaded("every database connection is busy; retry with back-off") from None
            try:
                self.refuse_if_silent()
                yield connection
            except TimeoutError:
                # Releasing it would wait for a database that has stopped answering.
                connection.terminate()
                raise
            except asyncpg.PostgresError as error:
                if not is_outdated(error):
                    raise
                await self.pool.expire_connections()
                raise outage(error) from error
            finally:
                await self.pool.release(connection)
        except OUTAGES as error:
            raise outage(error) from error
        except asyncpg.ForeignKeyViolationError as error:
            if "master_key" not in (error.constraint_name or ""):
                raise
            raise Unavailable("the master key has just been rotated; retry", "MASTER_KEY_MISSING") from error

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Connection]:
        async with self.connection() as connection:
            transaction = connection.transaction()
            await transaction.start()
            try:
                yield connection
            except BaseException:
                # After a cancelled statement, asyncpg waits without limit for the database to confirm it.
                async with asyncio.timeout(CONNECT_SECONDS):
                    await transaction.rollback()
                raise
            await transaction.commit()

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
    pooled, on_citus = await _prepare(url)
    database = Database(url, connections, pooled=pooled, on_citus=on_citus)
    await database.pool
    try:
        yield database
    finally:
        database.disconnect()
        database.pool.terminate()


async def _prepare(url: str) -> tuple[bool, bool]:
    """Migrates the database, and returns whether a pooler stands in front of it and whether it has Citus."""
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
        pooled = facts["pid"] != connection.get_server_pid()
        return pooled, bool(await connection.fetchval(citus.SQL["installed"]))
    except (*OUTAGES, asyncpg.PostgresError) as error:
        raise StartupError(f"cannot migrate the database: {str(error).splitlines()[0]}") from error
    finally:
        connection.terminate()
