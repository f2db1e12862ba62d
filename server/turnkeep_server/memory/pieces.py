"""Splits a context into messages that a default gRPC client can receive."""

from collections.abc import Iterator
from typing import Any

from google.protobuf.message import Message

from turnkeep.v1.context_pb2 import Context
from turnkeep.v1.memory_pb2 import StreamContextResponse
from turnkeep.v1.turn_pb2 import Part

# A default client's limit, less room for the fields around the content.
MESSAGE_BYTES = (4 << 20) - (64 << 10)
_BATCH_BYTES = 1 << 20
# A character is at most four bytes.
_SLICE = MESSAGE_BYTES // 4


def pieces_of(encoded: bytes) -> Iterator[StreamContextResponse]:
    context = Context.FromString(encoded)
    turns, request_json = list(context.turns), context.request_json
    context.ClearField("turns")
    context.ClearField("request_json")
    piece, size = StreamContextResponse(context=context), 0
    for turn in turns:
        turn_size = turn.ByteSize()
        if size + turn_size > _BATCH_BYTES:
            yield piece
            piece, size = StreamContextResponse(), 0
        size += turn_size
        for index, part in enumerate(_split(turn, turn_size)):
            if index:
                yield piece
                piece = StreamContextResponse(continues=True)
            piece.context.turns.append(part)
    yield piece
    for start in range(0, len(request_json), _SLICE):
        yield StreamContextResponse(
            context=Context(request_json=request_json[start : start + _SLICE]), continues=True
        )


def _split(message: Message, size: int) -> Iterator[Any]:
    """The message if it fits, or else its small fields followed by continuations that carry the rest."""
    if size <= MESSAGE_BYTES:
        yield message
        return
    new: Any = type(message)
    small: dict[str, Any] = {}
    large: dict[str, Any] = {}
    for field, value in message.ListFields():
        if field.name == "parts":
            small["parts"], large["parts"] = [Part()], value
        elif isinstance(value, Message):
            (large if value.ByteSize() > _BATCH_BYTES else small)[field.name] = value
        else:
            (large if isinstance(value, str | bytes) and len(value) > _SLICE // 8 else small)[field.name] = (
                value
            )
    yield new(**small)
    for name, value in large.items():
        if name == "parts":
            for number, part in enumerate(value):
                for index, piece in enumerate(_split(part, part.ByteSize())):
                    # An empty part continues the last one with nothing, so the next is a new part.
                    yield new(parts=[Part(), piece] if number and not index else [piece])
        elif isinstance(value, Message):
            yield from (new(**{name: piece}) for piece in _split(value, value.ByteSize()))
        else:
            yield from (
                new(**{name: value[start : start + _SLICE]}) for start in range(0, len(value), _SLICE)
            )
