"""The standard health service, true to the database's state."""

import logging

from grpc_health.v1 import health
from grpc_health.v1.health_pb2 import HealthCheckResponse

from turnkeep_server.rpc.service import SERVICE
from turnkeep_server.store.database import Database

CHECK_SECONDS = 0.5

log = logging.getLogger(__name__)


class Health:
    def __init__(self, database: Database) -> None:
        self.servicer = health.aio.HealthServicer()
        self._database = database
        self.healthy: bool | None = None

    async def check(self) -> None:
        healthy = await self._database.ping()
        if healthy == self.healthy:
            return
        if self.healthy is not None:
            log.warning("the database is back" if healthy else "the database is unavailable")
        self.healthy = healthy
        for name in ("", SERVICE.full_name):
            await self.servicer.set(
                name, HealthCheckResponse.SERVING if healthy else HealthCheckResponse.NOT_SERVING
            )
