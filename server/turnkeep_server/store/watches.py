"""One process's rows in the table that writers ring."""

import asyncio
import random

from turnkeep_server.errors import NotFound
from turnkeep_server.store.batcher import Batcher
from turnkeep_server.store.database import Database
from turnkeep_server.store.ids import ConversationKey, new_stamp
from turnkeep_server.store.statements import statements

SQL = statements("watches")
# Spread, so that watches which began together are not renewed together.
_LIFETIME_SECONDS = (300, 900)


class Watches:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._listener = new_stamp()
        self._answers = Batcher(database, SQL["answer"])

    async def listen(self, key: ConversationKey) -> None:
        """Every change that commits after this returns is rung, for as long as `standing` has the key."""
        seconds = random.randint(*_LIFETIME_SECONDS)
        if not await self._database.fetchval(SQL["listen"], *key, self._listener, seconds):
            raise NotFound

    async def rung(self) -> list[ConversationKey]:
        return list(map(ConversationKey._make, await self._database.fetch(SQL["rung"], self._listener)))

    async def answer(self, key: ConversationKey, *, keep: bool) -> int | None:
        """The conversation's version plus its last chunk's number, as of the last ring."""
        pulse: int | None = (await self._answers.call((*key, self._listener, keep)))[0]
        return pulse

    async def standing(self) -> set[tuple[str, ...]]:
        """The keys whose rows are there, and not about to expire."""
        return set(map(tuple, await self._database.fetch(SQL["standing"], self._listener)))

    async def drop_expired(self) -> None:
        """Clears up after processes that have gone."""
        rows = await self._database.fetch(SQL["expired"])
        await asyncio.gather(*(self._answers.call((*row, False)) for row in rows))
