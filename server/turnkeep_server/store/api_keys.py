"""API keys. Only their hashes are stored; 256 random bits need no slow hash."""

import hashlib
import secrets
from datetime import UTC, datetime
from typing import NamedTuple

from turnkeep_server.errors import InvalidArgument
from turnkeep_server.store.database import Database, Row
from turnkeep_server.store.ids import checked_id
from turnkeep_server.store.statements import statements

SQL = statements("api_keys")
ROLES = ("service", "support", "admin")


class Caller(NamedTuple):
    tenant: str
    role: str
    key_id: str


class ApiKeys:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def create(self, tenant: str, role: str) -> str:
        checked_id(tenant, "tenant")
        if role not in ROLES:
            raise InvalidArgument("role", f"must be one of {', '.join(ROLES)}")
        # The id is the key's visible start, so that a key found somewhere can be revoked.
        key_id = f"tk_{secrets.token_hex(6)}"
        key = f"{key_id}_{secrets.token_hex(32)}"
        await self._database.fetch(SQL["create"], _hash(key), key_id, tenant, role)
        return key

    async def find(self, key: str) -> Caller | None:
        row = await self._database.fetchrow(SQL["find"], _hash(key))
        return None if row is None else Caller(*row)

    async def listed(self, tenant: str | None) -> list[Row]:
        """Revoked keys too. None means every tenant's."""
        if tenant is not None:
            checked_id(tenant, "tenant")
        return await self._database.fetch(SQL["list"], tenant)

    async def revoke(self, key_or_id: str) -> bool:
        """Returns whether there is such a key."""
        key_id = "_".join(key_or_id.strip().split("_")[:2])
        checked_id(key_id, "key")
        return bool(await self._database.fetchval(SQL["revoke"], key_id, datetime.now(UTC)))


def _hash(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()
