"""Checks, counts and encodes the turns that a caller sends."""

import os
import time
from collections.abc import Sequence

from turnkeep.v1.turn_pb2 import Source, Turn, TurnStatus
from turnkeep_server import formats
from turnkeep_server.context.repair import kind_of
from turnkeep_server.context.tokens import count_turn
from turnkeep_server.errors import InvalidArgument
from turnkeep_server.memory import turn_checks as checks
from turnkeep_server.pacing import in_thread
from turnkeep_server.store.appends import NewTurns
from turnkeep_server.store.ids import checked_id

MAX_TURNS = 1000
_MAX_TOKENS = 100_000_000
# Counting this much takes a few milliseconds, as long as other calls should wait.
_INLINE_BYTES = 16 << 10
_CONTENT_FIELDS = frozenset(("role", "name", "parts", "native"))


async def take_in(
    turns: Sequence[Turn], status: TurnStatus = TurnStatus.TURN_STATUS_COMPLETE, field: str = ""
) -> NewTurns:
    """Uses up `turns`: they are changed in place. `field` names a turn that does not come from `turns`."""
    if not 1 <= len(turns) <= MAX_TURNS:
        raise InvalidArgument("turns", f"has {len(turns):,} turns; it must have from 1 to {MAX_TURNS:,}")
    nbytes = largest = 0
    for index, turn in enumerate(turns):
        size = turn.ByteSize()
        if size > checks.MAX_TURN_BYTES and turn.HasField("native"):
            # A turn that was read back also holds its derived parts, which are made again.
            turn.ClearField("parts")
            size = turn.ByteSize()
        if size > checks.MAX_TURN_BYTES:
            checks.check_size(size, field or f"turns[{index}]")
        nbytes += size + 64
        largest = max(largest, size)
    if nbytes > _INLINE_BYTES:
        return await in_thread(largest, _encode, turns, status, nbytes, field)
    return _encode(turns, status, nbytes, field)


def _encode(turns: Sequence[Turn], status: TurnStatus, nbytes: int, name: str) -> NewTurns:
    new = NewTurns([], [], [], [], [], [], nbytes)
    seen = set()
    for index, turn in enumerate(turns):
        field = name or f"turns[{index}]"
        turn_id = checked_id(turn.id or os.urandom(16).hex(), field + ".id")
        if turn_id in seen:
            raise InvalidArgument(f"{field}.id", "is also the id of an earlier turn of this request")
        seen.add(turn_id)
        new.ids.append(turn_id)
        new.pinned.append(turn.pinned)

        rest = Turn(id=turn_id, status=status, source=Source.SOURCE_HISTORY)
        native = _set_aside(turn, rest, field)
        if native:
            content = turn.native.SerializeToString()
            formats.derive(turn, field)
            checks.check_part_count(turn.parts, field)
        else:
            checks.check_content(turn, field)
        rest.token_count = tokens = _counted(turn, field)
        encoded = turn.SerializeToString()
        new.kinds.append(kind_of(turn))
        new.tokens.append(tokens)
        # A later release may derive other parts from the same JSON, and must still know a retry.
        new.contents.append(content if native else encoded)
        new.bodies.append(encoded + rest.SerializeToString())
    return new


def _set_aside(turn: Turn, rest: Turn, field: str) -> bool:
    """Leaves only the content in `turn`, and moves the rest to `rest`. Returns whether it is native."""
    turn.DiscardUnknownFields()
    native = dated = False
    for descriptor, value in turn.ListFields():
        name = descriptor.name
        if name == "name":
            checks.check_label(value, f"{field}.name")
        if name in _CONTENT_FIELDS:
            native = native or name == "native"
            continue
        if name in ("model", "prompt_version"):
            checks.check_label(value, f"{field}.{name}")
            setattr(rest, name, value)
        elif name == "metadata":
            checks.check_metadata(value, f"{field}.metadata")
            rest.metadata.update(value)
        elif name == "created_at":
            checks.check_time(value, f"{field}.created_at")
            rest.created_at.CopyFrom(value)
            dated = True
        turn.ClearField(name)
    if not dated:
        now = rest.created_at
        now.seconds, now.nanos = divmod(time.time_ns(), 10**9)
    return native


def _counted(turn: Turn, field: str) -> int:
    tokens = count_turn(turn)
    if tokens > _MAX_TOKENS:
        raise InvalidArgument(field, f"declares {tokens:,} tokens; the limit is {_MAX_TOKENS:,}")
    return tokens
