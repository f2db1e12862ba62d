"""Dates that a question names."""

import calendar
import datetime
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from turnkeep_server.context.quoting import MONTHS

_MONTH_NUMBERS = {name[:3].lower(): number for number, name in enumerate(MONTHS, 1)}
_MONTH = "|".join([*map(str.lower, MONTHS), "sept", *_MONTH_NUMBERS])
_ORDINAL = r"(?:st|nd|rd|th)?\b"
_SPELLED = re.compile(
    rf"\b(?:(?P<day>\d\d?){_ORDINAL} (?:of )?|(?P<lead>in|of|during|last|this|early|mid|late)[ -])?"
    rf"(?P<month>{_MONTH})\b\.?(?: (?P<day_after>\d\d?){_ORDINAL})?(?:,? ?(?P<year>\d{{4}})\b)?"
)
# 5/8/2023 is left alone: it is May in some countries and August in others.
_NUMERIC = re.compile(
    r"(?<!\d)(?:(\d{4})[-/](\d\d?)[-/](\d\d?)|(?:(\d{4})[年년] ?)?(\d\d?)[月월](?: ?(\d\d?)[日号일])?)"
)
_MAX_DATES = 4
# How far back a date without a year is looked for.
_YEARS = 5


class NamedDate(NamedTuple):
    """0 stands for a year or a day that was not given."""

    year: int
    month: int
    day: int

    def spans(self, today: int) -> Iterator[tuple[int, int]]:
        """The first and last day, as ordinals, of each time that it can mean."""
        latest = datetime.date.fromordinal(today).year
        for year in [self.year] if self.year else range(max(latest - _YEARS, 1), latest + 1):
            length = calendar.monthrange(year, self.month)[1]
            if self.day <= length:
                first = datetime.date(year, self.month, self.day or 1).toordinal()
                yield first, first if self.day else first + length - 1


def named_dates(lowered: str) -> list[NamedDate]:
    valid = (date for date in _mentions(lowered) if 1 <= date.month <= len(MONTHS))
    return list(itertools.islice(valid, _MAX_DATES))


def _mentions(lowered: str) -> Iterator[NamedDate]:
    for match in _SPELLED.finditer(lowered):
        day, year = match["day"] or match["day_after"], match["year"]
        # Alone, "may" and "march" are verbs, and "April" is a name.
        if day or year or match["lead"]:
            yield NamedDate(int(year or 0), _MONTH_NUMBERS[match["month"][:3]], int(day or 0))
    for match in _NUMERIC.finditer(lowered):
        numbers = [int(group or 0) for group in match.groups()]
        yield NamedDate(*(numbers[:3] if match[1] else numbers[3:]))
