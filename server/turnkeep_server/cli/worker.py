"""One process of `serve --workers`.

It reads its settings from stdin and answers with one line on stdout: an empty one when it is serving, or else
why it cannot. It drains when stdin closes, which also happens if the supervisor is killed.
"""

import asyncio
import os
import pickle
import sys
from contextlib import suppress

import uvloop

from turnkeep_server.cli import lifetime
from turnkeep_server.cli.main import start_logging
from turnkeep_server.errors import StartupError


def _answer(line: str) -> None:
    with suppress(BrokenPipeError):
        os.write(sys.stdout.fileno(), f"{line}\n".encode())


async def _work() -> None:
    settings = pickle.load(sys.stdin.buffer)
    stop = lifetime.stop_event()
    loop = asyncio.get_running_loop()

    def on_closed() -> None:
        loop.remove_reader(sys.stdin)
        stop.set()

    loop.add_reader(sys.stdin, on_closed)
    await lifetime.serve_until_stopped(settings, lambda _: _answer(""), stop)


if __name__ == "__main__":
    lifetime.exit_on_signals()
    start_logging()
    try:
        uvloop.run(_work())
    except StartupError as error:
        _answer(" ".join(str(error).split()))
        sys.exit(1)
