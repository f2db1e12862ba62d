"""Projects: their members, and the facts that members share."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from turnkeep.v1.projects_pb2 import ProjectFact
from turnkeep_server.errors import NotFound
from turnkeep_server.store.database import Connection, Database, Row
from turnkeep_server.store.facts import MAX_FACTS, too_many_facts
from turnkeep_server.store.ids import Owner, new_stamp
from turnkeep_server.store.keyring import Keyring
from turnkeep_server.store.ledger import record_erasure
from turnkeep_server.store.locks import Locks
from turnkeep_server.store.sealing import DataKey, place
from turnkeep_server.store.statements import statements

SQL = statements("projects")
# A project has a key of its own, so a fact's place need not name it.
_KEY_PLACE = place("project fact key")


class Projects:
    def __init__(self, database: Database, keyring: Keyring, locks: Locks) -> None:
        self._database = database
        self._keyring = keyring
        self._locks = locks

    async def add_member(self, owner: Owner, project_id: str) -> None:
        wrapped_key = self._keyring.new_project_key(owner.tenant, project_id)
        async with self._locks.created_user(owner) as user:
            await user.connection.execute(SQL["create"], owner.tenant, project_id, wrapped_key, new_stamp())
            await user.connection.execute(SQL["add_member"], *owner, project_id)

    async def remove_member(self, owner: Owner, project_id: str) -> bool:
        return bool(await self._database.fetchval(SQL["remove_member"], *owner, project_id))

    async def members(self, tenant: str, project_id: str, after: str, limit: int) -> list[str]:
        return [
            row[0] for row in await self._database.fetch(SQL["members"], tenant, project_id, after, limit)
        ]

    async def delete(self, tenant: str, project_id: str) -> bool:
        async with self._database.transaction() as connection:
            existed = bool(await connection.fetchval(SQL["delete"], tenant, project_id))
            if existed:
                await connection.execute(SQL["delete_members"], tenant, project_id)
                await record_erasure(connection, Owner("", tenant), "project", project_id=project_id)
            return existed

    async def put_fact(self, owner: Owner, project_id: str, key: str, text: str) -> ProjectFact:
        project = (owner.tenant, project_id)
        async with self._as_member(owner, project_id) as (connection, data_key):
            digest = data_key.digest(key.encode(), _KEY_PLACE)
            if await connection.fetchval(SQL["count_other_facts"], *project, digest) >= MAX_FACTS:
                raise too_many_facts("a project")
            body = data_key.seal(ProjectFact(key=key, text=text).SerializeToString(), digest)
            (row,) = await connection.fetch(SQL["put_fact"], *project, digest, owner.user_id, body)
            return _fact(data_key, row)

    async def delete_fact(self, owner: Owner, project_id: str, key: str) -> bool:
        async with self._as_member(owner, project_id) as (connection, data_key):
            digest = data_key.digest(key.encode(), _KEY_PLACE)
            existed = bool(await connection.fetchval(SQL["delete_fact"], owner.tenant, project_id, digest))
            if existed:
                await record_erasure(
                    connection,
                    Owner("", owner.tenant),
                    "project_fact",
                    project_id=project_id,
                    item_id=digest.hex(),
                )
            return existed

    async def facts(self, owner: Owner, project_id: str) -> tuple[int | None, dict[str, ProjectFact]]:
        """The project's stamp, None unless the user is a member, and its facts under opaque names."""
        rows = await self._database.fetch(SQL["facts"], *owner, project_id)
        if not rows:
            return None, {}
        data_key = self._keyring.project_key(owner.tenant, project_id, rows[0]["wrapped_key"])
        return rows[0]["stamp"], {row["digest"].hex(): _fact(data_key, row) for row in rows if row["digest"]}

    @asynccontextmanager
    async def _as_member(self, owner: Owner, project_id: str) -> AsyncIterator[tuple[Connection, DataKey]]:
        async with self._locks.user(owner) as user:
            if user is None:
                raise NotFound("project")
            wrapped_key = await user.connection.fetchval(
                SQL["restamp"], owner.tenant, project_id, new_stamp()
            )
            if not (
                wrapped_key and await user.connection.fetchval(SQL["hold_membership"], *owner, project_id)
            ):
                raise NotFound("project")
            yield user.connection, self._keyring.project_key(owner.tenant, project_id, wrapped_key)


def _fact(data_key: DataKey, row: Row) -> ProjectFact:
    fact = ProjectFact.FromString(data_key.open(row["body"], row["digest"]))
    fact.author_id = row["author_id"] or ""
    fact.updated_at.FromDatetime(row["updated_at"])
    return fact
