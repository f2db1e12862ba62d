"""Holds each tenant to the rate that an operator has set for it."""

import math
import mmap

from turnkeep_server.errors import Overloaded
from turnkeep_server.store.rate_limits import RateLimits

REFRESH_SECONDS = 1.0
_SLOTS = 1 << 20
# Only the pages in use take memory.
SHARED_BYTES = 8 * _SLOTS
_BURST_SECONDS = 1.0


class Throttle:
    """A tenant's whole state is one number: the time until which its past calls have used up its rate.

    A server's workers keep these in shared memory, without a lock. Two calls in the same microsecond may
    count as one, which is not worth a lock on every call.
    """

    def __init__(self, limits: RateLimits, shared_memory: int | None) -> None:
        self._limits = limits
        memory = mmap.mmap(-1 if shared_memory is None else shared_memory, SHARED_BYTES)
        self._used_until = memoryview(memory).cast("d")
        self._rules: dict[str, tuple[int, float]] = {}

    async def refresh(self) -> None:
        # Workers agree on slots because they read one order. When tenants shift, what a slot's last owner
        # left in it has expired a second later.
        self._rules = {
            tenant: (position % _SLOTS, 1 / rate)
            for position, (tenant, rate) in enumerate((await self._limits.all()).items())
        }

    def admit(self, tenant: str, now: float) -> None:
        """`now` is from the monotonic clock, which a machine's processes share."""
        if (rule := self._rules.get(tenant)) is None:
            return
        slot, cost = rule
        until = self._used_until[slot]
        ahead = until - now if until > now else 0.0
        if (wait := ahead + cost - _BURST_SECONDS) > 1e-6:
            delay = math.ceil(wait * 1000)
            raise Overloaded(
                f"this tenant is at its limit of {round(1 / cost):,} calls a second; retry in {delay} ms",
                "RATE_LIMITED",
                retry_delay_ms=delay,
            )
        self._used_until[slot] = now + ahead + cost
