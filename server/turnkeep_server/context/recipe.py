"""`ContextOptions`, checked and resolved into what building a context needs."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from turnkeep.v1.context_pb2 import TRIM_FILL, ContextOptions, Trim
from turnkeep.v1.turn_pb2 import FORMAT_ANTHROPIC, FORMAT_GEMINI, FORMAT_OPENAI_CHAT, Format
from turnkeep_server.context.estimates import ESTIMATES
from turnkeep_server.context.groups import Group
from turnkeep_server.context.tokens import CONTEXT_OVERHEAD, DEFAULT_ENCODING, WORD_PATTERNS
from turnkeep_server.errors import InvalidArgument

DEFAULT_BUDGET = 8000
MAX_BUDGET = 2_000_000
MAX_QUERY_BYTES = 64 << 10
# No provider caches a shorter prompt.
_SMALLEST_STABLE_BUDGET = 1024
_FORMATS = frozenset(Format.values())
_TRIMS = frozenset(Trim.values())
_FORMAT_TOKENIZERS: dict[int, str] = {FORMAT_ANTHROPIC: "anthropic", FORMAT_GEMINI: "gemini"}


class Recipe(NamedTuple):
    """Sizes are in the encoding's own tokens; `reported` converts them to the caller's."""

    room: int
    recall_tokens: int
    stable: bool
    format: Format
    query: str
    encoding: str
    per_name: int
    factor: float
    overhead: int
    # Whether the counts made at append hold.
    as_stored: bool

    def costs(self, groups: Sequence[Group]) -> list[int]:
        if self.as_stored:
            return [group.tokens for group in groups]
        return [group.cost(self.encoding, self.per_name) for group in groups]

    def cost(self, group: Group | None) -> int:
        if group is None:
            return 0
        return group.tokens if self.as_stored else group.cost(self.encoding, self.per_name)

    def reported(self, tokens: int) -> int:
        return min(math.ceil((tokens + CONTEXT_OVERHEAD) * self.factor) + self.overhead, 2**31 - 1)


def checked_recipe(options: ContextOptions, field: str) -> Recipe:
    budget = options.token_budget if options.HasField("token_budget") else DEFAULT_BUDGET
    reserve, recall, format, query = (
        options.reserve_tokens,
        options.recall_tokens,
        options.format,
        options.query,
    )
    if not 1 <= budget <= MAX_BUDGET:
        raise InvalidArgument(f"{field}.token_budget", f"is {budget}; it must be from 1 to {MAX_BUDGET:,}")
    if not 0 <= reserve < budget:
        raise InvalidArgument(
            f"{field}.reserve_tokens", f"is {reserve}; it must be from 0 to below the budget, {budget}"
        )
    if not 0 <= recall <= budget:
        raise InvalidArgument(
            f"{field}.recall_tokens", f"is {recall}; it must be from 0 to the budget, {budget}"
        )
    if format not in _FORMATS:
        raise InvalidArgument(f"{field}.format", f"is {format}, which this server does not know")
    if options.trim not in _TRIMS:
        raise InvalidArgument(f"{field}.trim", f"is {options.trim}, which this server does not know")
    if query and (size := len(query.encode())) > MAX_QUERY_BYTES:
        raise InvalidArgument(f"{field}.query", f"is {size} bytes; the limit is 64 KiB")

    tokenizer = options.tokenizer or _FORMAT_TOKENIZERS.get(format, DEFAULT_ENCODING)
    if tokenizer in WORD_PATTERNS:
        encoding, factor, overhead = tokenizer, 1.0, 0
    elif tokenizer in ESTIMATES:
        encoding, factor, overhead = (
            DEFAULT_ENCODING,
            ESTIMATES[tokenizer].factor,
            ESTIMATES[tokenizer].overhead,
        )
    else:
        raise InvalidArgument(
            f"{field}.tokenizer", f"must be one of {', '.join([*WORD_PATTERNS, *ESTIMATES])}"
        )
    if options.HasField("token_multiplier"):
        factor = options.token_multiplier
        if not 0.25 <= factor <= 8:
            raise InvalidArgument(f"{field}.token_multiplier", f"is {factor}; it must be from 0.25 to 8")

    per_name = int(format == FORMAT_OPENAI_CHAT)
    available = budget - reserve - overhead
    room = int(available / factor)
    # Division and multiplication can round differently.
    room -= math.ceil(room * factor) > available
    return Recipe(
        room - CONTEXT_OVERHEAD,
        int(recall / factor),
        options.trim != TRIM_FILL and budget >= _SMALLEST_STABLE_BUDGET,
        format,
        query,
        encoding,
        per_name,
        factor,
        overhead,
        encoding == DEFAULT_ENCODING and not per_name,
    )
