"""Times one contender. It answers each JSON line on standard input with one on standard output.

python -m tests.load.chats MODULE:FUNCTION WHERE
"""

import asyncio
import gc
import inspect
import json
import pkgutil
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from tests.load.chats import CHATS_AT_ONCE


async def talk(step, exchanges: list[list[str]], threads: ThreadPoolExecutor) -> list[tuple[float, int]]:
    """Each step's seconds and prompt length. A blocking contender gets a thread for the whole chat."""
    steps = []

    def blocking() -> None:
        for question, reply in exchanges:
            start = time.perf_counter()
            messages = step(question, reply)
            steps.append((time.perf_counter() - start, messages))

    if inspect.iscoroutinefunction(step):
        for question, reply in exchanges:
            start = time.perf_counter()
            messages = await step(question, reply)
            steps.append((time.perf_counter() - start, messages))
    else:
        await asyncio.wrap_future(threads.submit(blocking))
    return steps


async def main(contender: str, where: str) -> None:
    start = await pkgutil.resolve_name(f"{__package__}.{contender}")(where)
    # One full collection over a large library's modules would stall a whole round.
    gc.freeze()
    threads = ThreadPoolExecutor(CHATS_AT_ONCE)
    chats = []
    while line := await asyncio.to_thread(sys.stdin.readline):
        command = json.loads(line)
        answer = {}
        if "histories" in command:
            chats = [await start(history) for history in command["histories"]]
        else:
            began = time.perf_counter()
            scripts = zip(chats, command["exchanges"], strict=True)
            talks = await asyncio.gather(*(talk(step, exchanges, threads) for step, exchanges in scripts))
            elapsed = time.perf_counter() - began
            seconds, messages = zip(*(step for steps in talks for step in steps), strict=True)
            answer = {
                "ms": statistics.median(seconds) * 1000,
                "steps/s": len(seconds) / elapsed,
                "messages": statistics.fmean(messages),
            }
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
