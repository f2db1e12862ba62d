"""Callers that keep going while a test does something to the servers or the database."""

import collections
import contextlib
import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import grpc

from tests.harness import wait_until


class Traffic:
    def __init__(self):
        self.done, self.failures = [], collections.Counter()

    def wait_for_more(self, count=10):
        goal = len(self.done) + count
        wait_until(lambda: len(self.done) >= goal, "more calls to succeed")


@contextlib.contextmanager
def traffic(step, threads=2):
    """Calls `step` with ever new numbers. Records those that succeed, and the codes of the rest."""
    record, numbers, stop = Traffic(), itertools.count(), threading.Event()

    def keep_calling():
        while not stop.is_set():
            try:
                step(number := next(numbers))
                record.done.append(number)
            except grpc.RpcError as error:
                record.failures[error.code()] += 1
            time.sleep(0.01)

    with ThreadPoolExecutor(threads) as pool:
        callers = [pool.submit(keep_calling) for _ in range(threads)]
        try:
            yield record
        finally:
            stop.set()
            for caller in callers:
                caller.result()
