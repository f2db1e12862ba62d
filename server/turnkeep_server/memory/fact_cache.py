"""The facts that contexts quote, kept while their stamp holds."""

import time
from typing import NamedTuple

from turnkeep.v1.facts_pb2 import Fact
from turnkeep.v1.projects_pb2 import ProjectFact
from turnkeep_server.context.notes import Facts
from turnkeep_server.idle_cache import IdleCache
from turnkeep_server.store.facts import UserFacts
from turnkeep_server.store.ids import Owner
from turnkeep_server.store.projects import Projects


class _OwnFacts(NamedTuple):
    facts: Facts
    # See KnownFacts.
    good_until: float | None

    @property
    def nbytes(self) -> int:
        return self.facts.nbytes


class FactCache:
    def __init__(self, facts: UserFacts, projects: Projects, cache: IdleCache) -> None:
        self._facts = facts
        self._projects = projects
        self._cache = cache

    async def of_user(self, owner: Owner, stamp: int) -> Facts:
        known: _OwnFacts | None = self._cache.get((Fact, owner))
        if (
            known is None
            or known.facts.stamp != stamp
            or (known.good_until is not None and known.good_until <= time.monotonic())
        ):
            current, facts, good_until = await self._facts.all(owner)
            facts.sort(key=lambda fact: (fact.updated_at.ToMicroseconds(), fact.id))
            known = _OwnFacts(Facts(current, {fact.id: fact.text for fact in facts}), good_until)
            self._cache.put((Fact, owner), known)
        return known.facts

    def may_expire(self, owner: Owner, stamp: int | None) -> bool:
        """Whether a fact of the user's could go while `stamp` stays."""
        if stamp is None:
            return False
        known: _OwnFacts | None = self._cache.get((Fact, owner))
        return known is None or known.facts.stamp != stamp or known.good_until is not None

    async def of_project(self, member: Owner, project_id: str, stamp: int) -> Facts:
        """Members share the cached copy. SQL gives `stamp` only to a member."""
        key = (ProjectFact, member.tenant, project_id)
        known: Facts | None = self._cache.get(key)
        if known is None or known.stamp != stamp:
            current, by_name = await self._projects.facts(member, project_id)
            facts = sorted(by_name.values(), key=lambda fact: (fact.updated_at.ToMicroseconds(), fact.key))
            known = Facts(current, {fact.key: f"{fact.key}: {fact.text}" for fact in facts})
            self._cache.put(key, known)
        return known
