"""Fits quoted lines into their share of a budget, and frames them as turns."""

import functools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from turnkeep.v1.turn_pb2 import Role, Source
from turnkeep_server.context.groups import Group
from turnkeep_server.context.notes import Checkpoint, Quote
from turnkeep_server.context.quoting import Kind, section
from turnkeep_server.context.tail import Tail
from turnkeep_server.context.tokens import TURN_OVERHEAD, count_text

SOURCES: dict[Kind, Source] = {
    "pins": Source.SOURCE_PINS,
    "project_facts": Source.SOURCE_FACTS,
    "summary": Source.SOURCE_SUMMARY,
    "user_facts": Source.SOURCE_FACTS,
    "recall": Source.SOURCE_RECALL,
}


class Section(NamedTuple):
    kind: Kind
    quotes: Sequence[Quote] = ()
    # 0 when there are no quotes: an empty section is not sent.
    tokens: int = 0
    left_out: int = 0

    def group(self, tail: Tail) -> Group:
        """The same group as last time while the lines are the same, so that its renderings are reused."""
        known, group = tail.shared.get(self.kind, (None, None))
        if known != self:
            text = section(self.kind, [quote.line for quote in self.quotes])
            group = Group.of_text(Role.ROLE_USER, SOURCES[self.kind], text, self.tokens)
            tail.shared[self.kind] = self, group
        return group  # type: ignore[no-any-return]


@functools.cache
def frame_cost(kind: Kind, encoding: str) -> int:
    return TURN_OVERHEAD + count_text(section(kind, []), encoding)


def fit(
    kind: Kind, quotes: Sequence[Quote], share: int, encoding: str, wanted: Iterable[Quote] = ()
) -> Section:
    """Takes the quotes that fit, those `wanted` first or else the newest. They keep their own order."""
    if not quotes:
        return Section(kind)
    tokens = frame_cost(kind, encoding)
    taken = set()
    for quote in wanted or reversed(quotes):
        cost = quote.cost(encoding)
        if tokens + cost <= share:
            tokens += cost
            taken.add(quote)
    chosen = [quote for quote in quotes if quote in taken]
    return Section(kind, chosen, tokens if chosen else 0, len(quotes) - len(chosen))


def summary_cost(checkpoint: Checkpoint, encoding: str) -> int:
    return frame_cost("summary", encoding) + checkpoint.quote.cost(encoding)
