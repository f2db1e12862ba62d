"""Bounds the work in flight, so that overload is refused at once instead of queueing."""

from turnkeep_server.errors import InvalidArgument, Overloaded

MAX_REQUEST_BYTES = 32 << 20
# Each request is held several times over while it is parsed, sealed and sent.
_MAX_BYTES_IN_FLIGHT = 4 * MAX_REQUEST_BYTES
_SMALL_REQUEST_BYTES = 64 << 10


def check_request_size(size: int) -> None:
    if size > MAX_REQUEST_BYTES:
        raise InvalidArgument(
            "request", f"is {size / 2**20:.1f} MiB; the limit is 32 MiB. Send fewer turns at a time."
        )


class Gate:
    def __init__(self, max_calls: int, what: str) -> None:
        self.max_calls = max_calls
        self._what = what
        self.calls = 0
        self._bytes = 0

    def enter(self, size: int) -> None:
        if size > _SMALL_REQUEST_BYTES:
            check_request_size(size)
            if self._bytes + size > _MAX_BYTES_IN_FLIGHT:
                raise Overloaded("the server is busy with other large requests; retry with back-off")
        if self.calls >= self.max_calls:
            raise Overloaded(
                f"the server is at its limit of {self.max_calls:,} {self._what}; retry with back-off"
            )
        self.calls += 1
        self._bytes += size

    def leave(self, size: int) -> None:
        self.calls -= 1
        self._bytes -= size
