"""What text and turns cost."""

import base64
import functools
import gzip
import re
from collections.abc import Iterable, Iterator
from importlib import resources

import tiktoken

from turnkeep.v1.turn_pb2 import Part, Turn
from turnkeep_server.formats.media import MEDIA_TOKENS

DEFAULT_ENCODING = "o200k_base"
TURN_OVERHEAD = 4
CONTEXT_OVERHEAD = 3

# An encoding is a rank table plus the expression that splits text into words. tiktoken offers these
# only together with a download of the table.
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_CLITIC = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
WORD_PATTERNS = {
    "o200k_base": (
        rf"{_LEAD}{_UPPER}*{_LOWER}+{_CLITIC}|{_LEAD}{_UPPER}+{_LOWER}*{_CLITIC}|"
        r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    ),
    "cl100k_base": (
        rf"'(?i:[sdmt]|ll|ve|re)|{_LEAD}+"
        r"\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
    ),
}

# tiktoken overflows its stack on a very long run of one kind of character.
_SLICE = 16_384
# A space between two visible characters starts a word in both encodings, so a cut there costs nothing.
_LAST_WORD_START = re.compile(r".*\S(?= \S)", re.DOTALL)


def rank_table(name: str) -> bytes:
    return gzip.decompress((resources.files(__package__) / "ranks" / f"{name}.tiktoken.gz").read_bytes())


@functools.cache
def encoding(name: str) -> tiktoken.Encoding:
    lines = map(bytes.split, rank_table(name).splitlines())
    ranks = {base64.b64decode(token): int(rank) for token, rank in lines}
    loaded = tiktoken.Encoding(name, pat_str=WORD_PATTERNS[name], mergeable_ranks=ranks, special_tokens={})
    # The tokenizer has made its own copy, and this one is 25 MB.
    ranks.clear()
    return loaded


def count_text(text: str, name: str = DEFAULT_ENCODING) -> int:
    encode = encoding(name).encode_ordinary
    if len(text) <= _SLICE:
        return len(encode(text))
    return sum(len(encode(piece)) for piece in _slices(text))


def count_turn(turn: Turn, name: str = DEFAULT_ENCODING) -> int:
    speaker = turn.name
    return TURN_OVERHEAD + (count_text(speaker, name) if speaker else 0) + count_parts(turn.parts[:], name)


def count_parts(parts: Iterable[Part], name: str = DEFAULT_ENCODING) -> int:
    total = 0
    for part in parts:
        match part.WhichOneof("kind"):
            case "text":
                total += count_text(part.text, name)
            case "tool_call":
                total += count_text(part.tool_call.name, name) + count_text(part.tool_call.arguments, name)
            case "tool_result":
                total += count_text(part.tool_result.name, name) + count_parts(part.tool_result.parts, name)
            case "reasoning":
                total += count_text(part.reasoning.text, name)
            case "media":
                total += part.media.token_count if part.media.HasField("token_count") else MEDIA_TOKENS
            case "opaque":
                opaque = part.opaque
                total += (
                    opaque.token_count if opaque.HasField("token_count") else count_text(opaque.json, name)
                )
    return total


def _slices(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = start + _SLICE
        if end < len(text) and (word := _LAST_WORD_START.match(text, end - 1024, end)):
            end = word.end()
        yield text[start:end]
        start = end
