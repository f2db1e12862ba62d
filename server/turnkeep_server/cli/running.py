"""Starts one server process, and stops it."""

import asyncio
import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from turnkeep_server.cli.settings import Settings
from turnkeep_server.cli.wiring import wired
from turnkeep_server.context.tokens import DEFAULT_ENCODING, encoding
from turnkeep_server.failures import repeat
from turnkeep_server.rpc.authentication import Authenticator
from turnkeep_server.rpc.health import CHECK_SECONDS, Health
from turnkeep_server.rpc.server import start_server
from turnkeep_server.rpc.service import Service
from turnkeep_server.store.api_keys import ApiKeys
from turnkeep_server.store.database import open_database
from turnkeep_server.store.erasure import Erasure
from turnkeep_server.store.keyring import Keyring


@asynccontextmanager
async def running_server(settings: Settings) -> AsyncIterator[str]:
    """Yields the bound address. Leaving it lets the calls in flight finish."""
    async with open_database(settings.database_url, settings.database_connections) as database:
        erasure = Erasure(database)
        keyring = Keyring(database, settings.master_key, erasure)
        await keyring.check_master_key()
        async with wired(settings, database, keyring, erasure) as parts:
            service = Service(parts.operations, Authenticator(ApiKeys(database)), settings.max_calls)
            health = Health(database)
            encoding(DEFAULT_ENCODING)
            await health.check()
            _calm_the_collector()
            server, address = await start_server(
                service, health, settings.listen, share_port=settings.share_port
            )
            background = [repeat(health.check, CHECK_SECONDS), repeat(service.streams.cut_revoked, 1)]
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
