"""Writing turns at the end of a conversation."""

import asyncio
from typing import NamedTuple
from weakref import WeakValueDictionary

import asyncpg

from turnkeep_server.errors import AlreadyExists, FailedPrecondition
from turnkeep_server.pacing import in_thread
from turnkeep_server.store.batcher import Batcher
from turnkeep_server.store.database import Database, Row
from turnkeep_server.store.erasure import Erasure
from turnkeep_server.store.ids import ConversationKey, new_stamp
from turnkeep_server.store.keyring import Keyring
from turnkeep_server.store.outcomes import Claim, check_outcome
from turnkeep_server.store.reads import turn_place
from turnkeep_server.store.sealing import DataKey
from turnkeep_server.store.statements import statements

SQL = statements("appends")
MAX_PINS = 256
# A heavier append would hold up the others in its batch.
BATCHED_BYTES = 64 << 10
_BATCHED_TURNS = 16


class NewTurns(NamedTuple):
    """The turns of one append, by column."""

    ids: list[str]
    kinds: list[int]
    tokens: list[int]
    pinned: list[bool]
    # What a retry must repeat.
    contents: list[bytes]
    # See StoredTurn.body.
    bodies: list[bytes]
    nbytes: int

    @property
    def heavy(self) -> bool:
        return self.nbytes > BATCHED_BYTES or len(self.ids) > _BATCHED_TURNS


class Appended(NamedTuple):
    seqs: list[int]
    version: int
    head_seq: int
    # None when the append moved the path first.
    replaced_stamp: int | None
    added: int
    facts_stamp: int | None
    project_stamp: int | None
    stamp: int
    digests: list[bytes]


class Appends:
    def __init__(self, database: Database, keyring: Keyring, erasure: Erasure) -> None:
        self._database = database
        self._keyring = keyring
        self._erasure = erasure
        self.batcher = Batcher(database, SQL["append_turns"])
        # Appends that wait for one conversation's lock take one connection between them.
        self._queues: WeakValueDictionary[ConversationKey, asyncio.Lock] = WeakValueDictionary()

    async def append(
        self,
        key: ConversationKey,
        turns: NewTurns,
        expected_head: int | None,
        project_id: str | None,
        parent: int | None,
        claim: Claim | None,
    ) -> Appended:
        alone = turns.heavy
        while True:
            data_key = await self._keyring.for_writing(key.owner)
            digests, sealed = await seal_turns(key, data_key, turns)
            stamp = new_stamp()
            arguments = (
                *key,
                data_key.key_id,
                alone,
                stamp,
                expected_head,
                project_id,
                parent,
                claim,
                *turns[:4],
                digests,
                sealed,
            )
            try:
                row = await (self._alone(key, arguments) if alone else self.batcher.call(arguments))
            except asyncpg.PostgresError:
                if alone:
                    raise
                # Somebody's statement failed and took the batch with it.
                alone = True
                continue
            if row[0] == "ok":
                return Appended._make((*row[1:], stamp, digests))
            await self._recover(key, row, expected_head)
            alone = True

    async def _alone(self, key: ConversationKey, arguments: tuple[object, ...]) -> Row:
        async with self._queues.setdefault(key, asyncio.Lock()):
            (row,) = await self._database.fetch(SQL["append_turns"], *arguments)
        return row

    async def _recover(self, key: ConversationKey, row: Row, expected_head: int | None) -> None:
        """Clears the way for another try, or raises why the append is refused."""
        match row["outcome"]:
            case "stale_key":
                self._keyring.cache.drop(key.owner)
            case "forgetting":
                await self._erasure.clear_away(key)
            case "id_reused":
                index = len(row["seqs"] or ())
                raise AlreadyExists(
                    f"turns[{index}].id belongs to a turn with other content; give each turn its own id",
                    field=f"turns[{index}].id",
                )
            case "other_project":
                raise FailedPrecondition(
                    "project_id is not the project that the conversation was created in", "PROJECT_MISMATCH"
                )
            case "too_many_pins":
                raise too_many_pins()
            case _:
                check_outcome(row, expected_head)


def too_many_pins() -> FailedPrecondition:
    return FailedPrecondition(
        f"a conversation holds at most {MAX_PINS} pins; unpin some first", "TOO_MANY_PINS"
    )


async def seal_turns(
    key: ConversationKey, data_key: DataKey, turns: NewTurns
) -> tuple[list[bytes], list[bytes]]:
    """Their digests and their encrypted bodies."""
    if turns.heavy:
        return await in_thread(max(map(len, turns.bodies)), _seal, key, data_key, turns)
    return _seal(key, data_key, turns)


def _seal(key: ConversationKey, data_key: DataKey, turns: NewTurns) -> tuple[list[bytes], list[bytes]]:
    prefix = turn_place(key)
    digests = [data_key.digest(content, prefix) for content in turns.contents]
    sealed = [
        data_key.seal(body, prefix + name.encode())
        for name, body in zip(turns.ids, turns.bodies, strict=True)
    ]
    return digests, sealed
