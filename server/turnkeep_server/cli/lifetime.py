"""How a serving process learns that it should stop."""

import asyncio
import signal
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from turnkeep_server.cli.settings import Settings

if TYPE_CHECKING:
    from turnkeep_server.cli.readings import Publish


def _stop_signals() -> list[signal.Signals]:
    # A closed terminal stops the server too, unless it was started under nohup.
    hangup = [] if signal.getsignal(signal.SIGHUP) is signal.SIG_IGN else [signal.SIGHUP]
    return [signal.SIGTERM, signal.SIGINT, *hangup]


def exit_on_signals() -> None:
    """While there is nothing to drain yet, a signal unwinds the stack, which stops the private cluster."""
    for number in _stop_signals():
        signal.signal(number, lambda *_: sys.exit(0))


def stop_event() -> asyncio.Event:
    """Set by a signal. From here on signals interrupt nothing, so a second cannot cut a drain short."""
    stop = asyncio.Event()
    for number in _stop_signals():
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    return stop


async def serve_until_stopped(
    settings: Settings,
    announce: Callable[[str], None],
    publish: "Publish | None",
    stop: asyncio.Event | None = None,
) -> None:
    from turnkeep_server.cli.running import running_server

    async with running_server(settings, publish) as address:
        stop = stop or stop_event()
        announce(address)
        await stop.wait()
