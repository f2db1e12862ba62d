"""Which result answers which call."""

from collections import defaultdict, deque
from collections.abc import Sequence
from typing import NamedTuple

from turnkeep.v1.turn_pb2 import Part


class Link(NamedTuple):
    """A call or a result, and the position of its turn."""

    call_id: str
    name: str
    turn: int


def link(part: Part, turn: int) -> Link | None:
    match part.WhichOneof("kind"):
        case "tool_call":
            return Link(part.tool_call.call_id, part.tool_call.name, turn)
        case "tool_result":
            return Link(part.tool_result.call_id, part.tool_result.name, turn)
        case "opaque" if part.opaque.call_id:
            return Link(part.opaque.call_id, "", turn)
    return None


def pair(calls: Sequence[Link], results: Sequence[Link]) -> list[int | None]:
    """For each result, the index of its call, or None if it has none.

    An id finds the open call in the nearest turn. Where either side has no id, results answer a tool's calls
    in the order in which they were made, as Gemini's do.
    """
    by_id: dict[str, deque[int]] = defaultdict(deque)
    by_name: dict[str, deque[int]] = defaultdict(deque)
    without_id: dict[str, deque[int]] = defaultdict(deque)
    for index in sorted(range(len(calls)), key=lambda index: -calls[index].turn):
        by_id[calls[index].call_id].append(index)
    for index, call in enumerate(calls):
        by_name[call.name].append(index)
        if not call.call_id:
            without_id[call.name].append(index)
    answered: set[int] = set()

    def take(queue: deque[int]) -> int | None:
        while queue:
            if (index := queue.popleft()) not in answered:
                answered.add(index)
                return index
        return None

    found: list[int | None] = [None] * len(results)
    # Ids go first, so that a name cannot take a call that a later id asks for.
    for at, result in enumerate(results):
        if result.call_id:
            found[at] = take(by_id[result.call_id])
    for at, result in enumerate(results):
        if result.call_id and found[at] is None:
            found[at] = take(without_id[result.name])
    for at, result in enumerate(results):
        if not result.call_id:
            found[at] = take(by_name[result.name])
    return found
