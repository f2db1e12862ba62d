"""Reads through the other ways to spell a character: JSON, URL and HTML escapes, and Unicode look-alikes."""

import html
import re
import unicodedata
from array import array
from bisect import bisect_right

_SPELLING = re.compile(
    # Any number of backslashes, because JSON is often quoted inside JSON.
    r"""\\++(?:u[0-9a-fA-F]{4}|[nrt"/])?|%(?:25)?[2-7][0-9a-fA-F]|&(?:\#[xX]?[0-9a-fA-F]{2,4}|commat|amp|nbsp);"""
    r"|[\xa0\xad\u0660-\u0669\u06f0-\u06f9\u0966-\u096f\u09e6-\u09ef\u0e50-\u0e59\u2000-\u2015\u202a-\u202f"
    r"\u2060-\u2069\u2212\u3000\ufeff\uff01-\uff5e]"
)
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "": "\\"}


class PlainSpelling:
    """A text with each character spelled plainly, and the way back to places in the original."""

    def __init__(self, original: str) -> None:
        # Where each respelled character ends, here and in the original.
        self._ends, self._original_ends = array("q", [0]), array("q", [0])
        self.text = _SPELLING.sub(self._respell, original)

    def original_place(self, place: int) -> int:
        index = bisect_right(self._ends, place) - 1
        return self._original_ends[index] + place - self._ends[index]

    def _respell(self, match: re.Match[str]) -> str:
        plain = _plain(_unescaped(match[0]))
        self._ends.append(self._ends[-1] + match.start() - self._original_ends[-1] + len(plain))
        self._original_ends.append(match.end())
        return plain


def _unescaped(spelling: str) -> str:
    match spelling[0]:
        case "\\":
            code = spelling.lstrip("\\")
            return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPED.get(code, code)
        case "%":
            return chr(int(spelling[-2:], 16))
        case "&":
            return html.unescape(spelling)[:1] or " "
    return spelling


def _plain(character: str) -> str:
    match unicodedata.category(character):
        case "Cf":
            return ""
        case "Cs":
            return "\ufffd"
        case "Nd":
            return str(unicodedata.digit(character))
        case "Pd":
            return "-"
    return "-" if character == "\u2212" else unicodedata.normalize("NFKC", character)[:1]
