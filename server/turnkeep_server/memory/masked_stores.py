"""The store as a support key sees it.

Contexts, excerpts, pieces and search indexes are built from these, so they never hold what is masked: no cut
can expose half of a value, and no query can find one.
"""

import asyncio
from collections.abc import Iterable, Sequence

from google.protobuf.message import Message

from turnkeep.v1.projects_pb2 import ProjectFact
from turnkeep.v1.turn_pb2 import Turn
from turnkeep_server.masking import mask_message, masked
from turnkeep_server.records import StoredTail, StoredTurn
from turnkeep_server.store.facts import KnownFacts, UserFacts
from turnkeep_server.store.history import History, Scope, TurnPage
from turnkeep_server.store.ids import ConversationKey, Owner
from turnkeep_server.store.projects import Projects
from turnkeep_server.store.reads import Page, Reads
from turnkeep_server.store.search import SearchData


class MaskedReads(Reads):
    async def tail(self, key: ConversationKey, reach: int) -> tuple[StoredTail, int | None]:
        tail, facts_stamp = await super().tail(key, reach)
        return await asyncio.to_thread(_masked_tail, tail), facts_stamp

    async def after(self, key: ConversationKey, seq: int, stamp: int | None, limit: int) -> Page:
        page = await super().after(key, seq, stamp, limit)
        return page._replace(turns=page.turns and await asyncio.to_thread(_masked_turns, page.turns))


class MaskedSearchData(SearchData):
    async def turns(self, key: ConversationKey, seqs: Sequence[int]) -> tuple[int, list[StoredTurn]]:
        epoch, turns = await super().turns(key, seqs)
        return epoch, await asyncio.to_thread(_masked_turns, turns)


class MaskedHistory(History):
    async def turns(
        self, key: ConversationKey, scope: Scope, *, seq: int = 0, after: int = 0, limit: int = 1
    ) -> TurnPage:
        page = await super().turns(key, scope, seq=seq, after=after, limit=limit)
        await mask_all(page.turns)
        return page


class MaskedFacts(UserFacts):
    async def all(self, owner: Owner) -> KnownFacts:
        found = await super().all(owner)
        await mask_all(found.facts)
        return found


class MaskedProjects(Projects):
    async def facts(self, owner: Owner, project_id: str) -> tuple[int | None, dict[str, ProjectFact]]:
        stamp, facts = await super().facts(owner, project_id)
        await mask_all(facts.values())
        return stamp, facts


async def mask_all(messages: Iterable[Message]) -> None:
    """In place, and off the event loop."""
    await asyncio.to_thread(list, map(mask_message, messages))


def _masked_tail(tail: StoredTail) -> StoredTail:
    return tail._replace(
        turns=_masked_turns(tail.turns),
        pins=_masked_turns(tail.pins),
        decisions=[each._replace(text=masked(each.text)) for each in tail.decisions],
        summaries=[each._replace(text=masked(each.text), tokens=None) for each in tail.summaries],
    )


def _masked_turns(turns: list[StoredTurn]) -> list[StoredTurn]:
    """They keep their token counts, so that a context holds the turns that the model was sent."""
    result = []
    for stored in turns:
        turn = Turn.FromString(stored.body)
        mask_message(turn)
        result.append(stored._replace(body=turn.SerializeToString()))
    return result
