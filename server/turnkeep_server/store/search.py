"""What recall and search read: turns by number, and their encrypted embeddings."""

from collections.abc import Mapping, Sequence

from turnkeep_server.errors import NotFound
from turnkeep_server.records import TOMBSTONE, StoredTurn
from turnkeep_server.store.database import Database
from turnkeep_server.store.ids import ConversationKey, Owner
from turnkeep_server.store.jobs import Job, settle
from turnkeep_server.store.keyring import Keyring
from turnkeep_server.store.locks import Locks
from turnkeep_server.store.reads import open_turns
from turnkeep_server.store.sealing import place
from turnkeep_server.store.statements import statements

SQL = statements("search")


class SearchData:
    def __init__(self, database: Database, keyring: Keyring, locks: Locks) -> None:
        self._database = database
        self._keyring = keyring
        self._locks = locks

    async def conversation_stamps(
        self, owner: Owner, after: str, limit: int
    ) -> list[tuple[ConversationKey, int]]:
        rows = await self._database.fetch(SQL["conversation_stamps"], *owner, after, limit)
        return [(ConversationKey(*owner, conversation_id), stamp) for conversation_id, stamp in rows]

    async def turns(self, key: ConversationKey, seqs: Sequence[int]) -> tuple[int, list[StoredTurn]]:
        """The conversation's epoch, and those of the turns that still exist."""
        row = await self._database.fetchrow(SQL["turns"], *key, seqs)
        if row is None:
            raise NotFound
        data_key = self._keyring.for_reading(key.owner, row["key_id"], row["wrapped_key"])
        turns = await open_turns(key, data_key, [turn for turn in row["turns"] if turn is not None])
        return row["epoch"], [turn for turn in turns if turn.kind != TOMBSTONE]

    async def unembedded(self, key: ConversationKey, model: str, after_seq: int, limit: int) -> list[int]:
        return [
            row[0] for row in await self._database.fetch(SQL["unembedded"], *key, model, after_seq, limit)
        ]

    async def put_embeddings(self, job: Job, epoch: int, model: str, vectors: Mapping[int, bytes]) -> None:
        """Stores a job's result, unless its lease has passed or a turn has been edited since `epoch`."""
        key = job.key
        async with self._locks.conversation(key) as held:
            unchanged = held.epoch == epoch
            after_seq = max(vectors, default=job.order.after_seq) if unchanged else 0
            if await settle(held.connection, job, done=False, after_seq=after_seq) and unchanged:
                rows = [
                    (*key, model, seq, held.data_key.seal(vector, _place(key, model, seq)))
                    for seq, vector in vectors.items()
                ]
                await held.connection.executemany(SQL["put_embedding"], rows)

    async def embeddings(
        self, key: ConversationKey, model: str, first_seq: int, last_seq: int
    ) -> dict[int, bytes]:
        rows = await self._database.fetch(SQL["embeddings"], *key, model, first_seq, last_seq)
        if not rows:
            return {}
        data_key = self._keyring.for_reading(key.owner, rows[0]["key_id"], rows[0]["wrapped_key"])
        return {row["seq"]: data_key.open(row["body"], _place(key, model, row["seq"])) for row in rows}


def _place(key: ConversationKey, model: str, seq: int) -> bytes:
    return place("embedding", *key, model, str(seq))
