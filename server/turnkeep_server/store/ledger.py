"""The ledger of erasures: writing to it, following it, and replaying it onto a restored database."""

from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from turnkeep_server.errors import FailedPrecondition
from turnkeep_server.store.database import Connection, Database
from turnkeep_server.store.erasure import Erasure
from turnkeep_server.store.ids import ConversationKey, Owner, new_stamp
from turnkeep_server.store.statements import statements

SQL = statements("ledger")
# The ids that an entry of each kind names, besides its tenant.
KINDS = {
    "user": ("user_id",),
    "user_and_shared_facts": ("user_id",),
    "conversation": ("user_id", "conversation_id"),
    "turn": ("user_id", "conversation_id", "item_id"),
    "turn_edit": ("user_id", "conversation_id", "item_id"),
    "decision": ("user_id", "conversation_id", "item_id"),
    "fact": ("user_id", "item_id"),
    "fact_edit": ("user_id", "item_id"),
    "facts": ("user_id",),
    "project": ("project_id",),
    "project_fact": ("project_id", "item_id"),
}


class Entry(NamedTuple):
    """The migration that makes the ledger describes the columns."""

    user_id: str
    tenant: str
    id: UUID
    cursor: int
    erased_at: datetime
    kind: str
    cause: str
    conversation_id: str | None
    project_id: str | None
    item_id: str | None


async def record_erasure(connection: Connection, owner: Owner, kind: str, **ids: str) -> None:
    """Call it inside the transaction that erases, with the ids that `KINDS` names."""
    await connection.execute(SQL["record"], *owner, kind, *map(ids.get, Entry._fields[-3:]))


class Ledger:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._erasure = Erasure(database)

    async def after(self, cursor: int) -> list[Entry]:
        """The next entries. No later call returns one that lies before them."""
        async with self._database.transaction() as connection:
            # One reader at a time, so positions become visible in their order, on Citus too.
            await connection.execute(SQL["lock"])
            if 0 < cursor < await connection.fetchval(SQL["start"]):
                raise FailedPrecondition(
                    "entries after this cursor have been pruned; start again without one"
                )
            if unplaced := await connection.fetch(SQL["unplaced"]):
                last = await connection.fetchval(SQL["last_position"])
                await connection.executemany(
                    SQL["place"], [(*row, position) for position, row in enumerate(unplaced, last + 1)]
                )
            return [Entry(*row) for row in await connection.fetch(SQL["after"], cursor)]

    async def prune(self, through: int) -> int:
        """Returns how many entries it deleted."""
        count = 0
        while rows := await self._database.fetch(SQL["prunable"], through):
            await self._database.fetch(SQL["move_start"], rows[-1][0])
            await self._database.fetch(SQL["prune"], rows[-1][0])
            count += len(rows)
        return count

    async def replay(self, entry: Entry) -> bool:
        """Returns whether the entry was new to this database."""
        new: bool = await self._database.fetchval(SQL["replay"], *entry, new_stamp())
        owner = Owner(entry.user_id, entry.tenant)
        # Also when it is not new: an earlier replay may have stopped between the mark and the purge.
        if entry.kind.startswith("user"):
            await self._erasure.purge_user(owner)
        elif entry.kind == "conversation" and entry.conversation_id:
            await self._erasure.purge_conversation(ConversationKey(*owner, entry.conversation_id))
        return new
