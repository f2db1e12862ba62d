"""Reads HOST:PORT addresses, and finds out whether a port is free."""

import errno
import ipaddress
import re
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from turnkeep_server.errors import StartupError

_ADDRESS = re.compile(r"(\[[\w:.%]+\]|[\w.-]+):(\d{1,5})", re.ASCII)
_LOOPBACK_OF = {"0.0.0.0": "127.0.0.1", "[::]": "[::1]"}


def split(address: str) -> tuple[str, int]:
    match = _ADDRESS.fullmatch(address)
    if not match or int(match[2]) > 65535:
        raise StartupError(f"{address!r} is not an address; write HOST:PORT, as in 127.0.0.1:50051")
    return match[1], int(match[2])


def dialable(address: str) -> str:
    """Where a client on this machine reaches a server that listens on `address`."""
    host, port = split(address)
    return f"{_LOOPBACK_OF.get(host, host)}:{port}"


def is_loopback(address: str) -> bool:
    """Whether only this machine could reach it. A name counts if all of its addresses do."""
    host, port = split(address)
    try:
        targets = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise _cannot_listen(address, error) from error
    return all(ipaddress.ip_address(target[4][0]).is_loopback for target in targets)


@contextmanager
def claimed(address: str, *, for_workers: bool = False) -> Iterator[str]:
    """Refuses a port that is taken, and otherwise yields the address with its real port.

    gRPC cannot be left to notice. It is content with one of a name's addresses, and workers, which must
    share their port, would also share it with another server's workers.
    """
    host, port = split(address)
    with ExitStack() as stack:
        try:
            port = _bind_all(host.strip("[]"), port, stack)
            if for_workers:
                # Until a worker listens, the port still looks free. This name has the same scope as a port,
                # and goes when this process does.
                stack.enter_context(socket.socket(socket.AF_UNIX)).bind(f"\0turnkeep {host}:{port}")
        except (OSError, UnicodeError) as error:
            raise _cannot_listen(address, error) from error
        yield f"{host}:{port}"


def _cannot_listen(address: str, error: Exception) -> StartupError:
    cause = getattr(error, "strerror", "that is not a host name")
    return StartupError(f"cannot listen on {address}: {cause}. Choose another --listen")


def _bind_all(host: str, port: int, stack: ExitStack) -> int:
    targets = dict.fromkeys(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
    failures = []
    for family, kind, _, _, (ip, _, *scope) in targets:
        try:
            probe = stack.enter_context(socket.socket(family, kind))
            # Passes over the last server's closed connections, and lets our own workers bind beside it.
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind((ip, port, *scope))
            port = probe.getsockname()[1]
        except OSError as error:
            # A name may also have an IPv6 address on a machine without IPv6.
            failures.append(error)
            if error.errno == errno.EADDRINUSE or len(failures) == len(targets):
                raise
    return port
