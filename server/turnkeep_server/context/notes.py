"""What a context quotes instead of sending as turns: pins, decisions, summaries and facts."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from turnkeep.v1.turn_pb2 import Turn
from turnkeep_server.context.quoting import quote_text, quote_turn
from turnkeep_server.context.recall import TextRanker
from turnkeep_server.context.tokens import DEFAULT_ENCODING, count_text
from turnkeep_server.records import StoredSummary, StoredTail, StoredTurn


class Quote:
    """One line of a section. It is made and counted when a context first needs it."""

    def __init__(self, content: str | StoredTurn, seq: int = 0, tokens: int | None = None) -> None:
        self._content = content
        self._costs = {} if tokens is None else {DEFAULT_ENCODING: tokens}
        self.seq = seq
        self.is_turn = not isinstance(content, str)
        # The content, its line, and its copy in a section and in that section's JSON.
        self.nbytes = 4 * len(content.encode() if isinstance(content, str) else content.body) + 700

    @cached_property
    def line(self) -> str:
        content = self._content
        return quote_text(content) if isinstance(content, str) else quote_turn(Turn.FromString(content.body))

    def cost(self, encoding: str) -> int:
        cost = self._costs.get(encoding)
        if cost is None:
            cost = self._costs[encoding] = count_text(self.line, encoding)
        return cost


class Checkpoint(NamedTuple):
    summary: StoredSummary
    quote: Quote


class Notes:
    """A conversation's own notes, oldest first."""

    def __init__(
        self, pins: Iterable[Quote], checkpoints: Sequence[Checkpoint], off_path_facts: frozenset[str]
    ) -> None:
        self.pins = sorted(pins, key=lambda quote: quote.seq)
        self.checkpoints = checkpoints
        self.off_path_facts = off_path_facts
        self.nbytes = sum(quote.nbytes for quote in self.pins) + sum(
            each.quote.nbytes for each in checkpoints
        )

    @classmethod
    def of_stored(cls, stored: StoredTail) -> "Notes":
        pins = [Quote(turn, turn.seq) for turn in stored.pins]
        pins += [Quote(decision.text, decision.after_seq) for decision in stored.decisions]
        checkpoints = [Checkpoint(each, Quote(each.text, tokens=each.tokens)) for each in stored.summaries]
        return cls(pins, checkpoints, stored.off_path_facts)

    @property
    def pinned_seqs(self) -> list[int]:
        return [quote.seq for quote in self.pins if quote.is_turn]


class Facts:
    """A user's or a project's facts by id, oldest first, as of `stamp`."""

    def __init__(self, stamp: int | None, texts: dict[str, str]) -> None:
        self.stamp = stamp
        self._texts = list(texts.values())
        self._by_id = {fact_id: Quote(text) for fact_id, text in texts.items()}
        self.quotes = list(self._by_id.values())
        # With the ranker.
        self.nbytes = 3 * sum(quote.nbytes for quote in self.quotes)

    def named(self, ids: Iterable[str]) -> set[Quote]:
        return {self._by_id[fact_id] for fact_id in ids if fact_id in self._by_id}

    def by_relevance(self, query: str) -> list[Quote]:
        """Of equal matches, the newer comes first."""
        return [self.quotes[-1 - position] for position in self._ranker.rank(query)]

    @cached_property
    def _ranker(self) -> TextRanker:
        return TextRanker(self._texts[::-1])


NO_FACTS = Facts(None, {})
