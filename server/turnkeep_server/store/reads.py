"""Reading a conversation's path."""

import asyncio
from collections.abc import Awaitable, Sequence
from typing import Any, NamedTuple

import asyncpg

from turnkeep_server.errors import FailedPrecondition, NotFound
from turnkeep_server.pacing import LARGE_BYTES, in_thread
from turnkeep_server.records import (
    LATER_SYSTEM_TURNS,
    State,
    StoredDecision,
    StoredSummary,
    StoredTail,
    StoredTurn,
)
from turnkeep_server.store.batcher import BATCH_SECONDS, Batcher
from turnkeep_server.store.database import Database, Row
from turnkeep_server.store.ids import ConversationKey
from turnkeep_server.store.keyring import Keyring
from turnkeep_server.store.sealing import DataKey, place
from turnkeep_server.store.statements import statements

SQL = statements("reads")
_STATE_COLUMNS = len(State._fields)


class Page(NamedTuple):
    state: State
    facts_stamp: int | None
    # None when the turn to continue from is no longer on the path.
    turns: list[StoredTurn] | None


class _ColumnBatcher(Batcher):
    """Sends a batch as one statement that takes an array for each argument."""

    async def _fetch(self, connection: Any, calls: list[tuple[object, ...]]) -> Sequence[Any]:
        rows: list[Row] = await connection.fetch(
            self._statement, *zip(*calls, strict=True), timeout=BATCH_SECONDS
        )
        return rows


class Reads:
    def __init__(self, database: Database, keyring: Keyring) -> None:
        self._database = database
        self._keyring = keyring
        self.stamp_checks = _ColumnBatcher(database, SQL["current_stamps"])

    def current_stamps(self, key: ConversationKey) -> Awaitable[Row]:
        """Of the conversation, the user's facts and the project. Each is None if there is no such thing."""
        return self.stamp_checks.call(key)

    async def project_stamp(self, key: ConversationKey, project_id: str) -> int | None:
        stamp: int | None = await self._database.fetchval(SQL["project_stamp"], *key.owner, project_id)
        return stamp

    async def tail(self, key: ConversationKey, reach: int) -> tuple[StoredTail, int | None]:
        """The newest `reach` tokens of the path, and the stamp of the user's facts."""
        try:
            row, state, data_key = await self._read(SQL["read_tail"], key, reach, LATER_SYSTEM_TURNS)
        except asyncpg.ProgramLimitExceededError:
            raise FailedPrecondition(
                "the turns within this budget come to over 1 GiB; lower it, or append files by URL",
                "CONTEXT_TOO_LARGE",
            ) from None
        decisions = [
            StoredDecision(name, after_seq, data_key.open(body, place("decision", *key, name)).decode())
            for name, after_seq, body in row["decisions"]
        ]
        summaries = [
            StoredSummary(
                seq,
                offset,
                turns,
                own,
                data_key.open(body, place("summary", *key, str(seq))).decode(),
                tokens,
            )
            for seq, offset, turns, own, tokens, body in row["summaries"]
        ]
        tail = StoredTail(
            state,
            sorted(await open_turns(key, data_key, row["turns"])),
            state.head_offset - reach if state.path_tokens > reach else -1,
            sorted(await open_turns(key, data_key, row["pins"])),
            decisions,
            summaries,
            frozenset(row["off_path_facts"]),
        )
        return tail, row["facts_stamp"]

    async def after(self, key: ConversationKey, seq: int, stamp: int | None, limit: int) -> Page:
        """The next turns of the path after the one with this `seq` and `stamp`, tombstones included."""
        row, state, data_key = await self._read(SQL["read_after"], key, seq, stamp, limit)
        turns = None if row["turns"] is None else await open_turns(key, data_key, row["turns"])
        return Page(state, row["facts_stamp"], turns)

    async def _read(
        self, statement: str, key: ConversationKey, *arguments: object
    ) -> tuple[Row, State, DataKey]:
        row = await self._database.fetchrow(statement, *key, *arguments)
        if row is None:
            raise NotFound
        data_key = self._keyring.for_reading(key.owner, row["key_id"], row["wrapped_key"])
        return row, State(*row[:_STATE_COLUMNS]), data_key


def turn_place(key: ConversationKey) -> bytes:
    """A turn is sealed in this place followed by its id."""
    return place("turn", *key, "")


async def open_turns(key: ConversationKey, data_key: DataKey, rows: Sequence[Row]) -> list[StoredTurn]:
    """Decrypts values of the SQL type `stored_turn`, letting other calls run between megabytes."""
    prefix = turn_place(key)
    turns = []
    work = 0
    for seq, parent_seq, offset, stamp, tokens, kind, pinned, turn_id, digest, sealed in rows:
        if sealed is None:
            body = b""
        elif len(sealed) > LARGE_BYTES:
            body = await in_thread(len(sealed), data_key.open, memoryview(sealed), prefix + turn_id.encode())
        else:
            body = data_key.open(sealed, prefix + turn_id.encode())
        turns.append(StoredTurn(seq, parent_seq, offset, stamp, tokens, kind, pinned, digest, body))
        work += len(body) + 1024
        if work > 1 << 20:
            work = 0
            await asyncio.sleep(0)
    return turns
