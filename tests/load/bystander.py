"""Reads one small conversation over and over, in a process of its own, and times each read.

For each line on stdin it prints the worst since the line before: the longest read, and the most CPU time that
the server spent during one read. A busy machine stretches the first far more than the second.
"""

import json
import os
import select
import sys
import time

import grpc

from tests.load import workload
from turnkeep.v1.memory_pb2 import GetContextRequest
from turnkeep.v1.memory_service_pb2_grpc import MemoryServiceStub

NAME = "bystander"
WAIT, SERVER_CPU = "longest read ms", "server CPU in one read ms"


def main(address: str, pid: str) -> None:
    # What Linux's clock_getcpuclockid returns, which Python does not offer.
    server_clock = ~int(pid) << 3 | 2
    read = MemoryServiceStub(grpc.insecure_channel(address)).GetContext
    request = GetContextRequest(**workload.owner(NAME), options=workload.options())
    metadata = [("authorization", f"Bearer {os.environ['TURNKEEP_API_KEY']}")]
    while True:
        wait = cpu = 0.0
        while not select.select([sys.stdin], [], [], 0.002)[0]:
            started, spent = time.monotonic(), time.clock_gettime(server_clock)
            read(request, metadata=metadata)
            wait = max(wait, time.monotonic() - started)
            cpu = max(cpu, time.clock_gettime(server_clock) - spent)
        if not sys.stdin.readline():
            return
        print(json.dumps({WAIT: wait * 1000, SERVER_CPU: cpu * 1000}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
