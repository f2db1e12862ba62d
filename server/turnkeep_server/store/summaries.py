"""Summary checkpoints."""

from typing import NamedTuple

from turnkeep_server.errors import NotFound
from turnkeep_server.records import StoredSummary
from turnkeep_server.store.database import Database
from turnkeep_server.store.ids import ConversationKey
from turnkeep_server.store.jobs import Job, settle
from turnkeep_server.store.keyring import Keyring
from turnkeep_server.store.locks import HeldConversation, Locks
from turnkeep_server.store.sealing import place
from turnkeep_server.store.statements import statements

SQL = statements("summaries")


class Basis(NamedTuple):
    """The newest checkpoint on the path, and the state of the conversation that it was read in."""

    epoch: int
    notes_stamp: int
    summary: StoredSummary | None = None
    turn_stamp: int | None = None


class Summaries:
    def __init__(self, database: Database, keyring: Keyring, locks: Locks) -> None:
        self._database = database
        self._keyring = keyring
        self._locks = locks

    async def newest(self, key: ConversationKey) -> Basis:
        row = await self._database.fetchrow(SQL["newest"], *key)
        if row is None:
            raise NotFound
        epoch, notes_stamp, key_id, wrapped_key, seq, offset, covered, from_caller, body, turn_stamp = row
        if seq is None:
            return Basis(epoch, notes_stamp)
        text = self._keyring.for_reading(key.owner, key_id, wrapped_key).open(
            body, place("summary", *key, str(seq))
        )
        return Basis(
            epoch, notes_stamp, StoredSummary(seq, offset, covered, from_caller, text.decode()), turn_stamp
        )

    async def put_own(self, key: ConversationKey, text: str, through_seq: int | None) -> StoredSummary:
        async with self._locks.conversation(key) as held:
            seq = held.head_seq if through_seq is None else through_seq
            coverage = await held.connection.fetchrow(SQL["coverage"], *key, seq)
            if coverage is None:
                raise NotFound("turn")
            summary = StoredSummary(seq, coverage[0], coverage[1], True, text)
            await held.connection.execute(SQL["clear"], *key)
            await _insert(held, summary)
            return summary

    async def put_rolled(self, job: Job, basis: Basis, summary: StoredSummary, *, done: bool) -> None:
        """Stores a job's result, unless its lease has passed or what it read has changed."""
        async with self._locks.conversation(job.key) as held:
            unchanged = (held.epoch, held.notes_stamp) == (basis.epoch, basis.notes_stamp)
            if await settle(held.connection, job, done=done and unchanged) and unchanged:
                await held.connection.execute(SQL["prune"], *job.key, summary.through_seq)
                await _insert(held, summary)


async def _insert(held: HeldConversation, summary: StoredSummary) -> None:
    body = held.data_key.seal(summary.text.encode(), place("summary", *held.key, str(summary.through_seq)))
    await held.connection.execute(SQL["insert"], *held.key, *summary[:4], summary.tokens, body)
    await held.notes_changed()
