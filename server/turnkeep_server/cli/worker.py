"""One process of `serve --workers`.

It reads its settings from stdin and answers with one line on stdout: an empty one when it is serving, or else
why it cannot. Each later line holds its metrics.

It drains when stdin closes, which also happens if the supervisor is killed.
"""

import asyncio
import json
import pickle
import sys
from contextlib import suppress

import uvloop

from turnkeep_server.cli import lifetime
from turnkeep_server.cli.logs import start_logging
from turnkeep_server.errors import StartupError


def _answer(line: str) -> None:
    with suppress(BrokenPipeError), open(sys.stdout.fileno(), "w", encoding="utf-8", closefd=False) as pipe:
        print(line, file=pipe)


async def _publish(samples: object) -> None:
    # In a thread, so that a supervisor that is slow to read holds up no call.
    await asyncio.to_thread(_answer, json.dumps(samples))


async def _work() -> None:
    settings = pickle.load(sys.stdin.buffer)
    start_logging(settings.log_level)
    stop = lifetime.stop_event()
    loop = asyncio.get_running_loop()

    def on_closed() -> None:
        loop.remove_reader(sys.stdin)
        stop.set()

    loop.add_reader(sys.stdin, on_closed)
    publish = _publish if settings.metrics_listen else None
    await lifetime.serve_until_stopped(settings, lambda _: _answer(""), publish, stop)


if __name__ == "__main__":
    lifetime.exit_on_signals()
    try:
        uvloop.run(_work())
    except StartupError as error:
        _answer(" ".join(str(error).split()))
        sys.exit(1)
