"""Masks one text. JSON stays JSON, at any depth of quoting, and keeps its layout."""

import json
import re

from turnkeep_server.formats.json_text import dump_text
from turnkeep_server.masking.patterns import SECRET, Span, names_a_secret, spans_in
from turnkeep_server.masking.spellings import PlainSpelling

_JSON_START = re.compile(r'\s*+[\[{"]')
_JSON_TOKEN = re.compile(r'("(?:[^"\\]++|\\.)*+")(\s*+:)?|-?\d[\d.eE+-]*+|([\[{])|([\]}])')
_SURROGATE = re.compile("[\ud800-\udfff]")
# Where providers put a file's bytes.
_FILE_KEYS = frozenset(("data", "file_data"))
# Headers, forms and variables are often listed as {"name": "password", "value": ...}.
_NAMING_KEYS = frozenset(("name", "key", "field", "label"))
_BASE64 = re.compile(r"(?![a-z_]*+$)[\w+/-]{8,}+={0,2}", re.ASCII)
# As in "pin:1", the shortest text that holds anything to hide.
_SHORTEST = 5


def masked(text: str, name: str = "") -> str:
    """`name` is the key or label that the text is the value of."""
    if name and text and names_a_secret(name):
        return SECRET
    if len(text) < _SHORTEST:
        return text
    return _masked_json(text) if _is_json(text) else _masked_prose(text)


def _is_json(text: str) -> bool:
    if not _JSON_START.match(text):
        return False
    try:
        json.loads(text, parse_int=len, strict=False)
    except (ValueError, RecursionError):
        return False
    return True


def _masked_json(text: str) -> str:
    """Goes through the text, not a parsed value, which would have lost all but one of a repeated key."""
    key, secret, named = "", False, False
    # For each open array or object: whether it is a secret, and so is all that is inside it.
    within = [False]
    keys: dict[str, tuple[str, bool]] = {}

    def replace(match: re.Match[str]) -> str:
        nonlocal key, secret, named
        if match[3]:
            within.append(secret)
            return match[0]
        if match[4]:
            secret, named = within.pop(), False
            return match[0]
        value = _SURROGATE.sub("\ufffd", json.loads(match[1], strict=False)) if match[1] else match[0]
        if match[2]:
            key = value
            if key not in keys:
                keys[key] = masked(key), names_a_secret(key)
            shown, secret = keys[key]
            secret = secret or within[-1] or (named and key.lower() == "value")
        elif value and (secret or (key in _FILE_KEYS and _BASE64.fullmatch(value))):
            shown = SECRET
        else:
            named = named or (key.lower() in _NAMING_KEYS and names_a_secret(value))
            shown = masked(value)
        return match[0] if shown == value else dump_text(shown) + (match[2] or "")

    return _JSON_TOKEN.sub(replace, text)


def _masked_prose(text: str) -> str:
    # Both readings count: what looks like an escape may be part of a password.
    spans = list(spans_in(text))
    plain = PlainSpelling(text)
    if plain.text != text:
        place = plain.original_place
        spans += [Span(place(start), place(end), mask) for start, end, mask in spans_in(plain.text)]
    pieces: list[str] = []
    reached = 0
    for start, end, mask in sorted(spans, key=lambda span: (span.start, -span.end)):
        if start >= reached:
            pieces += text[reached:start], mask
        reached = max(reached, end)
    return "".join((*pieces, text[reached:]))
