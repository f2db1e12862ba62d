"""Transactions that hold a user's row, and then a conversation's, as every writer must."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple

from turnkeep_server.errors import NotFound
from turnkeep_server.store.database import Connection, Database
from turnkeep_server.store.ids import ConversationKey, Owner, new_stamp
from turnkeep_server.store.keyring import Keyring
from turnkeep_server.store.sealing import DataKey
from turnkeep_server.store.statements import statements

SQL = statements("locks")


class HeldUser(NamedTuple):
    connection: Connection
    data_key: DataKey
    facts_enabled: bool

    async def conversation(self, key: ConversationKey) -> "HeldConversation | None":
        row = await self.connection.fetchrow(SQL["lock_conversation"], *key)
        return None if row is None else HeldConversation(self.connection, self.data_key, key, *row)


class HeldConversation(NamedTuple):
    connection: Connection
    data_key: DataKey
    key: ConversationKey
    epoch: int
    notes_stamp: int
    head_seq: int

    async def notes_changed(self) -> None:
        """Makes every server read the conversation's notes again."""
        await self.connection.execute(SQL["notes_changed"], *self.key, new_stamp())


class Locks:
    def __init__(self, database: Database, keyring: Keyring) -> None:
        self._database = database
        self._keyring = keyring

    @asynccontextmanager
    async def user(self, owner: Owner, *, exclusive: bool = False) -> AsyncIterator[HeldUser | None]:
        """None when there is no such user."""
        async with self._database.transaction() as connection:
            row = await connection.fetchrow(SQL["lock_user" if exclusive else "share_user"], *owner)
            if row is None:
                yield None
            else:
                data_key = self._keyring.for_reading(owner, row["key_id"], row["wrapped_key"])
                yield HeldUser(connection, data_key, row["facts_stamp"] is not None)

    @asynccontextmanager
    async def created_user(self, owner: Owner, *, exclusive: bool = False) -> AsyncIterator[HeldUser]:
        while True:
            await self._keyring.for_writing(owner)
            async with self.user(owner, exclusive=exclusive) as held:
                if held is not None:
                    yield held
                    return
            self._keyring.cache.drop(owner)

    @asynccontextmanager
    async def conversation(self, key: ConversationKey) -> AsyncIterator[HeldConversation]:
        async with self.user(key.owner) as user:
            held = await user.conversation(key) if user else None
            if held is None:
                raise NotFound
            yield held
