"""Holds watches open, in a process of its own: `python -m tests.load.watchers ADDRESS KEY COUNT`.

It prints a line once every watch has answered. Given a line, it prints how many are still open.
"""

import asyncio
import sys

import grpc

from tests.load.workload import owner
from turnkeep.v1.memory_service_pb2_grpc import MemoryServiceStub
from turnkeep.v1.watch_pb2 import WatchConversationRequest


def watched(number: int) -> str:
    return f"watched-{number}"


async def hold(address: str, key: str, count: int) -> None:
    async with grpc.aio.insecure_channel(address) as channel:
        watch = MemoryServiceStub(channel).WatchConversation
        metadata = (("authorization", f"Bearer {key}"),)
        calls = [
            watch(WatchConversationRequest(**owner(watched(n))), metadata=metadata) for n in range(count)
        ]
        await asyncio.gather(*(call.read() for call in calls))
        print("open", flush=True)
        await asyncio.to_thread(sys.stdin.readline)
        print(sum(not call.done() for call in calls), flush=True)


if __name__ == "__main__":
    asyncio.run(hold(sys.argv[1], sys.argv[2], int(sys.argv[3])))
