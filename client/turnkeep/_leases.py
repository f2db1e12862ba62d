"""What each write of an exchange says about its lease."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from turnkeep.v1.lease_pb2 import LEASE_ACTION_KEEP, LEASE_ACTION_RELEASE, LEASE_ACTION_TAKE, Lease


class LeaseHolder:
    def __init__(self, seconds: int) -> None:
        self._id = os.urandom(16).hex()
        self._seconds = seconds
        self._taken = False
        # A write that failed may still have taken the lease.
        self.may_hold = False

    @contextmanager
    def claim(self) -> Iterator[Lease]:
        """Writes take the lease until one has succeeded. Later ones keep it, or fail if it is lost."""
        self.may_hold = True
        action = LEASE_ACTION_KEEP if self._taken else LEASE_ACTION_TAKE
        yield Lease(id=self._id, action=action, seconds=self._seconds)
        self._taken = True

    def release(self) -> Lease:
        return Lease(id=self._id, action=LEASE_ACTION_RELEASE)
