"""Each checker accepts a sound history, and rejects it once one answer is made wrong."""

import json
from dataclasses import replace

import pytest

from tests.robustness import checkers
from tests.robustness.history import Call, Change, History, Place, Seen, mark_text
from turnkeep.v1.turn_pb2 import FORMAT_OPENAI_CHAT

ANA, OTHER_ANA = Place("north", "ana", "chat"), Place("south", "ana", "chat")
A, B, C, D = Seen(1, "a", 1), Seen(2, "b", 2), Seen(3, "c", 3), Seen(4, "d", 4)
EDITED, DELETED = A._replace(mark=5), B._replace(mark=None)
EVENTS = (
    Change(1, "appended", 1, "a"),
    Change(1, "appended", 2, "b"),
    Change(2, "appended", 3, "c"),
    Change(3, "edited", 1, "a"),
    Change(4, "deleted", 2),
)


def showing(*turns):
    marks = frozenset(turn.mark for turn in turns) - {None}
    return {"turns": turns, "marks": marks, "head": turns[-1].seq}


def history(**changes):
    """Calls that follow each other. `changes` replaces fields of those that it names."""
    request = json.dumps({"messages": [{"role": "user", "content": "Hello"}]})
    steps = {
        "first": ("append", {"sent": {"a": 1, "b": 2}, "version": 1, "head": 2, "turns": (A, B)}),
        "second": ("append", {"sent": {"c": 3}, "expected_head": 2, "version": 2, "head": 3, "turns": (C,)}),
        "retry": ("append", {"sent": {"a": 1, "b": 2}, "version": 2, "head": 3, "turns": (A, B)}),
        "refused": ("append", {"sent": {"x": 9}, "expected_head": 0, "code": "ABORTED"}),
        "early": ("list", {"version": 2, **showing(A, B, C)}),
        "edit": ("edit", {"seq": 1, "sent": {"": 5}, "version": 3}),
        "delete": ("delete", {"seq": 2, "version": 4}),
        "unsure": ("append", {"sent": {"d": 4}, "code": "UNAVAILABLE"}),
        "context": ("context", {"version": 4, "budget": 50, "tokens": 50, **showing(EDITED, C)}),
        "request": ("context", {"version": 4, "format": FORMAT_OPENAI_CHAT, "request_json": request}),
        "search": ("search", {"marks": frozenset({5})}),
        "watch": ("watch", {"changes": EVENTS}),
        "late": ("list", {"version": 4, **showing(EDITED, DELETED, C)}),
        "stranger": ("context", {"place": OTHER_ANA, "code": "NOT_FOUND"}),
        "forget": ("forget", {}),
        "again": ("append", {"sent": {"e": 6}, "version": 1, "head": 1, "turns": (Seen(1, "e", 6),)}),
        "last": ("list", {"version": 1, **showing(Seen(1, "e", 6))}),
    }
    assert changes.keys() <= steps.keys()
    calls = [
        replace(Call(kind, ANA, 10 * number, 10 * number + 5), **fields | changes.get(name, {}))
        for number, (name, (kind, fields)) in enumerate(steps.items())
    ]
    return History(calls, {"a log": b"listening"})


