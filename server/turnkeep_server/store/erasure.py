"""Forgetting: commit a mark that hides the data, then delete it in small steps."""

import asyncio
import time

from turnkeep_server.store.database import Database
from turnkeep_server.store.ids import ConversationKey, Owner, new_stamp
from turnkeep_server.store.statements import statements

SQL = statements("erasure")


class Erasure:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def forget_conversation(self, key: ConversationKey) -> bool:
        existed: bool = await self._database.fetchval(SQL["mark_conversation"], *key, new_stamp())
        await self.purge_conversation(key)
        return existed

    async def forget_user(self, owner: Owner, *, shared_facts: bool) -> bool:
        existed: bool = await self._database.fetchval(SQL["mark_user"], *owner, shared_facts, new_stamp())
        await self.purge_user(owner)
        return existed

    async def clear_away(self, key: ConversationKey) -> None:
        """Frees the id of a conversation that has expired, or is being forgotten."""
        await self._database.fetchval(SQL["expire_conversation"], *key, new_stamp())
        await self.purge_conversation(key)

    async def purge_conversation(self, key: ConversationKey) -> None:
        await self._purge(SQL["purge_conversation"], key)

    async def purge_user(self, owner: Owner) -> None:
        await self._purge(SQL["purge_user"], owner)

    async def purge_abandoned(self) -> None:
        """Finishes each Forget whose server or caller went away after the mark."""
        for row in await self._database.fetch(SQL["marked_users"]):
            await self.purge_user(Owner(*row))
        for row in await self._database.fetch(SQL["marked_conversations"]):
            await self.purge_conversation(ConversationKey(*row))

    async def _purge(self, step: str, target: tuple[str, ...]) -> None:
        while True:
            started = time.monotonic()
            if not await self._database.fetchval(step, *target):
                return
            await rest(started)


async def rest(started: float) -> None:
    """Resting as long as a step took leaves the database to other users half of the time."""
    await asyncio.sleep(min(time.monotonic() - started, 0.1))
