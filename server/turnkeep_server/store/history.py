"""Reading stored turns and events. Every turn that is served outside a context or search is read here."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from turnkeep.v1.turn_pb2 import Turn, TurnStatus
from turnkeep.v1.watch_pb2 import Event, ReplyChunk
from turnkeep_server.errors import Aborted, FailedPrecondition, NotFound, Rewound
from turnkeep_server.pacing import make_way
from turnkeep_server.records import TOMBSTONE
from turnkeep_server.store.catalog import microseconds
from turnkeep_server.store.database import Database, Row
from turnkeep_server.store.ids import ConversationKey
from turnkeep_server.store.keyring import Keyring
from turnkeep_server.store.reads import open_turns
from turnkeep_server.store.replies import chunk_place
from turnkeep_server.store.sealing import DataKey
from turnkeep_server.store.statements import statements

SQL = statements("history")
Scope = Literal["path", "path_back", "all", "all_back", "siblings", "one"]
_EVENTS_PER_PAGE = 256


class TurnPage(NamedTuple):
    turns: list[Turn]
    on_path: list[int]
    forked: list[int]
    more: bool
    version: int
    head_seq: int
    epoch: int
    data_key: DataKey


class Cursor(NamedTuple):
    """How far a watcher has come in each of a conversation's three logs."""

    # Tells the conversation from one that had its id before a Forget.
    created_at: int
    version: int
    seq: int
    chunk: int
    # The stamp of the last entry in each log, because the numbers are given out again after a restore.
    # 0 if there is no such entry, or it has not been read.
    change_stamp: int = 0
    turn_stamp: int = 0
    chunk_stamp: int = 0

    def is_from(self, row: Row) -> bool:
        """Whether the logs hold the entries that it has passed. Chunks may have been deleted since."""
        return (
            self.change_stamp in (0, row["change_stamp"])
            and self.turn_stamp in (0, row["turn_stamp"])
            and (self.chunk_stamp == 0 or row["chunk_stamp"] in (None, self.chunk_stamp))
        )


class EventPage(NamedTuple):
    # An `updated` event is still empty.
    events: list[Event]
    cursor: Cursor
    more: bool


class History:
    def __init__(self, database: Database, keyring: Keyring) -> None:
        self._database = database
        self._keyring = keyring

    async def turns(
        self, key: ConversationKey, scope: Scope, *, seq: int = 0, after: int = 0, limit: int = 1
    ) -> TurnPage:
        """The SQL function `read_turns` describes the arguments."""
        row, data_key = await self._read(SQL["read_turns"], key, scope, seq, after, limit)
        if seq > row["last_seq"]:
            raise NotFound("turn")
        if scope in ("path", "path_back") and not row["after_on_path"]:
            raise Aborted("the head has left the branch that was being listed; list again", "PATH_CHANGED")
        listed = row["turns"]
        return TurnPage(
            await _opened(key, data_key, [turn for turn, _, _ in listed]),
            [turn[0] for turn, on_path, _ in listed if on_path],
            [turn[0] for turn, _, forked in listed if forked],
            row["more"],
            row["version"],
            row["head_seq"],
            row["epoch"],
            data_key,
        )

    async def cursor_at(self, key: ConversationKey, version: int | None) -> Cursor:
        row = await self._database.fetchrow(SQL["find_version"], *key, version)
        if row is None:
            raise NotFound
        return Cursor(microseconds(row["created_at"]), row["version"], row["seq"], 0)

    async def events(self, key: ConversationKey, after: Cursor) -> EventPage:
        created_at, version, seq, chunk, *_ = after
        row, data_key = await self._read(SQL["read_events"], key, version, seq, chunk, _EVENTS_PER_PAGE)
        if microseconds(row["created_at"]) != created_at:
            raise NotFound
        if version > row["version"] or chunk > row["last_chunk"]:
            raise FailedPrecondition(
                f"the watch would start past the conversation's version, {row['version']}; read it again",
                "VERSION_NOT_REACHED",
                version=row["version"],
            )
        if not after.is_from(row):
            raise Rewound
        change_stamp, turn_stamp, chunk_stamp = row["change_stamp"], row["turn_stamp"], row["chunk_stamp"]
        turns = iter(
            await _opened(key, data_key, [event["turn"] for event in row["events"] if event["turn"]])
        )
        events = []
        for made, kind, number, _, turn_id, stamp, offset, sealed in row["events"]:
            version = max(version, made)
            event = Event(version=version, off_path=kind == "aside")
            match kind:
                case "appended" | "aside":
                    event.appended.CopyFrom(next(turns))
                    seq, turn_stamp = number, stamp
                case "chunk":
                    text = data_key.open(sealed, chunk_place(key, stamp, offset)).decode()
                    event.chunk.CopyFrom(ReplyChunk(turn_id=turn_id, offset=offset, text=text))
                    chunk, chunk_stamp = number, stamp
                case "edited":
                    event.edited.CopyFrom(next(turns))
                case "deleted":
                    event.deleted_seq = number
                case "head":
                    event.head_seq = number
                case "updated":
                    event.updated.SetInParent()
            if kind not in ("appended", "aside", "chunk"):
                change_stamp = stamp
            events.append(event)
        if not row["more"] and chunk != row["last_chunk"]:
            chunk, chunk_stamp = row["last_chunk"], None
        cursor = Cursor(created_at, version, seq, chunk, change_stamp, turn_stamp, chunk_stamp or 0)
        return EventPage(events, cursor, row["more"])

    async def _read(self, statement: str, key: ConversationKey, *arguments: object) -> tuple[Row, DataKey]:
        row = await self._database.fetchrow(statement, *key, *arguments)
        if row is None:
            raise NotFound
        return row, self._keyring.for_reading(key.owner, row["key_id"], row["wrapped_key"])


async def _opened(key: ConversationKey, data_key: DataKey, rows: Sequence[Row]) -> list[Turn]:
    turns = []
    for row, stored in zip(rows, await open_turns(key, data_key, rows), strict=True):
        turn = Turn.FromString(stored.body)
        await make_way(len(stored.body))
        turn.seq, turn.parent_seq, turn.pinned = stored.seq, stored.parent_seq, stored.pinned
        if stored.kind == TOMBSTONE:
            turn.id, turn.status = row["turn_id"], TurnStatus.TURN_STATUS_DELETED
        turns.append(turn)
    return turns
