"""Turns the values of a file into parcels of records, and finds the faults that span several requests."""

import hashlib
import json
import re
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import tzinfo

from google.protobuf import json_format

from turnkeep.v1.transfer_pb2 import Record
from turnkeep.v1.turn_pb2 import Format, Turn
from turnkeep_server.cli.json_values import Problem, Value
from turnkeep_server.errors import InvalidArgument
from turnkeep_server.formats import derive
from turnkeep_server.formats.json_text import Json
from turnkeep_server.formats.saved_chats import HISTORY_KEYS, checked_name, checked_time, read_chat
from turnkeep_server.memory.intake import MAX_TURNS
from turnkeep_server.memory.turn_checks import MAX_TURN_BYTES
from turnkeep_server.store.appends import MAX_PINS

PARCEL_BYTES = 1 << 20
_KINDS = frozenset(Record.DESCRIPTOR.fields_by_name) - {"retract"}
_COUNT = "INSERT INTO seen VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET times = times + 1 RETURNING line, times"
_RFC_3339 = re.compile(r"[\d-]{10}T[\d:.]+Z")
_canonical = json.JSONEncoder(sort_keys=True).encode


@dataclass
class Parcel:
    """Records that go in one request: a conversation with some of its turns, or one other record."""

    user_id: str
    records: list[Record]
    lines: list[int]
    # It has to wait until the parcels before it are stored.
    follows: bool = False
    nbytes: int = 0


@dataclass
class _Conversation:
    """The one being read."""

    parcel: Parcel
    turns: int = 0
    pins: int = 0
    ids: set[str] = field(default_factory=set)


