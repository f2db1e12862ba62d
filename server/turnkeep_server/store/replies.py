"""Leases, and replies while they are being streamed."""

import asyncio
from typing import Literal, NamedTuple

import asyncpg

from turnkeep.v1.turn_pb2 import Turn
from turnkeep_server.errors import Aborted, NotFound
from turnkeep_server.store.appends import BATCHED_BYTES, NewTurns, seal_turns
from turnkeep_server.store.batcher import Batcher
from turnkeep_server.store.database import Database, Row
from turnkeep_server.store.ids import ConversationKey, new_stamp
from turnkeep_server.store.keyring import Keyring
from turnkeep_server.store.outcomes import Claim, check_outcome
from turnkeep_server.store.sealing import DataKey, place
from turnkeep_server.store.statements import statements

SQL = statements("replies")
Cause = Literal["finished", "interrupted", "abandoned"]
_INLINE_CHUNKS = 2000


class Reply(NamedTuple):
    key: ConversationKey
    reply_id: int
    data_key: DataKey


class Draft(NamedTuple):
    """An open reply as it is stored."""

    reply: Reply
    labels: Turn
    text: bytes


class Ended(NamedTuple):
    seq: int
    version: int
    head_seq: int


class ReplyEnded(Aborted):
    def __init__(self) -> None:
        super().__init__(
            "the reply was not renewed in time and has ended as interrupted; read the new turns first",
            "REPLY_EXPIRED",
        )


class Replies:
    def __init__(self, database: Database, keyring: Keyring) -> None:
        self._database = database
        self._keyring = keyring
        self._extensions = Batcher(database, SQL["extend"])

    async def update_lease(self, key: ConversationKey, claim: Claim | None) -> None:
        (row,) = await self._database.fetch(SQL["update_lease"], *key, claim)
        check_outcome(row)

    async def start(
        self,
        key: ConversationKey,
        labels: Turn,
        parent: int | None,
        expected_head: int | None,
        claim: Claim | None,
    ) -> Reply:
        data_key = await self._keyring.current(key.owner)
        if data_key is None:
            raise NotFound
        reply_id = new_stamp()
        body = data_key.seal(labels.SerializeToString(), place("reply", *key, str(reply_id)))
        (row,) = await self._database.fetch(
            SQL["start"], *key, data_key.key_id, reply_id, labels.id, body, parent, expected_head, claim
        )
        check_outcome(row, expected_head)
        return Reply(key, reply_id, data_key)

    async def extend(self, reply: Reply, offset: int, text: bytes, renew_seconds: int | None) -> None:
        key, reply_id, data_key = reply
        body = data_key.seal(text, chunk_place(key, reply_id, offset)) if text else None
        arguments = (*key, data_key.key_id, reply_id, offset, len(text), body, renew_seconds)
        try:
            row = await self._extensions.call((*arguments, False)) if len(text) <= BATCHED_BYTES else None
        except asyncpg.PostgresError:
            # Somebody's statement failed and took the batch with it.
            row = None
        if row is None or row[0] == "retry_alone":
            (row,) = await self._database.fetch(SQL["extend"], *arguments, True)
        _check_open(row)

    async def draft(self, key: ConversationKey, reply_id: int) -> Draft:
        row = await self._database.fetchrow(SQL["read"], *key, reply_id)
        if row is None:
            raise NotFound
        if row["body"] is None:
            raise ReplyEnded
        data_key = self._keyring.for_reading(key.owner, row["key_id"], row["wrapped_key"])
        reply, chunks = Reply(key, reply_id, data_key), row["chunks"]
        labels = Turn.FromString(data_key.open(row["body"], place("reply", *key, str(reply_id))))
        inline = len(chunks) <= _INLINE_CHUNKS
        return Draft(
            reply, labels, _text(reply, chunks) if inline else await asyncio.to_thread(_text, reply, chunks)
        )

    async def end(
        self, draft: Draft, turn: NewTurns | None, cause: Cause, lease_seconds: int | None
    ) -> Ended | None:
        """None if more text has arrived since `draft` was read. With no turn, the reply is dropped."""
        key, reply_id, data_key = draft.reply
        content: list[object] = [None] * 4
        if turn is not None:
            digests, bodies = await seal_turns(key, data_key, turn)
            content = [*turn.kinds, *turn.tokens, *digests, *bodies]
        (row,) = await self._database.fetch(
            SQL["end"],
            *key,
            data_key.key_id,
            new_stamp(),
            reply_id,
            len(draft.text),
            cause,
            lease_seconds,
            *content,
        )
        _check_open(row)
        return None if row[0] == "changed" else Ended(*row[1:])

    async def abandoned(self, key: ConversationKey) -> list[int]:
        return [row[0] for row in await self._database.fetch(SQL["abandoned"], *key)]

    async def due(self) -> list[tuple[ConversationKey, int, bool]]:
        """The replies to end, and those to drop. The last value says which have ended."""
        rows = await self._database.fetch(SQL["due"])
        return [(ConversationKey(*row[:3]), row["reply_id"], row["ended"]) for row in rows]

    async def drop(self, key: ConversationKey, reply_id: int) -> None:
        await self._database.fetch(SQL["drop"], *key, reply_id)


def chunk_place(key: ConversationKey, reply_id: int, offset: int) -> bytes:
    return place("chunk", *key, str(reply_id), str(offset))


def _text(reply: Reply, chunks: list[bytes]) -> bytes:
    key, reply_id, data_key = reply
    text = bytearray()
    for sealed in chunks:
        text += data_key.open(sealed, chunk_place(key, reply_id, len(text)))
    return bytes(text)


def _check_open(row: Row) -> None:
    if row[0] == "reply_ended":
        raise ReplyEnded
    check_outcome(row)
