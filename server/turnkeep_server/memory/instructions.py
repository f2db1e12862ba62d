"""Counts a request's `instructions`, which callers resend unchanged with every call."""

import asyncio

from turnkeep.v1.turn_pb2 import Role, Source
from turnkeep_server.context.groups import Group
from turnkeep_server.context.tokens import TURN_OVERHEAD, count_text
from turnkeep_server.errors import InvalidArgument
from turnkeep_server.idle_cache import IdleCache
from turnkeep_server.memory.turn_checks import MAX_TURN_BYTES

_INLINE_CHARACTERS = 8 << 10


class _Counted:
    def __init__(self, text: str, encoding: str) -> None:
        tokens = TURN_OVERHEAD + count_text(text, encoding)
        self.group = Group.of_text(Role.ROLE_SYSTEM, Source.SOURCE_INSTRUCTIONS, text, tokens)
        # The text is also the key, and is copied when it is rendered.
        self.nbytes = 3 * self.group.nbytes


def check_instructions(text: str, field: str) -> None:
    if len(text) > MAX_TURN_BYTES // 4 and len(text.encode()) > MAX_TURN_BYTES:
        raise InvalidArgument(f"{field}.instructions", "is over the limit of 16 MiB")


async def instructions_turn(cache: IdleCache, tenant: str, text: str, encoding: str) -> Group:
    key = (_Counted, tenant, encoding, text)
    counted: _Counted | None = cache.get(key)
    if counted is None:
        inline = len(text) <= _INLINE_CHARACTERS
        counted = _Counted(text, encoding) if inline else await asyncio.to_thread(_Counted, text, encoding)
        cache.put(key, counted)
    return counted.group
