"""Tenants' retention policies, and the sweep that deletes what has expired."""

import random
import time
from typing import NamedTuple

from turnkeep_server.store.database import Database
from turnkeep_server.store.erasure import Erasure, rest
from turnkeep_server.store.ids import ConversationKey, checked_id, new_stamp
from turnkeep_server.store.statements import statements

SQL = statements("retention")
# A hundred years.
MAX_SECONDS = 36_500 * 86_400


class Policy(NamedTuple):
    """In seconds. None is no limit."""

    idle: int | None = None
    turn_age: int | None = None
    audit: int | None = None


class Retention:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._erasure = Erasure(database)

    async def put(self, tenant: str, policy: Policy) -> None:
        """When it returns, the policy is in force for each of the tenant's conversations."""
        claim = await self._database.fetchval(SQL["put_policy"], checked_id(tenant, "tenant"), *policy)
        await self._apply(tenant, claim)

    async def policies(self) -> dict[str, Policy]:
        """In order of tenant."""
        return {
            row[0]: Policy(*row[1:4]) for row in await self._database.fetch(SQL["policies"]) if any(row[1:4])
        }

    async def sweep(self) -> None:
        while due := await self._database.fetch(SQL["due"]):
            # Every server finds the same ones, and in one order they would queue for each.
            for row in random.sample(due, len(due)):
                key, started = ConversationKey(*row), time.monotonic()
                if await self._database.fetchval(SQL["sweep"], *key, new_stamp()):
                    await self._erasure.purge_conversation(key)
                await rest(started)

    async def tend_policies(self) -> None:
        """Finishes applying a policy whose command was interrupted, and deletes old audit records."""
        for tenant, _, _, audit, abandoned in await self._database.fetch(SQL["policies"]):
            if abandoned and (claim := await self._database.fetchval(SQL["take_over"], tenant)):
                await self._apply(tenant, claim)
            while audit and (old := await self._database.fetch(SQL["old_audit_records"], tenant, audit)):
                await self._database.fetch(SQL["drop_audit_records"], tenant, old[-1][0])

    async def _apply(self, tenant: str, claim: object) -> None:
        user_id = ""
        while users := await self._database.fetch(SQL["users"], tenant, user_id):
            for (user_id,) in users:
                after: str | None = ""
                while after is not None:
                    after = await self._database.fetchval(
                        SQL["apply_policy"], user_id, tenant, after, new_stamp()
                    )
        await self._database.fetch(SQL["applied"], tenant, claim)
