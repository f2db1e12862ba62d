"""Finds what to hide in plain text. RE2 never backtracks, and lets other threads run while it searches."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import re2  # type: ignore[import-untyped, unused-ignore]

EMAIL, PHONE, CARD, SECRET = "[email]", "[phone]", "[card]", "[secret]"


class Span(NamedTuple):
    start: int
    end: int
    mask: str


# Scripts without spaces come apart from the others, or an address would take its whole sentence along.
_LETTER, _UNSPACED = r"A-Za-z0-9\x{c0}-\x{1fff}", r"\x{3040}-\x{d7ff}"
_DOMAIN_LABEL = rf"(?:[{_LETTER}-]+|[{_UNSPACED}]+)"
_EMAIL = re2.compile(
    rf"(?:[{_LETTER}_%+-][{_LETTER}_%+.'-]*|[{_UNSPACED}]+)(?:@| ?[\[(]at[\])] ?)"
    rf"{_DOMAIN_LABEL}(?:(?:\.| ?[\[(]dot[\])] ?){_DOMAIN_LABEL})+"
)

# The ids come first only so that the digits inside them are passed over.
_NUMBER = re2.compile(
    r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{32,}|\(?\+?\(?\d(?:[ ./()-]{0,3}\d){6,}"
)
_WRAPPED_CARD = re2.compile(r"\d{4}(?:[\s,_]{1,2}\d{4}){3}")
_DATE_OR_PRICE = re.compile(
    r"(?<![^ (])(?:(?:19|20)\d\d([-/.])[01]?\d\1[0-3]?\d|[0-3]?\d([-/.])[0-3]?\d\2(?:19|20)\d\d"
    r"|\d{1,6}\.\d\d)(?![^ )])"
)
_SHORTEST_PHONE, _SHORTEST_ATTACHED, _SHORTEST_CARD = 7, 10, 13

_TOKEN = re2.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY(?s:.*?)(?:-----END [A-Z ]*-----|$)"
    r"|\b(?:[spr]k[-_]|tk_|gh[opsur]_|github_pat_|glpat-|xox[a-z]-|xapp-|hf_|npm_|pypi-|whsec_|gsk_|xai-"
    r"|AIza|ya29\.|SG\.)[\w.-]{15,}\w"
    r"|\b(?:AKIA|ASIA)[A-Z0-9]{16}|\beyJ[\w-]{8,}\.[\w.-]{8,}|(?i:\bbearer) +[\w.~+/=-]{12,}"
)
_RANDOM = re2.compile(r"[A-Za-z0-9+/_-]{40,}=*")
_CHARACTER_KINDS = [re.compile(kind) for kind in ("[a-z]", "[A-Z]", "[0-9]")]

_SECRET_NAME = (
    r"(?:pass(?:word|wd|phrase|code)|pwd|secret|token|authorization|credentials?|cookie|signature"
    r"|(?:api|access|secret|private|auth|account|license|master|signing|encryption)[_ -]?key"
    r"|security[_ -]?code|(?:\b|_)(?:cvv2?|cvc|pin|otp|pass)"
    r"|passwort|contraseña|senha|пароль|密码|パスワード)"
    r"(?:[_ -]?(?:confirm(?:ation)?|again|repeat|hash|value|code|number|base)|_?\d)?"
)
_NAMES_A_SECRET = re2.compile(rf"(?i){_SECRET_NAME}s?$")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
# A password that no sign introduces is known by a digit in it, as in "I changed my password to hunter2".
_NEAR_PASSWORD = re2.compile(r"(?i)pass(?:word|wd|phrase|code)[^\n\d.?!]{0,40}?[ \t>|]([^\s<>\d]*\d[^\s<]*)")
_SHORTEST_PASSWORD = 4
# In each, the one group is the secret.
_INTRODUCED = [
    re2.compile(
        rf"""(?i)(?:--{_SECRET_NAME} +|<{_SECRET_NAME}>|{_SECRET_NAME}["'*`]*"""
        r"""(?: (?:for|to|on|of|at)(?: [\w.@'-]+){1,3}?)?[ \t]*"""
        r"""(?:[:=]+>?\**|(?: is| was)(?: now)?[: ]|是))\s*"""
        r"""("[^"\n]*"?|'[^'\n]*'?|(?:bearer |basic )?\S+)"""
    ),
    _NEAR_PASSWORD,
    re2.compile(r"(?i)\bcookie: *([\w.-]+=[^\n\"']*)"),
    re2.compile(r"(?i)\b(?:verification|login|2fa|one-time) code(?: is|:)? +(\d{4,})"),
    re2.compile(r"(?i)\b(?:cvv2?|cvc|pin|otp|passcode) +(\d{3,})"),
    re2.compile(r"(?i)[?&](?:key|sig|code|auth)=([^\s&\"']+)"),
    re2.compile(r"://[^\s/:@]*:([^\s/]+)@"),
    re2.compile(r"(?i)\bdata:[\w/+.;=-]*;base64,([\w+/=-]+)"),
]
_LINE_BREAK = re.compile(r"\n\s*+")
_INTRODUCTION = re.compile(r"(?:[:=]\**| is| was)\Z")
_WRAPPED_DIGITS = re.compile(r"\d{4}[ \r]?\n\d{4}")
# Most texts hold nothing to hide, and one pass over them says so.
_SUSPECT = re2.Set.SearchSet()
_ALL = [_EMAIL, _NUMBER, _WRAPPED_CARD, _TOKEN, _RANDOM, *_INTRODUCED]
for _pattern in _ALL:
    _SUSPECT.Add(_pattern.pattern)