SOUND = {
    "an unsure append never shows": {},
    "an unsure append shows late": {"late": {"version": 5, **showing(EDITED, DELETED, C, D)}},
    "an unsure edit shows": {"edit": {"code": "UNAVAILABLE", "version": None}},
    "an unsure append commits after a Forget": {
        "last": {"version": 2, **showing(Seen(1, "e", 6), Seen(2, "d", 4))}
    },
    "a refused turn is sent again beside other turns, before and after a Forget": {
        "unsure": {"sent": {"x": 9, "d": 4}},
        "again": {"sent": {"x": 9, "e": 6}, "head": 2, "turns": (Seen(1, "x", 9), Seen(2, "e", 6))},
        "last": showing(Seen(1, "x", 9), Seen(2, "e", 6)),
    },
    "an unsure Forget takes effect late": {
        "forget": {"code": "UNAVAILABLE"},
        "last": {"code": "NOT_FOUND", "turns": (), "marks": frozenset()},
    },
    "a read that overlaps a write misses it": {"early": {"start": 12, "version": 1, **showing(A, B)}},
    "a context says that it is over budget": {"context": {"tokens": 51, "over_budget": True}},
}
_ORPHAN = json.dumps({"messages": [{"role": "tool", "tool_call_id": "1", "content": "42"}]})
BROKEN = {
    "durable: a lost turn": {"early": showing(A, B)},
    "durable: a lost edit": {"late": showing(A, DELETED, C)},
    "durable: a lost delete": {"late": showing(EDITED, B, C)},
    "durable: a lost conversation": {"search": {"code": "NOT_FOUND"}},
    "ordered: a gap": {"early": showing(A, C)},
    "ordered: a shuffled context": {"context": showing(C, EDITED)},
    "ordered: two turns with one seq": {"late": showing(EDITED, DELETED, Seen(3, "d", 4))},
    "ordered: half an append": {"unsure": {"sent": {"d": 4, "f": 7}}, "late": showing(EDITED, DELETED, C, D)},
    "ordered: half a retry": {
        "unsure": {"sent": {"x": 9, "d": 4}},
        "again": {"sent": {"x": 9, "e": 6}},
    },
    "ordered: the wrong head": {"second": {"expected_head": 1}},
    "ordered: a seq below an earlier head": {"first": {"head": 3}},
    "once: a retry stored again": {"retry": {"turns": (A._replace(seq=4), B._replace(seq=5))}},
    "once: a refused append stored": {"late": showing(EDITED, DELETED, C, Seen(4, "x", 9))},
    "fresh: an old version": {"context": {"version": 2}},
    "fresh: a version that goes back after a read": {"context": {"version": 5}},
    "fresh: old text under a new version": {"context": {"turns": (A, C)}},
    "fresh: deleted text in a search": {"search": {"marks": frozenset({2})}},
    "private: another's text": {"search": {"marks": frozenset({77})}},
    "private: another's conversation": {"stranger": {"code": "OK"}},
    "in_budget: a token too many": {"context": {"tokens": 51}},
    "sendable: a result without its call": {"request": {"request_json": _ORPHAN}},
    "erased: text from before": {"last": {"marks": frozenset({3, 6})}},
    "erased: a conversation from before": {
        "unsure": {"code": "ABORTED"},
        "again": {"code": "ABORTED"},
        "last": {"marks": frozenset()},
    },
    "watched: a missing version": {"watch": {"changes": EVENTS[:3] + EVENTS[4:]}},
    "watched: a missing turn": {"watch": {"changes": EVENTS[:1] + EVENTS[2:]}},
    "watched: a repeat": {"watch": {"changes": EVENTS + EVENTS[-1:]}},
    "watched: another change": {"watch": {"changes": (*EVENTS[:3], Change(3, "deleted", 1))}},
    "watched: another turn": {"watch": {"changes": (Change(1, "appended", 1, "z"),)}},
    "watched: no end": {"watch": {"code": "BEHIND"}},
    "answered: a bug": {"search": {"code": "INTERNAL"}},
    "answered: a hang": {"search": {"code": "DEADLINE_EXCEEDED"}},
}


@pytest.mark.parametrize("case", SOUND)
def test_every_checker_accepts_a_history_in_which(case):
    assert [fault for checker in checkers.CHECKERS for fault in checker(history(**SOUND[case]))] == []


@pytest.mark.parametrize("case", BROKEN)
def test_a_broken_history_is_rejected_by(case):
    checker = getattr(checkers, case.partition(":")[0])
    assert checker in checkers.CHECKERS
    assert list(checker(history(**BROKEN[case])))


@pytest.mark.parametrize("leak", [mark_text(1), mark_text(1).encode().hex()])
def test_text_in_a_dump_is_rejected_by_sealed(leak):
    assert list(checkers.sealed(History(exposed={"a dump": f"\\x00{leak}".encode()})))
