"""The standard health service, true to the database's state."""

import asyncio
import logging

from grpc_health.v1 import health
from grpc_health.v1.health_pb2 import HealthCheckResponse

from turnkeep_server.errors import Unavailable
from turnkeep_server.rpc.service import SERVICE
from turnkeep_server.store.batcher import Batcher
from turnkeep_server.store.database import Database
from turnkeep_server.store.migrate import SQL

CHECK_SECONDS = 0.5
_PATIENCE_SECONDS = 3.0

log = logging.getLogger(__name__)


class Health:
    def __init__(self, database: Database) -> None:
        self.servicer = health.aio.HealthServicer()
        # On its own connection: a busy pool is not a lost database.
        self._pings = Batcher(database, SQL["ping"])
        self._healthy: bool | None = None

    async def check(self) -> None:
        try:
            await asyncio.wait_for(self._pings.call(()), _PATIENCE_SECONDS)
            healthy = True
        except (Unavailable, TimeoutError):
            healthy = False
        if healthy == self._healthy:
            return
        if self._healthy is not None:
            log.warning("the database is back" if healthy else "the database is unavailable")
        self._healthy = healthy
        for name in ("", SERVICE.full_name):
            await self.servicer.set(
                name, HealthCheckResponse.SERVING if healthy else HealthCheckResponse.NOT_SERVING
            )
