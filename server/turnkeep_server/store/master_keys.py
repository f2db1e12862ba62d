"""The master keys that a process holds, kept in step with those that the database says are in use."""

from collections.abc import Callable

from turnkeep_server.errors import StartupError, Unavailable
from turnkeep_server.store.database import Connection, Database, Row
from turnkeep_server.store.sealing import FINGERPRINT_BYTES, KEY_BYTES, MasterKey
from turnkeep_server.store.statements import statements

SQL = statements("master_keys")
FOLLOW_SECONDS = 0.5


class MasterKeys:
    """`secrets` is one key, or during a rotation several end to end, the newest first."""

    def __init__(self, database: Database, secrets: bytes) -> None:
        self._database = database
        self._held: dict[bytes, MasterKey] = {}
        self._hold(secrets)
        self.newest = self._current = next(iter(self._held.values()))

    def wrap(self, secret: bytes, where: bytes) -> bytes:
        return self._current.wrap(secret, where)

    def unwrap(self, wrapped: bytes, where: bytes) -> bytes:
        key = self._held.get(wrapped[:FINGERPRINT_BYTES])
        if key is None:
            raise Unavailable(
                "this server lacks the master key that is now in use; restart it with that key",
                "MASTER_KEY_MISSING",
            )
        return key.unwrap(wrapped, where)

    async def check(self) -> None:
        async with self._database.transaction() as connection:
            await self.lock(connection)

    async def lock(self, connection: Connection) -> list[Row]:
        """Returns the keys in use, all of which must be held. On a new database, that is the newest."""
        await connection.execute(SQL["lock"])
        if not (in_use := await connection.fetch(SQL["in_use"])):
            await connection.execute(SQL["add"], self.newest.fingerprint, True)
            in_use = await connection.fetch(SQL["in_use"])
        if lacking := self._adopt(in_use):
            raise StartupError(
                f"this database uses a master key (fingerprint {lacking[0].hex()}) that was not given. "
                "During a rotation, give both keys: TURNKEEP_MASTER_KEY=NEW,OLD"
            )
        return in_use

    async def follow(self, reread: Callable[[], bytes] | None) -> None:
        """Takes up a rotation, or objects to it. `reread` looks for keys that have been added to a file."""
        in_use = await self._database.fetch(SQL["in_use"])
        try:
            if self._adopt(in_use) and reread:
                self._hold(reread())
        finally:
            for fingerprint in self._adopt(in_use):
                await self._database.fetch(SQL["report_lacked"], fingerprint)

    def _hold(self, secrets: bytes) -> None:
        for start in range(0, len(secrets), KEY_BYTES):
            key = MasterKey(secrets[start : start + KEY_BYTES])
            self._held[key.fingerprint] = key

    def _adopt(self, in_use: list[Row]) -> list[bytes]:
        """Returns the fingerprints of the keys that are lacking."""
        for row in in_use:
            if row["is_current"]:
                self._current = self._held.get(row["fingerprint"], self._current)
        return [row["fingerprint"] for row in in_use if row["fingerprint"] not in self._held]
