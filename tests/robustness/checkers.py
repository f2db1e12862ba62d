"""One checker for each guarantee. Each takes a History and yields what is wrong with it.

A version orders all changes within a conversation's life, so no search for a valid order is needed. A write
whose outcome is unknown is never required to show, and is allowed to at any time after it began.
"""

import itertools
import json
from collections import defaultdict

from tests import sequence_rules
from tests.robustness.history import MARK_PREFIX, UNSURE

_REFUSALS = {
    "append": {"ABORTED"},
    # The turn may be deleted, or a tool result, which text cannot replace.
    "edit": {"NOT_FOUND", "FAILED_PRECONDITION", "INVALID_ARGUMENT"},
    "forget": set(),
}


def durable(history):
    """Every listing holds the turns, edits and deletes that were acknowledged before it."""
    for conversation, life in history.lives():
        appends = _of(life, "append")
        for listing in _of(life, "list"):
            stored = {turn.id for turn in listing.turns}
            for append in appends:
                if append.end < listing.start and not stored.issuperset(append.sent):
                    yield f"{listing} lacks the turns of {append}"
            yield from _wrong_texts(conversation, life, listing)
    for conversation in history.conversations.values():
        for call in conversation.calls:
            if call.code == "NOT_FOUND" and call.kind in ("list", "context", "search"):
                for append in conversation.appends:
                    spared = all(f.settled < append.start or call.end < f.start for f in conversation.forgets)
                    if append.ok and append.end < call.start and spared:
                        yield f"{call} found nothing after {append}"
                        break


def ordered(history):
    """No gaps, one turn for each seq, whole appends in the order of time, and only at the expected head."""
    for call in history.calls:
        seqs = [turn.seq for turn in call.turns]
        if call.ok and call.kind == "list" and seqs != list(range(1, call.head + 1)):
            yield f"{call} lists {seqs} with the head at {call.head}"
        if call.kind == "context" and seqs != sorted(set(seqs)):
            yield f"{call} has its turns in the order {seqs}"
    for conversation, life in history.lives():
        yield from _disagreements(life, "seq", "id")
        # Turns that were only ever sent together. A retry repeats all of a group, maybe beside another.
        groups = defaultdict(dict)
        for append in conversation.appends:
            for name, mark in append.sent.items():
                groups[tuple(conversation.senders[mark])][name] = mark
        for listing in _of(life, "list"):
            stored = {turn.id: turn.seq for turn in listing.turns}
            for senders, names in groups.items():
                seqs = [stored[name] for name in names if name in stored]
                if seqs and seqs != list(range(seqs[0], seqs[0] + len(names))):
                    yield f"{listing} has the {len(names)} turns of {senders[0]} at {seqs}"
                if seqs and not any(stored.keys() >= append.sent.keys() for append in senders):
                    yield f"{listing} has only some turns of {senders[0]}"
        for append in _of(life, "append"):
            senders = conversation.senders[append.turns[0].mark]
            first = append.turns[0].seq
            if {call.expected_head for call in senders} == {append.expected_head} - {None}:  # noqa: SIM102
                if first != append.expected_head + 1:
                    yield f"{append} expected the head {append.expected_head} and got seq {first}"
            if senders == [append]:
                for earlier in life:
                    if earlier.end < append.start and (earlier.head or 0) >= first:
                        yield f"{append} got seq {first} after {earlier} saw the head {earlier.head}"


def once(history):
    """A turn id has one seq however often it is sent, and a refused append stores nothing."""
    for _, life in history.lives():
        yield from _disagreements(life, "id", "seq")
    refused = {mark for call in history.calls if call.refused for mark in call.sent.values()}
    for conversation in history.conversations.values():
        for call in conversation.calls:
            for mark in call.marks & refused:
                if not conversation.senders.get(mark):
                    yield f"{call} shows mark {mark}, whose write was refused"


def fresh(history):
    """No answer is older than one that came before its call, and replaced text is nowhere in it."""
    for conversation, life in history.lives():
        for call in life:
            if call.version is not None:
                earlier = [each for each in life if each.end < call.start and each.version is not None]
                newest = max(earlier, key=lambda each: each.version, default=call)
                if call.version < newest.version:
                    yield f"{call} is older than {newest}"
        for context in _of(life, "context"):
            yield from _wrong_texts(conversation, life, context)
        for rewrite in _of(life, "edit", "delete"):
            old = {
                turn.mark
                for call in life
                if call.version is not None and call.version < rewrite.version
                for turn in call.turns
                if turn.seq == rewrite.seq
            }
            old.update(
                edit.sent[""]
                for edit in _of(life, "edit")
                if edit.seq == rewrite.seq and edit.version < rewrite.version
            )
            for call in life:
                if rewrite.end < call.start and call.marks & old:
                    yield f"{call} shows the marks {sorted(call.marks & old)}, which {rewrite} replaced"


