"""The queue of background work. A worker holds a job by a lease, and its result counts only while it does."""

from collections.abc import Sequence
from typing import NamedTuple

from turnkeep_server.store.database import Connection, Database
from turnkeep_server.store.ids import ConversationKey, new_stamp
from turnkeep_server.store.statements import statements

SQL = statements("jobs")
SUMMARY, EMBEDDINGS = "summary", "embeddings"


class Order(NamedTuple):
    """What a job is asked to do. The table's comments say which kind reads which field."""

    tokens: int = 0
    spare_tokens: int = 0
    after_seq: int = 0


class Job(NamedTuple):
    key: ConversationKey
    kind: str
    lease: int
    order: Order
    attempts: int


class JobQueue:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, key: ConversationKey, kind: str, order: Order) -> None:
        await self._database.fetch(SQL["queue"], *key, kind, *order)

    async def due(self, kinds: Sequence[str], limit: int) -> list[tuple[ConversationKey, str]]:
        return [
            (ConversationKey(*row[:3]), row[3])
            for row in await self._database.fetch(SQL["due"], kinds, limit)
        ]

    async def claim(self, key: ConversationKey, kind: str, seconds: float) -> Job | None:
        lease = new_stamp()
        row = await self._database.fetchrow(SQL["claim"], *key, kind, lease, seconds)
        return None if row is None else Job(key, kind, lease, Order(*row[:3]), row[3])

    async def renew(self, job: Job, seconds: float) -> None:
        await self._database.fetch(SQL["postpone"], *job.key, job.kind, job.lease, seconds, job.lease)

    async def release(self, job: Job, seconds: float) -> None:
        """Gives the job up, for anyone to take after `seconds`."""
        await self._database.fetch(SQL["postpone"], *job.key, job.kind, job.lease, seconds, None)

    async def finish(self, job: Job) -> None:
        await self._database.fetch(SQL["finish"], *job.key, job.kind, job.lease)


async def settle(connection: Connection, job: Job, *, done: bool, after_seq: int = 0) -> bool:
    """Ends a step inside the transaction that stores its result. False if the lease has passed to another."""
    if done:
        return bool(await connection.fetchval(SQL["finish"], *job.key, job.kind, job.lease))
    return bool(await connection.fetchval(SQL["continue"], *job.key, job.kind, job.lease, after_seq))
