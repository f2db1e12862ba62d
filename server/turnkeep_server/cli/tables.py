"""Prints rows for people to read, and for `cut` or `awk` to split."""

import json
from collections.abc import Iterable, Sequence


def print_table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = [heading, *([_shown(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def _shown(cell: str) -> str:
    """A tenant's name can hold spaces, line breaks and a terminal's escape codes."""
    return cell if cell.isprintable() and not {" ", '"'} & set(cell) else json.dumps(cell)
