"""Starts one server process, and stops it."""

import asyncio
import gc
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from turnkeep_server.cli.certificates import server_credentials
from turnkeep_server.cli.key_files import read_master_key
from turnkeep_server.cli.readings import PUBLISH_SECONDS, Publish, Readings
from turnkeep_server.cli.settings import Settings
from turnkeep_server.cli.wiring import wired
from turnkeep_server.context.tokens import DEFAULT_ENCODING, encoding
from turnkeep_server.failures import repeat
from turnkeep_server.pacing import SWITCH_SECONDS
from turnkeep_server.rpc.authentication import Authenticator
from turnkeep_server.rpc.health import CHECK_SECONDS, Health
from turnkeep_server.rpc.server import start_server
from turnkeep_server.rpc.service import Service
from turnkeep_server.rpc.shedding import ADJUST_SECONDS
from turnkeep_server.rpc.throttle import REFRESH_SECONDS, Throttle
from turnkeep_server.store.api_keys import ApiKeys
from turnkeep_server.store.database import open_database
from turnkeep_server.store.erasure import Erasure
from turnkeep_server.store.keyring import Keyring
from turnkeep_server.store.master_keys import FOLLOW_SECONDS
from turnkeep_server.store.rate_limits import RateLimits


@asynccontextmanager
async def running_server(settings: Settings, publish: Publish | None) -> AsyncIterator[str]:
    """Yields the bound address. Leaving it lets the calls in flight finish."""
    tls = server_credentials(settings.tls_cert, settings.tls_key, settings.tls_client_ca)
    async with open_database(settings.database_url, settings.database_connections) as database:
        erasure = Erasure(database)
        keyring = Keyring(database, settings.master_key, erasure)
        await keyring.check_master_key()
        reread = partial(read_master_key, settings.master_key_file) if settings.master_key_file else None
        follow_master_keys = partial(keyring.master.follow, reread)
        throttle = Throttle(RateLimits(database), settings.shared_memory)
        await throttle.refresh()
        async with wired(settings, database, keyring, erasure) as parts:
            service = Service(
                parts.operations, parts.roles, Authenticator(ApiKeys(database)), throttle, settings.max_calls
            )
            health = Health(database)
            encoding(DEFAULT_ENCODING)
            await health.check()
            # Loading may have taken long enough for a rotation to begin unopposed.
            await keyring.check_master_key()
            _calm_the_collector()
            sys.setswitchinterval(SWITCH_SECONDS)
            server, address = await start_server(
                service,
                health,
                settings.listen,
                tls,
                share_port=settings.share_port,
                queue_seconds=settings.queue_seconds,
            )
            background = [
                repeat(health.check, CHECK_SECONDS),
                repeat(service.streams.cut_revoked, 1),
                repeat(service.shedding.adjust, ADJUST_SECONDS),
                repeat(throttle.refresh, REFRESH_SECONDS),
                repeat(follow_master_keys, FOLLOW_SECONDS),
            ]
            if publish:
                readings = Readings(service, health, database, parts, publish)
                background += [
                    repeat(work, PUBLISH_SECONDS) for work in (readings.publish, readings.read_job_lag)
                ]
            tasks = [
                asyncio.create_task(work) for work in (*background, *(start() for start in parts.background))
            ]
            try:
                yield address
            finally:
                await health.servicer.enter_graceful_shutdown()
                service.streams.cut_endless()
                await server.stop(settings.drain_seconds)
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)


def _calm_the_collector() -> None:
    """Calls make few cycles, and each collection walks the objects of every call in flight."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(20_000, 20, 100)
