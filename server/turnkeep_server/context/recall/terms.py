"""Text as the terms that search compares. Nothing is cached, so erased words leave memory."""

import math
import re
import unicodedata

import Stemmer  # type: ignore[import-not-found]

QUERY_CHARACTERS = 4096
# BM25: how soon repeats of a term stop counting, and how much a long text dilutes it.
SATURATION = 1.2
DILUTION = 0.5

# Scripts that put no space between words, and Korean, whose particles stick to them.
_HAN = "\u3400-\u9fff\U00020000-\U000323af"
_UNSPACED = f"{_HAN}\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc\uac00-\ud7a3"
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
# One of these can be a word by itself.
_SYLLABLE = re.compile(f"[{_HAN}\uac00-\ud7a3]")
# `\w` leaves out the vowel signs of Indic scripts.
_WORD = re.compile(r"(?:[^\W_]|[\u0900-\u0963\u0966-\u0dff]){1,64}")
_ASCII_WORD = re.compile(r"[a-z0-9]{1,64}")
# Accents, and the vowel points of Hebrew and Arabic: people often leave them out.
_ACCENT = re.compile("[\u0300-\u036f\u05b0-\u05bd\u064b-\u0652]")

_STOP_WORDS = """
    a about after again all also am an and any are as at be because been before being both but by can could
    d did didn do does doesn doing don during each for from had has have having he her here hers him his how
    i if in into is isn it its just ll m me more most my no nor not of off on once only or other our out over
    own re s same she should so some such t than that the their them then there these they this those through
    to too under until up us ve very was wasn we were what when where which while who whom whose why will
    with would you your yours
"""
_STOPS = frozenset(_STOP_WORDS.split())

# A stemmer only strips endings, and "What did she buy?" is answered by "I bought".
_IRREGULAR_FORMS = """
    became:become began:begin begun:begin bought:buy broke:break broken:break brought:bring built:build
    came:come caught:catch children:child chose:choose chosen:choose drank:drink drawn:draw drew:draw
    driven:drive drove:drive ate:eat eaten:eat feet:foot fell:fall felt:feel flew:fly flown:fly
    forgot:forget forgotten:forget fought:fight found:find gave:give given:give gone:go got:get gotten:get
    grew:grow grown:grow heard:hear held:hold kept:keep knew:know known:know led:lead left:leave lent:lend
    lost:lose made:make meant:mean men:man met:meet paid:pay ran:run rode:ride said:say sang:sing sat:sit
    saw:see seen:see sent:send shot:shoot slept:sleep sold:sell spent:spend spoke:speak spoken:speak
    stole:steal stolen:steal stood:stand swam:swim taken:take taught:teach thought:think threw:throw
    told:tell took:take went:go women:woman won:win wore:wear written:write wrote:write
"""
_BASE_FORMS = dict(pair.split(":") for pair in _IRREGULAR_FORMS.split())


def _words(text: str) -> list[str]:
    """Folded words. Unspaced text gives its overlapping pairs of characters, and its syllables."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    text = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text))).casefold()
    found = _WORD.findall(_UNSPACED_RUN.sub(" ", text))
    for run in _UNSPACED_RUN.findall(text):
        found += map(str.__add__, run, run[1:])
    return found + _SYLLABLE.findall(text)


def terms_of(text: str) -> list[str]:
    kept = [_BASE_FORMS.get(word, word) for word in _words(text) if word not in _STOPS]
    # A stemmer must not be shared between threads, and making one is cheap.
    found: list[str] = Stemmer.Stemmer("english", 0).stemWords(kept)
    return found


def query_terms(query: str) -> list[str]:
    """Each term once, in the query's order."""
    return list(dict.fromkeys(terms_of(ends(query, QUERY_CHARACTERS))))


def ends(text: str, characters: int) -> str:
    """A long text's start and end, where people say what it is and what they want."""
    return text if len(text) <= characters else f"{text[: characters // 2]}\n{text[1 - characters // 2 :]}"


def rarity(holders: int, total: int) -> float:
    """BM25's weight for a term that `holders` of `total` texts have."""
    return math.log((total + 1) / (holders + 0.5))