class Reader:
    def __init__(self, user_id: str | None, format: Format | None, zone: tzinfo | None) -> None:
        self._user_id = user_id
        self._format = format
        self._zone = zone
        # Whose export is being read.
        self._exported: str | None = None
        self._open: _Conversation | None = None
        self._skipping_turns = False
        # A temporary file, so that memory does not grow with the number of conversations.
        self._seen = sqlite3.connect("")
        self._seen.execute("CREATE TABLE seen (name PRIMARY KEY, line, times) WITHOUT ROWID")

    def close(self) -> None:
        self._seen.close()

    def parcels(self, values: Iterable[Value | Problem]) -> Iterator[Parcel | Problem]:
        line = 0
        for value in values:
            line = value.line
            try:
                if isinstance(value, Problem):
                    yield value
                    self._abandon()
                elif not isinstance(value.json, dict):
                    raise InvalidArgument("this", "must be a JSON object: one conversation")
                elif len(value.json) == 1 and value.json.keys() <= _KINDS:
                    yield from self._record(line, value.json)
                else:
                    yield from self._chat(line, value.json)
            except InvalidArgument as error:
                yield Problem(line, str(error))
                self._abandon()
        yield from self._end_conversation()
        if self._exported is not None:
            yield Problem(line, "the export has no `end`, so the file is cut short")

    def _chat(self, line: int, chat: Json) -> Iterator[Parcel | Problem]:
        if not chat.keys() & HISTORY_KEYS.keys():
            raise InvalidArgument(
                "this", "has no `messages`, `input` or `contents`, and is not from an export"
            )
        user_id = self._user_id if chat.get("user_id") is None else checked_name(chat["user_id"], "`user_id`")
        if user_id is None:
            raise InvalidArgument("this", "has no `user_id`; say whose it is with --user")
        if self._user_id not in (None, user_id):
            raise InvalidArgument(
                "`user_id`", "is not the --user; leave that out to give each line to its own"
            )
        unnamed = chat.get("id") is None and chat.get("conversation_id") is None
        content = _canonical([user_id, chat]) if unnamed else ""
        header, turns = read_chat(chat, self._format, self._zone)
        if unnamed:
            name = hashlib.blake2b(content.encode(), digest_size=16).hexdigest()
            # Lines with the same words are still separate conversations.
            _, times = self._count(f"\0{name}", line)
            header.conversation.conversation.conversation_id = name if times == 1 else f"{name}-{times}"
            if len(turns) > MAX_TURNS or len(content) > PARCEL_BYTES // 2:
                # Mending the line changes its id, which would strand the turns that had been stored.
                for record in turns:
                    derive(Turn(native=record.turn.native), f"turn {record.turn.seq}")
        yield from self._begin_conversation(user_id, line, header)
        parcels = [full for record in turns if (full := self._add_turn(line, record))]
        yield from parcels
        yield from self._end_conversation()

    def _record(self, line: int, value: Json) -> Iterator[Parcel | Problem]:
        if "turn" not in value:
            yield from self._end_conversation()
            self._skipping_turns = "conversation" in value
        elif self._skipping_turns:
            return
        _respell_times(value, self._zone)
        record = _parsed(value)
        kind = record.WhichOneof("kind")
        if kind == "start":
            if self._exported is not None:
                yield Problem(line, "the export before this one has no `end`, so it is cut short")
            self._exported = self._user_id or record.start.user_id
        if self._exported is None:
            raise InvalidArgument("this", "is from an export, but no `start` comes before it")
        if kind == "conversation":
            yield from self._begin_conversation(self._exported, line, record)
        elif kind == "turn":
            if record.turn.HasField("native"):
                # The server derives them again, and they would count against the turn's size.
                record.turn.ClearField("parts")
            if full := self._add_turn(line, record):
                yield full
        elif kind == "end":
            self._exported = None
        else:
            yield Parcel(self._exported, [record], [line], nbytes=record.ByteSize())

    def _begin_conversation(self, user_id: str, line: int, header: Record) -> Iterator[Parcel | Problem]:
        yield from self._end_conversation()
        first, times = self._count(f"{user_id}\0{header.conversation.conversation.conversation_id}", line)
        if times > 1:
            raise InvalidArgument(
                "this", f"has the id of the conversation on line {first}; give each its own"
            )
        self._open = _Conversation(Parcel(user_id, [header], [line], nbytes=header.ByteSize()))
        self._skipping_turns = False

    def _add_turn(self, line: int, record: Record) -> Parcel | None:
        """Returns the parcel before it, if that is full."""
        if (open := self._open) is None:
            raise InvalidArgument("this turn", "follows no conversation")
        turn, size, parcel = record.turn, record.ByteSize(), open.parcel
        number = open.turns + 1
        open.pins += turn.pinned
        open.ids.add(turn.id)
        if turn.seq != number:
            raise InvalidArgument(f"turn {number}", "is missing, or out of order")
        if len(open.ids) < number:
            raise InvalidArgument(f"turn {number}", "has the id of an earlier turn; give each its own")
        if open.pins > MAX_PINS:
            raise InvalidArgument(f"turn {number}", f"is pinned, and a conversation holds {MAX_PINS} pins")
        if size > MAX_TURN_BYTES + 1024:
            raise InvalidArgument(f"turn {number}", f"is {size / 2**20:.1f} MiB; the limit is 16 MiB")
        open.turns = number
        count = len(parcel.records) - 1
        full = count == MAX_TURNS or (count > 0 and parcel.nbytes + size > PARCEL_BYTES)
        if full:
            open.parcel = Parcel(parcel.user_id, parcel.records[:1], parcel.lines[:1], follows=True)
        open.parcel.records.append(record)
        open.parcel.lines.append(line)
        open.parcel.nbytes += size
        return parcel if full else None

    def _end_conversation(self) -> Iterator[Parcel | Problem]:
        open, self._open = self._open, None
        if open is None:
            return
        if open.turns == (promised := open.parcel.records[0].conversation.last_seq):
            yield open.parcel
        else:
            yield Problem(
                open.parcel.lines[0], f"this should have {promised:,} turns, but has {open.turns:,}"
            )

    def _abandon(self) -> None:
        """Leaves out the rest of a conversation that lacks a turn."""
        self._skipping_turns = True
        if self._open and self._open.turns != self._open.parcel.records[0].conversation.last_seq:
            self._open = None

    def _count(self, name: str, line: int) -> tuple[int, int]:
        """The line where the name was first seen, and how often it has been."""
        first, times = self._seen.execute(_COUNT, (name.encode(), line)).fetchone()
        return first, times


def _respell_times(value: object, zone: tzinfo | None) -> None:
    """Tools that pass an export through rewrite its times, and protobuf reads only one spelling."""
    if isinstance(value, list):
        for inner in value:
            _respell_times(inner, zone)
    elif isinstance(value, dict):
        for name, inner in value.items():
            if name in ("created_at", "updated_at", "active_at"):
                if not _RFC_3339.fullmatch(str(inner)) and (time := checked_time(inner, f"`{name}`", zone)):
                    value[name] = time.isoformat()
            elif name not in ("metadata", "parts"):
                _respell_times(inner, zone)


def _parsed(value: Json) -> Record:
    try:
        record = json_format.ParseDict(value, Record())
    # SystemError is how protobuf refuses a name that holds half of a surrogate pair.
    except (json_format.ParseError, ValueError, TypeError, SystemError) as error:
        # The library's message quotes the value.
        fields = re.match(r"(Failed to parse \w+ field: )*", str(error))
        path = ".".join(re.findall(r"parse (\w+)", fields[0] if fields else "")) or next(iter(value))
        raise InvalidArgument(f"`{path}`", "has a value or a field that an export does not have") from None
    return record
