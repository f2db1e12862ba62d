"""Moves users' and projects' keys to a new master key, beside running servers. No text is touched."""

import asyncio

import asyncpg

from turnkeep_server.errors import StartupError
from turnkeep_server.store.database import Database, Row
from turnkeep_server.store.master_keys import FOLLOW_SECONDS, SQL, MasterKeys
from turnkeep_server.store.sealing import place

# Long enough for every running server to have looked at the master keys a few times.
_NOTICE_SECONDS = 4 * FOLLOW_SECONDS
# Projects go one at a time: every member's write locks the project's row, and cannot be passed over on Citus.
_BATCH = {"user": 500, "project": 1}


class Rotation:
    """Each step leaves a state that servers work in, and from which another run carries on."""

    def __init__(self, database: Database, secrets: bytes) -> None:
        self._database = database
        self._keys = MasterKeys(database, secrets)
        self._new = self._keys.newest
        self.rewrapped = dict.fromkeys(_BATCH, 0)

    async def run(self) -> list[bytes]:
        """Returns the fingerprints of the keys that it retired."""
        async with self._database.transaction() as connection:
            in_use = await self._keys.lock(connection)
            await connection.execute(SQL["add"], self._new.fingerprint, False)
        old = [row["fingerprint"] for row in in_use if row["fingerprint"] != self._new.fingerprint]
        if not self._is_current(in_use):
            await asyncio.sleep(_NOTICE_SECONDS)
            await self._switch()
        while old:
            # Servers go on wrapping with the old key until they notice.
            await asyncio.sleep(_NOTICE_SECONDS)
            for kind in _BATCH:
                await self._rewrap_all(kind)
            if await self._retire(old):
                break
        return old

    async def _switch(self) -> None:
        async with self._database.transaction() as connection:
            in_use = await self._keys.lock(connection)
            if any(row["fingerprint"] == self._new.fingerprint and not row["lacked"] for row in in_use):
                await connection.execute(SQL["make_current"], self._new.fingerprint)
                return
        await self._retire([self._new.fingerprint])
        raise StartupError(
            "a running server lacks the new master key, so nothing was changed. "
            "Restart every server with TURNKEEP_MASTER_KEY=NEW,OLD first"
        )

    async def _rewrap_all(self, kind: str) -> None:
        if not self._is_current(await self._database.fetch(SQL["in_use"])):
            raise StartupError("another rotation has taken over; let it finish")
        after = ("", "")
        while rows := await self._database.fetch(SQL[f"{kind}_keys"], *after, _BATCH[kind]):
            after = rows[-1][0], rows[-1][1]
            changes = []
            for *names, wrapped in rows:
                if wrapped and not wrapped.startswith(self._new.fingerprint):
                    where = place(kind, *names)
                    changes.append(
                        (*names, wrapped, self._new.wrap(self._keys.unwrap(wrapped, where), where))
                    )
            if changes:
                async with self._database.connection() as connection:
                    self.rewrapped[kind] += len(
                        await connection.fetchmany(SQL[f"rewrap_{kind}_key"], changes)
                    )

    async def _retire(self, fingerprints: list[bytes]) -> bool:
        """False while a row still needs one of them."""
        async with self._database.connection() as connection:
            try:
                async with connection.transaction():
                    await connection.execute(SQL["lock"])
                    await connection.execute(SQL["retire"], fingerprints)
            except asyncpg.ForeignKeyViolationError:
                return False
        return True

    def _is_current(self, in_use: list[Row]) -> bool:
        return any(row["fingerprint"] == self._new.fingerprint and row["is_current"] for row in in_use)
