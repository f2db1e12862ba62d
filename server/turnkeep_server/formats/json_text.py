"""Reading and writing providers' JSON.

The standard library's codec is used because it keeps large integers and halves of surrogate pairs, which
providers emit and the faster codecs refuse.
"""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

from turnkeep_server.pacing import PACED

Json = dict[str, Any]

MAX_DEPTH = 128
MAX_ENTRIES = 4096

_STRING_SLICE, _LIST_SLICE = 1 << 18, 256
_SURROGATE = re.compile("[\ud800-\udfff]")
_TOO_DEEP = f"is nested more than {MAX_DEPTH} deep"


class Malformed(Exception):
    """What is wrong with some JSON. It names keys from the providers' schemas, and never a value."""


def _finite(literal: str) -> float:
    if not math.isfinite(number := float(literal)):
        raise ValueError
    return number


_decode = json.JSONDecoder(parse_float=_finite, parse_constant=_finite).decode
# Each call of a hook lets other threads run, which the decoder would not do before its end.
_decode_paced = json.JSONDecoder(
    parse_float=_finite, parse_constant=_finite, object_hook=lambda value: value
).decode
_encode_whole = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def _encode(value: object) -> str:
    return "".join(_pieces(value)) if PACED.get() else _encode_whole(value)


def _pieces(value: object) -> Iterator[str]:
    """The encoding, with long strings and lists cut into slices."""
    if isinstance(value, str) and len(value) > _STRING_SLICE:
        yield '"'
        for start in range(0, len(value), _STRING_SLICE):
            yield _encode_whole(value[start : start + _STRING_SLICE])[1:-1]
        yield '"'
    elif isinstance(value, list) and len(value) > _LIST_SLICE:
        for start in range(0, len(value), _LIST_SLICE):
            yield ("," if start else "[") + _encode_whole(value[start : start + _LIST_SLICE])[1:-1]
        yield "]"
    elif isinstance(value, list) and value:
        for index, item in enumerate(value):
            yield "," if index else "["
            yield from _pieces(item)
        yield "]"
    elif isinstance(value, dict) and value:
        for index, (name, item) in enumerate(value.items()):
            yield f"{',' if index else '{'}{_encode_whole(name)}:"
            yield from _pieces(item)
        yield "}"
    else:
        yield _encode_whole(value)


def parse(text: str) -> Json:
    try:
        value = _decode_paced(text) if PACED.get() else _decode(text)
    except json.JSONDecodeError as error:
        raise Malformed(f"is not valid JSON (at character {error.pos})") from None
    except ValueError:
        raise Malformed("holds NaN, an infinity or a number too large to represent") from None
    except RecursionError:
        raise Malformed(_TOO_DEEP) from None
    if not isinstance(value, dict):
        raise Malformed("must be a JSON object: one message or item")
    if text.count("{") + text.count("[") > MAX_DEPTH:
        _check_depth(value)
    return value


def _check_depth(value: Json) -> None:
    level: list[Any] = [value]
    for _ in range(MAX_DEPTH):
        level = [
            child
            for node in level
            for child in (node.values() if type(node) is dict else node)
            if type(child) in (dict, list)
        ]
    if level:
        raise Malformed(_TOO_DEEP)


def dump(value: object) -> bytes:
    # Python escapes half of a surrogate pair exactly as JSON does.
    return _encode(value).encode("utf-8", "backslashreplace")


def dump_text(value: object) -> str:
    """JSON for the neutral view."""
    return _well_formed(_encode(value))


def _well_formed(text: str) -> str:
    if text.isascii():
        return text
    slices = (text[start : start + _STRING_SLICE] for start in range(0, len(text), _STRING_SLICE))
    return "".join([_SURROGATE.sub("\ufffd", each) for each in slices])


def string(holder: Json, key: str, *, required: bool = False) -> str:
    """A field as text that protobuf can hold. Null and absent read as empty."""
    value = holder.get(key)
    if not isinstance(value, str | None):
        raise Malformed(f"has a `{key}` that is not a string")
    if required and not value:
        raise Malformed(f"lacks a `{key}`")
    return _well_formed(value or "")


def member(holder: Json, key: str) -> Json:
    value = holder.get(key)
    if not isinstance(value, dict):
        raise Malformed(f"needs an object as `{key}`")
    return value


def objects(holder: Json, key: str, limit: float = MAX_ENTRIES) -> list[Json]:
    """A field that lists objects. Null and absent read as empty."""
    value = holder.get(key)
    if value is None:
        return []
    if isinstance(value, list) and len(value) > limit:
        raise Malformed(f"has {len(value)} entries in `{key}`; the limit is {limit}")
    if not isinstance(value, list) or not all(isinstance(entry, dict) for entry in value):
        raise Malformed(f"has a `{key}` that is not a list of objects")
    return value


def blocks(holder: Json, key: str, text_type: str = "text") -> list[Json]:
    """A field that is a list of blocks, or a string standing for one text block."""
    value = holder.get(key)
    return [{"type": text_type, "text": value}] if isinstance(value, str) else objects(holder, key)
