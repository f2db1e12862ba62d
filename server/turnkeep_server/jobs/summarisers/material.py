"""What goes into a summary, and what one costs."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from turnkeep.v1.turn_pb2 import ROLE_DEVELOPER, ROLE_SYSTEM, Turn
from turnkeep_server.context.quoting import date_text, day_of, quote_text, speaker, spoken_text
from turnkeep_server.context.tokens import count_text

# The label is repeated before every piece of a turn.
MAX_SPEAKER = 64


class Passage(NamedTuple):
    """`date` and `speaker` are empty when unknown."""

    date: str
    speaker: str
    text: str


def passages(turns: Sequence[Turn]) -> Iterator[Passage]:
    for turn in turns:
        if turn.role not in (ROLE_SYSTEM, ROLE_DEVELOPER) and (text := spoken_text(turn)):
            date = date_text(day_of(turn)) if turn.HasField("created_at") else ""
            yield Passage(date, speaker(turn)[:MAX_SPEAKER], text)


def summary_cost(summary: str) -> int:
    return count_text(quote_text(summary))
