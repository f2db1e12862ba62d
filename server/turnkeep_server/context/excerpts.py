"""Tool results that are too large for their share of the budget, cut to a head and a tail."""

from collections.abc import Callable, Sequence
from typing import Any

from turnkeep.v1.turn_pb2 import ROLE_ASSISTANT, TURN_STATUS_EXCERPT, Part, Turn
from turnkeep_server.context.tokens import TURN_OVERHEAD, count_parts, count_text, count_turn
from turnkeep_server.formats.json_text import Malformed, dump_text, parse

# More characters to a token than prose has, so that the first try is seldom too short.
_CHARACTERS_PER_TOKEN = 6
# Ids and type names in an opaque result are shorter than this.
_SHORTEST_JSON_STRING = 128


def excerpt(turns: Sequence[Turn], limit: int, encoding: str) -> list[Turn]:
    """One group's turns, with their tool results cut to cost at most `limit` together.

    Small results stay whole and large ones share the rest equally. Files, names and markers cannot be cut,
    so a limit below their cost is exceeded. The turns given are not changed.
    """
    texts: dict[tuple[int, int], str] = {}
    costs: dict[tuple[int, int], int] = {}
    room = limit
    for position, turn in enumerate(turns):
        results = [(index, part) for index, part in enumerate(turn.parts) if _is_result(turn, part)]
        room -= TURN_OVERHEAD if results else 0
        for index, part in results:
            contents = part.tool_result.parts if part.HasField("tool_result") else [part]
            pieces = [_text(piece) for piece in contents if _can_cut(piece)]
            texts[position, index] = "\n".join(pieces)
            costs[position, index] = sum(_cost_up_to(piece, limit, encoding) for piece in pieces)
            room -= count_parts((piece for piece in contents if not _can_cut(piece)), encoding)
            room -= count_text(part.tool_result.name, encoding)

    if room <= 0:
        # The files alone are over the limit, and dropping every word beside them would not mend that.
        room = limit // 4
    cuts: dict[int, dict[int, Part]] = {}
    for done, place in enumerate(sorted(costs, key=costs.__getitem__)):
        share, cost = room // (len(costs) - done), costs[place]
        if cost > max(share, 0):
            position, index = place
            turn = turns[position]
            part, cut_cost = _cut(turn.parts[index], texts[place], turn.seq, share, encoding)
            # A result that is shorter than its marker is better whole.
            if cut_cost < cost or cost > max(limit, cut_cost):
                cuts.setdefault(position, {})[index] = part
                cost = cut_cost
        room -= cost
    return [_with_cuts(turn, cuts[at]) if at in cuts else turn for at, turn in enumerate(turns)]


def _is_result(turn: Turn, part: Part) -> bool:
    return part.HasField("tool_result") or (bool(part.opaque.call_id) and turn.role != ROLE_ASSISTANT)


def _can_cut(part: Part) -> bool:
    # An opaque part declares its cost when it holds a file or ciphertext.
    return part.HasField("text") or (part.HasField("opaque") and not part.opaque.HasField("token_count"))


def _text(part: Part) -> str:
    return part.text or part.opaque.json


def _cost_up_to(text: str, limit: int, encoding: str) -> int:
    """The text's cost, or that of a prefix which is clearly over `limit` already."""
    length = (max(limit, 0) + 64) * _CHARACTERS_PER_TOKEN
    while (cost := count_text(text[:length], encoding)) <= limit + 64 and length < len(text):
        length *= 2
    return cost


def _cut(part: Part, text: str, seq: int, share: int, encoding: str) -> tuple[Part, int]:
    cut = Part()
    if part.HasField("tool_result"):
        whole, result = part.tool_result, cut.tool_result
        result.call_id, result.name, result.is_error = whole.call_id, whole.name, whole.is_error
        short, cost = _fit(lambda keep: _head_and_tail(text, keep, seq), len(text), share, encoding)
        result.parts.extend([Part(text=short), *(piece for piece in whole.parts if not _can_cut(piece))])
        return cut, cost
    cut.opaque.format, cut.opaque.call_id = part.opaque.format, part.opaque.call_id
    try:
        item = parse(text)
    except Malformed:
        cut.opaque.json, cost = _fit(lambda keep: _head_and_tail(text, keep, seq), len(text), share, encoding)
    else:
        cut.opaque.json, cost = _fit(
            lambda keep: dump_text(_shorten(item, keep, seq)), len(text), share, encoding
        )
    return cut, cost


def _fit(shorten: Callable[[int], str], length: int, share: int, encoding: str) -> tuple[str, int]:
    """Nearly the longest text from `shorten` that costs at most `share`, and its cost."""
    keep = max(0, min(length - 1, share * _CHARACTERS_PER_TOKEN))
    while (cost := _cost_up_to(text := shorten(keep), 4 * share, encoding)) > share and keep:
        keep = keep * share * 49 // (cost * 50)
    return text, cost


def _head_and_tail(text: str, keep: int, seq: int) -> str:
    head, tail = text[: keep - keep // 3], text[len(text) - keep // 3 :]
    return (
        f"{head}\n[... {len(text) - keep} characters left out; the whole result is at seq {seq} ...]\n{tail}"
    )


def _shorten(value: Any, keep: int, seq: int) -> Any:
    """JSON of the same shape, with each long string cut."""
    if isinstance(value, dict):
        return {key: _shorten(child, keep, seq) for key, child in value.items()}
    if isinstance(value, list):
        return [_shorten(child, keep, seq) for child in value]
    if isinstance(value, str) and len(value) > keep + _SHORTEST_JSON_STRING:
        return _head_and_tail(value, keep, seq)
    return value


def _with_cuts(turn: Turn, cuts: dict[int, Part]) -> Turn:
    # The native JSON holds the whole text, so the excerpt is sent from its parts.
    fields = {
        field.name: value for field, value in turn.ListFields() if field.name not in ("native", "parts")
    }
    cut = Turn(**fields, parts=[cuts.get(index, part) for index, part in enumerate(turn.parts)])
    cut.status = TURN_STATUS_EXCERPT
    cut.token_count = count_turn(cut)
    return cut
