"""The CPU time and memory of a process together with its descendants."""

import contextlib
import re
import time
from collections.abc import Iterable
from pathlib import Path

import psutil

from tests.load.report import BenchError

_IDLE_SHARE = 0.1


def cpu_seconds(pid: int) -> float:
    """Includes children that have exited, such as PostgreSQL's closed connections and vacuum workers."""
    root = psutil.Process(pid)
    while True:
        # An exiting child's time moves to its parent. If that happens in mid-count, count again.
        before = _exited(root.cpu_times())
        with contextlib.suppress(psutil.NoSuchProcess):
            times = [process.cpu_times() for process in (root, *root.children(recursive=True))]
            if _exited(root.cpu_times()) == before:
                return sum(spent.user + spent.system + _exited(spent) for spent in times)


def wait_until_idle(pids: Iterable[int], quiet_seconds: float, limit_seconds: float = 300) -> None:
    """Returns once the processes have used next to no CPU for `quiet_seconds`."""
    pids = list(pids)
    deadline = time.monotonic() + limit_seconds
    while time.monotonic() < deadline:
        before = sum(map(cpu_seconds, pids))
        time.sleep(quiet_seconds)
        if sum(map(cpu_seconds, pids)) - before < _IDLE_SHARE * quiet_seconds:
            return
    raise BenchError(f"the servers were still busy {limit_seconds:g} seconds after the last call")


def resident_mb(pid: int) -> float:
    return _status_mb(pid, "VmRSS")


def peak_resident_mb(pid: int) -> float:
    """Linux's own high-water mark, which catches spikes that sampling would miss."""
    return _status_mb(pid, "VmHWM")


def _status_mb(pid: int, field: str) -> float:
    pids = [pid, *(child.pid for child in psutil.Process(pid).children(recursive=True))]
    statuses = "".join(Path(f"/proc/{each}/status").read_text() for each in pids)
    return sum(map(int, re.findall(rf"^{field}:\s+(\d+) kB", statuses, re.MULTILINE))) / 1024


def _exited(times) -> float:
    return times.children_user + times.children_system
