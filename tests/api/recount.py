"""Token counts that owe nothing to the server's code: tiktoken's own o200k_base, and the documented rule."""

import base64
import functools
import gzip
import hashlib
from unittest import mock

import tiktoken
from tiktoken_ext import openai_public

from tests.harness import ROOT


def _shipped_ranks(_url, expected_hash):
    table = gzip.decompress(
        (ROOT / "server/turnkeep_server/context/ranks/o200k_base.tiktoken.gz").read_bytes()
    )
    assert hashlib.sha256(table).hexdigest() == expected_hash
    return {base64.b64decode(token): int(rank) for token, rank in map(bytes.split, table.splitlines())}


@functools.cache
def _encoding():
    with mock.patch.object(openai_public, "load_tiktoken_bpe", _shipped_ranks):
        return tiktoken.Encoding(**openai_public.o200k_base())


@functools.cache
def text_tokens(text):
    return len(_encoding().encode_ordinary(text))


def _part_tokens(part):
    kind = part.WhichOneof("kind")
    if kind == "text":
        return text_tokens(part.text)
    if kind == "tool_call":
        return text_tokens(part.tool_call.name) + text_tokens(part.tool_call.arguments)
    if kind == "tool_result":
        return text_tokens(part.tool_result.name) + sum(map(_part_tokens, part.tool_result.parts))
    assert kind == "media"
    return part.media.token_count if part.media.HasField("token_count") else 1600


def turn_tokens(turn):
    return 4 + text_tokens(turn.name) + sum(map(_part_tokens, turn.parts))


def context_tokens(context):
    return 3 + sum(map(turn_tokens, context.turns))
