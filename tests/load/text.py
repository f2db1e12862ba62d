"""Seeded chat turns that cost a tokenizer, a cipher and a search index about what English does."""

import functools
import itertools
import random
import re
import uuid

from turnkeep.v1.turn_pb2 import ROLE_ASSISTANT, ROLE_USER, Part, Turn
from turnkeep_server.context.tokens import DEFAULT_ENCODING, encoding

_COMMON = "the to and a of I you it is that in for with on this we be have can your not are as was"
_ENDINGS = (".", ".", ".", ".", "?", "!", ".\n\n")


@functools.cache
def _vocabulary() -> tuple[list[str], list[float]]:
    """Words by falling frequency, and their running weights under Zipf's law."""
    decode = encoding(DEFAULT_ENCODING).decode_single_token_bytes
    tokens = (decode(rank) for rank in range(60_000))
    words = [token[1:].decode() for token in tokens if re.fullmatch(rb" [a-z]{5,}", token)]
    # Names, numbers and accents take several tokens each, which is the tokenizer's slow path.
    chance = random.Random(0)
    for place in range(200, len(words), 12):
        name = (words[place][:4] + chance.choice(words)[-3:]).title()
        words[place] = chance.choice([name, name + "’s", name + "é", str(chance.randrange(100_000))])
    words = _COMMON.split() + words
    return words, list(itertools.accumulate(1 / (rank + 2) for rank in range(len(words))))


class Writer:
    """The same seed gives the same turns. A turn averages about 55 tokens at `scale` 1."""

    def __init__(self, seed: int | str, scale: int = 1) -> None:
        self._chance = random.Random(seed)
        self._scale = scale

    def sentence(self) -> str:
        vocabulary, weights = _vocabulary()
        words = self._chance.choices(vocabulary, cum_weights=weights, k=self._chance.randint(5, 19))
        words[0] = words[0].capitalize()
        if len(words) > 12:
            words[len(words) // 2] += ","
        return " ".join(words) + self._chance.choice(_ENDINGS)

    def text(self, position: int) -> str:
        """A question at even positions of a conversation, and a longer reply at odd ones."""
        sentences = self._chance.randint(2, 8) if position % 2 else self._chance.randint(1, 3)
        return " ".join(self.sentence() for _ in range(sentences * self._scale)).rstrip()

    def turn(self, position: int) -> Turn:
        return Turn(
            id=uuid.UUID(int=self._chance.getrandbits(128)).hex,
            role=ROLE_ASSISTANT if position % 2 else ROLE_USER,
            parts=[Part(text=self.text(position))],
        )

    def turns(self, count: int) -> list[Turn]:
        return [self.turn(position) for position in range(count)]
