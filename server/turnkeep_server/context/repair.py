"""Turns one run of assistant turns and their results into sendable groups, whatever a crash left behind."""

from collections.abc import Sequence

from turnkeep.v1.context_pb2 import Loss, LossKind
from turnkeep.v1.turn_pb2 import (
    ROLE_ASSISTANT,
    ROLE_DEVELOPER,
    ROLE_SYSTEM,
    ROLE_TOOL,
    ROLE_USER,
    TURN_STATUS_COMPLETE,
    Part,
    Source,
    Turn,
)
from turnkeep_server.context.groups import Group
from turnkeep_server.context.tokens import count_turn
from turnkeep_server.context.wire import encoded_turn
from turnkeep_server.formats.pairing import Link, link, pair
from turnkeep_server.records import REPLY, STEP, SYSTEM, USER_TURN, StoredTurn

UNKNOWN_OUTCOME = "The outcome of this call is unknown: no result was recorded."


class Step:
    """A stored turn that may belong with its neighbours."""

    __slots__ = ("calls", "offset", "results", "thinking", "turn")

    def __init__(self, stored: StoredTurn) -> None:
        self.turn = Turn.FromString(encoded_turn(stored))
        self.offset = stored.token_offset
        links = _links(self.turn) if stored.kind == STEP else {}
        speaks = self.turn.role == ROLE_ASSISTANT
        self.calls = links if speaks else {}
        self.results = {} if speaks else links
        self.thinking = stored.kind == STEP and not links


def kind_of(turn: Turn) -> int:
    role = turn.role
    if role in (ROLE_SYSTEM, ROLE_DEVELOPER):
        return SYSTEM
    # A slice, because iterating over a repeated field ends in an exception.
    kinds = {part.WhichOneof("kind") for part in turn.parts[:]}
    if kinds == {"reasoning"} or (kinds != {"text"} and _links(turn)):
        return STEP
    return USER_TURN if role == ROLE_USER else REPLY


def group_run(run: Sequence[Step], *, at_head: bool) -> tuple[list[Group], list[Loss]]:
    """`run` is any assistant turns followed by any result turns. Only calls `at_head` may stay unanswered."""
    losses: list[Loss] = []
    speakers = [step for step in run if not step.results]
    while speakers and speakers[-1].thinking:
        losses.append(Loss(kind=LossKind.LOSS_KIND_REASONING, seq=speakers.pop().turn.seq, count=1))
    open_calls, answers, leftovers = _answer(speakers, [step for step in run if step.results], losses)
    waiting = at_head and not leftovers and bool(run[-1].calls or answers)
    loop_start = _loop_start(speakers, open_calls, waiting)

    groups = []
    start = 0
    for end, step in enumerate(speakers, 1):
        last = end == len(speakers)
        if not last and (step.thinking or end > loop_start):
            continue
        turns = [member.turn for member in speakers[start:end]]
        if not (last and waiting):
            # Before the stored results, whose last turn may go on with the user's own words.
            turns += _stand_ins(speakers[start:end], open_calls[start:end], losses)
        groups.append(Group.of_turns(turns + answers if last else turns, speakers[start].offset))
        start = end
    return groups + leftovers, losses


def _links(turn: Turn) -> dict[int, Link]:
    """A turn's calls or results, by their place among its parts."""
    return {index: found for index, part in enumerate(turn.parts) if (found := link(part, turn.seq))}


def _answer(
    speakers: list[Step], steps: list[Step], losses: list[Loss]
) -> tuple[list[list[Link]], list[Turn], list[Group]]:
    """Each speaker's open calls, the turns of `steps` that answer a call, and what else the others say."""
    calls = [call for step in speakers for call in step.calls.values()]
    paired = pair(calls, [result for step in steps for result in step.results.values()])
    answered, numbers = set(paired), iter(range(len(calls)))
    open_calls = [
        [call for call in step.calls.values() if next(numbers) not in answered] for step in speakers
    ]
    answers, leftovers = [], []
    outcomes = iter(paired)
    for step in steps:
        orphans = {part for part in step.results if next(outcomes) is None}
        turn = step.turn
        if orphans:
            losses.append(Loss(kind=LossKind.LOSS_KIND_ORPHANED_RESULT, seq=turn.seq, count=len(orphans)))
            turn = _without(turn, orphans)
        if len(orphans) < len(step.results):
            answers.append(turn)
        elif turn.parts and turn.role == ROLE_USER:
            leftovers.append(Group.of_turns([turn], step.offset))
    return open_calls, answers, leftovers


def _loop_start(speakers: list[Step], open_calls: list[list[Link]], waiting: bool) -> int:
    """The first of the assistant turns that must stay with the run's results."""
    start = len(speakers)
    answered = [i for i, step in enumerate(speakers) if len(open_calls[i]) < len(step.calls)]
    if answered:
        start = answered[0]
    # Parallel calls can be one turn each, and are all still pending at the head.
    while waiting and start and speakers[start - 1].calls:
        start -= 1
    # Responses ties a call to the reasoning before it, across a message in between.
    if (
        start < len(speakers)
        and start >= 2
        and speakers[start - 2].thinking
        and not speakers[start - 1].calls
    ):
        start -= 2
    return start


def _stand_ins(steps: list[Step], open_calls: list[list[Link]], losses: list[Loss]) -> list[Turn]:
    turns = []
    for step, calls in zip(steps, open_calls, strict=True):
        if calls:
            losses.append(Loss(kind=LossKind.LOSS_KIND_UNANSWERED_CALL, seq=step.turn.seq, count=len(calls)))
        for call in calls:
            turn = Turn(role=ROLE_TOOL, source=Source.SOURCE_REPAIR, status=TURN_STATUS_COMPLETE)
            result = turn.parts.add().tool_result
            result.call_id, result.name, result.is_error = call.call_id, call.name, True
            result.parts.append(Part(text=UNKNOWN_OUTCOME))
            turn.token_count = count_turn(turn)
            turns.append(turn)
    return turns


def _without(stored: Turn, parts: set[int]) -> Turn:
    turn = Turn()
    turn.CopyFrom(stored)
    turn.ClearField("native")
    for index in sorted(parts, reverse=True):
        del turn.parts[index]
    turn.token_count = count_turn(turn)
    return turn
