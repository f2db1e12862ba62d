"""Reads the JSON values of a file one at a time, each with the line that it starts on."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from turnkeep_server.formats.json_text import _finite

MAX_CHARACTERS = 256 << 20
_CHUNK = 1 << 20
_DECODER = json.JSONDecoder(parse_float=_finite, parse_constant=_finite)
# What the `surrogateescape` handler leaves in place of a byte that is not UTF-8.
_BAD_BYTE = re.compile("[\udc80-\udcff]")
_NOT_UTF8 = "this is not UTF-8 text; save the file as UTF-8"
_TOO_LONG = "this holds more than 256 MiB; split the conversation"
_SPACE = re.compile(r"\s*")
_COMMA = re.compile(r"\s*,?\s*")


class Problem(NamedTuple):
    """Why something in a file is left out. It never quotes the file."""

    line: int
    message: str


class Value(NamedTuple):
    line: int
    json: Any


def read_values(path: Path, advance: Callable[[int], None]) -> Iterator[Value | Problem]:
    """Takes JSON Lines, an array, or indented values. `advance` is told how many characters were read."""
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        number, text = 1, file.readline(_CHUNK)
        while text.isspace():
            number, text = number + 1, file.readline(_CHUNK)
        if not text:
            yield Problem(1, "the file is empty; did whatever wrote it fail?")
        elif "\0" in text[:8]:
            yield Problem(number, _NOT_UTF8)
        elif text.lstrip().startswith("[") or text.strip() == "{":
            yield from _Document(file, number, text, advance).values()
        else:
            if not text.endswith("\n"):
                text += file.readline(MAX_CHARACTERS)
            while text:
                advance(len(text))
                if len(text) >= MAX_CHARACTERS:
                    yield Problem(number, _TOO_LONG)
                    while text and not text.endswith("\n"):
                        text = file.readline(_CHUNK)
                elif not text.isspace():
                    yield _line(number, text)
                number, text = number + 1, file.readline(MAX_CHARACTERS)


def _line(number: int, text: str) -> Value | Problem:
    if not text.isascii() and _BAD_BYTE.search(text):
        return Problem(number, _NOT_UTF8)
    try:
        # Files that were joined keep each one's byte-order mark.
        return Value(number, _DECODER.decode(text.removeprefix("\ufeff").rstrip()))
    except (ValueError, RecursionError) as error:
        return Problem(number, _described(error))


def _described(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"this is not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}"
    if isinstance(error, RecursionError):
        return "this is nested too deeply"
    return "this holds NaN, an infinity or a number too large to represent"


class _Document:
    """Values that span lines. After a fault nothing says where the next one starts, so reading ends."""

    def __init__(self, file: TextIO, line: int, text: str, advance: Callable[[int], None]) -> None:
        self._file = file
        self._advance = advance
        self._line, self._text, self._at = line, text, 0

    def values(self) -> Iterator[Value | Problem]:
        in_array = False
        while mark := self._skip(_COMMA if in_array else _SPACE):
            if mark == ("]" if in_array else "["):
                in_array = not in_array
                self._move_to(self._at + 1)
                continue
            yield (value := self._value())
            if isinstance(value, Problem):
                return
        if in_array:
            yield Problem(self._line, "the file ends before its array does; is it cut short?")

    def _value(self) -> Value | Problem:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                cut = error.pos > len(self._text) - 16 or error.msg.startswith("Unterminated")
                if cut and len(self._text) - self._at >= MAX_CHARACTERS:
                    return Problem(self._line, _TOO_LONG)
                if not (cut and self._read_more()):
                    self._move_to(error.pos)
                    return Problem(self._line, f"this is not valid JSON: {error.msg.removesuffix(' at')}")
            except (ValueError, RecursionError) as error:
                return Problem(self._line, _described(error))
            else:
                line, bad = self._line, _BAD_BYTE.search(self._text, self._at, end)
                self._move_to(bad.start() if bad else end)
                return Problem(self._line, _NOT_UTF8) if bad else Value(line, value)

    def _skip(self, gap: re.Pattern[str]) -> str:
        """Returns the next character, if there is one."""
        while True:
            match = gap.match(self._text, self._at)
            assert match is not None
            self._move_to(match.end())
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def _move_to(self, end: int) -> None:
        self._line += self._text.count("\n", self._at, end)
        self._advance(end - self._at)
        self._at = end

    def _read_more(self) -> bool:
        # Doubling keeps the time linear, although a long value is parsed again from its start.
        if more := self._file.read(max(_CHUNK, len(self._text) - self._at)):
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)
