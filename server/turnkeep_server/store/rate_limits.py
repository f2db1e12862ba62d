"""The calls a second that tenants may make. A tenant without a row has no limit."""

from turnkeep_server.store.database import Database
from turnkeep_server.store.ids import checked_id
from turnkeep_server.store.statements import statements

SQL = statements("rate_limits")


class RateLimits:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def put(self, tenant: str, calls_per_second: int) -> None:
        checked_id(tenant, "tenant")
        await self._database.fetch(SQL["put"], tenant, calls_per_second)

    async def remove(self, tenant: str) -> bool:
        checked_id(tenant, "tenant")
        return bool(await self._database.fetchval(SQL["remove"], tenant))

    async def all(self) -> dict[str, int]:
        """In order of tenant."""
        return {row[0]: row[1] for row in await self._database.fetch(SQL["all"])}
