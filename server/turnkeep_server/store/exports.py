"""Reading all that is held about a user. No transaction stays open while a caller is slow to receive."""

from collections.abc import AsyncIterator
from typing import NamedTuple

from turnkeep.v1.notes_pb2 import Decision, Summary
from turnkeep.v1.transfer_pb2 import ConversationRecord, SharedFact
from turnkeep_server.errors import NotFound
from turnkeep_server.store.catalog import Catalog, microseconds
from turnkeep_server.store.database import Database
from turnkeep_server.store.ids import ConversationKey, Owner
from turnkeep_server.store.keyring import Keyring
from turnkeep_server.store.projects import _fact
from turnkeep_server.store.sealing import place
from turnkeep_server.store.search import SQL as SEARCH_SQL
from turnkeep_server.store.statements import statements

SQL = statements("exports")


class Outline(NamedTuple):
    """A conversation at one moment. Its turns stay as they were then for as long as the epoch lasts."""

    record: ConversationRecord
    epoch: int
    pins: frozenset[int]


class Exports:
    def __init__(self, database: Database, keyring: Keyring, catalog: Catalog) -> None:
        self._database = database
        self._keyring = keyring
        self._catalog = catalog

    async def key_id(self, owner: Owner) -> int | None:
        """Changes when the user is forgotten."""
        data_key = await self._keyring.current(owner)
        return data_key.key_id if data_key else None

    async def conversations(self, owner: Owner) -> AsyncIterator[ConversationKey]:
        """By id, an order that activity cannot change."""
        after = ""
        while rows := await self._database.fetch(SEARCH_SQL["conversation_stamps"], *owner, after, 1000):
            for after, _ in rows:
                yield ConversationKey(*owner, after)

    async def outline(self, key: ConversationKey) -> Outline:
        while True:
            conversation = await self._catalog.get(key)
            row = await self._database.fetchrow(SQL["outline"], *key, conversation.version)
            if row is None:
                raise NotFound
            if (
                not row["updated"]
                and microseconds(row["created_at"]) == conversation.created_at.ToMicroseconds()
            ):
                break
        conversation.version, conversation.head_seq = row["version"], row["head_seq"]
        conversation.turn_count, conversation.token_count = row["path_turns"], row["path_tokens"]
        conversation.active_at.FromDatetime(row["active_at"])
        conversation.replying = False
        # It depends on the tenant's limits, which stay behind.
        conversation.ClearField("expires_at")
        data_key = self._keyring.for_reading(key.owner, row["key_id"], row["wrapped_key"])

        def text(body: bytes, kind: str, name: object) -> str:
            return data_key.open(body, place(kind, *key, str(name))).decode()

        record = ConversationRecord(
            conversation=conversation,
            last_seq=row["last_seq"],
            decisions=[
                Decision(id=name, text=text(body, "decision", name), after_seq=seq, created_at=created_at)
                for name, seq, created_at, body in row["decisions"]
            ],
            summaries=[
                Summary(text=text(body, "summary", seq), through_seq=seq, from_caller=from_caller)
                for seq, _, _, from_caller, _, body in row["summaries"]
            ],
        )
        return Outline(record, row["epoch"], frozenset(row["pins"]))

    async def memberships(self, owner: Owner) -> AsyncIterator[str]:
        after = ""
        while rows := await self._database.fetch(SQL["memberships"], *owner, after):
            for (after,) in rows:
                yield after

    async def shared_facts(self, owner: Owner) -> AsyncIterator[SharedFact]:
        project_id = ""
        while rows := await self._database.fetch(SQL["shared_facts"], *owner, project_id):
            project_id = rows[0]["project_id"]
            data_key = self._keyring.project_key(owner.tenant, project_id, rows[0]["wrapped_key"])
            for fact in sorted((_fact(data_key, row) for row in rows), key=lambda fact: fact.key):
                yield SharedFact(project_id=project_id, fact=fact)
