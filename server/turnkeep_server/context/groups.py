"""A group is the unit of a context: a turn with its reasoning and tool results. It stays or goes whole."""

from collections.abc import Sequence
from typing import Any

from turnkeep.v1.context_pb2 import Context
from turnkeep.v1.turn_pb2 import (
    ROLE_ASSISTANT,
    TURN_STATUS_COMPLETE,
    TURN_STATUS_EXCERPT,
    Role,
    Source,
    Turn,
)
from turnkeep_server.context.excerpts import excerpt
from turnkeep_server.context.tokens import DEFAULT_ENCODING, count_parts, count_turn
from turnkeep_server.context.wire import as_first_field, encoded_turn
from turnkeep_server.records import USER_TURN, StoredTurn

# The Python objects around a group's bytes.
GROUP_OVERHEAD_BYTES = 420


class Group:
    """Its content never changes, so conversations' successive tails share it and what it has memoised."""

    __slots__ = (
        "last_seq",
        "memo",
        "offset",
        "opener",
        "opens",
        "result_tokens",
        "seq",
        "stored",
        "tokens",
        "wire",
    )

    def __init__(
        self, wire: bytes, tokens: int, seq: int = 0, offset: int = 0, *, opens: bool = False
    ) -> None:
        # The turns, encoded as elements of `Context.turns`.
        self.wire = wire
        self.tokens = tokens
        self.result_tokens = 0
        self.seq = self.last_seq = seq
        # How many of the turns are stored ones.
        self.stored = 1 if seq else 0
        # The path's running token offset at its first turn.
        self.offset = offset
        # Whether it is a user turn, and if not, the user turn whose exchange it belongs to.
        self.opens = opens
        self.opener: Group | None = None
        self.memo: dict[object, Any] = {}

    @classmethod
    def of_stored(cls, turn: StoredTurn) -> "Group":
        wire = as_first_field(encoded_turn(turn))
        return cls(wire, turn.tokens, turn.seq, turn.token_offset, opens=turn.kind == USER_TURN)

    @classmethod
    def of_turns(cls, turns: Sequence[Turn], offset: int) -> "Group":
        wire = b"".join([as_first_field(turn.SerializeToString()) for turn in turns])
        seqs = [turn.seq for turn in turns if turn.seq]
        group = cls(wire, sum(turn.token_count for turn in turns), min(seqs), offset)
        group.last_seq = max(seqs)
        group.stored = len(seqs)
        group.result_tokens = sum(map(_result_tokens, turns))
        return group

    @classmethod
    def of_text(cls, role: Role, source: Source, text: str, tokens: int) -> "Group":
        """A turn that the server makes. `tokens` is the whole turn's cost in the request's encoding."""
        turn = Turn(role=role, source=source, token_count=tokens, status=TURN_STATUS_COMPLETE)
        turn.parts.add(text=text)
        return cls(as_first_field(turn.SerializeToString()), tokens)

    def turns(self) -> Sequence[Turn]:
        return Context.FromString(self.wire).turns

    def cost(self, encoding: str, per_name: int) -> int:
        """What stored turns cost when counted otherwise than `tokens` was."""
        cost: int | None = self.memo.get((encoding, per_name))
        if cost is None:
            turns = self.turns()
            cost = (
                self.tokens
                if encoding == DEFAULT_ENCODING
                else sum(count_turn(turn, encoding) for turn in turns)
            )
            cost += per_name * sum(1 for turn in turns if turn.name)
            self.memo[encoding, per_name] = cost
        return cost

    def excerpt(self, limit: int) -> "Group":
        """The group with its results cut to `limit` tokens."""
        known_limit, cut = self.memo.get("excerpt", (None, self))
        if known_limit != limit:
            cut = Group.of_turns(excerpt(self.turns(), limit, DEFAULT_ENCODING), self.offset)
            cut.opener = self.opener
            cut.memo["cut_seqs"] = [turn.seq for turn in cut.turns() if turn.status == TURN_STATUS_EXCERPT]
            self.memo["excerpt"] = limit, cut
        return cut  # type: ignore[no-any-return]

    @property
    def nbytes(self) -> int:
        return len(self.wire) + GROUP_OVERHEAD_BYTES


def _result_tokens(turn: Turn) -> int:
    """Derived from the stored count, because results are what can be megabytes long."""
    if turn.role == ROLE_ASSISTANT:
        return 0
    return turn.token_count - count_parts(part for part in turn.parts if part.WhichOneof("kind") == "text")
