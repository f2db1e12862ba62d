"""What clients asked and were told. Every text holds a numbered mark, which stands for it here."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

MARK_PREFIX = "Zyxwark"
# A write that ends with one of these may have been stored, or may yet be.
UNSURE = frozenset(("UNAVAILABLE", "DEADLINE_EXCEEDED", "CANCELLED"))
_MARK = re.compile(rf"{MARK_PREFIX}(\d+)x".encode())


def mark_text(mark):
    return f"{MARK_PREFIX}{mark}x"


def marks_in(data):
    return frozenset(map(int, _MARK.findall(data)))


class Place(NamedTuple):
    tenant: str
    user_id: str
    conversation_id: str


class Seen(NamedTuple):
    seq: int
    id: str
    # None for a tombstone.
    mark: int | None


class Change(NamedTuple):
    """An event of a watch: "appended", "edited" or "deleted"."""

    version: int
    kind: str
    seq: int
    id: str = ""


@dataclass(slots=True, eq=False)
class Call:
    """One attempt. A retry is another call, and so is each response of a watch."""

    # append, edit, delete, forget, list, context, search or watch
    kind: str
    place: Place
    start: float
    end: float = math.inf
    code: str = "OK"

    # Asked: the marks to write by turn id (an edit's has no id), and the turn to edit or delete.
    sent: dict[str, int] = field(default_factory=dict)
    seq: int = 0
    expected_head: int | None = None
    budget: int = 0
    watcher: int = 0

    # Answered.
    version: int | None = None
    head: int | None = None
    turns: tuple[Seen, ...] = ()
    changes: tuple[Change, ...] = ()
    # All in the response, with those in summaries, recall and requests.
    marks: frozenset[int] = frozenset()
    tokens: int = 0
    over_budget: bool = False
    format: int = 0
    request_json: str = ""

    @property
    def ok(self):
        return self.code == "OK"

    @property
    def refused(self):
        return not self.ok and self.code not in UNSURE

    @property
    def settled(self):
        """The time after which it can have no effect. A call with an unknown outcome may commit late."""
        return math.inf if self.code in UNSURE else self.end

    def __repr__(self):
        return f"<{self.kind} {'/'.join(self.place)} {self.start}..{self.end} {self.code} v{self.version}>"


class Conversation:
    """The calls about one place, in the order in which they began."""

    def __init__(self, calls):
        self.calls = sorted(calls, key=lambda call: call.start)
        # The writes that took effect, or may have.
        self.appends, self.edits, self.deletes, self.forgets = (
            [call for call in self.calls if call.kind == kind and not call.refused]
            for kind in ("append", "edit", "delete", "forget")
        )
        self.senders = defaultdict(list)
        for call in self.appends + self.edits:
            for mark in call.sent.values():
                self.senders[mark].append(call)

    @cached_property
    def lives(self):
        """The successful calls between each Forget and the next, without any that a Forget may have met."""
        lives = defaultdict(list)
        for call in self.calls:
            if call.ok and (life := self.life_of(call)) is not None:
                lives[life].append(call)
        return list(lives.values())

    def life_of(self, call):
        if any(forget.start <= call.end and call.start <= forget.settled for forget in self.forgets):
            return None
        return sum(forget.settled < call.start for forget in self.forgets)


@dataclass
class History:
    calls: list[Call] = field(default_factory=list)
    # What must hold no text, by name: logs, errors, a dump, the bytes sent to PostgreSQL.
    exposed: dict[str, bytes] = field(default_factory=dict)

    @cached_property
    def conversations(self):
        by_place = defaultdict(list)
        for call in self.calls:
            by_place[call.place].append(call)
        return {place: Conversation(calls) for place, calls in by_place.items()}

    def lives(self):
        return ((each, life) for each in self.conversations.values() for life in each.lives)
