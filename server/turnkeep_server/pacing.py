"""Keeps work on megabytes from holding up other calls.

One copy of a large turn holds the interpreter for milliseconds, even in a thread, and a call has to win it
back many times. So a call would wait for a whole chain of copies, unless the chain stops between them.
"""

import asyncio
import sys
import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

LARGE_BYTES = 1 << 20
# How long a thread that runs Python code may keep the event loop waiting, each time. The default is 5 ms.
SWITCH_SECONDS = 0.0005
_LONG_STEP_SECONDS = 0.004
# Long enough for a read to start and finish.
_PAUSE_SECONDS = 0.005

T = TypeVar("T")
# True while large values are handled, which is when it pays to split a step that a library would take whole.
PACED = ContextVar("paced", default=False)


async def make_way(nbytes: int) -> None:
    """Goes between two steps on the event loop that each handle this much."""
    if nbytes > LARGE_BYTES:
        await asyncio.sleep(_PAUSE_SECONDS)


async def in_thread(largest: int, work: Callable[..., T], *arguments: object) -> T:
    """`largest` is the size of the largest value that `work` handles in one step."""
    if largest > LARGE_BYTES:
        return await asyncio.to_thread(_paced, work, *arguments)
    return await asyncio.to_thread(work, *arguments)


def _paced(work: Callable[..., T], *arguments: object) -> T:
    """The profiling hook runs around each function call, so `work` need not know where its long steps are."""
    last = 0.0

    def pause_after_long_step(*_: object) -> None:
        nonlocal last
        if time.monotonic() - last > _LONG_STEP_SECONDS:
            time.sleep(_PAUSE_SECONDS)
        last = time.monotonic()

    PACED.set(True)
    earlier = sys.getprofile()
    sys.setprofile(pause_after_long_step)
    try:
        return work(*arguments)
    finally:
        sys.setprofile(earlier)
