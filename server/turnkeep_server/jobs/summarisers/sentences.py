"""Splitting text into sentences, and judging which are worth keeping, in any script."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain

import numpy as np
import re2  # type: ignore[import-untyped, unused-ignore]

from turnkeep_server.context.quoting import MONTHS

_MAX_SENTENCE = 300
# A long run of blanks is matched in pieces, so that other threads get their turns while it is skipped.
_SENTENCE = re.compile(
    rf"""\s{{64,4096}} | (?:\d\d?\.[ ])? \S (?:
        .{{0,{_MAX_SENTENCE}}}? (?:
            [.!?] (?<!\b[A-Z]\.) (?<!\b(?:Dr|Mr|Ms|St)\.) (?<!\bMrs\.) (?<!\.[a-z]\.) ["'”’)]? (?=\s)
            | [。！？।؟۔።] | $
        )
        | .{{0,{_MAX_SENTENCE}}} (?=\s) | .{{0,{_MAX_SENTENCE}}}
    )""",
    re.VERBOSE | re.MULTILINE,
)

# A capital inside a sentence, but not the name in "Thanks, Ana!".
_NAME = re.compile(r"(?<=[^\W\d_] )[A-ZÀ-ÞΑ-ΩА-Я][^\W\d_]+|[\"“「『《]\w|\w@\w")

# One pass over a sentence says which of these signs it has.
_SIGNS = re2.Set.SearchSet()


def _sign(pattern: str) -> int:
    # RE2's own word boundary knows only ASCII.
    number: int = _SIGNS.Add(pattern.replace(r"\b", r"(?:^|$|[^\pL\pN_])"))
    return number


_NUMBER = _sign(
    r"(?i)\p{Nd}|\b(?:two|three|four|five|six|seven|eight|nine|ten|twelve|twenty|hundred|thousand)\b"
    r"|[一二三四五六七八九十百千两][月日号点年岁歳円元]"
)
_DATE = _sign(rf"\b(?:{'|'.join(MONTHS)}|[A-Z][a-z]{{2,5}}day)\b")
_COMMITMENT = _sign(
    r"(?i)\b(?:decid|decision|agreed|deadline|must\b|please\b|remember that|don't forget|prefer|allerg|cancel"
    r"|confirmed|approved|moved|changed|instead|named?\b|called\b|favou?rite|(?:i|we) (?:need|want|chose)\b"
    r"|let's (?:use|go with)|never\b|do not\b|por favor|bitte\b|beschlossen|décid|решил|пожалуйста)"
    r"|决定|必须|请|需要|截止|改[到为成]|我叫|过敏|決め|決定|ください|締め?切|결정|주세요|마감"
)
_OWN = _sign(r"(?i)\b(?:i|my|we|our)\b|我|私|저는|제가")
_YOURS = _sign(r"(?i)\byour?\b|[你您]")
_MACHINE_TEXT = _sign(r'":|[{}]|[A-Za-z0-9+/]{40}')
_SIGNS.Compile()

# A tokenizer numbers its tokens from the commonest, so it is a table of word frequencies for every
# language. Below the first number a token says nothing; above the second, all are alike.
_COMMON, _RARE = 2000, 40_000
# A token that more sentences than this have is boilerplate, and they share its worth.
_ECHOES = 3
# Outside English nearly every token is rare, and sheer length must not outweigh a name or a decision.
_MAX_INFORMATION = 20


def split(text: str) -> Iterator[str]:
    """A sentence that is too long comes in parts. Bare punctuation is no sentence."""
    return (match[0].strip() for match in _SENTENCE.finditer(text) if any(map(str.isalnum, match[0])))


def worths(sentences: Sequence[str], tokens: Sequence[Sequence[int]]) -> list[float]:
    """How much each sentence says. Age plays no part, so an old fact yields only to a better one."""
    every = np.fromiter(chain.from_iterable(tokens), np.int64)
    places = np.repeat(np.arange(len(tokens)), np.fromiter(map(len, tokens), np.int64))
    # Each rare token once for each sentence that has it.
    places, rare = np.divmod(np.unique((places << 32 | every)[every > _COMMON]), 1 << 32)
    _, which, holders = np.unique(rare, return_inverse=True, return_counts=True)
    total = partial(np.bincount, places, minlength=len(tokens))
    information = total(np.log(np.minimum(rare, _RARE) / _COMMON))
    originality = (total(np.minimum(1, _ECHOES / holders[which])) + 0.1) / (total() + 0.1)
    result: list[float] = (originality * list(map(_weigh, sentences, information.tolist()))).tolist()
    return result


def _weigh(sentence: str, information: float) -> float:
    signs = _SIGNS.Match(sentence) or ()
    marks = min(len(_NAME.findall(sentence)), 3) + (_NUMBER in signs) + (_DATE in signs)
    commits = _COMMITMENT in signs
    worth = min(information, _MAX_INFORMATION) + 5 * (marks + commits) + 10 * (commits and marks > 0)
    if _OWN in signs:
        worth *= 1.5
    # Questions and remarks about the listener mostly echo what the listener said.
    if not commits and (sentence.endswith(("?", "？", "؟")) or _YOURS in signs):
        worth /= 2
    return worth / 3 if _MACHINE_TEXT in signs else worth
