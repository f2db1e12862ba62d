"""Protobuf framing. Encoded messages merge by concatenation, so a response is a join of cached bytes."""

from turnkeep.v1.turn_pb2 import Turn
from turnkeep_server.records import StoredTurn


def header(field: int, size: int) -> bytes:
    """What precedes `size` bytes of a string or message field numbered below 16."""
    encoded = bytearray((field << 3 | 2,))
    while size > 0x7F:
        encoded.append(size & 0x7F | 0x80)
        size >>= 7
    encoded.append(size)
    return bytes(encoded)


def encoded_turn(turn: StoredTurn) -> bytes:
    return turn.body + Turn(seq=turn.seq, parent_seq=turn.parent_seq, pinned=turn.pinned).SerializeToString()


def as_first_field(message: bytes) -> bytes:
    """A turn as an element of `Context.turns`, or a context as `GetContextResponse.context`."""
    return header(1, len(message)) + message
