"""All that the commands print passes through here, where it is escaped. Nothing is read as markup."""

import io
import json
import os
import re
import shutil
import sys
from typing import TYPE_CHECKING, Any, Self

import typer
from rich.cells import cell_len, chop_cells, set_cell_size

from turnkeep_server.cli.escaping import inert

if TYPE_CHECKING:
    from google.protobuf.message import Message

# Text, or text and its style: "bold", "dim" or a colour.
Span = str | tuple[str, str]

# Chinese and Japanese have no spaces: a line may end after any character, though not before punctuation.
_UNSPACED = "\u2e80-\u9fff\uf900-\ufaff\uff00-\uff60"
_WORD = re.compile(rf"[{_UNSPACED}][、。，．！？：；）」』ー]{{0,3}}|[^ {_UNSPACED}]+| +")
_NARROWEST = 30


class Screen:
    """Standard output. A terminal gets colour and wrapped lines; a pipe gets neither."""

    def __init__(self) -> None:
        self._out = sys.stdout
        if isinstance(self._out, io.TextIOWrapper):
            self._out.reconfigure(errors="backslashreplace")
        terminal = self._out.isatty()
        self.width = max(shutil.get_terminal_size().columns, _NARROWEST) if terminal else sys.maxsize
        self.unicode = self._out.encoding.lower() == "utf-8"
        self._coloured = terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        # How much of an unfinished line of `flow` is taken, or None between lines.
        self._column: int | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._end_line()
        # A closed pipe found here ends the command quietly. Python would complain of one found at exit.
        self.flush()

    def flush(self) -> None:
        self._out.flush()

    def line(self, *spans: Span) -> None:
        self._end_line()
        styled = (inert(span) if isinstance(span, str) else self._styled(*span) for span in spans)
        self._out.write("".join(styled).rstrip(" ") + "\n")

    def paragraph(self, text: str, style: str = "", indent: int = 0) -> None:
        self._end_line()
        self.flow(text, style, indent)
        self._end_line()

    def flow(self, text: str, style: str = "", indent: int = 0) -> None:
        """Goes on from the last call. Each line is indented, so stored text cannot pass for a heading."""
        for number, line in enumerate(text.replace("\r\n", "\n").split("\n")):
            if number:
                self._out.write("\n")
                self._column = None
            if line:
                self._wrap(inert(line.expandtabs(4)), style, indent)

    def json(self, message: "Message") -> None:
        from google.protobuf.json_format import MessageToDict

        fields = MessageToDict(message, always_print_fields_with_no_presence=True)
        self.line(json.dumps(fields, ensure_ascii=not self.unicode, separators=(",", ":")))

    def note(self, text: str) -> None:
        """A remark that is no part of the result, on standard error."""
        self.flush()
        print(inert(text), file=sys.stderr, flush=True)

    def _wrap(self, line: str, style: str, indent: int) -> None:
        room, column = self.width - indent, self._column or 0
        rows: list[list[str]] = [[]]
        if self.width == sys.maxsize:
            rows[0].append(line)
        else:
            for word in _WORD.finditer(line):
                for piece in chop_cells(word[0], room) if 2 * len(word[0]) > room else (word[0],):
                    if column + (cells := cell_len(piece)) > room:
                        if piece.isspace():
                            column = room
                            continue
                        rows.append([])
                        column = 0
                    rows[-1].append(piece)
                    column += cells
        margin = " " * indent
        wrapped = f"\n{margin}".join(self._styled("".join(row), style) for row in rows)
        self._out.write(margin + wrapped if self._column is None else wrapped)
        self._column = column

    def _end_line(self) -> None:
        if self._column is not None:
            self._column = None
            self._out.write("\n")

    def _styled(self, text: str, style: str) -> str:
        text = inert(text)
        if not (self._coloured and style and text):
            return text
        how: dict[str, Any] = {style: True} if style in ("bold", "dim") else {"fg": style}
        return typer.style(text, **how)


def clipped(text: str, cells: int) -> str:
    text = inert(text)
    return text if cell_len(text) <= cells else set_cell_size(text, max(cells - 1, 0)) + "…"


def padded(text: str, cells: int) -> str:
    return text + " " * (cells - cell_len(text))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
