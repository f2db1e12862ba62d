"""Storing imported conversations, many in a transaction."""

import asyncio
import itertools
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from google.protobuf.timestamp_pb2 import Timestamp

from turnkeep.v1.transfer_pb2 import ConversationRecord
from turnkeep_server.records import TOMBSTONE
from turnkeep_server.store import catalog
from turnkeep_server.store.appends import NewTurns, _seal
from turnkeep_server.store.database import Connection, Database, Row
from turnkeep_server.store.erasure import Erasure
from turnkeep_server.store.ids import ConversationKey, Owner, new_stamp
from turnkeep_server.store.keyring import Keyring
from turnkeep_server.store.sealing import DataKey, place
from turnkeep_server.store.statements import statements

SQL = statements("imports")


class Piece(NamedTuple):
    """Consecutive turns of one conversation."""

    key: ConversationKey
    record: ConversationRecord
    first_seq: int
    parents: list[int]
    # When each turn was written, in Unix seconds. Minus infinity for a tombstone.
    written: list[float]
    turns: NewTurns


class Outcome(NamedTuple):
    """The SQL function `import_turns` describes the fields."""

    outcome: str
    at: int | None
    added: int
    expired: int
    completed: bool


class _Obstacle(Exception):
    """Rolls a transaction back. `args` are the conversations that are gone, but not yet deleted."""


class Imports:
    def __init__(self, database: Database, keyring: Keyring, erasure: Erasure) -> None:
        self._database = database
        self._keyring = keyring
        self._erasure = erasure

    async def check(self, owner: Owner, pieces: Sequence[Piece]) -> list[Outcome]:
        """What `store` would answer, had the earlier pieces of each conversation been stored."""
        # A user who does not exist has no conversation to compare with, so any key will do.
        data_key = await self._keyring.current(owner) or DataKey(b"")
        sealed = await asyncio.to_thread(_sealed, data_key, pieces)
        calls = [
            _call(piece, data_key, turns, True, False) for piece, turns in zip(pieces, sealed, strict=True)
        ]
        async with self._database.connection() as connection:
            return [Outcome(*row) for row in await connection.fetchmany(SQL["turns"], calls)]

    async def store(self, owner: Owner, pieces: Sequence[Piece]) -> list[Outcome]:
        while True:
            data_key = await self._keyring.for_writing(owner)
            sealed = await asyncio.to_thread(_sealed, data_key, pieces)
            try:
                async with self._database.transaction() as connection:
                    created = await _create(connection, data_key, pieces)
                    calls = [
                        _call(piece, data_key, turns, False, piece.key in created)
                        for piece, turns in zip(pieces, sealed, strict=True)
                    ]
                    outcomes = [Outcome(*row) for row in await connection.fetchmany(SQL["turns"], calls)]
                    for piece, outcome in zip(pieces, outcomes, strict=True):
                        if outcome.outcome == "ok" and outcome.completed:
                            await _add_notes(connection, data_key, piece)
                    return outcomes
            except _Obstacle as obstacle:
                self._keyring.cache.drop(owner)
                for key in obstacle.args:
                    await self._erasure.clear_away(key)


def time_of(time: Timestamp) -> datetime:
    """An unset time is now. So is a later one, which retention and a replayed erasure would spare."""
    now = datetime.now(UTC)
    return min(time.ToDatetime(UTC), now) if time.ByteSize() else now


def _sealed(data_key: DataKey, pieces: Sequence[Piece]) -> list[tuple[Sequence[bytes | None], ...]]:
    """Each piece's digests and encrypted bodies. A tombstone has neither."""
    sealed = []
    for piece in pieces:
        kinds = piece.turns.kinds
        sealed.append(
            tuple[Sequence[bytes | None], ...](
                [None if kind == TOMBSTONE else value for kind, value in zip(kinds, column, strict=True)]
                for column in _seal(piece.key, data_key, piece.turns)
            )
        )
    return sealed


async def _create(connection: Connection, data_key: DataKey, pieces: Sequence[Piece]) -> set[ConversationKey]:
    """Returns those that were new. `import_turns` sets the project, which the user may since have left."""
    opening = [piece for piece in pieces if piece.first_seq == 1]
    calls = [
        (*key, *catalog._values(key, data_key, record.conversation, catalog.CHANGEABLE), None)
        for key, record, *_ in opening
    ]
    rows: list[Row] = await connection.fetchmany(catalog.SQL["create"], calls)
    keys, outcomes = [piece.key for piece in opening], [row[0] for row in rows]
    if "stale_key" in outcomes or "forgetting" in outcomes:
        raise _Obstacle(*itertools.compress(keys, (outcome == "forgetting" for outcome in outcomes)))
    return set(itertools.compress(keys, (outcome == "ok" for outcome in outcomes)))


def _call(
    piece: Piece, data_key: DataKey, sealed: tuple[object, ...], dry_run: bool, created: bool
) -> tuple[object, ...]:
    conversation = piece.record.conversation
    return (
        *piece.key,
        data_key.key_id,
        new_stamp(),
        dry_run,
        created,
        conversation.project_id or None,
        catalog.limits_of(conversation),
        conversation.version,
        conversation.head_seq,
        piece.record.last_seq,
        time_of(conversation.created_at),
        time_of(conversation.active_at),
        piece.first_seq,
        piece.parents,
        piece.written,
        *piece.turns[:4],
        *sealed,
    )


async def _add_notes(connection: Connection, data_key: DataKey, piece: Piece) -> None:
    key = piece.key
    for decision in piece.record.decisions:
        body = data_key.seal(decision.text.encode(), place("decision", *key, decision.id))
        created_at = time_of(decision.created_at)
        await connection.execute(SQL["decision"], *key, decision.id, decision.after_seq, created_at, body)
    for summary in piece.record.summaries:
        body = data_key.seal(summary.text.encode(), place("summary", *key, str(summary.through_seq)))
        await connection.execute(SQL["summary"], *key, summary.through_seq, summary.from_caller, body)
