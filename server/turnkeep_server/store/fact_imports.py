"""Storing imported facts, memberships and shared facts. What is already there always stays."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from turnkeep.v1.facts_pb2 import Fact
from turnkeep.v1.projects_pb2 import ProjectFact
from turnkeep_server.errors import AlreadyExists, TurnkeepError
from turnkeep_server.store import facts, projects
from turnkeep_server.store.database import Connection, Database
from turnkeep_server.store.ids import Owner, new_stamp
from turnkeep_server.store.imports import SQL, time_of
from turnkeep_server.store.keyring import Keyring
from turnkeep_server.store.locks import Locks
from turnkeep_server.store.sealing import DataKey, place

# By the place of each record: whether it was new, or why it is refused.
Verdicts = dict[int, bool | TurnkeepError]


class FactImports:
    def __init__(self, database: Database, keyring: Keyring, locks: Locks) -> None:
        self._database = database
        self._keyring = keyring
        self._locks = locks

    async def add_facts(self, owner: Owner, new: Mapping[int, Fact], dry_run: bool) -> Verdicts:
        """Also opts the user in, even with no facts."""
        verdicts: Verdicts = {}
        async with self._held(owner, dry_run) as (connection, data_key):
            if not dry_run:
                await connection.execute(facts.SQL["expire_sources"], *owner, new_stamp())
            stored = {row[0]: row[1] for row in await connection.fetch(SQL["facts"], *owner)}
            digests = set(stored.values())
            for index, fact in new.items():
                digest = facts._digest(owner, data_key, fact.text)
                origin = (fact.source.conversation_id or None, fact.source.seq or None)
                if fact.id in stored or digest in digests:
                    continue
                # A fact goes with its turn. In a dry run, that turn has not been stored.
                if origin[0] and not (
                    dry_run or await connection.fetchval(facts.SQL["source_exists"], *owner, *origin)
                ):
                    continue
                if len(stored) >= facts.MAX_FACTS:
                    verdicts[index] = facts.too_many_facts("a user")
                    continue
                verdicts[index], stored[fact.id] = True, digest
                digests.add(digest)
                if not dry_run:
                    body = data_key.seal(fact.text.encode(), place("fact", *owner, fact.id))
                    times = time_of(fact.created_at), time_of(fact.updated_at)
                    await connection.execute(SQL["fact"], *owner, fact.id, digest, body, *origin, *times)
            if not dry_run:
                await connection.execute(facts.SQL["set_stamp"], *owner, new_stamp())
        return verdicts

    async def add_membership(self, owner: Owner, project_id: str, dry_run: bool) -> bool:
        async with self._held(owner, dry_run) as (connection, _):
            if await connection.fetchval(projects.SQL["hold_membership"], *owner, project_id):
                return False
            if not dry_run:
                await self._hold_project(connection, owner, project_id)
                await connection.execute(projects.SQL["add_member"], *owner, project_id)
            return True

    async def add_shared_facts(
        self, owner: Owner, project_id: str, new: Mapping[int, ProjectFact], dry_run: bool
    ) -> Verdicts:
        verdicts: Verdicts = {}
        project = (owner.tenant, project_id)
        async with self._held(owner, dry_run) as (connection, data_key):
            if not dry_run:
                await self._hold_project(connection, owner, project_id)
            if rows := await connection.fetch(SQL["project"], *project):
                data_key = self._keyring.project_key(*project, rows[0]["wrapped_key"])
            stored = {digest: data_key.open(body, digest) for _, digest, body in rows if digest}
            for index, fact in new.items():
                digest = data_key.digest(fact.key.encode(), projects._KEY_PLACE)
                plain = ProjectFact(key=fact.key, text=fact.text).SerializeToString()
                if stored.get(digest, plain) != plain:
                    verdicts[index] = AlreadyExists(
                        "the project has other text under this key; PromoteFact replaces it", "FACT_DIFFERS"
                    )
                elif digest not in stored and len(stored) >= facts.MAX_FACTS:
                    verdicts[index] = facts.too_many_facts("a project")
                elif digest not in stored:
                    verdicts[index], stored[digest] = True, plain
                    if not dry_run:
                        values = owner.user_id, data_key.seal(plain, digest), time_of(fact.updated_at)
                        await connection.execute(SQL["shared_fact"], *project, digest, *values)
        return verdicts

    async def _hold_project(self, connection: Connection, owner: Owner, project_id: str) -> None:
        """Creates it, or else locks it and gives it a new stamp."""
        wrapped_key = self._keyring.new_project_key(owner.tenant, project_id)
        await connection.execute(projects.SQL["create"], owner.tenant, project_id, wrapped_key, new_stamp())

    @asynccontextmanager
    async def _held(self, owner: Owner, dry_run: bool) -> AsyncIterator[tuple[Connection, DataKey]]:
        """A dry run does not even create the user."""
        if dry_run:
            data_key = await self._keyring.current(owner) or DataKey(b"")
            async with self._database.connection() as connection:
                yield connection, data_key
        else:
            async with self._locks.created_user(owner, exclusive=True) as user:
                yield user.connection, user.data_key
