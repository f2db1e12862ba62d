"""A user's facts."""

import math
import secrets
import time
import unicodedata
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple

from turnkeep.v1.facts_pb2 import Fact, TurnRef
from turnkeep_server.errors import FailedPrecondition, NotFound
from turnkeep_server.store.database import Database, Row
from turnkeep_server.store.ids import ConversationKey, Owner, new_stamp
from turnkeep_server.store.keyring import Keyring
from turnkeep_server.store.ledger import record_erasure
from turnkeep_server.store.locks import HeldConversation, HeldUser, Locks
from turnkeep_server.store.sealing import DataKey, place
from turnkeep_server.store.statements import statements

SQL = statements("facts")
MAX_FACTS = 1000


class KnownFacts(NamedTuple):
    # None unless the user has opted in.
    stamp: int | None
    # In no order.
    facts: list[Fact]
    # A fact expires with its conversation, and no stamp changes until the sweep. This is the first moment at
    # which one can, on the monotonic clock. None if no fact under this stamp has such a limit.
    good_until: float | None = None


class UserFacts:
    def __init__(self, database: Database, keyring: Keyring, locks: Locks) -> None:
        self._database = database
        self._keyring = keyring
        self._locks = locks

    async def all(self, owner: Owner) -> KnownFacts:
        asked = time.monotonic()
        rows = await self._database.fetch(SQL["all"], *owner)
        if not rows:
            return KnownFacts(None, [])
        data_key = self._keyring.for_reading(owner, rows[0]["key_id"], rows[0]["wrapped_key"])
        limits = {
            row["fact_id"]: row["time_left"].total_seconds() for row in rows if row["time_left"] is not None
        }
        facts = [
            _fact(owner, data_key, row)
            for row in rows
            if row["fact_id"] and limits.get(row["fact_id"], 1) > 0
        ]
        soonest = min((left for left in limits.values() if left > 0), default=math.inf)
        return KnownFacts(rows[0]["facts_stamp"], facts, asked + soonest if limits else None)

    async def enable(self, owner: Owner) -> None:
        async with self._locks.created_user(owner, exclusive=True) as user:
            await _changed(user, owner)

    async def disable(self, owner: Owner) -> None:
        async with self._writing(owner) as user:
            if user and user.facts_enabled:
                await user.connection.execute(SQL["delete_all"], *owner)
                await user.connection.execute(SQL["set_stamp"], *owner, None)
                await record_erasure(user.connection, owner, "facts")

    async def add(self, owner: Owner, text: str, source: TurnRef | None) -> tuple[Fact, bool]:
        """The fact, and whether the user had it already."""
        async with self._writing(owner) as user:
            if not (user and user.facts_enabled):
                raise FailedPrecondition(
                    "this user has not opted in to facts; call SetFactsEnabled", "FACTS_DISABLED"
                )
            connection, digest = user.connection, _digest(owner, user.data_key, text)
            origin = (source.conversation_id, source.seq) if source else (None, None)
            if source and not await connection.fetchval(SQL["source_exists"], *owner, *origin):
                raise NotFound("turn")
            aside = await _held_off_path(user, owner, *origin)
            row = repeated = await connection.fetchrow(SQL["repeat"], *owner, digest)
            if row is None:
                if await connection.fetchval(SQL["count"], *owner) >= MAX_FACTS:
                    raise too_many_facts("a user")
                fact_id = secrets.token_hex(8)
                body = user.data_key.seal(text.encode(), place("fact", *owner, fact_id))
                (row,) = await connection.fetch(SQL["insert"], *owner, fact_id, digest, body, *origin)
                if aside:
                    await aside.notes_changed()
            elif not aside and (
                left := await _held_off_path(user, owner, row["source_conversation_id"], row["source_seq"])
            ):
                # Under its old source, it would stay hidden from the branch that has just repeated it.
                (row,) = await connection.fetch(SQL["set_source"], *owner, row["fact_id"], *origin)
                await left.notes_changed()
            await _changed(user, owner)
            return _fact(owner, user.data_key, row), repeated is not None

    async def update(self, owner: Owner, fact_id: str, text: str) -> Fact:
        async with self._writing(owner) as user:
            if user is None:
                raise NotFound("fact")
            digest = _digest(owner, user.data_key, text)
            body = user.data_key.seal(text.encode(), place("fact", *owner, fact_id))
            row = await user.connection.fetchrow(SQL["update"], *owner, fact_id, digest, body)
            if row is None:
                raise NotFound("fact")
            for (twin,) in await user.connection.fetch(SQL["delete_twins"], *owner, fact_id, digest):
                await record_erasure(user.connection, owner, "fact", item_id=twin)
            await record_erasure(user.connection, owner, "fact_edit", item_id=fact_id)
            await _changed(user, owner)
            return _fact(owner, user.data_key, row)

    async def delete(self, owner: Owner, fact_id: str) -> bool:
        async with self._writing(owner) as user:
            if not (user and await user.connection.fetchval(SQL["delete"], *owner, fact_id)):
                return False
            await record_erasure(user.connection, owner, "fact", item_id=fact_id)
            await _changed(user, owner)
            return True

    @asynccontextmanager
    async def _writing(self, owner: Owner) -> AsyncIterator[HeldUser | None]:
        async with self._locks.user(owner, exclusive=True) as user:
            if user:
                await user.connection.execute(SQL["expire_sources"], *owner, new_stamp())
            yield user


def too_many_facts(holder: str) -> FailedPrecondition:
    return FailedPrecondition(
        f"{holder} has at most {MAX_FACTS:,} facts; delete some first", "TOO_MANY_FACTS"
    )


async def _held_off_path(
    user: HeldUser, owner: Owner, conversation_id: str | None, seq: int | None
) -> HeldConversation | None:
    """A source's conversation, if the turn is off its path. Its notes say which facts it hides.

    The lock keeps the head from moving before the fact is committed.
    """
    if conversation_id is None:
        return None
    held = await user.conversation(ConversationKey(*owner, conversation_id))
    if held is None or await user.connection.fetchval(SQL["is_on_path"], *held.key, seq):
        return None
    return held


async def _changed(user: HeldUser, owner: Owner) -> None:
    await user.connection.execute(SQL["set_stamp"], *owner, new_stamp())


def _digest(owner: Owner, data_key: DataKey, text: str) -> bytes:
    # Other punctuation can be the whole difference, as between "C" and "C++".
    plain = " ".join(unicodedata.normalize("NFC", text).casefold().split()).rstrip(".。")
    return data_key.digest(plain.encode(), place("fact", *owner))


def _fact(owner: Owner, data_key: DataKey, row: Row) -> Fact:
    conversation_id = row["source_conversation_id"]
    return Fact(
        id=row["fact_id"],
        text=data_key.open(row["body"], place("fact", *owner, row["fact_id"])).decode(),
        source=conversation_id and TurnRef(conversation_id=conversation_id, seq=row["source_seq"]),
        created_at=row["created_at"],
        updated_at=row["updated_at"],
    )
