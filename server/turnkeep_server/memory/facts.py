"""The RPCs on a user's facts."""

from turnkeep.v1 import facts_pb2 as api
from turnkeep_server.errors import InvalidArgument
from turnkeep_server.memory.paging import page_of
from turnkeep_server.memory.requests import checked_seq, checked_text, owner_of
from turnkeep_server.store.api_keys import Caller
from turnkeep_server.store.facts import UserFacts
from turnkeep_server.store.ids import checked_id

FACT_KIB = 2


class FactKeeping:
    def __init__(self, facts: UserFacts) -> None:
        self._facts = facts

    async def set_facts_enabled(
        self, caller: Caller, request: api.SetFactsEnabledRequest
    ) -> api.SetFactsEnabledResponse:
        owner = owner_of(caller, request)
        if not request.HasField("enabled"):
            raise InvalidArgument(
                "enabled", "is unset; say true to opt in, or false to delete the user's facts"
            )
        await (self._facts.enable if request.enabled else self._facts.disable)(owner)
        return api.SetFactsEnabledResponse()

    async def add_fact(self, caller: Caller, request: api.AddFactRequest) -> api.AddFactResponse:
        owner, text = owner_of(caller, request), checked_text(request.text, "text", FACT_KIB)
        source = request.source if request.HasField("source") else None
        if source is not None:
            checked_id(source.conversation_id, "source.conversation_id")
            checked_seq(source.seq, "source.seq")
        fact, merged = await self._facts.add(owner, text, source)
        return api.AddFactResponse(fact=fact, merged=merged)

    async def update_fact(self, caller: Caller, request: api.UpdateFactRequest) -> api.UpdateFactResponse:
        owner, fact_id = owner_of(caller, request), checked_id(request.fact_id, "fact_id")
        fact = await self._facts.update(owner, fact_id, checked_text(request.text, "text", FACT_KIB))
        return api.UpdateFactResponse(fact=fact)

    async def delete_fact(self, caller: Caller, request: api.DeleteFactRequest) -> api.DeleteFactResponse:
        existed = await self._facts.delete(owner_of(caller, request), checked_id(request.fact_id, "fact_id"))
        return api.DeleteFactResponse(existed=existed)

    async def list_facts(self, caller: Caller, request: api.ListFactsRequest) -> api.ListFactsResponse:
        stamp, facts, _ = await self._facts.all(owner_of(caller, request))
        by_age = {f"{fact.created_at.ToMicroseconds():020}{fact.id}": fact for fact in facts}
        page, token = page_of(by_age, request, "ListFacts")
        return api.ListFactsResponse(facts=page, next_page_token=token, enabled=stamp is not None)