# A set that runs out of memory reports no match, which this one tells from a clean text.
_SUSPECT.Add("")
_SUSPECT.Compile()


def names_a_secret(name: str) -> bool:
    """Whether the value of a JSON key or a label of this name is hidden, whatever it looks like."""
    words = _HUMP.sub("_", name).lower()
    # As in "max_tokens", which is a count.
    return not words.endswith("tokens") and any(map(_NAMES_A_SECRET.search, {name, words}))


def unwrapped(text: str) -> str:
    """Joins the lines of a card number, and a secret to its name, for whatever would take lines apart."""
    # Line by line, because one expression over a large text would keep other threads waiting until its end.
    pieces, start = [], 0
    for gap in _LINE_BREAK.finditer(text):
        at = gap.start()
        bare = text[start:at].rstrip(" \t\r")
        joined = _WRAPPED_DIGITS.search(text, max(at - 5, 0), at + 5) or _introduces_a_secret(bare[-80:])
        pieces.append(f"{bare} " if joined else text[start : gap.end()])
        start = gap.end()
    return "".join([*pieces, text[start:]])


def _introduces_a_secret(line: str) -> bool:
    if not (introduction := _INTRODUCTION.search(line)):
        return False
    name = line[: introduction.start()][-40:].rstrip("\"'*` ").encode(errors="replace").decode()
    return names_a_secret(name.removesuffix(" is").removesuffix(" was"))


def spans_in(text: str) -> Iterator[Span]:
    """In no order. They may overlap."""
    present = _SUSPECT.Match(text) or range(len(_ALL))
    for pattern in (each for index, each in enumerate(_ALL) if index in present):
        for match in pattern.finditer(text):
            start, end = match.span(pattern.groups)
            if pattern is _NUMBER:
                mask = _number_mask(text[start:end], text[start - 1 : start])
            elif pattern is _RANDOM:
                mask = SECRET if all(kind.search(text, start, end) for kind in _CHARACTER_KINDS) else None
            elif pattern is _NEAR_PASSWORD:
                mask = SECRET if end - start >= _SHORTEST_PASSWORD else None
            else:
                mask = EMAIL if pattern is _EMAIL else CARD if pattern is _WRAPPED_CARD else SECRET
            if mask:
                yield Span(start, end, mask)


def _number_mask(number: str, before: str) -> str | None:
    """Neither a checksum nor a numbering plan is asked: a mistyped number gives away as much."""
    if number.lower() != number.upper():
        return None
    digits = sum(map(str.isdigit, _DATE_OR_PRICE.sub("", number)))
    # As in the order number "#W2378156".
    attached = number.isdigit() and (before == "#" or (before.isascii() and before.isalpha()))
    if digits < (_SHORTEST_ATTACHED if attached else _SHORTEST_PHONE):
        return None
    return CARD if digits >= _SHORTEST_CARD and "+" not in number else PHONE
