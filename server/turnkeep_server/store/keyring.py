"""Finds, makes and unwraps the keys of users and projects."""

import os

from turnkeep_server.idle_cache import IdleCache
from turnkeep_server.store.batcher import Batcher
from turnkeep_server.store.database import Database
from turnkeep_server.store.erasure import Erasure
from turnkeep_server.store.ids import Owner, new_stamp
from turnkeep_server.store.master_keys import MasterKeys
from turnkeep_server.store.sealing import KEY_BYTES, DataKey, place
from turnkeep_server.store.statements import statements

SQL = statements("keyring")
_CACHE_BYTES = 32 << 20


class Keyring:
    def __init__(self, database: Database, master_key: bytes, erasure: Erasure) -> None:
        self._database = database
        self.master = MasterKeys(database, master_key)
        self._erasure = erasure
        self._lookups = Batcher(database, SQL["user_key"])
        self.cache = IdleCache(_CACHE_BYTES)

    async def check_master_key(self) -> None:
        await self.master.check()

    def for_reading(self, owner: Owner, key_id: int, wrapped_key: bytes) -> DataKey:
        """The key that a statement returned beside the rows that it opens."""
        key: DataKey | None = self.cache.get(owner)
        if key is None or key.key_id != key_id:
            key = DataKey(self.master.unwrap(wrapped_key, place("user", *owner)), key_id)
            self.cache.put(owner, key)
        return key

    async def for_writing(self, owner: Owner) -> DataKey:
        """Creates the user if need be. The key may be stale: a write names its `key_id`, and SQL decides."""
        key: DataKey | None = self.cache.get(owner) or await self.current(owner)
        while key is None:
            wrapped = self.master.wrap(os.urandom(KEY_BYTES), place("user", *owner))
            key_id = await self._database.fetchval(SQL["create_user"], *owner, new_stamp(), wrapped)
            key = await self.current(owner) if key_id is None else self.for_reading(owner, key_id, wrapped)
        return key

    async def current(self, owner: Owner) -> DataKey | None:
        """Asks the database. None when there is no such user."""
        known, key_id, wrapped_key = await self._lookups.call(owner)
        if key_id is not None:
            return self.for_reading(owner, key_id, wrapped_key)
        self.cache.drop(owner)
        if known:
            await self._erasure.purge_user(owner)
        return None

    def new_project_key(self, tenant: str, project_id: str) -> bytes:
        return self.master.wrap(os.urandom(KEY_BYTES), place("project", tenant, project_id))

    def project_key(self, tenant: str, project_id: str, wrapped_key: bytes) -> DataKey:
        return DataKey(self.master.unwrap(wrapped_key, place("project", tenant, project_id)))
