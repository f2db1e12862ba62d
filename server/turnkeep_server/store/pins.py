"""Pinned turns and decisions."""

from turnkeep.v1.notes_pb2 import Decision
from turnkeep_server.errors import FailedPrecondition, NotFound
from turnkeep_server.store.appends import MAX_PINS, too_many_pins
from turnkeep_server.store.database import Row
from turnkeep_server.store.ids import ConversationKey
from turnkeep_server.store.ledger import record_erasure
from turnkeep_server.store.locks import HeldConversation, Locks
from turnkeep_server.store.sealing import place
from turnkeep_server.store.statements import statements

SQL = statements("pins")


class Pins:
    def __init__(self, locks: Locks) -> None:
        self._locks = locks

    async def set_pinned(self, key: ConversationKey, seq: int, pinned: bool) -> None:
        async with self._locks.conversation(key) as held:
            was = await held.connection.fetchval(SQL["turn"], *key, seq)
            if was is None:
                raise NotFound("turn")
            if was == pinned:
                return
            if pinned and await held.connection.fetchval(SQL["count_pins"], *key) >= MAX_PINS:
                raise too_many_pins()
            await held.connection.execute(SQL["set_pinned"], *key, seq, pinned)
            await held.notes_changed()

    async def put_decision(self, key: ConversationKey, decision_id: str, text: str) -> Decision:
        async with self._locks.conversation(key) as held:
            name = decision_id or held.data_key.digest(text.encode(), place("decision", *key)).hex()
            if await held.connection.fetchval(SQL["count_other_decisions"], *key, name) >= MAX_PINS:
                raise FailedPrecondition(
                    f"a conversation holds at most {MAX_PINS} decisions; delete some first", "TOO_MANY_PINS"
                )
            body = held.data_key.seal(text.encode(), place("decision", *key, name))
            (row,) = await held.connection.fetch(SQL["put_decision"], *key, name, held.head_seq, body)
            await held.notes_changed()
            return _decision(held, row)

    async def delete_decision(self, key: ConversationKey, decision_id: str) -> bool:
        async with self._locks.conversation(key) as held:
            existed = bool(await held.connection.fetchval(SQL["delete_decision"], *key, decision_id))
            if existed:
                await record_erasure(
                    held.connection,
                    key.owner,
                    "decision",
                    conversation_id=key.conversation_id,
                    item_id=decision_id,
                )
                await held.notes_changed()
            return existed

    async def all(self, key: ConversationKey) -> tuple[list[int], list[Decision]]:
        async with self._locks.conversation(key) as held:
            seqs = await held.connection.fetchval(SQL["pinned_seqs"], *key)
            return sorted(seqs), [
                _decision(held, row) for row in await held.connection.fetch(SQL["decisions"], *key)
            ]


def _decision(held: HeldConversation, row: Row) -> Decision:
    name, after_seq, created_at, body = row
    text = held.data_key.open(body, place("decision", *held.key, name)).decode()
    return Decision(id=name, text=text, after_seq=after_seq, created_at=created_at)
