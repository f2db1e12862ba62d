"""Logging of unexpected errors, and background work that outlives them."""

import asyncio
import logging
import traceback
from collections.abc import Awaitable, Callable

from turnkeep_server.errors import Overloaded, Unavailable

_log = logging.getLogger(__name__)


def log_failure(log: logging.Logger, during: str, error: BaseException) -> None:
    """Says what was raised and where, but not the message, which may quote a user's text or id."""
    frames = traceback.format_tb(error.__traceback__)
    log.error("%s failed with %s", during, type(error).__name__, extra={"fields": {"frames": frames}})


async def repeat(work: Callable[[], Awaitable[object]], seconds: float) -> None:
    """Does `work` after every pause of `seconds`, until cancelled."""
    while True:
        await asyncio.sleep(seconds)
        try:
            await work()
        except (Unavailable, Overloaded):
            # The health check reports a lost database, once.
            pass
        except Exception as error:
            log_failure(_log, "background work", error)
