"""The summariser that needs no model: it keeps the sentences that say most for their length.

A summary reads `8 May 2023 | Ana: A sentence. | Bo: Another.`, which is all the state that there is.
"""

import asyncio
import itertools
import re
from collections.abc import Iterator, Sequence

from turnkeep.v1.turn_pb2 import Turn
from turnkeep_server.context.quoting import MONTHS, escape
from turnkeep_server.context.tokens import DEFAULT_ENCODING, count_text, encoding
from turnkeep_server.jobs.summarisers import sentences
from turnkeep_server.jobs.summarisers.material import MAX_SPEAKER, Passage, passages, summary_cost
from turnkeep_server.masking import unwrapped

_SEPARATOR = " | "
_DATE = re.compile(rf"\d\d? (?:{'|'.join(MONTHS)}) \d{{1,4}}")
_LABELLED = re.compile(rf"([^:]{{1,{MAX_SPEAKER}}}): (.+)")
# Marks what came from a caller's or a model's summary.
_EARLIER = "summary"
# Someone has already judged a summary's sentences worth keeping. A model can explain a thing again, and a
# tool can be called again, but only the user knows what the user said.
_SPEAKER_WEIGHTS = {_EARLIER: 2, "assistant": 0.5, "tool": 0.5}
_PIECE_SENTENCES = 500
# Kept for the newest sentences, so that a summary full of good old ones still moves.
_NEW_SHARE = 0.15
_ONE_SENTENCE = 40
# Added to a sentence's length when ranking, or a one-word exclamation would beat any fact.
_FIXED_COST = 10


class ExtractiveSummariser:
    window = 8000

    async def summarise(self, previous: str, turns: Sequence[Turn], tokens: int) -> str:
        # tiktoken lets go of the GIL for each sentence, so the event loop never waits long for it.
        kept = await asyncio.to_thread(list, _read(previous))
        new = (sentence for passage in passages(turns) for sentence in _sentences(passage))
        while True:
            piece = await asyncio.to_thread(list, itertools.islice(new, _PIECE_SENTENCES))
            kept = await asyncio.to_thread(_select, kept, piece, tokens)
            if len(piece) < _PIECE_SENTENCES:
                return _write(kept)

    async def aclose(self) -> None:
        """Nothing is held open."""


def _sentences(passage: Passage) -> Iterator[Passage]:
    # With no bar left in it, a sentence cannot start an entry in someone else's name.
    speaker = passage.speaker.replace("|", "¦")
    # What is masked in a turn must still be recognised in its summary.
    for sentence in sentences.split(unwrapped(passage.text)):
        yield Passage(passage.date, speaker, sentence.replace("|", "¦").encode(errors="replace").decode())


def _read(summary: str) -> Iterator[Passage]:
    date = ""
    for entry in summary.split(_SEPARATOR):
        if _DATE.fullmatch(entry):
            date = entry
        elif _SEPARATOR in summary and (labelled := _LABELLED.fullmatch(entry)):
            yield from _sentences(Passage(date, labelled[1], labelled[2]))
        else:
            yield from _sentences(Passage(date, _EARLIER, entry))


def _write(kept: Sequence[Passage]) -> str:
    entries = []
    for date, group in itertools.groupby(kept, lambda sentence: sentence.date):
        entries += [date, *(f"{sentence.speaker}: {sentence.text}" for sentence in group)]
    return _SEPARATOR.join(filter(None, entries))


def _select(old: list[Passage], new: list[Passage], tokens: int) -> list[Passage]:
    pool = old + new
    # Of a repeated sentence, the last stands: it may undo what was said in between.
    places = sorted({(each.speaker, each.text): place for place, each in enumerate(pool)}.values())
    encode = encoding(DEFAULT_ENCODING).encode_ordinary
    encoded = [encode(f" {escape(pool[place].text)}") for place in places]
    labels = {speaker: count_text(f" | {speaker}:") for speaker in {each.speaker for each in pool}}
    dates = {date: count_text(f" | {date}") for date in {each.date for each in pool}} | {"": 0}
    worths = sentences.worths([pool[place].text for place in places], encoded)

    costs, merits = {}, {}
    for place, own, worth in zip(places, encoded, worths, strict=True):
        speaker = pool[place].speaker
        costs[place] = len(own) + labels[speaker]
        merits[place] = worth * _SPEAKER_WEIGHTS.get(speaker, 1) / (len(own) + _FIXED_COST)
    ranked = sorted(places, key=lambda place: (merits[place], place), reverse=True)

    chosen: dict[int, None] = {}
    spent = summary_cost("")
    newest = [place for place in ranked if place >= len(old)]
    for candidates, limit in (
        (newest, max(tokens * _NEW_SHARE, min(_ONE_SENTENCE, tokens / 2))),
        (ranked, tokens),
    ):
        for place in candidates:
            cost = costs[place] + dates[pool[place].date]
            if place not in chosen and spent + cost <= limit:
                chosen[place] = None
                spent += cost
                dates[pool[place].date] = 0
    # The sum can be a little low, as when a date comes round twice.
    while chosen and summary_cost(_write([pool[place] for place in sorted(chosen)])) > tokens:
        chosen.popitem()
    return [pool[place] for place in sorted(chosen)]