def private(history):
    """An answer holds only what was sent to its own place, and a place never written to is NOT_FOUND."""
    for conversation in history.conversations.values():
        own = {mark for call in conversation.calls for mark in call.sent.values()}
        for call in conversation.calls:
            if not call.marks <= own:
                yield f"{call} shows the marks {sorted(call.marks - own)}, which are not its own"
            elif (
                call.code not in ("NOT_FOUND", *UNSURE) and call.kind != "forget" and not conversation.appends
            ):
                yield f"{call} found a conversation that its caller never had"


def in_budget(history):
    for call in history.calls:
        if call.tokens > call.budget and not call.over_budget:
            yield f"{call} has {call.tokens} tokens for a budget of {call.budget}"


def sendable(history):
    for call in history.calls:
        if call.request_json:
            for fault in sequence_rules.faults(call.format, json.loads(call.request_json)):
                yield f"{call}: {fault}"


def erased(history):
    """After a Forget, whatever is found was sent by a write that may have come later than it."""
    for conversation in history.conversations.values():
        for call in conversation.calls:
            done = [forget for forget in conversation.forgets if forget.ok and forget.end < call.start]
            if not (done and call.ok) or call.kind == "forget":
                continue
            forget = done[-1]
            if not _between(forget, conversation.appends, call):
                yield f"{call} found the conversation after {forget}"
            for mark in call.marks:
                if not _between(forget, conversation.senders.get(mark, ()), call):
                    yield f"{call} shows mark {mark} after {forget}"


def sealed(history):
    plain = MARK_PREFIX.encode()
    for name, data in history.exposed.items():
        if plain in data or plain.hex().encode() in data:
            yield f"there is text in {name}"


def watched(history):
    """A watcher gets each version once and in order, as its writer was told, and gets to the end."""
    for conversation in history.conversations.values():
        reached = defaultdict(lambda: (0, 0))
        for call in sorted(_of(conversation.calls, "watch"), key=lambda call: call.end):
            if call.code == "BEHIND":
                yield f"{call} never got the last changes"
            for change in call.changes:
                version, seq = reached[call.watcher]
                appended = change.kind == "appended"
                # The turns of one append share a version.
                steps = (0, 1) if appended else (1,)
                if change.version - version not in steps or (appended and change.seq != seq + 1):
                    yield f"{call} has {change} after version {version} and seq {seq}"
                reached[call.watcher] = change.version, seq + appended
    for _, life in history.lives():
        edits = {call.version: call for call in _of(life, "edit")}
        ids = {turn.seq: turn.id for call in life for turn in call.turns}
        for call in _of(life, "watch"):
            for change in call.changes:
                edit = edits.get(change.version)
                if edit and (change.kind, change.seq) != ("edited", edit.seq):
                    yield f"{call} has {change} in place of {edit}"
                if change.id and ids.get(change.seq, change.id) != change.id:
                    yield f"{call} has {change}, but that turn is {ids[change.seq]}"


def answered(history):
    """A fault gives UNAVAILABLE, never INTERNAL, DATA_LOSS or a hang."""
    for call in history.calls:
        expected = {"OK", "BEHIND", *UNSURE, *_REFUSALS.get(call.kind, {"NOT_FOUND"})} - {"DEADLINE_EXCEEDED"}
        if call.code not in expected:
            yield f"{call} is not an answer that it may get"


CHECKERS = (durable, ordered, once, fresh, private, in_budget, sendable, erased, sealed, watched, answered)


def violations(checker, history):
    """The first few, which say enough."""
    return list(itertools.islice(checker(history), 5))


def _of(calls, *kinds):
    return [call for call in calls if call.kind in kinds]


def _between(forget, writes, read):
    return any(forget.start <= write.settled and write.start <= read.end for write in writes)


def _disagreements(life, key, value):
    first = {}
    for call in life:
        for turn in call.turns:
            known, witness = first.setdefault(getattr(turn, key), (turn, call))
            if getattr(known, value) != getattr(turn, value):
                yield f"{witness} has {known}, but {call} has {turn}"


def _wrong_texts(conversation, life, read):
    """Each turn has the text that it had at the read's version, or one that an unplaced write sent."""
    known = {}
    for write in sorted(_of(life, "edit", "delete"), key=lambda call: (call.version, call.kind == "delete")):
        if write.version <= read.version:
            known[write.seq] = write.sent.get("")
    placed = set(_of(life, "edit"))
    possible = defaultdict(set)
    # Deleting again returns the current version, so a delete may be earlier than its version says.
    for write in conversation.edits + conversation.deletes:
        if write not in placed and write.start <= read.end:
            possible[write.seq].add(write.sent.get(""))
    originals = {name: mark for append in conversation.appends for name, mark in append.sent.items()}
    for turn in read.turns:
        expected = known.get(turn.seq, originals.get(turn.id))
        if turn.mark != expected and (expected is None or turn.mark not in possible[turn.seq]):
            yield f"{read} has {turn} in place of mark {expected}"
