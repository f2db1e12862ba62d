"""Takes jobs from PostgreSQL and runs them a step at a time, off the request path."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress

from turnkeep_server.errors import NotFound, TurnkeepError
from turnkeep_server.failures import log_failure, repeat
from turnkeep_server.memory.wishes import Wishes
from turnkeep_server.store.jobs import Job, JobQueue

# Other servers' jobs, back-offs and expired leases are found by polling.
_POLL_SECONDS = 1.0
_MAX_BACK_OFF_SECONDS = 300
_MAX_REST_SECONDS = 0.1

log = logging.getLogger(__name__)


class Runner:
    """A step stores its result and settles its job in one transaction, or finishes it with nothing to do."""

    def __init__(
        self,
        queue: JobQueue,
        wishes: Wishes,
        steps: Mapping[str, Callable[[Job], Awaitable[None]]],
        *,
        lease_seconds: float,
        at_once: int,
    ) -> None:
        self._queue = queue
        self._wishes = wishes
        self._steps = steps
        self._lease_seconds = lease_seconds
        self._at_once = at_once
        self._running: set[asyncio.Task[None]] = set()
        self._wake = asyncio.Event()

    async def run(self) -> None:
        try:
            await asyncio.gather(repeat(self._queue_wishes, 0.02), repeat(self._start_due, 0.001))
        finally:
            for task in self._running:
                task.cancel()
            await asyncio.gather(*self._running, return_exceptions=True)

    async def _queue_wishes(self) -> None:
        await self._wishes.arrived.wait()
        for (key, kind), order in self._wishes.take().items():
            await self._queue.add(key, kind, order)
        self._wake.set()

    async def _start_due(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._wake.wait(), _POLL_SECONDS)
        self._wake.clear()
        if len(self._running) < self._at_once:
            # More than can start, because other servers are claiming from the same end.
            for key, kind in await self._queue.due(list(self._steps), self._at_once + 8):
                if len(self._running) == self._at_once:
                    break
                if job := await self._queue.claim(key, kind, self._lease_seconds):
                    task = asyncio.create_task(self._work(job))
                    self._running.add(task)
                    task.add_done_callback(self._done)

    def _done(self, task: asyncio.Task[None]) -> None:
        self._running.discard(task)
        self._wake.set()

    async def _work(self, job: Job) -> None:
        started = time.monotonic()
        try:
            await self._leased(job)
        except Exception as error:
            if isinstance(error, TurnkeepError):
                log.warning(
                    "a %s job failed on try %d and will be retried: %s", job.kind, job.attempts, error
                )
            else:
                log_failure(log, f"a {job.kind} job", error)
            # If this fails too, the lease runs out.
            with suppress(TurnkeepError):
                await self._queue.release(job, min(2 ** min(job.attempts, 20) / 4, _MAX_BACK_OFF_SECONDS))
        # Calls share this process, so a backlog gets at most a third of its time.
        await asyncio.sleep(min(2 * (time.monotonic() - started), _MAX_REST_SECONDS))

    async def _leased(self, job: Job) -> None:
        async def renew() -> None:
            await self._queue.renew(job, self._lease_seconds)

        heartbeat = asyncio.create_task(repeat(renew, self._lease_seconds / 3))
        try:
            await self._steps[job.kind](job)
        except NotFound:
            await self._queue.finish(job)
        finally:
            heartbeat.cancel()
