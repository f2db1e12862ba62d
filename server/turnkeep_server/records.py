"""What the store hands to the code that builds contexts: decrypted rows, with no way back to a database."""

from typing import NamedTuple

# A turn's `kind`, as SQL numbers it.
USER_TURN, REPLY, STEP, SYSTEM, REPEATED_SYSTEM, TOMBSTONE = range(1, 7)
# How many distinct system turns after the opening ones a context considers.
LATER_SYSTEM_TURNS = 128


class State(NamedTuple):
    """A conversation's row. The first migration describes the columns."""

    stamp: int
    epoch: int
    notes_stamp: int
    version: int
    head_seq: int
    head_stamp: int | None
    head_offset: int
    path_turns: int
    path_system_turns: int
    path_tokens: int
    project_id: str | None


class StoredTurn(NamedTuple):
    seq: int
    parent_seq: int
    token_offset: int
    stamp: int
    tokens: int
    kind: int
    pinned: bool
    digest: bytes | None
    # An encoded Turn, without the three fields that SQL decides: seq, parent_seq and pinned.
    # Empty for a tombstone.
    body: bytes


class StoredDecision(NamedTuple):
    decision_id: str
    after_seq: int
    text: str


class StoredSummary(NamedTuple):
    through_seq: int
    through_offset: int
    covered_turns: int
    from_caller: bool
    text: str
    # What its quoted line costs in the default encoding, if its writer counted that.
    tokens: int | None = None


class StoredTail(NamedTuple):
    state: State
    # In order. They start after `start_offset`, apart from system turns and one earlier user turn.
    turns: list[StoredTurn]
    start_offset: int
    pins: list[StoredTurn]
    decisions: list[StoredDecision]
    summaries: list[StoredSummary]
    # The ids of facts that came from turns on other branches.
    off_path_facts: frozenset[str]
