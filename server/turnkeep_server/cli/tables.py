"""Prints rows for people to read, and for `cut` or `awk` to split."""

from collections.abc import Iterable, Sequence

from turnkeep_server.cli.escaping import label


def print_table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = [heading, *([label(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())
